#pragma once

KM_INLINE constexpr uint32_t mulsi3(uint32_t a, uint32_t b) { return a * b; }
