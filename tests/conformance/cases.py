"""A case is a race-free kernel, its launch and its inputs. Every back end must agree on it."""

import importlib
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import warplab

HERE = Path(__file__).parent
RECORDING = HERE / "recorded.npz"
N = 64  # threads of the usual launch: two blocks of one warp

INTEGERS = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
FLOATS = ("float32", "float64")
# Hardware fuses a multiply and an add, and its math library rounds in its own way.
TOLERANCE = {"float16": 4e-3, "float32": 2e-5, "float64": 1e-12}

_cases = []


@dataclass(frozen=True)
class Case:
    name: str
    kernel: object
    makers: tuple
    dtype: str | None
    blocks: object
    threads: object
    shared_bytes: int
    exact: bool

    def args(self):
        # RandomState, unlike Generator, gives the same stream in every NumPy release.
        random = np.random.RandomState(zlib.crc32(self.name.encode()))
        return [make(random, self.dtype) if callable(make) else make for make in self.makers]

    def run(self, **options):
        """The result, and what it left in each array."""
        args = self.args()
        result = warplab.run(
            self.kernel,
            self.blocks,
            self.threads,
            *args,
            shared_bytes=self.shared_bytes,
            timeout=30,
            **options,
        )
        return result, self.observe(args, result.output)

    def observe(self, args, output=""):
        seen = {f"{self.name}.{n}": array for n, array in enumerate(_arrays(args))}
        # Threads print in no fixed order.
        return seen | {f"{self.name}.output": np.array("\n".join(sorted(output.splitlines())))}

    def before(self):
        return self.observe(self.args())

    def compare(self, seen, recording):
        """The recording holds only what the kernel changed."""
        for key, before in self.before().items():
            _compare(seen[key], recording.get(key, before), self.exact, key)


def _arrays(args):
    for value in args:
        if isinstance(value, tuple):
            yield from _arrays(value)
        elif isinstance(value, np.ndarray | np.void):
            yield np.asarray(value)


def _compare(actual, expected, exact, key):
    if actual.dtype.names:
        for field in actual.dtype.names:
            _compare(actual[field], expected[field], exact, f"{key}.{field}")
    elif actual.dtype.kind in "fc" and not exact:
        close = TOLERANCE[actual.real.dtype.name]
        np.testing.assert_allclose(actual, expected, rtol=close, atol=close, err_msg=key)
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=key)


def case(*makers, each=(None,), blocks=2, threads=32, shared_bytes=0, exact=False):
    """One case for `each` dtype. An argument is a value, or one of the makers below."""

    def register(kernel):
        name = getattr(kernel, "py_func", kernel).__name__
        for dtype in each:
            full = f"{name}-{dtype}" if dtype else name
            _cases.append(Case(full, kernel, makers, dtype, blocks, threads, shared_bytes, exact))
        return kernel

    return register


def all_cases():
    for path in sorted((HERE / "kernels").glob("*.py")):
        importlib.import_module(f"conformance.kernels.{path.stem}")
    return list(_cases)


def zeros(*shape, dtype=None, order="C"):
    return lambda random, each: np.zeros(shape or N, dtype or each or "int64", order)


def ints(low, high, *shape, dtype=None):
    def make(random, each):
        return random.randint(low, high, shape or N, np.int64).astype(dtype or each or "int64")

    return make


def reals(low, high, *shape, dtype=None):
    def make(random, each):
        kind = np.dtype(dtype or each or "float64")
        real, imaginary = random.uniform(low, high, (2, *(shape or (N,))))
        return (real + 1j * imaginary if kind.kind == "c" else real).astype(kind)

    return make


def bits(dtype=None):
    """Integers from the whole range, its ends included."""

    def make(random, each):
        kind = np.dtype(dtype or each)
        values = np.frombuffer(random.bytes(N * kind.itemsize), kind).copy()
        values[random.permutation(N)[:4]] = [np.iinfo(kind).min, np.iinfo(kind).max, 0, 1]
        return values

    return make


def special():
    """Floats with every pair of awkward values likely to occur."""
    values = [0.0, -0.0, 1.5, -2.5, np.inf, -np.inf, np.nan, 1e-40]
    return lambda random, each: random.choice(values, N).astype(each)


def changed(maker, change):
    return lambda random, each: change(maker(random, each))
