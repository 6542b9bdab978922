"""Lay a launch's arrays out in GPU memory as they lie in the host's, overlaps included."""

import ctypes
import pickle
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.array_utils import byte_bounds

from warplab.launch import Buffer

_SPACING = 512  # as the driver spaces small allocations
_WIDEST_ACCESS = 16


@dataclass
class _Region:
    """Host memory that holds one array, or several that overlap."""

    low: int
    high: int
    offset: int  # of `low` in GPU memory
    arrays: list[np.ndarray]

    @property
    def writable(self) -> list[np.ndarray]:
        return [array for array in self.arrays if array.flags.writeable]


class Layout:
    def __init__(self, parameters: Sequence[Buffer | np.generic]) -> None:
        arrays = [p.array for p in parameters if isinstance(p, Buffer) and p.array.nbytes]
        regions: list[_Region] = []
        for array in sorted(arrays, key=byte_bounds):
            low, high = byte_bounds(array)
            if not regions or low >= regions[-1].high:
                regions.append(_Region(low, high, 0, []))
            regions[-1].high = max(regions[-1].high, high)
            regions[-1].arrays.append(array)
        # In the order of the arguments: what an overrun meets must not depend on host addresses.
        region_of = {id(array): region for region in regions for array in region.arrays}
        self._regions = list({id(r): r for r in (region_of[id(a)] for a in arrays)}.values())
        self.size = 0
        for region in self._regions:
            region.offset = self.size + region.low % _WIDEST_ACCESS
            self.size = -(-(region.offset + region.high - region.low) // _SPACING) * _SPACING

        def encode(parameter: Buffer | np.generic) -> bytes | int:
            if not isinstance(parameter, Buffer):
                return parameter.tobytes()
            home = region_of.get(id(parameter.array))
            return home.offset + parameter.array.ctypes.data - home.low if home else self.size

        self.parameters = [encode(parameter) for parameter in parameters]

    def contents(self) -> list[tuple[int, pickle.PickleBuffer, bool]]:
        """Each region's offset and bytes, and whether the kernel may change them."""
        return [
            (r.offset, pickle.PickleBuffer(_host_bytes(r.low, r.high)), bool(r.writable))
            for r in self._regions
        ]

    def write_back(self, contents: Sequence[bytearray]) -> None:
        """Only the arrays' own cells: the gaps in a strided view belong to someone else."""
        changeable = [region for region in self._regions if region.writable]
        for region, data in zip(changeable, contents, strict=True):
            for array in region.writable:
                offset = array.ctypes.data - region.low
                array[...] = np.ndarray(array.shape, array.dtype, data, offset, array.strides)


def snapshot(parameters: Sequence[Buffer | np.generic]) -> tuple[Buffer | np.generic, ...]:
    """Copies with the same strides and overlaps, which `copy.deepcopy` would lose."""
    layout = Layout(parameters)
    memory = np.empty(layout.size, np.uint8)
    for offset, contents, _ in layout.contents():
        data = np.frombuffer(contents.raw(), np.uint8)
        memory[offset : offset + data.size] = data

    def copy(parameter: Buffer | np.generic, offset: bytes | int) -> Buffer | np.generic:
        if not isinstance(parameter, Buffer) or not parameter.array.nbytes:
            return parameter
        array = parameter.array
        twin = np.ndarray(array.shape, array.dtype, memory.data, int(offset), array.strides)
        twin.flags.writeable = array.flags.writeable
        return Buffer(parameter.name, twin)

    return tuple(map(copy, parameters, layout.parameters))


def _host_bytes(low: int, high: int) -> memoryview:
    pointer = ctypes.cast(low, ctypes.POINTER(ctypes.c_uint8))
    return np.ctypeslib.as_array(pointer, (high - low,)).data
