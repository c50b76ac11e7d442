// Arguments 0 to 2 are three words in DRAM, and 3 to 5 their places in L1.
void kernel_main() {
    uint64_t far[3];
    uint32_t near[3];
    for (int n = 0; n < 3; ++n) {
        InterleavedAddrGen<true> word = {.bank_base_address = get_arg_val<uint32_t>(n), .page_size = 4};
        far[n] = word.get_noc_addr(0);
        near[n] = get_arg_val<uint32_t>(3 + n);
    }
    noc_async_read(far[0], near[0], 4);
    noc_async_read(far[1], near[1], 4);
    noc_async_read_barrier();
    uint32_t *a = (uint32_t*)near[0], *b = (uint32_t*)near[1];
    DPRINT << *a << " + " << *b << ENDL();
    *(uint32_t*)near[2] = *a + *b;
    noc_async_write(near[2], far[2], 4);
    noc_async_write_barrier();
}
