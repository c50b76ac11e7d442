// The names that tt-metal gives every kernel, on whichever CPU.
#pragma once

#define FORCE_INLINE inline __attribute__((always_inline))
#define ALWI FORCE_INLINE
// A card checks these only under its watcher.
#define ASSERT(condition, ...) ((condition) ? void() : km_lite::assertion_failed())
// The trace already holds every call's time and line.
#define WAYPOINT(...)
#define DeviceZoneScopedN(...)
#define DeviceZoneScopedMainN(...)
#define DeviceZoneScopedSumN1(...)
#define DeviceZoneScopedSumN2(...)
#define DeviceTimestampedData(...)
#define DeviceRecordEvent(...)

#ifdef KM_ROLE_COMPUTE
// One thread stands for compute's three CPUs.
#define UNPACK(...) __VA_ARGS__
#define MATH(...) __VA_ARGS__
#define PACK(...) __VA_ARGS__
#endif

#if !defined(VALID) && !defined(INVALID)
constexpr uint32_t INVALID = 0, VALID = 1;
#endif

#if defined(KM_APPROX) && !defined(APPROX)
constexpr bool APPROX = KM_APPROX;
#endif

using uint = unsigned;

namespace tt {
using ::DataFormat;
}
namespace ckernel {}
namespace experimental {}

namespace km_lite {

enum Lacked { other_noc, moved_pointer, mailboxes };

struct NamedArg {
    const char* name;
    uint32_t word;
};
constexpr NamedArg named_args[] = {KM_NAMED_ARGS{nullptr, 0}};

constexpr const NamedArg* named_arg(const char* name) {
    const NamedArg* each = named_args;
    while (each->name && __builtin_strcmp(each->name, name)) ++each;
    return each;
}

struct Declared {
    uint32_t index, format, tile_bytes;
};
constexpr Declared buffers[] = {KM_BUFFERS{~0u, 0, 0}};

// Null at run time, when the card is asked, and explains a buffer that is not there.
KM_INLINE constexpr const Declared* declared(uint32_t buffer) {
    if (__builtin_is_constant_evaluated()) {
        for (const Declared& each : buffers) {
            if (each.index == buffer) return &each;
        }
    }
    return nullptr;
}

template <bool common> KM_INLINE uintptr_t arg_address(int index) {
    static uint32_t words[1024];
    copy_args(common, (uintptr_t)words, 1024);
    return (uintptr_t)(words + index);
}

}  // namespace km_lite

// A missing name is an error only where it is evaluated: kernels ask for some in branches not taken.
[[gnu::error("this kernel's named_compile_time_args lack that name")]] uint32_t
this_name_is_not_in_named_compile_time_args();

consteval uint32_t km_named_word(const char* name) { return km_lite::named_arg(name)->word; }
consteval bool km_is_named(const char* name) { return km_lite::named_arg(name)->name; }

#define get_named_compile_time_arg_val(name) \
    (km_is_named(name) ? km_named_word(name) : this_name_is_not_in_named_compile_time_args())

KM_INLINE uintptr_t get_arg_addr(int index) { return km_lite::arg_address<false>(index); }
KM_INLINE uintptr_t get_common_arg_addr(int index) { return km_lite::arg_address<true>(index); }

KM_INLINE constexpr uint32_t get_tile_size(uint32_t buffer) {
    const auto known = km_lite::declared(buffer);
    return known ? known->tile_bytes : km_lite::get_tile_size(buffer);
}

KM_INLINE constexpr DataFormat get_dataformat(uint32_t buffer) {
    const auto known = km_lite::declared(buffer);
    return DataFormat(known ? known->format : km_lite::buffer_format(buffer));
}

KM_INLINE constexpr uint32_t get_tile_hw(uint32_t) { return 32 * 32; }
KM_INLINE constexpr uint32_t get_tile_num_faces(uint32_t) { return 4; }

KM_INLINE uint8_t get_absolute_logical_x() { return km_lite::me() % km_lite::columns; }
KM_INLINE uint8_t get_absolute_logical_y() { return km_lite::me() / km_lite::columns; }

KM_INLINE constexpr uint32_t align_power_of_2(uint32_t size, uint32_t alignment) {
    return (size + alignment - 1) & ~(alignment - 1);
}

// Compute's CPUs count these in units of 16 bytes.
struct LocalCBInterface {
#ifdef KM_ROLE_COMPUTE
    static constexpr uint32_t unit = 16;
#else
    static constexpr uint32_t unit = 1;
#endif

    struct Pointer {
        uint32_t value;

        KM_INLINE operator uint32_t() const { return value; }
        KM_INLINE void operator=(uint32_t) const { km_lite::lacks(km_lite::moved_pointer); }
        KM_INLINE void operator=(const Pointer& to) const { *this = to.value; }
    };

    const uint32_t fifo_page_size, fifo_num_pages, fifo_size, fifo_limit;
    const Pointer fifo_rd_ptr, fifo_wr_ptr;
};

KM_INLINE LocalCBInterface get_local_cb_interface(uint32_t buffer) {
    using namespace km_lite;
    constexpr uint32_t unit = LocalCBInterface::unit;
    const uint32_t page = buffer_page_bytes(buffer) / unit, pages = buffer_pages(buffer);
    const uint32_t limit = buffer_start(buffer) / unit + page * pages;
    return {page, pages, page * pages, limit, {buffer_front(buffer) / unit}, {buffer_back(buffer) / unit}};
}

#ifdef KM_ROLE_COMPUTE
#include <ckernel.h>
using namespace ckernel;
#endif
