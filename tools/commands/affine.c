/* voxkern affine: transforms a volume, or each slice of a stack, in voxel units. */
#include "../inputs/volumes.h"
#include "../resampling.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static sampling_flags flags;
static char *matrix_flag, *matrices_path, *size_flag;
static int inverse, wrap;

static struct poptOption options[] = {
    {"matrix", 0, POPT_ARG_STRING, &matrix_flag, 0, "3 x 3 or 4 x 4, row by row", "a,b,c,..."},
    {"matrices", 0, POPT_ARG_STRING, &matrices_path, 0,
     "a text file with a 3 x 3 matrix for each slice", "FILE"},
    {"inverse", 0, POPT_ARG_NONE, &inverse, 0, "the matrix maps output to input", NULL},
    {"order", 0, POPT_ARG_STRING, &flags.order, 0, "0 nearest, 1 linear, 3 cubic (default)",
     "0|1|3"},
    {"wrap", 0, POPT_ARG_NONE, &wrap, 0, "fold outside positions back into the image", NULL},
    {"fill", 0, POPT_ARG_STRING, &flags.fill, 0, "the value outside IN, or nan (default: 0)", "V"},
    {"size", 0, POPT_ARG_STRING, &size_flag, 0, "of the output (default: IN's)", "X,Y[,Z]"},
    TYPE_OPTION(flags),
    POPT_TABLEEND,
};

typedef struct request {
    sampling_choices choices;
    vxk_transform matrix;
    bool by_slice;
    double size[3]; /* 0 keeps the input's. */
} request;

static bool parse_matrix(request *r)
{
    double rows[16];
    int count = 9;
    const int forms_given = (matrix_flag != NULL) + (matrices_path != NULL);
    if (forms_given != 1)
        return tool_refuse("give either --matrix, as in --matrix 1,0,2.5,0,1,0,0,0,1, or "
                           "--matrices");
    if (!tool_parse_numbers("--matrix", matrix_flag, 9, 16, rows, &count))
        return false;
    if (count != 9 && count != 16)
        return tool_refuse("--matrix has %d numbers; give 9 for 2-D or 16 for 3-D", count);
    r->by_slice = count == 9;
    if (matrix_flag && vxk_transform_from_matrix(rows, r->by_slice ? 3 : 4, &r->matrix) != VXK_OK)
        return tool_refuse("%s", vxk_last_error());
    return true;
}

static bool parse_size(request *r)
{
    int count = 0;
    if (!tool_parse_numbers("--size", size_flag, 2, 3, r->size, &count))
        return false;
    for (int a = 0; a < count; a++)
        if (r->size[a] < 1 || r->size[a] > (double)VXK_MAX_AXIS || r->size[a] != floor(r->size[a]))
            return tool_refuse("--size is '%s'; give whole numbers from 1 to %" PRId64, size_flag,
                               VXK_MAX_AXIS);
    return true;
}

/* Numbers between commas or white space. False at the end, or at anything else. */
static bool next_number(FILE *file, double *value)
{
    char word[64], *end = word;
    if (fscanf(file, " %63[^, \t\r\n] ,", word) == 1)
        *value = strtod(word, &end);
    return end != word && !*end;
}

static vxk_status read_matrices(vxk_transform *matrices, int64_t count)
{
    vxk_status st = VXK_OK;
    FILE *file = fopen(matrices_path, "r");
    if (!file) {
        vxk_set_error("cannot read %s: %s", matrices_path, strerror(errno));
        return VXK_ERR_IO;
    }
    double rows[9];
    int64_t found = 0;
    while (st == VXK_OK && next_number(file, &rows[found % 9])) {
        const int64_t slice = found / 9;
        found++;
        /* Numbers past the last slice are only counted, for the message. */
        if (found % 9 == 0 && slice < count)
            st = vxk_transform_from_matrix(rows, 3, &matrices[slice]);
    }
    if (st != VXK_OK) {
        vxk_set_error("%s, slice %" PRId64 ": %s", matrices_path, found / 9 - 1, vxk_last_error());
    } else if (found != 9 * count || !feof(file)) {
        vxk_set_error("%s has %" PRId64 " numbers%s; it needs 9 for each of %" PRId64 " slices",
                      matrices_path, found, feof(file) ? "" : " and then other text", count);
        st = VXK_ERR_FORMAT;
    }
    fclose(file);
    return st;
}

