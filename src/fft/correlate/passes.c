#include "passes.h"

#include <math.h>

enum {
    /* As in correlate.cl. */
    MOST_LANES = 64,
    RUN = 1024,
    PART_FLOATS = 10,
    WINDOW_FLOATS = 12,

    GROUPS = 8192, /* Fill a large GPU, and keep each sum of floats short. */
    MOST_OWN_ARGS = 4
};

/* A window's edge is this share of its length, or this many voxels: a steeper one would alias. */
static const double EDGE_SHARE = 0.125, LEAST_EDGE = 4;

vxki_window vxki_overlap_window(int64_t length, double shift)
{
    const double low = fmax(0, -shift), high = (double)length - fmax(0, shift);
    const double width = fmax(high - low, 1);
    return (vxki_window){low, high, fmin(fmax(EDGE_SHARE * width, LEAST_EDGE), width / 2)};
}

/* For each array. */
static int64_t group_count(const vxki_correlation *c)
{
    const int64_t runs = vxki_ceil_div(c->size[0], RUN) * c->size[1] * c->size[2];
    return VXKI_MIN(runs, vxki_ceil_div(GROUPS, (int64_t)c->count));
}

/* Every kernel takes an output and the size of an array, before its own arguments. */
static vxk_status launch(const vxki_correlation *c, const char *name, vxk_image *output,
                         const vxk_arg *own, size_t own_count)
{
    vxk_kernel *kernel;
    const vxk_status st = vxki_fft_kernel(c->fft, "fft/correlate.cl", name, &kernel);
    if (st != VXK_OK)
        return st;
    vxk_arg args[4 + MOST_OWN_ARGS] = {vxk_arg_buffer(output, VXK_WRITE)};
    for (int a = 0; a < 3; a++)
        args[1 + a] = vxk_arg_i32((int32_t)c->size[a]);
    memcpy(args + 4, own, own_count * sizeof *own);
    const vxk_device_info *device = &c->fft->device;
    const int32_t lanes =
        device->kind == VXK_DEVICE_CPU ? 1 : VXKI_MIN(MOST_LANES, device->max_group_items);
    const vxk_launch_opts opts = {.struct_size = sizeof opts, .group_size = {lanes}};
    return vxk_kernel_launch(kernel, (int64_t[]){group_count(c) * lanes, (int64_t)c->count, 1},
                             args, 4 + own_count, &opts);
}

/* For a kernel that leaves parts: launches it, and maps them. */
static vxk_status launch_for_parts(const vxki_correlation *c, const char *name, const vxk_arg *own,
                                   size_t own_count, vxk_mapping *parts)
{
    vxk_status st;
    vxk_image *image = NULL;
    VXKI_TRY(vxki_fft_flat_image((size_t)group_count(c) * c->count * PART_FLOATS * sizeof(float),
                                 &image));
    VXKI_TRY(launch(c, name, image, own, own_count));
    st = vxk_image_map(image, VXK_READ, parts);
done:
    vxk_image_release(image);
    return st;
}

static const float *part_of(const vxki_correlation *c, const vxk_mapping *parts, size_t pair,
                            int64_t group)
{
    return (const float *)parts->pixels + ((int64_t)pair * group_count(c) + group) * PART_FLOATS;
}

static void add_parts(const vxki_correlation *c, const vxk_mapping *parts, size_t pair,
                      double sums[PART_FLOATS])
{
    memset(sums, 0, PART_FLOATS * sizeof *sums);
    const float *part = part_of(c, parts, pair, 0);
    for (int64_t left = group_count(c); left > 0; left--, part += PART_FLOATS)
        for (int s = 0; s < PART_FLOATS; s++)
            sums[s] += part[s];
}

/* The moving array's window is the fixed one's, shifted. Then the two differ by that shift alone,
 * and the edges do not pull the peak towards 0. */
