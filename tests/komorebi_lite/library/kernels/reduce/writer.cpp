#include "common.h"

static_assert(km::kReduceOwner == 0 && km::kReduceTree == 1 && km::kBehindPort == 2);

void kernel_main() {
    km::Writer core;
    core.run([&](const km_command_t& cmd) {
        const km::Group group = km::group_of(cmd, core.me());
        if (!km::reduce_emit(core, cmd, kArrival, group, cmd.a2, kOut, 2)) return false;
        if (group.rank) return true;
        if (!km::reduce_result(core, kOut, 2)) return false;
        const TensorAccessor out(TensorAccessorArgs<0>(), cmd.a1);
        for (uint32_t tile = 0; tile < 2; ++tile) {
            noc_async_write_page(tile, out, get_read_ptr(kOut) + 2048 * tile);
        }
        noc_async_write_barrier();
        cb_pop_front(kOut, 2);
        return true;
    });
}
