// Stores this core's share of the output. compile_args: out's accessor_args().
#include "api/dataflow/dataflow_api.h"
#include "komorebi/device/km_worker.hpp"
#include "handlers.h"

void kernel_main() {
    km::Writer core;
    core.run([&](const km_command_t& command) {
        if (km::handler(command) != kHandlerCombineTiles) return true;
        const auto out = TensorAccessor(TensorAccessorArgs<0>(), command.a3);
        const uint32_t rank = core.me() - km::first(command);
        const auto share = km::partition(command.a0, rank, km::count(command));
        for (uint32_t page = share.start; page < share.start + share.len; ++page) {
            if (!core.wait_front(kOut, 1)) return false;
            noc_async_write_page(page, out, get_read_ptr(kOut));
            noc_async_write_barrier();
            cb_pop_front(kOut, 1);
        }
        return true;
    });
}
