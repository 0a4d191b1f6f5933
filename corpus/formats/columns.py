"""Which column means what. A label format is little more than an entry here."""

import re

# For each role, the headers that carry it, best first, in lower case and without punctuation.
SYNONYMS = {
    "file": "filename filepath file path audio audiofile audiopath audiofilename beginfile beginpath fname wav "
    "recording clip location",
    "onset": "onset eventonset begintime starttime start begin tstart from",
    "offset": "offset eventoffset endtime stoptime end stop tend to",
    "duration": "duration length deltatime",
    "file_offset": "fileoffset",
    "tags": "eventlabels labels tags classes",
    "label": "eventlabel label class classname category species commonname annotation event sound tag",
    "caption": "caption captions prompt",
    "group": "group",
    "fold": "fold",
    "split": "split",
    "licence": "licence license",
    "selection": "selection",
}

# Published tables whose headers would mislead: `start` and `end` place a clip in its source, not an event in the clip.
PUBLISHED = {
    "UrbanSound8K": {"file": "slicefilename", "label": "class", "group": "fsid", "fold": "fold"},
    "ESC-50": {"file": "filename", "label": "category", "group": "srcfile", "fold": "fold"},
    "AudioCaps": {"file": "youtubeid", "group": "youtubeid", "video_start": "starttime", "caption": "caption"},
    "AudioSet": {"file": "ytid", "group": "ytid", "video_start": "startseconds", "tags": "positivelabels"},
}

# Tables without a header, by their width: Audacity and URBAN-SED; DCASE; TUT.
BY_WIDTH = {
    3: {"onset": 0, "offset": 1, "label": 2},
    4: {"file": 0, "onset": 1, "offset": 2, "label": 3},
    5: {"file": 0, "onset": 2, "offset": 3, "label": 4},
    6: {"file": 0, "onset": 2, "offset": 3, "label": 4},
    7: {"file": 0, "onset": 2, "offset": 3, "label": 4, "group": 6},
}


def plain(header: str) -> str:
    """'Begin Time (s)' and 'begin_time' are both 'begintime'."""
    return re.sub(r"[\W_]", "", re.sub(r"[\s_(\[]+(s|secs?)[)\]]?$|[(\[ ]+seconds[)\]]$", "", header.casefold()))


def roles(header: list[str]) -> dict[str, int]:
    """The column of each role that a row of headers names."""
    names = [plain(cell) for cell in header]
    for mapping in PUBLISHED.values():
        if all(name in names for name in mapping.values()):
            return {role: names.index(name) for role, name in mapping.items()}
    found = {}
    for role, synonyms in SYNONYMS.items():
        for synonym in synonyms.split():
            if synonym in names:
                found[role] = names.index(synonym)
                break
    return found
