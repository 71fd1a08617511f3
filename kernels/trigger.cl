/* Finds the spectra of a batch that have bins inside a zone: lower[column] <= code < upper. */
#include "common.cl"

/* A work-item owns one stripe, and marks it when the batch's peak comes near the zone anywhere in
 * it. A quiet band thus costs next to nothing. */
__kernel void mark(__global const float *restrict batch_peak, __global const int *restrict lower,
                   __global int *restrict marked, __global uint *restrict found)
{
    int stripe = get_global_id(0), reached = 0;
    for (int column = stripe * STRIPE; column < (stripe + 1) * STRIPE; column++)
        reached |= quick_log2(batch_peak[COLUMN_BIN(column)], CODES_PER_OCTAVE, FULL_SCALE_CODE + 4) >= lower[column];
    marked[stripe] = reached;
    if (stripe == 0)
        *found = 0;
}

/* A work-item owns one spectrum. If it has bins in the zone, it appends a match, in no set order:
 * (spectrum, bins in the zone, peak code << 16 | peak bin, lowest bin << 16 | highest bin). */
__kernel void scan(__global const ushort *restrict codes, int spectra, __global const int *restrict lower,
                   int upper, __global const int *restrict marked, __global uint *found,
                   __global uint4 *restrict matches)
{
    int spectrum = get_global_id(0);
    if (spectrum >= spectra)
        return;
    uint count = 0, peak = 0, lowest = N - 1, highest = 0;
    for (uint stripe = 0; stripe < N / STRIPE; stripe++) {
        if (!marked[stripe])
            continue;
        __global const ushort *row = codes + CODE_AT(spectrum, stripe * STRIPE, spectra);
        for (uint lane = 0; lane < STRIPE; lane++) {
            uint column = stripe * STRIPE + lane, bin = COLUMN_BIN(column);
            int code = row[lane];
            bool inside = code >= lower[column] & code < upper;
            uint key = inside ? (uint)code << 16 | bin : 0, low = inside ? bin : N - 1, high = inside ? bin : 0;
            count += inside;
            peak = HIGHER(peak, key);
            lowest = LOWER(lowest, low);
            highest = HIGHER(highest, high);
        }
    }
    if (count)
        matches[atomic_inc(found)] = (uint4)(spectrum, count, peak, lowest << 16 | highest);
}
