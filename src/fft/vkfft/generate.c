/* The only file that sees VkFFT. It uses what versions 1.2.11 to 1.3.4 have in common. */
#include "recorder.h"

#ifdef VXKI_HAVE_VKFFT
#include <locale.h>
#include <math.h>

__attribute__((unused)) static char *plain_locale(void)
{
    static char name[] = "C";
    return name;
}

/* VkFFT prints when it fails, and sets the locale of the whole process while it writes numbers. */
#define printf(...) (void)0
#define setlocale(category, name) plain_locale()
#define VKFFT_BACKEND 3
#include <vkFFT.h>
#undef printf

enum {
    COMPLEX_BYTES = 2 * sizeof(float)
};

/* What a VkFFTConfiguration points to. */
typedef struct configured {
    cl_context recorder; /* Stands for the platform, the device and the queue too. */
    cl_mem complex_side, real_side;
    uint64_t complex_bytes, real_bytes;
} configured;

/* Lines with nothing between their numbers are a batch of 1-D transforms. Others lie along VkFFT's
 * second axis, with all that is between their numbers along its first. */
static void set_shape(VkFFTConfiguration *c, const vxki_fft_pass *pass)
{
    uint64_t stride = 1, batch = 1;
    for (int a = 0; a < pass->axis; a++)
        stride *= (uint64_t)pass->size[a];
    for (int a = pass->axis + 1; a < 3; a++)
        batch *= (uint64_t)pass->size[a];
    c->FFTdim = stride > 1 ? 2 : 1;
    c->omitDimension[0] = stride > 1;
    c->size[0] = stride;
    c->size[c->FFTdim - 1] = (uint64_t)pass->size[pass->axis];
    c->numberBatches = batch;
}

static VkFFTConfiguration configure(const vxki_fft_pass *pass, configured *with)
{
    VkFFTConfiguration c = {
        .platform = &with->recorder,
        .device = &with->recorder,
        .context = &with->recorder,
        .buffer = &with->complex_side,
        .bufferSize = &with->complex_bytes,
        .makeForwardPlanOnly = !pass->inverse,
        .makeInversePlanOnly = pass->inverse,
        .normalize = 1,
        .useLUT = 1, /* Otherwise it takes native_sin(), whose error OpenCL does not bound. */
        .registerBoost = 1};
    set_shape(&c, pass);
    if (pass->real) {
        c.performR2C = 1;
        c.disableMergeSequencesR2C = !pass->pairs_rows;
        c.isInputFormatted = 1;
        c.inverseReturnToInputBuffer = 1;
        c.inputBuffer = &with->real_side;
        c.inputBufferSize = &with->real_bytes;
        c.inputBufferStride[0] = c.size[0];
    }
    return c;
}

static vxk_status record(vxki_recorder *recorder, const vxki_fft_pass *pass, vxki_fft_steps *steps)
{
    const vxki_fft_slot signal = pass->inverse ? VXKI_SLOT_OUTPUT : VXKI_SLOT_INPUT;
    const vxki_fft_slot spectrum = pass->inverse ? VXKI_SLOT_INPUT : VXKI_SLOT_OUTPUT;
    const uint64_t rows = (uint64_t)(pass->size[1] * pass->size[2]);
    configured with = {
        .recorder = recorder,
        .complex_side =
            vxki_recorded_placeholder(recorder, pass->real ? spectrum : VXKI_SLOT_IN_PLACE),
        .real_side = vxki_recorded_placeholder(recorder, signal),
        .complex_bytes = (uint64_t)vxki_fft_spectrum_width(pass) * rows * sizeof(float),
        .real_bytes = (uint64_t)pass->size[0] * rows * sizeof(float)};
    if (recorder->status != VXK_OK)
        return recorder->status;
    VkFFTConfiguration configuration = configure(pass, &with);
    /* Padding makes a prime length up to four times longer. */
    recorder->wide_indices = 4 * with.complex_bytes / COMPLEX_BYTES > UINT32_MAX;
    configuration.useUint64 = recorder->wide_indices;

    VkFFTApplication app = {0};
    VkFFTResult result = initializeVkFFT(&app, configuration);
    if (result == VKFFT_SUCCESS) { /* After a failure, it has freed its memory already. */
        recorder->steps = steps;
        result = VkFFTAppend(&app, pass->inverse ? 1 : -1,
                             &(VkFFTLaunchParams){.commandQueue = &with.recorder});
        deleteVkFFT(&app);
    }
    if (recorder->status == VXK_OK && result != VKFFT_SUCCESS)
        return vxki_fail(VXK_ERR_UNSUPPORTED, "VkFFT %d fails with code %d", VkFFTGetVersion(),
                         (int)result);
    return recorder->status;
}

vxk_status vxki_fft_steps_generate(vxk_fft *fft, const vxki_fft_pass *pass, vxki_fft_steps *steps)
{
    vxk_status st;
    vxki_recorder recorder = {.fft = fft};
    const locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    VXKI_REQUIRE(plain, VXK_ERR_MEMORY, "out of host memory for a locale");
    const locale_t callers = uselocale(plain);
    st = record(&recorder, pass, steps);
    uselocale(callers);
    freelocale(plain);
    VXKI_TRY(st);
    /* It halves a real row that is too long for one step, and then drops an odd voxel. */
    VXKI_REQUIRE(!pass->real || pass->size[0] % 2 == 0 || steps->count == 1, VXK_ERR_UNSUPPORTED,
                 "VkFFT cannot take a real row that is both long and odd");
    steps->wide_indices = recorder.wide_indices;
done:
    vxki_recorder_clear(&recorder);
    return st;
}
#else
vxk_status vxki_fft_steps_generate(vxk_fft *fft, const vxki_fft_pass *pass, vxki_fft_steps *steps)
{
    (void)fft, (void)pass, (void)steps;
    return vxki_fail(VXK_ERR_UNSUPPORTED, "this build lacks VkFFT");
}
#endif
