// The pages of a tensor, from its address and the two compile-time words of accessor_args().
#pragma once

constexpr uint8_t noc_index = NOC_INDEX;
#define KM_ON_NOC uint8_t noc = noc_index, uint32_t channel = 0

namespace km_lite {

KM_INLINE void require_own(uint8_t noc) {
    if (noc != noc_index) lacks(other_noc);
}

// What the host generates for `tensor::name`. The address is a common runtime argument.
struct TensorBinding {
    uint32_t common_arg, page_bytes;
};

}  // namespace km_lite

template <uint32_t Offset, uint32_t CommonOffset = 0> struct TensorAccessorArgs {
    static_assert(
        Offset + 2 <= km_lite::compile_arg_count,
        "the host's compile-time arguments for this kernel lack this tensor's two words. Each "
        "tensor adds its own to that list: "
        "ttnn.TensorAccessorArgs(tensor).get_compile_time_args(), or tensor.accessor_args()");

    static constexpr bool is_dram = get_compile_time_arg_val(Offset) == 2, is_sharded = false;
    static constexpr uint32_t AlignedPageSize = get_compile_time_arg_val(Offset + 1);

    KM_INLINE static constexpr uint32_t get_aligned_page_size() { return AlignedPageSize; }
    KM_INLINE static constexpr uint32_t num_compile_time_args() { return 2; }
    KM_INLINE static constexpr uint32_t next_compile_time_args_offset() { return Offset + 2; }
    KM_INLINE static constexpr uint32_t num_common_runtime_args() { return 0; }
    KM_INLINE static constexpr uint32_t next_common_runtime_args_offset() { return CommonOffset; }
};

template <class Args> struct TensorAccessor : km_lite::Accessor {
    uint32_t bank_base_address = address, page_size = page_bytes;

    KM_INLINE TensorAccessor(const Args&, uint32_t address, uint32_t page_bytes)
        : Accessor{address, page_bytes} {}

    KM_INLINE TensorAccessor(const Args&, uint32_t address)
        : Accessor{address, Args::AlignedPageSize} {}

    KM_INLINE explicit TensorAccessor(const Args& bound)
        : Accessor{km_lite::get_common_arg_val(bound.common_arg), bound.page_bytes} {}

    KM_INLINE uint64_t get_noc_addr(uint32_t page, uint32_t offset = 0, uint8_t = 0) const {
        return km_lite::page_noc_addr(*this, page, offset);
    }

    KM_INLINE uint32_t get_aligned_page_size() const { return page_bytes; }
};

// The accessors that came before TensorAccessor. Kernels fill them in by their members' names.
#define KM_PAGES_OF(bytes)                                                                  \
    static constexpr bool is_dram = DRAM;                                                   \
    KM_INLINE operator km_lite::Accessor() const { return {bank_base_address, bytes}; }     \
    KM_INLINE uint64_t get_noc_addr(uint32_t page, uint32_t offset = 0, uint8_t = 0) const { \
        return km_lite::page_noc_addr(*this, page, offset);                                 \
    }

template <bool DRAM> struct InterleavedAddrGen {
    uint32_t bank_base_address, page_size;
    KM_PAGES_OF(page_size)
};

template <bool DRAM, uint32_t tile_hw = 1024> struct InterleavedAddrGenFast {
    uint32_t bank_base_address, page_size;
    DataFormat data_format;
    KM_PAGES_OF(page_size)
};

template <bool DRAM> struct InterleavedPow2AddrGen {
    uint32_t bank_base_address, log_base_2_of_page_size;
    KM_PAGES_OF(1u << log_base_2_of_page_size)
};

template <bool DRAM> using InterleavedPow2AddrGenFast = InterleavedPow2AddrGen<DRAM>;

#undef KM_PAGES_OF
