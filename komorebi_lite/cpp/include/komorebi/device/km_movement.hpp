// Streams shared by both movers. library/movement.py does the work, and says what each means.
#pragma once

#include <komorebi/device/km_worker.hpp>

namespace km {

constexpr uint32_t kMoveRead = 0, kMoveWrite = 1;

struct BufferPair {
    uint32_t mover_a, mover_b;
};

struct Pattern {
    uint32_t length, mask;

    KM_INLINE static constexpr Pattern of(uint32_t word) { return {word & 0xFF, word >> 8}; }
    KM_INLINE constexpr uint32_t mover(uint32_t block) const { return mask >> block % length & 1; }
};

template <class Accessor> struct Stream {
    uint32_t direction;
    Accessor accessor;
    uint32_t first_page, tiles, tiles_per_block, repetitions;
    BufferPair pair;
    Pattern pattern;

    KM_INLINE Stream(
        uint32_t direction, const Accessor& accessor, uint32_t first_page, uint32_t tiles,
        uint32_t tiles_per_block, uint32_t repetitions, BufferPair pair, Pattern pattern)
        : direction(direction), accessor(accessor), first_page(first_page), tiles(tiles),
          tiles_per_block(tiles_per_block), repetitions(repetitions), pair(pair), pattern(pattern) {}
};

#ifndef KM_ROLE_COMPUTE
#ifdef KM_ROLE_READER
struct Movement : Reader {
#else
struct Movement : Writer {
#endif
    KM_INLINE Movement() {}

    template <class Body> KM_INLINE void run(Body&& body) { km_lite::run_while_true(body); }

    template <class... Accessors> KM_INLINE bool move(const Stream<Accessors>&... each) {
        (km_lite::movement_add(
             each.direction, each.accessor, each.first_page, each.tiles, each.tiles_per_block,
             each.repetitions, each.pair.mover_a, each.pair.mover_b,
             each.pattern.length | each.pattern.mask << 8),
         ...);
        return km_lite::movement_move();
    }
};
#endif

}  // namespace km
