/* The tables and launches of the row filters: a direct convolution or FFTs, and the extension. */
#include "rows.h"

#include "kernels_cl/conebeam/fdk/plan.h"

#include <complex.h>

enum {
    /* From these lengths of row on, FFTs are faster. */
    FFT_CPU_COLUMNS = 256,
    FFT_GPU_COLUMNS = 1024,
    FEWEST_EXTENDED = 12, /* A shorter row cannot tell its ends from its middle. */
    EXTEND_GPU_ROWS = 64,
    EXTEND_CPU_ROWS = 1
};

static const double LEAST_CUTOFF = 1e-6; /* The taps go with its square, and must stay floats. */

vxk_status vxki_check_ramp(const char *caller, int32_t window, int32_t row_ends, double *cutoff)
{
    vxk_status st = VXK_OK;
    VXKI_REQUIRE(window >= 0 && window <= VXK_WINDOW_HANN, VXK_ERR_ARG,
                 "%s: window is %d, which is not a vxk_ramp_window", caller, window);
    VXKI_REQUIRE(row_ends >= 0 && row_ends <= VXK_ROW_ENDS_ZERO, VXK_ERR_ARG,
                 "%s: row_ends is %d, which is not a vxk_row_ends", caller, row_ends);
    *cutoff = *cutoff == 0 ? 1 : *cutoff;
    VXKI_REQUIRE(*cutoff >= LEAST_CUTOFF && *cutoff <= 1, VXK_ERR_ARG,
                 "%s: the cutoff is %g; use a fraction of the Nyquist frequency, up to 1", caller,
                 *cutoff);
done:
    return st;
}

static bool extends(const vxki_row_filter_spec *spec)
{
    return spec->extends && spec->inputs >= FEWEST_EXTENDED;
}

/* Taps are tabled by the index of an output less that of an input, which is 0 at this place. The
 * kernels work in whole runs, so there is one to spare at each end, and room for the extension. */
static int64_t tap_zero(const vxki_row_filter_spec *spec)
{
    return spec->inputs + CONE_RAMP_RUN + (extends(spec) ? spec->inputs + EXTEND_STEPS : 0);
}

static int64_t tap_count(const vxki_row_filter_spec *spec)
{
    return 2 * tap_zero(spec) - spec->inputs + spec->outputs;
}

/* Enough that no output wraps round to an input. */
static int64_t fft_parts(const vxki_row_filter_spec *spec)
{
    return vxki_ceil_div(spec->inputs + spec->outputs - 1, RAMP_FFT_SIZE);
}

static int64_t fft_table_count(const vxki_row_filter_spec *spec)
{
    return RAMP_FFT_SIZE +
           fft_parts(spec) * (RAMP_FFT_SIZE + VXKI_MAX(spec->inputs, spec->outputs));
}

uint64_t vxki_row_filter_bytes(const vxki_row_filter_spec *spec)
{
    const int64_t fft_floats = spec->inputs >= FFT_CPU_COLUMNS ? 2 * fft_table_count(spec) : 0;
    return (uint64_t)((1 + extends(spec)) * tap_count(spec) + fft_floats) * sizeof(float);
}

/* Turns taps into their running sum. It is counted from the middle of the tap at `centre`, so that
 * the ramp's falls to 0 on both sides, where floats are finest. */
static void accumulate(double *taps, int64_t count, int64_t centre)
{
    for (int64_t i = 1; i < count; i++)
        taps[i] += taps[i - 1];
    const double middle = (taps[centre - 1] + taps[centre]) / 2;
    for (int64_t i = 0; i < count; i++)
        taps[i] -= middle;
}

static void fill_taps(const vxki_row_filter_spec *spec, double *taps)
{
    const int64_t count = tap_count(spec), centre = tap_zero(spec) + spec->lead;
    for (int64_t i = 0; i < count; i++)
        taps[i] = spec->gain * vxki_ramp_tap(spec->window, spec->cutoff, (double)(i - centre));
    if (!spec->hilbert)
        return;
    accumulate(taps, count, centre);
    for (int64_t i = count - 1; i > 0; i--) /* Each sum lies half a pixel past its last tap. */
        taps[i] = (taps[i - 1] + taps[i]) / 2;
}

