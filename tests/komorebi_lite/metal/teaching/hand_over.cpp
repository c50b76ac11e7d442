// A tile from one core's buffer 0 to the other's buffer 16. Its arguments: the other's x and y.
#include "api/dataflow/dataflow_api.h"

void kernel_main() {
    const uint32_t x = get_arg_val<uint32_t>(0), y = get_arg_val<uint32_t>(1);
    const uint32_t flag = get_semaphore(0);
    auto* mine = reinterpret_cast<volatile tt_l1_ptr uint32_t*>(flag);
    if constexpr (get_compile_time_arg_val(0)) {
        noc_semaphore_wait(mine, 1);
        noc_semaphore_set(mine, 0);
        cb_wait_front(0, 1);
        noc_async_write(get_read_ptr(0), get_noc_addr(x, y, get_write_ptr(16)), get_tile_size(0));
        noc_async_write_barrier();
        noc_semaphore_inc(get_noc_addr(x, y, flag), 1);
        noc_async_atomic_barrier();
        cb_pop_front(0, 1);
    } else {
        cb_reserve_back(16, 1);
        noc_semaphore_inc(get_noc_addr(x, y, flag), 1);
        noc_async_atomic_barrier();
        noc_semaphore_wait(mine, 1);
        cb_push_back(16, 1);
    }
}
