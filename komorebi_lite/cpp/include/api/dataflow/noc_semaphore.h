// One of the program's semaphores as an object.
#pragma once

#include <api/dataflow/noc.h>

template <ProgrammableCoreType = ProgrammableCoreType::TENSIX> class Semaphore {
    // Its address is looked up at each use: kernels make semaphores that they never use.
    uint32_t id;

    KM_INLINE volatile uint32_t* word() const { return (volatile uint32_t*)get_semaphore(id); }

public:
    KM_INLINE explicit Semaphore(uint32_t id) : id(id) {}

    KM_INLINE uint32_t get_l1_addr() const { return get_semaphore(id); }
    KM_INLINE uint32_t value() const { return invalidate_l1_cache(), *word(); }
    KM_INLINE void set(uint32_t value) const { noc_semaphore_set(word(), value); }
    KM_INLINE void wait(uint32_t value) const { noc_semaphore_wait(word(), value); }
    KM_INLINE void wait_min(uint32_t value) const { noc_semaphore_wait_min(word(), value); }

    // As on a card, these two are a load and a store, which another core's increment can come between.
    KM_INLINE void up(uint32_t amount) const { set(value() + amount); }
    KM_INLINE void down(uint32_t amount) const { wait_min(amount), up(-amount); }

    KM_INLINE void up(const Noc& noc, uint32_t x, uint32_t y, uint32_t amount, uint8_t = 0) const {
        noc_semaphore_inc(get_noc_addr(x, y, get_l1_addr()), amount, noc.get_noc_id());
    }

    KM_INLINE void relay_unicast(const Noc& noc, const Semaphore& to, uint32_t x, uint32_t y) const {
        noc_semaphore_set_remote(get_l1_addr(), get_noc_addr(x, y, to.get_l1_addr()), noc.get_noc_id());
    }

    template <NocOptions options = NocOptions::DEFAULT>
    KM_INLINE void relay_multicast(
        const Noc& noc, const Semaphore& to, uint32_t x0, uint32_t y0, uint32_t x1, uint32_t y1, uint32_t dests,
        bool linked = false) const {
        const uint64_t rectangle = get_noc_multicast_addr(x0, y0, x1, y1, to.get_l1_addr());
        if constexpr (has_flag(options, NocOptions::MCAST_INCL_SRC)) {
            noc_semaphore_set_multicast_loopback_src(get_l1_addr(), rectangle, dests, linked, noc.get_noc_id());
        } else {
            noc_semaphore_set_multicast(get_l1_addr(), rectangle, dests, linked, noc.get_noc_id());
        }
    }

    template <NocOptions options = NocOptions::DEFAULT>
    KM_INLINE void set_multicast(
        const Noc& noc, uint32_t x0, uint32_t y0, uint32_t x1, uint32_t y1, uint32_t dests,
        bool linked = false) const {
        relay_multicast<options>(noc, *this, x0, y0, x1, y1, dests, linked);
    }
};

namespace experimental {
using ::Semaphore;
}
