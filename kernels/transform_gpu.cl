/* Samples to level codes, for GPUs: a Stockham transform of M = N / SPLIT points.
 *
 * A team of M / POINTS work-items owns one transform, each item holding POINTS points in registers:
 * at every stage, item t has points t, t + TEAM, t + 2 TEAM ... so that all global access coalesces.
 * There are two or three passes, of radix POINTS, SECOND and THIRD (1 when absent). Between passes
 * the team trades points through local memory, the real parts and then the imaginary ones,
 * each in ROUNDS parts where they do not fit at once.
 *
 * Set with -D: POINTS, SECOND, THIRD, ROUNDS, and TEAMS, the transforms in a work-group.
 * `twiddles` holds, for the second pass and then the third, [input][position] factors.
 * `gains` is null, or has a factor for each bin's power.
 */
#include "butterfly.cl"
#include "samples.cl"

#define M (N / SPLIT)
#define TEAM (M / POINTS)
#define PART (M / ROUNDS)
/* One spare float in every POINTS spreads a team's writes over the banks. */
#define PADDED(index) ((index) + (index) / POINTS)

/* A pass of radix r keeps butterfly b of an item in registers b r to b r + r - 1. */
#define SLOT_POINT(slot, radix) ((slot) / (radix) + (slot) % (radix) * (POINTS / (radix)))

/* PoCL 7 gets `trade` wrong unless its memory is volatile, which would only hinder other compilers. */
#ifdef POCL_DEVICE_ADDRESS_BITS
#define TRADED volatile __local float
#else
#define TRADED __local float
#endif

/* After a pass of radix `from`, when earlier passes have built transforms of `built` points. */
INLINE void trade(TRADED *shared, float *values, uint t, int from, int built, int to)
{
    float taken[POINTS];
#pragma unroll
    for (int part = 0; part < ROUNDS; part++) {
#pragma unroll
        for (int slot = 0; slot < POINTS; slot++) {
            uint j = t + slot / from * TEAM;
            uint base = j / built * built * from + j % built, offset = reversed(slot % from, from) * built;
            if (ROUNDS == 1 || base / PART == part)
                shared[PADDED(base - part * PART) + PADDED(offset)] = values[slot];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (int slot = 0; slot < POINTS; slot++)
            if (SLOT_POINT(slot, to) * TEAM / PART == part)
                taken[slot] = shared[PADDED(t) + PADDED(SLOT_POINT(slot, to) * TEAM % PART)];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#pragma unroll
    for (int slot = 0; slot < POINTS; slot++)
        values[slot] = taken[slot];
}

INLINE void twiddle(float *re, float *im, __global const float2 *turns, uint t, int radix, int built)
{
#pragma unroll
    for (int slot = 0; slot < POINTS; slot++)
        if (slot % radix) {
            float2 turn = turns[slot % radix * built + (t + slot / radix * TEAM) % built];
            rotate_by(re + slot, im + slot, turn.x, turn.y);
        }
}

__kernel __attribute__((reqd_work_group_size(TEAM * TEAMS, 1, 1)))
void transform(__global const COMPONENT *restrict samples, int first, int hop, int spectra, float zero,
               __global const float *restrict window, __global const float2 *restrict twiddles,
               __global const float *restrict gains, __global ushort *restrict codes, __global uint *bad,
               __global const float2 *restrict scratch)
{
    __local float all_shared[TEAMS * PADDED(PART)];
    __local float *shared = all_shared + get_local_id(0) / TEAM * PADDED(PART);
    uint t = get_local_id(0) % TEAM, wanted = get_global_id(0) / TEAM;
    /* Teams past the end must still reach the barriers, so they repeat the last transform. */
    uint job = min(wanted, (uint)spectra * SPLIT - 1);
    float re[POINTS], im[POINTS];

#if SPLIT == 1
    samples += (first + (size_t)job * hop) * COMPONENTS;
    /* Bad samples are rare, so the usual path only watches for them. */
    float energy = 0.0f;
#pragma unroll
    for (int i = 0; i < POINTS; i++)
        read_samples(samples + t * COMPONENTS + i * TEAM * COMPONENTS, zero, re + i, im + i);
#pragma unroll
    for (int i = 0; i < POINTS; i++)
        energy = fma(re[i], re[i], fma(im[i], im[i], energy));
    if (BITS == 32 && !(energy <= LARGEST * LARGEST)) {
#pragma unroll
        for (int i = 0; i < POINTS; i++) {
            bool good = is_good(re[i], im[i]);
            re[i] = good ? re[i] : 0.0f;
            im[i] = good ? im[i] : 0.0f;
        }
        if (job == wanted)
            count_bad(samples, t, TEAM, hop, bad);
    }
#pragma unroll
    for (int i = 0; i < POINTS; i++) {
        float weight = (window + t)[i * TEAM];
        re[i] *= weight;
        im[i] *= weight;
    }
#else
#pragma unroll
    for (int i = 0; i < POINTS; i++) {
        float2 point = (scratch + (size_t)job * M + t)[i * TEAM];
        re[i] = point.x;
        im[i] = point.y;
    }
#endif
    DFT(POINTS)(re, im);

    trade(shared, re, t, POINTS, 1, SECOND);
    trade(shared, im, t, POINTS, 1, SECOND);
    twiddle(re, im, twiddles, t, SECOND, POINTS);
#pragma unroll
    for (int slot = 0; slot < POINTS; slot += SECOND)
        DFT(SECOND)(re + slot, im + slot);

#if THIRD > 1
#define LAST THIRD
    trade(shared, re, t, SECOND, POINTS, THIRD);
    trade(shared, im, t, SECOND, POINTS, THIRD);
    twiddle(re, im, twiddles + POINTS * SECOND, t, THIRD, POINTS * SECOND);
#pragma unroll
    for (int slot = 0; slot < POINTS; slot += THIRD)
        DFT(THIRD)(re + slot, im + slot);
#else
#define LAST SECOND
#endif

    if (job != wanted)
        return;
    codes += (size_t)job * M + t;
#define OFFSET(slot) ((slot) / LAST * TEAM + reversed((slot) % LAST, LAST) * (M / LAST))
#define BIN(slot) ((t + OFFSET(slot)) * SPLIT + job % SPLIT)
    float power[POINTS];
#pragma unroll
    for (int slot = 0; slot < POINTS; slot++)
        power[slot] = (re[slot] * re[slot] + im[slot] * im[slot]) * EDGE_GAIN(BIN(slot));
    if (gains) {
#pragma unroll
        for (int slot = 0; slot < POINTS; slot++)
            power[slot] = fmin(power[slot] * gains[BIN(slot)], MOST_POWER);
    }
#pragma unroll
    for (int slot = 0; slot < POINTS; slot++) {
        /* Adding 2^23 rounds to a whole number and leaves it in the low bits. */
        float code = native_log2(fmax(power[slot], FLOOR_POWER)) * CODES_PER_OCTAVE + (FULL_SCALE_CODE + 0x1p23f);
        codes[OFFSET(slot)] = (ushort)as_uint(code);
    }
}