static vxk_status upload_floats(vxk_context *ctx, const double *values, int64_t count,
                                vxk_image **table)
{
    vxk_status st;
    float *floats = NULL;
    VXKI_NEW(floats, count);
    for (int64_t i = 0; i < count; i++)
        floats[i] = (float)values[i];
    st = vxki_table_create(ctx, floats, (size_t)count * sizeof *floats, table);
done:
    free(floats);
    return st;
}

static double complex root_of_unity(int64_t power, int64_t order)
{
    const double angle = -2 * VXKI_PI * (double)(power % order) / (double)order;
    return cos(angle) + sin(angle) * (double complex)I;
}

/* The kernel's forward transform, in doubles. */
static void transform(double complex *z, const double complex *roots)
{
    for (int half = RAMP_FFT_SIZE / 2; half >= 1; half /= 2)
        for (int i = 0; i < RAMP_FFT_SIZE / 2; i++) {
            const int k = i % half, at = 2 * (i - k) + k;
            const double complex difference = z[at] - z[at + half];
            z[at] += z[at + half];
            z[at + half] = difference * roots[k * (RAMP_FFT_SIZE / 2 / half)];
        }
}

/* As cone_ramp_fft takes them. `taps` points to the tap at tap_zero(). */
static vxk_status create_fft_tables(vxk_context *ctx, const vxki_row_filter_spec *spec,
                                    const double *taps, vxk_image **table)
{
    vxk_status st;
    const int64_t parts = fft_parts(spec), length = parts * RAMP_FFT_SIZE;
    const int64_t longest = VXKI_MAX(spec->inputs, spec->outputs);
    double complex *roots = NULL;
    VXKI_NEW(roots, fft_table_count(spec));
    double complex *spectrum = roots + RAMP_FFT_SIZE, *shifts = spectrum + length;
    for (int i = 0; i < RAMP_FFT_SIZE; i++)
        roots[i] = root_of_unity(i, RAMP_FFT_SIZE);
    for (int64_t part = 0; part < parts; part++, spectrum += RAMP_FFT_SIZE, shifts += longest) {
        for (int64_t u = 0; u < longest; u++)
            shifts[u] = root_of_unity(part * u, length);
        for (int64_t d = 1 - spec->inputs; d < spec->outputs; d++)
            spectrum[(d + length) % RAMP_FFT_SIZE] +=
                taps[d] / (double)length * (d < 0 ? conj(shifts[-d]) : shifts[d]);
        transform(spectrum, roots);
    }
    st = upload_floats(ctx, (const double *)roots, 2 * fft_table_count(spec), table);
done:
    free(roots);
    return st;
}

vxk_status vxki_row_filter_create(vxk_context *ctx, const vxki_row_filter_spec *spec,
                                  vxki_row_filter *filter)
{
    vxk_status st;
    double *taps = NULL;
    *filter = (vxki_row_filter){.spec = *spec};
    VXKI_NEW(taps, tap_count(spec));
    fill_taps(spec, taps);
    if (spec->inputs >= (vxki_gpu_variant(ctx) ? FFT_GPU_COLUMNS : FFT_CPU_COLUMNS))
        VXKI_TRY(create_fft_tables(ctx, spec, taps + tap_zero(spec), &filter->fft_tables));
    else
        VXKI_TRY(upload_floats(ctx, taps, tap_count(spec), &filter->taps));
    if (extends(spec)) {
        accumulate(taps, tap_count(spec), tap_zero(spec) + spec->lead);
        st = upload_floats(ctx, taps, tap_count(spec), &filter->tap_sums);
    }
done:
    free(taps);
    return st;
}

void vxki_row_filter_release(vxki_row_filter *filter)
{
    vxk_image_release(filter->taps);
    vxk_image_release(filter->tap_sums);
    vxk_image_release(filter->fft_tables);
    *filter = (vxki_row_filter){0};
}

