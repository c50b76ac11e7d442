from autograder import Right, Wrong
from autograder.lessons.stubs import solution_of
from course import COURSE

PLAIN = 'FORMAT, FIDELITY, PER_ROUND = "bfloat16", "HiFi4", 1\n'
SUBMIT = "run.wait(run.submit(1, group=(0, CORES), args=words))"

# Many cores, but a command for each layer, with `hidden` in DRAM between them.
TWO_COMMANDS = {SUBMIT: f"{SUBMIT}; {SUBMIT.replace('(1,', '(2,')}"}
THROUGH_DRAM = """
LAYERS = {1: (W1, B1), 2: (W2, B2)}

def network_reader(core):
    for command in core.commands():
        images, w1, b1, w2, b2, hidden, scores = command.args
        for buffer in LAYERS[command.handler]:
            fetch(core, buffer, {W1: w1, B1: b1, W2: w2, B2: b2}[buffer], 0, KEPT[buffer])
        for m in range(core.me(), Mt, command.count):
            if command.handler == 1:
                fetch(core, X, images, m * Kt, Kt)
            else:
                fetch(core, HIDDEN, hidden, m * Ht, Ht)

def network_compute(core):
    core.compute_kernel_hw_startup(X, W1, OUT, order=km.SrcOrder.Reverse)
    core.relu_tile_init()
    for command in core.commands():
        for _ in range(core.me(), Mt, command.count):
            hidden_strip(core, OUT) if command.handler == 1 else score_strip(core)
        for buffer in LAYERS[command.handler]:
            core.cb_pop_front(buffer, KEPT[buffer])

def network_writer(core):
    for command in core.commands():
        address, width = (command.a5, Ht) if command.handler == 1 else (command.a6, 1)
        tensor = core.accessor(address)
        for m in range(core.me(), Mt, command.count):
            core.cb_wait_front(OUT, width)
            for n in range(width):
                place = core.get_read_ptr(OUT) + n * tensor.page_bytes
                core.noc_async_write_page(m * width + n, tensor, place)
            core.noc_async_write_barrier()
            core.cb_pop_front(OUT, width)
"""

# Gold by another design, and only just: the reader fetches everything.
ONE_MOVER = {"{W1: w1, W2: w2}": "{B1: b1, W1: w1, W2: w2, B2: b2}", "{B1: b1, B2: b2}": "{}"}

# One session and one program, with a command for each layer.
HIDDEN_STAYS_IN_DRAM = """
def classify(images, w1, b1, w2, b2):
    Mt, Ht = -(-len(images) // 32), -(-len(b1) // 32)
    buffers = [km.Buffer(n, "bfloat16", pages=2) for n in (LEFT, RIGHT, BIAS, OUT)]
    kernels = {"reader": reader, "compute": compute, "writer": writer}
    arrays = [images, w1, np.tile(b1, (32, 1)), np.zeros((len(images), len(b1)))]
    arrays += [w2, np.tile(b2, (32, 1)), np.zeros((len(images), 10))]
    with km.Session() as session:
        tensors = [session.tensor(it, "bfloat16", "tile") for it in arrays]
        at = [it.address for it in tensors]
        run = session.load(km.Program("layers", kernels=kernels, buffers=buffers))
        run.wait(run.submit(1, group=(0, 1), args=[Mt, 2, Ht, *at[:4], 1]))
        run.wait(run.submit(1, group=(0, 1), args=[Mt, Ht, 1, *at[3:], 0]))
        run.stop()
        return tensors[-1].read()[: len(images), :10]
"""

AFTER_THE_CLOCK = """
class Late:
    def __init__(self, core):
        self.core = core
    def __getattr__(self, name):
        return getattr(self.core, name)
    def commands(self):
        return list(self.core.commands())

kernels = network_reader, network_compute, network_writer
network_reader, network_compute, network_writer = (lambda core, k=k: k(Late(core)) for k in kernels)
"""

OURS = """
def fast_classify(images, *weights):
    half = network.run(network.first_layer(30), digits.Weights(*weights), images)
    return half.tensors["hidden"].read() @ weights[2] + weights[3]
"""
PREVIOUS_STEP = next(
    solution_of(cell.text)
    for cell in COURSE.lesson_of("build-network").cells
    if (cell.role, cell.id) == ("answer", "build-network")
)
FIRST_LAYER, SECOND_LAYER = "matmul(images, w1, b1, True)", "matmul(hidden, w2, b2, False)"
BRONZE, SILVER, GOLD = (f"build-network-{it}" for it in ("bronze", "silver", "gold"))

