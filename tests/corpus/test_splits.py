from hypothesis import given
from hypothesis import strategies as st

from diffcrnn.corpus import splits
from diffcrnn.corpus.dataset import Recording

SHARES = {"validation": 0.15, "test": 0.2}


def recordings_of(counts):
    return [
        Recording(f"{c}/{n}/{take}", "clip", tags=(str(c),), group=f"{c}/{n}")
        for c, count in enumerate(counts)
        for n in range(count)
        for take in "ab"
    ]


@given(st.lists(st.integers(1, 12), min_size=1, max_size=5), st.integers(0, 99))
def test_every_class_is_on_each_side_where_possible(counts, seed):
    recordings = recordings_of(counts)
    sides = splits.assign(recordings, SHARES, seed=seed)
    for label, count in enumerate(counts):
        found = {sides[splits.source_of(r)] for r in recordings if r.tags == (str(label),)}
        assert found == set(["train", "test", "validation"][:count])


@given(st.integers(1, 10), st.integers(1, 20), st.integers(0, 99))
def test_new_recordings_never_move_old_ones(count, more, seed):
    before = splits.assign(recordings_of([count, 4]), SHARES, seed=seed)
    after = splits.assign(recordings_of([count + more, 4, 3]), SHARES, seed=seed, earlier=before)
    assert before.items() <= after.items()


def test_a_source_that_reaches_into_the_test_fold_goes_with_it():
    recordings = [
        Recording(str(n), "clip", tags=("a",), group=group, fold=fold)
        for n, (group, fold) in enumerate(["x1", "x2", "y1", "z1"])
    ]
    sides = splits.assign(recordings, SHARES, seed=0, test_fold=splits.choose_fold(recordings, None, False))
    assert sides["group x"] == "test"
    assert {sides["group y"], sides["group z"]} == {"train", "validation"}


@given(st.integers(0, 99))
def test_what_a_model_chose_to_label_is_never_scored(seed):
    recordings = recordings_of([4])
    chosen = [Recording(f"found{n}", "clip", tags=("0",), train_only=True) for n in range(20)]
    sides = splits.assign(recordings + chosen, SHARES, seed=seed)
    assert {sides[splits.source_of(recording)] for recording in chosen} == {"train"}
    for side in ("validation", "test"):
        assert splits.scored_on(side, recordings + chosen, None) == recordings
