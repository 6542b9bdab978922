"""Layouts, slices, tuples, records, and local and constant memory."""

from collections import namedtuple

import numpy as np
from conformance.cases import N, case, changed, ints, reals, zeros
from numba import cuda, float32, int32, uint8
from numba.cuda import random as xoroshiro

SQUARES = np.arange(16, dtype=np.int16) ** 2
STENCIL = np.array([[0, 1, 0], [1, -4, 1], [0, 1, 0]], np.float32)
FIELDS = [("id", "i2"), ("mass", "f8"), ("alive", "u1"), ("at", "f4", 3)]
PARTICLE = np.dtype(FIELDS, align=True)
GENERATOR = np.dtype([("s0", np.uint64), ("s1", np.uint64)], align=True)
Box = namedtuple("Box", "low high")


def records(dtype):
    def make(random, each):
        made = np.zeros(N, dtype)
        for field in dtype.names:
            made[field] = random.randint(1, 100, made[field].shape)
        return made

    return make


def generators(random, each):
    return np.frombuffer(random.bytes(N * GENERATOR.itemsize), GENERATOR).copy()


def read_only(array):
    array.flags.writeable = False
    return array


@case(changed(ints(0, 99, 8, 8), np.asfortranarray), zeros(8, 8), blocks=1, threads=(8, 8))
def fortran_to_c_order(a, out):
    x, y = cuda.grid(2)
    out[y, x] = a[y, x] + a[x, y] * 100


@case(ints(0, 99, 3, 4, 5), zeros(5, 4, 3, order="F"), blocks=1, threads=(5, 4, 3))
def three_axes_reversed(a, out):
    x, y, z = cuda.grid(3)
    out[x, y, z] = a[z, y, x]


@case(changed(ints(0, 99, 3 * N), lambda a: a[1::3]), changed(zeros(), lambda a: a[::-1]))
def strided_and_reversed_arguments(a, out):
    i = cuda.grid(1)
    out[i] = a[i] + i
    a[i] = -1


@case(changed(ints(0, 99, 12, 20), lambda a: a[2:10, 17:1:-2].T), blocks=1, threads=(8, 8))
def window_of_a_larger_array(a):
    x, y = cuda.grid(2)
    a[y, x] += 1000 * x + y


@case(changed(ints(0, 99, 4), lambda a: np.broadcast_to(a, (N, 4))), zeros())
def broadcast_argument(a, out):
    i = cuda.grid(1)
    out[i] = a[i, i % 4]


@case(changed(ints(0, 99), read_only), zeros(0), zeros())
def read_only_and_empty_arguments(a, empty, out):
    i = cuda.grid(1)
    out[i] = a[i] + len(empty)
    for value in empty:
        out[i] += value


@case(changed(ints(0, 99), lambda a: (a, a, a[::-1][::-1])))
def one_array_three_times(views):
    i = cuda.grid(1)
    views[0][i] += 1
    views[1][i] *= 2
    views[2][i] += views[0][i]


@case(changed(ints(0, 99, 2 * N), lambda a: (a[::2], a[1::2])))
def interleaved_views(views):
    even, odd = views
    i = cuda.grid(1)
    even[i], odd[i] = odd[i], even[i]


@case(ints(0, 99, 5, N), zeros())
def negative_indices(a, out):
    i = cuda.grid(1)
    out[-1 - i] = a[-1, i] + 100 * a[i % 10 - 5, -N + i]


@case(ints(0, 99, 100), zeros(N, 4))
def slices_of_one_axis(a, out):
    i = cuda.grid(1)
    for column, part in enumerate((a[i : i + 50 : 7], a[::-1][i::9], a[-i::1], a[i:20:2])):
        for value in part:
            out[i, column] += value


