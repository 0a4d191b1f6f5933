"""AudioSet's embeddings in miniature."""

import struct

import numpy as np
from tfrecord.example_pb2 import SequenceExample


def clips_of(seed, count=60):
    """Each class raises its own features in some frames. Class 0 is by far the commonest."""
    rng = np.random.default_rng(seed)
    labels = np.append(np.zeros(count - 20, int), [1, 2] * 10)
    x = rng.integers(0, 100, (count, 10, 128), np.uint8)
    for clip, label in zip(x, labels, strict=True):
        clip[rng.integers(4) :, 30 * label : 30 * label + 30] += 150
    return x, labels


def record(name, frames, label):
    example = SequenceExample()
    example.context.feature["video_id"].bytes_list.value.append(name.encode())
    example.context.feature["labels"].int64_list.value.append(label)
    for frame in frames:
        example.feature_lists.feature_list["audio_embedding"].feature.add().bytes_list.value.append(frame.tobytes())
    data = example.SerializeToString()
    return struct.pack("<Q4x", len(data)) + data + bytes(4)
