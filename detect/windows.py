"""Running a network over a recording of any length, in overlapping windows and flat memory."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.corpus.units import Samples

GRAIN = 8  # every window is a multiple of this many input frames
BATCH = 32


def layout(window: int) -> tuple[int, int]:
    """The frames in a window of about this size, and those at each end that are only context."""
    grains = max(4, round(window / GRAIN))
    return grains * GRAIN, max(1, grains // 12) * GRAIN


def _windows(blocks: Iterable[Samples], size: int, margin: int) -> Iterator[tuple[Samples, int, int]]:
    """Windows, each with the range of its frames that count. The last is moved back, so that it has context too."""
    held, done = None, 0  # `done` of the held frames are already covered
    for block in blocks:
        held = block if held is None else np.concatenate([held, block])
        while len(held) - (start := max(0, done - margin)) > size:
            yield held[start : start + size], done - start, size - margin
            held, done = held[start:], size - margin
    if held is not None:
        padded = np.pad(held, ((0, -len(held) % GRAIN), (0, 0)), "symmetric")
        start = max(0, len(padded) - size)
        yield padded[start:], done - start, len(held) - start


def frame_scores(blocks: Iterable[Samples], network: Callable[[Samples], Samples], window: int, pooled: int) -> Samples:
    """(frames, classes) from blocks of features. `network` maps a batch of windows to scores `pooled` times coarser."""
    parts: list[Samples] = []
    batch: list[tuple[Samples, int, int]] = []

    def flush() -> None:
        scores = network(np.stack([features for features, _, _ in batch]))
        for window_scores, (_, first, last) in zip(scores, batch, strict=True):
            parts.append(window_scores[first // pooled : -(-last // pooled)])
        batch.clear()

    for item in _windows(blocks, *layout(window)):
        if len(batch) == BATCH:
            flush()
        batch.append(item)
    if not batch:
        raise InputError("the audio is shorter than one sample at the detector's rate")
    flush()
    return np.concatenate(parts)
