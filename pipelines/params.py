"""The one schema of params.yaml."""

from typing import Any

from pydantic import Field, model_validator

from augment.generator.sampling_settings import GenerateSettings
from augment.generator.settings import GeneratorSettings
from augment.mixer.distributions import Distribution
from augment.mixer.settings import MAX_ITEMS, MAX_SCENE_SECONDS, Count, Duration, MixSettings, Ratio
from corpus.settings import Settings
from detect.settings import DecodeSettings, DetectorSettings, TrainSettings


class TrainingSet(Settings):
    path: str = Field(min_length=1)
    rename: dict[str, str] = Field({})
    reviewed_classes: list[str] | None = None
    licence: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value


class DataSettings(Settings):
    train: list[TrainingSet] = Field(
        [TrainingSet(path="demo")],
        min_length=1,
        description="Training sets: paths or public names, or {path, rename, reviewed_classes, licence}.",
    )
    test: str | None = Field(None, description="The test set. Null: it is split from the training sets.")
    backgrounds: str | None = Field(None, description="Background audio. Null: unlabelled stretches, or noise.")
    impulse_responses: str | None = Field(None, description="Rooms for mix.reverb. Null: synthetic ones.")
    generated: str | None = Field(None, description="Labelled clips generated elsewhere. No generator is then trained.")
    unlabelled: str | None = Field(None, description="Recordings without labels, learnt from through a mean teacher.")
    rename: dict[str, str] = Field({}, description="Renames or merges classes, in every set.")
    classes: list[str] | None = Field(
        None, min_length=1, description="The classes to detect, after renaming. Null: all."
    )
    skip_missing: bool = Field(False, description="Leave out labels whose audio is missing, as in sets from YouTube.")

    @model_validator(mode="before")
    @classmethod
    def _one_set(cls, value: Any) -> Any:
        lone = isinstance(value, dict) and isinstance(value.get("train"), str | dict)
        return value | {"train": [value["train"]]} if lone else value


class SplitSettings(Settings):
    seed: int = Field(0, ge=0, description="Seed of the split and of the scenes that are scored.")
    validation_share: float = Field(0.12, gt=0, le=0.5, description="Share of each class's sources for validation.")
    test_share: float = Field(0.2, gt=0, le=0.5, description="Share for testing, where there is no test set or fold.")
    fold: int | None = Field(None, description="The set's own fold to test on. Null: the last, if one is needed.")
    scenes: int = Field(200, ge=1, le=MAX_ITEMS, description="Scenes mixed for a split that has only clips.")
    scene_seconds: float = Field(10.0, ge=0.05, le=MAX_SCENE_SECONDS, description="Their length.")
    events: Count | None = Field(None, description="Events in each. Null: 1 to 9 in ten seconds.")
    duration: Duration = Field(Distribution.parse([0.5, 4]), description="Seconds cut from a clip for one event.")
    snr_db: Ratio = Field(Distribution.parse([6, 30]), description="Level of an event over the background, in LUFS.")
    gap_seconds: float = Field(1.0, ge=0, description="The longest pause that still belongs to one event.")


class GateSettings(Settings):
    tolerance: dict[str, float] = Field(
        {}, description="The drop allowed for a metric, such as {segment.f1: 0.02}. Others follow the noise."
    )
    class_tolerance: float | None = Field(None, ge=0, description="The same for one class's segment F1.")


class Params(Settings):
    seed: int = Field(0, ge=0, lt=2**62, description="Seed of the generator, the corpus and the detector.")
    sample_rate: int = Field(32000, ge=4000, le=384000, description="Rate of the corpus and of both models, in Hz.")
    workers: int | None = Field(
        None, ge=1, le=1024, description="Processes for generating and mixing. Null: all cores."
    )
    ray_address: str | None = Field(None, description="A Ray cluster to generate and mix on, such as `auto`.")
    data: DataSettings = DataSettings()
    split: SplitSettings = SplitSettings()
    generator: GeneratorSettings = GeneratorSettings()
    generate: GenerateSettings = GenerateSettings()
    mix: MixSettings = MixSettings()
    detector: DetectorSettings = DetectorSettings()
    train: TrainSettings = TrainSettings()
    decode: DecodeSettings = DecodeSettings()
    gate: GateSettings = GateSettings()

    @property
    def trains_generator(self) -> bool:
        return self.mix.generated_share > 0 and self.mix.count > 0 and not self.data.generated
