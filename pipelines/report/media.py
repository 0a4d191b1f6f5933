"""Pictures and sounds as data: addresses, so that the page needs no other file."""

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
from diffcrnn.corpus.units import Samples

PLAYBACK_RATE = 32000
RANGE_DB = 70

Line = tuple[str, Sequence[float], Sequence[float]]


def _address(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def sound(samples: Samples, rate: int) -> str:
    samples = soxr.resample(samples, rate, PLAYBACK_RATE)
    return _address("audio/mpeg", audio.encode(samples * (0.8 / max(audio.peak(samples), 1e-9)), PLAYBACK_RATE, "mp3"))


def spectrogram(samples: Samples, rate: int) -> str:
    level = 10 * np.log10(Mel.usual(rate, 96)(samples).T + 1e-20)
    buffer = io.BytesIO()
    imsave(buffer, level, level.max() - RANGE_DB, level.max(), "magma", "jpeg", "lower", pil_kwargs={"quality": 85})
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
