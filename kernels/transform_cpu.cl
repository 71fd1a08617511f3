/* Samples to level codes and slice statistics, for vector units. No barriers and no local memory.
 *
 * A work-item owns whole slices and does one spectrum at a time, in its own part of `scratch`.
 * The spectrum is a matrix of ROWS = N / W vectors, sample n in lane n % W of row n / W:
 *   1. every lane gets a transform of ROWS points, all at once, in passes down the rows;
 *   2. each W x W tile is twiddled and transposed, and gets a transform of W points across what
 *      were its lanes. That leaves W neighbouring bins in each vector.
 *
 * Set with -D: HEAD, the radix of the first pass, and RADIX, that of the others.
 * `twiddles` holds exp(-2 pi i k / ROWS) as pairs, then step 2's factors in the order of use.
 */
#include "butterfly.cl"
#include "samples.cl"

#define ROWS (N / W)
#define TILES (ROWS / W)
/* A compiler that unrolls these loops takes a minute over it, and gains nothing. */
#define ROLLED _Pragma("unroll 1")
/* A row is its real vector, then its imaginary one. Spare rows keep strides off the cache's period. */
#define ROW(row) (2 * ((row) + (row) / 64))

/* Hardware foresees neither the first pass's reads nor the writes of codes, so the spectrum before asks
 * for both. It asks for the samples little by little: a quarter in each of its last two passes, and the
 * rest in `measure`. */
INLINE void ask_for(__global const COMPONENT *samples, int first, int count)
{
#pragma unroll
    for (int byte = 0; byte < count * COMPONENTS * BITS / 8; byte += 64)
        PREFETCH((__global const char *)(samples + first * COMPONENTS) + byte, 0);
}

/* Within each group of four lanes: (a0 b0 a1 b1) and (a2 b2 a3 b3). Then the even and odd groups. */
#if W == 4
#define ZIP_LOW(a, b) (floatw)(a.s0, b.s0, a.s1, b.s1)
#define ZIP_HIGH(a, b) (floatw)(a.s2, b.s2, a.s3, b.s3)
#elif W == 8
#define ZIP_LOW(a, b) (floatw)(a.s0, b.s0, a.s1, b.s1, a.s4, b.s4, a.s5, b.s5)
#define ZIP_HIGH(a, b) (floatw)(a.s2, b.s2, a.s3, b.s3, a.s6, b.s6, a.s7, b.s7)
#define GROUPS_LOW(a, b) (floatw)(a.lo, b.lo)
#define GROUPS_HIGH(a, b) (floatw)(a.hi, b.hi)
#else
#define ZIP_LOW(a, b) \
    (floatw)(a.s0, b.s0, a.s1, b.s1, a.s4, b.s4, a.s5, b.s5, a.s8, b.s8, a.s9, b.s9, a.sc, b.sc, a.sd, b.sd)
#define ZIP_HIGH(a, b) \
    (floatw)(a.s2, b.s2, a.s3, b.s3, a.s6, b.s6, a.s7, b.s7, a.sa, b.sa, a.sb, b.sb, a.se, b.se, a.sf, b.sf)
#define GROUPS_LOW(a, b) (floatw)(a.s0123, a.s89ab, b.s0123, b.s89ab)
#define GROUPS_HIGH(a, b) (floatw)(a.s4567, a.scdef, b.s4567, b.scdef)
#endif

#define EXCHANGE(tile, apart, how)                        \
    _Pragma("unroll") for (int i = 0; i < W; i++)         \
        if (!(i & apart)) {                               \
            floatw a = tile[i], b = tile[i | apart];      \
            tile[i] = how##_LOW(a, b);                    \
            tile[i | apart] = how##_HIGH(a, b);           \
        }

INLINE void transpose(floatw *tile)
{
    EXCHANGE(tile, 2, ZIP)
    EXCHANGE(tile, 1, ZIP)
#if W >= 8
    EXCHANGE(tile, 4, GROUPS)
#endif
#if W == 16
    EXCHANGE(tile, 8, GROUPS)
#endif
}

/* Twiddles and stores the outputs of butterfly `j` in a block of `span` rows that starts at `base`. */
INLINE void put_rows(__global floatw *work, __global const float *twiddles, floatw *re,
                     floatw *im, int radix, int span, uint base, uint j)
{
#pragma unroll
    for (int i = 0; i < radix; i++) {
        if (i && span > radix) {
            __global const float *turn = twiddles + 2 * j * (reversed(i, radix) * (ROWS / span));
            rotate_by(re + i, im + i, turn[0], turn[1]);
        }
        __global floatw *row = work + ROW(base + j) + ROW(i * (span / radix));
        row[0] = re[i];
        row[1] = im[i];
    }
}

/* Returns whether there may be a bad sample. */
INLINE bool first_pass(__global floatw *work, __global const COMPONENT *samples, float zero,
                       __global const floatw *window, __global const float *twiddles)
{
    floatw energy_re = 0.0f, energy_im = 0.0f;
    ROLLED for (uint j = 0; j < ROWS / HEAD; j++) {
        floatw re[HEAD], im[HEAD];
#pragma unroll
        for (int i = 0; i < HEAD; i++) {
            size_t row = (size_t)j + i * (ROWS / HEAD);
            read_samples(samples + row * W * COMPONENTS, zero, re + i, im + i);
            energy_re += re[i] * re[i];
            energy_im += im[i] * im[i];
            re[i] *= window[row];
            im[i] *= window[row];
        }
        DFT(HEAD)(re, im);
        put_rows(work, twiddles, re, im, HEAD, ROWS, 0, j);
    }
    return BITS == 32 && !all(energy_re + energy_im <= LARGEST * LARGEST);
}

