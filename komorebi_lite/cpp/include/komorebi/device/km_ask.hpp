// Runs of pages, each moved as by one page call.
#pragma once

#include <komorebi/device/km_worker.hpp>

namespace km {

template <uint32_t Offset> struct Tensor : TensorAccessor<TensorAccessorArgs<Offset>> {
    KM_INLINE explicit Tensor(uint32_t address)
        : TensorAccessor<TensorAccessorArgs<Offset>>({}, address) {}
};

KM_INLINE bool read_pages(
    km_lite::Mover&, const km_command_t&, km_lite::Accessor tensor, uint32_t first, uint32_t pages,
    uint32_t l1_address) {
    for (uint32_t page = 0; page < pages; ++page) {
        noc_async_read_page(first + page, tensor, l1_address + page * tensor.page_bytes);
    }
    return true;
}

KM_INLINE bool write_pages(
    km_lite::Mover&, const km_command_t&, km_lite::Accessor tensor, uint32_t first, uint32_t pages,
    uint32_t l1_address) {
    for (uint32_t page = 0; page < pages; ++page) {
        noc_async_write_page(first + page, tensor, l1_address + page * tensor.page_bytes);
    }
    return true;
}

}  // namespace km
