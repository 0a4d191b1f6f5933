"""Each published data set in miniature, laid out as it is distributed."""

from builders import HEADER, lines, write_call, write_recording, write_text

LABELS = ("low", "high")


def tut2017(root):
    everything = []
    for number in range(8):
        name = f"audio/street/a{number:03d}.wav"
        rows = [(name, "street", *event, "mixture", f"a{number:03d}") for event in write_recording(root / name, number)]
        write_text(root / f"meta/street/a{number:03d}.ann", lines(rows))
        write_text(root / f"non_verified/street/a{number:03d}.ann", "0\t1\tunverified\n")
        everything += rows
    write_text(root / "meta.txt", lines(everything).replace("\n", "\r\n"))
    _tut_folds(root, "street", range(8))


def tut2016(root):
    for scene, numbers in (("home", range(4)), ("residential_area", range(4, 8))):
        for number in numbers:
            events = write_recording(root / f"audio/{scene}/a{number:03d}.wav", number)
            write_text(root / f"meta/{scene}/a{number:03d}.ann", lines((a, b, f"({c}) sound") for a, b, c in events))
            write_text(root / f"meta_full/{scene}/a{number:03d}.ann", "0\t1\textra\n")
        _tut_folds(root, scene, numbers)


def _tut_folds(root, scene, numbers):
    for fold in range(1, 5):
        tested = [(f"audio/{scene}/a{number:03d}.wav", scene) for number in numbers if number % 4 == fold - 1]
        write_text(root / f"evaluation_setup/{scene}_fold{fold}_test.txt", lines(tested))
        write_text(root / f"evaluation_setup/{scene}_fold{fold}_train.txt", "")


def urban_sed(root):
    for number, split in enumerate(["train"] * 4 + ["validate"] * 2 + ["test"] * 2):
        stem = f"{split}/soundscape_{split}_uniform{number}"
        write_text(root / f"annotations/{stem}.txt", lines(write_recording(root / f"audio/{stem}.wav", number)))
        write_text(root / f"annotations/{stem}.jams", "{}")
    write_text(root / "README.txt", "URBAN-SED, version 2\n")


def desed(root):
    names = iter(f"Yabcdefghi{number:02d}_0.000_5.000.wav" for number in range(99))
    for table, folder, seed in (
        ("validation/validation", "validation/validation", 0),
        ("eval/public", "eval/public", 9),
    ):
        rows = []
        for number in range(2):
            name = next(names)
            rows += [(name, *event) for event in write_recording(root / f"audio/{folder}/{name}", seed + number)]
        write_text(root / f"metadata/{table}.tsv", HEADER + lines(rows))
        write_text(root / f"metadata/{table}_subset.tsv", HEADER + lines(rows[:2]))
    rows = [(next(names), labels) for labels in ("low", "high", "low", "high", "low,high", "high,low")]
    for number, (name, labels) in enumerate(rows):
        path = root / f"audio/train/weak/{name}"
        write_recording(path, 20 + number) if "," in labels else write_call(path, labels)
    write_text(root / "metadata/train/weak.tsv", "filename\tevent_labels\n" + lines(rows))
    write_text(root / "metadata/train/unlabel_in_domain.tsv", "filename\nYgone_0.000_10.000.wav\n")


def esc50(root):
    rows = [
        (f"{fold}-{fold}{target}-{take}-{target}.wav", fold, target, label, True, f"{fold}{target}", take)
        for fold in range(1, 6)
        for target, label in enumerate(LABELS)
        for take in "AB"
    ]
    for row in rows:
        write_call(root / "audio" / row[0], row[3])
    write_text(root / "meta/esc50.csv", "filename,fold,target,category,esc10,src_file,take\n" + lines(rows, ","))
    write_text(root / "requirements.txt", "numpy\n")


def urbansound8k(root):
    rows = [
        (f"{fold}{number}-{number}-0-0.wav", f"{fold}{number}", 58.5, 62.5, 1, fold, number, label)
        for fold in range(1, 11)
        for number, label in enumerate(LABELS)
    ]
    for row in rows:
        write_call(root / f"audio/fold{row[5]}/{row[0]}", row[7])
    header = "slice_file_name,fsID,start,end,salience,fold,classID,class\n"
    write_text(root / "metadata/UrbanSound8K.csv", header + lines(rows, ","))


def audiocaps(root):
    number = 0
    for split, count in (("train", 6), ("val", 2), ("test", 2)):
        rows = []
        for index in range(count):
            number, label = number + 1, LABELS[index % 2]
            video = f"Yt_-abcde{number:02d}"
            write_call(root / "audio" / (f"{video}_30.wav", f"Y{video}.wav")[index % 2], label)
            rows += [(number, video, 30, f'"A {label} note, warbling"'), (100 + number, video, 30, "Something sounds")]
        write_text(root / f"dataset/{split}.csv", "audiocap_id,youtube_id,start_time,caption\n" + lines(rows, ","))


# With the number of recordings, and of those that the set itself holds out for testing.
STAND_INS = {
    "tut2016": (tut2016, 8, 2),
    "tut2017": (tut2017, 8, 2),
    "urban-sed": (urban_sed, 8, 2),
    "desed": (desed, 10, 2),
    "esc50": (esc50, 20, 4),
    "urbansound8k": (urbansound8k, 20, 2),
    "audiocaps": (audiocaps, 10, 2),
}
