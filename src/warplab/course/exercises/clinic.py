"""The patients of 05_clinic."""

import numpy as np
from numpy.random import RandomState

from warplab.course.exercises.spec import (
    Case,
    blank,
    covering,
    exercise,
    numbers,
    zeros,
)


@exercise(1, 8, 100, 1000)
def patient_a(random: RandomState, n: int) -> Case:
    values = numbers(random, n, low=0, high=6)
    args = {"values": values, "counts": zeros(6)}
    return Case(*covering(n), args, {"counts": np.bincount(values, minlength=6)})


@exercise((3, 5), (8, 9), (20, 11), (9, 30))
def patient_b(random: RandomState, shape: tuple[int, int]) -> Case:
    rows, columns = shape
    image = numbers(random, rows, columns)
    args = {"image": image, "out": blank(rows, columns - 1)}
    return Case((-(-columns // 8), -(-rows // 8)), (8, 8), args, {"out": np.diff(image, axis=1)})


@exercise((1, 4), (2, 4), (7, 8), (50, 100))
def patient_c(random: RandomState, size: tuple[int, int]) -> Case:
    count, n = size
    edges = numbers(random, count, high=5).cumsum(dtype=np.int32)
    values = numbers(random, n, low=edges[0], high=edges[-1] + 3)
    args = {"edges": edges, "values": values, "out": blank(n)}
    return Case(*covering(n), args, {"out": np.searchsorted(edges, values, "right") - 1})


@exercise((1, 2), (1, 8), (2, 64), (3, 256))
def patient_d(random: RandomState, launch: tuple[int, int]) -> Case:
    values = numbers(random, *launch)
    args = {"values": values.ravel(), "out": blank(launch[0])}
    return Case(*launch, args, {"out": values.sum(axis=1)})


@exercise((1, 8), (2, 64), (5, 100))
def patient_e(random: RandomState, launch: tuple[int, int]) -> Case:
    values = numbers(random, *launch, low=-5, high=10)
    args = {"values": values.ravel(), "out": blank(launch[0])}
    return Case(*launch, args, {"out": (values > 0).sum(axis=1)})


@exercise((8, 2, 0), (8, 2, 2), (64, 3, 10), (100, 6, 30))
def patient_f(random: RandomState, size: tuple[int, int, int]) -> Case:
    n, rounds, gaps = size
    values = numbers(random, n)
    values[random.choice(n, gaps, replace=False)] = 0
    after = values
    for _ in range(rounds):
        after = np.where(after == 0, 0, after + np.roll(after, -1))
    return Case(1, n, {"values": values, "rounds": rounds}, {"values": after})


@exercise((1, 8, 5), (1, 4, 10), (2, 32, 64), (3, 32, 1000))
def patient_g(random: RandomState, size: tuple[int, int, int]) -> Case:
    blocks, threads, n = size
    values = numbers(random, n)
    return Case(blocks, threads, {"values": values}, {"values": 2 * values})
