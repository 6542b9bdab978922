"""Floats, complex numbers and `math`."""

import cmath
import math

import numpy as np
from conformance.cases import FLOATS, N, case, changed, ints, reals, special, zeros
from numba import cuda, float32, float64, int32, int64, uint8, uint32

COMPLEX = ("complex64", "complex128")


@case(reals(-9, 9), reals(-9, 9), zeros(N, 6), each=FLOATS, exact=True)
def correctly_rounded(a, b, out):
    i = cuda.grid(1)
    x, y = a[i], b[i]
    out[i, 0], out[i, 1], out[i, 2] = x + y, x - y, x * y
    out[i, 3], out[i, 4], out[i, 5] = x / y, math.sqrt(abs(x)), cuda.fma(x, y, x)


@case(special(), special(), zeros(N, 7), each=FLOATS, exact=True)
def infinities_and_nans(a, b, out):
    i = cuda.grid(1)
    x, y = a[i], b[i]
    out[i, 0], out[i, 1], out[i, 2] = x - y, x * y, x / y
    out[i, 3], out[i, 4], out[i, 5] = min(x, y), max(x, y), -x
    out[i, 6] = math.sqrt(x)


@case(special(), special(), zeros(N, 10, dtype="bool"), each=FLOATS)
def float_comparisons(a, b, out):
    i = cuda.grid(1)
    x, y = a[i], b[i]
    out[i, 0], out[i, 1], out[i, 2] = x < y, x <= y, x == y
    out[i, 3], out[i, 4], out[i, 5] = x != y, not x >= y, not x > y
    out[i, 6], out[i, 7], out[i, 8] = math.isnan(x), math.isinf(x), math.isfinite(x)
    out[i, 9] = bool(x)


@case(reals(-20, 20), reals(1, 3), zeros(N, 4), each=FLOATS)
def float_remainders(a, b, out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1] = a[i] // b[i], a[i] % b[i]
    out[i, 2], out[i, 3] = math.fmod(a[i], b[i]), math.remainder(a[i], b[i])


@case(changed(ints(-40, 40), lambda a: a / 4), zeros(N, 5), each=FLOATS)
def rounding(a, out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1], out[i, 2] = math.floor(a[i]), math.ceil(a[i]), math.trunc(a[i])
    out[i, 3], out[i, 4] = round(a[i]), round(a[i], 1)


@case(reals(-250, 250), zeros(N, 4, dtype="int64"), each=FLOATS)
def floats_to_integers(a, out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1] = int32(a[i]), int64(a[i] * 2.0**40)
    out[i, 2], out[i, 3] = uint8(abs(a[i])), uint32(abs(a[i]) * 2.0**24)


@case(reals(-1e6, 1e6), zeros(dtype="float32"), zeros(dtype="float64"), exact=True)
def between_precisions(a, single, double):
    i = cuda.grid(1)
    single[i] = a[i]
    double[i] = float64(float32(a[i])) - a[i]


@case(reals(-9, 9, dtype="float32"), zeros(dtype="int32"), zeros(dtype="float32"), exact=True)
def reinterpreted_bits(a, pattern, doubled):
    i = cuda.grid(1)
    pattern[i] = float32(a[i]).view(np.int32)
    doubled[i] = int32(pattern[i] + (1 << 23)).view(np.float32)


@case(reals(-1.4, 1.4), zeros(N, 3), each=FLOATS)
def trigonometry(a, out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1], out[i, 2] = math.sin(a[i] * 8), math.cos(a[i] * 8), math.tan(a[i])


@case(reals(-1, 1), reals(-1, 1), zeros(N, 4), each=FLOATS)
def inverse_trigonometry(a, b, out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1] = math.asin(a[i]), math.acos(a[i])
    out[i, 2], out[i, 3] = math.atan(a[i]), math.atan2(a[i], b[i])


@case(reals(-0.95, 0.95), reals(1, 9), zeros(N, 6), each=FLOATS)
def hyperbolic(a, b, out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1], out[i, 2] = math.sinh(b[i]), math.cosh(b[i]), math.tanh(a[i])
    out[i, 3], out[i, 4], out[i, 5] = math.asinh(b[i]), math.acosh(b[i]), math.atanh(a[i])


@case(reals(0.01, 20), zeros(N, 6), each=FLOATS)
def exponentials_and_logarithms(a, out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1], out[i, 2] = math.exp(a[i]), math.expm1(-a[i]), math.log(a[i])
    out[i, 3], out[i, 4], out[i, 5] = math.log2(a[i]), math.log10(a[i]), math.log1p(a[i])


