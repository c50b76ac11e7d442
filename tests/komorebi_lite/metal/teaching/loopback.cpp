// DRAM to DRAM, a page at a time, through a plain buffer in L1. A mover needs no #include.
void kernel_main() {
    const uint32_t scratch = get_arg_val<uint32_t>(0), pages = get_arg_val<uint32_t>(3);
    constexpr auto from_args = TensorAccessorArgs<0>();
    constexpr auto to_args = TensorAccessorArgs<from_args.next_compile_time_args_offset()>();
    const auto from = TensorAccessor(from_args, get_arg_val<uint32_t>(1), 2048);
    const auto to = TensorAccessor(to_args, get_arg_val<uint32_t>(2), 2048);
    for (std::uint32_t page = 0; page < pages; ++page) {
        noc_async_read_tile(page, from, scratch);
        noc_async_read_barrier();
        noc_async_write_tile(page, to, scratch);
        noc_async_write_barrier();
    }
}
