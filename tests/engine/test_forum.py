"""The forum threads' kernels. What a real GPU gives for their like is in `tests/conformance`."""

import numpy as np
import pytest
from numba import cuda, int16, int32, uint8

import warplab
from warplab import ptx


def run(*args, **options):
    return warplab.run(*args, backend="cpu", **options)


@cuda.jit(device=True)
def window_sum(image, left, size):
    total = 0
    for y in range(size):
        for x in range(size):
            total += image[y, left + x]
    return total


@cuda.jit
def sum_windows(image, out, size):
    out[cuda.grid(1)] = window_sum(image, cuda.grid(1), size)


def test_nested_loops_give_numpys_sums():
    image, out = np.random.default_rng(0).integers(0, 9, (16, 143)), np.zeros(128, np.int64)
    assert run(sum_windows, 2, 64, image, out, 16).ok
    assert out.tolist() == [image[:, left : left + 16].sum() for left in range(128)]


@pytest.mark.parametrize(
    ("shape", "size", "index", "count"),
    [
        ((15, 143), 16, "[15, 0]", 128),
        ((17, 140), 16, "[0, 140]", 3),
        ((2, 1 << 20), 256, "[2, 0]", 128),
    ],
)
@pytest.mark.parametrize("checks", ["all", "bounds"])
def test_an_overrun_is_found_on_its_own_axis_in_the_device_function(
    shape, size, index, count, checks
):
    result = run(
        sum_windows, 2, 64, np.ones(shape, np.int64), np.zeros(128, np.int64), size, checks=checks
    )
    (finding,) = result.findings
    assert (result.status, finding.kind, finding.count) == ("fault", "out-of-bounds", count)
    assert "total +=" in finding.location.text
    assert f"image{index}" in finding.message
    assert finding.cells.shape == shape
    assert (finding.cells.indices >= shape).any(axis=1).all()


@cuda.jit
def wait_for_ten(flag, out):
    while flag[0] != 10:
        pass
    out[cuda.threadIdx.x] = 1


def test_checks_leave_a_plain_flags_load_outside_its_loop():
    result = run(wait_for_ten, 1, 64, np.zeros(1, np.int32), np.zeros(64, np.int32))
    assert (result.status, [f.kind for f in result.findings]) == ("hang", ["stale-read"])
    flow = ptx.control_flow(ptx.parse(result.ptx).entry)
    (loop,) = flow.loops
    assert not [i for i in flow.instructions(loop) if i.op == "ld"]
    assert [i for i in flow.instructions() if i.opcode.startswith("ld.global")]


def test_a_compiler_that_assumes_progress_deletes_the_wait():
    out = np.zeros(64, np.int32)
    result = run(wait_for_ten, 1, 64, np.zeros(1, np.int32), out, assume_progress=True)
    assert result.ok
    assert out.all()
    assert not ptx.control_flow(ptx.parse(result.ptx).entry).loops


def test_a_plain_wait_hangs_although_the_flag_is_set():
    def kernel(flag, rounds):
        if cuda.threadIdx.x == 32:
            state = 1
            for _ in range(rounds):
                state = (state * 75 + 74) % 65537
            flag[0] = state + 1
        elif cuda.threadIdx.x < 32:
            while flag[0] == 0:
                pass

    flag = np.zeros(1, np.int32)
    assert [finding.kind for finding in run(kernel, 1, 64, flag, 5000).findings] == ["stale-read"]
    assert flag[0] != 0


def test_rounds_that_nobody_advances_are_one_stale_read():
    def kernel(flag, out):
        flag[0] = 1
        for turn in range(1, 101):
            waiting = True
            while waiting:
                if flag[0] == turn:
                    waiting = False
            out[cuda.threadIdx.x] += 1

    (finding,) = run(kernel, 1, 64, np.zeros(1, np.int32), np.zeros(64, np.int32)).findings
    assert (finding.kind, finding.location.text.strip()) == ("stale-read", "if flag[0] == turn:")


@pytest.mark.parametrize(
    ("scheduling", "status"), [("independent", "finished"), ("lockstep", "hang")]
)
def test_waiting_for_a_lane_of_the_same_warp(scheduling, status):
    def kernel(out):
        done = cuda.shared.array(1, int32)
        t = cuda.threadIdx.x
        if t == 0:
            done[0] = 0
        cuda.syncthreads()
        if t != 0:
            while cuda.atomic.add(done, 0, 0) == 0:
                pass
        if t == 0:
            cuda.atomic.exch(done, 0, 1)
        out[t] = 1

    result = run(kernel, 1, 32, np.zeros(32, np.int32), scheduling=scheduling)
    assert result.status == status
    assert [finding.kind for finding in result.findings] == ["deadlock"] * (status == "hang")


def test_the_2007_kernel_is_right_today():
    def kernel(out, width):
        t = cuda.threadIdx.x
        x, y = int16(t % (width // 2) * 2), int16(t // (width // 2) * 2)
        next_x, next_y, left = x, y, uint8(1)
        while left != 0:
            if next_y == y and next_x == x:
                break
            x, y, left = next_x, next_y, uint8(left - 1)
        out[t, 0], out[t, 1] = x, y

    out = np.zeros((144, 2), np.int16)
    assert run(kernel, 1, 144, out, np.int16(9)).ok
    assert out.tolist() == [[t % 4 * 2, t // 4 * 2] for t in range(144)]


def test_continue_under_a_voting_while_reaches_two_barriers():
    def kernel(work):
        left = work[cuda.threadIdx.x]
        while cuda.syncthreads_or(int32(left > 0)):
            if left <= 0:
                continue
            left -= 1

    result = run(kernel, 1, 32, np.arange(32, dtype=np.int32))
    assert (result.status, [f.kind for f in result.findings]) == ("hang", ["divergent-barrier"])