static vxk_status place_windows(const vxki_correlation *c, bool moving, vxk_image *table)
{
    vxk_mapping mapping;
    const vxk_status st = vxk_image_map(table, VXK_WRITE, &mapping);
    for (size_t i = 0; i < c->count && st == VXK_OK; i++) {
        float *row = (float *)mapping.pixels + i * WINDOW_FLOATS;
        memset(row, 0, WINDOW_FLOATS * sizeof *row);
        for (int a = 0; a < 3; a++, row += 3) {
            const double shift = c->pairs[i].shift[a];
            vxki_window window = vxki_overlap_window(c->size[a], moving ? -shift : shift);
            if (c->periodic || c->size[a] == 1)
                window = (vxki_window){.low = -VXK_MAX_AXIS, .high = VXK_MAX_AXIS, .edge = 1};
            row[0] = (float)window.low;
            row[1] = (float)window.high;
            row[2] = (float)(1 / window.edge);
        }
    }
    if (st == VXK_OK)
        vxk_image_unmap(&mapping);
    return st;
}

/* Adds each array's mean, and a scale that keeps its spectrum near 1 whatever its units. */
static vxk_status normalise_windows(const vxki_correlation *c, bool moving,
                                    const vxk_mapping *parts, vxk_image *table)
{
    vxk_status st;
    vxk_mapping mapping = {0};
    VXKI_TRY(vxk_image_map(table, VXK_READ_WRITE, &mapping));
    for (size_t i = 0; i < c->count; i++) {
        double sums[PART_FLOATS];
        add_parts(c, parts, i, sums);
        VXKI_REQUIRE(isfinite(sums[2]), VXK_ERR_DATA,
                     "vxk_cross_correlate: the %s image has pixels that are not finite, or are too "
                     "large to add",
                     moving ? "moving" : "fixed");
        float *row = (float *)mapping.pixels + i * WINDOW_FLOATS;
        const bool is_flat = !isfinite((float)(1 / sums[2]));
        row[9] = is_flat ? 0 : (float)(sums[1] / sums[0]);
        row[10] = is_flat ? 0 : (float)(1 / sums[2]);
    }
done:
    vxk_image_unmap(&mapping);
    return st;
}

static vxk_status windowed_spectrum(const vxki_correlation *c, bool moving, vxk_image *spectrum)
{
    vxk_status st;
    vxk_image *table = NULL, *windowed = NULL;
    vxk_mapping parts = {0};
    VXKI_TRY(vxki_fft_image(WINDOW_FLOATS, (int64_t[]){0, (int64_t)c->count, 1}, &table));
    VXKI_TRY(place_windows(c, moving, table));
    const vxk_arg args[] = {vxk_arg_buffer(c->inputs[moving], VXK_READ),
                            vxk_arg_i32(!moving && c->fixed_repeats),
                            vxk_arg_buffer(table, VXK_READ)};
    VXKI_TRY(launch_for_parts(c, "sum_under_window", args, VXKI_COUNT(args), &parts));
    VXKI_TRY(normalise_windows(c, moving, &parts, table));
    VXKI_TRY(vxki_fft_image(c->task.size[0], c->task.size, &windowed));
    VXKI_TRY(launch(c, "apply_window", windowed, args, VXKI_COUNT(args)));
    st = vxki_fft_transform(c->fft, &c->task, spectrum, windowed);
done:
    vxk_image_unmap(&parts);
    vxk_image_release(table);
    vxk_image_release(windowed);
    return st;
}

vxk_status vxki_correlate_spectra(vxki_correlation *c)
{
    vxk_status st;
    vxk_image *fixed = NULL;
    vxk_mapping parts = {0};
    VXKI_TRY(vxk_image_create_like(NULL, c->spectrum, VXK_F32, &fixed));
    VXKI_TRY(windowed_spectrum(c, false, fixed));
    VXKI_TRY(windowed_spectrum(c, true, c->spectrum));
    const vxk_arg args[] = {vxk_arg_buffer(c->spectrum, VXK_READ_WRITE),
                            vxk_arg_buffer(fixed, VXK_READ), vxk_arg_f32((float)c->sigma)};
    VXKI_TRY(launch_for_parts(c, "cross_spectrum", args, VXKI_COUNT(args), &parts));
    for (size_t i = 0; i < c->count; i++) {
        vxki_pair *pair = &c->pairs[i];
        if (pair->has_settled)
            continue;
        double sums[PART_FLOATS];
        add_parts(c, &parts, i, sums);
        memcpy(pair->energies, sums, sizeof pair->energies);
        pair->correlation_energy = sums[2];
    }
done:
    vxk_image_unmap(&parts);
    vxk_image_release(fixed);
    return st;
}

