// Blocks streamed to a line of cores. library/broadcast.py does the work, and says what each means.
#pragma once

#include <komorebi/device/km_worker.hpp>

namespace km {

struct BroadcastArgs {
    uint32_t broadcast, group, rank, receivers, sender, mc_start, mc_end, noc, cb, window, pages;
};

// A template, so that a kernel may write either `Broadcast` or `Broadcast<Reader>`.
template <class Mover = km_lite::Mover> class Broadcast {
    const uint32_t arg0;
    const bool is_ok;

public:
    KM_INLINE Broadcast(Mover&, const km_command_t&, uint32_t arg0)
        : arg0(arg0), is_ok(km_lite::broadcast_begin(arg0)) {}

    KM_INLINE bool ok() const { return is_ok; }
    KM_INLINE bool included() const { return km_lite::broadcast_included(arg0); }
    KM_INLINE bool sender() const { return km_lite::broadcast_sender(arg0); }
    KM_INLINE uint32_t reserve(uint32_t block) { return km_lite::broadcast_reserve(arg0, block); }
    KM_INLINE bool cast(uint32_t block) { return km_lite::broadcast_cast(arg0, block); }
    KM_INLINE bool arrive(uint32_t block) { return km_lite::broadcast_arrive(arg0, block); }
    KM_INLINE bool finish() { return km_lite::broadcast_finish(arg0); }
};

KM_INLINE bool broadcast_receive(Compute&, uint32_t cb, uint32_t pages) {
    return km_lite::broadcast_receive(cb, pages);
}

KM_INLINE void broadcast_done(uint32_t cb, uint32_t pages) { km_lite::broadcast_done(cb, pages); }

KM_INLINE bool broadcast_end(Compute&, uint32_t cb, uint32_t pages, uint32_t window, uint32_t blocks) {
    return km_lite::broadcast_end(cb, pages, window, blocks);
}

}  // namespace km
