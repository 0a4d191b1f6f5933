"""sed_eval and sed_scores_eval, called the way our metrics are."""

import warnings

import numpy as np

with warnings.catch_warnings(action="ignore"):
    import sed_eval
    from sed_scores_eval import intersection_based
    from sed_scores_eval.base_modules import statistics
    from sed_scores_eval.base_modules.scores import create_score_dataframe

# Its compiled part refuses the read-only arrays that pandas 3 hands out.
_curves = statistics.onset_offset_curves
statistics.onset_offset_curves = lambda *arrays: _curves(*(a if a is None else np.array(a) for a in arrays))


def oracle_meters(reference, estimate):
    classes = sorted({event.label for events in reference + estimate for event in events})
    options = {"empty_system_output_handling": "zero_score", "t_collar": 0.2, "percentage_of_length": 0.2}
    meters = {
        "segment": sed_eval.sound_event.SegmentBasedMetrics(classes, time_resolution=1.0),
        "event": sed_eval.sound_event.EventBasedMetrics(classes, **options),
    }
    for pair in zip(reference, estimate, strict=True):
        for meter in meters.values():
            meter.evaluate(*([{"onset": a, "offset": b, "event_label": c} for a, b, c in events] for events in pair))
    return meters


def oracle_psds(reference, scores, classes, scenario):
    return intersection_based.psds(
        {str(i): create_score_dataframe(own.values, own.edges, classes) for i, own in enumerate(scores)},
        {str(i): [tuple(event) for event in events] for i, events in enumerate(reference)},
        {str(i): own.edges[-1] for i, own in enumerate(scores)},
        dtc_threshold=scenario.detection_share,
        gtc_threshold=scenario.reference_share,
        cttc_threshold=scenario.cross_share or None,
        alpha_ct=scenario.cross_cost,
        alpha_st=1,
    )[0]
