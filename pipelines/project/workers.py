"""Running a job's chunks in several processes, or on a Ray cluster. The result never depends on which."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from itertools import islice
from typing import Any

from diffcrnn.corpus.support.chunks import Runner, Store, Work, run_here
from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.support.threads import core_count, in_order

RAY_RETRIES = 5
_job: tuple[Work, Store]  # of a worker process


def _start_worker(work: Work, store: Store) -> None:
    global _job
    _job = work, store
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # each worker has one core, and the parent's thread pool does not survive a fork

    def leave_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()


def _run_chunk(chunk: int) -> int:
    work, store = _job
    return store(chunk, work(chunk))


def _run_in_processes(workers: int, work: Work, chunks: Sequence[int], store: Store) -> Iterator[int]:
    if min(workers, len(chunks)) <= 1:
        yield from run_here(work, chunks, store)
        return
    # A fork starts at once, shares what is loaded, and needs no `if __name__ == "__main__"` in the user's script.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    with ProcessPoolExecutor(min(workers, len(chunks)), context, _start_worker, (work, store)) as pool:
        try:
            yield from in_order(pool, _run_chunk, chunks, 2 * workers)
        except BrokenProcessPool:
            raise InputError("a worker was killed, perhaps for lack of memory; run again to resume") from None


def _make_chunk(work: Work, chunk: int) -> tuple[int, list[Any]]:
    return chunk, list(work(chunk))


def _run_on_ray(address: str, work: Work, chunks: Sequence[int], store: Store) -> Iterator[int]:
    """Workers are sent the job and send back bytes, so they need diffcrnn installed but no shared disk."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError:
        raise InputError("ray_address: Ray is not installed; install diffcrnn with its `ray` extra") from None
    joined = ray.is_initialized()
    try:
        ray.init(address, ignore_reinit_error=True, logging_level="ERROR")
    except (ConnectionError, ValueError) as error:
        raise InputError(f"ray_address: cannot reach {address} ({error}); start it with `ray start --head`") from None
    try:
        job, remote, todo = ray.put(work), ray.remote(max_retries=RAY_RETRIES)(_make_chunk), iter(chunks)
        pending: list[Any] = []
        while True:
            room = 2 * max(1, int(ray.cluster_resources().get("CPU", 1))) - len(pending)
            pending += [remote.remote(job, chunk) for chunk in islice(todo, max(0, room))]
            if not pending:
                return
            (done,), pending = ray.wait(pending)
            yield store(*ray.get(done))
    finally:
        if not joined:
            ray.shutdown()


def runner(workers: int | None, ray_address: str | None) -> Runner:
    return partial(_run_on_ray, ray_address) if ray_address else partial(_run_in_processes, workers or core_count())
