#include "resampling.h"

#include <inttypes.h>
#include <math.h>

bool sampling_parse(const sampling_flags *flags, sampling_choices *choices)
{
    static const int32_t interpolations[] = {VXK_INTERPOLATE_DEFAULT, VXK_INTERPOLATE_NEAREST,
                                             VXK_INTERPOLATE_LINEAR, VXK_INTERPOLATE_CUBIC,
                                             VXK_INTERPOLATE_LABELS};
    int32_t order = -1; /* A place in the list of choices, or -1 if the flag is not given. */
    int32_t type = 0;
    double fill = 0;
    if (!tool_parse_choice("--order", flags->order, "0|1|3|labels", &order) ||
        !tool_parse_type(flags->type, &type) || !tool_parse_fill(flags->fill, &fill))
        return false;
    *choices =
        (sampling_choices){.interpolation = interpolations[order + 1], .type = type, .fill = fill};
    return true;
}

bool grid_parse(const grid_flags *flags, grid_choices *choices)
{
    double size[3] = {0};
    *choices = (grid_choices){0};
    if (flags->spacing && flags->size)
        return tool_refuse("give --spacing or --size, but not both");
    if (!tool_parse_axes("--spacing", flags->spacing, choices->spacing) ||
        !tool_parse_numbers("--size", flags->size, 2, 3, size, NULL))
        return false;
    for (int a = 0; a < 3; a++) {
        if (choices->spacing[a] < 0)
            return tool_refuse("--spacing is %s; use lengths above 0", flags->spacing);
        if (size[a] < 0 || size[a] > (double)VXK_MAX_AXIS || size[a] != floor(size[a]))
            return tool_refuse("--size is %s; use whole numbers up to %" PRId64, flags->size,
                               VXK_MAX_AXIS);
        choices->size[a] = (int64_t)size[a];
    }
    return true;
}

vxk_status grid_apply(const grid_choices *choices, vxk_image_desc *grid)
{
    const vxk_status st = vxk_grid_with_spacing(grid, choices->spacing, grid);
    return st == VXK_OK ? vxk_grid_with_size(grid, choices->size, grid) : st;
}

bool tool_parse_placement(const char *text, bool from_itk, int32_t *placement)
{
    int32_t whose = 0;
    if (!tool_parse_choice("--placement", text, "voxkern|itk", &whose))
        return false;
    if (text)
        *placement = VXK_PLACEMENT_VOXKERN + whose;
    else if (from_itk)
        *placement = VXK_PLACEMENT_FOR_TRANSFORM;
    return true;
}

vxk_status tool_warn_of_lost_counts(vxk_context *ctx, const vxk_image *filtered,
                                    const vxk_image *original)
{
    /* Each of two passes drops less than a count. An ordinary picture loses 1% by that. */
    static const double most_dropped = 2, tolerated_loss = 0.05;
    vxk_status st;
    vxk_statistics before = {.struct_size = sizeof before}, after = before;
    TRY(vxk_image_statistics(ctx, original, &before));
    TRY(vxk_image_statistics(ctx, filtered, &after));
    const double lost = before.mean - after.mean;
    if (before.min >= 0 && lost > tolerated_loss * before.mean && lost < most_dropped)
        vxk_log(VXK_LOG_WARNINGS,
                "this filter rounds to integers, which lowers the mean by %.0f%%, as it does with "
                "sparse counts; to keep them, use `voxkern convert --type f32` and then a Gaussian",
                100 * lost / before.mean);
done:
    return st;
}
