"""What an exercise is: launches of growing size, each with NumPy's answer."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import RandomState  # unlike Generator, the same stream in every NumPy release

SEEDS = 3
UNWRITTEN = -999_999  # fills outputs, so that doing nothing and adding to them are both wrong


@dataclass(frozen=True)
class Case:
    """One launch. Arrays that are neither `expected` nor `scratch` must stay as they are."""

    blocks: int | tuple[int, int]
    threads: int | tuple[int, int]
    args: Mapping[str, Any]
    expected: Mapping[str, Any]
    scratch: tuple[str, ...] = ()
    budget: int | None = None  # warp instructions


@dataclass(frozen=True)
class Exercise:
    make: Callable[[RandomState, Any], Case]
    sizes: tuple[Any, ...]  # smallest first, so that the first failure is the easiest to read
    schedulings: tuple[str, ...]

    def launches(self) -> Iterator[tuple[Case, dict[str, Any]]]:
        """Fresh data and run options for each size, scheduling and seed."""
        for place, size in enumerate(self.sizes):
            for scheduling in self.schedulings:
                for seed in range(SEEDS):
                    case = self.make(RandomState([place, seed]), size)
                    yield case, {"scheduling": scheduling, "seed": seed}


def exercise(*sizes: Any, lockstep: bool = False) -> Callable[[Callable[..., Case]], Exercise]:
    schedulings = ("independent", "lockstep") if lockstep else ("independent",)
    return lambda make: Exercise(make, sizes, schedulings)


def numbers(random: RandomState, *shape: int, low: int = 1, high: int = 100) -> np.ndarray:
    return random.randint(low, high, shape).astype(np.int32)


def blank(*shape: int) -> np.ndarray:
    return np.full(shape, UNWRITTEN, np.int32)


def zeros(size: int) -> np.ndarray:
    return np.zeros(size, np.int32)


def covering(size: int) -> tuple[int, int]:
    """Blocks and threads for one thread an element. A small launch gets a small block."""
    threads = 8 if size <= 8 else 64
    return -(-size // threads), threads


def slow_answer(rounds: int) -> int:
    return pow(75, int(rounds), 65537)
