// A command's words are Mt, Kt, Nt and the addresses of A, B and the output.
#pragma once

#include "komorebi/device/km_worker.hpp"

constexpr uint32_t kLeft = 2, kRight = 3, kOut = 17;

// The output tiles of one core.
inline km::Partition share_of(const km_command_t& command, uint32_t me) {
    return km::partition(command.a0 * command.a2, me - km::first(command), km::count(command));
}
