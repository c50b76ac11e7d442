// A part of a tile in a buffer, as a value for DPRINT.
#pragma once

// NumPy's [h0:h1:hs, w0:w1:ws].
struct SliceRange {
    uint8_t h0, h1, hs, w0, w1, ws;

    static constexpr SliceRange hw0_32_16() { return {0, 32, 16, 0, 32, 16}; }
    static constexpr SliceRange hw0_32_8() { return {0, 32, 8, 0, 32, 8}; }
    static constexpr SliceRange hw0_32_4() { return {0, 32, 4, 0, 32, 4}; }
    static constexpr SliceRange h0_w0_32() { return {0, 1, 1, 0, 32, 1}; }
    static constexpr SliceRange h0_32_w0() { return {0, 32, 1, 0, 1, 1}; }
    static constexpr SliceRange h0_32_w1() { return {0, 32, 1, 1, 2, 1}; }
    static constexpr SliceRange hw041() { return {0, 4, 1, 0, 4, 1}; }
};

constexpr bool TSLICE_RD_PTR = true, TSLICE_WR_PTR = false;
constexpr bool TSLICE_INPUT_CB = true, TSLICE_OUTPUT_CB = false;

namespace km_lite {

struct Slice {
    enum End { Front, Back, Held };

    uint32_t buffer, tile;
    SliceRange range;
    End end;
    bool ends_rows, as_rows;

    KM_INLINE void hold() const {
        const auto [h0, h1, hs, w0, w1, ws] = range;
        const uint64_t low = h0 | h1 << 8 | hs << 16, high = w0 | w1 << 8 | ws << 16;
        print_hold_tile(buffer, tile, low | high << 24, end, ends_rows, as_rows);
    }
};

}  // namespace km_lite

// A card prints at most `MostBytes` of a slice. Here all of it is printed.
template <int MostBytes = 64> struct TileSlice : km_lite::Slice {
#ifdef KM_ROLE_COMPUTE
    KM_INLINE TileSlice(
        uint32_t buffer, uint32_t tile, SliceRange range, bool ends_rows = true, bool as_rows = true)
        : Slice{buffer, tile, range, Held, ends_rows, as_rows} {}
#else
#ifdef KM_ROLE_WRITER
    static constexpr bool usual_pointer = TSLICE_RD_PTR;
#else
    static constexpr bool usual_pointer = TSLICE_WR_PTR;
#endif
    KM_INLINE TileSlice(
        uint32_t buffer, uint32_t tile, SliceRange range, bool /* is_input */,
        bool pointer = usual_pointer, bool ends_rows = true, bool as_rows = true)
        : Slice{buffer, tile, range, pointer ? Front : Back, ends_rows, as_rows} {}
#endif
};

using TSLICE = TileSlice<64>;
