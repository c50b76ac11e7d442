// DPRINT("{}\n", x), and the older DPRINT << x << ENDL(). cpp/print_calls.py makes the text.
#pragma once

#include <api/debug/dprint_tile.h>

#define DEBUG_PRINT_ENABLED 1

namespace km_lite {

// A value whose kind is already known, or a setting of the stream.
struct Printable {
    PrintKind kind;
    uint32_t bits;
};

template <class T> KM_INLINE void hold(T value) {
    if constexpr (__is_base_of(Printable, T)) print_hold(value.kind, value.bits);
    else if constexpr (__is_base_of(Slice, T)) value.hold();
    else if constexpr (__is_same(T, bool)) print_hold(PrintKind::Bool, value);
    else if constexpr (__is_same(T, char)) print_hold(PrintKind::Char, value);
    else if constexpr (__is_same(T, float)) print_hold(PrintKind::Float, word(value));
    else if constexpr (__is_same(T, double))
        print_hold(PrintKind::Double, __builtin_bit_cast(uint64_t, value));
    else if constexpr (__is_same(T, const char*) || __is_same(T, char*))
        print_hold(PrintKind::Text, word(value));
    else if constexpr (__is_class(T)) static_assert(!sizeof(T), "DPRINT cannot print this type");
    else print_hold(__is_signed(T) ? PrintKind::Signed : PrintKind::Unsigned, word(value));
}

struct Printer {
    template <class... T> KM_INLINE void operator()(const char* format, T... values) const {
        (hold(values), ...);
        print_formatted(word(format));
    }
    template <class T> KM_INLINE Printer operator<<(T value) const {
        hold(value);
        print_streamed();
        return {};
    }
};

// DPRINT_MATH and its like take a format and values, or statements that print by themselves.
// Only a format matches these two operators. For statements, the commas are C++'s own.
struct Opening {};
struct Format {
    const char* text;
};
struct Values {
    template <class... T> KM_INLINE Values(T... values) { (hold(values), ...); }
};
KM_INLINE Format operator,(Opening, const char* text) { return {text}; }
KM_INLINE void operator,(Format format, Values) { print_formatted(word(format.text)); }

}  // namespace km_lite

constexpr km_lite::Printer DPRINT;
#define DEVICE_PRINT(...) DPRINT(__VA_ARGS__)

#define KM_PRINT(first, ...) (void)(km_lite::Opening{}, ({ first; }), km_lite::Values(__VA_ARGS__))
#ifdef KM_ROLE_COMPUTE
#define DPRINT_UNPACK KM_PRINT
#define DPRINT_MATH KM_PRINT
#define DPRINT_PACK KM_PRINT
#else
#define DPRINT_UNPACK(...)
#define DPRINT_MATH(...)
#define DPRINT_PACK(...)
#endif

// These two go by the kernel's NoC, not by its CPU.
#ifdef KM_ROLE_COMPUTE
#define DPRINT_DATA0(...)
#define DPRINT_DATA1(...)
#else
#define DPRINT_DATA0(...) (NOC_INDEX == 0 ? KM_PRINT(__VA_ARGS__) : void())
#define DPRINT_DATA1(...) (NOC_INDEX == 1 ? KM_PRINT(__VA_ARGS__) : void())
#endif

#define DEVICE_PRINT_UNPACK DPRINT_UNPACK
#define DEVICE_PRINT_MATH DPRINT_MATH
#define DEVICE_PRINT_PACK DPRINT_PACK
#define DEVICE_PRINT_DATA0 DPRINT_DATA0
#define DEVICE_PRINT_DATA1 DPRINT_DATA1

#define KM_PRINTABLE(name, parameters, kind, bits)                      \
    struct name : km_lite::Printable {                                  \
        KM_INLINE name parameters : Printable{PrintKind::kind, bits} {} \
    }

KM_PRINTABLE(bf16_t, (uint16_t half), Float, uint32_t{half} << 16);
KM_PRINTABLE(F32, (float value), Float, __builtin_bit_cast(uint32_t, value));
KM_PRINTABLE(U32, (uint32_t value), Unsigned, value);
KM_PRINTABLE(ENDL, (), Char, '\n');
KM_PRINTABLE(HEX, (), Base, 16);
KM_PRINTABLE(OCT, (), Base, 8);
KM_PRINTABLE(DEC, (), Base, 10);
KM_PRINTABLE(FIXED, (), Fixed, 1);
KM_PRINTABLE(DEFAULTFLOAT, (), Fixed, 0);
KM_PRINTABLE(SETPRECISION, (uint8_t digits), Precision, digits);
KM_PRINTABLE(SETW, (uint8_t width), Width, width);
using BF16 = bf16_t;
