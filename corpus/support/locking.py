"""Keeping two runs of a command out of one output."""

from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from diffcrnn.corpus.support.errors import InputError


def take_lock(lock_file: Path, output: Path) -> BaseFileLock:
    """The caller releases it. The system does so if the process is killed."""
    lock = FileLock(lock_file, thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"{output}: another run is writing to it; stop that one, or give another output") from None
    return lock
