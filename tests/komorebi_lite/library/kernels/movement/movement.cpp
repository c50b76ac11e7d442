#include "komorebi/device/km_movement.hpp"

constexpr km::BufferPair kPair{0, 1};

void kernel_main() {
    km::Movement core;
    core.run([&](const km_command_t& cmd) {
        const TensorAccessor source(TensorAccessorArgs<0>(), cmd.a0);
        const TensorAccessor out(TensorAccessorArgs<0>(), cmd.a1);
        const km::Pattern pattern = km::Pattern::of(cmd.a4);
        km::Stream in(km::kMoveRead, source, 0, cmd.a2, cmd.a3, 1, kPair, pattern);
        return core.move(in, km::Stream(km::kMoveWrite, out, 0, cmd.a2, cmd.a3, 1, kPair, pattern));
    });
}
