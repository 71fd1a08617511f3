/* Level codes to histogram hits, for vector units.
 *
 * A work-item owns one stripe for the whole batch, so it needs no atomics, and the cells it hits
 * stay in the first-level cache.
 */
#include "common.cl"

#define RUN 16

__kernel void tally(__global const ushort *restrict codes, int spectra, __global uint *restrict hits,
                    int first_code, int shift)
{
    uint bin = get_global_id(0) * STRIPE;
    __global const ushort16 *from = (__global const ushort16 *)(codes + CODE_AT(0, bin, spectra));
    __global uint *cells = hits + CELL_AT(0, bin);
    ushort16 lowest = (ushort)first_code, top = LEVELS - 1, down = (ushort)shift;

    /* Vectors work out a run of cell offsets; the increments can only be scalar. */
    for (int done = 0; done < spectra; done += RUN) {
        union {
            ushort16 vectors[RUN * STRIPE / 16];
            ushort offsets[RUN][STRIPE];
        } run;
        int count = min(RUN, spectra - done);
        for (int i = 0; i < count * (STRIPE / 16); i++) {
            ushort16 code = *from++;
            ushort16 level = (HIGHER(code, lowest) - lowest) >> down;
            run.vectors[i] = LOWER(level, top) * (ushort)STRIPE;
        }
        for (int k = 0; k < count; k++)
#pragma unroll
            for (int lane = 0; lane < STRIPE; lane++)
                (cells + lane)[run.offsets[k][lane]]++;
    }
}
