from autograder import Right, Wrong

ANSWERS = [
    Wrong("atomic-bytes", "not once for each", edits={"(2 * parts + 2)": "4 * parts"}),
    Wrong("atomic-bytes", "as large as D", edits={", parts * size": ", size"}),
    Wrong("atomic-bytes", "4 bytes", edits={"4 * m": "2 * m"}),
    Wrong("atomic-flags", "wrong way round", edits={"MTE3_MTE2": "MTE2_MTE3"}),
    Wrong("atomic-flags", "MTE3 pipe reads total", edits={"MTE3_MTE2": "V_MTE2"}),
    Right("atomic-flags", edits={"MTE3_MTE2": "MTE3_S"}),
    Wrong("atomic-layer", "added twice", edits={"core.index == 0": "True"}),
    Wrong("atomic-layer", "bias is missing", edits={"matmul.set_bias(bias)": "pass"}),
    Wrong("atomic-layer", "Race", edits={'"add"': '"add" if core.index else None'}),
    Right("atomic-layer", edits={"core.index == 0": "core.index == 1"}),
    Wrong("atomic-best", "old values", edits={" if top > 0 else None": ""}),
    Wrong("atomic-best", "overwrote", edits={'"max"': "None"}),
    Wrong("atomic-best", "added up", edits={'"max"': '"add"'}),
    Wrong(
        "atomic-best",
        "start at rows [0, 1, 2]",
        edits={"0, a.shape[0], rows": "a.shape[0] // rows"},
    ),
    Wrong("atomic-best", "keep the larger", edits={'"max"': '"min"'}),
    Wrong("atomic-bytes", "travels twice", edits={"2 * parts": "parts"}),
    Wrong("atomic-layer", "same range of K", edits={"b[mine, :]": "b[:length, :]"}),
    Wrong("atomic-layer", "wrong axis", edits={"b[mine, :]": "b[:, mine]"}),
]
