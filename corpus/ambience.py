"""Synthetic ambience: backgrounds that move, and that hold sounds of no class, such as voices, insects and clatter.

Most layers are drawn as power spectrograms, whose sum shapes one stretch of noise. Voices are complex spectra, since
noise cannot make clear harmonics.
"""

import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from numpy.typing import NDArray

from diffcrnn.corpus.dataset import spoken
from diffcrnn.corpus.units import Decibels, Samples, Seconds

FRAME: Seconds = 0.016  # between spectra, which are twice as long
FLAT_BELOW_HZ = 30
FORMANTS = ((500, 90, 1.0), (1500, 130, 0.35), (2600, 180, 0.16), (3600, 250, 0.08))  # centre, width and gain
LAYER_DB = (0, 18)  # over the noise bed, in the octaves where the layer is strongest
VOICE_DB = (8, 30)

Spectra = NDArray[np.complex64]  # (frames, bins)


class Canvas:
    """The times and frequencies of a spectrogram, and random shapes over them."""

    def __init__(self, length: int, rate: int, rng: Generator) -> None:
        self.hop, self.rng = scipy.fft.next_fast_len(round(FRAME * rate), real=True), rng
        self.frames, self.top_hz = length // self.hop + 2, rate / 2
        self.seconds = np.arange(self.frames, dtype=np.float32) * (self.hop / rate)
        self.hz = np.maximum(np.linspace(0, self.top_hz, self.hop + 1, dtype=np.float32), FLAT_BELOW_HZ)
        self.octaves = np.log2(self.hz)

    def log_uniform(self, low: float, high: float) -> float:
        return float(low * (high / low) ** self.rng.random())

    @property
    def window(self) -> Samples:
        return np.sin(np.pi * (np.arange(2 * self.hop, dtype=np.float32) + 0.5) / (2 * self.hop))

    def noise(self, power: Samples) -> Spectra:
        parts = self.rng.standard_normal((*power.shape, 2), np.float32) * np.sqrt(power, dtype=np.float32)[..., None]
        return parts.view(np.complex64)[..., 0]

    def drift(self, period: Seconds) -> Samples:
        """A curve over time with a spread of about 1, which turns every `period`."""
        knots = self.rng.standard_normal(int(self.seconds[-1] / period) + 3)
        return np.interp(self.seconds / period + self.rng.random(), np.arange(len(knots)), knots).astype(np.float32)

    def ripple(self, spread_db: float) -> Samples:
        """A random frequency response, as power."""
        knots = np.arange(self.octaves[0], self.octaves[-1] + 1, 0.7)
        return (10 ** (np.interp(self.octaves, knots, self.rng.normal(0, spread_db / 10, len(knots))))).astype("f4")

    def band(self, low_hz: float, high_hz: float, octaves: float) -> Samples:
        """A bell around a frequency that is drawn from a range."""
        high_hz = min(high_hz, 0.9 * self.top_hz)
        centre = np.log2(self.log_uniform(min(low_hz, high_hz / 2), high_hz))
        return 1 / (1 + ((self.octaves - np.float32(centre)) / octaves) ** 4)


def _swell(canvas: Canvas) -> Samples:
    """Wind, or traffic that comes and goes."""
    level = 10 ** (canvas.rng.uniform(0.2, 0.6) * canvas.drift(canvas.log_uniform(0.5, 4)))
    return np.outer(level, canvas.band(80, 2500, canvas.rng.uniform(0.7, 2)) * canvas.ripple(3))


def _hum(canvas: Canvas) -> Samples:
    """Mains, a fan or an idling engine: steady harmonics."""
    pitch = canvas.rng.choice([50, 60, 100, 120, canvas.log_uniform(70, 700)])
    comb = np.cos(np.pi / float(pitch) * canvas.hz) ** 16 * (canvas.hz > pitch / 2)
    spectrum = comb * canvas.ripple(6) * canvas.hz ** -canvas.rng.uniform(0.5, 2.5)
    return np.outer(10 ** (0.05 * canvas.drift(1)), spectrum)


def _glottal_pulses(canvas: Canvas) -> Spectra:
    """A pulse in each period of a gliding pitch. It is split between two samples, so that the period is exact."""
    pitch = canvas.log_uniform(85, 280) * 2 ** (0.13 * canvas.drift(0.25) + 0.1 * canvas.drift(1.5))
    cycles = np.cumsum(pitch) * (canvas.seconds[1] - canvas.seconds[0])
    places = np.interp(np.arange(np.ceil(cycles[0]), cycles[-1]), cycles, np.arange(canvas.frames) * canvas.hop)
    pulses, whole = np.zeros((canvas.frames + 1) * canvas.hop, np.float32), places.astype(int)
    pulses[whole], pulses[whole + 1] = 1 - places % 1, places % 1
    return scipy.fft.rfft(sliding_window_view(pulses, 2 * canvas.hop)[:: canvas.hop] * canvas.window)


def _voice(canvas: Canvas) -> Spectra:
    """A talker: pulses through moving formants, in syllables and phrases, with fricatives between them."""
    gains, size = np.zeros((canvas.frames, len(canvas.hz)), np.float32), canvas.log_uniform(0.9, 1.2)
    for centre, width, gain in FORMANTS:
        track = size * centre * 2 ** (0.4 * (FORMANTS[0][0] / centre) ** 0.5 * canvas.drift(0.11))
        gains += gain / (1 + np.square((canvas.hz - track[:, None]) / width))
    phrases, syllables = canvas.drift(canvas.rng.uniform(0.8, 2)) > -0.6, canvas.drift(0.08)
    voiced = _glottal_pulses(canvas) * (gains * (phrases * (syllables + 0.7).clip(0, 1.6))[:, None])
    return voiced + canvas.noise(np.outer(0.005 * phrases * (syllables < -0.9), canvas.band(3500, 7000, 0.5)))


