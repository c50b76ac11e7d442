"""A count that goes up at every call, and so cannot afford to be looked up each time."""


class Tally:
    def __init__(self) -> None:
        self.amount = 0
        """What has not yet been added to the trace's counter."""
