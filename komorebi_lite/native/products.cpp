// Tile products with the bits of numerics/datapath.py, for numbers of ordinary size.
//
// The steps are those of numerics/shortcuts.py, which explains them. Here each row of a result
// goes through all of them while it is in the CPU's registers.

constexpr int TILE = 32, SIZE = TILE * TILE, GROUP = 8, GROUPS = TILE / GROUP;
constexpr float ALIGNER = 0x1.8p13f, OUTWARD = 1 + 0x1p-14f, NO_POWER = 0x1p-116f;
constexpr float PHASE_SCALES[] = {1, 0x1p-5f, 0x1p-7f, 0x1p-12f};

#define INLINE [[gnu::always_inline]] static inline

struct Narrow {
    using Real = float;
    using Bits = unsigned;
    static constexpr int DROPPED = 24 - 8;
    static constexpr Real LAST_PLACE = 0x1p-10f, HALF = 0.5f + 0x1p-14f, AWAY = 1 + 0x1p-12f;
};

struct Wide {
    using Real = double;
    using Bits = unsigned long long;
    static constexpr int DROPPED = 53 - 24;
    static constexpr Real LAST_PLACE = 0x1p-23, HALF = 0.5, AWAY = 1 + 0x1p-26;
};

template <class To, class From> INLINE To as(From value) { return __builtin_bit_cast(To, value); }
template <class Real> INLINE Real larger(Real a, Real b) { return a > b ? a : b; }

// Cut to that many significant bits. With 1, that is the number's power and its sign.
INLINE float top(float value, int bits) { return as<float>(as<unsigned>(value) & -1u << (24 - bits)); }

INLINE bool within(const float* values, int count, unsigned exponent) {
    unsigned outside = 0;
    for (int i = 0; i < count; i++) {
        unsigned size = as<unsigned>(values[i]) << 1;
        outside |= size != 0 && size - ((127 - exponent) << 24) >= 2 * exponent << 24;
    }
    return !outside;
}

// An operand's powers, and its two pieces. The low one is scaled up by its drop.
struct Pieces {
    alignas(64) float power[SIZE], piece[2][SIZE];
};

INLINE void cut(const float* tile, Pieces& into, int high_bits, int all_bits, float scale) {
    for (int i = 0; i < SIZE; i++) {
        float high = top(tile[i], high_bits);
        into.power[i] = __builtin_fabsf(top(tile[i], 1));
        into.piece[0][i] = high * scale;
        into.piece[1][i] = (top(tile[i], all_bits) - high) * (scale * (1 << high_bits));
    }
}

// Align two groups' sums and the total to the largest power, add them, and round.
template <class Kind, class Real = Kind::Real, class Bits = Kind::Bits>
INLINE Real step(Real total, Real first, Real second, Real power) {
    constexpr Bits EXPONENT = __builtin_bit_cast(Bits, Real(__builtin_inf()));
    Real unit = larger(as<Real>(as<Bits>(total) & EXPONENT), power) * Kind::LAST_PLACE;
    Real inverse = as<Real>(2 * as<Bits>(Real(1)) - as<Bits>(unit));
    Real places = __builtin_elementwise_floor(first * inverse + Kind::HALF) +
                  __builtin_elementwise_floor(second * inverse + Kind::HALF) +
                  __builtin_elementwise_floor(total * Kind::AWAY * inverse + Kind::HALF);
    Bits rounded = as<Bits>(places * unit) + (Bits(1) << (Kind::DROPPED - 1));
    return as<Real>(rounded >> Kind::DROPPED << Kind::DROPPED);
}

template <class Kind>
INLINE void add_row(const Pieces& left, const Pieces& right, int row, float* dest, int phases) {
    alignas(64) float powers[GROUPS][TILE] = {}, sums[GROUPS][TILE];
    alignas(64) typename Kind::Real totals[TILE];
    for (int k = 0; k < TILE; k++)
        for (int j = 0; j < TILE; j++) {
            float power = left.power[row * TILE + k] * right.power[k * TILE + j];
            powers[k / GROUP][j] = larger(powers[k / GROUP][j], power);
        }
    for (int j = 0; j < TILE; j++) totals[j] = dest[j];
    for (int phase = 0; phase < phases; phase++) {
        const float *b = left.piece[phase / 2] + row * TILE, *a = right.piece[phase % 2];
        const float scale = PHASE_SCALES[phase];
        for (int group = 0; group < GROUPS; group++)
#pragma clang loop vectorize(enable)
            for (int j = 0; j < TILE; j++) {
                float aligner = powers[group][j] * ALIGNER, sum = aligner;
#pragma unroll
                for (int k = 0; k < GROUP; k++)
                    sum += b[group * GROUP + k] * a[(group * GROUP + k) * TILE + j];
                sums[group][j] = (sum - aligner) * scale;
            }
        for (int group = 0; group < GROUPS; group += 2)
#pragma clang loop vectorize(enable)
            for (int j = 0; j < TILE; j++) {
                float power = larger(powers[group][j], powers[group + 1][j]) * scale;
                totals[j] = step<Kind, typename Kind::Real>(
                    totals[j], sums[group][j], sums[group + 1][j], larger(power, NO_POWER));
            }
    }
    for (int j = 0; j < TILE; j++) dest[j] = totals[j];
}

// dest += lefts[0] @ rights[0] + ... False, with dest untouched, if a number is of unusual size.
extern "C" bool add_products(const float* lefts, const float* rights, float* dest, int tiles,
                             int phases, bool wide) {
    if (!within(lefts, tiles * SIZE, 40) || !within(rights, tiles * SIZE, 40) ||
        !within(dest, SIZE, 100))
        return false;
    Pieces left, right;
    for (int tile = 0; tile < tiles; tile++) {
        cut(lefts + tile * SIZE, left, 7, 11, OUTWARD);
        cut(rights + tile * SIZE, right, 5, 10, 1);
        for (int row = 0; row < TILE; row++)
            wide ? add_row<Wide>(left, right, row, dest + row * TILE, phases)
                 : add_row<Narrow>(left, right, row, dest + row * TILE, phases);
    }
    return true;
}
