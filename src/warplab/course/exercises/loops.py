"""The exercises of 01_nested_loops."""

import numpy as np
from numpy.random import RandomState

from warplab.course.exercises.spec import (
    Case,
    blank,
    covering,
    exercise,
    numbers,
)


@exercise((4, 4), (5, 3), (3, 7), (64, 64), (100, 37))
def row_sums(random: RandomState, shape: tuple[int, int]) -> Case:
    table = numbers(random, *shape)
    args = {"table": table, "out": blank(shape[0])}
    return Case(*covering(shape[0]), args, {"out": table.sum(axis=1)})


@exercise((6, 0), (6, 1), (5, 7), (100, 3), (300, 20))
def box_sum(random: RandomState, size: tuple[int, int]) -> Case:
    n, reach = size
    values = numbers(random, n)
    sums = [values[max(i - reach, 0) : i + reach + 1].sum() for i in range(n)]
    return Case(*covering(n), {"values": values, "out": blank(n), "reach": reach}, {"out": sums})


@exercise((4, 3, 0, 4), (4, 3, 0, 2), (4, 3, 2, 4), (9, 5, 3, 3), (50, 100, 17, 41))
def column_sums(random: RandomState, size: tuple[int, int, int, int]) -> Case:
    rows, columns, first, last = size
    table = numbers(random, rows, columns)
    so_far = table[:first].sum(axis=0, dtype=np.int32)
    args = {"table": table, "out": so_far, "first": first, "last": last}
    return Case(*covering(columns), args, {"out": table[:last].sum(axis=0)})


@exercise((4, 2, 2, None), (5, 3, 7, None), (32, 200, 150, 60_000), (100, 150, 200, 240_000))
def all_products(random: RandomState, size: tuple[int, int, int, int | None]) -> Case:
    rows, columns, count, budget = size
    table, weights = numbers(random, rows, columns), numbers(random, count)
    args = {"table": table, "weights": weights, "out": blank(rows)}
    return Case(*covering(rows), args, {"out": table.sum(axis=1) * weights.sum()}, budget=budget)
