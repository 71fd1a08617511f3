/* One display step: persistence and traces take in the spectra since the step before. */
#include "common.cl"

/* Fading stops here, well before subnormal numbers slow a CPU down. */
#define GONE 1e-20f

/* A work-item owns W cells. `hits` runs on and wraps; `seen` is what it was at the last step. */
__kernel void persist(__global const uintw *restrict hits, __global uintw *restrict seen,
                      __global floatw *restrict density, __global floatw *restrict glow, float keep,
                      float per_hit, float fade)
{
    size_t cell = get_global_id(0);
    uintw now = hits[cell], fresh = now - seen[cell];
    floatw was_dense = density[cell], was_bright = glow[cell];
#if W > 1
    /* Most of the grid is dark, and memory that is only read costs a CPU half as much. */
    if (!any((fresh | WIDE(as_uint)(was_dense) | WIDE(as_uint)(was_bright)) != 0))
        return;
#endif
    floatw dense = keep * was_dense + per_hit * WIDE(convert_float)(fresh), bright = fade * was_bright;
    seen[cell] = now;
    density[cell] = dense > GONE ? dense : 0.0f;
    glow[cell] = fresh != 0 ? (floatw)1.0f : bright > GONE ? bright : 0.0f;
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
