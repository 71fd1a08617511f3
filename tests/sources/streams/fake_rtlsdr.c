// A librtlsdr for the real rtl_tcp, rtl_power and SoapySDR's real RTL module to run on.
//
// Its samples say where they come from: I is the frequency in MHz at the moment they were taken, and Q is the number of
// their buffer, both modulo 256. As on a dongle, a buffer is handed over when it is full, and tuning takes a while.
// Only rtl_power reads without a callback, and it hears a tone at 434.22 MHz instead.
#include <math.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { USUAL_BYTES = 262144, SLICE_BYTES = 512, R820T = 5, TUNING_NS = 10000000 };
typedef void (*Callback)(unsigned char *, uint32_t, void *);

static atomic_uint center_hz = 100000000, sample_rate = 2048000;
static atomic_int gain_tenths, is_stopping;

static void wait_for_slice(struct timespec *due)
{
    due->tv_nsec += 1e9 * SLICE_BYTES / 2 / sample_rate;
    due->tv_sec += due->tv_nsec / 1000000000;
    due->tv_nsec %= 1000000000;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, due, NULL);
}

int rtlsdr_read_async(void *device, Callback callback, void *context, uint32_t buffers, uint32_t bytes)
{
    static unsigned char number;
    unsigned char *buffer = malloc(bytes = bytes ? bytes : USUAL_BYTES);
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    for (is_stopping = 0; !is_stopping; number++) {
        for (uint32_t at = 0; at < bytes && !is_stopping; at += 2) {
            if (at % SLICE_BYTES == 0)
                wait_for_slice(&due);
            buffer[at] = center_hz / 1000000;
            buffer[at + 1] = number;
        }
        if (!is_stopping)
            callback(buffer, bytes, context);
    }
    free(buffer);
    return 0;
}

int rtlsdr_read_sync(void *device, unsigned char *buffer, int bytes, int *read)
{
    double turns = (434.22e6 - center_hz) / sample_rate, amplitude = fabs(turns) < 0.5 ? 20 : 0;
    for (int at = 0; at < bytes; at++)
        buffer[at] = 125 + rand() % 5 + lrint(amplitude * cos(2 * M_PI * (turns * (at / 2) - at % 2 / 4.0)));
    nanosleep(&(struct timespec){.tv_nsec = 1e9 * bytes / 2 / sample_rate}, NULL);
    *read = bytes;
    return 0;
}

int rtlsdr_cancel_async(void *device)
{
    is_stopping = 1;
    return 0;
}

int rtlsdr_set_center_freq(void *device, uint32_t hz)
{
    if (hz < 24000000 || hz > 1766000000)
        return -1;
    nanosleep(&(struct timespec){.tv_nsec = TUNING_NS}, NULL);
    center_hz = hz;
    return 0;
}

int rtlsdr_set_sample_rate(void *device, uint32_t rate)
{
    if (!(rate > 225000 && rate <= 300000) && !(rate > 900000 && rate <= 3200000))
        return -22;
    sample_rate = rate;
    return 0;
}

int rtlsdr_set_tuner_gain(void *device, int tenths)
{
    gain_tenths = tenths;
    return 0;
}

int rtlsdr_get_tuner_gains(void *device, int *tenths)
{
    static const int steps[] = {0, 125, 254, 372, 496};
    if (tenths)
        memcpy(tenths, steps, sizeof steps);
    return sizeof steps / sizeof *steps;
}

int rtlsdr_get_device_usb_strings(uint32_t index, char *maker, char *product, char *serial)
{
    char *texts[] = {maker, product, serial};
    for (int n = 0; n < 3; n++)
        if (texts[n])
            strcpy(texts[n], "1");
    return 0;
}

int rtlsdr_open(void **device, uint32_t index)
{
    *device = &center_hz;
    return 0;
}

#define GIVES(name, value) int rtlsdr_##name() { return value; }
GIVES(get_center_freq, center_hz)
GIVES(get_sample_rate, sample_rate)
GIVES(get_tuner_gain, gain_tenths)
GIVES(get_tuner_type, R820T)
GIVES(get_device_count, 1)
const char *rtlsdr_get_device_name() { return "Fake dongle"; }

#define SUCCEEDS(name) GIVES(name, 0)
SUCCEEDS(close)
SUCCEEDS(get_freq_correction)
SUCCEEDS(get_index_by_serial)
SUCCEEDS(reset_buffer)
SUCCEEDS(set_agc_mode)
SUCCEEDS(set_bias_tee)
SUCCEEDS(set_direct_sampling)
SUCCEEDS(set_freq_correction)
SUCCEEDS(set_offset_tuning)
SUCCEEDS(set_testmode)
SUCCEEDS(set_tuner_bandwidth)
SUCCEEDS(set_tuner_gain_mode)
SUCCEEDS(set_tuner_if_gain)
SUCCEEDS(set_xtal_freq)
