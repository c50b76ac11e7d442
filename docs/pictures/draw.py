"""Draw the README's picture again: `python docs/pictures/draw.py`."""

from pathlib import Path

import numpy as np

from course.given import naive
from komorebi_lite import views


def timeline() -> views.Picture:
    outcome = naive.run(np.ones((32, 96)), np.ones((96, 64)))
    return views.timeline(outcome, title="Six tile products on one core")


if __name__ == "__main__":
    timeline().save(Path(__file__).with_name("timeline.svg"))