@case(reals(0.1, 6), zeros(N, 4), each=FLOATS)
def gamma_and_error_functions(a, out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1] = math.gamma(a[i]), math.lgamma(a[i])
    out[i, 2], out[i, 3] = math.erf(a[i]), math.erfc(a[i])


@case(reals(0.1, 4), reals(-3, 3), ints(-4, 5, dtype="int32"), zeros(N, 6), each=FLOATS)
def powers(a, b, n, out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1], out[i, 2] = a[i] ** b[i], math.pow(a[i], n[i]), b[i] ** 2
    out[i, 3], out[i, 4], out[i, 5] = a[i] ** n[i], math.hypot(a[i], b[i]), cuda.cbrt(b[i])


@case(reals(-99, 99), ints(-9, 9, dtype="int32"), zeros(N, 7), each=FLOATS, exact=True)
def parts_of_a_float(a, n, out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1] = math.frexp(a[i])
    out[i, 2], out[i, 3] = math.modf(a[i])
    out[i, 4], out[i, 5] = math.ldexp(a[i], n[i]), math.copysign(a[i], a[N - 1 - i])
    out[i, 6] = math.fabs(a[i])


@case(special(), zeros(N, 4), each=FLOATS)
def math_outside_its_domain(a, out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1] = math.log(a[i]), math.asin(a[i])
    out[i, 2], out[i, 3] = math.exp(a[i]), math.sin(a[i])


@case(ints(1, 50), zeros(N, 3, dtype="float64"))
def math_of_integers(a, out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1], out[i, 2] = math.sqrt(a[i]), math.log(a[i]), math.sin(a[i] * math.pi / 7)


@case(reals(0.5, 3), zeros(N, 3), each=("float32",))
@cuda.jit(fastmath=True)
def fast_math(a, out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1] = math.sin(a[i]) / a[i], math.exp(a[i]) * math.log(a[i])
    out[i, 2] = math.sqrt(a[i])


@case(reals(0.5, 3), zeros(N, 3), each=("float32",))
def libdevice_functions(a, out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1] = cuda.libdevice.rsqrtf(a[i]), cuda.libdevice.exp2f(a[i])
    out[i, 2] = cuda.libdevice.saturatef(a[i] - float32(1))


@case(reals(-1, 1, 8), reals(-1, 1), zeros(), each=FLOATS)
def horner(coefficients, x, out):
    i = cuda.grid(1)
    for coefficient in coefficients:
        out[i] = out[i] * x[i] + coefficient


@case(reals(0, 1, N, 20), zeros(), each=("float32",), exact=True)
def compensated_sum(a, out):
    total = lost = float32(0)
    for value in a[cuda.grid(1)]:
        term = value - lost
        following = total + term
        lost, total = (following - total) - term, following
    out[cuda.grid(1)] = total


@case(reals(-4, 4), reals(1, 4), zeros(N, 5), zeros(dtype="bool"), each=("float16",))
def half_precision(a, b, out, less):
    i = cuda.grid(1)
    out[i, 0], out[i, 1], out[i, 2] = a[i] + b[i], a[i] * b[i], -a[i]
    out[i, 3], out[i, 4] = cuda.fp16.hfma(a[i], b[i], b[i]), float32(a[i]) / float32(b[i])
    less[i] = a[i] < b[i]


@case(reals(-3, 3), reals(1, 3), zeros(N, 5), zeros(dtype="bool"), each=COMPLEX)
def complex_arithmetic(a, b, out, same):
    i = cuda.grid(1)
    out[i, 0], out[i, 1], out[i, 2] = a[i] + b[i], a[i] * b[i], a[i] / b[i]
    out[i, 3], out[i, 4] = -a[i].conjugate(), complex(a[i].imag, abs(b[i]))
    same[i] = a[i] == a[i - i % 2]


@case(reals(0.2, 2), zeros(N, 5), each=COMPLEX)
def complex_functions(a, out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1], out[i, 2] = cmath.exp(a[i]), cmath.sqrt(a[i]), cmath.log(a[i])
    out[i, 3], out[i, 4] = cmath.sin(a[i]), cmath.phase(a[i])


@case(np.float32(1.25), -2.5, np.complex64(1 - 2j), 3 + 4j, zeros(dtype="complex128"))
def float_and_complex_arguments(single, double, narrow, wide, out):
    i = cuda.grid(1)
    out[i] = single * i + double * narrow + wide


@case(zeros(12, 16, dtype="uint8"), blocks=(2, 3), threads=(8, 4))
def mandelbrot(image):
    x, y = cuda.grid(2)
    c, z = complex(x / 8 - 1.5, y / 8 - 0.75), 0j
    for step in range(12):
        z = z * z + c
        if z.real * z.real + z.imag * z.imag >= 4:
            image[y, x] = step + 1
            break
