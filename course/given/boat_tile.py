"""A picture the size of one tile, for the first lesson."""

import numpy as np
from numpy.typing import NDArray

_SHADES = {" ": 0, "+": 4, "*": 6, "#": 8}
_DRAWING = """\
          #####             **
          ####             ****
          #                ****
          #+                **
          #++
         *#+++
         *#++++
        **#+++++
        **#++++++
       ***#+++++++
       ***#++++++++
      ****#+++++++++
      ****#++++++++++
     *****#+++++++++++
          #
  #######################
   ## ### ### ##########
    ###################
     ################
"""


def boat_tile() -> NDArray[np.float32]:
    """A sailing boat under the sun, as 32 x 32 shades from 0 to 8."""
    picture = np.zeros((32, 32), np.float32)
    for row, line in enumerate(_DRAWING.splitlines(), start=1):
        picture[row, : len(line)] = [_SHADES[mark] for mark in line]
    return picture
