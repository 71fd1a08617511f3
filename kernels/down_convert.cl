/* The down-converter: `mix_down` moves a band to zero, and then `decimate` runs once for each filter.
 *
 * Between them samples are pairs of floats. A filter's buffer starts with the samples left from the block before.
 * No value depends on where a block begins.
 *
 * Set with -D, besides those of samples.cl:
 *   RUN      samples that a work-item of `mix_down` owns: 1 on a GPU
 *   LANES    taps that `decimate` takes at once: 1 on a GPU, 8 on a CPU
 *   GROUPS   groups of four outputs that a work-item of `decimate` owns, on a CPU
 */
#include "samples.cl"

/* Whole runs and parts of runs take different paths, which must round alike. */
#pragma OPENCL FP_CONTRACT OFF

#if LANES > 1
#define FIRST_OF_PAIRS(v) (v).s0022446688aaccee
#define SECOND_OF_PAIRS(v) (v).s1133557799bbddff
#define TIMES_I(v) ((v).s1032547698badcfe * (float16)(-1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1))

/* Eight samples at a time. It returns false if any is bad, and then what it wrote does not count. */
INLINE bool mix_whole_run(__global const COMPONENT *samples, float zero, float cosine, float sine,
                          __global const float16 *turn, __global float *out)
{
    int16 good = -1;
    for (int n = 0; n < RUN / 8; n++) {
        float16 by = turn[n] * cosine + TIMES_I(turn[n]) * sine;
#if REAL
        float16 values = (convert_float8(vload8(n, samples)) - zero).s0011223344556677;
        vstore16(values * by, n, out);
#else
        float16 values = convert_float16(vload16(n, samples)) - zero;
        float16 first = FIRST_OF_PAIRS(values), second = SECOND_OF_PAIRS(values);
        vstore16((SWAP ? second : first) * by + (SWAP ? first : second) * TIMES_I(by), n, out);
#endif
        if (BITS == 32)
            good &= (as_int16(values) & 0x7fffffff) <= as_int(LARGEST);
    }
    return all(good);
}
#endif

/* A work-item owns RUN samples, from a multiple of RUN in the whole input; the first run lacks `skip` of them.
 * Phases are in 2^-64 turns, so they wrap exactly, however far into the input. `phase` is the first run's,
 * and `turn` holds the rotation of each sample within a run, with the level's scale in it. */
__kernel void mix_down(__global const COMPONENT *restrict samples, int count, int skip, float zero, ulong phase,
                  ulong step, __global const float2 *restrict turn, __global float2 *restrict out, int held,
                  __global uint *restrict bad_total)
{
    int run = get_global_id(0), origin = run * RUN - skip;
    int first = max(0, -origin), stop = min(RUN, count - origin);
    float half_turns = (float)as_int((uint)((phase + step * (ulong)(run * RUN)) >> 32)) * 0x1p-31f;
    float cosine = cospi(half_turns), sine = sinpi(half_turns);
#if LANES > 1
    if (stop - first == RUN && mix_whole_run(samples + origin * COMPONENTS, zero, cosine, sine,
                                             (__global const float16 *)turn, (__global float *)(out + held + origin)))
        return;
#endif
    uint bad = 0;
    for (int n = first; n < stop; n++) {
        float re, im;
        bad += read_windowed(samples + (origin + n) * COMPONENTS, zero, 1.0f, &re, &im);
        float by_re = turn[n].x * cosine - turn[n].y * sine, by_im = turn[n].x * sine + turn[n].y * cosine;
        out[held + origin + n] = (float2)(re * by_re - im * by_im, re * by_im + im * by_re);
    }
    if (bad)
        atomic_add(bad_total, bad);
}

#pragma OPENCL FP_CONTRACT ON

/* Output m is the sum of taps[k] * in[first + m * factor + k]. It goes to out[held + m]. */
#if LANES == 1
/* A work-item owns one output. Neighbours read `factor` apart, which memory serves badly, so the group first sorts
 * its samples into `tile`: a row for each of up to `rows` phases, in which neighbours read side by side.
 * The taps are sorted likewise, `length` to a phase. */
__kernel void decimate(__global const float2 *restrict in, int first, int factor, __global const float *restrict taps,
                       int length, __global float2 *restrict out, int held, int count, __local float2 *tile, int rows)
{
    int own = get_local_id(0), group = get_local_size(0), m = get_global_id(0);
    int columns = min(group, count - (m - own)) + length - 1, pitch = (group + length) | 1;
    in += first + (m - own) * factor;
    float2 sum = 0.0f;
    for (int phase = 0; phase < factor; phase += rows) {
        int phases = min(rows, factor - phase);
        for (int i = own; i < phases * columns; i += group)
            tile[i % phases * pitch + i / phases] = in[i / phases * factor + phase + i % phases];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int row = 0; row < phases && m < count; row++) {
#pragma unroll 4
            for (int k = 0; k < length; k++)
                sum += taps[(phase + row) * length + k] * tile[row * pitch + own + k];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (m < count)
        out[held + m] = sum;
}
#else
/* Each tap is stored twice, for I and for Q, and `length` is a multiple of LANES. Four outputs share each load of
 * taps. The last group may run past `count`; the buffers have room for that. */
__kernel void decimate(__global const float *restrict in, int first, int factor, __global const float16 *restrict taps,
                       int length, __global float2 *restrict out, int held, int count)
{
    int start = get_global_id(0) * 4 * GROUPS, stop = min(count, start + 4 * GROUPS);
    for (int m = start; m < stop; m += 4) {
        __global const float *at = in + 2 * (first + m * factor);
        float16 sums[4] = {0.0f, 0.0f, 0.0f, 0.0f};
        for (int k = 0; k < length / LANES; k++) {
#pragma unroll
            for (int i = 0; i < 4; i++)
                sums[i] += taps[k] * vload16(k, at + 2 * i * factor);
        }
#pragma unroll
        for (int i = 0; i < 4; i++) {
            float8 eight = sums[i].lo + sums[i].hi;
            float4 four = eight.lo + eight.hi;
            out[held + m + i] = four.lo + four.hi;
        }
    }
}
#endif
