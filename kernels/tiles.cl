/* The detector's view of the spectra. A tile is the mean power of four neighbouring bins in one row, and
 * a row is the spectra that start within one FFT length. Beside each tile lies its peak: the bits of its
 * highest power, with that power's place among the four bins in the lowest two.
 *
 * Both are rings of `ring` rows, with zeros on each side of every row. W is 1 or 8, so that a vector
 * of tiles is a stripe of codes. engines/host/tiles.py does the same in numpy.
 *
 * Set with -D: PERIOD, the rows that one level is taken over, and ROWS_EACH, those of a work-item in `pool`.
 */
#include "common.cl"

#define COLUMNS (N / 4)
#define MARGIN 8
#define TILE_AT(row, column) ((size_t)(row) * (COLUMNS + MARGIN) + MARGIN + (column))

#if W == 1
#define ANY(flags) (flags)
#define ASK_AHEAD(address, writes)
#else
/* PoCL's own `any` takes the lanes one by one. */
#define ANY(flags) (as_long2(flags.lo | flags.hi).x | as_long2(flags.lo | flags.hi).y)
/* A work-item goes down the rows, which hardware does not foresee. So it asks for what a later one needs. */
#define ASK_AHEAD(address, writes) PREFETCH((address) + 4 * W, writes)
#endif

/* The whole octaves go into a float's exponent, and a cubic gives the rest to 0.001 dB. */
INLINE floatw power_of(intw code)
{
    intw bits = (code - (int)FULL_SCALE_CODE) * (int)(0x1p23f / CODES_PER_OCTAVE + 0.5f) + (127 << 23);
    floatw part = WIDE(as_float)((bits & 0x007fffff) | 0x3f800000) - 1.0f;
    return WIDE(as_float)(bits & 0x7f800000) * (((0.0790209f * part + 0.2249466f) * part + 0.6960325f) * part + 1.0f);
}

INLINE void read_codes(__global const ushort *codes, int spectrum, int column, int spectra, intw *four)
{
#if W == 8
    uint16 pairs = vload16(0, (__global const uint *)(codes + CODE_AT(spectrum, 4 * column, spectra)));
    four[0] = as_int8(pairs.even & 0xffff);
    four[1] = as_int8(pairs.even >> 16);
    four[2] = as_int8(pairs.odd & 0xffff);
    four[3] = as_int8(pairs.odd >> 16);
#else
#pragma unroll
    for (int i = 0, bin = 4 * column; i < 4; i++, bin++)
        four[i] = codes[CODE_AT(spectrum, bin % SPLIT * (N / SPLIT) + bin / SPLIT, spectra)];
#endif
}

/* A work-item owns W columns of ROWS_EACH rows. The batch starts `offset` points into row `first_row` of
 * the ring, which already holds the mean of `had` spectra. */
__kernel void pool(__global const ushort *restrict codes, int spectra, int hop, int offset, int had,
                   int first_row, int ring, __global float *restrict tiles, __global int *restrict peaks)
{
    int column = get_global_id(0) * W, row = get_global_id(1) * ROWS_EACH, last = row + ROWS_EACH;
    int spectrum = max(0, row * N - offset + hop - 1) / hop, place = (first_row + row) % ring;
    for (; row < last && spectrum < spectra; row++, place = place + 1 == ring ? 0 : place + 1) {
        floatw sum = 0.0f;
        intw highest = 0;
        int count = 0;
        for (; spectrum < spectra && offset + spectrum * hop < (row + 1) * N; spectrum++, count++) {
            intw four[4];
            read_codes(codes, spectrum, column, spectra, four);
#if W > 1
            PREFETCH(codes + CODE_AT(spectrum, 4 * column + STRIPE, spectra), 0);
#endif
#pragma unroll
            for (int i = 0; i < 4; i++) {
                sum += power_of(four[i]);
                highest = HIGHER(highest, four[i] << 2 | i);
            }
        }
        size_t at = TILE_AT(place, column);
        ASK_AHEAD(tiles + at, 1);
        ASK_AHEAD(peaks + at, 1);
        intw peak = (WIDE(as_int)(power_of(highest >> 2)) & ~3) | (highest & 3);
        if (row == 0 && had) {
            sum += LOAD(tiles + at) * (4.0f * had);
            peak = max(peak, LOAD(peaks + at));
            count += had;
        }
        STORE(sum * (0.25f / count), tiles + at);
        STORE(peak, peaks + at);
    }
}

/* A work-item owns W columns of one period. It writes three rows: their mean over the pairs of rows that
 * are not much louder than the quietest, the peak of those pairs, and their mean over all pairs.
 * A pair is judged with its neighbours in frequency, and more leniently by itself, since a carrier beside
 * it would hide a burst. The last period may have fewer rows. */
