/* `voxkern reconstruct`: from the file that a CT instrument wrote to a volume. */
#include "../inputs/choices.h"
#include "../reconstruct/flags.h"
#include "../reconstruct/picture.h"

#include <stdio.h>

typedef struct destination {
    vxk_writer *writer;
    const int64_t *size;
    middle_slices *kept; /* NULL without --report. */
} destination;

static vxk_status write_box(void *user, const int64_t start[3], const int64_t size[3],
                            const void *pixels, size_t bytes)
{
    const destination *to = user;
    if (to->kept)
        middle_slices_take(to->kept, start, size, pixels);
    return vxk_writer_write_box(to->writer, start, size, pixels, bytes);
}

static vxk_status write_slab(void *user, int64_t first, int64_t count, const void *pixels,
                             size_t bytes)
{
    const destination *to = user;
    return write_box(user, (int64_t[]){0, 0, first}, (int64_t[]){to->size[0], to->size[1], count},
                     pixels, bytes);
}

static json_t *describe_search(const vxk_ct_info *info)
{
    const vxk_axis *axis = &info->axis;
    if (!info->mismatch)
        return json_null();
    return json_pack("{sf sf sf sb sb}", "uncertainty", axis->uncertainty, "confidence",
                     axis->confidence, "tilt", axis->tilt, "tilted", axis->tilted, "reversed",
                     axis->reversed);
}

static void print_json(const vxk_ct_info *info, double seconds)
{
    static const char *const faults[] = {[VXK_ANGLES_DISORDERED] = "disordered",
                                         [VXK_ANGLES_JUMP] = "jump",
                                         [VXK_ANGLES_STALL] = "stall",
                                         [VXK_ANGLES_WRONG_ARC] = "wrong-arc",
                                         [VXK_ANGLES_REVERSED] = "reversed"};
    const int64_t *size = info->volume.size;
    const vxk_repairs *repairs = &info->repairs;
    tool_print_json(json_pack(
        "{so? sb ss? so sI sb sb sI sI s[III] so so sf}", "axis", json_real(info->axis.column),
        "doubtful", info->doubtful, "angle_fault", faults[info->angle_fault], "search",
        describe_search(info), "views", (json_int_t)vxk_scan_count(info->scan), "from_counts",
        info->from_counts, "drift_removed", info->drift != NULL, "dead_pixels",
        (json_int_t)repairs->dead, "zingers", (json_int_t)repairs->zingers, "size",
        (json_int_t)size[0], (json_int_t)size[1], (json_int_t)size[2], "spacing",
        tool_json_numbers(info->volume.geometry.spacing, 3), "origin",
        tool_json_numbers(info->volume.geometry.origin, 3), "seconds", seconds));
}

static int run(const char *const *operands)
{
    vxk_status st;
    reconstruct_request request;
    vxk_context *ctx = NULL;
    vxk_reader *reader = NULL;
    vxk_ct_job *job = NULL;
    vxk_ct_info info = {.struct_size = sizeof info};
    middle_slices slices = {0};
    destination to = {.size = info.volume.size};
    const double start = tool_seconds();
    if (!reconstruct_parse(&request))
        return EXIT_USAGE;

    TRY(vxk_check_image_output(operands[1]));
    if (request.report)
        TRY(vxk_check_output(request.report));
    const vxk_read_opts read = tool_read_options(operands[0]);
    TRY(vxk_reader_open(operands[0], &read, &reader));
    const vxk_image_desc stack = vxk_reader_describe(reader);
    TRY(reconstruct_open(&request, stack.size));
    TRY(tool_open(&ctx));
    TRY(vxk_reader_ct_job(ctx, reader, &request.opts, &job));
    TRY(vxk_ct_job_info(job, &info));
    if (info.mismatch && !request.json)
        fprintf(stderr, "axis at column %.2f +- %.2f, confidence %.2f\n", info.axis.column,
                info.axis.uncertainty, info.axis.confidence);

    if (request.report) {
        to.kept = &slices;
        TRY(middle_slices_create(&info.volume, &slices));
    }
    TRY(vxk_writer_create(operands[1], &info.volume, NULL, &to.writer));
    const vxk_sink sink = {
        .struct_size = sizeof sink, .write = write_slab, .user = &to, .write_box = write_box};
    TRY(vxk_ct_job_run(job, &sink));
    TRY(vxk_writer_commit(to.writer));
    TRY(vxk_ct_job_info(job, &info));
    if (request.report)
        TRY(reconstruct_draw(request.report, &slices, &info, stack.size[0]));
    if (request.json)
        print_json(&info, tool_seconds() - start);
done:
    middle_slices_free(&slices);
    vxk_writer_release(to.writer);
    vxk_ct_job_release(job);
    vxk_context_release(ctx);
    vxk_reader_release(reader);
    reconstruct_close(&request);
    return st == VXK_OK && info.doubtful ? EXIT_DOUBTFUL : tool_exit_status(st);
}

const command command_reconstruct = {
    .summary = "Reconstruct a CT scan from raw counts, finding the rotation axis",
    .operands = "RAW OUT",
    .details =
        "RAW is Data Exchange or NXtomo, which bring their own flats, darks and angles, or any\n"
        "stack or folder of views. With flats it is taken as counts, and cleared of drift, "
        "zingers\n"
        "and dead pixels; without, as line integrals. If the views contradict the angles, or the\n"
        "axis found is doubtful, the volume is written and the exit status is 3.\n"
        "\nExamples:\n  voxkern reconstruct scan.h5 volume.nii --report volume.png\n"
        "  voxkern reconstruct views/ volume.tif --flat flats/ --dark darks/ --arc 360 \\\n"
        "      --sid 120 --sdd 600 --pixel 0.2 --across",
    .images = "RAW --flat --flat-after --dark --like --start --weights",
    .operand_count = 2,
    .uses_device = true,
    .options = reconstruct_options,
    .run = run,
};
