"""The `generate` section of params.yaml: what a trained generator is asked for."""

from typing import Literal

from pydantic import Field

from diffcrnn.corpus.support.settings import Settings


class GenerateSettings(Settings):
    clips_per_class: int | None = Field(
        None,
        ge=1,
        le=1_000_000,
        description="Clips generated for each class. Null: 120 if the generator has heard other audio, else 30.",
    )
    steps: int | None = Field(None, ge=1, le=1000, description="Denoising steps. Null: what suits the model.")
    guidance: float | None = Field(
        None, ge=0, le=30, description="Guidance scale, the v of eq. 3.7. 1 is unguided. Null: what suits the model."
    )
    vocoder_iterations: int = Field(16, ge=0, le=1000, description="Iterations of Griffin-Lim.")
    variation_share: float | None = Field(
        None,
        ge=0,
        le=1,
        description="Share of clips that vary a real event. Null: 0 if the generator has heard other audio, else 0.5.",
    )
    noise_scale: float = Field(0.6, gt=0, le=1, description="How far into the noise schedule a variation is taken.")
    noising: Literal["gaussian", "shuffle"] = Field(
        "gaussian", description="A variation's noise: `gaussian`, or a `shuffle` of its own latent frames."
    )
    denoise: bool = Field(True, description="False is a control: real events take the same path, less the denoiser.")
    filter: bool = Field(True, description="False keeps every clip that has any sound, whatever its verdict.")
    min_accepted: float = Field(0.25, ge=0, le=1, description="The stage fails if a smaller share passes the filter.")

    def amounts(self, *, knows_more: bool) -> tuple[int, int]:
        """The clips of a class, and how many of those are variations.

        A generator that knows more than the project's clips has most to add from text alone. Any other has little.
        """
        usual_count, usual_share = (120, 0.0) if knows_more else (30, 0.5)
        count = self.clips_per_class or usual_count
        return count, round(count * (usual_share if self.variation_share is None else self.variation_share))
