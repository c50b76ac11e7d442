"""Pictures and widgets, drawn from a run's trace or from arrays. They change nothing."""

from komorebi_lite.views.activity import bottleneck
from komorebi_lite.views.arrays import matrices, product, tile, tiles
from komorebi_lite.views.charts import bars, histogram, lines
from komorebi_lite.views.controls import Explorer, explore
from komorebi_lite.views.drawing import Picture
from komorebi_lite.views.stepping import stepper
from komorebi_lite.views.timelines import save_chrome_trace, timeline

__all__ = [
    "Explorer",
    "Picture",
    "bars",
    "bottleneck",
    "explore",
    "histogram",
    "lines",
    "matrices",
    "product",
    "save_chrome_trace",
    "stepper",
    "tile",
    "tiles",
    "timeline",
]
