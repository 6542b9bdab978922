"""The exercises of 00_start_here."""

from numpy.random import RandomState

from warplab.course.exercises.spec import Case, blank, covering, exercise, numbers


@exercise(8, 5, 64, 100, 1000)
def add(random: RandomState, n: int) -> Case:
    a, b = numbers(random, 2, n)
    return Case(*covering(n), {"a": a, "b": b, "out": blank(n)}, {"out": a + b})


@exercise(8, 5, 64, 100, 1000)
def reverse(random: RandomState, n: int) -> Case:
    values = numbers(random, n)
    return Case(*covering(n), {"values": values, "out": blank(n)}, {"out": values[::-1]})
