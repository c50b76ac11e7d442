from autograder import Right, Wrong

ANSWERS = [
    Wrong("cube-widest", "4 bytes", edits={"* 4 * 2": "* 2 * 2"}),
    Wrong("cube-widest", "two blocks", edits={"* 2 * 2": "* 2", "* 4 * 2": "* 4"}),
    Wrong("cube-widest", "multiple of 16", edits={" // 16 * 16": ""}),
    Wrong("cube-widest", "fit in L0A", edits={"return 0": "pass"}),
    Wrong("cube-transfers", "all of it fits", edits={"slots_a >= down * deep": "slots_a >= deep"}),
    Wrong("cube-transfers", "one column", edits={"slots_b >= deep": "slots_b >= deep * across"}),
    Wrong("cube-two-cores", "this core's own", edits={"b_t[mine, :]": "b_t[:half]"}),
    Wrong("cube-two-cores", "call's `transpose`", edits={", transpose=True": ""}),
    Wrong("cube-two-cores", "Race", edits={"c[:, mine]": "c[:, :half]"}),
    Wrong("cube-two-cores", "end()", edits={"matmul.end()": ""}),
    Wrong("cube-tune", "takes 16", edits={": 16": ": 15"}),
    Wrong("cube-tune", "take turns", edits={'"db_l0b": 2': '"db_l0b": 1'}),
    Wrong("cube-tune", "L0C holds", edits={'"base_m": 128': '"base_m": 192'}),
    Right(
        "cube-tune",
        code="settings |= dict(base_k=128, step_ka=8, step_kb=1, depth_a1=8, depth_b1=2, "
        "iterate_order=1)",
    ),
    Wrong("cube-tune", "larger base_n", edits={'"base_n": 128': '"base_n": 64'}),
    Wrong("cube-tune", "MTE1 alone", edits={'"base_m": 128': '"base_m": 32'}),
    Wrong("cube-widest", "fill L0A exactly", edits={"> operand": ">= operand"}),
    Wrong("cube-widest", "L0B is the limit", edits={"(base_k * 2 * 2)": "(base_m * 2 * 2)"}),
    Wrong("cube-transfers", "More slots", edits={">=": "=="}),
    Wrong("cube-transfers", "deep x across", edits={"= deep * across": "= deep"}),
    Wrong("cube-two-cores", "cut along K", edits={"b_t[mine, :]": "b_t[:, mine]"}),
    Wrong("cube-two-cores", "Cut the target", edits={"c[:, mine]": "c"}),
    Wrong("cube-two-cores", "do not halve", edits={"c.shape[1] // 2": "tiling.single_core_n // 2"}),
]