static void merge_peaks(vxki_pair *pair, const float *part)
{
    pair->peaks[1] = fmax(fmax(pair->peaks[1], part[1]), fmin(pair->peaks[0], part[0]));
    if (part[0] <= pair->peaks[0])
        return;
    int32_t shift[3];
    memcpy(shift, part + 2, sizeof shift);
    pair->peaks[0] = part[0];
    for (int a = 0; a < 3; a++)
        pair->shift[a] = shift[a];
}

vxk_status vxki_correlate_search(vxki_correlation *c)
{
    vxk_status st;
    vxk_image *maps = NULL;
    vxk_mapping parts = {0};
    vxki_fft_task inverse = c->task;
    inverse.inverse = true;
    VXKI_TRY(vxki_fft_image(inverse.size[0], inverse.size, &maps));
    VXKI_TRY(vxki_fft_transform(c->fft, &inverse, maps, c->spectrum));
    const vxk_arg args[] = {vxk_arg_buffer(maps, VXK_READ), vxk_arg_i32((int32_t)c->reach[0]),
                            vxk_arg_i32((int32_t)c->reach[1]), vxk_arg_i32((int32_t)c->reach[2])};
    VXKI_TRY(launch_for_parts(c, "find_two_peaks", args, VXKI_COUNT(args), &parts));
    for (size_t i = 0; i < c->count; i++)
        for (int64_t group = 0; group < group_count(c); group++)
            merge_peaks(&c->pairs[i], part_of(c, &parts, i, group));
done:
    vxk_image_unmap(&parts);
    vxk_image_release(maps);
    return st;
}

/* The table `turns` of sum_series. */
static vxk_status make_turns(const vxki_correlation *c, vxk_image **table)
{
    vxk_status st;
    vxk_mapping mapping = {0};
    const vxk_image_desc desc = {.type = VXK_U32, .size = {6, (int64_t)c->count, 1}};
    VXKI_TRY(vxk_image_create(NULL, &desc, table));
    VXKI_TRY(vxk_image_map(*table, VXK_WRITE, &mapping));
    uint64_t *turns = mapping.pixels;
    for (size_t i = 0; i < c->count; i++)
        for (int a = 0; a < 3; a++) {
            const double share = fmod(c->pairs[i].shift[a] / (double)c->size[a], 1);
            *turns++ = 2 * (uint64_t)(int64_t)(share * 0x1p63);
        }
done:
    vxk_image_unmap(&mapping);
    return st;
}

vxk_status vxki_correlate_differentiate(vxki_correlation *c)
{
    vxk_status st;
    vxk_image *turns = NULL;
    vxk_mapping parts = {0};
    VXKI_TRY(make_turns(c, &turns));
    const vxk_arg args[] = {vxk_arg_buffer(c->spectrum, VXK_READ), vxk_arg_buffer(turns, VXK_READ)};
    VXKI_TRY(launch_for_parts(c, "sum_series", args, VXKI_COUNT(args), &parts));
    for (size_t i = 0; i < c->count; i++) {
        vxki_pair *pair = &c->pairs[i];
        if (pair->has_settled)
            continue;
        double sums[PART_FLOATS];
        add_parts(c, &parts, i, sums);
        pair->value = sums[0];
        memcpy(pair->gradient, sums + 1, sizeof pair->gradient);
        for (int a = 0, next = 4; a < 3; a++)
            for (int b = 0; b <= a; b++)
                pair->curvature[a][b] = pair->curvature[b][a] = sums[next++];
    }
done:
    vxk_image_unmap(&parts);
    vxk_image_release(turns);
    return st;
}
