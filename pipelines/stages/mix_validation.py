"""The validation clips, mixed as the corpus's were, so that the detector's last steps can learn from their stems."""

import math
import shutil
from pathlib import Path

from diffcrnn.augment.bank.cutting import build_bank
from diffcrnn.augment.mixer.job import MixJob
from diffcrnn.augment.mixer.settings import MixSettings
from diffcrnn.augment.mixer.writer import write_corpus
from diffcrnn.corpus import card, store
from diffcrnn.corpus.dataset import class_counts
from diffcrnn.corpus.support.files import write_text
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project.graph import CORPUS, SPLITS, VALIDATION_CORPUS
from diffcrnn.pipelines.project.workers import runner

LATE_WEIGHT = 2  # a validation clip joins late, so it is used this many times as often as a training clip


def run(params: Params, scratch: Path) -> None:
    made = card.read_card(CORPUS) if card.is_corpus(CORPUS) else {"classes": {}}
    clips = [r for r in store.load(SPLITS / "validation") if r.kind == "clip" and r.tags[0] in made["classes"]]
    if not clips or made["settings"]["stems"] == "none":
        write_text(VALIDATION_CORPUS / "README", "There are no validation clips, or the corpus has no stems.\n")
        return
    learnt = sum(source["role"] == "event" and source["origin"] == "real" for source in made["sources"])
    count = math.ceil(made["items"] * min(1, LATE_WEIGHT * len(clips) / max(1, learnt)))
    by_class = {label: own for label, own in made["settings"]["classes"].items() if label in class_counts(clips)}
    changed = {"count": count, "classes": by_class, "stems": "trimmed", "pair_share": 0, "jams": False}
    bank = build_bank(clips, scratch / "bank", made["sample_rate"], varied_backgrounds=False)
    job = MixJob([bank], MixSettings.model_validate(made["settings"] | changed), made["seed"])
    write_corpus(job, scratch / "corpus", runner(params.workers, None))
    shutil.move(scratch / "corpus", VALIDATION_CORPUS)
