// Whole tiles and pages, printed row by row.
#pragma once

#include <api/debug/dprint.h>

#ifdef KM_ROLE_COMPUTE
namespace tt::compute::common {

KM_INLINE void print_tile_rows(
    uint32_t buffer, uint32_t tile, bool untilize = false, uint8_t top = 0, uint8_t bottom = 32,
    uint8_t left = 0, uint8_t right = 32) {
    DPRINT("{}", TSLICE(buffer, tile, {top, bottom, 1, left, right, 1}, true, untilize));
}

KM_INLINE void print_full_tile(uint32_t buffer, uint32_t tile = 0, bool untilize = false) {
    print_tile_rows(buffer, tile, untilize);
}

}  // namespace tt::compute::common
#else
namespace tt::data_movement::common {

// These load each number, so they take cycles, and the rules for loads hold.
#define KM_PRINT_PAGES(name, Stored, Shown)                                                    \
    KM_INLINE void name(uint32_t address, uint32_t each, uint32_t pages, uint32_t first = 0) { \
        for (uint32_t page = first; page < first + pages; ++page) {                            \
            DPRINT("{}:", page);                                                               \
            const auto* numbers = reinterpret_cast<volatile Stored*>(address) + page * each;   \
            for (uint32_t at = 0; at < each; ++at) DPRINT(" {}", Shown(numbers[at]));          \
            DPRINT("\n");                                                                      \
        }                                                                                      \
    }

KM_PRINT_PAGES(print_bf16_pages, uint16_t, bf16_t)
KM_PRINT_PAGES(print_f32_pages, float, float)
KM_PRINT_PAGES(print_u8_pages, uint8_t, uint32_t)
KM_PRINT_PAGES(print_u16_pages, uint16_t, uint32_t)
KM_PRINT_PAGES(print_u32_pages, uint32_t, uint32_t)

}  // namespace tt::data_movement::common
#endif
