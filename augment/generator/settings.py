"""The `generator` section of params.yaml: what is trained, and on which words."""

from typing import Annotated, Any

from pydantic import Field, field_validator, model_validator

from diffcrnn.corpus.support.settings import ModelName, Settings

Text = Annotated[str, Field(min_length=1)]

DEFAULT_PRESET, DEFAULT_TEXT_ENCODER = "compact", "google/flan-t5-small"


class GeneratorSettings(Settings):
    pretrained: ModelName = Field(
        None,
        description="A saved generator, TANGO, AudioLDM 2 or Stable Audio Open to use as it is: a hub name or folder.",
    )
    start_from: ModelName = Field(
        None, description="A saved generator or a TANGO checkpoint to fine-tune. Its sizes replace those here."
    )
    preset: str = Field(
        DEFAULT_PRESET,
        description="`compact`, or `paper` for the 866 M U-Net. It fills each setting below that is null.",
    )
    text_encoder: ModelName = Field(None, description="A T5 model: a Hugging Face name, or a folder.")
    clip_seconds: float | None = Field(None, ge=0.25, le=30, description="Length of a generated clip.")
    latent_channels: int | None = Field(None, ge=1, le=512, description="Channels of the latent.")
    vae_width: int | None = Field(None, ge=8, le=2048, multiple_of=8, description="Channels inside the VAE.")
    width: int | None = Field(None, ge=32, le=4096, multiple_of=32, description="Channels inside the denoiser.")
    layers: int | None = Field(None, ge=1, le=48, description="Blocks of the denoiser; in the U-Net, at each level.")
    learning_rate: float | None = Field(None, gt=0, le=1, description="Peak learning rate.")
    vae_steps: int | None = Field(
        None, ge=0, description="Training steps of the VAE. Null: few without data.captioned, and 0 with start_from."
    )
    adversarial_weight: float = Field(0.02, ge=0, description="Weight of the VAE's adversarial loss. 0 is off.")
    steps: int | None = Field(
        None,
        ge=1,
        description="Training steps of the denoiser. Null: they follow data.captioned, and are few without it.",
    )
    batch_size: int = Field(16, ge=1, le=4096, description="Clips in a step.")
    micro_batch: int | None = Field(
        None, ge=1, description="Clips held in memory at once; gradients add up to batch_size. Null: the preset's."
    )
    gradient_checkpointing: bool = Field(True, description="The U-Net recomputes activations, to save memory.")
    pair_share: float = Field(0.1, ge=0, le=1, description="Share of training clips that are pressure-mixed pairs.")
    caption_dropout: float = Field(0.1, ge=0, lt=1, description="Share of clips shown without their caption.")
    snr_gamma: float = Field(5.0, gt=0, description="Cap on the signal-to-noise weight of eq. 3.4.")
    templates: list[Text] = Field(
        ["The sound of {}", "A recording of {}", "{} can be heard"],
        min_length=1,
        description="Captions and prompts, with {} for a class's name.",
    )
    descriptions: dict[str, Annotated[list[Text], Field(min_length=1)]] = Field(
        {}, description="By class: further captions and prompts. A class in data.classes needs no other audio."
    )

    @field_validator("preset")
    @classmethod
    def _known_preset(cls, name: str) -> str:
        if name != DEFAULT_PRESET:  # the registry imports torch, which would slow every command
            from diffcrnn.augment.generator.registry import presets

            if name not in presets():
                raise ValueError(f"must be one of {', '.join(presets())}")
        return name

    @field_validator("templates")
    @classmethod
    def _name_the_class(cls, templates: list[str]) -> list[str]:
        if not all("{}" in template for template in templates):
            raise ValueError("each template needs {} where the class's name goes")
        return templates

    @field_validator("descriptions", mode="before")
    @classmethod
    def _one_description(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {label: [texts] if isinstance(texts, str) else texts for label, texts in value.items()}

    @model_validator(mode="after")
    def _one_source(self) -> "GeneratorSettings":
        if self.pretrained and self.start_from:
            raise ValueError("set pretrained to use a model as it is, or start_from to fine-tune it, not both")
        return self

    @property
    def text_encoder_in_use(self) -> str | None:
        """That of a generator which is trained from scratch. Any other brings its own."""
        if self.pretrained or self.start_from:
            return None
        if self.text_encoder or self.preset == DEFAULT_PRESET:
            return self.text_encoder or DEFAULT_TEXT_ENCODER
        from diffcrnn.augment.generator.registry import presets

        return presets()[self.preset].sizes["text_encoder"]
