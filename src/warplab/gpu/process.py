"""The notebook's side of the worker: start it, talk to it, and replace it when it is lost."""

import contextlib
import math
import os
import queue
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Iterator
from functools import cached_property
from typing import IO, Any, cast

from warplab.gpu import worker
from warplab.gpu.worker import CudaError

# -I and -S: nothing of the user's is imported.
COMMAND = [sys.executable, "-I", "-S", worker.__file__]
START_SECONDS = 60.0


class WorkerLost(Exception):
    """The worker ended without a word."""


class Worker:
    def __init__(self) -> None:
        self.errors = tempfile.TemporaryFile()
        self.process = subprocess.Popen(
            COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.errors,
            start_new_session=True,  # Jupyter interrupts the whole process group
        )
        self.requests = cast(IO[bytes], self.process.stdin)
        self.stop = weakref.finalize(self, _stop, self.process, self.requests, self.errors)
        self.replies: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        deliver = self.replies.put
        worker.listen(cast(IO[bytes], self.process.stdout), deliver, lambda: deliver(("lost", 0)))
        _workers.add(self)

    @cached_property
    def card(self) -> tuple[str, tuple[int, int], int]:
        """Its name, its compute capability, and the driver's CUDA version."""
        try:
            return self.receive(START_SECONDS)
        except TimeoutError:
            raise WorkerLost(f"the driver gave no answer in {START_SECONDS:g} s") from None

    def send(self, request: worker.Request) -> None:
        _ = self.card  # its first message
        with contextlib.suppress(OSError):  # it has ended, which `receive` will say
            worker.send(self.requests, "run", tuple(request))

    def receive(self, seconds: float = math.inf) -> Any:
        deadline = time.monotonic() + seconds
        while True:
            try:
                # In short waits, because Windows does not interrupt one.
                kind, content = self.replies.get(timeout=0.05)
                break
            except queue.Empty:
                if time.monotonic() > deadline:
                    raise TimeoutError from None
        if kind == "error":
            raise CudaError(*content)
        if kind == "lost":
            code = self.process.wait()
            self.errors.seek(0)
            last_words = self.errors.read().decode(errors="replace").strip().splitlines()[-1:]
            raise WorkerLost(": ".join([f"the GPU worker ended with code {code}", *last_words]))
        return content


def _stop(process: subprocess.Popen[bytes], *files: IO[bytes]) -> None:
    process.kill()
    for file in files:
        with contextlib.suppress(OSError):
            file.close()
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(timeout=10)


_lock = threading.Lock()
_idle: list[Worker] = []
_workers: weakref.WeakSet[Worker] = weakref.WeakSet()


@contextlib.contextmanager
def borrow() -> Iterator[Worker]:
    """The worker. It is kept only after a whole exchange, so no reply is ever left over."""
    with _lock:
        borrowed = _idle.pop() if _idle else Worker()
    try:
        yield borrowed
    except BaseException:
        borrowed.stop()
        raise
    with _lock:
        if not _idle:
            _idle.append(borrowed)


def start_early() -> None:
    """Let a replacement start while the learner reads why it was needed."""
    with borrow():
        pass


def shut_down() -> None:
    """Give the GPU's memory back. The next launch starts a new worker."""
    with _lock:
        while _idle:
            _idle.pop().stop()


def _disown() -> None:
    """A forked child must neither talk to its parent's worker nor keep it alive."""
    global _lock
    _lock = threading.Lock()
    for inherited in _workers:
        inherited.stop.detach()
        inherited.requests.raw.close()  # type: ignore[attr-defined]
    _idle.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown)