static vxk_status transform_slices(vxk_context *ctx, vxk_image *out, const vxk_image *in,
                                   const request *r, const vxk_affine_opts *opts)
{
    vxk_status st;
    const int64_t count = vxk_image_describe(out).size[2];
    vxk_transform *matrices = calloc((size_t)count, sizeof *matrices);
    if (!matrices) {
        vxk_set_error("out of memory for %" PRId64 " matrices", count);
        return VXK_ERR_MEMORY;
    }
    for (int64_t k = 0; k < count; k++)
        matrices[k] = r->matrix;
    if (matrices_path)
        TRY(read_matrices(matrices, count));
    st = vxk_affine_stack(ctx, out, in, matrices, count, opts);
done:
    free(matrices);
    return st;
}

static vxk_image_desc output_desc(const vxk_image *in, const request *r)
{
    const vxk_image_desc input = vxk_image_describe(in);
    vxk_image_desc desc = input;
    for (int a = 0; a < 3; a++)
        if (r->size[a] > 0)
            desc.size[a] = (int64_t)r->size[a];
    desc.geometry = vxk_affine_geometry(&input, desc.size);
    desc.type = r->choices.type ? r->choices.type : desc.type;
    return desc;
}

static vxk_status transform_volume(vxk_context *ctx, tool_volumes *volumes, const char *path,
                                   const request *r)
{
    vxk_status st;
    vxk_image *in = NULL, *out = NULL;
    const vxk_affine_opts opts = {.struct_size = sizeof opts,
                                  .interpolation = r->choices.interpolation,
                                  .fill = r->choices.fill,
                                  .inverse = inverse,
                                  .wrap = wrap,
                                  .check_rounding = 1};
    TRY(vxk_reader_read_image(ctx, volumes->reader, &in));
    const vxk_image_desc desc = output_desc(in, r);
    TRY(vxk_image_create(ctx, &desc, &out));
    TRY(r->by_slice ? transform_slices(ctx, out, in, r, &opts)
                    : vxk_affine(ctx, out, in, &r->matrix, &opts));
    st = tool_volumes_write(volumes, path, out, NULL);
done:
    vxk_image_release(in);
    vxk_image_release(out);
    return st;
}

static int run(const char *const *operands)
{
    vxk_status st;
    request r = {0};
    vxk_context *ctx = NULL;
    tool_volumes volumes = {0};
    if (!sampling_parse(&flags, &r.choices) || !parse_matrix(&r) || !parse_size(&r))
        return EXIT_USAGE;

    TRY(vxk_check_image_output(operands[1]));
    TRY(tool_open(&ctx));
    TRY(tool_volumes_open(&volumes, operands[0], NULL));
    while (tool_volumes_next(&volumes))
        TRY(transform_volume(ctx, &volumes, operands[1], &r));
done:
    st = tool_volumes_finish(&volumes, st);
    vxk_context_release(ctx);
    return tool_exit_status(st);
}

const command command_affine = {
    .summary = "Transform an image in voxel units, as Xmipp's applyGeometry does",
    .operands = "IN OUT --matrix a,b,c,...",
    .details = "The homogeneous matrix maps input to output, about voxel floor(n / 2) of each.\n"
               "A 3 x 3 matrix acts on each slice by itself. Integer output is rounded and\n"
               "saturated. To work in millimetres, use `voxkern resample`.\n\n"
               "Examples: voxkern affine in.mrc out.mrc --matrix 0,1,0,-1,0,2.5,0,0,1 --wrap\n"
               "          voxkern affine particles.mrcs aligned.mrcs --matrices poses.txt",
    .images = "IN",
    .series = "IN",
    .operand_count = 2,
    .uses_device = true,
    .options = options,
    .run = run,
};
