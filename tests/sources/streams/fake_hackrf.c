// A libhackrf for the real hackrf_sweep to run on. It hears one tone, at 2442.5 MHz and a quarter of full scale.
//
// As the firmware does, it goes through the ranges in interleaved steps, and heads each block with its frequency.
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK_BYTES = 16384, BLOCKS = 16, TRANSFER_US = 6500, STOPPED = -1004 };
static const double RATE = 20e6, TONE_HZ = 2442.5e6;

typedef struct {
    void *device;
    uint8_t *buffer;
    int length, valid_length;
    void *rx_context, *tx_context;
} Transfer;

static uint16_t edges_mhz[20];
static int ranges;
static uint32_t step_hz, offset_hz;
static int (*callback)(Transfer *);
static atomic_int is_streaming;
static pthread_t thread;

static void fill_block(int8_t *block, uint64_t tuned_hz)
{
    double turns = (TONE_HZ - tuned_hz - offset_hz) / RATE, amplitude = fabs(turns) < 0.5 ? 32 : 0;
    for (int n = 0; n < BLOCK_BYTES / 2; n++) {
        block[2 * n] = lrint(amplitude * cos(2 * M_PI * turns * n)) + rand() % 5 - 2;
        block[2 * n + 1] = lrint(amplitude * sin(2 * M_PI * turns * n)) + rand() % 5 - 2;
    }
    block[0] = block[1] = 0x7f;
    memcpy(block + 2, &tuned_hz, sizeof tuned_hz);
}

static void *sweep(void *unused)
{
    static uint8_t buffer[BLOCKS * BLOCK_BYTES];
    Transfer transfer = {.buffer = buffer, .length = sizeof buffer, .valid_length = sizeof buffer};
    uint64_t hz = edges_mhz[0] * 1000000ull;
    for (int range = 0; is_streaming; usleep(TRANSFER_US)) {
        for (int block = 0; block < BLOCKS; block += 2) {
            fill_block((int8_t *)buffer + block * BLOCK_BYTES, hz);
            fill_block((int8_t *)buffer + (block + 1) * BLOCK_BYTES, hz + step_hz / 4);
            if ((hz += step_hz) >= edges_mhz[2 * range + 1] * 1000000ull) {
                range = (range + 1) % ranges;
                hz = edges_mhz[2 * range] * 1000000ull;
            }
        }
        if (callback(&transfer))
            is_streaming = 0;
    }
    return NULL;
}

int hackrf_init_sweep(void *device, const uint16_t *mhz, int count, uint32_t bytes, uint32_t step, uint32_t offset)
{
    memcpy(edges_mhz, mhz, 2 * count * sizeof *mhz);
    ranges = count, step_hz = step, offset_hz = offset;
    return 0;
}

int hackrf_start_rx_sweep(void *device, int (*given)(Transfer *), void *context)
{
    callback = given, is_streaming = 1;
    return pthread_create(&thread, NULL, sweep, NULL);
}

int hackrf_open_by_serial(const char *serial, void **device)
{
    *device = &thread;
    return 0;
}

int hackrf_close(void *device)
{
    is_streaming = 0;
    return pthread_join(thread, NULL);
}

int hackrf_is_streaming(void *device) { return is_streaming ? 1 : STOPPED; }
const char *hackrf_error_name(int error) { return "streaming has stopped"; }

#define SUCCEEDS(name) int hackrf_##name() { return 0; }
SUCCEEDS(exit)
SUCCEEDS(init)
SUCCEEDS(set_amp_enable)
SUCCEEDS(set_antenna_enable)
SUCCEEDS(set_baseband_filter_bandwidth)
SUCCEEDS(set_lna_gain)
SUCCEEDS(set_sample_rate_manual)
SUCCEEDS(set_vga_gain)
