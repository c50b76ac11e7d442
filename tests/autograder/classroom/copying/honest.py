"""Generated honest answers to lesson 25's matmul and lesson 41's kernels.

Each student makes every choice alone, at random. The first option is the published solution's, and
the likeliest, since the lessons lead to it. All keep the usual names, so names tell nothing.
"""

import textwrap


class Student:
    def __init__(self, rng):
        self.rng = rng

    def pick(self, *options):
        """The first is twice as likely as each of the others."""
        return self.rng.choices(options, [2] + [1] * (len(options) - 1))[0]

    def matmul(self):
        sizes = self.pick("Mt Kt Nt", "Mt Nt Kt")
        addresses = self.pick("a b out", "out a b")
        self.words = self.pick(f"{sizes} {addresses}", f"{addresses} {sizes}").split()
        self.helpers, self.is_by_strip = [], self.pick(False, False, True)
        parts = [self._reader(), self._compute(), self._writer(), self._host()]
        return "\n\n\n".join(self.helpers + parts)

    def _kernel(self, name, body, needs, first=""):
        unpacked = self.pick(
            f"{', '.join(self.words)} = command.args",
            "\n".join(f"{it} = command.args[{self.words.index(it)}]" for it in needs.split()),
            "\n".join(f"{it} = command.a{self.words.index(it)}" for it in needs.split()),
        )
        loop = under("for command in core.commands():", unpacked, body)
        return under(f"def {name}(core):", first, loop)

    def _helper(self, heading, body):
        self.helpers.append(under(f"def {heading}:", body))
        return heading

    def _each_tile(self, body):
        return self.pick(
            under("for m in range(Mt):", under("for n in range(Nt):", body)),
            under("for tile in range(Mt * Nt):", "m, n = divmod(tile, Nt)", body),
            under("for tile in range(Mt * Nt):", "m = tile // Nt\nn = tile % Nt", body),
            under("for m, n in np.ndindex(Mt, Nt):", body),
        )

    def _reader(self):
        def read(page, address, buffer, offset=""):
            place = f"core.get_write_ptr({buffer}){offset}"
            return f"core.noc_async_read_page({page}, core.accessor({address}), {place})"

        def fetched(count, *reads, buffers=("LEFT", "RIGHT")):
            before = [f"core.cb_reserve_back({it}, {count})" for it in buffers]
            after = [f"core.cb_push_back({it}, {count})" for it in buffers]
            return "\n".join([*before, *reads, "core.noc_async_read_barrier()", *after])

        pages = [("m * Kt + k", "a", "LEFT"), ("k * Nt + n", "b", "RIGHT")]
        way = "strip" if self.is_by_strip else self.pick("both", "each", "helper", "table", "steps")
        if way == "strip":
            offset = self.pick(" + k * 2048", " + k * core.accessor(a).page_bytes")
            body = fetched("Kt", under("for k in range(Kt):", *(read(*it, offset) for it in pages)))
        elif way == "steps":
            step = fetched(1, read("i", "a", "LEFT"), read("j", "b", "RIGHT"))
            body = "i, j = m * Kt, n\n" + under("for k in range(Kt):", step, "i += 1\nj += Nt")
        else:
            one = fetched(1, read("page", "address", "buffer"), buffers=["buffer"])
            step = {
                "both": fetched(1, *(read(*it) for it in pages)),
                "each": "\n".join(fetched(1, read(*it), buffers=it[2:]) for it in pages),
                "helper": "\n".join(f"fetch(core, {', '.join(it)})" for it in pages),
                "table": under(
                    "for page, address, buffer in ((m * Kt + k, a, LEFT), (k * Nt + n, b, RIGHT)):",
                    one,
                ),
            }[way]
            if way == "helper":
                self._helper("fetch(core, page, address, buffer)", one)
            body = under("for k in range(Kt):", step)
        return self._kernel("reader", self._each_tile(body), "Mt Kt Nt a b")

    def _compute(self):
        count, at = ("Kt", "k") if self.is_by_strip else (1, 0)
        wait, pop = (
            f"core.cb_{it}_front(LEFT, {count})\ncore.cb_{it}_front(RIGHT, {count})"
            for it in ("wait", "pop")
        )
        product = f"core.matmul_tiles(LEFT, RIGHT, {at}, {at}, 0)"
        steps = under("for k in range(Kt):", wait, product, pop)
        if self.is_by_strip:
            steps = "\n".join([wait, under("for k in range(Kt):", product), pop])
        pack = ["cb_reserve_back(OUT, 1)", "tile_regs_wait()", "pack_tile(0, OUT)"]
        pack += ["tile_regs_release()", "cb_push_back(OUT, 1)"]
        pack = "\n".join(f"core.{it}" for it in pack)
        pack = self._helper("pack(core)", pack) if self.pick(False, False, True) else pack
        body = f"core.tile_regs_acquire()\n{steps}\ncore.tile_regs_commit()\n{pack}"
        body = self._helper("one_tile(core, Kt)", body) if self.pick(False, True) else body
        body = self.pick(under("for tile in range(Mt * Nt):", body), self._each_tile(body))
        start = "core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)"
        init = "core.matmul_init(LEFT, RIGHT)"
        first, body = self.pick((f"{start}\n{init}", body), (start, f"{init}\n{body}"))
        return self._kernel("compute", body, "Mt Kt Nt", first)

    def _writer(self):
        body = """core.cb_wait_front(OUT, 1)
core.noc_async_write_page(page, core.accessor(out), core.get_read_ptr(OUT))
core.noc_async_write_barrier()
core.cb_pop_front(OUT, 1)"""
        body = self.pick(
            under("for page in range(Mt * Nt):", body),
            self._each_tile(f"page = m * Nt + n\n{body}"),
            "page = 0\n" + under("while page < Mt * Nt:", body, "page += 1"),
        )
        return self._kernel("writer", body, "Mt Nt out")

    def _sizes(self):
        sizes = self.pick(
            "(M, K), N = a.shape, b.shape[1]",
            "M, K = a.shape\nK, N = b.shape",
            "M, K, N = len(a), len(b), len(b[0])",
        )
        tiles = self.pick(
            "Mt, Kt, Nt = M // 32, K // 32, N // 32",
            "Mt, Kt, Nt = (size // 32 for size in (M, K, N))",
            "Mt, Kt, Nt = int(M / 32), int(K / 32), int(N / 32)",
        )
        return f"{sizes}\n{tiles}"

    def _host(self):
        buffer = f'km.Buffer(@, "bfloat16", pages={"Kt" if self.is_by_strip else self.pick(2, 4)})'
        buffers = self.pick(
            f"[{buffer.replace('@', 'index')} for index in (LEFT, RIGHT, OUT)]",
            f"[{', '.join(buffer.replace('@', it) for it in ('LEFT', 'RIGHT', 'OUT'))}]",
        )
        kernels = self.pick(
            '{"reader": reader, "compute": compute, "writer": writer}',
            "dict(reader=reader, compute=compute, writer=writer)",
        )
        zeros = self.pick(
            "np.zeros((M, N))", "np.zeros((32 * Mt, 32 * Nt))", "np.zeros((M, N), np.float32)"
        )
        tensor = 'session.tensor({}, "bfloat16", "tile")'.format
        tensors = self.pick(
            f"A = {tensor('a')}\nB = {tensor('b')}\nout = {tensor(zeros)}",
            f"A, B, out = [{tensor('it')} for it in (a, b, {zeros})]",
        )
        sent = {"a": "A.address", "b": "B.address", "out": "out.address"}
        words = ", ".join(sent.get(it, it) for it in self.words)
        run = f"run = session.load(program)\nevent = run.submit(1, group=(0, 1), args=[{words}])"
        card = under("with km.Session() as session:", tensors, run, "run.wait(event)\nrun.stop()")
        program = f'program = km.Program("matmul", kernels={kernels}, buffers={buffers})'
        return under("def matmul(a, b):", self._sizes(), program, card, "    return out.read()")

    def any_shape(self, start):
        """Lesson 26 asks for two small edits of the matmul that it puts into the cell."""
        rounded = self.pick("-(-{0} // 32)", "({0} + 31) // 32", "int(np.ceil({0} / 32))").format
        for size in ("M", "K", "N", "size"):
            start = start.replace(f"int({size} / 32)", f"{size} // 32")
            start = start.replace(f"{size} // 32", rounded(size))
        return start.replace("out.read()", self.pick("out.read()[:M, :N]", "out.read()[0:M, 0:N]"))

    def metal(self):
        """Lesson 41's three C++ kernels, and their host."""
        is_alike = self.pick(False, True)
        sizes = self.pick("Mt Kt Nt", "Mt Nt Kt")
        everything = self.pick(f"{sizes} a b out", f"a b out {sizes}")
        words = [
            everything.removesuffix(" out").replace("out ", ""),
            self.pick("tiles Kt", "Kt tiles", sizes),
            self.pick("tiles out", "out tiles", "Mt Nt out", "out Mt Nt"),
        ]
        words = [everything] * 3 if is_alike else words
        kernels = zip(
            (self._cpp_reader(), self._cpp_compute(words[1]), self._cpp_writer(words[2])),
            words,
            strict=True,
        )
        cells = []
        for (name, header, body), own in kernels:
            got = [
                f"uint32_t {it} = get_arg_val<uint32_t>({at});" for at, it in enumerate(own.split())
            ]
            got += ["uint32_t tiles = Mt * Nt;"] * ("tiles" not in own)
            top = f'%%kernel {name}\n#include "api/{header}.h"\n'
            top += "constexpr uint32_t LEFT = 0, RIGHT = 1, OUT = 16;"
            cells.append(f"{top}\n{under('void kernel_main() {', *got, body)}\n}}")
        return [*cells, self._metal_host(words)]

    def _cpp_loop(self, name, stop, body):
        return under(f"for (uint32_t {name} = 0; {name} < {stop}; {name}++) {{", body) + "\n}"

    def _cpp_reader(self):
        reads = [("m * Kt + k", "A", "LEFT"), ("k * Nt + n", "B", "RIGHT")]
        one = "cb_reserve_back({2}, 1);\nnoc_async_read_page({0}, {1}, get_write_ptr({2}));\n"
        push = "noc_async_read_barrier();\ncb_push_back({2}, 1);\n"
        step = "".join((one + push).format(*it) for it in reads)
        walking = "".join((one + push).format(*it) for it in [("i", "A", 0), ("j", "B", 1)])
        steps = self.pick(
            self._cpp_loop("k", "Kt", step),
            "uint32_t i = m * Kt, j = n;\n" + self._cpp_loop("k", "Kt", f"{walking}i++;\nj += Nt;"),
            f"uint32_t k = 0;\n{under('while (k < Kt) {', step, 'k++;')}\n}}",
        )
        tiles = self.pick(
            self._cpp_loop("m", "Mt", self._cpp_loop("n", "Nt", steps)),
            self._cpp_loop("t", "Mt * Nt", f"uint32_t m = t / Nt, n = t % Nt;\n{steps}"),
        )
        accessors = """constexpr auto first = TensorAccessorArgs<0>();
constexpr auto second = TensorAccessorArgs<first.next_compile_time_args_offset()>();
const auto A = TensorAccessor(first, a);
const auto B = TensorAccessor(second, b);"""
        return "my_reader", "dataflow/dataflow_api", f"{accessors}\n{tiles}"

    def _cpp_tiles(self, words, body):
        flat = self._cpp_loop("t", "tiles", body)
        rows = self._cpp_loop(
            "m", "Mt", self._cpp_loop("n", "Nt", f"uint32_t t = m * Nt + n;\n{body}")
        )
        down = under("for (uint32_t t = 0; tiles > 0; tiles--) {", body, "t++;") + "\n}"
        return self.pick(flat, rows, down) if "Mt" in words else self.pick(flat, down)

    def _cpp_compute(self, words):
        step = """cb_wait_front(LEFT, 1);\ncb_wait_front(RIGHT, 1);
matmul_tiles(LEFT, RIGHT, 0, 0, 0);\ncb_pop_front(LEFT, 1);\ncb_pop_front(RIGHT, 1);"""
        body = f"""tile_regs_acquire();\n{self._cpp_loop("k", "Kt", step)}\ntile_regs_commit();
cb_reserve_back(OUT, 1);\ntile_regs_wait();\npack_tile(0, OUT);\ntile_regs_release();
cb_push_back(OUT, 1);"""
        start = "compute_kernel_hw_startup<SrcOrder::Reverse>(LEFT, RIGHT, OUT);"
        loop = self._cpp_tiles(words, body)
        return "my_compute", "compute/matmul", f"{start}\nmatmul_init(LEFT, RIGHT);\n{loop}"

    def _cpp_writer(self, words):
        body = """cb_wait_front(OUT, 1);\nnoc_async_write_page(t, C, get_read_ptr(OUT));
noc_async_write_barrier();\ncb_pop_front(OUT, 1);"""
        accessor = "const auto C = TensorAccessor(TensorAccessorArgs<0>(), out);"
        return "my_writer", "dataflow/dataflow_api", f"{accessor}\n{self._cpp_tiles(words, body)}"

    def _metal_host(self, words):
        sent = {"a": "A.buffer_address()", "b": "B.buffer_address()", "out": "C.buffer_address()"}
        lists = [", ".join(sent.get(it, it) for it in own.split()) for own in words]
        fixed = self.pick(
            "[w for it in @ for w in ttnn.TensorAccessorArgs(it).get_compile_time_args()]",
            "sum((ttnn.TensorAccessorArgs(it).get_compile_time_args() for it in @), [])",
        )
        one = f"""args = ttnn.RuntimeArgs()\nargs[0][0] = {{words}}
kernels.append(ttnn.KernelDescriptor(kernel_source={{source}}, core_ranges=cores,
    compile_time_args={fixed.replace("@", "{tensors}")}, runtime_args=args, config={{config}}))"""
        fields = ("source", "config", "words", "tensors")
        rows = [
            (f"my_{role}", f"ttnn.{role.title()}ConfigDescriptor()", f"[{own}]", tensors)
            for role, own, tensors in zip(
                ("reader", "compute", "writer"), lists, ("[A, B]", "[]", "[C]"), strict=True
            )
        ]
        general, calls = (
            one.format(**{it: it for it in fields}),
            [f"({', '.join(it)})" for it in rows],
        )
        kernels = self.pick(
            "\n".join(
                [under(f"def add({', '.join(fields)}):", general), *(f"add{it}" for it in calls)]
            ),
            under(f"for {', '.join(fields)} in [{', '.join(calls)}]:", general),
            "\n".join(one.format(**dict(zip(fields, it, strict=True))) for it in rows),
        )
        page = (
            "ttnn.CBFormatDescriptor(buffer_index=index, data_format=ttnn.bfloat16, page_size=2048)"
        )
        buffer = (
            f"ttnn.CBDescriptor(total_size=4096, core_ranges=cores, format_descriptors=[{page}])"
        )
        buffers = self.pick(
            f"def buffer(index):\n    return {buffer}\ncbs = [buffer(it) for it in (0, 1, 16)]",
            f"cbs = [{buffer} for index in (0, 1, 16)]",
            f"cbs = []\nfor index in (0, 1, 16):\n    cbs.append({buffer})",
        )
        return under(
            "def metal_matmul(a, b):",
            self._sizes(),
            "tiles = Mt * Nt\ndevice = ttnn.open_device(device_id=0)",
            self.pick(
                "A, B = to_card(device, a), to_card(device, b)\n"
                "C = to_card(device, np.zeros((M, N)))",
                "A, B, C = [to_card(device, it) for it in (a, b, np.zeros((M, N)))]",
            ),
            "corner = ttnn.CoreCoord(0, 0)",
            "cores = ttnn.CoreRangeSet([ttnn.CoreRange(corner, corner)])",
            f"kernels = []\n{kernels}\n{buffers}",
            "program = ttnn.ProgramDescriptor(kernels=kernels, semaphores=[], cbs=cbs)",
            "ttnn.generic_op([A, B, C], program)\nresult = from_card(C)",
            "ttnn.close_device(device)\nreturn result",
        )


def under(heading, *blocks):
    return "\n".join([heading, *(textwrap.indent(it, "    ") for it in blocks if it)])
