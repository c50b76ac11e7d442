#include "komorebi/device/km_worker.hpp"

void kernel_main() {
    km::Writer core;
    core.run([&](const km_command_t& cmd) {
        if (!core.arg(0)) return true;
        if (!core.wait_front(16, 1)) return false;
        const TensorAccessor out(TensorAccessorArgs<0>(), cmd.a1);
        noc_async_write_page(core.me(), out, get_read_ptr(16));
        noc_async_write_barrier();
        cb_pop_front(16, 1);
        return true;
    });
}
