"""Handwritten digits, and a small network that learns them. `recorded/digits.md` has the credit."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from komorebi_lite.views import colours
from komorebi_lite.views.drawing import INNER, MARGIN, Drawing, Picture

Array = NDArray[Any]

PIXELS, HIDDEN, CLASSES = 64, 256, 10
HELD_BACK = 960
_ACROSS, _MOST_DRAWN = 12, 36


class Digits(NamedTuple):
    images: Array
    """One row of 64 pixels for each digit, from 0 (paper) to 1 (ink)."""
    labels: Array


class Weights(NamedTuple):
    w1: Array
    b1: Array
    w2: Array
    b2: Array


@cache
def load() -> tuple[Digits, Digits]:
    """The digits to learn from, and those that are held back for testing."""
    with np.load(Path(__file__).parent / "recorded" / "digits.npz") as stored:
        images, labels = stored["pixels"] / 16, stored["labels"]
    order = np.random.default_rng(0).permutation(len(labels))
    seen, unseen = order[HELD_BACK:], order[:HELD_BACK]
    return Digits(images[seen], labels[seen]), Digits(images[unseen], labels[unseen])


def scores(weights: Weights, images: Array) -> Array:
    """Ten scores for each image. The network's answer is the digit with the highest."""
    return np.maximum(images @ weights.w1 + weights.b1, 0) @ weights.w2 + weights.b2


def accuracy(scores: Array, labels: Array) -> float:
    """The percentage of rows whose highest score is the label's."""
    return float(100 * np.mean(scores.argmax(axis=1) == labels))


def train(seen: Digits, steps: int = 400, seed: int = 0) -> Weights:
    """Start from random weights, and nudge them downhill on 64 random digits at each step."""
    rng = np.random.default_rng(seed)
    # The biases start large and so stay large, which makes a kernel that forgets one easy to spot.
    w1, b1 = rng.normal(0, 0.15, (PIXELS, HIDDEN)), rng.normal(0, 0.5, HIDDEN)
    w2, b2 = rng.normal(0, 0.05, (HIDDEN, CLASSES)), rng.normal(0, 3, CLASSES)
    for step in range(steps):
        batch = rng.integers(len(seen.labels), size=64)
        images = seen.images[batch]
        hidden = np.maximum(images @ w1 + b1, 0)
        made = hidden @ w2 + b2
        powers = np.exp(made - made.max(axis=1, keepdims=True))
        error = powers / powers.sum(axis=1, keepdims=True) - np.eye(CLASSES)[seen.labels[batch]]
        error *= 0.5 * (1 - step / steps) / len(batch)
        blame = error @ w2.T * (hidden > 0)
        w1, b1 = w1 - images.T @ blame, b1 - blame.sum(axis=0)
        w2, b2 = w2 - hidden.T @ error, b2 - error.sum(axis=0)
    return Weights(w1, b1, w2, b2)


def gallery(images: Array, captions: list[str], title: str, subtitle: str = "") -> Picture:
    """The first few images, each over its caption."""
    drawing, pitch = Drawing(title, subtitle), INNER / _ACROSS
    shown, side = captions[:_MOST_DRAWN], pitch - 12
    for first in range(0, len(shown), _ACROSS):
        for place, caption in enumerate(shown[first : first + _ACROSS]):
            x, pixels = MARGIN + place * pitch, colours.heat(images[first + place].reshape(8, 8))
            drawing.raster(x, drawing.y, side, side, pixels)
            drawing.text(x + side / 2, drawing.y + side + 10, caption, 11, anchor="middle")
        drawing.y += side + 26
    return drawing.finish(f"Handwritten digits: {'; '.join(shown) or 'none'}.")


def mistakes(scores: Array, digits: Digits) -> Picture:
    """The digits that these scores get wrong."""
    answers = scores.argmax(axis=1)
    wrong = np.flatnonzero(answers != digits.labels)
    return gallery(
        digits.images[wrong],
        [f"{digits.labels[n]} as {answers[n]}" for n in wrong],
        f"{len(wrong)} of {len(answers)} digits misread: "
        f"{accuracy(scores, digits.labels):.1f}% right",
        "Under each are its label and the network's answer."
        + f" These are the first {_MOST_DRAWN}." * (len(wrong) > _MOST_DRAWN),
    )
