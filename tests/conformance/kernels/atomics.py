"""Atomics, fences and flags. No outcome here depends on the order of the threads."""

import numpy as np
from conformance.cases import FLOATS, N, bits, case, changed, ints, special, zeros
from numba import cuda, float32, int32

from warplab import load_acquire, store_release, volatile_load, volatile_store

WORDS = ("int32", "uint32", "int64", "uint64")
UNSIGNED = ("uint32", "uint64")


@case(ints(0, 99), zeros(2, 4), each=("int32", "uint32", "int64", *FLOATS), exact=True)
def atomic_add_and_sub(a, out):
    i = cuda.grid(1)
    cuda.atomic.add(out, (0, i % 4), a[i])
    cuda.atomic.sub(out, (1, i % 3), a[i])


@case(bits(), ints(0, 99, 2, 8), each=WORDS)
def atomic_min_and_max(a, out):
    i = cuda.grid(1)
    cuda.atomic.min(out, (0, i % 8), a[i])
    cuda.atomic.max(out, (1, i % 8), a[i])


@case(ints(-99, 99), zeros(2, 8), each=FLOATS, exact=True)
def atomic_min_and_max_of_floats(a, out):
    i = cuda.grid(1)
    cuda.atomic.min(out, (0, i % 8), a[i])
    cuda.atomic.max(out, (1, i % 8), a[i])


@case(special(), changed(zeros(2, 16), lambda a: a + np.nan), each=FLOATS, exact=True)
def atomic_nanmin_and_nanmax(a, out):
    i = cuda.grid(1)
    cuda.atomic.nanmin(out, (0, i % 16), a[i])
    cuda.atomic.nanmax(out, (1, i % 16), a[i])


@case(bits(), bits(), each=WORDS)
def atomic_bitwise(a, out):
    i = cuda.grid(1)
    cuda.atomic.and_(out, i % 20, a[i])
    cuda.atomic.or_(out, 20 + i % 20, a[i])
    cuda.atomic.xor(out, 40 + i % 20, a[i])


@case(ints(0, 20, 2, 4), each=UNSIGNED)
def atomic_inc_and_dec(out):
    i = cuda.grid(1)
    cuda.atomic.inc(out, (0, i % 4), 6)
    cuda.atomic.dec(out, (1, i % 4), 10)


@case(ints(1, 99), zeros(N, 4), each=("int32", "uint64"))
def atomics_return_the_old_value(a, old):
    i = cuda.grid(1)
    old[i, 0] = cuda.atomic.add(a, i, 5)
    old[i, 1] = cuda.atomic.max(a, i, 50)
    old[i, 2] = cuda.atomic.exch(a, i, i)
    old[i, 3] = cuda.atomic.xor(a, i, 1)


@case(ints(0, 3), zeros(), each=WORDS)
def compare_and_swap_at_an_index(a, old):
    i = cuda.grid(1)
    old[i] = cuda.atomic.cas(a, i, 1, 77)


@case(zeros(1, dtype="int32"), zeros(1, dtype="int32"))
def one_thread_wins(claim, winners):
    if cuda.atomic.compare_and_swap(claim, 0, 1) == 0:
        cuda.atomic.add(winners, 0, 1)


@case(ints(1, 99), ints(1, 2, 1))
def product_by_a_cas_loop(a, product):
    while True:
        seen = cuda.atomic.add(product, 0, 0)
        if cuda.atomic.cas(product, 0, seen, seen * a[cuda.grid(1)] % 10007) == seen:
            break


@case(zeros(1, dtype="int32"), zeros())
def tickets_are_distinct(counter, taken):
    ticket = cuda.atomic.add(counter, 0, 1)
    taken[ticket] = ticket + 1


@case(zeros(1), zeros(1))
def exchange_loses_nothing(slot, total):
    cuda.atomic.add(total, 0, cuda.atomic.exch(slot, 0, 7))


@case(ints(0, 16, 1000, dtype="uint8"), zeros(16, dtype="int32"), blocks=3, threads=64)
def shared_histogram(a, out):
    counts = cuda.shared.array(16, int32)
    t = cuda.threadIdx.x
    if t < 16:
        counts[t] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), a.size, cuda.gridsize(1)):
        cuda.atomic.add(counts, a[i], 1)
    cuda.syncthreads()
    if t < 16:
        cuda.atomic.add(out, t, counts[t])


@case(ints(0, 99), zeros(2, 2), each=("float32",), exact=True)
def shared_float_atomics(a, out):
    both = cuda.shared.array(2, float32)
    t = cuda.threadIdx.x
    if t < 2:
        both[t] = 0
    cuda.syncthreads()
    cuda.atomic.add(both, 0, a[cuda.grid(1)])
    cuda.atomic.max(both, 1, a[cuda.grid(1)])
    cuda.syncthreads()
    if t < 2:
        out[cuda.blockIdx.x, t] = both[t]


@case(zeros(1, dtype="int32"), zeros(1))
def spin_lock(lock, total):
    while cuda.atomic.cas(lock, 0, 0, 1) != 0:
        pass
    cuda.threadfence()
    total[0] += cuda.grid(1)
    cuda.threadfence()
    cuda.atomic.exch(lock, 0, 0)


@case(ints(0, 99, 8), zeros(8), zeros(1, dtype="uint32"), zeros(1), blocks=8, threads=1)
def last_block_adds_up(a, partial, arrived, out):
    partial[cuda.blockIdx.x] = a[cuda.blockIdx.x] ** 2
    cuda.threadfence_system()
    if cuda.atomic.inc(arrived, 0, 99) == cuda.gridDim.x - 1:
        cuda.threadfence_system()
        for value in partial:
            out[0] += value


@case(zeros(1, dtype="int32"), zeros(1), zeros(), blocks=1, threads=N)
def handoff_with_block_fences(flag, message, out):
    t = cuda.threadIdx.x
    if t == N - 1:
        message[0] = 42
        cuda.threadfence_block()
        cuda.atomic.exch(flag, 0, 1)
    while cuda.atomic.add(flag, 0, 0) == 0:
        cuda.nanosleep(20)
    cuda.threadfence_block()
    out[t] = message[0] + t


@case(zeros(1), zeros(1), zeros(), each=("int32", "uint8", "float64"))
def release_and_acquire(flag, message, out):
    i = cuda.grid(1)
    if i == N - 1:
        message[0] = 42
        store_release(flag, 0, 1)
    while load_acquire(flag, 0) == 0:
        pass
    out[i] = message[0] + i


@case(zeros(1, dtype="int32"), zeros(1), blocks=2, threads=8)
def threads_take_turns(turn, value):
    i = cuda.grid(1)
    while load_acquire(turn, 0) != i:
        pass
    value[0] = value[0] * 3 + i
    store_release(turn, 0, i + 1)


@case(zeros(2, 2), zeros(), each=("int16", "int64", "float32"), blocks=1, threads=N)
def volatile_flag_carries_its_own_value(flags, out):
    t = cuda.threadIdx.x
    if t == 40:
        volatile_store(flags, (1, -1), -9)
    while volatile_load(flags, (1, 1)) == 0:
        pass
    out[t] = volatile_load(flags, (1, 1))


@case(zeros(), blocks=1, threads=N)
def volatile_flag_in_shared_memory(out):
    flag = cuda.shared.array(1, int32)
    t = cuda.threadIdx.x
    if t == 0:
        flag[0] = 0
    cuda.syncthreads()
    if t == 0:
        volatile_store(flag, 0, 5)
    while volatile_load(flag, 0) == 0:
        pass
    out[t] = volatile_load(flag, 0) + t
