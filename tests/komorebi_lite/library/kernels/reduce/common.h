#pragma once
#include "komorebi/device/km_port.hpp"

constexpr uint32_t kOwn = 1, kOut = 16;
constexpr km::Arrival kArrival{0, 22, 2};
