/* Transforms of 2 to 64 points held in registers, in place, by decimation in frequency.
 * Output k is left at index reversed(k, radix). Every index is a constant once the loops unroll.
 */
#include "common.cl"

/* cos(2 pi k / 64) for a quarter turn. */
__constant float QUARTER[17] = {
    1.000000000f, 0.995184727f, 0.980785280f, 0.956940336f, 0.923879533f, 0.881921264f,
    0.831469612f, 0.773010453f, 0.707106781f, 0.634393284f, 0.555570233f, 0.471396737f,
    0.382683432f, 0.290284677f, 0.195090322f, 0.098017140f, 0.000000000f,
};

INLINE int reversed(int k, int size)
{
    uint x = k;
    x = (x & 0x5555) << 1 | (x >> 1 & 0x5555);
    x = (x & 0x3333) << 2 | (x >> 2 & 0x3333);
    x = (x & 0x0f0f) << 4 | (x >> 4 & 0x0f0f);
    x = (x & 0x00ff) << 8 | x >> 8;
    return x / (65536 / size);
}

INLINE void rotate_by(floatw *re, floatw *im, floatw c, floatw s)
{
    floatw x = *re, y = *im;
    *re = x * c - y * s;
    *im = x * s + y * c;
}

/* (a, b) becomes (a + b, (a - b) exp(-2 pi i turn / 64)), for turn below 32. */
INLINE void butterfly(floatw *re, floatw *im, int apart, int turn)
{
    floatw x = re[0] - re[apart], y = im[0] - im[apart];
    re[0] += re[apart];
    im[0] += im[apart];
    if (turn % 16 == 8) {
        floatw sum = x + y;
        y = (y - x) * QUARTER[8];
        x = sum * QUARTER[8];
    } else if (turn % 16) {
        rotate_by(&x, &y, QUARTER[turn % 16], -QUARTER[16 - turn % 16]);
    }
    re[apart] = turn < 16 ? x : y;
    im[apart] = turn < 16 ? y : -x;
}

INLINE void dft1(floatw *re, floatw *im) {}

#define DEFINE_DFT(size, halved)                          \
    INLINE void dft##size(floatw *re, floatw *im)         \
    {                                                     \
        _Pragma("unroll") for (int k = 0; k < halved; k++) \
            butterfly(re + k, im + k, halved, k * 64 / size); \
        dft##halved(re, im);                              \
        dft##halved(re + halved, im + halved);            \
    }
DEFINE_DFT(2, 1)
DEFINE_DFT(4, 2)
DEFINE_DFT(8, 4)
DEFINE_DFT(16, 8)
DEFINE_DFT(32, 16)
DEFINE_DFT(64, 32)

#define DFT(size) PASTE(dft, size)
