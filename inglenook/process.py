"""Prepares a long-running process: how it frees memory, and how many connections it can hold."""

import contextlib
import ctypes
import platform
import resource

_M_MMAP_THRESHOLD = -3
_LARGE_BYTES = 2**20


def return_large_blocks() -> None:
    """Makes glibc return freed blocks of 1 MB or more to the operating system.

    By default, glibc raises this threshold up to 32 MB, and keeps such blocks for each thread.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)


def allow_many_connections() -> None:
    """Raises the limit on open files, which is often 1,024. Each open web chat takes one."""
    usual, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError):  # macOS refuses its own maximum.
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(usual, most), most))
