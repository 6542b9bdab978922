"""What a lesson asks for: kernels, a trial and sliders, checked once and run point by point."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from warplab.errors import ArgumentError
from warplab.result import Result
from warplab.views.definitions import Latest, code_of, ingredients
from warplab.views.sweep import Setting, Sweep
from warplab.views.trial import Trial

Run = Callable[..., Result]

MAX_KERNELS = 6
MAX_SLIDERS = 3
MAX_VALUES = 64
TIMEOUT = 1.0
COUNTS = ("instructions", "idle")


class Variant:
    """A kernel with a label, a trial function or run options of its own."""

    def __init__(
        self,
        kernel: Any,
        label: str | None = None,
        trial: Callable[..., Trial] | None = None,
        **options: Any,
    ) -> None:
        if not callable(kernel):
            raise ArgumentError(f"Pass the kernel itself, not {kernel!r}.")
        self.kernel = Latest(kernel)
        self.label = self.kernel.name if label is None else str(label)
        self.trial = Latest(trial) if trial else None
        self.options = options


class Experiment:
    """Runs kernels through `run`, and keeps the points that their present code gave."""

    def __init__(
        self,
        run: Run,
        kernels: Any,
        trial: Callable[..., Trial],
        keywords: Mapping[str, Any],
        watchdog: float | None = None,
        counts: str | Sequence[str] = (),
    ) -> None:
        self.run, self.trial = run, Latest(trial)
        if not callable(trial):
            raise ArgumentError("The second argument must be a function that returns a Trial.")
        self.variants = _variants(kernels)
        sliders = {
            name: _values(name, values)
            for name, values in keywords.items()
            if isinstance(values, list | tuple | range | np.ndarray)
        }
        if not 1 <= len(sliders) <= MAX_SLIDERS:
            raise ArgumentError(
                f"Give 1 to {MAX_SLIDERS} sliders, each as a list: threads=[32, 64, 128]."
            )
        self._option_names = {
            name
            for name, parameter in inspect.signature(run).parameters.items()
            if parameter.kind is parameter.KEYWORD_ONLY
        }
        self._options = {name: keywords[name] for name in keywords if name not in sliders}
        for options in (self._options, *(variant.options for variant in self.variants.values())):
            if unknown := options.keys() - self._option_names:
                raise ArgumentError(
                    f"`{min(unknown)}` is neither a slider (a list of values) nor a run option "
                    f"({', '.join(sorted(self._option_names))})."
                )
        if watchdog is not None:
            if not (isinstance(watchdog, Real) and 0 < watchdog < float("inf")):
                raise ArgumentError(f"`watchdog` is a time in seconds, not {watchdog!r}.")
            if "timeout" in keywords:
                raise ArgumentError("`watchdog` sets the time limit: leave `timeout` out.")
        self._options.setdefault("timeout", watchdog or TIMEOUT)
        counts = (counts,) if isinstance(counts, str) else tuple(counts)
        if not set(counts) <= set(COUNTS):
            raise ArgumentError(f"`counts` takes any of {list(COUNTS)}, not {list(counts)}.")
        if counts:
            self._options.setdefault("backend", "cpu")
        self.sweep = Sweep(sliders, tuple(self.variants), watchdog, counts)
        self._ingredients: dict[str, dict[str, Any]] = {}
        self.notice_edits()

    def notice_edits(self) -> None:
        """Forget the points of each kernel whose code, trial or constants have been replaced."""
        for label, variant in self.variants.items():
            now = ingredients(
                **{"(kernel)": variant.kernel(), "(trial)": (variant.trial or self.trial)()}
            )
            before = self._ingredients.get(label, {})
            if now.keys() != before.keys() or any(now[name] is not before[name] for name in now):
                self.sweep.forget(label)
                self._ingredients[label], self.sweep.code[label] = now, code_of(now)

    def options(self, label: str, setting: Setting) -> dict[str, Any]:
        chosen = {name: setting[name] for name in setting if name in self._option_names}
        return self._options | chosen | self.variants[label].options

    def measure(self, label: str, setting: Setting) -> Result:
        variant = self.variants[label]
        make = variant.trial or self.trial
        sizes = {name: setting[name] for name in setting if name not in self._option_names}
        try:
            inspect.signature(make()).bind(**sizes)
        except TypeError as error:
            raise ArgumentError(
                f"{make.name} must take the sliders ({', '.join(sizes)}) by name: {error}."
            ) from None
        trial = make()(**sizes)
        if not isinstance(trial, Trial):
            raise ArgumentError(f"{make.name} must return a Trial, not {type(trial).__name__}.")
        launch = partial(self.run, variant.kernel(), **self.options(label, setting))
        self.sweep.points[self.sweep.key(label, setting)], result = trial.attempt(launch)
        return result


def _variants(kernels: Any) -> dict[str, Variant]:
    given = kernels if isinstance(kernels, list | tuple) else [kernels]
    if not 1 <= len(given) <= MAX_KERNELS:
        raise ArgumentError(f"Give 1 to {MAX_KERNELS} kernels, not {len(given)}.")
    variants: dict[str, Variant] = {}
    for kernel in given:
        variant = kernel if isinstance(kernel, Variant) else Variant(kernel)
        if variant.label in variants:
            raise ArgumentError(
                f"Two kernels are called {variant.label}: name one with Variant(kernel, label)."
            )
        variants[variant.label] = variant
    return variants


def _values(name: str, values: Any) -> tuple[Any, ...]:
    if not 1 <= len(values[: MAX_VALUES + 1]) <= MAX_VALUES:
        raise ArgumentError(f"The slider `{name}` needs 1 to {MAX_VALUES} values.")
    plain = [value.item() if isinstance(value, np.generic) else value for value in values]
    if not all(isinstance(value, int | float | str) for value in plain):
        raise ArgumentError(f"The values of the slider `{name}` must be numbers or strings.")
    return tuple(dict.fromkeys(plain))
