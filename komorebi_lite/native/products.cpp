// Tile products and sums with the bits of numerics/datapath.py, for numbers of ordinary size.
//
// The steps are those of numerics/shortcuts.py, which explains them. Here each row of a result
// goes through all of them while it is in the CPU's registers.

constexpr int TILE = 32, SIZE = TILE * TILE, GROUP = 8, GROUPS = TILE / GROUP;
constexpr float ALIGNER = 0x1.8p13f, OUTWARD = 1 + 0x1p-14f;
constexpr float PHASE_SCALES[] = {1, 0x1p-5f, 0x1p-7f, 0x1p-12f};

#define INLINE [[gnu::always_inline]] static inline

template <class To, class From> INLINE To as(From value) { return __builtin_bit_cast(To, value); }
INLINE float larger(float a, float b) { return a > b ? a : b; }
INLINE float floor(float value) { return __builtin_elementwise_floor(value); }

// Cut to that many significant bits.
INLINE float top(float x, int bits) { return as<float>(as<unsigned>(x) & -1u << (24 - bits)); }
INLINE float power_of(float value) { return __builtin_fabsf(top(value, 1)); }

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
        into.power[i] = power_of(tile[i]);
        into.piece[0][i] = high * scale;
        into.piece[1][i] = (top(tile[i], all_bits) - high) * (scale * (1 << high_bits));
    }
}

INLINE float inverse_of(float power) { return as<float>((254u << 23) - as<unsigned>(power)); }

// A step aligns two groups' sums and the total to the largest power, adds them, and rounds.
INLINE float narrow_step(float total, float first, float second, float power) {
    constexpr float HALF = 0.5f + 0x1p-14f;
    float unit = larger(power_of(total), larger(power, 0x1p-116f)) * 0x1p-10f;
    float inverse = inverse_of(unit);
    float places = floor(first * inverse + HALF) + floor(second * inverse + HALF) +
                   floor(total * (1 + 0x1p-12f) * inverse + HALF);
    return top(as<float>(as<unsigned>(places * unit) + 0x8000), 8);
}

// A float cannot hold the sum of 29 bits, and doubles would be half as fast, so it is an integer.
INLINE float wide_step(float total, float first, float second, float power) {
    float unit = larger(power_of(total), larger(power, 0x1p-100f)) * 0x1p-23f;
    float inverse = inverse_of(unit);
    int held = (int(__builtin_fabsf(total) * 2 * inverse) + 1) >> 1;
    int places = int(floor(first * inverse + 0.5f)) + int(floor(second * inverse + 0.5f)) +
                 (total < 0 ? -held : held);
    // Where the conversion rounds, half a place more sends a tie away from zero.
    int size = __builtin_abs(places);
    float rounded = float(2 * size + (size >= 1 << 24)) * (unit / 2);
    return places < 0 ? -rounded : rounded;
}

template <auto step>
INLINE void add_row(const Pieces& left, const Pieces& right, int row, float* dest, int phases) {
    alignas(64) float powers[GROUPS][TILE] = {}, sums[GROUPS][TILE], totals[TILE];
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
                totals[j] = step(totals[j], sums[group][j], sums[group + 1][j], power);
            }
    }
    for (int j = 0; j < TILE; j++) dest[j] = totals[j];
}

struct Batch {
    const float *lefts, *rights;
    float* dest;
    int tiles, phases;
    bool wide;
};

INLINE bool add_batch(Batch batch) {
    auto [lefts, rights, dest, tiles, phases, wide] = batch;
    if (!within(lefts, tiles * SIZE, 40) || !within(rights, tiles * SIZE, 40) ||
        !within(dest, SIZE, 100))
        return false;
    Pieces left, right;
    for (int tile = 0; tile < tiles; tile++) {
        cut(lefts + tile * SIZE, left, 7, 11, OUTWARD);
        cut(rights + tile * SIZE, right, 5, 10, 1);
        for (int row = 0; row < TILE; row++)
            wide ? add_row<wide_step>(left, right, row, dest + row * TILE, phases)
                 : add_row<narrow_step>(left, right, row, dest + row * TILE, phases);
    }
    return true;
}

#ifdef __x86_64__
[[gnu::target("avx2,fma")]] static bool add_batch_with_avx2(Batch batch) { return add_batch(batch); }
#endif

// dest += lefts[0] @ rights[0] + ... False, with dest untouched, if a number is of unusual size.
extern "C" bool add_products(const float* lefts, const float* rights, float* dest, int tiles,
                             int phases, bool wide, bool allow_avx2) {
    Batch batch{lefts, rights, dest, tiles, phases, wide};
#ifdef __x86_64__
    __builtin_cpu_init();
    if (allow_avx2 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return add_batch_with_avx2(batch);
#endif
    return add_batch(batch);
}

// As numerics/page_sums.py: one bfloat16 page plus or minus another.
extern "C" bool add_pages(const unsigned short* first, const unsigned short* second,
                          unsigned short* sum, bool subtract) {
    alignas(64) float a[SIZE], b[SIZE];
    for (int i = 0; i < SIZE; i++) {
        a[i] = as<float>(unsigned(first[i]) << 16);
        b[i] = as<float>(unsigned(second[i]) << 16 ^ unsigned(subtract) << 31);
    }
    if (!within(a, SIZE, 40) || !within(b, SIZE, 40)) return false;
    for (int i = 0; i < SIZE; i++) {
        float aligner = larger(power_of(a[i]), power_of(b[i])) * ALIGNER;
        float total = aligner + a[i] * OUTWARD + b[i] * OUTWARD - aligner;
        sum[i] = (as<unsigned>(total) + 0x8000) >> 16;
    }
    return true;
}
