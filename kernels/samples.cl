/* Samples, as the source wrote them, to floats. The scale is part of the window table.
 *
 * Set with -D:
 *   COMPONENT  float, short, char or uchar
 *   BITS       its size
 *   REAL       1 when a sample has one component
 *   SWAP       1 when Q comes before I
 */
#include "common.cl"

#define COMPONENTS (REAL ? 1 : 2)
#define LARGEST 0x1p32f

/* Reads W samples. */
INLINE void read_samples(__global const COMPONENT *at, float zero, floatw *re, floatw *im)
{
#if REAL
    floatw first = WIDE(convert_float)(LOAD(at)), second = zero;
#elif W == 1
    float2 pair = convert_float2(*(__global const PASTE(COMPONENT, 2) *)at);
    float first = pair.x, second = pair.y;
#elif BITS == 32
    floatw low = LOAD(at), high = LOAD(at + W);
    floatw first = (floatw)(low.even, high.even), second = (floatw)(low.odd, high.odd);
#else
    /* A whole sample fits in a lane, where shifts part I from Q faster than shuffles do. */
#if BITS == 16
    intw word = LOAD((__global const int *)at);
#else
    intw word = WIDE(convert_int)(LOAD((__global const short *)at));
#endif
    intw low = WIDE(as_int)(WIDE(as_uint)(word) << (32 - BITS)) >> (32 - BITS), high = word >> BITS;
    if ((COMPONENT)-1 > 0) {
        low &= 0xff;
        high &= 0xff;
    }
    floatw first = WIDE(convert_float)(low), second = WIDE(convert_float)(high);
#endif

#if BITS < 32
    first -= zero;
    second -= zero;
#endif
    *re = SWAP ? second : first;
    *im = SWAP ? first : second;
}

INLINE bool is_good(float re, float im)
{
    return BITS < 32 || (fabs(re) <= LARGEST & fabs(im) <= LARGEST);
}

#if W == 1
/* Reads and windows one sample. Returns whether it is bad, in which case it reads as zero. */
INLINE bool read_windowed(__global const COMPONENT *at, float zero, float weight, float *re, float *im)
{
    read_samples(at, zero, re, im);
    bool good = is_good(*re, *im);
    *re = good ? *re * weight : 0.0f;
    *im = good ? *im * weight : 0.0f;
    return !good;
}
#endif

/* Adds the bad samples among start, start + stride ... below stop. Each spectrum counts only its
 * first hop of samples, so that overlap counts none twice. */
static void count_bad(__global const COMPONENT *samples, int start, int stride, int stop, __global uint *total)
{
    uint count = 0;
    for (int n = start; n < stop; n += stride)
        count += !is_good(samples[n * COMPONENTS], samples[n * COMPONENTS + COMPONENTS - 1]);
    atomic_add(total, count);
}

/* A real sine puts half its amplitude in a mirror bin, which the window table makes up for.
 * DC and Nyquist have no mirror. */
#define EDGE_GAIN(bin) (REAL && (bin) % (N / 2) == 0 ? 0.25f : 1.0f)
