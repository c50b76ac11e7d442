// Adds each pair of tiles in this core's share.
#include "api/compute/cb_api.h"
#include "api/compute/compute_kernel_hw_startup.h"
#include "api/compute/eltwise_binary.h"
#include "api/compute/pack.h"
#include "api/compute/reg_api.h"
#include "komorebi/device/km_worker.hpp"
#include "handlers.h"

void kernel_main() {
    km::Compute core;
    compute_kernel_hw_startup(kLeft, kRight, kOut);
    add_init(kLeft, kRight);
    core.run([&](const km_command_t& command) {
        if (km::handler(command) != kHandlerCombineTiles) return;
        const uint32_t rank = core.me() - km::first(command);
        const auto share = km::partition(command.a0, rank, km::count(command));
        for (uint32_t done = 0; done < share.len; ++done) {
            if (!core.wait_front(kLeft, 1) || !core.wait_front(kRight, 1)) return;
            tile_regs_acquire();
            add_tiles(kLeft, kRight, 0, 0, 0);
            tile_regs_commit();
            cb_pop_front(kLeft, 1);
            cb_pop_front(kRight, 1);
            tile_regs_wait();
            if (core.reserve_back(kOut, 1)) {
                pack_tile(0, kOut);
                cb_push_back(kOut, 1);
            }
            tile_regs_release();
        }
    });
}
