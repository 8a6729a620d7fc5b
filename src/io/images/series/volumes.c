#include "volumes.h"

#include <math.h>

static int64_t frames_in_time(const vxk_reader *reader)
{
    return reader->info.frames / reader->components;
}

bool vxki_is_ras_x_or_y(const vxk_reader *reader)
{
    return reader->opts.frame / frames_in_time(reader) < 2;
}

/* Points the options, which the formats read, at a frame in time and a channel or component. */
static void turn_to(vxk_reader *reader, int64_t frame, int64_t channel)
{
    const int64_t time = reader->series.of_slices ? 0 : frame;
    reader->series.slice = reader->series.of_slices ? frame : 0;
    reader->opts.frame = time + channel / reader->info.channels * frames_in_time(reader);
    reader->opts.channel = channel % reader->info.channels;
}

static vxk_status check_choice(const char *noun, int64_t wanted, int64_t count)
{
    if (wanted < 0 || wanted >= count)
        return vxki_fail(VXK_ERR_ARG, "there is no %s %" PRId64 "; the file has %ss 0 to %" PRId64,
                         noun, wanted, noun, count - 1);
    return VXK_OK;
}

static void warn_only_first(const char *path, const char *noun, int64_t count)
{
    vxk_log(VXK_LOG_WARNINGS,
            "%s has %" PRId64 " %ss, and only the first is read; choose with --%s, or read "
            "them all as a series",
            path, count, noun, noun);
}

static bool chooses_frame(const vxk_read_opts *o)
{
    return o->frame || o->frame_chosen;
}

static bool chooses_channel(const vxk_read_opts *o)
{
    return o->channel || o->channel_chosen;
}

static vxk_status warn_of_unseen_volumes(vxk_reader *reader, const vxk_read_opts *asked,
                                         int64_t frames, int64_t channels)
{
    vxk_status st = VXK_OK;
    bool unseen_channels = channels > 1 && !chooses_channel(asked);
    if (unseen_channels && reader->colour)
        VXKI_TRY(vxki_require_grey(reader, &unseen_channels));
    if (frames > 1 && !chooses_frame(asked))
        warn_only_first(reader->path, "frame", frames);
    if (unseen_channels)
        warn_only_first(reader->path, "channel", channels);
done:
    return st;
}

/* A single volume of a NIfTI vector image may also be named as one of `info.frames`. */
static bool counts_components_as_frames(const vxk_reader *reader)
{
    const vxk_read_opts *o = &reader->opts;
    const bool is_past_the_last_time = o->frame >= frames_in_time(reader);
    return !reader->series.whole && !reader->series.of_slices &&
           (!chooses_channel(o) || (is_past_the_last_time && o->channel < reader->info.channels));
}

/* From here on, the x and y of RAS vectors are negated as they are read. */
static void deliver_lps_vectors(vxk_reader *reader)
{
    reader->series.turns_vectors = true;
    reader->info.ras_vectors = 0;
    if (reader->encoding.slope == 0)
        reader->encoding = (vxki_encoding){.type = reader->encoding.type, .slope = 1};
    if (!reader->opts.type)
        reader->desc.type = (int32_t)vxki_natural_type(&reader->encoding);
}

vxk_status vxki_choose_volumes(vxk_reader *reader)
{
    vxk_status st;
    const vxk_read_opts asked = reader->opts, *o = &asked;
    vxki_volumes *series = &reader->series;
    const int64_t depth = reader->desc.size[2];
    series->of_slices =
        depth > 1 && (o->slices_as_frames || (series->whole && reader->slices_are_times));
    const int64_t components = counts_components_as_frames(reader) ? 1 : reader->components;
    const int64_t frames = series->of_slices ? depth : reader->info.frames / components;
    const int64_t channels = reader->info.channels * components;

    VXKI_REQUIRE(!series->of_slices || frames_in_time(reader) == 1, VXK_ERR_ARG,
                 "its slices cannot be frames, since it has %" PRId64 " frames of %" PRId64
                 " slices each",
                 frames_in_time(reader), depth);
    VXKI_TRY(check_choice("frame", o->frame, frames));
    VXKI_TRY(check_choice("channel", o->channel, channels));
    series->first_frame = o->frame;
    series->first_channel = o->channel;
    series->frames = series->whole && !chooses_frame(o) ? frames : 1;
    series->channels = series->whole && !chooses_channel(o) ? channels : 1;
    turn_to(reader, o->frame, o->channel); /* A check for colour reads pixels. */
    if (!series->whole)
        VXKI_TRY(warn_of_unseen_volumes(reader, o, frames, channels));
    else if (reader->info.ras_vectors)
        deliver_lps_vectors(reader);
    st = vxk_reader_select(reader, 0, 0);
done:
    return st;
}

vxk_status vxk_reader_select(vxk_reader *reader, int64_t frame, int64_t channel)
{
    if (!reader)
        return vxki_fail(VXK_ERR_ARG, "vxk_reader_select: the reader is NULL");
    vxki_volumes *series = &reader->series;
    if (frame < 0 || frame >= series->frames || channel < 0 || channel >= series->channels)
        return vxki_fail(VXK_ERR_ARG,
                         "cannot read frame %" PRId64 ", channel %" PRId64 " of %s: it is open on "
                         "frames 0 to %" PRId64 " and channels 0 to %" PRId64,
                         frame, channel, reader->path, series->frames - 1, series->channels - 1);
    turn_to(reader, series->first_frame + frame, series->first_channel + channel);
    series->more_to_come = frame < series->frames - 1 || channel < series->channels - 1;
    if (series->turns_vectors && series->negated != vxki_is_ras_x_or_y(reader)) {
        series->negated = !series->negated;
        reader->encoding.slope *= -1;
        reader->encoding.intercept *= -1;
    }
    return VXK_OK;
}

vxk_status vxk_reader_describe_series(const vxk_reader *reader, vxk_series_desc *desc)
{
    if (!reader)
        return vxki_fail(VXK_ERR_ARG, "vxk_reader_describe_series: the reader is NULL");
    const double step =
        isfinite(reader->time_step) && reader->time_step > 0 ? reader->time_step : 0;
    const double origin = reader->time_origin + step * (double)reader->series.first_frame;
    const vxk_series_desc ours = {.image = vxk_reader_describe(reader),
                                  .frames = reader->series.frames,
                                  .channels = reader->series.channels,
                                  .time_step = step,
                                  .time_origin = isfinite(origin) ? origin : 0};
    return vxki_result_store(desc, &ours, sizeof ours);
}
