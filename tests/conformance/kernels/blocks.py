"""Shared memory, barriers, and what the lanes of a warp do together."""

from conformance.cases import N, bits, case, ints, reals, zeros
from numba import complex64, cuda, float32, float64, int32, int64, uint8, uint32

ALL = 0xFFFFFFFF
SHUFFLED = ("int32", "int64", "float32", "float64")


@case(ints(0, 999, 200), blocks=2, threads=100)
def reverse_in_shared_memory(a):
    tile = cuda.shared.array(100, int64)
    tile[cuda.threadIdx.x] = a[cuda.grid(1)]
    cuda.syncthreads()
    a[cuda.grid(1)] = tile[99 - cuda.threadIdx.x]


@case(ints(0, 99, 2048, dtype="int32"), zeros(2), blocks=2, threads=1024)
def tree_reduction(a, out):
    partial = cuda.shared.array(1024, int32)
    t, half = cuda.threadIdx.x, 512
    partial[t] = a[cuda.grid(1)]
    while half:
        cuda.syncthreads()
        if t < half:
            partial[t] += partial[t + half]
        half //= 2
    if t == 0:
        out[cuda.blockIdx.x] = partial[0]


@case(ints(0, 9, 128), blocks=1, threads=128)
def prefix_sum(a):
    rows = cuda.shared.array((2, 128), int64)
    t, now = cuda.threadIdx.x, 0
    rows[0, t] = a[t]
    for level in range(7):
        cuda.syncthreads()
        reach = 1 << level
        rows[1 - now, t] = rows[now, t] + (rows[now, t - reach] if t >= reach else 0)
        now = 1 - now
    a[t] = rows[now, t]


@case(
    *(reals(-1, 1, 16, 24), reals(-1, 1, 24, 16), zeros(16, 16)),
    each=("float32",),
    blocks=(2, 2),
    threads=(8, 8),
)
def tiled_product(a, b, out):
    left, right = cuda.shared.array((8, 8), float32), cuda.shared.array((8, 8), float32)
    x, y = cuda.grid(2)
    tx, ty, total = cuda.threadIdx.x, cuda.threadIdx.y, float32(0)
    for start in range(0, a.shape[1], 8):
        left[ty, tx], right[ty, tx] = a[y, start + tx], b[start + ty, x]
        cuda.syncthreads()
        for k in range(8):
            total += left[ty, k] * right[k, tx]
        cuda.syncthreads()
    out[y, x] = total


@case(ints(0, 256, 16, 16), zeros(16, 16), each=("uint8",), blocks=(2, 2), threads=(8, 8))
def padded_transpose(a, out):
    tile = cuda.shared.array((8, 9), uint8)
    x, y = cuda.grid(2)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    tile[ty, tx] = a[y, x]
    cuda.syncthreads()
    out[cuda.blockIdx.x * 8 + ty, cuda.blockIdx.y * 8 + tx] = tile[tx, ty]


@case(ints(0, 999, 128, dtype="int32"), blocks=1, threads=128)
def bitonic_sort(a):
    t, size = cuda.threadIdx.x, 2
    while size <= 128:
        gap = size // 2
        while gap:
            if t ^ gap > t and (a[t] > a[t ^ gap]) == (t & size == 0):
                a[t], a[t ^ gap] = a[t ^ gap], a[t]
            cuda.syncthreads()
            gap //= 2
        size *= 2


@case(reals(0, 1, N + 2), zeros(dtype="float64"))
def stencil_with_a_halo(a, out):
    tile = cuda.shared.array(34, float64)
    t, i = cuda.threadIdx.x, cuda.grid(1)
    tile[t] = a[i]
    if t < 2:
        tile[32 + t] = a[i + 32]
    cuda.syncthreads()
    out[i] = tile[t] - 2 * tile[t + 1] + tile[t + 2]


@case(reals(-1, 1, dtype="complex64"), blocks=1, threads=N)
def complex_shared_array(a):
    tile = cuda.shared.array(N, complex64)
    tile[cuda.threadIdx.x] = a[cuda.threadIdx.x]
    cuda.syncthreads()
    a[cuda.threadIdx.x] *= tile[cuda.threadIdx.x ^ 33]


@case(reals(0, 9, dtype="float32"), shared_bytes=32 * 4)
def dynamic_shared_memory(a):
    tile = cuda.shared.array(0, float32)
    tile[cuda.threadIdx.x] = a[cuda.grid(1)]
    cuda.syncthreads()
    a[cuda.grid(1)] = tile[tile.size - 1 - cuda.threadIdx.x]


@case(zeros(dtype="float64"), shared_bytes=32 * 12)
def dynamic_shared_memory_in_two_types(out):
    doubles, words = cuda.shared.array(0, float64)[:32], cuda.shared.array(0, int32)[64:]
    fixed = cuda.shared.array(32, int32)
    t = cuda.threadIdx.x
    doubles[t], words[t], fixed[t] = t / 2, t * 100, t * 10000
    cuda.syncthreads()
    out[cuda.grid(1)] = doubles[t ^ 1] + words[t ^ 2] + fixed[t ^ 4]


@cuda.jit(device=True)
def _from_neighbour(value):
    tile = cuda.shared.array(N, int64)
    tile[cuda.threadIdx.x] = value
    cuda.syncthreads()
    value = tile[(cuda.threadIdx.x + 17) % N]
    cuda.syncthreads()
    return value


@case(ints(0, 99), blocks=1, threads=N)
def barrier_in_a_device_function(a):
    a[cuda.grid(1)] = _from_neighbour(_from_neighbour(a[cuda.grid(1)]) + cuda.grid(1))


