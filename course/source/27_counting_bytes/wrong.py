from autograder import Right, Wrong

BARRIER = "core.noc_async_read_barrier()"
READ_B = "core.noc_async_read_page(k * Nt + n,"

ANSWERS = [
    Wrong("bytes-traffic", "writes are traffic too", edits={" + Mt * Nt * out_bytes": ""}),
    Wrong("bytes-traffic", "each tile once", edits={"2 * Mt * Kt * Nt": "(Mt * Kt + Kt * Nt)"}),
    Wrong("bytes-traffic", "round up", edits={"(size + 31)": "size"}),
    Wrong("bytes-diagnose", "banks' 376", edits={"min(61 * cores, 376)": "(61 * cores)"}),
    Wrong("bytes-diagnose", "links carry", edits={"min(61 * cores, 376)": "376"}),
    Wrong("bytes-diagnose", "should give", edits={"products / cores": "products"}),
    Wrong("bytes-fewer-barriers", "Over budget", edits={f"    {BARRIER}": f"        {BARRIER}"}),
    Wrong("bytes-fewer-barriers", "overwrites", edits={" + k * 2048": ""}),
    Wrong("bytes-fewer-barriers", "barrier", edits={BARRIER: ""}),
    Wrong("bytes-fewer-barriers", "calls yourself", code="patient_reader = naive.reader"),
    Right(
        "bytes-fewer-barriers",
        edits={f"    {READ_B}": f"{BARRIER}\n            for k in range(Kt): {READ_B}"},
    ),
]
