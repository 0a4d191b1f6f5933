"""A setting of the C library's allocator, for processes that are ours alone."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3  # from glibc's malloc.h
LARGEST_REUSED, MOST_KEPT = 32 << 20, 128 << 20  # bytes


def reuse_freed_memory() -> None:
    """glibc gives large blocks back to the kernel, which then zeroes them again for every training step or scene."""
    if platform.libc_ver()[0] == "glibc":
        set_option = ctypes.CDLL(None).mallopt
        set_option(M_MMAP_THRESHOLD, LARGEST_REUSED)
        set_option(M_TRIM_THRESHOLD, MOST_KEPT)
        set_option(M_TOP_PAD, MOST_KEPT // 2)  # or the heaps of other threads are given back whole
