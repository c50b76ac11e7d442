// One row of the output, a tile a core. Core 0 reads each tile of A and multicasts it.
#include "matmul.h"

void kernel_main() {
    km::Reader core;
    const uint32_t ready = get_semaphore(0), arrived = get_semaphore(1);
    core.run([&](const km_command_t& command) {
        const uint32_t Kt = command.a1, Nt = command.a2, me = core.me();
        const auto a = TensorAccessor(TensorAccessorArgs<0>(), command.a3);
        const auto b = TensorAccessor(TensorAccessorArgs<2>(), command.a4);
        const auto others = [&](uint32_t at) { return get_noc_multicast_addr(2, 2, Nt, 2, at); };
        for (uint32_t k = 0; k < Kt; ++k) {
            cb_reserve_back(kLeft, 1);
            cb_reserve_back(kRight, 1);
            const uint32_t page = get_write_ptr(kLeft);
            noc_async_read_page(k * Nt + me, b, get_write_ptr(kRight));
            if (me == 0) noc_async_read(a.get_noc_addr(k), page, get_tile_size(kLeft));
            noc_async_read_barrier();
            if (me == 0) {
                noc_semaphore_wait(km::l1(ready), Nt - 1);
                noc_semaphore_set(km::l1(ready), 0);
                noc_async_write_multicast(page, others(page), get_tile_size(kLeft), Nt - 1);
                noc_semaphore_set(km::l1(arrived), 1);
                noc_semaphore_set_multicast(arrived, others(arrived), Nt - 1);
                noc_async_write_barrier();
            } else {
                noc_semaphore_set(km::l1(arrived), 0);
                noc_semaphore_inc(core.core_noc(0, ready), 1);
                noc_semaphore_wait(km::l1(arrived), 1);
            }
            cb_push_back(kLeft, 1);
            cb_push_back(kRight, 1);
        }
    });
}
