"""A command, as a kernel receives it."""

from typing import TYPE_CHECKING

COMMAND_WORDS = 10


class Command:
    """What every kernel of a group is told: a handler's number and up to ten words."""

    a0: int
    a1: int
    a2: int
    a3: int
    a4: int
    a5: int
    a6: int
    a7: int
    a8: int
    a9: int

    def __init__(
        self, handler: int, first: int, count: int, args: tuple[int, ...], sequence: int
    ) -> None:
        self.handler = handler
        self.first = first
        self.count = count
        self.args = args
        self.sequence = sequence
        padded = args + (0,) * (COMMAND_WORDS - len(args))
        vars(self).update({f"a{index}": word for index, word in enumerate(padded)})

    def __repr__(self) -> str:
        group = (self.first, self.count)
        return f"<command: handler {self.handler}, group {group}, args {self.args}>"

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> None:
            raise AttributeError(
                f"a command has no {name!r}: it has handler, first, count, args, and a0 to a9"
            )
