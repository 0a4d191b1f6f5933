"""The settings of `diffcrnn tag train`."""

from typing import Any, Literal

from pydantic import Field

from diffcrnn.corpus.support.settings import OPTIMISERS, Optimiser, Settings
from diffcrnn.detect.settings import HEADS, Activation, HeadForm

PRESETS: dict[str, dict[str, Any]] = {
    "default": {
        "head": "feature",
        "width": 640,
        "layers": 2,
        "dropout": 0.35,
        "batch_size": 256,
        "optimiser": "adam",
        "learning_rate": 0.005,
        "mixup": 0.2,
        "frames": 3,
        "balanced_share": 0.25,
        "checkpoints": 1,
    },
    "paper": {
        "head": "feature",
        "width": 1024,
        "layers": 3,
        "dropout": 0.5,
        "steps": 50_000,
        "batch_size": 500,
        "optimiser": "adam",
        "learning_rate": 0.001,
        "mixup": 0.0,
        "frames": 10,
        "balanced_share": 1.0,
        "networks": 1,
        "checkpoints": 5,
    },
}


class TagSettings(Settings):
    preset: Literal["default", "paper"] = Field(
        "default", description="`default` or `paper`. For embeddings, it fills each setting below that is null."
    )
    head: HeadForm | None = Field(None, description=f"{HEADS}.")
    activation: Activation = Field("relu", description="`relu`, `relu6`, `leaky_relu`, `elu` or `swish`.")
    steps: int | None = Field(
        None, ge=1, description="Training steps of each network. Null in `default`: they follow the set's size."
    )
    batch_size: int | None = Field(None, ge=2, le=65536, description="Clips in a step.")
    optimiser: Optimiser | None = Field(None, description=OPTIMISERS)
    learning_rate: float | None = Field(None, gt=0, le=1, description="Peak learning rate.")
    dropout: float | None = Field(None, ge=0, lt=1, description="Dropout.")
    width: int | None = Field(None, ge=8, le=16384, description="Embeddings: units of each hidden layer.")
    layers: int | None = Field(None, ge=1, le=32, description="Embeddings: hidden layers.")
    mixup: float | None = Field(None, ge=0, le=10, description="Embeddings: the alpha of mixup. 0 is off.")
    frames: int | None = Field(None, ge=1, le=10, description="Embeddings: frames of a clip that a step uses.")
    balanced_share: float | None = Field(
        None, ge=0, le=1, description="Embeddings: share of a batch in which every class is equally likely."
    )
    networks: int | None = Field(
        None, ge=1, le=32, description="Embeddings: networks that are averaged. Null in `default`: up to 3."
    )
    checkpoints: int | None = Field(
        None, ge=1, le=100, description="Embeddings: checkpoints whose predictions are averaged. 1: averaged weights."
    )