static __global const COMPONENT *clean_copy(__global const COMPONENT *samples, __global COMPONENT *copy)
{
    for (int i = 0; i < N * COMPONENTS; i++)
        copy[i] = is_good(samples[i / COMPONENTS * COMPONENTS], samples[i | (COMPONENTS - 1)]) ? samples[i] : 0;
    return copy;
}

INLINE void later_pass(__global floatw *work, __global const float *twiddles, int span,
                       __global const COMPONENT *next)
{
    ROLLED for (uint base = 0; base < ROWS; base += span)
        ROLLED for (uint j = 0; j < span / RADIX; j++) {
            if (span == RADIX)
                ask_for(next, base * W / 4, RADIX * W / 4);
            floatw re[RADIX], im[RADIX];
#pragma unroll
            for (int i = 0; i < RADIX; i++) {
                __global const floatw *row = work + ROW(base + j) + ROW(i * (span / RADIX));
                re[i] = row[0];
                im[i] = row[1];
            }
            DFT(RADIX)(re, im);
            put_rows(work, twiddles, re, im, RADIX, span, base, j);
        }
}

INLINE void last_pass(__global const floatw *work, __global const floatw *turns,
                      __global floatw *powers, __global const COMPONENT *next)
{
    ROLLED for (uint tile = 0; tile < TILES; tile++, turns += 2 * W, powers++) {
        ask_for(next, N / 4 + tile * W * W / 4, W * W / 4);
        floatw re[W], im[W];
        __global const floatw *rows = work + ROW(reversed(tile, TILES));
#pragma unroll
        for (int i = 0; i < W; i++) {
            re[i] = rows[ROW(reversed(i, W) * TILES)];
            im[i] = rows[ROW(reversed(i, W) * TILES) + 1];
        }
        transpose(re);
        transpose(im);
#pragma unroll
        for (int i = 1; i < W; i++)
            rotate_by(re + i, im + i, turns[2 * i], turns[2 * i + 1]);
        DFT(W)(re, im);
#pragma unroll
        for (int i = 0; i < W; i++)
            powers[reversed(i, W) * TILES] = re[i] * re[i] + im[i] * im[i];
    }
}

INLINE void measure(__global const floatw *powers, __global floatw *slice,
                    __global ushort *codes, int spectra, __global const COMPONENT *next)
{
    ROLLED for (int stripe = 0; stripe < N / STRIPE; stripe++, codes += CODE_AT(0, STRIPE, spectra)) {
        ask_for(next, N / 2 + stripe * STRIPE / 2, STRIPE / 2);
        PREFETCH(codes + STRIPE, 1);
#pragma unroll
        for (int i = 0; i < STRIPE / W; i++, powers++, slice++) {
            intw bits = WIDE(as_int)(*powers);
            floatw power = WIDE(as_float)(HIGHER(bits, as_int(FLOOR_POWER)));
            slice[PEAK * ROWS] = HIGHER(slice[PEAK * ROWS], power);
            slice[LEAST * ROWS] = LOWER(slice[LEAST * ROWS], power);
            slice[SUM * ROWS] += power;
            floatw code = quick_log2w(power, CODES_PER_OCTAVE, FULL_SCALE_CODE + 0.5f);
            ((__global WIDE(ushort) *)codes)[i] = WIDE(convert_ushort)(WIDE(convert_int)(code));
        }
    }
}

/* `gains` is null, or has a factor for each bin's power. */
__kernel void transform(__global const COMPONENT *restrict samples, int first, int hop, int spectra, float zero,
                        __global const floatw *restrict window, __global const float *restrict twiddles,
                        __global const floatw *restrict gains, __global ushort *restrict codes, __global uint *bad,
                        __global floatw *scratch, __global floatw *restrict slices, int length, int phase)
{
    __global floatw *work = scratch + get_global_id(0) * 6 * ROWS, *powers = work + 3 * ROWS;
    for (int slice = get_global_id(0); slice * length - phase < spectra; slice += get_global_size(0)) {
        __global floatw *stats = slices + SLICE_AT(slice, 0) / W;
        ROLLED for (int i = 0; i < ROWS; i++) {
            stats[PEAK * ROWS + i] = stats[SUM * ROWS + i] = 0.0f;
            stats[LEAST * ROWS + i] = FLT_MAX;
        }
        int stop = SLICE_START(slice + 1, length, phase, spectra);
        for (int k = SLICE_START(slice, length, phase, spectra); k < stop; k++) {
            __global const COMPONENT *at = samples + (first + (size_t)k * hop) * COMPONENTS, *from = at;
            /* Bad samples are rare, so the first pass only watches for them, and runs again on a clean copy. */
            while (first_pass(work, from, zero, window, twiddles) && from == at) {
                count_bad(at, 0, 1, hop, bad);
                from = clean_copy(at, (__global COMPONENT *)powers);
            }
            __global const COMPONENT *next = at + (k + 1 < stop) * hop * COMPONENTS;
#define PASS(span) if ((span) > 1) later_pass(work, twiddles, span, next)
            PASS(ROWS / HEAD);
            PASS(ROWS / HEAD / RADIX);
            PASS(ROWS / HEAD / RADIX / RADIX);
            PASS(ROWS / HEAD / RADIX / RADIX / RADIX);
            last_pass(work, (__global const floatw *)(twiddles + 2 * ROWS), powers, next);
            if (REAL) {
                ((__global float *)powers)[0] *= EDGE_GAIN(0);
                ((__global float *)powers)[N / 2] *= EDGE_GAIN(N / 2);
            }
            ROLLED for (int i = 0; gains && i < ROWS; i++)
                powers[i] = LOWER(powers[i] * gains[i], (floatw)MOST_POWER);
            measure(powers, stats, codes + CODE_AT(k, 0, spectra), spectra, next);
        }
    }
}
