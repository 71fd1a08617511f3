/* What every kernel shares: vector types, level codes and the layout of the buffers.
 *
 * Set with -D:
 *   N       points in a spectrum
 *   LEVELS  rows of the histogram
 *   W       floats that one work-item handles at once: 1 in the GPU form, 4, 8 or 16 in the CPU form
 *   SPLIT   1, or the number of shorter transforms that split_gpu.cl makes of one spectrum
 */
#ifndef COMMON_CL
#define COMMON_CL

#define INLINE static inline __attribute__((always_inline))
#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)

#if W == 1
#define WIDE(name) name
#define LOAD(pointer) (*(pointer))
#define STORE(value, pointer) (*(pointer) = (value))
#else
#define WIDE(name) PASTE(name, W)
#define LOAD(pointer) WIDE(vload)(0, pointer)
#define STORE(value, pointer) WIDE(vstore)(value, 0, pointer)
#endif
typedef WIDE(float) floatw;
typedef WIDE(int) intw;
typedef WIDE(uint) uintw;

/* No NaN gets this far, so a comparison does the work of fmax and fmin in one instruction. */
#define HIGHER(a, b) ((a) > (b) ? (a) : (b))
#define LOWER(a, b) ((a) < (b) ? (a) : (b))

/* OpenCL's own prefetch does nothing on PoCL. */
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(address, writes) __builtin_prefetch((const void *)(size_t)(address), writes, 2)
#else
#define PREFETCH(address, writes)
#endif

/* A level travels between kernels as a 16-bit code: 1/128 dB steps above the floor of -200 dBFS. */
#define FLOOR_POWER 1e-20f
#define DB_PER_OCTAVE 3.01029996f
#define CODES_PER_OCTAVE (128.0f * DB_PER_OCTAVE)
#define FULL_SCALE_CODE 25600.0f
#define MOST_POWER 1e30f

/* scale * log2(x) + offset, with the logarithm right to 0.0008: a float's bits are a piecewise linear
 * logarithm, and a cubic in the mantissa bends the pieces. */
#define DEFINE_LOG2(name, real, integer, as_real, as_integer, to_real)                       \
    INLINE real name(real x, float scale, float offset)                                      \
    {                                                                                        \
        integer bits = as_integer(x);                                                        \
        real m = as_real((bits & 0x007fffff) | 0x3f800000);                                  \
        real slope = (m * (0.15922f * scale) - 1.05974f * scale) * m + 2.06468f * scale;     \
        return to_real(bits) * (0x1p-23f * scale) + (slope * m + (offset - 128.16416f * scale)); \
    }
DEFINE_LOG2(quick_log2, float, int, as_float, as_int, convert_float)
DEFINE_LOG2(quick_log2w, floatw, intw, WIDE(as_float), WIDE(as_int), WIDE(convert_float))

INLINE int code_row(int code, int first_code, int shift)
{
    return min(max(code - first_code, 0) >> shift, LEVELS - 1);
}

/* Codes and histogram cells are stored by stripe of neighbouring bins, so that whoever owns a stripe
 * reads and writes contiguous memory. Cells are [stripe][level][STRIPE]. */
#define STRIPE 32
#define CELL_AT(level, bin) (((bin) / STRIPE * LEVELS + (level)) * STRIPE + (bin) % STRIPE)
#if W == 1
#define CODE_AT(spectrum, column, spectra) ((size_t)(spectrum) * N + (column))
#else
#define CODE_AT(spectrum, column, spectra) \
    (((size_t)((column) / STRIPE) * ((spectra) | 1) + (spectrum)) * STRIPE + (column) % STRIPE)
#endif

/* A split spectrum leaves its codes one short transform after another. */
#define COLUMN_BIN(column) ((column) % (N / SPLIT) * SPLIT + (column) / (N / SPLIT))

/* A batch is cut into slices: runs of spectra that share one row in each waterfall. All have
 * `length` spectra, but the first lacks `phase` of them and the last stops with the batch.
 * Each slice has three rows of N powers. */
#define SLICE_START(slice, length, phase, spectra) clamp((int)(slice) * (length) - (phase), 0, (spectra))
enum { PEAK, LEAST, SUM, SUM_ERROR };
#define SLICE_AT(slice, row) (((size_t)(slice) * 3 + (row)) * N)

#endif
