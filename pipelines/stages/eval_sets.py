"""What models are scored on: real recordings with times, and scenes mixed from clips for classes that have none."""

from dataclasses import replace
from pathlib import Path

from diffcrnn.augment.bank.cutting import build_bank
from diffcrnn.augment.mixer.job import MixJob
from diffcrnn.augment.mixer.settings import MixSettings
from diffcrnn.augment.mixer.writer import write_corpus
from diffcrnn.corpus import store
from diffcrnn.corpus.dataset import MIXED, Recording, class_counts
from diffcrnn.corpus.formats.reader import read_dataset
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project.graph import EVAL, SPLITS
from diffcrnn.pipelines.project.workers import runner
from diffcrnn.pipelines.stages import sounds

LOWEST_RATE = 44100  # so that models at any usual rate are scored on the very same files


def _scenes(clips: list[Recording], side: str, params: Params, scratch: Path) -> list[Recording]:
    split, rate = params.split, max(LOWEST_RATE, params.sample_rate)
    seed = 1 + 2 * split.seed + (side == "test")  # the training bank's noise has seed 0
    part = sounds.BACKGROUND_PARTS[side]
    bank = build_bank(
        clips,
        scratch / "bank",
        rate,
        backgrounds=sounds.load("backgrounds"),
        background_part=part,
        noise_seed=seed,
        varied_backgrounds=False,
    )
    chosen = split.model_dump(include={"scene_seconds", "events", "duration", "snr_db", "gap_seconds"})
    unaltered = {"pitch_semitones": 0, "stretch": 1, "pair_share": 0, "generated_share": 0}
    settings = MixSettings.model_validate(chosen | unaltered | {"count": split.scenes, "level": "lufs"})
    write_corpus(MixJob([bank], settings, seed), scratch / "scenes", runner(params.workers, None))
    return [
        replace(scene, name=f"{MIXED}/{scene.name}", duration=split.scene_seconds, meta={MIXED: "yes"})
        for scene in read_dataset(scratch / "scenes").recordings
    ]


def run(params: Params, scratch: Path) -> None:
    for side in ("validation", "test"):
        recordings = store.load(SPLITS / side)
        timed = [recording for recording in recordings if recording.kind == "strong"]
        covered = class_counts(timed)
        clips = [r for r in recordings if len(r.tags) == 1 and r.tags[0] not in covered]
        store.save(timed + (_scenes(clips, side, params, scratch / side) if clips else []), EVAL / side, link=True)
