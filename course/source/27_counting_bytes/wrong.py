from autograder import Right, Wrong

BARRIER = "core.noc_async_read_barrier()"
READ_B = "core.noc_async_read_page(k * Nt + n,"

ANSWERS = [
    Wrong("bytes-traffic", "writes are traffic too", edits={" + Mt * Nt * out_bytes": ""}),
    Wrong("bytes-traffic", "each tile once", edits={"2 * Mt * Kt * Nt": "(Mt * Kt + Kt * Nt)"}),
    Wrong("bytes-traffic", "round up", edits={"(size + 31)": "size"}),
    Wrong("bytes-traffic", "after all its K steps", edits={"Nt * out": "Nt * Kt * out"}),
    Wrong("bytes-traffic", "fetches two tiles", edits={"2 * Mt": "Mt"}),
    Wrong("bytes-diagnose", "its own link", edits={"61 * cores": "61"}),
    Wrong(
        "bytes-diagnose",
        "not their sum",
        edits={"max(arithmetic, memory)": "(arithmetic + memory)"},
    ),
    Wrong("bytes-diagnose", "from 1 times", edits={"2 * max": "max"}),
    Wrong(
        "bytes-diagnose", "needs more time", edits={"arithmetic > memory": "arithmetic < memory"}
    ),
    Wrong("bytes-diagnose", "banks' 376", edits={"min(61 * cores, 376)": "(61 * cores)"}),
    Wrong("bytes-diagnose", "cannot speed it up", edits={"min(61 * cores, 376)": "376"}),
    Wrong("bytes-diagnose", "share the products", edits={"products / cores": "products"}),
    Wrong("bytes-fewer-barriers", "Over budget", edits={f"    {BARRIER}": f"        {BARRIER}"}),
    Wrong("bytes-fewer-barriers", "overwrites", edits={" + k * 2048": ""}),
    Wrong("bytes-fewer-barriers", "barrier", edits={BARRIER: ""}),
    Wrong("bytes-fewer-barriers", "should move by 3", edits={"m * Kt + k": "m + k"}),
    Wrong(
        "bytes-fewer-barriers", "pushed 1 before", edits={"push_back(LEFT, Kt": "push_back(LEFT, 1"}
    ),
    Wrong("bytes-fewer-barriers", "calls yourself", code="patient_reader = naive.reader"),
    Right(
        "bytes-fewer-barriers",
        edits={f"    {READ_B}": f"{BARRIER}\n            for k in range(Kt): {READ_B}"},
    ),
]
