"""The `generator` section of params.yaml: what is trained, and on which words."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from diffcrnn.corpus.support.settings import ModelName, Settings

Preset = Literal["compact", "paper"]
Text = Annotated[str, Field(min_length=1)]

# What each preset gives to the settings that are left null.
SHAPES: dict[str, dict[str, Any]] = {
    "compact": {
        "text_encoder": "google/flan-t5-small",
        "clip_seconds": 2.56,
        "latent_channels": 24,
        "vae_width": 128,
        "width": 160,
        "layers": 4,
    },
    "paper": {
        "text_encoder": "google/flan-t5-large",
        "clip_seconds": 10.24,
        "latent_channels": 8,
        "vae_width": 128,
        "width": 320,
        "layers": 2,
    },
}
LEARNING_RATES = {"compact": 3e-3, "paper": 3e-5}
VAE_STEPS = 700


class GeneratorSettings(Settings):
    pretrained: ModelName = Field(
        None, description="TANGO, AudioLDM 2 or Stable Audio Open, by Hugging Face name or folder. Nothing is trained."
    )
    start_from: ModelName = Field(
        None, description="A saved generator or a TANGO checkpoint to fine-tune. Its sizes replace those here."
    )
    preset: Preset = Field(
        "compact", description="`compact`, or `paper` for the 866 M U-Net. It fills each setting below that is null."
    )
    text_encoder: ModelName = Field(None, description="A T5 model: a Hugging Face name, or a folder.")
    clip_seconds: float | None = Field(None, ge=0.25, le=30, description="Length of a generated clip.")
    latent_channels: int | None = Field(None, ge=1, le=512, description="Channels of the latent.")
    vae_width: int | None = Field(None, ge=8, le=2048, multiple_of=8, description="Channels inside the VAE.")
    width: int | None = Field(None, ge=32, le=4096, multiple_of=32, description="Channels inside the denoiser.")
    layers: int | None = Field(None, ge=1, le=48, description="Blocks of the denoiser; in the U-Net, at each level.")
    learning_rate: float | None = Field(None, gt=0, le=1, description="Peak learning rate.")
    vae_steps: int | None = Field(
        None, ge=0, description=f"Training steps of the VAE. Null: {VAE_STEPS}, or 0 with start_from."
    )
    adversarial_weight: float = Field(0.02, ge=0, description="Weight of the VAE's adversarial loss. 0 is off.")
    steps: int = Field(1000, ge=1, description="Training steps of the denoiser.")
    batch_size: int = Field(16, ge=1, le=4096, description="Clips in a step.")
    pair_share: float = Field(0.1, ge=0, le=1, description="Share of training clips that are pressure-mixed pairs.")
    caption_dropout: float = Field(0.1, ge=0, lt=1, description="Share of clips shown without their caption.")
    snr_gamma: float = Field(5.0, gt=0, description="Cap on the signal-to-noise weight of eq. 3.4.")
    templates: list[Text] = Field(
        ["The sound of {}", "A recording of {}", "{} can be heard"],
        min_length=1,
        description="Captions and prompts, with {} for a class's name.",
    )
    descriptions: dict[str, list[Text]] = Field({}, description="By class: a list of further captions and prompts.")

    @field_validator("templates")
    @classmethod
    def _name_the_class(cls, templates: list[str]) -> list[str]:
        if not all("{}" in template for template in templates):
            raise ValueError("each template needs {} where the class's name goes")
        return templates

    @field_validator("descriptions", mode="before")
    @classmethod
    def _one_description(cls, value: Any) -> Any:
        lone = {key: [own] for key, own in value.items() if isinstance(own, str)} if isinstance(value, dict) else {}
        return value | lone if lone else value

    @model_validator(mode="after")
    def _one_source(self) -> "GeneratorSettings":
        if self.pretrained and self.start_from:
            raise ValueError("set pretrained to use a model as it is, or start_from to fine-tune it, not both")
        return self

    def shape(self) -> dict[str, Any]:
        return SHAPES[self.preset] | self.model_dump(include=set(SHAPES[self.preset]), exclude_none=True)
