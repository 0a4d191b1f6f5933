"""The `gate` section of params.yaml."""

from pydantic import Field, NonNegativeFloat

from diffcrnn.corpus.support.settings import Settings


class Calibration(Settings):
    runs: int = Field(ge=2)
    test_set: str | None = None  # on which they were scored
    spread: dict[str, NonNegativeFloat]  # each check's standard deviation between those runs


class GateSettings(Settings):
    calibration: Calibration | None = Field(
        None, description="This project's spread between seeds, which `diffcrnn gate --calibrate` measures and writes."
    )
    tolerance: dict[str, NonNegativeFloat] = Field(
        {}, description="The drop allowed for a metric, such as {segment.f1: 0.02}. Others follow the noise."
    )
    class_tolerance: float | None = Field(None, ge=0, description="The same for one class's segment F1.")
