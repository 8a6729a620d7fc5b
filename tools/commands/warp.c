/* voxkern warp: streams a movie through a B-spline shift field. */
#include "../inputs/volumes.h"
#include "../resampling.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static sampling_flags flags;
static char *grid_paths[2], *shifts_path, *sum_path;
static int sum_only;

static struct poptOption options[] = {
    {"grid-x", 0, POPT_ARG_STRING, &grid_paths[0], 0, "the control points' shifts along x", "GX"},
    {"grid-y", 0, POPT_ARG_STRING, &grid_paths[1], 0, "the same along y", "GY"},
    {"shifts", 0, POPT_ARG_STRING, &shifts_path, 0,
     "in place of the grids: a table with each frame's x and y, in pixels", "TABLE"},
    {"order", 0, POPT_ARG_STRING, &flags.order, 0, "0 nearest, 1 linear, 3 cubic (default)",
     "0|1|3"},
    TYPE_OPTION(flags),
    {"sum", 0, POPT_ARG_STRING, &sum_path, 0, "also write the sum of the warped frames", "SUM"},
    {"sum-only", 0, POPT_ARG_NONE, &sum_only, 0, "write that sum to OUT, and no frames", NULL},
    POPT_TABLEEND,
};

/* A movie's frames are the slices of a volume, or the 2-D volumes of a 4-D file. */
typedef struct movie_file {
    const char *path;
    vxk_image_desc desc; /* With frames along z. */
    vxk_reader *reader;
    bool is_series, along_fifth_axis;
} movie_file;

static vxk_status reopen(movie_file *movie, const vxk_read_opts *opts, bool as_series)
{
    vxk_reader_release(movie->reader);
    movie->is_series = as_series;
    return (as_series ? vxk_reader_open_series : vxk_reader_open)(movie->path, opts,
                                                                  &movie->reader);
}

static vxk_status open_movie(const char *path, movie_file *movie)
{
    vxk_status st;
    vxk_series_desc series = {.struct_size = sizeof series};
    vxk_file_info info = {.struct_size = sizeof info};
    vxk_read_opts opts = tool_read_options(path);
    opts.frame = opts.frame_chosen = 0; /* --frame counts the movie's frames. */
    movie->path = path;
    TRY(reopen(movie, &opts, /*as_series=*/true));
    TRY(vxk_reader_describe_series(movie->reader, &series));
    TRY(vxk_reader_info(movie->reader, &info));
    /* NIfTI may count the frames where a vector has its components. */
    movie->along_fifth_axis = series.frames == 1 && series.channels == info.frames;
    const int64_t frames = movie->along_fifth_axis ? series.channels : series.frames;
    const bool has_frames_as_slices = series.image.size[2] > 1 || info.frames == 1 || frames == 1;
    if (has_frames_as_slices) {
        TRY(reopen(movie, &opts, /*as_series=*/false));
    } else if (series.channels > 1 && !movie->along_fifth_axis) {
        vxk_log(VXK_LOG_WARNINGS,
                "%s has %" PRId64 " channels, and only the first is read; choose with --channel",
                path, series.channels);
        opts.channel_chosen = 1;
        TRY(reopen(movie, &opts, /*as_series=*/true));
    }
    movie->desc = vxk_reader_describe(movie->reader);
    if (!has_frames_as_slices)
        movie->desc.size[2] = frames;
done:
    return st;
}

static vxk_status read_frames(void *user, int64_t first, int64_t count, void *pixels, size_t bytes)
{
    const movie_file *movie = user;
    if (!movie->is_series)
        return vxk_reader_read(movie->reader, first, count, pixels, bytes);
    vxk_status st = VXK_OK;
    const size_t frame_bytes = bytes / (size_t)count;
    for (int64_t t = 0; t < count; t++) {
        TRY(movie->along_fifth_axis ? vxk_reader_select(movie->reader, 0, first + t)
                                    : vxk_reader_select(movie->reader, first + t, 0));
        TRY(vxk_reader_read(movie->reader, 0, 1, (char *)pixels + (size_t)t * frame_bytes,
                            frame_bytes));
    }
done:
    return st;
}

static vxk_status write_frames(void *writer, int64_t first, int64_t count, const void *pixels,
                               size_t bytes)
{
    return vxk_writer_write(writer, first, count, pixels, bytes);
}

