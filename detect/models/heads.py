"""Pooling frames into one probability for each class (Kong et al., 2019; Wang, Li and Metze, 2019)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from diffcrnn.detect.settings import HeadForm

EPSILON = 1e-7


def attend(values: Tensor, logits: Tensor) -> Tensor:
    """The mean over time of (batch, time, width), weighted by the sigmoid of `logits`."""
    weights = logits.sigmoid().clamp(EPSILON, 1 - EPSILON)
    return (values * weights).sum(dim=1) / weights.sum(dim=1)


def tag_loss(probabilities: Tensor, tags: Tensor, weights: Tensor | None = None) -> Tensor:
    return functional.binary_cross_entropy(probabilities.clamp(EPSILON, 1 - EPSILON), tags, weights)


class Head(nn.Module):
    """Takes a network's last two layers, each (batch, time, width), and the layer that gives its class logits."""

    def __init__(self, form: HeadForm, earlier_width: int, width: int, classes: int) -> None:
        super().__init__()
        self.form = form
        if form in ("single", "multi", "feature"):
            self.attention = nn.Linear(width, width if form == "feature" else classes)
        if form == "multi":
            self.earlier = nn.Linear(earlier_width, 2 * classes)
            self.output = nn.Linear(2 * classes, classes)
            with torch.no_grad():  # at first, each class follows its own two probabilities
                self.output.weight.copy_(4 * torch.eye(classes).repeat(1, 2))
                self.output.bias.fill_(-4)

    def forward(self, earlier: Tensor, last: Tensor, classify: Callable[[Tensor], Tensor]) -> Tensor:
        if self.form == "feature":
            return classify(attend(last, self.attention(last))).sigmoid()
        scores = classify(last).sigmoid()
        if self.form == "max":
            return scores.amax(dim=1)
        if self.form == "average":
            return scores.mean(dim=1)
        if self.form == "linear_softmax":
            return scores.square().sum(dim=1) / scores.sum(dim=1).clamp(min=EPSILON)
        pooled = attend(scores, self.attention(last))
        if self.form == "single":
            return pooled
        logits, attention = self.earlier(earlier).chunk(2, dim=2)
        return self.output(torch.cat([attend(logits.sigmoid(), attention), pooled], dim=1)).sigmoid()
