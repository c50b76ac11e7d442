#include "komorebi/device/km_movement.hpp"

static_assert(km::Pattern::of(0x804).mover(7) == 1 && km::Pattern::of(0x804).mover(6) == 0);

void kernel_main() {
    km::Compute().run([](const km_command_t&) {});
}
