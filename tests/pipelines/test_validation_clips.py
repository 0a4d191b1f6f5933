"""Validation clips join the last steps of training, and test clips never do."""

import pytest
from builders import TINY, write_clips

import diffcrnn
from diffcrnn.corpus import card, store
from diffcrnn.detect.training import course, trainer
from diffcrnn.pipelines.project import graph, running


@pytest.mark.parametrize("learns", [True, False])
def test_the_last_steps_get_stems_of_the_validation_clips_alone(tmp_path, monkeypatch, learns):
    settings = TINY | {"train.learn_validation": learns}
    diffcrnn.init(tmp_path / "project", train=write_clips(tmp_path / "clips"), settings=settings)
    monkeypatch.chdir(tmp_path / "project")
    heard, stems, event_stems, batches = set(), [], trainer.event_stems, course.Batches

    def noting_sources(front_end, corpus):
        heard.update(source["recording"] for source in card.read_card(corpus)["sources"])
        return event_stems(front_end, corpus)

    monkeypatch.setattr(trainer, "event_stems", noting_sources)
    monkeypatch.setattr(course, "Batches", lambda data, *rest: stems.append(len(data.stems)) or batches(data, *rest))
    for stage in ["prepare", *graph.STAGES][: list(graph.STAGES).index("train") + 2]:
        running.run_stage(stage)
    assert heard == {recording.name for recording in store.load(graph.SPLITS / "validation") if learns}
    assert (stems[-1] > stems[0]) == learns
