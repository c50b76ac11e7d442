"""What a copier does to an answer, without changing what it computes."""

import ast
import builtins
import re

_OUTSIDE = {"np", "km", "ttnn", "LEFT", "RIGHT", "OUT", "matmul", "metal_matmul", *vars(builtins)}


def disguised(text, rng, is_rewritten=False):
    """Always renamed, reformatted and commented anew. Each other disguise has even odds."""
    if text.startswith("%%kernel"):
        return _cpp(text, rng)
    tree = ast.parse(text)
    if is_rewritten:
        one_formula_rewritten(tree, rng)
    for disguise in PYTHON:
        if disguise is renamed or rng.random() < 0.5:
            disguise(tree, rng)
    lines = ast.unparse(ast.fix_missing_locations(tree)).splitlines()
    return "\n".join(it + rng.choice(["", "", "  # my own idea", "\n"]) for it in lines)


def _all(tree, kind):
    return [it for it in ast.walk(tree) if isinstance(it, kind)]


def _replace(tree, change):
    class Changer(ast.NodeTransformer):
        def visit(self, node):
            return change(self.generic_visit(node))

    Changer().visit(tree)


def renamed(tree, rng):
    bound = {it.id for it in _all(tree, ast.Name) if isinstance(it.ctx, ast.Store)}
    bound |= {it.arg for it in _all(tree, ast.arg)} | {
        it.name for it in _all(tree, ast.FunctionDef)
    }
    new = {it: f"v{rng.randrange(10**6)}" for it in sorted(bound - _OUTSIDE)}
    for kind, field in ((ast.Name, "id"), (ast.arg, "arg"), (ast.FunctionDef, "name")):
        for node in _all(tree, kind):
            setattr(node, field, new.get(getattr(node, field), getattr(node, field)))


def docstrings_for_hints(tree, rng):
    for function in _all(tree, ast.FunctionDef):
        function.returns = None
        function.body.insert(0, ast.Expr(ast.Constant("Written by me.")))
    for parameter in _all(tree, ast.arg):
        parameter.annotation = None


def reordered(tree, rng):
    """Functions, and neighbouring calls that differ only in their buffer."""
    functions = [it for it in tree.body if isinstance(it, ast.FunctionDef)]
    tree.body = [it for it in tree.body if it not in functions]
    tree.body += rng.sample(functions, len(functions))
    for loop in _all(tree, ast.For):
        for at in range(len(loop.body) - 1):
            first, second = (ast.unparse(it).partition("(")[0] for it in loop.body[at : at + 2])
            if first == second and "." in first and "=" not in first:
                loop.body[at : at + 2] = loop.body[at + 1], loop.body[at]


def other_constants(tree, rng):
    def change(node):
        if isinstance(node, ast.Name) and node.id in ("LEFT", "RIGHT", "OUT"):
            return ast.Constant({"LEFT": 4, "RIGHT": 5, "OUT": 6}[node.id])
        return (
            ast.Name("SIDE", ast.Load())
            if isinstance(node, ast.Constant) and node.value == 32
            else node
        )

    _replace(tree, change)
    tree.body.insert(0, ast.parse("SIDE = 32").body[0])


def dead_code(tree, rng):
    dead = ["unused = 7 * 6", "if False:\n  print('here')", "calls = 0\ncalls += 1", "log = []"]
    dead += ["seen = list(range(3))\nseen.append(len(seen))"]
    for function in _all(tree, ast.FunctionDef):
        function.body[:0] = ast.parse(rng.choice(dead)).body
    tree.body += ast.parse(
        "def spare(x):\n  for i in range(x):\n    x += abs(i - 2)\n  return x"
    ).body


def keywords(tree, rng):
    for call in _all(tree, ast.Call):
        if getattr(call.func, "attr", "") == "tensor" and len(call.args) == 3:
            call.keywords += [ast.keyword("layout", call.args.pop())]
        call.keywords.reverse()


def operands_swapped(tree, rng):
    for node in _all(tree, ast.BinOp):
        if isinstance(node.op, ast.Add | ast.Mult):
            node.left, node.right = node.right, node.left
    for call in _all(tree, ast.Call):
        if getattr(call.func, "id", "") == "range" and len(call.args) == 1:
            call.args.insert(0, ast.Constant(0))


def temporaries(tree, rng):
    def change(node):
        match node:
            case ast.Expr(ast.Call(args=[ast.BinOp() as first, *_]) as call):
                call.args[0] = ast.Name("where", ast.Load())
                return [ast.Assign([ast.Name("where", ast.Store())], first), node]
        return node

    _replace(tree, change)


def one_loop_rewritten(tree, rng):
    loops = [
        it for it in _all(tree, ast.For) if re.fullmatch(r"range\([\w *]+\)", ast.unparse(it.iter))
    ]
    chosen = rng.choice(loops) if loops else None

    def change(node):
        if node is not chosen:
            return node
        name, stop = node.target.id, ast.unparse(node.iter.args[0])
        start, loop = ast.parse(f"{name} = 0\nwhile {name} < {stop}: {name} += 1").body
        loop.body[:0] = node.body
        return [start, loop]

    _replace(tree, change)


def one_formula_rewritten(tree, rng):
    """The report does not see through this one."""
    formulas = [it for it in _all(tree, ast.BinOp) if ast.unparse(it).endswith(" // 32")]
    for node in rng.sample(formulas, min(1, len(formulas))):
        node.op, node.right = ast.RShift(), ast.Constant(5)


PYTHON = [
    one_loop_rewritten,
    docstrings_for_hints,
    reordered,
    other_constants,
    dead_code,
    keywords,
]
PYTHON += [operands_swapped, temporaries, renamed]


def _cpp(text, rng):
    magic, include, code = text.split("\n", 2)
    for name in sorted(set(re.findall(r"(\w+) = ", code))):
        code = re.sub(rf"\b{name}\b", f"v{rng.randrange(10**6)}", code)
    for old, new in [
        (r"const uint32_t", "auto"),
        (r"\+\+(\w+)", r"\1 += 1"),
        (r"\) \{", ")\n{  /* mine */"),
        (r"(kernel_main\(\)\s*\{)", r"\1\n    int unused = 3;  // for later"),
        (r"(cb_\w+\(.*;)\n(\s*cb_\w+\(.*;)(?=\n\s*(noc|matmul))", r"\2 \1"),
    ]:
        code = re.sub(old, new, code) if rng.random() < 0.6 else code
    return f"{magic}\n{include}\n{code}"
