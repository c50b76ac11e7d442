// What a transfer of `Noc` can start or end at, and the arguments that pick a place there.
// `source` and `target` give a 32-bit address in this core's L1, or a 64-bit one on the NoC.
#pragma once

#include <api/core_local_mem.h>

struct UnicastEndpoint {
    KM_INLINE uint64_t get_noc_unicast_addr(uint32_t x, uint32_t y, uint32_t address, uint8_t = 0) const {
        return km_lite::endpoint_address(x, y, address);
    }
};

struct MulticastEndpoint {
    KM_INLINE uint64_t get_noc_multicast_addr(
        uint32_t x0, uint32_t y0, uint32_t x1, uint32_t y1, uint32_t address, uint8_t = 0) const {
        return ::get_noc_multicast_addr(x0, y0, x1, y1, address);
    }
};

enum class AllocatorBankType { L1, DRAM };

template <AllocatorBankType type> struct AllocatorBank {
    KM_INLINE uint64_t get_noc_addr_from_bank_id(uint32_t bank, uint32_t address, uint8_t = 0) const {
        return km_lite::bank_address(type == AllocatorBankType::DRAM, bank, address);
    }
};

namespace km_lite {

struct Offset {
    uint32_t offset_bytes;
};

// An end that is the same place whether it is read or written.
template <class End, class Args> struct EitherWay {
    using src_args_type = Args;
    using dst_args_type = Args;

    KM_INLINE static auto source(const auto& end, const Args& args) { return End::place(end, args); }
    KM_INLINE static auto target(const auto& end, const Args& args) { return End::place(end, args); }
};

struct BufferEnd {
    using src_args_type = Offset;
    using dst_args_type = Offset;
    struct dst_args_mcast_type {
        uint32_t noc_x_start, noc_y_start, noc_x_end, noc_y_end, offset_bytes;
    };

    KM_INLINE static uint32_t source(const auto& buffer, const auto& args) {
        return buffer.get_read_ptr() + args.offset_bytes;
    }
    KM_INLINE static uint32_t target(const auto& buffer, const auto& args) {
        return buffer.get_write_ptr() + args.offset_bytes;
    }
};

struct PageArgs {
    uint32_t page_id, offset_bytes;
};
struct PagesEnd : EitherWay<PagesEnd, PageArgs> {
    KM_INLINE static uint64_t place(Accessor pages, PageArgs args) {
        return page_noc_addr(pages, args.page_id, args.offset_bytes);
    }
};

struct MemoryEnd : EitherWay<MemoryEnd, Offset> {
    KM_INLINE static uint32_t place(const auto& memory, Offset args) {
        return memory.get_address() + args.offset_bytes;
    }
};

struct BankArgs {
    uint32_t bank_id, addr;
};
struct BankEnd : EitherWay<BankEnd, BankArgs> {
    KM_INLINE static uint64_t place(const auto& bank, BankArgs args) {
        return bank.get_noc_addr_from_bank_id(args.bank_id, args.addr);
    }
};

// As the near end of a transfer it is an address alone, and its coordinates are left out.
struct Point {
    uint32_t noc_x, noc_y, addr;
};
struct PointEnd : EitherWay<PointEnd, Point> {
    KM_INLINE static Point place(UnicastEndpoint, Point args) { return args; }
};

KM_INLINE uint32_t nearby(uint32_t address) { return address; }
KM_INLINE uint32_t nearby(Point point) { return point.addr; }
uint32_t nearby(uint64_t) __attribute__((unavailable("a read ends, and a write starts, in this core's L1")));

KM_INLINE uint64_t far(uint32_t address) { return core_noc(me(), address); }
KM_INLINE uint64_t far(Point point) { return endpoint_address(point.noc_x, point.noc_y, point.addr); }
KM_INLINE uint64_t far(uint64_t address) { return address; }

}  // namespace km_lite

template <class End> struct noc_traits_t {
    static_assert(sizeof(End) == 0, "a transfer is between buffers, accessors, endpoints and CoreLocalMem");
};

template <class Args> struct noc_traits_t<TensorAccessor<Args>> : km_lite::PagesEnd {};
template <bool DRAM> struct noc_traits_t<InterleavedAddrGen<DRAM>> : km_lite::PagesEnd {};
template <bool DRAM, uint32_t hw> struct noc_traits_t<InterleavedAddrGenFast<DRAM, hw>> : km_lite::PagesEnd {};
template <class T, class Address> struct noc_traits_t<CoreLocalMem<T, Address>> : km_lite::MemoryEnd {};
template <AllocatorBankType type> struct noc_traits_t<AllocatorBank<type>> : km_lite::BankEnd {};
template <> struct noc_traits_t<UnicastEndpoint> : km_lite::PointEnd {};

template <> struct noc_traits_t<MulticastEndpoint> {
    struct dst_args_mcast_type {
        uint32_t noc_x_start, noc_y_start, noc_x_end, noc_y_end, addr;
    };

    KM_INLINE static uint32_t target(MulticastEndpoint, const dst_args_mcast_type& args) { return args.addr; }
};

namespace experimental {
using ::UnicastEndpoint, ::MulticastEndpoint, ::AllocatorBank, ::AllocatorBankType, ::noc_traits_t;
}