static vxk_status convolve(vxk_context *ctx, const vxki_row_filter *filter,
                           const vxki_row_pass *pass, int64_t count)
{
    static const vxki_kernel kernel = {.file = "conebeam/fdk/ramp.cl", .name = "cone_ramp"};
    const int *n = pass->dst.box.size;
    const vxki_form gpu = {
        .kernel = kernel,
        .grid = {{vxki_ceil_div(n[0], CONE_RAMP_GPU_LANES),
                  vxki_ceil_div(n[1], CONE_RAMP_GPU_RUNS * CONE_RAMP_RUN), count},
                 {CONE_RAMP_GPU_LANES, CONE_RAMP_GPU_RUNS, 1}}};
    const vxki_form cpu = {.kernel = kernel,
                           .grid = {{vxki_ceil_div(n[1], CONE_RAMP_CPU_RUN),
                                     vxki_ceil_div(n[0], CONE_RAMP_CPU_LANES), count},
                                    {1, 1, 1}}};
    const vxki_arg args[] = {
        vxki_buffer_inout(pass->dst.image), vxki_struct(&pass->dst.box),
        vxki_buffer_in(pass->src.image),    vxki_struct(&pass->src.box),
        vxki_buffer_in(filter->taps),       vxki_i32((int32_t)tap_zero(&filter->spec))};
    return vxki_launch_either(ctx, &gpu, &cpu, args, VXKI_COUNT(args));
}

static vxk_status convolve_by_fft(vxk_context *ctx, const vxki_row_filter *filter,
                                  const vxki_row_pass *pass, int64_t count)
{
    static const vxki_kernel kernel = {.file = "conebeam/fdk/ramp_fft.cl", .name = "cone_ramp_fft"};
    const int rows = pass->dst.box.size[0];
    const vxki_form gpu = {.kernel = kernel,
                           .grid = {{vxki_ceil_div(rows, 2 * RAMP_FFT_GPU_PAIRS), count, 1},
                                    {CONE_GROUP_ITEMS, 1, 1}}};
    const vxki_form cpu = {
        .kernel = kernel,
        .grid = {{vxki_ceil_div(rows, 2 * RAMP_FFT_CPU_PAIRS), count, 1}, {1, 1, 1}}};
    const vxki_arg args[] = {
        vxki_buffer_inout(pass->dst.image), vxki_struct(&pass->dst.box),
        vxki_buffer_in(pass->src.image),    vxki_struct(&pass->src.box),
        vxki_buffer_in(filter->fft_tables), vxki_i32((int32_t)fft_parts(&filter->spec))};
    return vxki_launch_either(ctx, &gpu, &cpu, args, VXKI_COUNT(args));
}

/* Intel's compiler loads through a null pointer that the kernel tests, so a define says so. */
static vxki_form extend_form(const vxki_row_pass *pass, int32_t rows_in_group)
{
    return (vxki_form){
        .kernel = vxki_kernel_with("conebeam/fdk/extend.cl", "cone_extend", "%s",
                                   pass->weights ? "" : "-DWEIGHED=0"),
        .grid = {{vxki_ceil_div(pass->rows.count, rows_in_group), pass->unweighed.box.size[2], 1},
                 {rows_in_group, 1, 1}}};
}

static vxk_status extend(vxk_context *ctx, const vxki_row_filter *filter, const vxki_row_pass *pass)
{
    const vxki_form gpu = extend_form(pass, EXTEND_GPU_ROWS);
    const vxki_form cpu = extend_form(pass, EXTEND_CPU_ROWS);
    const vxki_arg args[] = {vxki_buffer_inout(pass->dst.image),
                             vxki_struct(&pass->dst.box),
                             vxki_buffer_in(pass->unweighed.image),
                             vxki_struct(&pass->unweighed.box),
                             vxki_buffer_in(filter->tap_sums),
                             vxki_i32((int32_t)tap_zero(&filter->spec)),
                             vxki_buffer_in(pass->weights),
                             vxki_i32((int32_t)pass->first_view),
                             vxki_struct(&pass->redundancy),
                             vxki_i32(pass->rows.first),
                             vxki_i32(pass->rows.count)};
    return vxki_launch_either(ctx, &gpu, &cpu, args, VXKI_COUNT(args));
}

vxk_status vxki_filter_rows(vxk_context *ctx, const vxki_row_filter *filter,
                            const vxki_row_pass *pass)
{
    const int64_t count = pass->unweighed.box.size[2];
    const vxki_row_pass cut = {.dst = vxki_some_rows(pass->dst, pass->rows),
                               .src = vxki_some_rows(pass->src, pass->rows)};
    const vxk_status st = filter->fft_tables ? convolve_by_fft(ctx, filter, &cut, count)
                                             : convolve(ctx, filter, &cut, count);
    return st == VXK_OK && filter->tap_sums ? extend(ctx, filter, pass) : st;
}