__kernel void settle(__global const float *restrict tiles, __global const int *restrict peaks, int first_row,
                     int rows, int ring, __global float *restrict levels)
{
    int column = get_global_id(0) * W, period = get_global_id(1);
    int own = min(PERIOD, rows - period * PERIOD), pairs = max(1, own / 2);
    size_t first = TILE_AT((first_row + period * PERIOD) % ring, column), down = own > 1 ? COLUMNS + MARGIN : 0;
    floatw narrow[PERIOD / 2], wide[PERIOD / 2], least = FLT_MAX;
#define PAIR_AT(pair) (first + (size_t)(pair) * 2 * (COLUMNS + MARGIN))
#define PAIR(pair, side) (LOAD(tiles + PAIR_AT(pair) + (side)) + LOAD(tiles + PAIR_AT(pair) + down + (side)))
    for (int i = 0; i < pairs; i++) {
        for (size_t row = PAIR_AT(i); row <= PAIR_AT(i) + COLUMNS + MARGIN; row += COLUMNS + MARGIN) {
            ASK_AHEAD(tiles + row, 0);
            ASK_AHEAD(peaks + row, 0);
        }
        narrow[i] = PAIR(i, 0);
        wide[i] = PAIR(i, -1) + narrow[i] + PAIR(i, 1);
        least = LOWER(least, wide[i]);
    }
    floatw sum = 0.0f, count = 0.0f, none = 0.0f, one = 1.0f, all = 0.0f, lowest = FLT_MAX;
    for (int i = 0; i < pairs; i++) {
        intw is_quiet = wide[i] <= 4.5f * least;
        sum += is_quiet ? wide[i] : none;
        count += is_quiet ? one : none;
        lowest = is_quiet & narrow[i] < lowest ? narrow[i] : lowest;
    }
    floatw limit = 3.0f * sum / count;
    intw peak = 0;
    sum = count = 0.0f;
    for (int i = 0; i < pairs; i++) {
        intw is_quiet = (wide[i] <= limit & narrow[i] <= 30.0f * lowest) | narrow[i] == lowest;
        intw first_peak = LOAD(peaks + PAIR_AT(i)), second_peak = LOAD(peaks + PAIR_AT(i) + down);
        intw higher = HIGHER(first_peak, second_peak);
        all += narrow[i];
        sum += is_quiet ? narrow[i] : none;
        count += is_quiet ? one : none;
        peak = is_quiet & higher > peak ? higher : peak;
    }
    levels += (size_t)period * 3 * COLUMNS + column;
    STORE(0.5f * sum / count, levels);
    STORE(WIDE(as_float)(peak), levels + COLUMNS);
    STORE(all * (0.5f / pairs), levels + 2 * COLUMNS);
}

/* A work-item owns W columns of one period. It appends, in no set order, each tile where the nine around
 * it, times their weights, add up to more than the period's limit:
 * five words: row * COLUMNS + column, the powers of the tile before it, itself and the one after, and its peak.
 * Only the rows from `lowest` to `highest` exist. `weights` has a zero at each end. */
__kernel void sift(__global const float *restrict tiles, __global const int *restrict peaks, int first_row,
                   int rows, int ring, int lowest, int highest, __global const float *restrict weights,
                   __global const float *restrict limits, __global uint *count, __global int *restrict found)
{
    int column = get_global_id(0) * W, start = get_global_id(1) * PERIOD, stop = min(start + PERIOD, rows);
    floatw left = LOAD(weights + column), middle = LOAD(weights + column + 1), right = LOAD(weights + column + 2);
    floatw above = 0.0f, here = 0.0f, limit = limits[get_global_id(1)];
    int place = (first_row + start - 1 + ring) % ring;
    for (int next = start - 1; next <= stop; next++, place = place + 1 == ring ? 0 : place + 1) {
        __global const float *at = tiles + TILE_AT(place, column);
        ASK_AHEAD(at, 0);
        floatw below = 0.0f;
        if (next >= lowest && next <= highest)
            below = LOAD(at - 1) * left + LOAD(at) * middle + LOAD(at + 1) * right;
        intw is_loud = above + here + below > limit;
        above = here;
        here = below;
        if (next <= start || !ANY(is_loud))
            continue;
        int lanes[W], row = next - 1, total = 0;
        STORE(is_loud, lanes);
        for (int i = 0; i < W; i++)
            total += lanes[i] != 0;
        __global int *out = found + 5 * (size_t)atomic_add(count, total);
        size_t own = TILE_AT((place + ring - 1) % ring, column), before = TILE_AT((place + ring - 2) % ring, column);
        for (int i = 0; i < W; i++)
            if (lanes[i]) {
                *out++ = row * COLUMNS + column + i;
                *out++ = row > lowest ? as_int(tiles[before + i]) : 0;
                *out++ = as_int(tiles[own + i]);
                *out++ = row < highest ? as_int(at[i]) : 0;
                *out++ = peaks[own + i];
            }
    }
}
