#include "resampling.h"

bool sampling_parse(const sampling_flags *flags, sampling_choices *choices)
{
    static const int32_t interpolations[] = {VXK_INTERPOLATE_DEFAULT, VXK_INTERPOLATE_NEAREST,
                                             VXK_INTERPOLATE_LINEAR, VXK_INTERPOLATE_CUBIC};
    int32_t order = -1; /* A place in the list of choices, or -1 if the flag is not given. */
    int32_t type = 0;
    double fill = 0;
    if (!tool_parse_choice("--order", flags->order, "0|1|3", &order) ||
        !tool_parse_type(flags->type, &type) || !tool_parse_fill(flags->fill, &fill))
        return false;
    *choices =
        (sampling_choices){.interpolation = interpolations[order + 1], .type = type, .fill = fill};
    return tool_parse_volume(&choices->read);
}

vxk_status sampling_describe(const char *path, int32_t placement, vxk_image_desc *desc,
                             vxk_file_info *info)
{
    vxk_reader *reader = NULL;
    const vxk_read_opts opts = {
        .struct_size = sizeof opts, .frame_chosen = 1, .channel_chosen = 1, .placement = placement};
    vxk_status st = vxk_reader_open(path, &opts, &reader);
    *desc = vxk_reader_describe(reader);
    if (st == VXK_OK && info) {
        info->struct_size = sizeof *info;
        st = vxk_reader_info(reader, info);
    }
    vxk_reader_release(reader);
    return st;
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
