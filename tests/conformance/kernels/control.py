"""Branches, loops, device functions and launch shapes."""

import enum
import math

from conformance.cases import N, case, ints, reals, zeros
from numba import cuda

LIMIT = 5
WEIGHTS = (3, -1, 4, 1)


class Colour(enum.IntEnum):
    RED = 0
    GREEN = 1
    BLUE = 2


@case(ints(0, 8), zeros())
def chain_of_elifs(a, out):
    i = cuda.grid(1)
    if a[i] == 0:
        out[i] = 17
    elif a[i] == 1:
        out[i] = i * i
    elif a[i] == 2:
        out[i] = -i
    elif a[i] == 3:
        out[i] = a[0]
    elif a[i] == 4:
        out[i] = i // 3
    elif a[i] == 6:
        out[i] = 99


@case(ints(0, 7), zeros())
def branches_that_become_a_table(a, out):
    k = a[cuda.grid(1)]
    out[cuda.grid(1)] = (
        11 if k == 0 else 5 if k == 1 else 92 if k == 2 else 7 if k == 3 else 40 if k == 4 else 1
    )


@case(ints(1, 9, 40), zeros())
def short_circuits_guard_an_index(a, out):
    i = cuda.grid(1)
    out[i] = (i < a.size and a[i] > 4) + 2 * (i >= a.size or 2 < a[i] <= 6)


@case(ints(1, 9, 50), blocks=3)
def guard_returns_early(a):
    i = cuda.grid(1)
    if i >= len(a):
        return
    a[i] *= 3


@case(ints(0, 99, 500))
def grid_stride_loop(a):
    for i in range(cuda.grid(1), a.size, cuda.gridsize(1)):
        a[i] = a[i] * 2 + i


@case(ints(-20, 20), ints(-20, 20), ints(1, 5), zeros(N, 2))
def ranges_up_and_down(start, stop, step, out):
    i = cuda.grid(1)
    for k in range(start[i], stop[i], step[i]):
        out[i, 0] += k
    for k in range(start[i], stop[i], -step[i]):
        out[i, 1] += k * k


@case(ints(1, 500), zeros())
def collatz(a, out):
    n, steps = a[cuda.grid(1)], 0
    while True:
        if n == 1:
            break
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    out[cuda.grid(1)] = steps


@case(ints(2, 400), zeros())
def for_with_else(a, out):
    i = cuda.grid(1)
    for divisor in range(2, a[i]):
        if a[i] % divisor == 0:
            out[i] = divisor
            break
    else:
        out[i] = -1


@case(ints(0, 40), zeros())
def while_with_continue_and_else(a, out):
    i = cuda.grid(1)
    n = a[i]
    while n > 0:
        n -= 1
        if n % 3 == 0:
            continue
        if n == i:
            break
        out[i] += n
    else:
        out[i] += 1000


@case(ints(0, 5, N, 4), zeros())
def loops_four_deep(n, out):
    i, total = cuda.grid(1), 0
    for a in range(n[i, 0]):
        for b in range(a, n[i, 1] + 2):
            for c in range(n[i, 2]):
                for d in range(c + n[i, 3]):
                    total = (total * 3 + a + b * c - d) % 10007
    out[i] = total


@case(ints(0, 60, 6, 7), zeros(N, 2))
def return_from_nested_loops(table, out):
    i = cuda.grid(1)
    for row in range(table.shape[0]):
        for column in range(table.shape[1]):
            if table[row, column] == i:
                out[i, 0], out[i, 1] = row, column
                return
    out[i, 0] = -1


@case(ints(0, 20), zeros())
def break_leaves_only_the_inner_loop(a, out):
    i = cuda.grid(1)
    for outer in range(6):
        for inner in range(20):
            if inner + outer > a[i]:
                break
            out[i] += inner
        if out[i] % 7 == 3:
            continue
        out[i] += 100


@case(ints(0, 300), zeros())
def binary_search(wanted, out):
    low, high = 0, 40
    while low < high:
        middle = (low + high) // 2
        if middle * middle < wanted[cuda.grid(1)]:
            low = middle + 1
        else:
            high = middle
    out[cuda.grid(1)] = low


@case(ints(0, 70), zeros())
def swapped_loop_variables(n, out):
    a, b, c = 0, 1, 2
    for _ in range(n[cuda.grid(1)]):
        a, b, c = b, c, a + b
    out[cuda.grid(1)] = a - c


@case(reals(1, 900), zeros(dtype="float64"))
def newton_until_it_settles(a, out):
    x = guess = a[cuda.grid(1)]
    while abs(guess * guess - x) > 1e-6:
        guess = (guess + x / guess) / 2
    out[cuda.grid(1)] = guess


