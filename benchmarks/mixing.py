"""`diffcrnn mix` beside Scaper, and on inputs of other shapes."""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
from timing import Cost, timed

from diffcrnn.augment.bank.noise import coloured_noise
from diffcrnn.corpus import audio
from diffcrnn.corpus.formats.reader import read_dataset

RATE = 44100
PLAIN = ("mix.pitch_semitones=[0,0]", "mix.stretch=[1,1]")
RECIPE = (f"sample_rate={RATE}", "mix.level=lufs", "mix.pair_share=0")


def prepare(clips: Path, work: Path) -> None:
    """The clips as WAV, which Scaper reads fastest, and Brownian noise, for both tools."""
    sounds = {
        f"clips/{r.tags[0]}/{Path(r.name).stem}.wav": audio.read(r.file, RATE) for r in read_dataset(clips).recordings
    }
    sounds["backgrounds/noise/brown.wav"] = coloured_noise(30 * RATE, RATE, 2, np.random.default_rng(0))
    for name, samples in sounds.items():
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_bytes(audio.encode(0.9 * samples / audio.peak(samples), RATE))


def large_bank(work: Path, count: int) -> Path:
    """One-second excerpts of the clips, in 100 classes."""
    rng, sounds = np.random.default_rng(0), [audio.read(path, RATE) for path in sorted(work.glob("clips/*/*.wav"))]
    for index in range(count):
        path = work / f"many/{index % 100}/{index}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        excerpt = np.resize(sounds[rng.integers(len(sounds))][rng.integers(RATE // 2) :], RATE)
        path.write_bytes(audio.encode(0.9 * excerpt + 1e-3 * rng.standard_normal(RATE, np.float32), RATE))
    return work / "many"


def mix(work: Path, title: str, count: int, *settings: str, workers: int = 1, source: Path | None = None) -> Cost:
    options = [part for setting in (*RECIPE, *settings) for part in ("--set", setting)]
    options += ["--count", str(count), "--workers", str(workers), "--backgrounds", str(work / "backgrounds")]
    cost = timed("diffcrnn", "mix", source or work / "clips", work / "out", *options)
    shutil.rmtree(work / "out")
    print(
        f"{title}: {count} scenes, {count / cost.cpu:.1f} a CPU-second, {cost.wall:.1f} s, {cost.peak_mb:.0f} MB",
        flush=True,
    )
    return cost


def scaper(work: Path, python: Path, count: int, mode: str) -> float:
    """Scenes a CPU-second. Its start-up is left out, so that a short run does not count against it."""
    timed(
        python,
        Path(__file__).with_name("scaper_peer.py"),
        work / "clips",
        work / "backgrounds",
        work / "out",
        count,
        mode,
    )
    rate = count / float((work / "out/cpu_seconds").read_text())
    shutil.rmtree(work / "out")
    print(f"Scaper, {mode}: {count} scenes, {rate:.2f} a CPU-second", flush=True)
    return rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="a folder of class folders")
    parser.add_argument("--scaper", type=Path, help="the Python of an environment that has Scaper")
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--shapes", action="store_true", help="also time other rates, lengths, formats and banks")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        work, count = Path(name), options.count
        prepare(options.clips, work)
        for mode, settings, theirs in (
            (("plain", PLAIN, count // 20), ("transformed", (), count // 80)) if options.scaper else ()
        ):
            one, two = (mix(work, f"{mode}, {n} workers", count, *settings, workers=n) for n in (1, 2))
            ratio = count / one.cpu / scaper(work, options.scaper, theirs, mode)
            print(f"{mode}: {ratio:.1f} times Scaper; two workers give {one.wall / two.wall:.2f} times one", flush=True)
        if options.shapes:
            mix(work, "16 kHz", count // 2, *PLAIN, "sample_rate=16000")
            mix(work, "60 s scenes", count // 10, *PLAIN, "mix.scene_seconds=60")
            mix(work, "FLAC", count // 5, *PLAIN, "mix.audio_format=flac")
            mix(work, "10,000 clips", count // 2, *PLAIN, source=large_bank(work, 10_000))
            for scenes in (count // 2, 5 * count):
                mix(work, "0.5 s scenes", scenes, *PLAIN, "mix.scene_seconds=0.5")


if __name__ == "__main__":
    main()
