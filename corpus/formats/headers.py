"""The names that people give their columns."""

import re
import unicodedata
from functools import lru_cache

# For each role, the headers that carry it, in lower case and without punctuation. The first is our own.
SYNONYMS = {
    "filename": "filename filepath file path audio audiofile audiopath audiofilename beginfile fname wav "
    "recording clip",
    "onset": "onset eventonset begintime starttime start begin tstart timestart from tmin xmin",
    "offset": "offset eventoffset endtime stoptime end stop tend timeend to tmax xmax",
    "duration": "duration length deltatime",
    "label": "eventlabel label species commonname class classname category annotation event sound tag",
    "tags": "eventlabels labels tags classes",
    "caption": "caption captions prompt",
    "confidence": "confidence probability score",
    "low_hz": "lowfreq lowfrequency freqlow freqmin minfreq fmin",
    "high_hz": "highfreq highfrequency freqhigh freqmax maxfreq fmax",
    "group": "group",
    "fold": "fold",
    "split": "split",
    "licence": "licence license",
}
# These mean something else as often, so they have the role only where no other column does.
LAST_RESORT = {"filename": ("location",), "onset": ("time",), "label": ("scientificname",)}
ROLE_OF = {name: role for role, names in SYNONYMS.items() for name in (*names.split(), *LAST_RESORT.get(role, ()))}

UNITS = {
    "s": "s|secs?|seconds",
    "ms": "ms|msecs?|millis|milliseconds",
    "us": "us|microseconds",
    "min": r"minutes|min(?=[)\]])",
    "samples": "samples?",
    "hz": "hz",
}
_UNIT = re.compile(r"[\s_(\[.]+(?:in[ _])?(?:" + "|".join(f"(?P<{u}>{p})" for u, p in UNITS.items()) + r")[)\].]?$")


@lru_cache(4096)
def name_and_unit(header: str) -> tuple[str, str]:
    """'Begin Time (ms)' and 'beginTimeMs' are both ('begintime', 'ms')."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", header)).casefold()
    unit = _UNIT.search(words)
    return re.sub(r"[\W_]", "", words[: unit.start()] if unit else words), (unit and unit.lastgroup) or ""


def plain(header: str) -> str:
    return name_and_unit(header)[0]
