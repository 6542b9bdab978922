"""Watching workers from outside."""

import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

from warplab.gpu import process


def worker_id():
    with process.borrow() as worker:
        return worker.process.pid


def ends_soon(pid, seconds=20):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.02)
    return False


def start_learner(code):
    """Another Python process, which can import the tests' modules."""
    paths = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    return subprocess.Popen(
        [sys.executable, "-u", "-c", code],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(paths)},
        stdout=subprocess.PIPE,
        text=True,
    )
