#include "common.h"

void kernel_main() {
    km::Reader core;
    core.run([&](const km_command_t& cmd) {
        const km::Group group = km::group_of(cmd, core.me());
        const TensorAccessor source(TensorAccessorArgs<0>(), cmd.a0);
        if (!core.reserve(kOwn, 2)) return;
        for (uint32_t tile = 0; tile < 2; ++tile) {
            noc_async_read_page(2 * group.rank + tile, source, get_write_ptr(kOwn) + 2048 * tile);
        }
        noc_async_read_barrier();
        cb_push_back(kOwn, 2);
        km::reduce_arrive(core, cmd, kArrival, group, cmd.a2);
    });
}
