#include "api/compute/eltwise_binary_sfpu.h"
#include "api/compute/tile_move_copy.h"
#include "common.h"

void kernel_main() {
    km::Compute core;
    compute_kernel_hw_startup(kOwn, kOut);
    core.run([&](const km_command_t& cmd) {
        if (!core.wait_front(kOwn, 2)) return;
        tile_regs_acquire();
        copy_init(kOwn);
        for (uint32_t tile = 0; tile < 2; ++tile) copy_tile(kOwn, tile, tile);
        cb_pop_front(kOwn, 2);
        const auto add = [&](uint32_t slot) {
            for (uint32_t tile = 0; tile < 2; ++tile) {
                copy_init(kArrival.cb);
                copy_tile(kArrival.cb, km::slot_page(kArrival, slot) + tile, 2);
                add_binary_tile_init();
                add_binary_tile(tile, 2, tile);
            }
        };
        if (!km::reduce(core, kArrival, km::group_of(cmd, core.me()), cmd.a2, add)) return;
        tile_regs_commit();
        core.reserve_back(kOut, 2);
        tile_regs_wait();
        for (uint32_t tile = 0; tile < 2; ++tile) pack_tile(tile, kOut);
        tile_regs_release();
        cb_push_back(kOut, 2);
    });
}
