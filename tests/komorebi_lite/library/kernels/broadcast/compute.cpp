#include "api/compute/eltwise_binary.h"
#include "komorebi/device/km_broadcast.hpp"

void kernel_main() {
    km::Compute core;
    compute_kernel_hw_startup(0, 0, 16);
    add_init(0, 0, true);
    core.run([&](const km_command_t& cmd) {
        if (!core.arg(0)) return;
        tile_regs_acquire();
        for (uint32_t block = 0; block < cmd.a2; ++block) {
            if (!km::broadcast_receive(core, 0, 2)) return;
            add_tiles(0, 0, 0, 1, 0);
            km::broadcast_done(0, 2);
        }
        if (!km::broadcast_end(core, 0, 2, cmd.a3, cmd.a2)) return;
        tile_regs_commit();
        core.reserve_back(16, 1);
        tile_regs_wait();
        pack_tile(0, 16);
        tile_regs_release();
        cb_push_back(16, 1);
    });
}
