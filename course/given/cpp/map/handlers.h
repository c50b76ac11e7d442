// What the host and the kernels agree on.
// A command's words are: how many tiles, then the addresses of left, right and out.
#pragma once

#include <stdint.h>

constexpr uint32_t kHandlerCombineTiles = 1;

constexpr uint32_t kLeft = 2;  // The numbers of the three buffers.
constexpr uint32_t kRight = 3;
constexpr uint32_t kOut = 17;
