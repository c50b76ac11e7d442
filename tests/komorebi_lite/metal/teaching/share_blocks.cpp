// For each step of K, two tiles of A along a row of cores and two of B down a column.
// Compile-time words 0 and 1 say whether this core sends each.
#include "api/dataflow/dataflow_api.h"
#include "hostdevcommon/common_values.hpp"

template <uint32_t cb> void share(uint32_t step) {
    auto arg = [](int n) { return get_arg_val<uint32_t>(1 + 11 * cb + n); };
    const uint32_t ready = get_semaphore(2 * cb), sent = get_semaphore(2 * cb + 1);
    auto word = [](uint32_t at) { return reinterpret_cast<volatile tt_l1_ptr uint32_t*>(at); };
    cb_reserve_back(cb, 2);
    if constexpr (get_compile_time_arg_val(cb)) {
        const uint32_t block = get_write_ptr(cb), others = arg(4);
        const InterleavedAddrGenFast<true> tiles{arg(0), 2048, get_dataformat(cb)};
        for (uint32_t n = 0; n < 2; ++n) {
            noc_async_read_tile(arg(1) + step * arg(2) + n * arg(3), tiles, block + n * 2048);
        }
        noc_async_read_barrier();
        noc_semaphore_wait(word(ready), others);
        noc_semaphore_set(word(ready), 0);
        const uint64_t all = get_noc_multicast_addr(arg(7), arg(8), arg(9), arg(10), 0);
        noc_async_write_multicast(block, all | block, 4096, others);
#ifdef ARCH_BLACKHOLE
        noc_async_writes_flushed();
#endif
        noc_semaphore_set_multicast(sent, all | sent, others);
    } else {
        noc_semaphore_set(word(sent), INVALID);
        noc_semaphore_inc(get_noc_addr(arg(5), arg(6), ready), 1);
        noc_semaphore_wait(word(sent), VALID);
    }
    cb_push_back(cb, 2);
}

void kernel_main() {
    for (int cb = 0; cb < 2; ++cb) *(volatile uint32_t*)get_semaphore(2 * cb + 1) = VALID;
    for (uint32_t step = 0; step < get_arg_val<uint32_t>(0); ++step) {
        share<0>(step);
        share<1>(step);
    }
}
