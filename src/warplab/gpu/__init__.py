"""The GPU back end: a fuse in the PTX, and a worker process that can be lost."""

from warplab.gpu.execution import execute
from warplab.gpu.memory import snapshot
from warplab.gpu.probing import Probe, probe
from warplab.gpu.process import shut_down

__all__ = ["Probe", "execute", "probe", "shut_down", "snapshot"]
