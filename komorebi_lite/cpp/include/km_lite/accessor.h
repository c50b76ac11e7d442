// The pages of a tensor, from its address and the two compile-time words of accessor_args().
#pragma once

template <uint32_t Offset> struct TensorAccessorArgs {
    static_assert(
        Offset + 2 <= km_lite::compile_arg_count,
        "this kernel's compile_args lack the two words of tensor.accessor_args()");

    KM_INLINE static constexpr uint32_t next_compile_time_args_offset() { return Offset + 2; }
};

template <class Args> struct TensorAccessor : km_lite::Accessor {
    KM_INLINE TensorAccessor(const Args&, uint32_t address, uint32_t page_bytes)
        : Accessor{address, page_bytes} {}

    KM_INLINE TensorAccessor(const Args&, uint32_t address)
        : Accessor{address, get_compile_time_arg_val(Args::next_compile_time_args_offset() - 1)} {}

    KM_INLINE uint64_t get_noc_addr(uint32_t page, uint32_t offset = 0) const {
        return km_lite::page_noc_addr(*this, page, offset);
    }
};
