// A mover's NoC as an object. Each method is one of the free calls.
#pragma once

#include <api/dataflow/dataflow_api.h>
#include <km_lite/ends.h>

// Transaction ids and posted writes are left out: they change what a barrier waits for.
enum class NocOptions : uint32_t { DEFAULT = 0, CUSTOM_VC = 4, MCAST_INCL_SRC = 8 };

constexpr NocOptions operator|(NocOptions a, NocOptions b) { return NocOptions(uint32_t(a) | uint32_t(b)); }
constexpr bool has_flag(NocOptions options, NocOptions flag) { return uint32_t(options) & uint32_t(flag); }

struct NocOptVals {
    uint32_t vc = NOC_UNICAST_WRITE_VC;
};

class Noc {
    uint8_t id = noc_index;

    template <class End> using From = typename noc_traits_t<End>::src_args_type;
    template <class End> using To = typename noc_traits_t<End>::dst_args_type;
    template <class End> using ToMany = typename noc_traits_t<End>::dst_args_mcast_type;

public:
    // The multicast options' earlier names.
    struct McastMode {
        static constexpr NocOptions EXCLUDE_SRC = NocOptions::DEFAULT, INCLUDE_SRC = NocOptions::MCAST_INCL_SRC;
    };

    KM_INLINE constexpr Noc() {}
    KM_INLINE constexpr explicit Noc(uint8_t id) : id(id) {}

    KM_INLINE constexpr uint8_t get_noc_id() const { return id; }
    KM_INLINE bool is_local_bank(uint32_t x, uint32_t y) const { return x == my_x[id] && y == my_y[id]; }

    template <NocOptions = NocOptions::DEFAULT, uint32_t = 0, bool = true, class Src, class Dst>
    KM_INLINE void async_read(
        const Src& src, const Dst& dst, uint32_t size, const From<Src>& from, const To<Dst>& to,
        NocOptVals = {}) const {
        const uint64_t source = km_lite::far(noc_traits_t<Src>::source(src, from));
        noc_async_read(source, km_lite::nearby(noc_traits_t<Dst>::target(dst, to)), size, id);
    }

    template <NocOptions = NocOptions::DEFAULT, uint32_t = 0, bool = true, class Src, class Dst>
    KM_INLINE void async_write(
        const Src& src, const Dst& dst, uint32_t size, const From<Src>& from, const To<Dst>& to,
        NocOptVals = {}) const {
        const uint32_t source = km_lite::nearby(noc_traits_t<Src>::source(src, from));
        noc_async_write(source, km_lite::far(noc_traits_t<Dst>::target(dst, to)), size, id);
    }

    template <NocOptions options = NocOptions::DEFAULT, uint32_t = 0, bool = true, class Src, class Dst>
    KM_INLINE void async_write_multicast(
        const Src& src, const Dst& dst, uint32_t size, uint32_t dests, const From<Src>& from,
        const ToMany<Dst>& to, bool linked = false) const {
        const uint32_t source = km_lite::nearby(noc_traits_t<Src>::source(src, from));
        const uint64_t rectangle = get_noc_multicast_addr(
            to.noc_x_start, to.noc_y_start, to.noc_x_end, to.noc_y_end, noc_traits_t<Dst>::target(dst, to));
        if constexpr (has_flag(options, NocOptions::MCAST_INCL_SRC)) {
            noc_async_write_multicast_loopback_src(source, rectangle, size, dests, linked, id);
        } else {
            noc_async_write_multicast(source, rectangle, size, dests, linked, id);
        }
    }

    // Stores, where a card copies from a block of zeros: so there is nothing to wait for.
    template <class Dst> KM_INLINE void async_write_zeros(const Dst& dst, uint32_t size, const To<Dst>& to = {}) const {
        const uint32_t start = km_lite::nearby(noc_traits_t<Dst>::target(dst, to));
        uint32_t done = 0;
        for (; done + 4 <= size; done += 4) *(volatile uint32_t*)(start + done) = 0;
        for (; done < size; ++done) *(volatile uint8_t*)(start + done) = 0;
    }
    KM_INLINE void write_zeros_l1_barrier() const {}

    template <NocOptions = NocOptions::DEFAULT> KM_INLINE void async_read_barrier() const { noc_async_read_barrier(id); }
    template <NocOptions = NocOptions::DEFAULT> KM_INLINE void async_write_barrier() const { noc_async_write_barrier(id); }
    template <NocOptions = NocOptions::DEFAULT> KM_INLINE void async_writes_flushed() const { noc_async_writes_flushed(id); }
    KM_INLINE void async_atomic_barrier() const { noc_async_atomic_barrier(id); }
    KM_INLINE void async_full_barrier() const { noc_async_full_barrier(id); }
};

namespace experimental {
using ::Noc;
}
