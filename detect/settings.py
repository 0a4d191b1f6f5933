"""The `detector`, `train` and `decode` sections of params.yaml."""

from typing import Any, Literal

from pydantic import Field, PositiveInt, field_validator, model_validator

from diffcrnn.corpus.support.settings import OPTIMISERS, ModelFolder, ModelName, Optimiser, Settings
from diffcrnn.detect.models.backbones import BACKBONES, backbone_named

Preset = Literal["default", "accurate", "paper", "dcase"]
Activation = Literal["relu", "relu6", "leaky_relu", "elu", "swish"]
HeadForm = Literal["max", "average", "single", "multi", "feature", "linear_softmax"]
HEADS = "`max`, `average`, `single`, `multi` or `feature` attention, or `linear_softmax`"

# What each preset gives to the settings that are left null. Those without a setting of their own are in ModelConfig.
PRESETS: dict[str, dict[str, Any]] = {
    "default": {
        "backbone": "compact",
        "pooling": "flatten",
        "tf_attention": False,
        "fm_attention": "gate",
        "rnn_sizes": [64],
        "merge": "weighted",
        "dropout": 0.0,
        "mel_bands": 64,
        "window_frames": 192,
    },
    "paper": {
        "backbone": "paper",
        "pooling": "flatten",
        "tf_attention": True,
        "fm_attention": "softmax",
        "rnn_sizes": [32, 32],
        "merge": "multiply",
        "dropout": 0.25,
        "mel_bands": 40,
        "frame_seconds": 0.02,
        "window_frames": 256,
        "rnn_stride": 1,
        "sample_rate": 44100,
    },
    "dcase": {
        "backbone": "dcase",
        "pooling": "flatten",
        "tf_attention": False,
        "fm_attention": "none",
        "rnn_sizes": [128, 128],
        "merge": "concat",
        "dropout": 0.2,
        "mel_bands": 128,
        "frame_seconds": 0.064,
        "window_frames": 320,
        "rnn_stride": 1,
        "sample_rate": 16000,
    },
}
PRESETS["accurate"] = PRESETS["default"] | {"encoder": "openai/whisper-base"}

# A narrower network under SOAP learns more in a minute or two than the default does, and less in the long run.
QUICK_WIDTH = 0.7
QUICK_TRAINING: dict[str, Any] = {"optimiser": "soap", "learning_rate": 0.005, "weight_decay": 0.1}


class DetectorSettings(Settings):
    preset: Preset = Field(
        "default",
        description="`default`, `accurate`, `paper` (Table 4.1) or `dcase`. It fills each setting below that is null.",
    )
    backbone: str | None = Field(None, description=f"One of {', '.join(f'`{name}`' for name in BACKBONES)}.")
    width_factor: float = Field(1.0, gt=0, le=8, description="Factor on the backbone's channels.")
    pooling: Literal["flatten", "max", "average", "tfga"] | None = Field(
        None, description="Over frequency, after the backbone: `flatten`, `max`, `average` or `tfga`."
    )
    tf_attention: bool | None = Field(None, description="Time and frequency attention on the input.")
    fm_attention: Literal["gate", "softmax", "none"] | None = Field(None, description="`gate`, `softmax` or `none`.")
    rnn: Literal["gru", "lstm"] = Field("gru", description="`gru` or `lstm`, in both directions.")
    rnn_sizes: list[PositiveInt] | None = Field(None, min_length=1, description="Units of each recurrent layer.")
    rnn_stride: int | None = Field(
        None, ge=1, le=16, description="Output frames in a step of the recurrent layers. Null in `default`: 160 ms."
    )
    merge: Literal["concat", "multiply", "weighted"] | None = Field(
        None, description="The two directions: `concat`, `multiply`, or `weighted` by trainable scalars."
    )
    activation: Activation = Field("relu", description="`relu`, `relu6`, `leaky_relu`, `elu` or `swish`.")
    dropout: float | None = Field(None, ge=0, lt=1, description="Dropout.")
    mel_bands: int | None = Field(None, ge=32, le=512, description="Bands of the log-mel input.")
    low_hz: float | None = Field(
        None, ge=0, description="Their lowest frequency. Null: fitted to real recordings, or 30."
    )
    high_hz: float | None = Field(None, gt=0, description="Their highest. Null: fitted, or half of the sample rate.")
    frame_seconds: float | None = Field(
        None, ge=0.004, le=1, description="Time resolution. Null in `default`: it follows the training events' lengths."
    )
    window_frames: int | None = Field(
        None,
        ge=16,
        le=8192,
        multiple_of=4,
        description="Input frames in a window. Null in `default`: fitted.",
    )
    encoder: ModelName = Field(
        None,
        description="A pretrained model for a second opinion: a transformers audio or image model, or an ONNX file.",
    )
    encoder_rate: int | None = Field(
        None, ge=1000, description="The sample rate of an ONNX file that does not state it."
    )

    @field_validator("backbone")
    @classmethod
    def _known_backbone(cls, name: str | None) -> str | None:
        if name is not None:
            backbone_named(name)
        return name


