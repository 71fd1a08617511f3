/* Level codes to histogram hits and slice statistics, for GPUs.
 *
 * A work-group owns COLUMNS columns of one slice; its DEPTH rows of items take turns at the spectra.
 * Hits gather in local memory, two 16-bit counts to a word and one column to a bank, and are added
 * to the histogram once. A slice therefore has fewer than 65,536 spectra.
 *
 * Set with -D: COLUMNS and DEPTH, the work-group's shape.
 */
#include "common.cl"

/* Below this many spectra, clearing and merging the local counts costs more than it saves. */
#define FEW 64
#define AHEAD 8

__kernel __attribute__((reqd_work_group_size(COLUMNS, DEPTH, 1)))
void tally(__global const ushort *restrict codes, int spectra, __global uint *hits, int first_code, int shift,
           __global float *restrict slices, int length, int phase)
{
    __local uint counts[LEVELS / 2][COLUMNS];
    uint column = get_global_id(0), bin = COLUMN_BIN(column);
    int x = get_local_id(0), y = get_local_id(1), slice = get_group_id(1);
    int start = SLICE_START(slice, length, phase, spectra), stop = SLICE_START(slice + 1, length, phase, spectra);
    bool gather = stop - start >= FEW;
    hits += CELL_AT(0, bin);

    for (int pair = y; gather && pair < LEVELS / 2; pair += DEPTH)
        counts[pair][x] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    int peak = 0, least = 65535;
    float sum = 0.0f;
#define POWER(code) native_exp2(((code) - FULL_SCALE_CODE) * (1.0f / CODES_PER_OCTAVE))
#define NOTE(code) (peak = max(peak, code), least = min(least, code), sum += POWER(code))
    int k = start + y;
    /* Several loads in flight hide the memory's latency. */
    for (; gather && k + (AHEAD - 1) * DEPTH < stop; k += AHEAD * DEPTH) {
        int code[AHEAD];
#pragma unroll
        for (int i = 0; i < AHEAD; i++)
            code[i] = (codes + CODE_AT(k, column, spectra))[i * DEPTH * N];
#pragma unroll
        for (int i = 0; i < AHEAD; i++) {
            uint level = code_row(code[i], first_code, shift);
            atomic_add(&counts[level / 2][x], 1u << level % 2 * 16);
            NOTE(code[i]);
        }
    }
    for (; k < stop; k += DEPTH) {
        int code = codes[CODE_AT(k, column, spectra)];
        atomic_inc(hits + code_row(code, first_code, shift) * STRIPE);
        NOTE(code);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int pair = y; gather && pair < LEVELS / 2; pair += DEPTH) {
        uint both = counts[pair][x];
        if (both & 0xffff)
            atomic_add(hits + 2 * pair * STRIPE, both & 0xffff);
        if (both >> 16)
            atomic_add(hits + (2 * pair + 1) * STRIPE, both >> 16);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    /* The counts are spent, so their memory carries each row's statistics to the first. */
    counts[3 * y + PEAK][x] = peak;
    counts[3 * y + LEAST][x] = least;
    counts[3 * y + SUM][x] = as_uint(sum);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (y == 0) {
        for (int row = 1; row < DEPTH; row++) {
            peak = max(peak, (int)counts[3 * row + PEAK][x]);
            least = min(least, (int)counts[3 * row + LEAST][x]);
            sum += as_float(counts[3 * row + SUM][x]);
        }
        slices[SLICE_AT(slice, PEAK) + bin] = POWER(peak);
        slices[SLICE_AT(slice, LEAST) + bin] = POWER(least);
        slices[SLICE_AT(slice, SUM) + bin] = sum;
    }
}
