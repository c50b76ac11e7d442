#include "api/compute/cb_api.h"
#include "api/compute/compute_kernel_hw_startup.h"
#include "api/compute/matmul.h"
#include "api/compute/pack.h"
#include "api/compute/reg_api.h"
#include "komorebi/device/km_worker.hpp"

constexpr uint32_t LEFT = 0, RIGHT = 1, OUT = 16;

void kernel_main() {
    km::Compute core;
    compute_kernel_hw_startup<SrcOrder::Reverse>(LEFT, RIGHT, OUT);
    matmul_init(LEFT, RIGHT);
    core.run([&](const km_command_t& command) {
        for (uint32_t pair = 0; pair < command.a0; ++pair) {
            cb_wait_front(LEFT, 1);
            cb_wait_front(RIGHT, 1);
            tile_regs_acquire();
            matmul_tiles(LEFT, RIGHT, 0, 0, 0);
            tile_regs_commit();
            cb_pop_front(LEFT, 1);
            cb_pop_front(RIGHT, 1);

            cb_reserve_back(OUT, 1);
            tile_regs_wait();
            pack_tile(0, OUT);
            tile_regs_release();
            cb_push_back(OUT, 1);
        }
    });
}