class TrainSettings(Settings):
    steps: int = Field(3000, ge=1, description="Training steps, fine-tuning included.")
    batch_size: int = Field(16, ge=1, le=4096, description="Windows in a step, in each process.")
    optimiser: Optimiser = Field("muon", description=OPTIMISERS)
    learning_rate: float = Field(0.004, gt=0, le=1, description="Peak learning rate.")
    ramp_up: float = Field(0.04, ge=0, le=1, description="Share of the steps over which the rate rises.")
    ramp_down: float = Field(0.5, ge=0, le=1, description="Share of the steps over which it falls.")
    weight_decay: float = Field(0.25, ge=0, description="Decoupled weight decay.")
    remix_share: float = Field(0.9, ge=0, le=1, description="Share of corpus windows summed afresh from stems.")
    augment: bool = Field(True, description="Random changes to the features: all that follow `degradation` too.")
    degradation: float = Field(
        1.0, ge=0, le=2, description="Factor on how often windows get other rooms, recorders and backgrounds."
    )
    finetune: bool = Field(True, description="Whether real recordings, where there are any, are learnt from.")
    finetune_share: float = Field(1.0, gt=0, le=1, description="Share of the steps, the last ones, that they join.")
    corpus_share: float = Field(
        0.25, ge=0, lt=1, description="Share of the windows that still come from the corpus then."
    )
    learn_validation: bool = Field(
        True,
        description="Whether the validation data joins the last steps, once thresholds have been fitted.",
    )
    head: HeadForm = Field("linear_softmax", description=f"Pools frames to learn from tags: {HEADS}.")
    consistency: float = Field(2.0, ge=0, description="Weight of the mean teacher, where there is data.unlabelled.")
    trial_share: float = Field(
        0.06,
        ge=0,
        lt=1,
        description="Share of the steps that are tried with and without generated audio and the corpus.",
    )
    start_from: ModelFolder = Field(None, description="A saved detector to start from. Its classes may differ.")


class DecodeSettings(Settings):
    method: Literal["auto", "median", "boxes"] = Field(
        "auto", description="`median` filter, change-point `boxes` (cSEBBs), or the better on validation data."
    )
    precision: float | None = Field(None, gt=0, le=1, description="Aim thresholds at this segment precision, not F1.")
    false_alarms_an_hour: float | None = Field(None, ge=0, description="Aim them at this rate for each class instead.")

    @model_validator(mode="after")
    def _one_aim(self) -> "DecodeSettings":
        if self.precision is not None and self.false_alarms_an_hour is not None:
            raise ValueError("set precision or false_alarms_an_hour, not both")
        return self

    @property
    def aimed(self) -> bool:
        return self.precision is not None or self.false_alarms_an_hour is not None
