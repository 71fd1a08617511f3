/* Display state to the values that GL colours. These kernels alone write to memory shared with GL.
 *
 * A work-item owns one value of a patch, [line][column] from `offset` in `out`, and gives it the
 * maximum of the cells under it, so that nothing narrower than a pixel is lost. From `table`,
 * `tables` holds each column's first bin of `width`, then each line's first row and row count.
 */
#include "common.cl"

#define LOCATE                                                                       \
    int column = get_global_id(0), line = get_global_id(1);                          \
    if (column >= columns)                                                           \
        return;                                                                      \
    int first = tables[table + column];                                              \
    __global const int *span = tables + table + columns + 2 * line;                  \
    out += offset + line * columns + column;

/* Brightness from 0 to 1: the density on a logarithmic scale, but no less than the glow gives. */
__kernel void present_density(__global float *restrict out, int offset, int columns, int width,
                              __global const int *restrict tables, int table,
                              __global const float *restrict density, __global const float *restrict glow,
                              float per_octave, float glow_brightness)
{
    LOCATE
    float dense = FLOOR_POWER, bright = 0.0f;
    for (uint level = span[0]; level < span[0] + span[1]; level++)
        for (uint bin = first; bin < first + width; bin++) {
            dense = HIGHER(dense, density[CELL_AT(level, bin)]);
            bright = HIGHER(bright, glow[CELL_AT(level, bin)]);
        }
    float scaled = quick_log2(dense, per_octave, 1.0f), least = bright * glow_brightness;
    *out = HIGHER(scaled, least);
}

/* Levels in dBFS from a ring of `rows` rows of powers. Row `lowest_row` gives its minimum instead. */
__kernel void present_levels(__global float *restrict out, int offset, int columns, int width,
                             __global const int *restrict tables, int table,
                             __global const float *restrict powers, int rows, int lowest_row)
{
    LOCATE
    float peak = FLOOR_POWER, least = FLT_MAX;
    for (int i = 0; i < span[1]; i++) {
        __global const float *row = powers + (size_t)((span[0] + i) % rows) * N;
        for (int bin = first; bin < first + width; bin++) {
            peak = HIGHER(peak, row[bin]);
            least = LOWER(least, row[bin]);
        }
    }
    *out = quick_log2(span[0] == lowest_row ? least : peak, DB_PER_OCTAVE, 0.0f);
}
