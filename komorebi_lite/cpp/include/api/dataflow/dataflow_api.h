// tt-metal's other forms of the movers' calls, in terms of those in the table.

constexpr uint32_t NOC_MAX_BURST_SIZE = 16384, NOC_UNICAST_WRITE_VC = 1, NOC_MULTICAST_WRITE_VC = 4;
enum class ProgrammableCoreType { TENSIX };

namespace km_lite {

// A core has the same coordinates on both NoCs.
template <uint32_t (*coordinate)()> struct OnEachNoc {
    KM_INLINE uint8_t operator[](uint32_t) const { return coordinate(); }
};

}  // namespace km_lite

constexpr km_lite::OnEachNoc<km_lite::own_noc_x> my_x;
constexpr km_lite::OnEachNoc<km_lite::own_noc_y> my_y;

template <ProgrammableCoreType> KM_INLINE uint32_t get_semaphore(uint32_t index) {
    return get_semaphore(index);
}

KM_INLINE uint64_t get_noc_addr(uint32_t l1_address, uint8_t = 0) {
    return km_lite::core_noc(km_lite::me(), l1_address);
}

KM_INLINE uint64_t get_noc_addr(uint32_t page, km_lite::Accessor pages, uint32_t offset = 0, uint8_t = 0) {
    return km_lite::page_noc_addr(pages, page, offset);
}

template <bool DRAM>
KM_INLINE uint64_t get_noc_addr_from_bank_id(uint32_t bank, uint32_t address, uint8_t = 0) {
    return km_lite::bank_address(DRAM, bank, address);
}

KM_INLINE void noc_async_read_page(
    uint32_t page, km_lite::Accessor pages, uint32_t l1_address, uint32_t offset, KM_ON_NOC) {
    km_lite::require_own(noc);
    if (!offset) return noc_async_read_page(page, pages, l1_address);
    noc_async_read(get_noc_addr(page, pages, offset), l1_address, pages.page_bytes);
}

KM_INLINE void noc_async_read_tile(
    uint32_t page, km_lite::Accessor pages, uint32_t l1_address, uint32_t offset, KM_ON_NOC) {
    noc_async_read_page(page, pages, l1_address, offset, noc);
}

// A size of 0 is the whole page.
KM_INLINE void noc_async_write_page(
    uint32_t page, km_lite::Accessor pages, uint32_t l1_address, uint32_t size, uint32_t offset = 0,
    KM_ON_NOC) {
    km_lite::require_own(noc);
    if (!size && !offset) return noc_async_write_page(page, pages, l1_address);
    noc_async_write(l1_address, get_noc_addr(page, pages, offset), size ? size : pages.page_bytes);
}

KM_INLINE void noc_async_write_tile(uint32_t page, km_lite::Accessor pages, uint32_t l1_address, uint8_t noc) {
    noc_async_write_page(page, pages, l1_address, 0, 0, noc);
}

template <auto...>
KM_INLINE void noc_async_read_one_packet(uint64_t from, uint32_t to, uint32_t size, KM_ON_NOC) {
    ASSERT(size <= NOC_MAX_BURST_SIZE);
    noc_async_read(from, to, size, noc);
}

template <auto...>
KM_INLINE void noc_async_write_one_packet(uint32_t from, uint64_t to, uint32_t size, KM_ON_NOC) {
    ASSERT(size <= NOC_MAX_BURST_SIZE);
    noc_async_write(from, to, size, noc);
}

template <auto...>
KM_INLINE void noc_async_write_multicast_one_packet(
    uint32_t from, uint64_t to, uint32_t size, uint32_t dests, bool linked = false, KM_ON_NOC) {
    ASSERT(size <= NOC_MAX_BURST_SIZE);
    noc_async_write_multicast(from, to, size, dests, linked, noc);
}

KM_INLINE void noc_async_posted_writes_flushed(KM_ON_NOC) { noc_async_writes_flushed(noc); }

KM_INLINE void noc_async_full_barrier(KM_ON_NOC) {
    noc_async_read_barrier(noc);
    noc_async_write_barrier(noc);
    noc_async_atomic_barrier(noc);
}

namespace km_lite {

// A transfer's far end and size, set once for the transfers "with state" that follow.
struct Kept {
    uint64_t place;
    uint32_t size;

    KM_INLINE uint64_t at(uint32_t address) const { return place >> 32 << 32 | address; }
};
inline Kept kept_read, kept_write;

}  // namespace km_lite

template <auto...>
KM_INLINE void noc_async_read_one_packet_set_state(uint64_t from, uint32_t size, uint32_t = 0, KM_ON_NOC) {
    km_lite::kept_read = {from, size};
}

template <auto...>
KM_INLINE void noc_async_read_one_packet_with_state(uint32_t from, uint32_t to, uint32_t = 0, KM_ON_NOC) {
    noc_async_read_one_packet(km_lite::kept_read.at(from), to, km_lite::kept_read.size, noc);
}

template <auto...> KM_INLINE void noc_async_write_one_packet_set_state(uint64_t to, uint32_t size, KM_ON_NOC) {
    km_lite::kept_write = {to, size};
}

template <auto...> KM_INLINE void noc_async_write_one_packet_with_state(uint32_t from, uint32_t to, KM_ON_NOC) {
    noc_async_write_one_packet(from, km_lite::kept_write.at(to), km_lite::kept_write.size, noc);
}
