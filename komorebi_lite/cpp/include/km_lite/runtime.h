// Comes before every kernel: how a call reaches the emulator, and how the kernel starts.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <cstdint>

#include <km_lite/enums.h>
#include <km_lite/numbers.h>

// With no lines of its own, a call is put down to the line of the kernel that made it.
#define KM_INLINE inline __attribute__((always_inline, nodebug))
#define KM_NOT_ATTEMPTED() (km_lite::not_attempted(), __builtin_trap())
#define tt_l1_ptr

// options.py gives these. A kernel that is compiled with no program has none.
#ifndef KM_COMPILE_ARGS
#define KM_COMPILE_ARGS
#endif
#ifndef KM_NAMED_ARGS
#define KM_NAMED_ARGS
#endif
#ifndef KM_BUFFERS
#define KM_BUFFERS
#endif
#ifndef NOC_INDEX
#define NOC_INDEX 0
#endif

struct km_command_t {
    uint32_t a0, a1, a2, a3, a4, a5, a6, a7, a8, a9;
    uint32_t sequence;
    uint32_t km_handler, km_first, km_count;
};

namespace km_lite {

struct Accessor {
    uint32_t address, page_bytes;
};

// A call's number and arguments go here, and its result comes back in the first place.
extern "C" uint64_t km_mailbox[];

template <class T> KM_INLINE uint64_t word(T value) { return (uint64_t)value; }
template <class T> KM_INLINE uint64_t word(T* pointer) { return (uintptr_t)pointer; }
KM_INLINE uint64_t word(float value) { return __builtin_bit_cast(uint32_t, value); }

template <class... Arguments> KM_INLINE uint64_t call(Arguments... arguments) {
    uint64_t* place = km_mailbox;
    ((*place++ = word(arguments)), ...);
    [[clang::nomerge]] asm volatile("ecall" ::: "memory");
    return km_mailbox[0];
}

constexpr uint32_t compile_args[] = {0, KM_COMPILE_ARGS};
constexpr uint32_t compile_arg_count = sizeof compile_args / sizeof compile_args[0] - 1;

}  // namespace km_lite

#include <km_lite/runtime_calls.h>

KM_INLINE constexpr uint32_t get_compile_time_arg_val(uint32_t index) {
    if (index < km_lite::compile_arg_count) return km_lite::compile_args[index + 1];
    return km_lite::get_compile_time_arg_val(index);  // Which explains that there is none.
}

template <class T> KM_INLINE T get_arg_val(int index) {
    return __builtin_bit_cast(T, km_lite::get_arg_val(index));
}

template <class T> KM_INLINE T get_common_arg_val(int index) {
    return __builtin_bit_cast(T, km_lite::get_common_arg_val(index));
}

void kernel_main();

extern "C" {

extern void (*km_constructors[])(), (*km_constructors_end[])();

__attribute__((nodebug, section(".start"))) void km_start() {
    for (auto each = km_constructors; each != km_constructors_end; ++each) (*each)();
    [[clang::noinline]] kernel_main();
    km_lite::end_kernel();
}

// The compiler turns copies and fills into calls to these three, and there is no C library.
#define KM_LIBRARY __attribute__((nodebug, noinline, no_builtin))

KM_LIBRARY void* memmove(void* to, const void* from, size_t size) {
    for (size_t done = 0; done < size; ++done) {
        const size_t at = to < from ? done : size - 1 - done;
        static_cast<char*>(to)[at] = static_cast<const char*>(from)[at];
    }
    return to;
}

void* memcpy(void*, const void*, size_t) __attribute__((alias("memmove")));

KM_LIBRARY void* memset(void* to, int byte, size_t size) {
    for (size_t at = 0; at < size; ++at) static_cast<char*>(to)[at] = byte;
    return to;
}
}

#include <km_lite/metal.h>

// tt-metal gives a mover its calls with no #include.
#ifndef KM_ROLE_COMPUTE
#include <api/dataflow/dataflow_api.h>
#include <api/debug/dprint.h>
#endif
