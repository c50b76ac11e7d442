"""What a vector core is made of, which its kernel's calls and its `Matmul` share."""

from collections.abc import Callable

from komorebi_lite.cube.cube_core import CubeCore
from komorebi_lite.cube.hardware import Pipe
from komorebi_lite.cube.memory import Actor
from komorebi_lite.cube.sharing import Meeting
from komorebi_lite.engine.ordering import Knowledge
from komorebi_lite.engine.scheduler import Engine, Task

_PIPES = ("MTE2", "V", "MTE3")
ACTORS = ("S", *_PIPES)


class Parts:
    """What a vector core is made of and wired to. A kernel does not see these."""

    def __init__(
        self, engine: Engine, index: int, cube: CubeCore, meeting: Meeting, body: Callable[[], None]
    ) -> None:
        self.cube = cube
        self.meeting = meeting
        self.task = Task(engine, 0, f"vector core {index}", body)
        self.pipes = {name: Pipe(engine, f"vector {index} {name}") for name in _PIPES}
        self.actors = {
            name: Actor(index, name, Knowledge(index * len(ACTORS) + place, 2 * len(ACTORS)))
            for place, name in enumerate(ACTORS)
        }