def _voices(canvas: Canvas) -> Spectra:
    """One to three talkers, near or across a room."""
    direct = np.sum([canvas.log_uniform(0.4, 1) * _voice(canvas) for _ in range(canvas.rng.integers(1, 4))], axis=0)
    decay = canvas.rng.uniform(0.4, 0.8)
    return direct + canvas.noise(_ring(np.square(abs(direct)), decay) * ((1 - decay) * canvas.log_uniform(0.02, 0.7)))


def _insects(canvas: Canvas) -> Samples:
    """Crickets, cicadas or frogs: narrow bands that pulse."""
    rng, spectra, levels = canvas.rng, [], []
    for _ in range(rng.integers(1, 5)):
        pulses = (canvas.seconds * canvas.log_uniform(1, 25) + 0.2 * canvas.drift(0.7)) % 1 < rng.uniform(0.25, 1)
        levels.append(pulses * 10 ** (0.3 * canvas.drift(1.5)) * canvas.log_uniform(0.1, 1))
        spectra.append(canvas.band(1500, 13000, canvas.log_uniform(0.03, 0.35)))
    return np.transpose(levels).astype(np.float32) @ np.array(spectra)


def _chirps(canvas: Canvas) -> Samples:
    """Far birds, squeaks and beeps: short gliding tones."""
    rng = canvas.rng
    centre = np.log2(canvas.log_uniform(min(700, canvas.top_hz / 4), min(7000, 0.7 * canvas.top_hz)))
    track = centre + rng.uniform(0, 0.3) * canvas.drift(canvas.log_uniform(0.04, 0.3)) + 0.3 * canvas.drift(2)
    sounding = (canvas.drift(canvas.log_uniform(0.04, 0.3)) + canvas.drift(1) - 0.6).clip(0, 1)
    distance = np.square((canvas.octaves - track[:, None].astype(np.float32)) / 0.04)
    return _ring(sounding[:, None] / np.square(1 + distance), 0.5)


def _clatter(canvas: Canvas) -> Samples:
    """Steps, cups and doors: knocks at no steady pace."""
    rng, kinds = canvas.rng, 4
    struck = rng.random((canvas.frames, kinds)) < canvas.log_uniform(0.3, 3) * FRAME / kinds
    levels = _ring((struck * 10 ** rng.uniform(-1.5, 0, struck.shape)).astype(np.float32), rng.uniform(0.4, 0.85))
    return levels @ np.array([canvas.band(150, 6000, rng.uniform(0.4, 1.5)) * canvas.ripple(4) for _ in range(kinds)])


def _ring(power: Samples, decay: float) -> Samples:
    """Each frame rings on into the next ones, in place."""
    for shift in (1, 2, 4, 8, 16):
        power[shift:] += decay**shift * power[:-shift]
    return power


LAYERS: dict[str, Callable[[Canvas], np.ndarray]] = {
    "swell": _swell,
    "hum": _hum,
    "voices": _voices,
    "insects": _insects,
    "chirps": _chirps,
    "clatter": _clatter,
}
# A layer is left out where a class's name has one of its words, or that class would sound without a label.
SOUNDS_LIKE = {
    "voices": r"speech|speak|talk|voice|vocal|conversation|babble|crowd|people|child|shout",
    "insects": r"insect|cricket|cicada|frog",
    "chirps": r"bird|chirp|squeak|beep",
    "clatter": r"clatter|knock|dish|cutlery|step|walk|door\b|impact|bang",
    "swell": r"\bwind\b|traffic|\bcars?\b|vehicle",
    "hum": r"\bhum\b|\bfan\b|engine|conditioner",
}


def layers_unlike(classes: Iterable[str]) -> set[str]:
    names = " ".join(map(spoken, classes))
    return {layer for layer, words in SOUNDS_LIKE.items() if not re.search(words, names, re.IGNORECASE)}


def _gain_over(bed: NDArray[np.float64], power: Samples, level: Decibels) -> float:
    """The factor on a layer's power that puts its loud moments this far over the bed, in the bins that it covers."""
    totals, spectrum = power.sum(axis=1), power.sum(axis=0) + 1e-30
    loud = max(np.quantile(totals, 0.97), 0.05 * totals.max(), 1e-20)
    return float(bed @ np.sqrt(spectrum / spectrum.max()) / loud * 10 ** (level / 10))


def ambience(layers: Sequence[str], length: int, rate: int, rng: Generator) -> Samples:
    """The named layers over a bed of coloured noise, with unit variance."""
    canvas = Canvas(length, rate, rng)
    bed = canvas.hz ** -rng.uniform(0.3, 2) * canvas.ripple(3)
    power = np.outer(10 ** (rng.uniform(0, 0.15) * canvas.drift(2)), bed).astype(np.float32)
    spectra = np.zeros(power.shape, np.complex64)
    for name in layers:
        layer = LAYERS[name](canvas)
        if np.iscomplexobj(layer):
            spectra += layer * _gain_over(bed, np.square(abs(layer)), rng.uniform(*VOICE_DB)) ** 0.5
        else:
            power += layer * _gain_over(bed, layer, rng.uniform(*LAYER_DB))
    frames = scipy.fft.irfft(spectra + canvas.noise(power)) * canvas.window
    samples = (frames[:-1, canvas.hop :] + frames[1:, : canvas.hop]).ravel()[:length]
    return samples / samples.std()
