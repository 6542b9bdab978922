"""What only a real card can show."""

import _thread
import threading

import numpy as np
import psutil
import pytest
from gpu.kernels import (
    assert_next_run_is_right,
    busy,
    insist,
    ints,
    nap,
    number_the_cells,
    wait_for_nobody,
    write_far_away,
)
from gpu.processes import ends_soon, start_learner, worker_id
from numba import cuda, float32, int16, uint8

import warplab
from warplab.errors import CompileError, LaunchError
from warplab.gpu import execution, probe

pytestmark = pytest.mark.gpu


def run(*args, **options):
    return warplab.run(*args, backend="gpu", **options)


def test_auto_picks_the_card_and_names_it():
    result = warplab.run(number_the_cells, 1, 32, ints(32), 0)
    assert (result.backend, result.device) == ("gpu", probe().device)
    assert "NVIDIA NVVM" in result.ptx
    assert 0 < result.seconds < 1


def test_the_learners_process_holds_no_context():
    code = """
import ctypes
from gpu.kernels import assert_next_run_is_right
from warplab.gpu.worker import DRIVER_LIBRARY
assert_next_run_is_right()
context = ctypes.c_void_p()
ctypes.CDLL(DRIVER_LIBRARY).cuCtxGetCurrent(ctypes.byref(context))
print(context.value)"""
    with start_learner(code) as learner:
        assert learner.stdout.read() == "None\n"


def test_a_hang_is_a_timeout_with_its_line_and_the_work_done_so_far():
    first, out = worker_id(), ints(64)
    result = run(wait_for_nobody, 1, 64, ints(1), out, timeout=0.05)
    assert result.status == "timeout"
    assert result.seconds >= 0.04
    assert "while flag[0] == 0" in result.notes[0]
    assert out.tolist() == [1] * 64
    assert_next_run_is_right()
    assert worker_id() == first
    assert [finding.kind for finding in result.diagnose().findings] == ["stale-read"]


def flag_with(load, store):
    def handoff(flag, out, rounds):
        t = cuda.threadIdx.x
        if t == 32:
            store(flag, 0, busy(rounds) + 1)
        elif t < 32:
            while load(flag, 0) == 0:
                pass
        out[t] = 1

    return handoff


@cuda.jit(device=True)
def plain_load(array, index):
    return array[index]


@cuda.jit(device=True)
def plain_store(array, index, value):
    array[index] = value


@pytest.mark.parametrize(
    ("load", "store", "status", "opcode"),
    [
        (plain_load, plain_store, "timeout", "ld.global"),
        (warplab.volatile_load, warplab.volatile_store, "finished", "ld.volatile"),
        (warplab.load_acquire, warplab.store_release, "finished", "ld.acquire"),
    ],
    ids=["plain", "volatile", "acquire"],
)
def test_only_a_plain_flag_is_never_seen(load, store, status, opcode):
    flag = ints(1)
    result = run(flag_with(load, store), 1, 64, flag, ints(64), 5000, timeout=0.3)
    assert result.status == status
    assert opcode in result.ptx
    assert flag[0] != 0


def test_rounds_that_nobody_advances_time_out():
    def rounds(flag, out):
        flag[0] = 1
        for turn in range(1, 101):
            while flag[0] != turn:
                pass
            out[cuda.threadIdx.x] += 1

    assert run(rounds, 1, 64, ints(1), ints(64), timeout=0.05).status == "timeout"


