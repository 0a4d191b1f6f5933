"""The `gate` section of params.yaml."""

from pydantic import Field

from diffcrnn.corpus.support.settings import Settings


class GateSettings(Settings):
    tolerance: dict[str, float] = Field(
        {}, description="The drop allowed for a metric, such as {segment.f1: 0.02}. Others follow the noise."
    )
    class_tolerance: float | None = Field(None, ge=0, description="The same for one class's segment F1.")
