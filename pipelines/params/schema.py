"""The one schema of params.yaml."""

from pydantic import Field

from diffcrnn.augment.generator.generate_settings import GenerateSettings
from diffcrnn.augment.generator.settings import GeneratorSettings
from diffcrnn.augment.mixer.settings import MixSettings
from diffcrnn.corpus.support.settings import Settings
from diffcrnn.detect.settings import DecodeSettings, DetectorSettings, TrainSettings
from diffcrnn.pipelines.gate.settings import GateSettings
from diffcrnn.pipelines.params.data import DataSettings
from diffcrnn.pipelines.params.split import SplitSettings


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
        return self.mix.generated_share != 0 and self.mix.count > 0 and not self.data.generated

    @property
    def described_classes(self) -> list[str]:
        """Those that a generator can make from their descriptions alone."""
        return list(self.generator.descriptions) if self.trains_generator else []
