"""What a kind of generator has to say about itself: either it is trained here, or others have published it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from torch import nn

from diffcrnn.augment.generator.config import GeneratorConfig
from diffcrnn.augment.generator.interface import Sampler
from diffcrnn.augment.generator.vae import VAE
from diffcrnn.corpus.learning.pretrained import Published
from diffcrnn.corpus.support.settings import Optimiser
from diffcrnn.corpus.units import Seconds

if TYPE_CHECKING:
    from diffcrnn.augment.generator.model import Generator


class Networks(NamedTuple):
    vae: VAE
    denoiser: nn.Module  # from (latents, timesteps, text states, text mask) to the velocity
    frame_multiple: int  # the number of spectrogram frames in a clip is a multiple of this


@dataclass(frozen=True, kw_only=True)
class Preset:
    """A latent diffusion model that is trained here."""

    networks: Callable[[GeneratorConfig, int], Networks]  # given the number of mel bands too
    sizes: Mapping[str, Any]  # for the `generator` settings that are left null
    rate: int | None = None  # None: the project's
    bands: int
    betas: Mapping[str, Any]  # the noise schedule, as options of diffusers' schedulers
    optimiser: Optimiser
    learning_rate: float
    fine_tuning_rate: float
    micro_batch: int | None = None  # clips that are trained on at once. None: the whole batch
    checkpoint_gradients: Callable[[Any], None] | None = None  # makes the denoiser keep few of its activations
    solver: str  # one of solvers.SOLVERS
    sampling_steps: int
    guidance: float
    small: bool = False  # whether it runs well on one core


@dataclass(frozen=True, kw_only=True)
class Pretrained:
    """A model that is published in a layout of its own."""

    recognises: Callable[[Published], bool]
    sampler: Callable[[Published, Seconds | None], Sampler]  # given the length of a clip, if one is asked for
    trainable: "Callable[[Published], Generator] | None" = None  # None: it cannot be fine-tuned
