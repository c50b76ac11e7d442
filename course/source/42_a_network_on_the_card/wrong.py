from autograder import Right, Wrong

PLAIN = 'FORMAT, FIDELITY, PER_ROUND = "bfloat16", "HiFi4", 1\n'
ONE_CORE = PLAIN + "CORES = 1"

# Many cores, but a command for each layer, with `hidden` in DRAM between them.
BRONZE = (
    PLAIN
    + """
LAYERS = {1: (W1, B1), 2: (W2, B2)}

def my_reader(core):
    for command in core.commands():
        job = Job(*command.args)
        addresses = {W1: job.w1, B1: job.b1, W2: job.w2, B2: job.b2}
        for buffer in LAYERS[command.handler]:
            fetch(core, buffer, addresses[buffer], 0, KEPT[buffer])
        for m in grid.part(Mt, core.me(), command.count):
            if command.handler == 1:
                fetch(core, X, job.images, m * Kt, Kt)
            else:
                fetch(core, HIDDEN, job.hidden, m * Ht, Ht)

def my_compute(core):
    core.compute_kernel_hw_startup(X, W1, OUT, order=km.SrcOrder.Reverse)
    core.relu_tile_init()
    for command in core.commands():
        for _ in grid.part(Mt, core.me(), command.count):
            hidden_strip(core, OUT) if command.handler == 1 else score_strip(core)
        for buffer in LAYERS[command.handler]:
            core.cb_pop_front(buffer, KEPT[buffer])

def my_writer(core):
    for command in core.commands():
        job = Job(*command.args)
        address, width = (job.hidden, Ht) if command.handler == 1 else (job.scores, 1)
        for m in grid.part(Mt, core.me(), command.count):
            store(core, OUT, address, m * width, width)

one_command = my_design

def my_design():
    return one_command()._replace(commands=[(1, CORES), (2, CORES)])
"""
)
SILVER = PLAIN

# Gold by another road: HiFi4, with the writer fetching half of the weights.
BOTH_MOVERS = {
    '"LoFi"': '"HiFi4"',
    "{B1: job.b1, W1: job.w1, W2: job.w2, B2: job.b2}": "{W1: job.w1}",
    "def my_writer(core: km.Writer) -> None:\n    for command in core.commands():": """
def my_writer(core):
    for command in core.commands():
        job = Job(*command.args)
        for buffer, address in {B1: job.b1, W2: job.w2, B2: job.b2}.items():
            fetch(core, buffer, address, 0, KEPT[buffer])""",
}

AFTER_THE_CLOCK = """
class Late:
    def __init__(self, core):
        self.core = core
    def __getattr__(self, name):
        return getattr(self.core, name)
    def commands(self):
        return list(self.core.commands())

kernels = my_reader, my_compute, my_writer
my_reader, my_compute, my_writer = (lambda core, k=k: k(Late(core)) for k in kernels)
"""

ANSWERS = [
    Wrong("network-traffic", "its own copy", edits={"cores * for_each": "for_each"}),
    Wrong("network-traffic", "crosses twice", edits={"2 * Mt * Ht": "Mt * Ht"}),
    Wrong("network-traffic", "Writing the scores", edits={"Kt + Mt": "Kt"}),
    Right("network-accuracy", code=ONE_CORE),
    Wrong("network-accuracy", "second layer's bias", edits={"core.copy_tile(B2, 0, 0)": ""}),
    Wrong("network-accuracy", "ReLU is missing", edits={"core.relu_tile(r)": ""}),
    Wrong("network-accuracy", "too coarse", edits={"bfp8_b": "bfp4_b"}),
    Wrong("network-accuracy", "still zero", edits={"scores, m, 1)": "hidden, m, 1)"}),
    Right("network-bronze", code=BRONZE),
    Wrong("network-bronze", "on 1 of the card's cores", code=ONE_CORE),
    Wrong("network-bronze", "outside any command", code=AFTER_THE_CLOCK),
    Right("network-silver", code=SILVER),
    Wrong("network-silver", "is written to DRAM", code=BRONZE),
    Wrong("network-silver", "on 8 of the card's cores", code=SILVER + "CORES = 8"),
    Right("network-gold", edits=BOTH_MOVERS),
    Wrong("network-gold", "Over budget", code=SILVER),
    # Gold, less one idea: small tiles, low fidelity, many cores, and fusing.
    Wrong("network-gold", "fewer bytes", edits={"bfp8_b": "bfloat16"}),
    Wrong("network-gold", "that many passes", edits={"LoFi": "HiFi4"}),
    Wrong("network-gold", "on 15 of the card's cores", code="CORES = 15"),
    Wrong("network-gold", "is written to DRAM", code=BRONZE.removeprefix(PLAIN)),
    Wrong("network-gold", "how many inits", code="PER_ROUND = 1"),
]
