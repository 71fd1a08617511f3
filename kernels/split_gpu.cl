/* The first pass of a transform too long for one work-group: it leaves SPLIT sequences of N / SPLIT
 * points, and sequence r transforms into bins r, r + SPLIT, r + 2 SPLIT ...
 *
 * A work-item owns one position in all the sequences of one spectrum.
 * `twiddles` is [sequence][position], and `scratch` is [spectrum][sequence][position].
 */
#include "butterfly.cl"
#include "samples.cl"

__kernel void split(__global const COMPONENT *restrict samples, int first, int hop, int spectra, float zero,
                    __global const float *restrict window, __global const float2 *restrict twiddles,
                    __global uint *bad, __global float2 *restrict scratch)
{
    const int stride = N / SPLIT;
    int position = get_global_id(0) % stride, spectrum = get_global_id(0) / stride, any_bad = 0;
    samples += (first + (size_t)spectrum * hop) * COMPONENTS;
    float re[SPLIT], im[SPLIT];
#pragma unroll
    for (int i = 0; i < SPLIT; i++) {
        int n = position + i * stride;
        any_bad |= read_windowed(samples + n * COMPONENTS, zero, window[n], re + i, im + i);
    }
    DFT(SPLIT)(re, im);
#pragma unroll
    for (int i = 0; i < SPLIT; i++) {
        int n = position + reversed(i, SPLIT) * stride;
        rotate_by(re + i, im + i, twiddles[n].x, twiddles[n].y);
        scratch[(size_t)spectrum * N + n] = (float2)(re[i], im[i]);
    }
    if (any_bad)
        count_bad(samples, position, stride, hop, bad);
}
