// A buffer as an object, on a mover or on compute.
#pragma once

#ifdef KM_ROLE_COMPUTE
#include <api/compute/common.h>
#else
#include <api/dataflow/noc.h>
#endif

class CircularBuffer {
    uint32_t id;

public:
    enum class AddrSelector { WRITE_PTR, READ_PTR };

    KM_INLINE constexpr explicit CircularBuffer(uint32_t id) : id(id) {}

    KM_INLINE constexpr uint32_t get_cb_id() const { return id; }
    KM_INLINE void reserve_back(uint32_t pages) const { cb_reserve_back(id, pages); }
    KM_INLINE void push_back(uint32_t pages) const { cb_push_back(id, pages); }
    KM_INLINE void wait_front(uint32_t pages) const { cb_wait_front(id, pages); }
    KM_INLINE void pop_front(uint32_t pages) const { cb_pop_front(id, pages); }
    KM_INLINE constexpr uint32_t get_tile_size() const { return ::get_tile_size(id); }
    KM_INLINE constexpr uint32_t get_tile_hw() const { return ::get_tile_hw(id); }
    KM_INLINE constexpr DataFormat get_dataformat() const { return ::get_dataformat(id); }

#ifdef KM_ROLE_COMPUTE
    KM_INLINE uint32_t get_write_ptr() const { return get_local_cb_interface(id).fifo_wr_ptr; }
    KM_INLINE uint32_t get_read_ptr() const { return get_local_cb_interface(id).fifo_rd_ptr; }

    KM_INLINE uint32_t get_tile_address(uint32_t tile) const {
        return km_lite::buffer_front(id) + tile * km_lite::buffer_page_bytes(id);
    }
    template <class T = uint32_t> KM_INLINE T read_tile_value(uint32_t tile, uint32_t element) const {
        return reinterpret_cast<volatile T*>(get_tile_address(tile))[element];
    }
#else
    KM_INLINE uint32_t get_write_ptr() const { return ::get_write_ptr(id); }
    KM_INLINE uint32_t get_read_ptr() const { return ::get_read_ptr(id); }
    KM_INLINE bool pages_reservable_at_back(uint32_t n) const { return cb_pages_reservable_at_back(id, n); }
    KM_INLINE bool pages_available_at_front(uint32_t n) const { return cb_pages_available_at_front(id, n); }
#endif
};

// On a Blackhole it is a circular buffer under another name.
struct DataflowBuffer : CircularBuffer {
    KM_INLINE constexpr DataflowBuffer(uint32_t id) : CircularBuffer(id) {}

    KM_INLINE constexpr uint16_t get_id() const { return get_cb_id(); }
    KM_INLINE uint32_t get_entry_size() const { return km_lite::buffer_page_bytes(get_id()); }
    KM_INLINE uint32_t get_stride_size() const { return get_entry_size(); }
    KM_INLINE uint32_t get_total_num_entries() const { return km_lite::buffer_pages(get_id()); }
    KM_INLINE uint32_t get_total_size_bytes() const { return get_entry_size() * get_total_num_entries(); }
};

#ifndef KM_ROLE_COMPUTE
// A buffer is read at its front and written at its back, unless `use` picks one pointer for both.
template <CircularBuffer::AddrSelector pointer> struct CircularBufferView {
    CircularBuffer buffer;

    KM_INLINE uint32_t get_read_ptr() const {
        return pointer == CircularBuffer::AddrSelector::READ_PTR ? buffer.get_read_ptr() : buffer.get_write_ptr();
    }
    KM_INLINE uint32_t get_write_ptr() const { return get_read_ptr(); }
};

template <CircularBuffer::AddrSelector pointer> KM_INLINE constexpr auto use(const CircularBuffer& buffer) {
    return CircularBufferView<pointer>{buffer};
}

template <> struct noc_traits_t<CircularBuffer> : km_lite::BufferEnd {};
template <> struct noc_traits_t<DataflowBuffer> : km_lite::BufferEnd {};
template <CircularBuffer::AddrSelector pointer>
struct noc_traits_t<CircularBufferView<pointer>> : km_lite::BufferEnd {};

namespace experimental {
using ::use;
}
#endif

namespace experimental {
using ::CircularBuffer, ::DataflowBuffer;
}
