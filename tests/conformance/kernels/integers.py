"""Integers of every width, and booleans."""

import numpy as np
from conformance.cases import INTEGERS, N, bits, case, ints, reals, zeros
from numba import cuda, int8, int16, int32, int64, uint8, uint16, uint32, uint64

WORDS = ("int32", "uint32", "int64", "uint64")


@case(bits(), bits(), zeros(N, 9), each=INTEGERS)
def wrapping_arithmetic(a, b, out):
    i = cuda.grid(1)
    x, y = a[i], b[i]
    out[i, 0], out[i, 1], out[i, 2] = x + y, x - y, x * y
    out[i, 3], out[i, 4], out[i, 5] = x & y, x | y, x ^ y
    out[i, 6], out[i, 7], out[i, 8] = ~x, min(x, y), max(x, y)


@case(bits(), ints(-9, 10), zeros(N, 2), each=("int8", "uint16", *WORDS))
def floor_division(a, b, out):
    i = cuda.grid(1)
    if b[i] != 0 and b[i] != -1:
        out[i, 0], out[i, 1] = a[i] // b[i], a[i] % b[i]


@case(bits(), zeros(N, 6), each=("int32", "uint32", "int64"))
def division_by_constants(a, out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1], out[i, 2] = a[i] // 7, a[i] % 65537, a[i] // 16
    out[i, 3], out[i, 4], out[i, 5] = a[i] % 32, a[i] // -3, a[i] % -10


@case(bits("int64"), bits("int64"), zeros(N, 2))
def division_of_wide_numbers(a, b, out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1] = divmod(a[i], (b[i] >> (i % 60)) | 2 if i % 7 else 1 << 53)


@case(ints(1, 99), ints(0, 2), zeros(N, 2))
def integer_division_by_zero(a, b, out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1] = a[i] // b[i], a[i] % b[i]


@case(bits(), ints(0, 8), zeros(N, 2), each=("int8", "uint8", "int16", *WORDS))
def shifts(a, by, out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1] = a[i] << by[i], a[i] >> by[i]


@case(bits("uint32"), ints(1, 32, dtype="uint32"), zeros(dtype="uint32"))
def rotation(a, by, out):
    i = cuda.grid(1)
    out[i] = uint32(a[i] << by[i]) | uint32(a[i] >> uint32(32 - by[i]))


@case(bits(), bits(), zeros(N, 6, dtype="bool"), each=("int8", "uint16", "int32", "uint64"))
def integer_comparisons(a, b, out):
    i = cuda.grid(1)
    x, y = a[i], b[i] if i % 5 else a[i]
    out[i, 0], out[i, 1], out[i, 2] = x < y, x <= y, x == y
    out[i, 3], out[i, 4], out[i, 5] = x != y, x >= y, x > y


@case(bits("int64"), zeros(N, 7))
def narrowing_casts(a, out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1], out[i, 2] = int8(a[i]), uint8(a[i]), int16(a[i])
    out[i, 3], out[i, 4], out[i, 5] = uint16(a[i]), int32(a[i]), uint32(a[i])
    out[i, 6] = bool(a[i])


@case(bits(), zeros(dtype="int64"), zeros(dtype="float32"), each=INTEGERS, exact=True)
def widening_loads(a, whole, real):
    i = cuda.grid(1)
    whole[i], real[i] = a[i], a[i]


@case(bits(), zeros(N, 4), each=WORDS)
def bit_counts(a, out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1] = cuda.popc(a[i]), cuda.clz(a[i])
    out[i, 2], out[i, 3] = cuda.ffs(a[i]), cuda.popc(a[i] & a[N - 1 - i])


@case(bits(), zeros(), each=("uint32", "uint64"))
def bit_reversal(a, out):
    out[cuda.grid(1)] = cuda.brev(a[cuda.grid(1)])


@case(bits("uint32"), zeros(N, 4, dtype="uint32"))
def bit_fields(a, out):
    i = cuda.grid(1)
    x = a[i]
    out[i, 0], out[i, 1] = (x >> 5) & 0x3F, int8(x >> 8)
    out[i, 2] = (x >> 24) | ((x >> 8) & 0xFF00) | ((x << 8) & 0xFF0000) | (x << 24)
    out[i, 3] = (x & 0xFFFF00FF) | ((i & 0xFF) << 8)


@case(bits("uint64"), zeros(dtype="uint64"))
def hash_of_64_bits(a, out):
    x = a[cuda.grid(1)]
    for _ in range(3):
        x = (x ^ (x >> uint64(31))) * uint64(0x9E3779B97F4A7C15) + uint64(1)
    out[cuda.grid(1)] = x


@case(bits("int32"), bits("uint32"), zeros(N, 3))
def wide_products(a, b, out):
    i = cuda.grid(1)
    out[i, 0] = (int64(a[i]) * int64(a[N - 1 - i])) >> 32
    out[i, 1] = (uint64(b[i]) * uint64(b[N - 1 - i])) >> uint64(32)
    out[i, 2] = a[i] * b[i] + i


@case(ints(-6, 7), ints(0, 12), zeros(N, 4))
def integer_powers_and_signs(a, n, out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1], out[i, 2], out[i, 3] = a[i] ** n[i], a[i] ** 3, abs(a[i]), -a[i]


@case(ints(-99, 99), ints(1, 9), zeros(dtype="float64"), exact=True)
def true_division_of_integers(a, b, out):
    i = cuda.grid(1)
    out[i] = a[i] / b[i]


@case(ints(0, 2), ints(0, 2), zeros(N, 6), zeros(dtype="int32"), each=("bool",))
def booleans(a, b, out, count):
    i = cuda.grid(1)
    x, y = a[i], b[i]
    out[i, 0], out[i, 1], out[i, 2] = x and y, x or y, not x
    out[i, 3], out[i, 4], out[i, 5] = x ^ y, x == y, x > y
    count[i] = x + y


@case(ints(-300, 600), zeros(dtype="uint8"))
def saturation(a, out):
    i = cuda.grid(1)
    out[i] = max(0, min(255, a[i], 2 * a[i] + 100))


@case(ints(-9, 9), zeros())
def selection(a, out):
    i = cuda.grid(1)
    out[i] = cuda.selp(a[i] > 0, a[i] * 2, i)


@case(
    *(np.int8(-3), np.uint8(200), np.int16(-300), np.uint16(60000), np.int32(-70000)),
    *(np.uint32(4_000_000_000), -(2**40), True, zeros(8)),
    blocks=1,
    threads=1,
)
def integer_arguments(a, b, c, d, e, f, g, h, out):
    out[0], out[1], out[2], out[3], out[4], out[5], out[6], out[7] = a, b, c, d, e, f, g, h


@case(reals(0, 1e9, dtype="int64"), reals(1, 1e6, dtype="int64"), zeros())
def euclid(a, b, out):
    i = cuda.grid(1)
    x, y = a[i], b[i]
    while y:
        x, y = y, x % y
    out[i] = x
