"""A room full of beginners on one card."""

import time

import psutil
import pytest
from gpu.kernels import assert_next_run_is_right, ints, wait_for_nobody, write_far_away
from gpu.processes import ends_soon, start_learner, worker_id

import warplab

pytestmark = pytest.mark.gpu


def hang():
    return warplab.run(wait_for_nobody, 1, 64, ints(1), ints(64), backend="gpu", timeout=0.02)


def fault():
    return warplab.run(write_far_away, 1, 1, ints(1), 1 << 40, backend="gpu")


def test_100_hangs_each_followed_by_a_right_result():
    hang(), assert_next_run_is_right()
    worker = psutil.Process(worker_id())
    memory = worker.memory_info().rss
    for turn in range(100):
        assert hang().status == "timeout"
        assert_next_run_is_right(turn)
    assert worker_id() == worker.pid
    assert worker.memory_info().rss < memory + 20e6


def test_20_illegal_addresses_each_followed_by_a_right_result():
    for turn in range(20):
        worker = worker_id()
        assert fault().status == "fault"
        assert_next_run_is_right(turn)
        assert ends_soon(worker)


def test_eight_learners_at_once():
    code = """
from gpu.test_soak import assert_next_run_is_right, fault, hang, worker_id
for turn in range(5):
    assert hang().status == "timeout"
    assert_next_run_is_right(turn)
assert fault().status == "fault"
assert_next_run_is_right()
print(worker_id())"""
    learners = [start_learner(code) for _ in range(8)]
    workers = [learner.communicate()[0] for learner in learners]
    assert [learner.returncode for learner in learners] == [0] * 8
    assert all(ends_soon(int(worker)) for worker in workers)


SETUP = """
import warplab
from gpu.kernels import nap
from gpu.processes import worker_id
warplab.run(nap, 1, 1, 0, backend="gpu")
print(worker_id())
"""


def test_no_worker_outlives_a_learner_killed_in_mid_kernel():
    with start_learner(SETUP + "warplab.run(nap, 1, 1, 10_000, timeout=10)") as learner:
        worker = int(learner.stdout.readline())
        time.sleep(0.3)
        learner.kill()
    assert ends_soon(worker, seconds=4)  # sooner than its kernel would end


def test_no_worker_outlives_a_restart_of_the_notebook(request):
    from jupyter_client.manager import start_new_kernel

    manager, client = start_new_kernel(cwd=str(request.path.parents[1]))
    try:
        printed = []
        client.execute_interactive(
            SETUP, timeout=120, output_hook=lambda m: printed.append(m["content"].get("text", ""))
        )
        worker = int("".join(printed))
        manager.restart_kernel()
        assert ends_soon(worker)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