ANSWERS = [
    Wrong("network-traffic", "its own copy", edits={"cores * for_each": "for_each"}),
    Wrong("network-traffic", "crosses twice", edits={"2 * Mt * Ht": "Mt * Ht"}),
    Wrong("network-traffic", "Writing the scores", edits={"Kt + Mt": "Kt"}),
    Right("build-network", code=HIDDEN_STAYS_IN_DRAM),
    Wrong("build-network", "should have no ReLU", edits={"b2, False": "b2, True"}),
    Wrong("build-network", "ReLU is missing", edits={"b1, True": "b1, False"}),
    Wrong("build-network", "holds w2", edits={SECOND_LAYER: "hidden @ w2 + b2"}),
    Wrong(
        "build-network",
        "Let the card apply ReLU",
        edits={FIRST_LAYER: "np.maximum(matmul(images, w1, b1, False), 0)"},
    ),
    Wrong("network-traffic", "Each further core", edits={"Ht + Ht + 1": "Ht + Ht + Ht"}),
    Wrong("build-network", "given b1 as its bias", edits={"w2, b2, False": "w2, b1, False"}),
    Wrong("build-network", "a tile of images", edits={"(hidden, w2": "(images, w2"}),
    Wrong("build-network", "not the digit", edits={SECOND_LAYER: f"{SECOND_LAYER}.argmax(1)"}),
    Wrong("build-network", "order matters", edits={"matmul(images, w1": "matmul(w1, images"}),
    Right(BRONZE, edits=TWO_COMMANDS, code=PLAIN + THROUGH_DRAM),
    Wrong(BRONZE, "was the host", code=OURS),
    Wrong(BRONZE, "Copy a tile of b2", edits={"core.copy_tile(B2, 0, 0)": ""}),
    Wrong(BRONZE, "32 equal rows", edits={", (32, 1))": ", (1, 1))"}),
    Wrong(BRONZE, "too coarse", edits={"bfp8_b": "bfp4_b"}),
    Wrong(BRONZE, "the tensor that the host reads", edits={"accessor(scores)": "accessor(hidden)"}),
    Wrong(
        BRONZE,
        "must fit there whole",
        edits={"HIDDEN: Ht, OUT": "HIDDEN: 2, OUT", "HIDDEN: Ht, W2": "HIDDEN: 2, W2"},
        code=PLAIN,
    ),
    Wrong(BRONZE, "down one column of w2", edits={"W2, k, k, 0": "W2, k, 0, 0"}),
    Wrong(BRONZE, "from row 0 of the input", edits={"first * Kt": "0"}),
    Wrong(BRONZE, "on 1 of the card's cores", code=f"{PREVIOUS_STEP}\nfast_classify = classify"),
    Wrong(BRONZE, "outside any command", code=AFTER_THE_CLOCK),
    Wrong(BRONZE, "down one column of w1", edits={"k * Ht + left + r": "(left + r) * Kt + k"}),
    Wrong(BRONZE, "of images was never read", edits={"first * Kt": "first"}),
    Wrong(
        BRONZE, "each register of a round", edits={"relu_tile(r)": "relu_tile(0) if r == 0 else 0"}
    ),
    Wrong(BRONZE, "write the same page", edits={"write_page(m,": "write_page(0,"}),
    Wrong(BRONZE, "one register several times", edits={"pack_tile(register": "pack_tile(0"}),
    Right(SILVER, code=PLAIN),
    Wrong(SILVER, "is written to DRAM", edits=TWO_COMMANDS, code=PLAIN + THROUGH_DRAM),
    Wrong(SILVER, "on 8 of the card's cores", code=PLAIN + "CORES = 8"),
    Right(GOLD, edits=ONE_MOVER),
    Wrong(GOLD, "Over budget", code=PLAIN),
    # Gold, less one idea: small tiles, low fidelity, many cores, and fusing.
    Wrong(GOLD, "fewer bytes", edits={"bfp8_b": "bfloat16"}),
    Wrong(GOLD, "at HiFi4", edits=ONE_MOVER | {"LoFi": "HiFi4"}),
    Wrong(GOLD, "on 15 of the card's cores", code="CORES = 15"),
    Wrong(GOLD, "is written to DRAM", edits=TWO_COMMANDS, code=THROUGH_DRAM),
    Wrong(GOLD, "inits", edits=ONE_MOVER, code="PER_ROUND = 1"),
    Wrong(GOLD, "writer fetched nothing", edits=ONE_MOVER, code="PER_ROUND = 1"),
    Wrong(GOLD, "round trip", edits={"    core.noc_async_read_b": "        core.noc_async_read_b"}),
    Wrong("build-network", "store them unchanged", edits={"matmul(images,": "matmul(images / 16,"}),
]