@case(ints(0, 9, N, 5), ints(0, 9, 5), zeros())
def enumerate_and_zip(a, b, out):
    i = cuda.grid(1)
    for k, value in enumerate(a[i]):
        out[i] += k * value
    for x, y in zip(a[i], b):  # noqa: B905 (Numba's zip has no `strict`)
        out[i] += x * y


@case(zeros())
def globals_and_constant_tuples(out):
    i = cuda.grid(1)
    for weight in WEIGHTS:
        out[i] += weight * min(i, LIMIT)
    out[i] += WEIGHTS[i % len(WEIGHTS)]


@case(ints(0, 3), zeros())
def enumerations(a, out):
    i = cuda.grid(1)
    out[i] = 10 if a[i] == Colour.GREEN else Colour.BLUE + a[i]


@cuda.jit(device=True)
def _digit_sum(n):
    total = 0
    while n:
        total, n = total + n % 10, n // 10
    return total


@cuda.jit(device=True)
def _digital_root(n):
    while n > 9:
        n = _digit_sum(n)
    return n


@case(ints(0, 10**9), zeros())
def nested_device_functions(a, out):
    i = cuda.grid(1)
    out[i] = _digital_root(a[i]) if i % 2 else _digit_sum(a[i])


@cuda.jit(device=True)
def _polar(x, y):
    return math.hypot(x, y), math.atan2(y, x)


@case(reals(-3, 3, N, 2))
def device_function_returns_a_tuple(points):
    i = cuda.grid(1)
    points[i, 0], points[i, 1] = _polar(points[i, 0], points[i, 1])


@cuda.jit(device=True, inline=True)
def _twice(x):
    return x + x


@case(ints(0, 9), reals(0, 9))
def one_device_function_for_two_types(whole, real):
    i = cuda.grid(1)
    whole[i], real[i] = _twice(whole[i]), _twice(real[i])


@cuda.jit(device=True)
def _sort(row):
    for k in range(1, len(row)):
        while k > 0 and row[k - 1] > row[k]:
            row[k - 1], row[k] = row[k], row[k - 1]
            k -= 1


@case(ints(0, 99, N, 7, dtype="int16"))
def device_function_changes_a_row(a):
    _sort(a[cuda.grid(1)])


@case(ints(0, 9), zeros())
def inner_function(a, out):
    i = cuda.grid(1)

    def shifted(by):
        return a[(i + by) % N]

    out[i] = shifted(1) - shifted(5)


@case(ints(1, 9), zeros())
@cuda.jit(debug=True, opt=False)
def assertions_that_hold(a, out):
    i = cuda.grid(1)
    assert a[i] > 0
    out[i] = 100 // a[i]


@case(zeros(15, 14), blocks=(2, 3), threads=(7, 5))
def two_dimensional_launch(out):
    x, y = cuda.grid(2)
    width, height = cuda.gridsize(2)
    out[y, x] = ((x * 100 + y) * 100 + width) * 100 + height


@case(zeros(6, 6, 10, 4, dtype="int16"), blocks=(2, 3, 2), threads=(5, 2, 3))
def three_dimensional_launch(out):
    x, y, z = cuda.grid(3)
    out[z, y, x, 0] = cuda.threadIdx.x + 10 * cuda.threadIdx.y + 100 * cuda.threadIdx.z
    out[z, y, x, 1] = cuda.blockIdx.x + 10 * cuda.blockIdx.y + 100 * cuda.blockIdx.z
    out[z, y, x, 2] = cuda.blockDim.x + 10 * cuda.blockDim.y + 100 * cuda.blockDim.z
    out[z, y, x, 3] = cuda.gridDim.x + 10 * cuda.gridDim.y + 100 * cuda.gridDim.z


@case(zeros(3, 5, 7), blocks=1, threads=(7, 5, 3))
def lanes_of_a_three_dimensional_block(out):
    x, y, z = cuda.grid(3)
    out[z, y, x] = cuda.laneid + 100 * cuda.warpsize


@case(zeros(300 * 33, dtype="uint8"), blocks=300, threads=33)
def more_blocks_than_are_resident(out):
    out[cuda.grid(1)] = cuda.blockIdx.x + cuda.threadIdx.x


@case(zeros())
def sleeping(out):
    for k in range(cuda.threadIdx.x % 3):
        cuda.nanosleep(100)
        out[cuda.grid(1)] += k + 1


@case(ints(-99, 99, 6), reals(-9, 9, 6, dtype="float32"), blocks=2, threads=3)
def printing(whole, real):
    i = cuda.grid(1)
    print("thread", i, "has", whole[i], real[i])


@case(ints(0, 9), blocks=1, threads=N)
def printing_in_a_branch(a):
    if a[cuda.grid(1)] == 0:
        print("100% zero at", cuda.grid(1), 2**40, 1e10)
