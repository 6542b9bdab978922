"""Device memory that is host memory, so that Numba's own device arrays work without a driver."""

import ctypes
import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.cuda.cudadrv import driver

from warplab.errors import ArgumentError

ALIGNMENT = 256  # as cuMemAlloc promises


@dataclass(eq=False)
class Allocation:
    data: np.ndarray  # bytes
    address: int
    lender: object = None  # a pinned host array, which must outlive `data`


_live: "weakref.WeakSet[Allocation]" = weakref.WeakSet()


class Memory(driver.MemoryPointer, driver.mviewbuf.MemAlloc):
    """A device pointer that is also a Python buffer, as mapped and managed arrays need."""

    def __init__(self, data: np.ndarray, lender: object = None) -> None:
        allocation = Allocation(data, data.ctypes.data, lender)
        _live.add(allocation)
        super().__init__(None, ctypes.c_void_p(allocation.address), data.size, owner=allocation)
        self._bufptr_, self._buflen_ = allocation.address, data.size


def allocate(size: int) -> Memory:
    spare = np.zeros(size + ALIGNMENT, np.uint8)
    return Memory(spare[-spare.ctypes.data % ALIGNMENT :][:size])


def pin(array: object, address: int, size: int) -> Memory:
    return Memory(np.frombuffer((ctypes.c_uint8 * size).from_address(address), np.uint8), array)


def as_numpy(device_array: Any) -> np.ndarray:
    """A view of a device array's memory. NumPy checks that it stays inside the allocation."""
    shape, dtype = device_array.shape, device_array.dtype
    _refuse_objects(dtype)
    if device_array.size == 0:
        return np.empty(shape, dtype)
    data, offset = _find(device_array)
    return np.ndarray(shape, dtype, data, offset, device_array.strides)


def host_to_device(dst: Any, src: Any, size: int, stream: object = 0) -> None:
    _refuse_objects(getattr(src, "dtype", np.dtype(np.uint8)))
    ctypes.memmove(_address(dst, size), driver.host_pointer(src, readonly=True), size)


def device_to_host(dst: Any, src: Any, size: int, stream: object = 0) -> None:
    _refuse_objects(getattr(src, "dtype", np.dtype(np.uint8)))
    ctypes.memmove(driver.host_pointer(dst), _address(src, size), size)


def device_to_device(dst: Any, src: Any, size: int, stream: object = 0) -> None:
    ctypes.memmove(_address(dst, size), _address(src, size), size)


def device_memset(dst: Any, val: int, size: int, stream: object = 0) -> None:
    ctypes.memset(_address(dst, size), val, size)


def _address(memory: Any, size: int) -> int:
    if size == 0:
        return 0
    data, offset = _find(memory)
    if not 0 <= offset <= data.size - size:
        raise ArgumentError(f"A copy of {size:,} bytes would leave the device array's memory.")
    return data.ctypes.data + offset


def _find(memory: Any) -> tuple[np.ndarray, int]:
    """The allocation that a device array or pointer points into, and how far in."""
    pointer = getattr(memory, "gpu_data", memory)
    address = pointer.device_pointer_value or 0
    if isinstance(pointer.owner, Allocation):
        return pointer.owner.data, address - pointer.owner.address
    for allocation in list(_live):  # a pointer that came by way of __cuda_array_interface__
        if 0 <= address - allocation.address < allocation.data.size:
            return allocation.data, address - allocation.address
    raise ArgumentError(
        "This device array lives on a real GPU or has been freed, so the CPU engine cannot reach "
        "it. Make it again with cuda.to_device."
    )


def _refuse_objects(dtype: np.dtype) -> None:
    if dtype.hasobject:
        raise ArgumentError("A device array cannot hold Python objects. Give it a numeric dtype.")
