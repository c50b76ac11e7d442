"""The movers' part of the table of calls."""

_SEMAPHORE = "volatile uint32_t* l1_address"
_MULTICAST = "uint32_t l1_address, uint64_t multicast_address"

DATAFLOW_CALLS: dict[str, list[str]] = {
    "api/dataflow/dataflow_api.h": [
        "uint32_t get_write_ptr(uint32_t buffer)",
        "uint32_t get_read_ptr(uint32_t buffer)",
        "bool cb_pages_reservable_at_back(uint32_t buffer, uint32_t pages)",
        "bool cb_pages_available_at_front(uint32_t buffer, uint32_t pages)",
        *(
            f"void noc_async_{way}_{unit}(uint32_t page, Accessor accessor, uint32_t l1_address)"
            for way in ("read", "write")
            for unit in ("page", "tile")
        ),
        "void noc_async_read_barrier()",
        "void noc_async_write_barrier()",
        "void noc_async_writes_flushed()",
        "void noc_async_atomic_barrier()",
        "uint64_t get_noc_addr(uint32_t x, uint32_t y, uint32_t l1_address)",
        "uint64_t get_noc_multicast_addr(uint32_t x0, uint32_t y0, uint32_t x1, uint32_t y1, "
        "uint32_t l1_address)",
        "void noc_async_read(uint64_t noc_address, uint32_t l1_address, uint32_t size)",
        "void noc_async_write(uint32_t l1_address, uint64_t noc_address, uint32_t size)",
        "void noc_semaphore_set_remote(uint32_t l1_address, uint64_t noc_address)",
        *(
            f"void {name}{suffix}({_MULTICAST}, {size}uint32_t dests, bool linked = false)"
            for name, size in [
                ("noc_async_write_multicast", "uint32_t size, "),
                ("noc_semaphore_set_multicast", ""),
            ]
            for suffix in ("", "_loopback_src")
        ),
        "uint32_t get_semaphore(uint32_t index)",
        f"void noc_semaphore_set({_SEMAPHORE}, uint32_t value)",
        f"void noc_semaphore_wait({_SEMAPHORE}, uint32_t value)",
        f"void noc_semaphore_wait_min({_SEMAPHORE}, uint32_t value)",
        "void noc_semaphore_inc(uint64_t noc_address, uint32_t amount)",
    ],
}
