#include "matmul.h"

void kernel_main() {
    km::Reader core;
    core.run([&](const km_command_t& command) {
        const uint32_t Kt = command.a1, Nt = command.a2;
        const auto a = TensorAccessor(TensorAccessorArgs<0>(), command.a3);
        const auto b = TensorAccessor(TensorAccessorArgs<2>(), command.a4);
        const auto [start, tiles] = share_of(command, core.me());
        for (uint32_t tile = start; tile < start + tiles; ++tile) {
            for (uint32_t k = 0; k < Kt; ++k) {
                cb_reserve_back(kLeft, 1);
                cb_reserve_back(kRight, 1);
                noc_async_read_page(tile / Nt * Kt + k, a, get_write_ptr(kLeft));
                noc_async_read_page(k * Nt + tile % Nt, b, get_write_ptr(kRight));
                noc_async_read_barrier();
                cb_push_back(kLeft, 1);
                cb_push_back(kRight, 1);
            }
        }
    });
}