/* `field` points into `maps`, which keep the grids' pixels alive until they are unmapped. */
static vxk_status read_grids(vxk_mapping maps[2], vxk_shift_field *field)
{
    vxk_status st = VXK_OK;
    vxk_image *grids[2] = {NULL};
    for (int a = 0; a < 2; a++) {
        vxk_read_opts opts = tool_read_options(grid_paths[a]);
        opts.type = VXK_F64;
        TRY(vxk_read_image(NULL, grid_paths[a], &opts, &grids[a]));
        TRY(vxk_image_map(grids[a], VXK_READ, &maps[a]));
    }
    const vxk_image_desc x = vxk_image_describe(grids[0]), y = vxk_image_describe(grids[1]);
    if (memcmp(x.size, y.size, sizeof x.size) != 0) {
        vxk_set_error("%s is %" PRId64 " x %" PRId64 " x %" PRId64 ", but %s is %" PRId64
                      " x %" PRId64 " x %" PRId64 "; the two grids must have one size",
                      grid_paths[0], x.size[0], x.size[1], x.size[2], grid_paths[1], y.size[0],
                      y.size[1], y.size[2]);
        st = VXK_ERR_DATA;
    }
    memcpy(field->points, x.size, sizeof x.size);
    field->x = maps[0].pixels;
    field->y = maps[1].pixels;
done:
    vxk_image_release(grids[0]);
    vxk_image_release(grids[1]);
    return st;
}

/* `field` points into `numbers`, which the caller frees. */
static vxk_status read_shifts(double **numbers, vxk_shift_field *field)
{
    const size_t frames = (size_t)field->frames, points = (frames + 3) * 4 * 4;
    double *x = *numbers = calloc(2 * (points + frames), sizeof *x);
    if (!x) {
        vxk_set_error("out of host memory");
        return VXK_ERR_MEMORY;
    }
    double *y = x + points, *shifts = y + points;
    memcpy(field->points, (int64_t[]){4, 4, field->frames + 3}, sizeof field->points);
    field->x = x;
    field->y = y;
    const vxk_status st = vxk_read_shifts(shifts_path, shifts, frames);
    return st == VXK_OK ? vxk_shifts_to_control_points(shifts, field->frames, x, y) : st;
}

static vxk_status create_frame(vxk_context *ctx, const movie_file *movie, int32_t type,
                               vxk_image **frame)
{
    vxk_image_desc desc = movie->desc;
    desc.type = type;
    desc.size[2] = 1;
    return vxk_image_create(ctx, &desc, frame);
}

static vxk_status warp_one(vxk_context *ctx, const char *path, movie_file *movie,
                           const vxk_shift_field *field, const vxk_warp_opts *opts)
{
    vxk_status st;
    vxk_image *in = NULL, *out = NULL;
    vxk_mapping map = {0};
    const vxk_image_desc *desc = &movie->desc;
    const vxk_read_opts chosen = tool_read_options(movie->path);
    const int64_t only_frame = chosen.frame, slice = movie->is_series ? 0 : only_frame;
    if (only_frame >= field->frames) {
        vxk_set_error("frame %" PRId64 " is out of range; %s has frames 0 to %" PRId64, only_frame,
                      movie->path, field->frames - 1);
        return VXK_ERR_ARG;
    }
    if (movie->is_series) /* The reader of one volume verifies the whole file's checksum. */
        TRY(reopen(movie, &chosen, /*as_series=*/false));
    TRY(create_frame(ctx, movie, desc->type, &in));
    TRY(create_frame(ctx, movie, opts->write_type, &out));
    TRY(vxk_image_map(in, VXK_WRITE, &map));
    const size_t pixels = (size_t)(desc->size[0] * desc->size[1]);
    TRY(read_frames(movie, slice, 1, map.pixels, pixels * vxk_type_size((vxk_type)desc->type)));
    vxk_image_unmap(&map);
    TRY(vxk_warp(ctx, out, in, field, only_frame, opts));
    st = vxk_write_image(path, out, NULL);
done:
    vxk_image_unmap(&map);
    vxk_image_release(in);
    vxk_image_release(out);
    return st;
}

