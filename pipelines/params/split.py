"""The `split` section of params.yaml."""

from pydantic import Field

from diffcrnn.augment.mixer.distributions import Distribution
from diffcrnn.augment.mixer.settings import MAX_ITEMS, MAX_SCENE_SECONDS, Count, Duration, Ratio
from diffcrnn.corpus.support.settings import Settings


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