def test_the_break_of_2007_is_compiled_right():
    def converge(out, width):
        t = cuda.threadIdx.x
        x, y = int16(t % (width // 2) * 2), int16(t // (width // 2) * 2)
        next_x, next_y, left = x, y, uint8(1)
        while left != 0:
            if next_y == y and next_x == x:
                break
            x, y, left = next_x, next_y, uint8(left - 1)
        out[t, 0], out[t, 1] = x, y

    out = np.zeros((144, 2), np.int16)
    assert run(converge, 1, 144, out, np.int16(9)).ok
    assert out.tolist() == [[t % 4 * 2, t // 4 * 2] for t in range(144)]


def window_sum(image, out, size):
    left, total = cuda.grid(1), 0
    for y in range(size):
        for x in range(size):
            total += image[y, left + x]
    out[left] = total


def test_a_small_overrun_is_silent_and_the_engine_finds_it():
    result = run(window_sum, 2, 64, ints(15, 143), ints(128), 16)
    assert result.status == "finished"
    assert [finding.kind for finding in result.diagnose().findings] == ["out-of-bounds"]


def test_a_large_overrun_faults_and_loses_nothing():
    out = np.arange(128, dtype=np.int32)
    result = run(window_sum, 2, 64, ints(16, 20_000), out, 256)
    assert result.status == "fault"
    assert "700" in result.notes[0]
    assert out.tolist() == list(range(128))
    assert_next_run_is_right()


def test_the_fuse_stops_a_full_card_of_atomic_spins():
    def spin(flag):
        while cuda.atomic.add(flag, 0, 0) == 0:
            pass

    first = worker_id()
    assert run(spin, 20_000, 256, ints(1), timeout=0.05).status == "timeout"
    assert worker_id() == first


def test_the_fuse_stops_blocks_from_starting():
    result = run(write_far_away, 100_000_000, 32, ints(1), 0, timeout=0.005)
    assert result.status == "timeout"
    assert "before every block had started" in result.notes[0]


@pytest.mark.parametrize("timeout", [None, float("inf"), 1e30])
def test_no_limit(timeout):
    assert run(nap, 1, 1, 20, timeout=timeout).status == "finished"


def test_a_kernel_that_outlasts_its_grace_is_killed(monkeypatch):
    first = worker_id()
    monkeypatch.setattr(execution, "GRACE_SECONDS", -4.8)  # well before the fuse
    result = run(nap, 1, 1, 3000, timeout=5)
    monkeypatch.undo()
    assert result.status == "timeout"
    assert "killed" in result.notes[0]
    assert ends_soon(first)
    assert_next_run_is_right()


def test_a_worker_killed_in_mid_kernel_is_a_fault():
    run(nap, 1, 1, 0)
    threading.Timer(0.3, psutil.Process(worker_id()).kill).start()
    assert run(nap, 1, 1, 3000, timeout=5).status == "fault"
    assert_next_run_is_right()


def test_an_interrupt_in_mid_kernel():
    run(nap, 1, 1, 0)
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        run(nap, 1, 1, 3000, timeout=5)
    assert_next_run_is_right()


def test_prints_of_a_million_threads_are_cut_short(capfd):
    def shout():
        print("thread", cuda.grid(1))

    result = run(shout, 4096, 256)
    assert result.status == "finished", result.notes
    assert result.output.startswith("thread ")
    assert result.output.endswith("... and 1,038,576 more lines\n")
    assert result.output.count("thread") == 10_000
    assert run(shout, 1, 1).output == "thread 0\n"
    assert capfd.readouterr().out == ""


def test_an_exception_is_a_fault_only_with_debug():
    out = ints(64)
    result = run(cuda.jit(debug=True, opt=False)(insist), 2, 32, out)
    assert result.status == "fault"
    assert "(5, 0, 0) of block (1, 0, 0)" in result.notes[0]
    assert np.flatnonzero(out == 0).tolist() == [37]
    assert run(cuda.jit(debug=True, opt=False)(insist), 1, 32, out).status == "finished"
    assert run(insist, 2, 32, out).status == "finished"


def test_a_grid_wide_sync_with_too_many_blocks_is_refused():
    def meet():
        cuda.cg.this_grid().sync()

    with pytest.raises(LaunchError, match="all blocks on the GPU at once"):
        run(meet, 100_000, 256)
    assert run(meet, 4, 256).ok


def test_too_much_shared_memory_is_refused():
    def hoard(out):
        tile = cuda.shared.array(100_000, float32)
        tile[out[0]] = 1
        out[1] = tile[out[2]]

    with pytest.raises((CompileError, LaunchError), match="shared"):
        run(hoard, 1, 1, ints(3))


def test_cuda_cpp_is_linked():
    def reshaped(a):
        a.reshape(2, 4)[1, 1] = 3

    out = ints(8)
    assert run(reshaped, 1, 1, out).ok
    assert out.tolist() == [0, 0, 0, 0, 0, 3, 0, 0]


def test_a_redefined_kernel_and_device_function_from_cells():
    cell = {"cuda": cuda}
    exec("@cuda.jit\ndef kernel(out):\n    out[0] = value()", cell)
    for number in (1, 2):
        exec(f"@cuda.jit(device=True)\ndef value():\n    return {number}", cell)
        out = ints(1)
        run(cell["kernel"], 1, 1, out)
        assert out[0] == number


def test_a_byte_swapped_array():
    swapped = np.zeros(32, ">i4")
    run(number_the_cells, 1, 32, swapped, 0)
    assert swapped.tolist() == list(range(32))
