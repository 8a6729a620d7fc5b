/* The signal is a chirp, whose spectrum is a chirp too. Neither has small numbers, so that every
 * input counts and every output is tested. Each line has an amplitude of its own. */
#include "trial.h"

#include "chirp.h"

/* Of the size of the numbers. Rounding gives up to 3e-6, and a fault gives about 1. */
static const double TOLERANCE = 1e-4;

/* exp(i pi j (j + offset) / n). With the parity of n, the offset makes it periodic. */
typedef struct signal {
    int64_t n, offset;
    double complex sum;
} signal;

static double complex sample(const signal *s, int64_t j)
{
    return vxki_half_turns(j * (j + s->offset), s->n);
}

static double complex coefficient(const signal *s, int64_t k)
{
    return s->sum * vxki_half_turns(k * (s->offset - k), s->n);
}

static void fill_lines(const vxki_fft_pass *pass, float *samples, float *coefficients)
{
    const int64_t n = pass->size[pass->axis];
    /* Off centre, so that the two directions differ. */
    signal s = {.n = n, .offset = n % 2 + 2 * (n / 3)};
    for (int64_t j = 0; j < n; j++) {
        const double complex value = sample(&s, j);
        s.sum += value;
        if (pass->real)
            samples[j] = (float)creal(value);
        else
            vxki_store_complex(samples, j, value);
    }
    for (int64_t k = 0; k < n; k++) {
        const double complex value = coefficient(&s, k);
        vxki_store_complex(coefficients, k,
                           pass->real ? (value + conj(coefficient(&s, -k))) / 2 : value);
    }
}

static vxk_status make_lines(const vxki_fft_pass *pass, vxk_image **samples,
                             vxk_image **coefficients)
{
    vxk_status st;
    vxk_mapping first = {0}, second = {0};
    const size_t bytes = 2 * sizeof(float) * (size_t)pass->size[pass->axis];
    VXKI_TRY(vxki_fft_flat_image(bytes, samples));
    VXKI_TRY(vxki_fft_flat_image(bytes, coefficients));
    VXKI_TRY(vxk_image_map(*samples, VXK_WRITE, &first));
    VXKI_TRY(vxk_image_map(*coefficients, VXK_WRITE, &second));
    fill_lines(pass, first.pixels, second.pixels);
done:
    vxk_image_unmap(&first);
    vxk_image_unmap(&second);
    return st;
}

static vxk_status spread(vxk_fft *fft, int axis, vxk_image *image, const vxk_image *line)
{
    const vxk_arg args[] = {vxk_arg_image(image, VXK_WRITE), vxk_arg_buffer(line, VXK_READ),
                            vxk_arg_i32(axis)};
    return vxki_fft_launch_over(fft, "fft/trial.cl", "spread_line", vxk_image_describe(image).size,
                                args, VXKI_COUNT(args));
}

static vxk_status compare(vxk_fft *fft, int axis, const vxk_image *image, const vxk_image *line,
                          double tolerance)
{
    vxk_status st;
    uint32_t wrong = 0;
    vxk_image *flag = NULL;
    VXKI_TRY(vxk_image_create(NULL, &(vxk_image_desc){.type = VXK_U32, .size = {1, 1, 1}}, &flag));
    VXKI_TRY(vxk_image_set_pixels(flag, &wrong, sizeof wrong));
    const vxk_arg args[] = {vxk_arg_buffer(flag, VXK_READ_WRITE), vxk_arg_image(image, VXK_READ),
                            vxk_arg_buffer(line, VXK_READ), vxk_arg_i32(axis),
                            vxk_arg_f32((float)tolerance)};
    VXKI_TRY(vxki_fft_launch_over(fft, "fft/trial.cl", "compare_with_line",
                                  vxk_image_describe(image).size, args, VXKI_COUNT(args)));
    VXKI_TRY(vxk_image_get_pixels(flag, &wrong, sizeof wrong));
    VXKI_REQUIRE(!wrong, VXK_ERR_UNSUPPORTED, "%s transforms a known signal wrongly",
                 fft->device.name);
done:
    vxk_image_release(flag);
    return st;
}

vxk_status vxki_fft_trial(vxk_fft *fft, const vxki_fft_pass *pass, vxki_fft_run_fn run,
                          const void *plan)
{
    vxk_status st;
    vxk_image *lines[2] = {0}, *images[2] = {0}; /* Of the signal, and of its spectrum. */
    const int from = pass->inverse, to = !pass->inverse;
    VXKI_TRY(make_lines(pass, &lines[0], &lines[1]));
    VXKI_TRY(vxki_fft_image(vxki_fft_signal_width(pass), pass->size, &images[0]));
    if (pass->real) {
        VXKI_TRY(vxki_fft_image(vxki_fft_spectrum_width(pass), pass->size, &images[1]));
        VXKI_TRY(vxk_fill(fft->ctx, images[to], NAN)); /* The pool may hold a right answer. */
    } else {
        images[1] = vxk_image_retain(images[0]);
    }
    VXKI_TRY(spread(fft, pass->axis, images[from], lines[from]));
    VXKI_TRY(run(fft, plan, images[to], images[from]));
    const double magnitude = pass->inverse ? 1 : sqrt((double)pass->size[pass->axis]);
    st = compare(fft, pass->axis, images[to], lines[to], TOLERANCE * magnitude);
done:
    for (int i = 0; i < 2; i++) {
        vxk_image_release(lines[i]);
        vxk_image_release(images[i]);
    }
    if (st == VXK_ERR_MEMORY)
        vxk_set_error("in the trial of a new plan for " VXKI_SIZE_FORMAT ": %s",
                      VXKI_SIZE_OF(pass->size), vxk_last_error());
    return st;
}
