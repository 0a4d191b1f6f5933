"""Score the detector on the test set, which no earlier stage has learnt from."""

from pathlib import Path

from diffcrnn.corpus import store
from diffcrnn.corpus.support.files import table_writer, write_json
from diffcrnn.corpus.support.progress import notice
from diffcrnn.detect.destinations import table_output
from diffcrnn.detect.detector import Detector
from diffcrnn.detect.evaluation import measure, precision_recall, run_detector
from diffcrnn.detect.outputs import TABLE_COLUMNS, write_table_rows
from diffcrnn.detect.robustness import under_conditions
from diffcrnn.pipelines.params.schema import Params
from diffcrnn.pipelines.project.graph import CLASS_PLOT, CURVE_PLOT, DETECTOR, EVAL, EVALUATION, TEST_METRICS


def run(params: Params, scratch: Path) -> None:
    detector, recordings = Detector.load(DETECTOR), store.load(EVAL / "test")
    outcomes = run_detector(detector, recordings)
    metrics = measure(outcomes, detector.classes, under_conditions(detector, recordings))
    with table_output(EVALUATION / "events.tsv", TABLE_COLUMNS) as file:
        for outcome in outcomes:
            write_table_rows(file, outcome.recording.name, outcome.found)
    with table_writer(CLASS_PLOT, ("class", "segment_f1", "event_f1")) as add:
        by_class = [metrics[kind]["classes"] for kind in ("segment", "event")]
        add((label, *(round(scores[label]["f1"] or 0, 4) for scores in by_class)) for label in by_class[0])
    with table_writer(CURVE_PLOT, ("class", "threshold", "precision", "recall")) as add:
        add(precision_recall(outcomes, detector.classes))
    write_json(TEST_METRICS, metrics)
    segment, event = metrics["segment"], metrics["event"]
    notice(f"Segment F1 {segment['f1']:.3f}, error rate {segment['error_rate']:.3f}; event F1 {event['f1']:.3f}")
