"""The exercises of 03_break_in_while."""

import numpy as np
from numpy.random import RandomState

from warplab.course.exercises.spec import (
    Case,
    blank,
    covering,
    exercise,
    numbers,
    slow_answer,
)


@exercise((6, 8, None), (40, 100, None), (5000, 32, 10_000), (20_000, 128, 40_000))
def first_match(random: RandomState, size: tuple[int, int, int | None]) -> Case:
    length, n, budget = size
    values = numbers(random, length, high=20)
    # Where cost counts, every search succeeds early. Elsewhere some must fail.
    wanted = random.choice(values[:40], n) if budget else numbers(random, n, high=25)
    matches = values == wanted[:, None]
    places = np.where(matches.any(axis=1), matches.argmax(axis=1), -1)
    args = {"values": values, "wanted": wanted, "out": blank(n)}
    return Case(*covering(n), args, {"out": places}, budget=budget)


@exercise((8, None), (256, 40_000), (768, 120_000))
def regroup(random: RandomState, size: tuple[int, int | None]) -> Case:
    n, budget = size
    turns = numbers(random, n, high=5)
    turns[::8] += 1000
    expected = {"out": [slow_answer(count) for count in turns]}
    return Case(*covering(n), {"turns": turns, "out": blank(n)}, expected, budget=budget)


@exercise(4, 32, 64, 100, 256)
def shrink(random: RandomState, n: int) -> Case:
    values, limit = numbers(random, n, low=100, high=2000), int(random.randint(200, 900))
    values[random.randint(n)] *= 16
    shrunk = values.copy()
    while shrunk.max() > limit:
        shrunk //= 2
    return Case(1, n, {"values": values, "limit": limit}, {"values": shrunk})
