from autograder import Wrong

BARRIER = "core.noc_async_read_barrier()"
FIRST_READ = "core.noc_async_read_page(page, source, address)"
LISTED = 'core.l1(core.get_write_ptr(LIST), "uint32", count)'

ANSWERS = [
    Wrong("read-column", "along a row", edits={"row * width + column": "row + column"}),
    Wrong("read-column", "not the count", edits={"row * width": "row * count"}),
    Wrong("read-column", "is for the consumer", edits={"get_write_ptr": "get_read_ptr"}),
    Wrong("read-column", "still in flight", edits={BARRIER: ""}),
    Wrong("read-repair-pair", "wait once", edits={FIRST_READ: f"{FIRST_READ}; {BARRIER}"}),
    Wrong("read-repair-pair", "1,024 bytes into", edits={"core.get_tile_size(IN)": "1024"}),
    Wrong(
        "read-repair-pair",
        "still in flight",
        edits={BARRIER: "", FIRST_READ: f"{FIRST_READ}; {BARRIER}"},
    ),
    Wrong("read-playlist", "still in flight", edits={f"{BARRIER}\n        for": "for"}),
    Wrong("read-playlist", "place in the list", edits={LISTED: "range(count)"}),
    Wrong("read-column", "does not call it", edits={BARRIER: BARRIER[:-2]}),
    Wrong("read-column", "Take `count` tiles", edits={"range(count)": "range(count - 1)"}),
    Wrong("read-playlist", "a view of one word", edits={', "uint32", count': ""}),
    Wrong("read-repair-pair", "does not move until", edits={"core.get_tile_size(IN)": "0"}),
    Wrong(
        "read-playlist",
        "not in that tensor",
        edits={"accessor(source_address)": "accessor(list_address)"},
    ),
    Wrong("read-playlist", "was read as", edits={'"uint32", count': '"uint16", count'}),
]
