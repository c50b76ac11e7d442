#include "komorebi/device/km_broadcast.hpp"

void kernel_main() {
    km::Reader core;
    core.run([&](const km_command_t& cmd) {
        km::Broadcast line(core, cmd, 0);
        if (!line.ok() || !line.included()) return;
        const TensorAccessor source(TensorAccessorArgs<0>(), cmd.a0);
        for (uint32_t block = 0; block < cmd.a2; ++block) {
            if (!line.sender()) {
                if (!line.arrive(block)) return;
                continue;
            }
            const uint32_t address = line.reserve(block);
            if (!address) return;
            for (uint32_t tile = 0; tile < 2; ++tile) {
                noc_async_read_page(2 * block + tile, source, address + 2048 * tile);
            }
            if (!line.cast(block)) return;
        }
        line.finish();
    });
}
