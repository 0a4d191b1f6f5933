"""Public data sets that can be named instead of a path."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from diffcrnn.corpus.support.errors import InputError


@dataclass(frozen=True)
class Archives:
    base_url: str
    md5: dict[str, str]  # by file name; all of them unpack into one folder
    licence: str


def _tut(record: int, name: str, md5: dict[str, str]) -> Archives:
    files = {f"TUT-sound-events-{name}.{part}.zip": value for part, value in md5.items()}
    return Archives(f"https://zenodo.org/record/{record}/files/", files, "Tampere University, non-commercial use")


PUBLIC = {
    "tut2016": _tut(
        45759,
        "2016-development",
        {"audio": "a6006efaa85bb69d5064b00c6802a8f8", "meta": "7b29f0e2b82b3f264653cb4fa43da75d"},
    ),
    "tut2016-eval": _tut(
        996424,
        "2016-evaluation",
        {"audio": "29434e8c53bd51206df0234e6cf2238c", "meta": "91c266b0780ac619a0d74298a3805e9e"},
    ),
    "tut2017": _tut(
        814831,
        "2017-development",
        {
            "audio.1": "6f1cd31592b8240a14be3ee513db6a23",
            "audio.2": "adcff03341b84dc8d35f035b93c1efa0",
            "meta": "50e870b3a89ed3452e2a35b508840929",
        },
    ),
    "tut2017-eval": _tut(
        1040179,
        "2017-evaluation",
        {"audio": "1d3aa81896be0f142130ca9ca7a2b871", "meta": "a951598abaea87296ca409e30fb0b379"},
    ),
    "urban-sed": Archives(
        "https://zenodo.org/record/1324404/files/",
        {"URBAN-SED_v2.0.0.tar.gz": "a2d24a2148ece7c021fcc079ee87c2dc"},
        "CC BY 4.0",
    ),
    "urbansound8k": Archives(
        "https://zenodo.org/record/1203745/files/",
        {"UrbanSound8K.tar.gz": "9aa69802bbf37fb986f71ec1483a196e"},
        "CC BY-NC",
    ),
    "esc50": Archives(
        "https://github.com/karolpiczak/ESC-50/archive/",
        {"33c8ce9eb2cf0b1c2f8bcf322eb349b6be34dbb6.zip": "071b44018315e034b2c6e8064543d19c"},
        "CC BY-NC 3.0",
    ),
}


def download(name: str, cache: Path) -> Path:
    """Fetch, check and unpack a public set below `cache`, once, and return its folder."""
    import pooch

    archives, folder = PUBLIC[name], cache / name
    if not folder.is_dir():
        draft = cache / f".{name}.unpacking"
        shutil.rmtree(draft, ignore_errors=True)
        for file, md5 in archives.md5.items():
            url = archives.base_url + file
            try:
                path = pooch.retrieve(url, f"md5:{md5}", file, cache / f"{name}-archives", progressbar=True)
            except ValueError:
                raise InputError(f"{url}: the download does not match its checksum; try again") from None
            except OSError as error:
                raise InputError(f"{url}: cannot download ({error}); fetch it yourself and give its path") from None
            if file.endswith(".zip"):
                shutil.unpack_archive(path, draft)
            else:
                shutil.unpack_archive(path, draft, filter="data")
        draft.rename(folder)
    inside = list(folder.iterdir())
    return inside[0] if len(inside) == 1 else folder
