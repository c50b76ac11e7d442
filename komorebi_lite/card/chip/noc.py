"""How long a transfer takes: the two NoCs' links and the DRAM banks, as queues.

Each link and bank serves its transfers one after another, in the order of issue. A transfer is
as late as the most backed-up thing on its route, plus the latency of an empty route. One that is
held up keeps its turn on the links ahead of it, which stand idle meanwhile.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from komorebi_lite.card import costs
from komorebi_lite.card.grid import BANKS, NOC_COLUMNS, NOC_ROWS, noc_xy

Point = tuple[int, int]

# Four banks in NoC column 0 and four in column 9, each with a port for either NoC.
_BANK_ROWS = ((11, 2, 9, 5, 11, 3, 8, 6), (1, 10, 4, 7, 1, 10, 4, 7))
_LINKS = 2 * 3 * NOC_COLUMNS * NOC_ROWS
_ALONG_X, _ALONG_Y, _EXIT = range(3)


def bank_xy(noc: int, bank: int) -> Point:
    return (0 if bank < BANKS // 2 else 9), _BANK_ROWS[noc][bank]


@cache
def route(noc: int, source: Point, destination: Point) -> tuple[int, ...]:
    """The links passed. NoC 0 goes right then down, NoC 1 up then left; both wrap round."""
    step, axes = (1, (_ALONG_X, _ALONG_Y)) if noc == 0 else (-1, (_ALONG_Y, _ALONG_X))
    here, links = list(source), []
    for axis in axes:
        while here[axis] != destination[axis]:
            links.append(_link(noc, axis, here))
            here[axis] = (here[axis] + step) % (NOC_COLUMNS, NOC_ROWS)[axis]
    return (*links, _link(noc, _EXIT, here))


def _link(noc: int, way: int, point: list[int]) -> int:
    return ((noc * 3 + way) * NOC_COLUMNS + point[0]) * NOC_ROWS + point[1]


@cache
def _round_trip(noc: int, source: Point, destination: Point) -> tuple[tuple[int, ...], int, int]:
    """The data's links, the cycles for it to arrive, and those of the request or reply."""
    there, back = route(noc, source, destination), route(noc, destination, source)
    half = costs.NOC_ENDPOINTS // 2
    return there, (len(there) - 1) * costs.NOC_HOP + half, (len(back) - 1) * costs.NOC_HOP + half


@cache
def _dram_trip(noc: int, core: int, bank: int, reading: bool) -> tuple[tuple[int, ...], int]:
    """The data's links, and the cycles there and back."""
    ends = noc_xy(core), bank_xy(noc, bank)
    links, there, back = _round_trip(noc, *(ends[::-1] if reading else ends))
    return links, there + back


class Network:
    """When each link, bank and core's atomic unit will next be free."""

    def __init__(self) -> None:
        self._link_free = [0] * _LINKS
        self._link_writer = [0] * _LINKS
        self._bank_free = [0] * BANKS
        self._atomic_free: dict[int, int] = defaultdict(int)

    def read_dram(self, now: int, noc: int, core: int, bank: int, size: int) -> int:
        """When the data is in L1."""
        links, latency = _dram_trip(noc, core, bank, True)
        served = self._serve(now, bank, size, self._carry(now, links, size))
        return served + latency + costs.DRAM_READ_LATENCY

    def write_dram(self, now: int, noc: int, core: int, bank: int, size: int) -> tuple[int, int]:
        """When the data has left L1, and when the bank's acknowledgement is back."""
        links, latency = _dram_trip(noc, core, bank, False)
        sent = self._carry_write(now, links, size, core)
        return sent, self._serve(now, bank, size, sent) + latency

    def read_l1(self, now: int, noc: int, core: int, other: int, size: int) -> int:
        """When another core's data is in this core's L1."""
        links, there, back = _round_trip(noc, noc_xy(other), noc_xy(core))
        return self._carry(now, links, size) + there + back

    def write_l1(self, now: int, noc: int, core: int, other: int, size: int) -> tuple[int, int]:
        """When the data has left, and has been acknowledged."""
        links, there, back = _round_trip(noc, noc_xy(core), noc_xy(other))
        sent = self._carry_write(now, links, size, core)
        return sent, sent + there + back

    def multicast(
        self, now: int, noc: int, core: int, others: Iterable[int], size: int, has_path: bool
    ) -> tuple[int, int, int]:
        """When the data has left, has landed everywhere, and has been acknowledged.

        Each packet first reserves its path, unless the multicast before was linked to this one.
        """
        trips = [_round_trip(noc, noc_xy(core), noc_xy(other)) for other in others]
        links = tuple({link: None for route, _, _ in trips for link in route})
        longest = max(there + back for _, there, back in trips)
        reservations = 0 if has_path else -(-size // costs.NOC_PACKET_BYTES)
        slowed = size * costs.NOC_BYTES_PER_CYCLE // costs.MULTICAST_BYTES_PER_CYCLE
        sent = self._carry(now, links, slowed) + reservations * (longest + costs.MULTICAST_SETUP)
        return sent, sent + max(there for _, there, _ in trips), sent + longest

    def increment(self, now: int, noc: int, core: int, other: int) -> tuple[int, int]:
        """When an atomic add has landed, and has been acknowledged."""
        links, there, back = _round_trip(noc, noc_xy(core), noc_xy(other))
        served = self._atomic_free[other] = max(now, self._atomic_free[other]) + costs.ATOMIC
        landed = max(served, self._carry(now, links, 4)) + there + costs.ATOMIC_LATENCY
        return landed, landed + back

    def _carry_write(self, now: int, links: tuple[int, ...], size: int, core: int) -> int:
        blocking = size * costs.WRITE_BLOCKING_PERCENT // (100 * costs.NOC_BYTES_PER_CYCLE)
        free, writer = self._link_free, self._link_writer
        for link in links:
            if writer[link] != core:
                writer[link] = core
                if free[link] > now:
                    free[link] += blocking
        return self._carry(now, links, size)

    def _carry(self, now: int, links: tuple[int, ...], size: int) -> int:
        cycles = -(-size // costs.NOC_BYTES_PER_CYCLE)
        free = self._link_free
        held_until = now
        for link in links:
            start = free[link]
            if start < now:
                start = now
            idle = held_until - costs.ROUTER_BUFFER - start
            if idle > 0:
                if idle < costs.LONGEST_HOLD:
                    start += idle
            elif start > held_until:
                held_until = start
            free[link] = start + cycles
        return held_until + cycles

    def _serve(self, now: int, bank: int, size: int, carried: int) -> int:
        """When the bank and the links, which are done at `carried`, have both had their turn."""
        free = self._bank_free[bank]
        end = (free if free > now else now) - (-size // costs.BANK_BYTES_PER_CYCLE)
        self._bank_free[bank] = end
        return end if end > carried else carried
