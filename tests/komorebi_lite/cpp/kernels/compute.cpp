#include "api/compute/matmul.h"
#include "matmul.h"

void kernel_main() {
    km::Compute core;
    compute_kernel_hw_startup<SrcOrder::Reverse>(kLeft, kRight, kOut);
    matmul_init(kLeft, kRight);
    core.run([&](const km_command_t& command) {
        for (uint32_t left = share_of(command, core.me()).len; left; --left) {
            tile_regs_acquire();
            for (uint32_t k = 0; k < command.a1; ++k) {
                cb_wait_front(kLeft, 1);
                cb_wait_front(kRight, 1);
                matmul_tiles(kLeft, kRight, 0, 0, 0);
                cb_pop_front(kLeft, 1);
                cb_pop_front(kRight, 1);
            }
            tile_regs_commit();
            tile_regs_wait();
            cb_reserve_back(kOut, 1);
            pack_tile(0, kOut);
            cb_push_back(kOut, 1);
            tile_regs_release();
        }
    });
}
