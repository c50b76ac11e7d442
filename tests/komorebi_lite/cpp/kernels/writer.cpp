#include "komorebi/device/km_ask.hpp"
#include "matmul.h"

void kernel_main() {
    km::Writer core;
    core.run([&](const km_command_t& command) {
        const km::Tensor<0> out(command.a5);
        const auto [start, tiles] = share_of(command, core.me());
        for (uint32_t tile = start; tile < start + tiles; ++tile) {
            cb_wait_front(kOut, 1);
            km::write_pages(core, command, out, tile, 1, get_read_ptr(kOut));
            noc_async_write_barrier();
            cb_pop_front(kOut, 1);
        }
        return true;
    });
}
