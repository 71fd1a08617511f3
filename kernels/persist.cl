/* One display step: persistence and traces take in the spectra since the step before. */
#include "common.cl"

/* Fading stops here, well before subnormal numbers slow a CPU down. */
#define GONE 1e-20f

/* `hits` runs on and wraps; `seen` is what it was at the last step.
 * In the GPU form a work-item owns one cell. In the CPU form it owns a stripe, and leaves out the rows
 * that the totals show were never hit, which are most of them. */
__kernel void persist(__global const uintw *restrict hits, __global uintw *restrict seen,
                      __global floatw *restrict density, __global floatw *restrict glow, float keep,
                      float per_hit, float fade, __global const float *restrict totals, int first_code, int shift)
{
#if W == 1
    size_t first = get_global_id(0), stop = first + 1;
#else
    int bin = get_global_id(0) * STRIPE;
    float peak = FLOOR_POWER, least = FLT_MAX;
    for (int lane = bin; lane < bin + STRIPE; lane++) {
        peak = HIGHER(peak, totals[PEAK * N + lane]);
        least = LOWER(least, totals[LEAST * N + lane]);
    }
    int low = code_row(quick_log2(least, CODES_PER_OCTAVE, FULL_SCALE_CODE - 4), first_code, shift);
    int high = code_row(quick_log2(peak, CODES_PER_OCTAVE, FULL_SCALE_CODE + 4), first_code, shift);
    size_t first = CELL_AT(low, bin) / W, stop = CELL_AT(high + 1, bin) / W;
#endif
    for (size_t cell = first; cell < stop; cell++) {
        uintw now = hits[cell], fresh = now - seen[cell];
        floatw dense = keep * density[cell] + per_hit * WIDE(convert_float)(fresh), bright = fade * glow[cell];
        seen[cell] = now;
        density[cell] = dense > GONE ? dense : 0.0f;
        glow[cell] = fresh != 0 ? (floatw)1.0f : bright > GONE ? bright : 0.0f;
    }
}

enum { LIVE, AVERAGE, MAX_HOLD, MIN_HOLD };

/* A work-item owns one bin. `share` is this step's part in the average; `hold` lets the max hold sink. */
__kernel void trace(__global float *restrict recent, __global float *restrict traces, float per_spectrum,
                    float share, float hold)
{
    recent += get_global_id(0);
    traces += get_global_id(0);
    float live = (recent[SUM * N] + recent[SUM_ERROR * N]) * per_spectrum;
    traces[LIVE * N] = live;
    traces[AVERAGE * N] += (live - traces[AVERAGE * N]) * share;
    traces[MAX_HOLD * N] = HIGHER(traces[MAX_HOLD * N] * hold, recent[PEAK * N]);
    traces[MIN_HOLD * N] = LOWER(traces[MIN_HOLD * N], recent[LEAST * N]);
    recent[PEAK * N] = recent[SUM * N] = recent[SUM_ERROR * N] = 0.0f;
    recent[LEAST * N] = FLT_MAX;
}
