"""Pictures and widgets, drawn from a run's trace or from arrays. They change nothing."""

from komorebi_lite.views.activity import bottleneck
from komorebi_lite.views.arrays import matrices, product, tile, tiles
from komorebi_lite.views.bits import fidelity, number
from komorebi_lite.views.charts import bars, histogram, lines
from komorebi_lite.views.controls import Explorer, explore
from komorebi_lite.views.cube import cube_routes
from komorebi_lite.views.drawing import Picture
from komorebi_lite.views.hardware import banks, card, l1, ring
from komorebi_lite.views.reuse import Workload, roofline, slices, tiling
from komorebi_lite.views.stepping import stepper
from komorebi_lite.views.timelines import save_chrome_trace, timeline
from komorebi_lite.views.workgroups import footprint, phases

__all__ = [
    "Workload",
    "Explorer",
    "Picture",
    "banks",
    "bars",
    "bottleneck",
    "card",
    "cube_routes",
    "explore",
    "fidelity",
    "footprint",
    "histogram",
    "l1",
    "lines",
    "matrices",
    "number",
    "phases",
    "product",
    "ring",
    "roofline",
    "save_chrome_trace",
    "slices",
    "stepper",
    "tile",
    "tiles",
    "tiling",
    "timeline",
]