static vxk_status warp_all(vxk_context *ctx, const char *path, movie_file *movie,
                           const vxk_shift_field *field, const vxk_warp_opts *opts)
{
    vxk_status st;
    vxk_writer *writer = NULL;
    vxk_image *sum = NULL;
    vxk_image_desc desc = movie->desc;
    desc.type = opts->write_type;
    if (!sum_only)
        TRY(vxk_writer_create(path, &desc, NULL, &writer));
    /* A sum would overflow the frames' integer type, unless the user asks for just that. */
    const bool sum_keeps_type = desc.type == VXK_F64 || (sum_only && flags.type);
    if (sum_only || sum_path)
        TRY(create_frame(ctx, movie, sum_keeps_type ? desc.type : VXK_F32, &sum));

    const vxk_source source = {
        .struct_size = sizeof source, .read = read_frames, .user = movie, .desc = movie->desc};
    const vxk_sink sink = {.struct_size = sizeof sink, .write = write_frames, .user = writer};
    TRY(vxk_warp_movie(ctx, writer ? &sink : NULL, sum, &source, field, opts));
    if (sum)
        TRY(vxk_write_image(sum_only ? path : sum_path, sum, NULL));
    if (writer)
        st = vxk_writer_commit(writer);
done:
    vxk_writer_release(writer);
    vxk_image_release(sum);
    return st;
}

static int run(const char *const *operands)
{
    vxk_status st;
    sampling_choices choices;
    vxk_context *ctx = NULL;
    movie_file movie = {0};
    vxk_mapping grids[2] = {{0}};
    double *numbers = NULL;
    vxk_shift_field field = {.struct_size = sizeof field};
    if (!sampling_parse(&flags, &choices))
        return EXIT_USAGE;
    if (shifts_path && (grid_paths[0] || grid_paths[1]))
        return tool_usage_error("--shifts replaces --grid-x and --grid-y; give one or the other");
    if (!shifts_path && (!grid_paths[0] || !grid_paths[1]))
        return tool_usage_error("give the control points with --grid-x and --grid-y, or --shifts");
    const bool has_frame = tool_read_options(operands[0]).frame_chosen;
    if ((sum_path != NULL) + sum_only + has_frame > 1)
        return tool_usage_error("give only one of --sum, --sum-only and --frame");
    if (sum_path && !strcmp(sum_path, operands[1]))
        return tool_usage_error("--sum names OUT itself; for the sum alone, use --sum-only");

    const bool writes_every_frame = !sum_only && !has_frame;
    if (writes_every_frame)
        TRY(vxk_guard_allow_in_place(operands[0], operands[1]));
    TRY(vxk_check_image_output(operands[1]));
    if (sum_path)
        TRY(vxk_check_image_output(sum_path));
    TRY(open_movie(operands[0], &movie));
    field.frames = movie.desc.size[2];
    TRY(shifts_path ? read_shifts(&numbers, &field) : read_grids(grids, &field));
    const vxk_warp_opts opts = {.struct_size = sizeof opts,
                                .interpolation = choices.interpolation,
                                .write_type = choices.type ? choices.type : movie.desc.type,
                                .check_rounding = 1,
                                .progress = tool_progress,
                                .progress_user = "warping"};
    TRY(tool_open(&ctx));
    if (has_frame)
        st = warp_one(ctx, operands[1], &movie, &field, &opts);
    else
        st = warp_all(ctx, operands[1], &movie, &field, &opts);
done:
    free(numbers);
    vxk_image_unmap(&grids[0]);
    vxk_image_unmap(&grids[1]);
    vxk_reader_release(movie.reader);
    vxk_context_release(ctx);
    return tool_exit_status(st);
}

const command command_warp = {
    .summary = "Warp a movie by a B-spline shift field, and add up its frames",
    .operands = "MOVIE OUT (--grid-x GX --grid-y GY | --shifts TABLE)",
    .details =
        "Xmipp's applyBSplineTransform. The grids are Lx x Ly x Lt images of shifts in\n"
        "pixels, with at least 4 points along each axis. Frames are streamed one by one.\n"
        "A positive shift moves the content to a higher x or y.\n"
        "The sum is f32, or f64 if the frames are. --frame warps only that frame.\n\n"
        "Example: voxkern warp movie.mrcs sum.mrc --grid-x gx.mrc --grid-y gy.mrc --sum-only",
    .images = "MOVIE --grid-x --grid-y",
    .operand_count = 2,
    .uses_device = true,
    .options = options,
    .run = run,
};