@case(ints(0, 99, 40), blocks=1, threads=96)
def barrier_after_some_threads_return(a):
    t = cuda.threadIdx.x
    if t >= a.size:
        return
    mine = a[a.size - 1 - t]
    cuda.syncthreads()
    a[t] = mine


@case(ints(0, 99, 3, N), blocks=3, threads=N)
def blocks_pass_different_numbers_of_barriers(a):
    block, t = cuda.blockIdx.x, cuda.threadIdx.x
    for _ in range(block + 1):
        following = a[block, (t + 1) % N]
        cuda.syncthreads()
        a[block, t] += following
        cuda.syncthreads()


@case(ints(0, 9, 210, dtype="int32"), zeros(210, 4, dtype="int8"), blocks=3, threads=70)
def barriers_that_vote(a, out):
    i = cuda.grid(1)
    out[i, 0] = cuda.syncthreads_count(int32(a[i] > 4))
    out[i, 1] = cuda.syncthreads_and(int32(i != 100))
    out[i, 2] = cuda.syncthreads_or(int32(i == 209))
    out[i, 3] = cuda.syncthreads_count(a[i])


@case(ints(1, 900, 96), zeros(96), blocks=1, threads=96)
def loop_until_the_whole_block_is_done(a, rounds):
    t = cuda.threadIdx.x
    while cuda.syncthreads_or(int32(a[t] > 1)):
        a[t] = (a[t] + 1) // 2
        rounds[t] += a[t]


@case(ints(0, 99, 256), zeros(256), blocks=4, threads=64)
def grid_wide_sync(a, spare):
    grid, i = cuda.cg.this_grid(), cuda.grid(1)
    for _ in range(3):
        spare[i] = a[(i + 100) % 256] + 1
        grid.sync()
        a[i] = spare[255 - i] * 2
        grid.sync()


@case(reals(-1e9, 1e9), zeros(N, 4), each=SHUFFLED, exact=True)
def four_shuffles(a, out):
    i = cuda.grid(1)
    out[i, 0] = cuda.shfl_sync(ALL, a[i], (i * 7 + 3) % 32)
    out[i, 1] = cuda.shfl_up_sync(ALL, a[i], 3)
    out[i, 2] = cuda.shfl_down_sync(ALL, a[i], 5)
    out[i, 3] = cuda.shfl_xor_sync(ALL, a[i], 9)


@case(ints(0, 99, 128, dtype="int32"), zeros(4), blocks=1, threads=128)
def warp_reduction(a, out):
    total, reach = a[cuda.grid(1)], 16
    while reach:
        total += cuda.shfl_down_sync(ALL, total, reach)
        reach //= 2
    if cuda.laneid == 0:
        out[cuda.threadIdx.x // 32] = total


@case(ints(0, 9))
def warp_prefix_sum(a):
    total = a[cuda.grid(1)]
    for level in range(5):
        below = cuda.shfl_up_sync(ALL, total, 1 << level)
        if cuda.laneid >= 1 << level:
            total += below
    a[cuda.grid(1)] = total


@case(ints(0, 99, dtype="int32"))
def shuffles_in_two_halves(a):
    i = cuda.grid(1)
    if cuda.laneid < 16:
        a[i] = cuda.shfl_xor_sync(0x0000FFFF, a[i], 5)
    else:
        a[i] = -cuda.shfl_sync(0xFFFF0000, a[i], 20)


@case(ints(0, 99, 44, dtype="int32"), blocks=1, threads=44)
def shuffle_in_a_partial_warp(a):
    t = cuda.threadIdx.x
    a[t] = cuda.shfl_xor_sync(ALL if t < 32 else 0xFFF, a[t], 3)


@case(ints(0, 9), zeros(N, 4, dtype="uint32"))
def warp_votes(a, out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1] = cuda.ballot_sync(ALL, a[i] > 4), cuda.any_sync(ALL, i == 40)
    out[i, 2], out[i, 3] = cuda.all_sync(ALL, i != 40), cuda.eq_sync(ALL, i < 50)


@case(ints(-9, 9), zeros(2, 32))
def compaction_by_ballot(a, out):
    i = cuda.grid(1)
    keepers = cuda.ballot_sync(ALL, a[i] > 0)
    if a[i] > 0:
        out[cuda.blockIdx.x, cuda.popc(uint32(keepers & cuda.lanemask_lt()))] = a[i]


@case(ints(0, 12), zeros())
def loop_until_the_whole_warp_is_done(a, out):
    left = a[cuda.grid(1)]
    while cuda.any_sync(ALL, left > 0):
        left -= 1
    out[cuda.grid(1)] = left


@case(ints(0, 5), zeros(dtype="uint32"), each=SHUFFLED)
def match_any(a, out):
    out[cuda.grid(1)] = cuda.match_any_sync(ALL, a[cuda.grid(1)])


@case(zeros(N, 2, dtype="uint32"))
def match_all(out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1] = cuda.match_all_sync(ALL, i // 40)


@case(zeros(40, dtype="uint32"), blocks=1, threads=40)
def active_mask_at_the_start(out):
    out[cuda.grid(1)] = cuda.activemask()


@case(bits("int32"))
def exchange_with_syncwarp(a):
    tile = cuda.shared.array(32, int32)
    t, value = cuda.threadIdx.x, a[cuda.grid(1)]
    for level in range(5):
        tile[t] = value
        cuda.syncwarp()
        value = max(value, tile[t ^ (1 << level)])
        cuda.syncwarp()
    a[cuda.grid(1)] -= value


@case(ints(0, 99))
def syncwarp_of_some_lanes(a):
    i = cuda.grid(1)
    if cuda.laneid < 8:
        partner = a[i ^ 7]
        cuda.syncwarp(0xFF)
        a[i] = partner
