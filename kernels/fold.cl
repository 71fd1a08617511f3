/* Slice statistics into the totals, the statistics since the last display step, and both waterfalls.
 *
 * A work-item owns W bins and goes through the slices in order. Everything is a power, in rows of N.
 */
#include "common.cl"

/* Where a waterfall stands: rows are 2^shift spectra long and wrap at `rows` (0: no such waterfall).
 * The batch starts `phase` spectra into the period of row `row`, which holds `filled` so far. */
typedef struct {
    long rows, row, shift, phase, filled;
} Cursor;

typedef struct {
    floatw value;
    float filled;
    long row;
} Pen;

INLINE void pick_up(__global const floatw *waterfall, Cursor at, Pen *pen)
{
    pen->value = at.rows && at.filled ? waterfall[at.row * (N / W)] : (floatw)0.0f;
    pen->filled = at.filled;
    pen->row = at.row;
}

INLINE void draw(__global floatw *waterfall, Cursor at, Pen *pen, int start, int stop, bool last, int mean,
                 floatw peak, floatw sum)
{
    if (!at.rows)
        return;
    float count = stop - start;
    pen->filled += count;
    pen->value = mean ? pen->value + (sum - pen->value * count) / pen->filled : HIGHER(pen->value, peak);
    bool full = ((at.phase + stop) & ((1L << at.shift) - 1)) == 0;
    if (full || last)
        waterfall[pen->row * (N / W)] = pen->value;
    if (full) {
        pen->value = 0.0f;
        pen->filled = 0.0f;
        pen->row = pen->row + 1 == at.rows ? 0 : pen->row + 1;
    }
}

/* Keeps what rounding drops from the sum in a second row: hours of spectra add up exactly enough
 * without double precision, which many GPUs lack. */
INLINE void accumulate(__global floatw *into, floatw peak, floatw least, floatw sum)
{
    into[PEAK * (N / W)] = HIGHER(into[PEAK * (N / W)], peak);
    into[LEAST * (N / W)] = LOWER(into[LEAST * (N / W)], least);
    floatw old = into[SUM * (N / W)], added = sum + into[SUM_ERROR * (N / W)];
    floatw total = old + added, taken = total - old;
    into[SUM * (N / W)] = total;
    into[SUM_ERROR * (N / W)] = (old - (total - taken)) + (added - taken);
}

#define SLICES_AHEAD 4

__kernel void fold(__global const floatw *restrict slices, int spectra, int length, int phase, int mean,
                   __global floatw *restrict totals, __global floatw *restrict recent,
                   __global floatw *restrict batch_peak, __global floatw *restrict overview,
                   __global floatw *restrict history, Cursor in_overview, Cursor in_history)
{
    size_t bins = get_global_id(0);
    Pen whole, ring;
    pick_up(overview + bins, in_overview, &whole);
    pick_up(history + bins, in_history, &ring);
    floatw all_peak = 0.0f, all_least = FLT_MAX, all_sum = 0.0f;
    int count = (spectra + phase + length - 1) / length;
    for (int first = 0; first < count; first += SLICES_AHEAD) {
        floatw peak[SLICES_AHEAD], least[SLICES_AHEAD], sum[SLICES_AHEAD];
#pragma unroll
        for (int i = 0; i < SLICES_AHEAD; i++) {
            int slice = min(first + i, count - 1);
            peak[i] = slices[SLICE_AT(slice, PEAK) / W + bins];
            least[i] = slices[SLICE_AT(slice, LEAST) / W + bins];
            sum[i] = slices[SLICE_AT(slice, SUM) / W + bins];
        }
#pragma unroll
        for (int i = 0; i < SLICES_AHEAD; i++) {
            int start = SLICE_START(first + i, length, phase, spectra);
            int stop = SLICE_START(first + i + 1, length, phase, spectra);
            if (start < stop) {
                all_peak = HIGHER(all_peak, peak[i]);
                all_least = LOWER(all_least, least[i]);
                all_sum += sum[i];
                draw(overview + bins, in_overview, &whole, start, stop, stop == spectra, mean, peak[i], sum[i]);
                draw(history + bins, in_history, &ring, start, stop, stop == spectra, mean, peak[i], sum[i]);
            }
        }
    }
    accumulate(totals + bins, all_peak, all_least, all_sum);
    accumulate(recent + bins, all_peak, all_least, all_sum);
    batch_peak[bins] = all_peak;
}

/* Makes room in a full overview by joining its rows in pairs. */
__kernel void halve(__global floatw *overview, int rows, int mean)
{
    overview += get_global_id(0);
    for (size_t row = 0; row < rows / 2; row++) {
        floatw a = overview[2 * row * (N / W)], b = overview[(2 * row + 1) * (N / W)];
        overview[row * (N / W)] = mean ? 0.5f * (a + b) : HIGHER(a, b);
    }
}
