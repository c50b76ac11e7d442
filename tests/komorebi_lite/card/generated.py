"""Correct programs drawn from a seed, from which any one line that synchronises can be dropped.

Every core of a team gets the same blocks of tiles by one of five feeds, and doubles them.
The results reach DRAM from each core or through a port of the team's first.

A line that may be dropped is written `self.line(name, call, ...)`. Where the program stays correct
without it, `spare=` gives the reason, from the design alone and before anything has run.
"""

import random
from dataclasses import dataclass
from functools import partial

import numpy as np

import komorebi_lite as km
from tests.komorebi_lite.card.rig import IN, OUT, TILE_BYTES, each_command

STAGE, SLOTS = 1, 2
FEEDS = ("dram", "chain", "multicast", "rotating", "broadcast")
# Each step of compute's round, and those that must be written before it. Its three CPUs keep only
# their own orders, so the packer's wait for the registers may stand anywhere before the packs.
COMES_AFTER = {
    "math": {"wait", "acquire"},
    "commit": {"math"},
    "pop": {"math"},
    "pack": {"reserve", "regs", "commit"},
    "push": {"pack"},
    "release": {"pack"},
}


@dataclass(frozen=True)
class Design:
    feed: str
    feeder: str
    """The mover that brings tiles in. The other sends the results out."""
    corner: int
    columns: int
    rows: int
    block: int
    rounds: int
    commands: int
    depth: int
    out_depth: int
    order: tuple[str, ...]
    counts: bool
    """Whether semaphores count up for ever, or are reset in each round."""
    sets_flag_once: bool
    linked: bool
    fence: str
    """What frees the source of a write: a flush or a barrier."""
    remote_set: bool
    loopback: bool
    ports: bool
    waits_by_tile: bool
    delay: int

    @property
    def team(self):
        return [self.corner + 12 * y + x for y in range(self.rows) for x in range(self.columns)]

    @property
    def turns(self):
        return self.rounds * self.commands


def compute_order(rng):
    order, left = [], set(COMES_AFTER).union(*COMES_AFTER.values())
    while left:
        order.append(rng.choice(sorted(it for it in left if not COMES_AFTER.get(it, set()) & left)))
        left.remove(order[-1])
    return tuple(order)


def draw(seed):
    rng = random.Random(seed)
    pick, feed = rng.choice, FEEDS[seed % len(FEEDS)]
    shapes = [(2, 1), (3, 1), (4, 1), (1, 2), (1, 3)] + [(2, 2)] * (feed != "broadcast")
    columns, rows = pick(shapes)
    # Komorebi's Broadcast keeps to one panel; the others often span the gap.
    corner = pick([0, 2, 6, 20] if feed == "broadcast" else [0, 4, 5, 17])
    depth, out_depth = rng.randint(1, 3), rng.randint(1, 2)
    switches = ("counts", "sets_flag_once", "linked", "remote_set", "loopback", "waits_by_tile")
    return Design(
        feed,
        pick(["reader", "writer"]),
        corner,
        columns,
        rows,
        block=rng.randint(1, 3),
        rounds=max(depth, out_depth) + rng.randint(1, 2),
        commands=pick([1, 1, 2]),
        depth=depth,
        out_depth=out_depth,
        order=compute_order(rng),
        fence=pick(["noc_async_writes_flushed", "noc_async_write_barrier"]),
        ports=rng.random() < 0.3,
        delay=pick([0, 0, 90, 2500]),
        **{name: rng.random() < 0.5 for name in switches},
    )


class Lines:
    """The lines that a run has met, by core and name, each with its reason if it is spare."""

    def __init__(self, dropped=None):
        self.dropped, self.met = dropped, {}


class Kernel:
    def __init__(self, design, lines, core, command):
        self.design, self.lines, self.core, self.command = design, lines, core, command
        self.team, self.block = design.team, design.block
        self.rank = self.team.index(core.me())
        first = command.a2 * design.rounds
        self.turns = range(first, first + design.rounds)

    def line(self, name, call, *args, spare=""):
        key = (self.core.me(), name)
        self.lines.met[key] = spare
        if key != self.lines.dropped:
            (getattr(self.core, call) if isinstance(call, str) else call)(*args)

    def dawdle(self, turn):
        self.core.spin(self.design.delay * ((self.rank + turn) % 3))


