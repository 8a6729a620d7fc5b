#include "rounding.h"

#include <voxkern/arithmetic.h>

enum {
    PROBE_VOXELS = 1 << 18 /* At most. That is 1 MiB to wait for, however large the output. */
};
/* Of the sum. Ordinary pictures, whose roundings cancel, stay far below it. */
static const double TOLERATED_CHANGE = 0.01;
/* A probe's change counts only if it is this many standard deviations from none. */
static const double SIGNIFICANCE = 4;

bool vxki_rounds(const vxk_image *dst, const vxki_sampler *sampler)
{
    return !vxki_copies_values(sampler) && !vxki_is_real(vxki_type(dst));
}

static void warn_if_changed(double change, double magnitude, vxk_type type)
{
    if (magnitude > 0 && fabs(change) > TOLERATED_CHANGE * magnitude)
        vxk_log(VXK_LOG_WARNINGS,
                "rounding the interpolated values to %s %s their sum by %.0f%%, as it does with "
                "sparse counts; ask for floats (--type f32, or output=np.float32), or for order 0",
                vxk_type_name(type), change < 0 ? "lowers" : "raises",
                100 * fabs(change) / magnitude);
}

/* A stride with a small factor could keep step with a change of scale, and meet only centres. */
static int64_t next_stride(int64_t stride)
{
    do
        stride++;
    while (stride % 2 == 0 || stride % 3 == 0 || stride % 5 == 0);
    return stride;
}

vxk_status vxki_probe_create(const vxk_image *dst, vxk_type real, vxki_probe *probe)
{
    const int64_t *full = vxki_size(dst);
    int64_t size[3] = {full[0], full[1], full[2]};
    *probe = (vxki_probe){.stride = {1, 1, 1}};
    /* Thin the longest axis, step by step. */
    while (size[0] * size[1] * size[2] > PROBE_VOXELS) {
        int longest = 0;
        for (int a = 1; a < 3; a++)
            if (size[a] >= size[longest])
                longest = a;
        probe->stride[longest] = next_stride(probe->stride[longest]);
        size[longest] = vxki_ceil_div(full[longest], probe->stride[longest]);
    }
    return vxki_scratch(real, size[0], size[1], size[2], &probe->image);
}

vxk_status vxki_probe_judge(const vxki_probe *probe, vxk_type type)
{
    vxk_mapping map;
    const vxk_status st = vxk_image_map(probe->image, VXK_READ, &map);
    if (st != VXK_OK)
        return st;
    const bool in_double = vxki_type(probe->image) == VXK_F64;
    double change = 0, squared_changes = 0, sum = 0, stored_magnitude = 0;
    for (int64_t i = 0; i < vxki_voxels(probe->image); i++) {
        const double value = in_double ? ((double *)map.pixels)[i] : ((float *)map.pixels)[i];
        if (!isfinite(value))
            continue;
        const double stored = vxki_as_integer_pixel(type, value);
        change += stored - value;
        squared_changes += (stored - value) * (stored - value);
        sum += value;
        stored_magnitude += fabs(stored);
    }
    vxk_image_unmap(&map);

    const bool is_whole = probe->stride[0] * probe->stride[1] * probe->stride[2] == 1;
    /* The stored values give the scale where signs cancel in the sum. */
    const double magnitude = stored_magnitude > fabs(sum + change) ? stored_magnitude : fabs(sum);
    if (is_whole || fabs(change) > SIGNIFICANCE * sqrt(squared_changes))
        warn_if_changed(change, magnitude, type);
    return VXK_OK;
}

vxk_status vxki_tally_add(vxk_context *ctx, vxki_tally *tally, const vxk_image *rounded)
{
    vxk_statistics s = {.struct_size = sizeof s};
    const vxk_status st = vxk_image_statistics(ctx, rounded, &s);
    if (st != VXK_OK)
        return st;
    tally->sum += s.sum;
    if (s.min < 0) {
        /* The sum of |value| is at least that of the squares over the largest |value|. */
        const double squares = (double)s.count * (s.variance + s.mean * s.mean);
        tally->magnitude += squares / fmax(-s.min, s.max);
    }
    return VXK_OK;
}

vxk_status vxki_tally_judge(vxk_context *ctx, const vxki_tally *tally, const vxk_image *exact,
                            vxk_type type)
{
    vxk_statistics s = {.struct_size = sizeof s};
    const vxk_status st = vxk_image_statistics(ctx, exact, &s);
    if (st == VXK_OK && !s.non_finite)
        warn_if_changed(tally->sum - s.sum, fmax(tally->magnitude, fabs(s.sum)), type);
    return st;
}
