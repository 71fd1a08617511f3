/* A sweep's ready-made levels to codes, slice statistics and hits, in place of `transform` and `tally`.
 *
 * The levels are in dB, in rows of N. A hole is NaN: it gets the code 0, which no level has, and counts nowhere.
 */
#include "common.cl"

#define HOLE 0
#define LOWEST_DB -199.99f
#define HIGHEST_DB 300.0f
#define CODES_PER_DB 128.0f
#define BIN_COLUMN(bin) ((bin) % SPLIT * (N / SPLIT) + (bin) / SPLIT)

/* A work-item owns W bins of one slice. */
__kernel void take_levels(__global const float *restrict levels, int first, int spectra,
                          __global ushort *restrict codes, __global float *restrict slices, int length, int phase)
{
    int bin = get_global_id(0) * W, slice = get_global_id(1), stop = SLICE_START(slice + 1, length, phase, spectra);
    floatw peak = 0.0f, least = FLT_MAX, sum = 0.0f;
    for (int k = SLICE_START(slice, length, phase, spectra); k < stop; k++) {
        floatw given = LOAD(levels + first + (size_t)k * N + bin);
        intw is_hole = isnan(given);
        floatw level = is_hole ? (floatw)0.0f : given;
        level = LOWER(HIGHER(level, (floatw)LOWEST_DB), (floatw)HIGHEST_DB);
        floatw power = is_hole ? (floatw)0.0f : exp2(level * (1.0f / DB_PER_OCTAVE));
        intw code = WIDE(convert_int)(level * CODES_PER_DB + (FULL_SCALE_CODE + 0.5f));
        STORE(WIDE(convert_ushort)(is_hole ? (intw)HOLE : code), codes + CODE_AT(k, BIN_COLUMN(bin), spectra));
        peak = HIGHER(peak, power);
        least = is_hole ? least : LOWER(least, power);
        sum += power;
    }
    STORE(peak, slices + SLICE_AT(slice, PEAK) + bin);
    STORE(least, slices + SLICE_AT(slice, LEAST) + bin);
    STORE(sum, slices + SLICE_AT(slice, SUM) + bin);
}

/* A work-item owns W bins for the whole batch, so it needs no atomics. */
__kernel void tally_levels(__global const ushort *restrict codes, int spectra, __global uint *restrict hits,
                           int first_code, int shift)
{
    int bin = get_global_id(0) * W;
    hits += CELL_AT(0, bin);
    for (int k = 0; k < spectra; k++) {
        __global const ushort *own = codes + CODE_AT(k, BIN_COLUMN(bin), spectra);
        for (int lane = 0; lane < W; lane++)
            hits[code_row(own[lane], first_code, shift) * STRIPE + lane] += own[lane] != HOLE;
    }
}