class Feeder(Kernel):
    def run(self):
        design, core = self.design, self.core
        self.ready, self.flag, self.valid = map(core.get_semaphore, range(3))
        self.size = self.block * TILE_BYTES
        if design.feed == "broadcast":
            self.broadcast()
        else:
            if design.feed == "multicast" and design.sets_flag_once and not self.rank:
                core.noc_semaphore_set(self.valid, 1)
            for turn in self.turns:
                self.dawdle(turn)
                self.line("reserve", "cb_reserve_back", IN, self.block)
                getattr(self, design.feed)(turn, core.get_write_ptr(IN))
                self.line("push", "cb_push_back", IN, self.block)
            core.noc_async_write_barrier()
        if design.ports and not self.rank:
            slots = arrival(design)
            self.line("arrive", km.arrive, core, slots, 0, slots.pages // slots.per)

    def fetch(self, turn, address):
        for tile in range(self.block):
            page, source = turn * self.block + tile, self.core.accessor(self.command.a0)
            self.core.noc_async_read_page(page, source, address + tile * TILE_BYTES)

    def dram(self, turn, address):
        self.fetch(turn, address)
        self.line("read barrier", "noc_async_read_barrier")

    def receive(self, turn, sender, counts):
        if not counts:
            self.line("clear flag", "noc_semaphore_set", self.flag, 0, spare=self.flag_is_fresh())
        self.line("say ready", "noc_semaphore_inc", self.core.core_noc(sender, self.ready), 1)
        wait = "noc_semaphore_wait_min" if counts else "noc_semaphore_wait"
        self.line("wait for flag", wait, self.flag, turn + 1 if counts else 1)

    def flag_is_fresh(self):
        design = self.design
        if design.feed == "rotating" and design.turns == 2 and self.rank == 1:
            return "this core receives only in the first round, when its flag is still 0"
        return ""

    def await_receivers(self, turn, receivers, counts):
        if counts:
            self.line("wait ready", "noc_semaphore_wait_min", self.ready, receivers * (turn + 1))
            return
        self.line("wait ready", "noc_semaphore_wait", self.ready, receivers)
        once = self.design.feed == "rotating" and self.rank + len(self.team) >= self.design.turns
        self.line("reset ready", "noc_semaphore_set", self.ready, 0, spare=once * "it sends once")

    def chain(self, turn, address):
        """Unicast from each core to the next."""
        design, core = self.design, self.core
        if self.rank:
            self.receive(turn, self.team[self.rank - 1], design.counts)
        else:
            self.dram(turn, address)
        if core.me() == self.team[-1]:
            return
        onward = partial(core.core_noc, self.team[self.rank + 1])
        self.await_receivers(turn, 1, design.counts)
        core.noc_async_write(address, onward(address), self.size)
        if design.remote_set:
            core.noc_semaphore_set(self.valid, turn + 1 if design.counts else 1)
            self.line("signal", "noc_semaphore_set_remote", self.valid, onward(self.flag))
            self.line("fence", design.fence, spare=self.next_ready_frees_the_source())
        else:
            self.line("write barrier", "noc_async_write_barrier")
            self.line("signal", "noc_semaphore_inc", onward(self.flag), 1)

    def next_ready_frees_the_source(self):
        if self.design.depth > 1:
            return "the next ready shows that the block has left, before its page is used again"
        return ""

    def on_all(self, address):
        corners = [km.noc_xy(self.team[0]), km.noc_xy(self.team[-1])]
        start, end = corners if self.design.feeder == "reader" else corners[::-1]
        return self.core.get_noc_multicast_addr(*start, *end, address)

    def multicast(self, turn, address):
        """One sender, as in tt-metal's matmul: data, perhaps a flush, and the flag behind it."""
        design, core, others = self.design, self.core, len(self.team) - 1
        counts = design.counts and not design.sets_flag_once
        if self.rank:
            self.receive(turn, self.team[0], counts)
            return
        self.dram(turn, address)
        self.await_receivers(turn, others, counts)
        there = self.on_all(address)
        core.noc_async_write_multicast(address, there, self.size, others, design.linked)
        fence = "noc_async_writes_flushed" if design.linked else design.fence
        self.line("fence", fence, spare=self.next_ready_frees_the_source())
        if not design.sets_flag_once:
            self.line("set flag", "noc_semaphore_set", self.valid, turn + 1 if counts else 1)
        there = self.on_all(self.flag)
        self.line("signal", "noc_semaphore_set_multicast", self.valid, there, others)

    def rotating(self, turn, address):
        """The cores take turns to send, as in its sharded matmul, perhaps by loopback."""
        design, core, cores = self.design, self.core, len(self.team)
        if self.rank != turn % cores:
            self.receive(turn, self.team[turn % cores], counts=False)
            return
        source = core.get_write_ptr(STAGE) if design.loopback else address
        self.dram(turn, source)
        self.await_receivers(turn, cores - 1, counts=False)
        cast, dests = core.noc_async_write_multicast, cores - 1
        if design.loopback:
            cast, dests = core.noc_async_write_multicast_loopback_src, cores
        cast(source, self.on_all(address), self.size, dests, design.linked)
        self.line("set flag", "noc_semaphore_set", self.flag, 1, spare=self.flag_is_still_set())
        there = self.on_all(self.flag)
        self.line("signal", "noc_semaphore_set_multicast_loopback_src", self.flag, there, cores)
        sends = range(self.rank, design.turns, cores)
        ends = all((it + 1) % design.rounds == 0 for it in sends)
        spare = (ends and not design.loopback) * "the command's last barrier comes next"
        self.line("fence", design.fence, spare=spare)
        if design.fence == "noc_async_write_barrier":
            spare = "the barrier has waited for its own flag and block"
        self.line("wait for own flag", "noc_semaphore_wait", self.flag, 1, spare=spare)

    def flag_is_still_set(self):
        return bool(self.rank) * "the flag is still 1 from the round before"

    def broadcast(self):
        line = km.Broadcast(self.core, self.command)
        for block, turn in enumerate(self.turns):
            self.dawdle(turn)
            if line.sender():
                self.fetch(turn, line.reserve(block))
                self.line("cast", line.cast, block)
            else:
                self.line("arrive at block", line.arrive, block)
        self.line("finish", line.finish, spare=line.sender() * self.nothing_to_finish())

    def nothing_to_finish(self):
        design = self.design
        if design.commands == 1 and design.rounds % design.depth == 0:
            return "there is no padding to push, and no later command to reset the counts for"
        return ""


class Doubler(Kernel):
    def run(self):
        design, core, block = self.design, self.core, self.block
        wait, pop = core.cb_wait_front, core.cb_pop_front
        if design.feed == "broadcast":
            wait, pop = partial(km.broadcast_receive, core), partial(km.broadcast_done, core)
        steps = {
            "wait": partial(self.line, "compute's wait", wait, IN, block),
            "pop": partial(self.line, "compute's pop", pop, IN, block),
            "reserve": partial(self.line, "compute's reserve", "cb_reserve_back", OUT, block),
            "push": partial(self.line, "compute's push", "cb_push_back", OUT, block),
            "acquire": core.tile_regs_acquire,
            "commit": partial(self.line, "commit", "tile_regs_commit"),
            "regs": partial(self.line, "wait for registers", "tile_regs_wait"),
            "release": partial(self.line, "release", "tile_regs_release"),
            "math": lambda: [core.add_tiles(IN, IN, it, it, it) for it in range(block)],
            "pack": lambda: [core.pack_tile(it, OUT) for it in range(block)],
        }
        for _ in self.turns:
            for step in design.order:
                steps[step]()
        if design.feed == "broadcast":
            km.broadcast_end(core, IN, block, design.depth, design.rounds)


class Sink(Kernel):
    def run(self):
        design, core, block = self.design, self.core, self.block
        first = self.command.a2 * len(self.team) * design.rounds
        for step, turn in enumerate(self.turns):
            self.dawdle(turn + 1)
            slot = self.rank * design.rounds + step
            if design.ports:
                self.line("emit", km.emit, core, arrival(design), OUT, block, self.team[0], 0, slot)
            else:
                self.store(OUT, block, (first + slot) * block)
        if design.ports and not self.rank:
            self.store(SLOTS, arrival(design).pages, first * block)
        spare = ""
        if design.feeder == "reader":
            spare = "the writer's end of a command is a write barrier"
        elif design.fence == "noc_async_write_barrier" or (design.ports and self.rank):
            spare = "each of its writes has had a barrier"
        self.line("last barrier", "noc_async_write_barrier", spare=spare)

    def store(self, buffer, pages, first):
        core = self.core
        for tile in range(pages):
            if self.design.waits_by_tile or not tile:
                wanted = tile + 1 if self.design.waits_by_tile else pages
                self.line("wait", "cb_wait_front", buffer, wanted)
            address = core.get_read_ptr(buffer) + tile * TILE_BYTES
            core.noc_async_write_page(first + tile, core.accessor(self.command.a1), address)
        self.line("fence before pop", self.design.fence)
        self.line("pop", "cb_pop_front", buffer, pages)


def arrival(design):
    return km.Arrival(SLOTS, len(design.team) * design.rounds * design.block, design.block)


def broadcast_words(design, nocs, group):
    y, x = divmod(design.corner, 12)
    named = km.layout.broadcast_args(
        *(nocs.grid, nocs.panels, group, (x, y, design.columns, design.rows)),
        *("row" if design.rows == 1 else "column", int(design.feeder == "writer")),
        *(nocs.noc0, nocs.noc_xy, (0, IN, design.depth, design.block)),
    )
    fields = km.abi.struct_fields(km.abi.headers().device[-1], "BroadcastArgs")
    words = {core: [its[field] for field in fields] for core, its in named.items()}
    return lambda core: [words.get(core, [])] * 3


def execute(design, lines):
    """Run the program. Gives whether every result is right."""

    def kernel(kind):
        def body(core, command):
            if core.me() in design.team:
                kind(design, lines, core, command).run()

        if kind is Doubler:
            body.before = lambda core: (
                core.compute_kernel_hw_startup(IN, IN, OUT),
                core.add_init(IN, IN),
            )
        return each_command(body)

    team, block = design.team, design.block
    sink = "writer" if design.feeder == "reader" else "reader"
    kernels = {design.feeder: kernel(Feeder), "compute": kernel(Doubler), sink: kernel(Sink)}
    pages = {IN: design.depth * block, OUT: design.out_depth * block, STAGE: block}
    pages[SLOTS] = arrival(design).pages
    buffers = [km.Buffer(index, "bfloat16", pages=count) for index, count in pages.items()]
    shape = (design.commands, 1, design.rounds * block * 32, 32)
    tiles = np.random.default_rng(0).integers(1, 100, shape).astype(np.float32)
    expected = np.repeat(2 * tiles, len(team), axis=1).reshape(-1, 32)
    group = (team[0], team[-1] - team[0] + 1)
    with km.Session() as session:
        source = session.tensor(tiles.reshape(-1, 32), "bfloat16", "tile")
        target = session.tensor(np.zeros_like(expected), "bfloat16", "tile")
        is_broadcast = design.feed == "broadcast"
        args = broadcast_words(design, session.nocs(), group) if is_broadcast else None
        run = session.load(km.Program("drawn", kernels, buffers, args, semaphores=[0, 0, 0]))
        for number in range(design.commands):
            run.wait(run.submit(1, group, [source.address, target.address, number]))
        run.stop()
        return np.array_equal(target.read(), expected)
