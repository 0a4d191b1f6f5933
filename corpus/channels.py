"""Several channels to one, without letting channels in opposite phase cancel each other."""

from collections.abc import Iterable, Iterator

import numpy as np

from diffcrnn.corpus.units import Samples, Seconds, to_samples

STEPS_A_SECOND = (4, 5, 3, 2, 1)  # the first that divides the rate, so that a seek to a whole second keeps the steps
# How far the average must fall below that of unrelated channels for one channel to begin to take over, and to have
# taken over.
CANCELLATION_DB = (7.0, 10.0)
LOW_LAG: Seconds = 0.001
STRIDE = 11  # so many samples apart are enough to measure it
ENERGY_FLOOR = 1e-20


def _takeover(steps: Samples, rate: int) -> Samples:
    """For (steps, samples, channels): the share of the output that one loud channel takes from the average.

    Rumble has so few cycles in a step that it cancels by chance, so differences between samples are measured instead:
    one sample apart for high sounds, and a millisecond apart for low ones.
    """
    shares = np.zeros((len(steps), steps.shape[2]), np.float32)
    by_channel = steps.transpose(0, 2, 1)
    for lag in (1, max(1, to_samples(LOW_LAG, rate))):
        differences = np.subtract(by_channel[..., lag::STRIDE], by_channel[..., :-lag:STRIDE], order="C")
        products = np.einsum("sat,sbt->sab", differences, differences)
        energies, energy_of_sum = products.diagonal(axis1=1, axis2=2), np.maximum(products.sum(axis=(1, 2)), 0)
        loss_db = 10 * np.log10((energies.sum(axis=1) + ENERGY_FLOOR) / (energy_of_sum + ENERGY_FLOOR))
        first_loud = np.argmax(energies >= energies.max(axis=1, keepdims=True) / 4, axis=1)
        chosen = np.arange(len(steps)), first_loud
        shares[chosen] = np.maximum(shares[chosen], np.interp(loss_db, CANCELLATION_DB, (0, 1)))
    return shares


def _mixed(frames: Samples, shares: Samples, step: int) -> Samples:
    """`shares` has a step before the frames and one after them. A takeover fades in and out over those."""
    channels = frames.shape[1]
    average = frames @ np.full(channels, 1 / channels, np.float32)
    if not shares.any():
        return average
    at_edges = np.maximum(shares[:-1], shares[1:])
    at_edges /= np.maximum(at_edges.sum(axis=1, keepdims=True), 1)
    mixed, times = average.copy(), np.arange(len(frames)) / step
    for channel in np.flatnonzero(at_edges.any(axis=0)):
        share = np.interp(times, np.arange(len(at_edges)), at_edges[:, channel]).astype(np.float32)
        mixed += share * (frames[:, channel] - average)
    return mixed


def to_mono(blocks: Iterable[tuple[Samples, int]]) -> Iterator[tuple[Samples, int]]:
    """Blocks of (samples, channels), each with its rate, as the average of the channels.

    Where the channels cancel, the first loud one is heard instead. The result does not depend on the blocks' sizes.
    """
    held = before = None
    for frames, rate in blocks:
        channels = frames.shape[1]
        if channels == 1:
            yield frames[:, 0], rate
            continue
        step = rate // next(count for count in STEPS_A_SECOND if rate % count == 0)
        held = frames if held is None else np.concatenate([held, frames])
        before = np.zeros((1, channels), np.float32) if before is None else before
        if (whole := len(held) // step) > 1:  # the last whole step waits, for the next may fade in during it
            shares = np.concatenate([before, _takeover(held[: whole * step].reshape(whole, step, channels), rate)])
            ready = (whole - 1) * step
            yield _mixed(held[:ready], shares, step), rate
            held, before = held[ready:], shares[-2:-1]
    if held is not None and before is not None:
        padded = np.pad(held, ((0, -len(held) % step), (0, 0)))
        last = _takeover(padded.reshape(-1, step, channels), rate)
        yield _mixed(held, np.concatenate([before, last, last[-1:]]), step), rate