@case(ints(0, 99, 10, 12), zeros())
def slices_of_two_axes(a, out):
    i = cuda.grid(1)
    tile = a[i // 8 : i // 8 + 3, i % 8 :]
    out[i] = tile[2, -1] + 100 * a[:, i % 12][i % 10] + 10000 * tile.size


@case(zeros(N, 6, dtype="int16"))
def filling_a_slice(out):
    i = cuda.grid(1)
    out[i, :] = i
    out[i, 1::2] = -1


@case(zeros(3, 4, 5, dtype="float32"), zeros(7), blocks=1, threads=1)
def array_attributes(a, out):
    out[0], out[1], out[2], out[3] = a.ndim, a.size, len(a), a.shape[-1]
    out[4], out[5], out[6] = a.strides[0], a.strides[2], a.itemsize


@case(ints(0, 99, 8, 8), zeros())
def transposed_and_flat(a, out):
    i = cuda.grid(1)
    out[i] = a.T[i // 8, i % 8] + 100 * a.flat[i]


@case(ints(0, 99, 8, 8), zeros())
def tuple_as_an_index(a, out):
    i = cuda.grid(1)
    place = divmod(i, 8)
    out[i] = a[place] - a[place[::-1]]


@case(changed(ints(1, 9, 1), lambda a: a.reshape(())), zeros())
def array_of_no_dimensions(scale, out):
    out[cuda.grid(1)] = scale[()] * cuda.grid(1)


@case((3, 1, 4), (np.int8(2), 0.5, (True, 7)), zeros(dtype="float64"))
def tuple_arguments(same, mixed, out):
    i = cuda.grid(1)
    out[i] = same[i % 3] * mixed[0] + mixed[1] + (mixed[2][1] if mixed[2][0] else 0)


@case(Box(10, 40), zeros(dtype="bool"))
def named_tuple_argument(box, out):
    out[cuda.grid(1)] = box.low <= cuda.grid(1) < box.high


@case(records(PARTICLE))
def record_fields(particles):
    particle = particles[cuda.grid(1)]
    particle.alive = particle.id % 2
    particle["mass"] *= 0.5
    for axis in range(3):
        particle.at[axis] += particle.id


@case(records(PARTICLE), zeros(dtype=PARTICLE))
def whole_records_are_copied(a, out):
    out[cuda.grid(1)] = a[N - 1 - cuda.grid(1)]


@case(changed(records(PARTICLE), lambda a: a[3]), zeros(dtype="float64"))
def record_as_an_argument(particle, out):
    i = cuda.grid(1)
    out[i] = particle.mass * i + particle.at[i % 3]


@case(ints(0, 9999, dtype="datetime64[D]"), np.timedelta64(7, "D"), zeros(dtype="datetime64[D]"))
def dates(a, week, out):
    out[cuda.grid(1)] = a[cuda.grid(1)] + week


@case(ints(0, 8, N, 20), zeros())
def local_histogram(a, out):
    counts = cuda.local.array(8, uint8)
    for k in range(8):
        counts[k] = 0
    for value in a[cuda.grid(1)]:
        counts[value] += 1
    for count in counts:
        out[cuda.grid(1)] = out[cuda.grid(1)] * 16 + count


@case(reals(-1, 1, N, 3, 3, dtype="float32"))
def local_matrix(a):
    i = cuda.grid(1)
    square = cuda.local.array((3, 3), float32)
    for row in range(3):
        for column in range(3):
            square[row, column] = 0
            for k in range(3):
                square[row, column] += a[i, row, k] * a[i, k, column]
    for row in range(3):
        for column in range(3):
            a[i, row, column] = square[row, column]


@case(ints(0, 10), zeros())
def local_stack(n, out):
    stack = cuda.local.array(16, int32)
    stack[0], depth = n[cuda.grid(1)], 1
    while depth:
        depth -= 1
        k = stack[depth]
        if k < 2:
            out[cuda.grid(1)] += k
        else:
            stack[depth], stack[depth + 1] = k - 1, k - 2
            depth += 2


@case(ints(0, 9, N, 4, dtype="int32"), zeros())
def local_or_global_by_a_branch(a, out):
    i = cuda.grid(1)
    mine = cuda.local.array(4, int32)
    mine[:] = i
    chosen = mine if i % 3 else a[i]
    chosen[i % 4] += 5
    out[i] = chosen[0] + mine[1]


@case(ints(0, 16), zeros())
def constant_table(a, out):
    table = cuda.const.array_like(SQUARES)
    out[cuda.grid(1)] = table[a[cuda.grid(1)]] + SQUARES[3]


@case(reals(0, 1, 10, 10), zeros(8, 8), each=("float32",), blocks=(2, 2), threads=(4, 4))
def constant_stencil(image, out):
    weights = cuda.const.array_like(STENCIL)
    x, y = cuda.grid(2)
    for dy in range(3):
        for dx in range(3):
            out[y, x] += weights[dy, dx] * image[y + dy, x + dx]


@case(generators, zeros(N, 3, dtype="float32"), zeros(dtype="float64"), exact=True)
def uniform_random_numbers(states, singles, doubles):
    i = cuda.grid(1)
    for k in range(3):
        singles[i, k] = xoroshiro.xoroshiro128p_uniform_float32(states, i)
    doubles[i] = xoroshiro.xoroshiro128p_uniform_float64(states, i)


@case(generators, zeros(N, 2, dtype="float32"))
def normal_random_numbers(states, out):
    i = cuda.grid(1)
    out[i, 0] = xoroshiro.xoroshiro128p_normal_float32(states, i)
    out[i, 1] = xoroshiro.xoroshiro128p_normal_float64(states, i)
