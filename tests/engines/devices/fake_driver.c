/* An OpenCL driver that lists one fine GPU and then misbehaves as MODE says:
 * 1 aborts when loaded, 2 hangs when loaded, 3 aborts at the first context, 4 hangs there,
 * 5 refuses the context, 6 has no devices. It refuses every query that it does not need. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *table[200];
static struct { void **dispatch; } platform = {table}, device = {table};

static int answer(const void *value, size_t size, size_t room, void *out, size_t *size_out)
{
    if (out) memcpy(out, value, size < room ? size : room);
    if (size_out) *size_out = size;
    return 0;
}
#define TEXT(text) return answer(text, sizeof text, room, out, size)
#define VALUE(type, value) return answer(&(type){value}, sizeof(type), room, out, size)

int clGetPlatformInfo(void *self, unsigned name, size_t room, void *out, size_t *size)
{
    switch (name) {
    case 0x901: TEXT("OpenCL 1.2 fake");
    case 0x904: TEXT("cl_khr_icd");
    default: TEXT("Fake");
    }
}

static int device_info(void *self, unsigned name, size_t room, void *out, size_t *size)
{
    switch (name) {
    case 0x1000: VALUE(uint64_t, 4);
    case 0x1002: VALUE(uint32_t, 64);
    case 0x1031: VALUE(void *, &platform);
    case 0x102B: TEXT("Fake GPU");
    case 0x102C: TEXT("Fake Inc.");
    case 0x102F: TEXT("OpenCL 1.2 fake");
    default: return -30;
    }
}

static int device_ids(void *self, uint64_t type, unsigned room, void **out, unsigned *count)
{
    int has = MODE != 6 && (type & 5);
    if (count) *count = has;
    if (out && has) *out = &device;
    return has ? 0 : -1;
}

static void *create_context(void *a, unsigned b, void *c, void *d, void *e, int *status)
{
    if (MODE == 3) abort();
    if (MODE == 4) sleep(600);
    *status = -5;
    return 0;
}

static int nothing(void) { return 0; }

int clIcdGetPlatformIDsKHR(unsigned room, void **out, unsigned *count)
{
    if (MODE == 1) abort();
    if (MODE == 2) sleep(600);
    for (int i = 0; i < 200; i++) table[i] = nothing;
    table[1] = clGetPlatformInfo, table[2] = device_ids, table[3] = device_info, table[4] = create_context;
    if (out) *out = &platform;
    if (count) *count = 1;
    return 0;
}

void *clGetExtensionFunctionAddress(const char *name)
{
    if (!strcmp(name, "clGetPlatformInfo")) return clGetPlatformInfo;
    return strcmp(name, "clIcdGetPlatformIDsKHR") ? 0 : clIcdGetPlatformIDsKHR;
}
