/* Compiles a movie's programs side by side, before its first step. What fails here is made again at
 * its first use, and reported there. tests/movie/test_ahead.c checks the lists against a job. */
#include "fft/plan.h"
#include "fft/transform.h"
#include "spectra.h"

#include <voxkern/warm.h>

enum {
    MOST_PASSES = 12,    /* Six transforms, along x and y. */
    REHEARSAL_SIDE = 256 /* At most. Frames this large take the same kernels as larger ones. */
};

/* Each makes the core compile what one of the steps asks of it. The longest come first. */
typedef enum rehearsal {
    REHEARSE_WARP,
    REHEARSE_RAW_STATISTICS,
    REHEARSE_STATISTICS,
    REHEARSE_PERCENTILE,
    REHEARSE_SUM,
    REHEARSE_NORM,
    REHEARSE_ADD,
    REHEARSE_FILL,
    REHEARSAL_COUNT
} rehearsal;

/* The first of a file compiles it, and the others wait for that; so they come last. */
static const struct {
    const char *file, *name;
} KERNELS[] = {{"movie/frames.cl", "add_raw_frame"},
               {"movie/spectra.cl", "sum_cuts"},
               {"fft/trial.cl", "spread_line"},
               {"fft/real.cl", "make_ends_real"},
               {"fft/trial.cl", "compare_with_line"},
               {"movie/frames.cl", "compare_reference"},
               {"movie/frames.cl", "turn_reference"},
               {"movie/frames.cl", "measure_excess"},
               {"movie/frames.cl", "mark_defects"},
               {"movie/frames.cl", "correct_frame"},
               {"movie/frames.cl", "bin_frames"},
               {"movie/frames.cl", "find_dose_decay"},
               {"movie/frames.cl", "add_earlier_spectrum"},
               {"movie/frames.cl", "crop_spectrum"},
               {"movie/spectra.cl", "cut_patch"},
               {"movie/spectra.cl", "weigh_band"},
               {"movie/spectra.cl", "sum_spectra"},
               {"movie/spectra.cl", "measure_peaks"},
               {"movie/spectra.cl", "cross_with_rest"},
               {"movie/spectra.cl", "cross_by_lag"}};

typedef struct needs {
    const vxki_movie *movie;
    size_t pass_count;
    vxki_fft_pass passes[MOST_PASSES + 1]; /* vxki_fft_passes() wants room for three. */
} needs;

static void add_transform(needs *n, int64_t width, int64_t height, int64_t slices, bool inverse)
{
    const vxki_fft_task task = {.size = {width, height, slices},
                                .axes = VXK_FFT_X | VXK_FFT_Y,
                                .inverse = inverse,
                                .real = true};
    n->pass_count += (size_t)vxki_fft_passes(&task, n->passes + n->pass_count);
}

/* As if no frame were left out. */
static void list_transforms(needs *n, int bin)
{
    const vxki_movie *movie = n->movie;
    const int64_t *size = movie->desc.size;
    const int search_bin = vxki_movie_search_bin(movie, bin);
    const double binning = movie->result.binning;
    for (int inverse = 0; inverse < 2; inverse++)
        add_transform(n, vxki_fast_length_within(size[0] / search_bin),
                      vxki_fast_length_within(size[1] / search_bin), size[2], inverse);
    const int patches = movie->result.patches[0] * movie->result.patches[1];
    const int width = vxki_movie_patch_length(movie, bin, 0);
    const int height = vxki_movie_patch_length(movie, bin, 1);
    add_transform(n, width, height, size[2], false);
    if (patches > 1) /* To find those that stray. */
        add_transform(n, width, height, patches, true);
    if (movie->result.dose > 0 || binning > 1) {
        add_transform(n, size[0], size[1], 1, false);
        add_transform(n, vxki_binned_length(size[0], binning), vxki_binned_length(size[1], binning),
                      1, true);
    }
}

static vxk_status rehearse_on(vxk_context *ctx, rehearsal which, const vxk_image *frame,
                              vxk_image *out)
{
    static const double NO_SHIFT[2];
    const vxk_reduce_opts finite = {.struct_size = sizeof finite, .finite_only = 1};
    vxk_statistics statistics = {.struct_size = sizeof statistics};
    double number;
    switch (which) {
    case REHEARSE_WARP:
        return vxki_movie_warp(ctx, &(vxk_movie_motion){.shifts = NO_SHIFT}, 0, out, frame);
    case REHEARSE_PERCENTILE:
        return vxk_percentile(ctx, frame, 50, &finite, &number);
    case REHEARSE_SUM:
        return vxk_sum(ctx, frame, NULL, &number);
    case REHEARSE_NORM:
        return vxk_norm(ctx, frame, NULL, &number);
    case REHEARSE_ADD:
        return vxk_add(ctx, out, frame, frame);
    case REHEARSE_FILL:
        return vxk_fill(ctx, out, NAN); /* As a plan's trial does; 0 takes no kernel. */
    default:
        return vxk_image_statistics(ctx, frame, &statistics);
    }
}

static vxk_status rehearse(const vxki_movie *movie, rehearsal which)
{
    vxk_status st;
    vxk_image *frame = NULL, *out = NULL;
    vxk_mapping map = {0};
    const vxk_type type = which == REHEARSE_RAW_STATISTICS ? vxki_movie_read_type(movie) : VXK_F32;
    const int64_t width = VXKI_MIN(movie->desc.size[0], REHEARSAL_SIDE);
    const int64_t height = VXKI_MIN(movie->desc.size[1], REHEARSAL_SIDE);
    const vxk_image_desc desc = {.type = (int32_t)type, .size = {width, height, 1}};
    VXKI_TRY(vxk_image_create(NULL, &desc, &frame));
    VXKI_TRY(vxk_image_create_like(NULL, frame, VXK_F32, &out));
    /* On the host, or every rehearsal would first wait for the same kernel. Pixels that are all
     * alike would need no percentile. */
    VXKI_TRY(vxk_image_map(frame, VXK_WRITE, &map));
    for (size_t i = 0; i < vxk_type_size(type) * (size_t)(width * height); i++)
        ((uint8_t *)map.pixels)[i] = (uint8_t)(i % 61);
    vxk_image_unmap(&map);
    st = rehearse_on(movie->ctx, which, frame, out);
done:
    vxk_image_release(out);
    vxk_image_release(frame);
    return st;
}

static void compile_one(void *user, size_t index)
{
    const needs *n = user;
    vxk_fft *fft = n->movie->job->fft;
    vxk_kernel *kernel;
    if (index < n->pass_count)
        (void)vxki_fft_plan_ahead(fft, &n->passes[index]);
    else if ((index -= n->pass_count) < REHEARSAL_COUNT)
        (void)rehearse(n->movie, (rehearsal)index);
    else
        (void)vxki_fft_kernel(fft, KERNELS[index - REHEARSAL_COUNT].file,
                              KERNELS[index - REHEARSAL_COUNT].name, &kernel);
}

vxk_status vxki_movie_compile_ahead(const vxki_movie *movie, int bin)
{
    vxk_image_desc *last = &movie->job->compiled_for;
    if (last->type == movie->desc.type && !memcmp(last->size, movie->desc.size, sizeof last->size))
        return VXK_OK;
    *last = movie->desc;
    needs n = {.movie = movie};
    list_transforms(&n, bin);
    return vxk_compile_ahead(movie->ctx, n.pass_count + REHEARSAL_COUNT + VXKI_COUNT(KERNELS),
                             compile_one, &n);
}
