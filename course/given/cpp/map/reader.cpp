// Fetches this core's share of both inputs. compile_args: left's accessor_args(), then right's.
#include "api/dataflow/dataflow_api.h"
#include "komorebi/device/km_worker.hpp"
#include "handlers.h"

void kernel_main() {
    km::Reader core;
    core.run([&](const km_command_t& command) {
        if (km::handler(command) != kHandlerCombineTiles) return;
        const auto left = TensorAccessor(TensorAccessorArgs<0>(), command.a1);
        const auto right = TensorAccessor(TensorAccessorArgs<2>(), command.a2);
        const uint32_t rank = core.me() - km::first(command);
        const auto share = km::partition(command.a0, rank, km::count(command));
        for (uint32_t page = share.start; page < share.start + share.len; ++page) {
            if (!core.reserve(kLeft, 1) || !core.reserve(kRight, 1)) return;
            noc_async_read_page(page, left, get_write_ptr(kLeft));
            noc_async_read_page(page, right, get_write_ptr(kRight));
            noc_async_read_barrier();
            cb_push_back(kLeft, 1);
            cb_push_back(kRight, 1);
        }
    });
}
