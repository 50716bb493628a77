"""Giving a case's temporary buffers the same alignment on every side.

malloc aligns to 16 bytes, so where a buffer starts in a cache line follows from all that the process did before. It is
then the same in every call. With NumPy, that moved a product of two matrices by up to 8%.
"""

from __future__ import annotations

import contextlib
import os
from typing import Any

_SEED = int(os.environ.get("ABREAST_HEAP_SEED", 0))  # It is new in each round, and the same on its sides.

_LINE = 64
_STEP, _HEADER, _SMALLEST = 16, 8, 32  # Of glibc's blocks.
_BLOCK = 4096  # Smaller free spaces are left as they are. Far larger blocks would raise malloc's threshold for mapping.
_MOST_BLOCKS = 8192


def align_free_space() -> None:
    """Make each free space in malloc's heap start at this round's offset in a cache line.

    This fills the free spaces with blocks, and frees them again, but for up to 80 bytes at the start of each space.
    """
    if not _SEED or (libc := _libc()) is None:
        return
    offset, end = _SEED * _STEP % _LINE, libc.sbrk(0)
    blocks: list[int] = []
    # The last block is new memory. With another allocator than glibc's, or on another thread, it is also the first.
    while len(blocks) < _MOST_BLOCKS and (address := libc.malloc(_BLOCK - _HEADER)):
        blocks.append(address)
        if address + _BLOCK > end:
            break
    taken = set(blocks)
    for address in blocks:
        gap = (offset - address) % _LINE
        if gap and address - _BLOCK not in taken:
            libc.realloc(address, (gap if gap >= _SMALLEST else gap + _LINE) - _HEADER)
        else:
            libc.free(address)


def _libc() -> Any:
    with contextlib.suppress(ImportError, OSError, AttributeError):
        from ctypes import PyDLL, c_size_t, c_ssize_t, c_void_p

        libc = PyDLL(None)  # It keeps the interpreter's lock, so no other thread allocates between two calls.
        libc.malloc.argtypes, libc.realloc.argtypes = [c_size_t], [c_void_p, c_size_t]
        libc.free.argtypes, libc.sbrk.argtypes = [c_void_p], [c_ssize_t]
        libc.malloc.restype = libc.realloc.restype = libc.sbrk.restype = c_void_p
        return libc
    return None
