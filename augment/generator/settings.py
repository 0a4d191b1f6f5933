"""The `generator` section of params.yaml: what is trained."""

from pydantic import Field

from corpus.settings import Settings


class GeneratorSettings(Settings):
    text_encoder: str = Field("google/flan-t5-small", description="A T5 model: a Hugging Face name, or a folder.")
    start_from: str | None = Field(None, description="A saved generator to fine-tune. Its sizes replace those here.")
    clip_seconds: float = Field(2.56, ge=0.25, le=30, description="Length of a generated clip.")
    latent_channels: int = Field(24, ge=1, le=512, description="Channels of the latent, at 31 frames a second.")
    vae_width: int = Field(128, ge=8, le=2048, multiple_of=8, description="Channels inside the VAE.")
    width: int = Field(160, ge=32, le=4096, multiple_of=32, description="Channels inside the denoiser.")
    layers: int = Field(4, ge=1, le=48, description="Blocks of the denoiser.")
    vae_steps: int = Field(700, ge=0, description="Training steps of the VAE.")
    steps: int = Field(1500, ge=1, description="Training steps of the denoiser.")
    batch_size: int = Field(16, ge=1, le=4096, description="Clips in a step.")
    learning_rate: float = Field(0.003, gt=0, le=1, description="Peak learning rate.")
    pair_share: float = Field(0.1, ge=0, le=1, description="Share of training clips that are pressure-mixed pairs.")
    caption_dropout: float = Field(0.1, ge=0, lt=1, description="Share of clips shown without their caption.")
    snr_gamma: float = Field(5.0, gt=0, description="Cap on the signal-to-noise weight of eq. 3.4.")
