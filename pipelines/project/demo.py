"""The demo's data: household sounds, synthesised so that nothing has to be downloaded."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from diffcrnn.corpus import audio
from diffcrnn.corpus.support.files import write_text

RATE = 16000
CLIPS_A_CLASS = 20

Sound = NDArray[np.float64]


def _time(seconds: float) -> Sound:
    return np.arange(round(seconds * RATE)) / RATE


def _band(rng: Generator, seconds: float, centre_hz: float, octaves: float) -> Sound:
    """Noise around a frequency, of unit variance."""
    spectrum = np.fft.rfft(rng.standard_normal(round(seconds * RATE)))
    distance = np.log2(np.maximum(np.linspace(0, RATE / 2, len(spectrum)), 1) / centre_hz) / octaves
    noise = np.fft.irfft(spectrum * np.exp(-(distance**2) / 2), round(seconds * RATE))
    return noise / noise.std()


def _struck(rng: Generator, frequencies: Sound, decay: float, seconds: float) -> Sound:
    time = _time(seconds)
    modes = [rng.uniform(0.3, 1) * np.sin(2 * np.pi * f * time) for f in frequencies if f < RATE / 2]
    return np.sum([mode * np.exp(-time / decay * (1 + k / 2)) for k, mode in enumerate(modes)], axis=0)


def _sequence(sounds: list[Sound], starts: Sound) -> Sound:
    places = np.round(starts * RATE).astype(int)
    out = np.zeros(max(place + len(sound) for place, sound in zip(places, sounds, strict=True)))
    for place, sound in zip(places, sounds, strict=True):
        out[place : place + len(sound)] += sound
    return out


def _alarm(rng: Generator) -> Sound:
    time, pitch = _time(rng.uniform(1.5, 3)), rng.uniform(1500, 3400)
    tone = np.sin(2 * np.pi * pitch * time) + rng.uniform(0, 0.4) * np.sin(4 * np.pi * pitch * time)
    beeping = (time * rng.uniform(2, 7)) % 1 < rng.uniform(0.4, 0.7)
    return tone * np.convolve(beeping, np.hanning(64) / 32, "same")


def _doorbell(rng: Generator) -> Sound:
    pitch, decay = rng.uniform(500, 1000), rng.uniform(0.25, 0.6)
    notes = (pitch, pitch * rng.choice([0.75, 0.8, 0.84]))
    chimes = [_struck(rng, note * np.array([1, 2.76, 5.4]), decay, 2.2) for note in notes]
    return _sequence(chimes, np.array([0, rng.uniform(0.3, 0.7)]))


def _knock(rng: Generator) -> Sound:
    door, decay = rng.uniform(100, 260) * np.array([1, 1.7, 2.9, 4.6]), rng.uniform(0.02, 0.05)
    click = _band(rng, 0.2, rng.uniform(700, 1800), 0.9) * np.exp(-_time(0.2) / 0.008)
    knocks = [rng.uniform(0.6, 1) * (_struck(rng, door, decay, 0.2) + click) for _ in range(rng.integers(3, 7))]
    return _sequence(knocks, np.cumsum(rng.uniform(0.14, 0.3) * rng.uniform(0.9, 1.1, len(knocks))))


def _running_water(rng: Generator) -> Sound:
    seconds, time = rng.uniform(2, 3.5), _time(0.03)
    pitches = rng.uniform(600, 3500, round(seconds * rng.uniform(30, 90)))
    bubbles = [
        rng.exponential(1.2) * np.sin(2 * np.pi * f * time * (1 + 8 * time)) * np.exp(-time / 0.008) for f in pitches
    ]
    hiss = 0.5 * _band(rng, seconds, rng.uniform(1800, 4500), rng.uniform(0.7, 1.3))
    return _sequence([hiss, *bubbles], np.array([0, *rng.uniform(0, seconds - 0.03, len(bubbles))]))


def _vacuum_cleaner(rng: Generator) -> Sound:
    seconds = rng.uniform(2.5, 4)
    time = _time(seconds)
    phase = 2 * np.pi * np.cumsum(rng.uniform(180, 420) * (1 + 0.02 * np.sin(rng.uniform(1, 4) * time))) / RATE
    motor = np.sum([rng.uniform(0, 1.5) / k**0.5 * np.sin(k * phase) for k in range(1, 9)], axis=0)
    return motor + _band(rng, seconds, rng.uniform(500, 2000), rng.uniform(1, 1.8))


def _dishes(rng: Generator) -> Sound:
    clinks = [
        rng.uniform(0.3, 1) * _struck(rng, np.sort(rng.uniform(1800, 7500, 5)), rng.uniform(0.04, 0.14), 0.5)
        for _ in range(rng.integers(3, 9))
    ]
    return _sequence(clinks, np.cumsum(rng.uniform(0.06, 0.4, len(clinks))))


SOUNDS: dict[str, Callable[[Generator], Sound]] = {
    "alarm": _alarm,
    "dishes": _dishes,
    "doorbell": _doorbell,
    "knock": _knock,
    "running_water": _running_water,
    "vacuum_cleaner": _vacuum_cleaner,
}


def write_demo(folder: Path) -> Path:
    """A folder of class folders, the same every time."""
    for number, (label, make) in enumerate(SOUNDS.items()):
        (folder / label).mkdir(parents=True, exist_ok=True)
        for index in range(CLIPS_A_CLASS):
            rng = np.random.default_rng([number, index])
            sound = make(rng)
            sound = 0.7 * sound / np.abs(sound).max() + 1e-3 * rng.standard_normal(len(sound))
            (folder / label / f"{index:02d}.wav").write_bytes(audio.encode(sound.astype(np.float32), RATE))
    write_text(folder / "LICENSE", "Synthesised by diffcrnn. Apache-2.0.\n")
    return folder
