"""Small data sets, models and projects for the tests."""

import os
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import soundfile

RATE = 16000
HEADER = "filename\tonset\toffset\tevent_label\n"
PITCHES = {"low": 300, "high": 2500, "middle": 900}
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
ENVIRONMENT |= {
    f"GIT_{who}_{what}": "test@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
}

# A project that runs in seconds.
TINY = {
    "sample_rate": 8000,
    "workers": 1,
    "split.scenes": 8,
    "split.scene_seconds": 3,
    "mix.count": 12,
    "mix.scene_seconds": 3,
    "mix.generated_share": 0,
    "train.steps": 12,
    "train.batch_size": 4,
    "detector.window_frames": 64,
}
TINY_GENERATOR = {"clip_seconds": 0.5, "latent_channels": 8, "vae_width": 32, "width": 32, "layers": 1, "batch_size": 8}


def tone(hz, seconds=1.0, rate=RATE, amplitude=0.5):
    return (amplitude * np.sin(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate)).astype(np.float32)


def noise(seconds, seed=0, rate=RATE, amplitude=0.1):
    return amplitude * np.random.default_rng(seed).standard_normal(round(seconds * rate), np.float32)


def call(label, seed, seconds=0.8, rate=RATE):
    """A warble around its class's pitch, different for each seed."""
    rng, time = np.random.default_rng(seed), np.arange(round(seconds * rate)) / rate
    pitch = PITCHES.get(label, 600) * rng.uniform(0.85, 1.15) * (1 + 0.1 * np.sin(rng.uniform(10, 40) * time))
    level = 0.3 + 0.15 * np.sin(rng.uniform(5, 30) * time + rng.uniform(0, 6))
    return (level * np.sin(2 * np.pi * np.cumsum(pitch) / rate)).astype(np.float32) + noise(seconds, seed, rate, 0.003)


def write(path, samples, rate=RATE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return path


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def write_call(path, label, **options):
    return write(path, call(label, zlib.crc32(f"{label}/{path.name}".encode()), **options))


def write_clips(folder, count=5, labels=("low", "high")):
    for label in labels:
        for index in range(count):
            write_call(folder / label / f"{index}.wav", label)
    return folder


def write_recording(path, seed):
    """Five seconds of noise with one call of each class. Returns their onsets, offsets and labels."""
    rng, samples, events = np.random.default_rng(seed), noise(5, seed, amplitude=0.005), []
    for place, label in enumerate(rng.permutation(["low", "high"])):
        onset = round(0.1 + 3 * place + rng.uniform(0, 0.6), 2)
        start = round(onset * RATE)
        samples[start : start + round(0.8 * RATE)] += call(label, 2 * seed + place + 1000)
        events.append((onset, round(onset + 0.8, 2), str(label)))
    write(path, samples)
    return events


def write_recordings(folder, count=6, seed=0):
    rows = [
        (f"{i}.wav", *event) for i in range(count) for event in write_recording(folder / f"audio/{i}.wav", seed + i)
    ]
    write_text(folder / "events.tsv", HEADER + lines(rows))
    return folder


def lines(rows, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def write_text_encoder(folder):
    """A T5 with random weights and a vocabulary of letters, saved as the real one is."""
    import torch
    from transformers import T5Config, T5EncoderModel, T5Tokenizer

    pieces = ["<pad>", "</s>", "<unk>", "▁", *"abcdefghijklmnopqrstuvwxyzT"]
    T5Tokenizer(vocab=[(piece, -1.0) for piece in pieces], extra_ids=0).save_pretrained(folder)
    torch.manual_seed(0)
    config = T5Config(vocab_size=len(pieces), d_model=32, d_kv=8, d_ff=32, num_layers=1, num_heads=2)
    T5EncoderModel(config).save_pretrained(folder)
    return folder


def run(*command, cwd=None, code=0, **environment):
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=ENVIRONMENT | environment, capture_output=True, text=True
    )
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
