"""Spectrograms, charts and sounds as data: addresses, so that the page needs no other file."""

import base64
import io
from collections.abc import Sequence

import numpy as np
import soxr
from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure
from matplotlib.image import imsave

from diffcrnn.corpus import audio
from diffcrnn.corpus.mel import Mel
from diffcrnn.corpus.units import Samples, Span

PLAYBACK_RATE = 32000
RANGE_DB = 70
BANDS = 96
BLACK_SHARE = 0.1  # of a spectrogram with axes

Line = tuple[str, Sequence[float], Sequence[float]]


def _address(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def sound(samples: Samples, rate: int) -> str:
    samples = soxr.resample(samples, rate, PLAYBACK_RATE)
    return _address("audio/mpeg", audio.encode(samples * (0.8 / max(audio.peak(samples), 1e-9)), PLAYBACK_RATE, "mp3"))


def spectrogram(samples: Samples, rate: int) -> str:
    level = 10 * np.log10(Mel.usual(rate, BANDS)(samples).T + 1e-20)
    buffer = io.BytesIO()
    imsave(buffer, level, level.max() - RANGE_DB, level.max(), "magma", "jpeg", "lower", pil_kwargs={"quality": 85})
    return _address("image/jpeg", buffer.getvalue())


def spectrogram_with_axes(samples: Samples, rate: int, events: Sequence[Span]) -> str:
    """Seconds and kilohertz on a mel scale, with a bar over each event."""
    mel, buffer = Mel.usual(rate, BANDS), io.BytesIO()
    level = 10 * np.log10(mel(samples).T + 1e-20)
    figure, seconds = Figure((5.4, 1.9), dpi=100), len(samples) / rate
    axes = figure.add_axes((0.1, 0.23, 0.88, 0.74), xlabel="Seconds", ylabel="kHz")
    lowest = max(level.max() - RANGE_DB, np.quantile(level, BLACK_SHARE))
    axes.imshow(level, "magma", aspect="auto", vmin=lowest, origin="lower", extent=(0, seconds, 0, BANDS))
    ticks = [khz for khz in (0.2, 0.5, 1, 2, 4, 8, 15, 30, 60, 120) if rate / 64 <= 1000 * khz < rate / 2]
    axes.set_yticks(np.searchsorted(mel.centres_hz, np.multiply(ticks, 1000)), [f"{khz:g}" for khz in ticks])
    axes.hlines([0.96 * BANDS] * len(events), [span[0] for span in events], [span[1] for span in events], "cyan", lw=4)
    axes.set_xlim(0, seconds)
    figure.savefig(buffer, format="jpeg", pil_kwargs={"quality": 80})
    return _address("image/jpeg", buffer.getvalue())


def chart(lines: Sequence[Line], x: str, y: str, *, unit_square: bool = False) -> str:
    """Lines with a legend, if they are named and few."""
    buffer = io.BytesIO()
    with rc_context({"text.parse_math": False, "svg.hashsalt": "", "svg.fonttype": "none", "font.size": 11}):
        figure = Figure((6, 3.8), layout="constrained")
        axes = figure.add_subplot(xlabel=x, ylabel=y)
        axes.spines[["top", "right"]].set_visible(False)
        colours = colormaps["tab10" if len(lines) <= 10 else "tab20"]
        drawn = [axes.plot(xs, ys, color=colours(index % colours.N))[0] for index, (_, xs, ys) in enumerate(lines)]
        if unit_square:
            axes.set(xlim=(0, 1.02), ylim=(0, 1.02))
        if 1 < len(lines) <= 20:
            axes.legend(
                drawn, [name[:30] for name, _, _ in lines], frameon=False, fontsize=9, ncols=1 + len(lines) // 11
            )
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return _address("image/svg+xml", buffer.getvalue())
