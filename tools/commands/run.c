/* `voxkern run`: compiles the user's kernel, and launches it on an image. */
#include "../inputs/volumes.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIXED_ARGS = 5, /* in, out, nx, ny and nz */
    MOST_ARGS = 64
};

static const char **arg_flags;
static char *preamble, *build_options, *group_flag, *language_flag;

static struct poptOption options[] = {
    {"arg", 0, POPT_ARG_ARGV, &arg_flags, 0,
     "a further argument; TYPE is f32, f64, i32, u32, i64 or u64; may be repeated", "TYPE:VALUE"},
    {"preamble", 0, POPT_ARG_STRING, &preamble, 0, "text to compile before the file", "TEXT"},
    {"build-options", 0, POPT_ARG_STRING, &build_options, 0, "for the compiler, as in '-DN=3'",
     "OPTIONS"},
    {"group", 0, POPT_ARG_STRING, &group_flag, 0,
     "the work-group size; the kernel must then skip items outside the image", "X[,Y[,Z]]"},
    {"language", 0, POPT_ARG_STRING, &language_flag, 0,
     "auto, portable, opencl or cuda (default: auto, from the text)", "NAME"},
    POPT_TABLEEND};

static bool parse_real(const char *text, bool wide, vxk_arg *arg)
{
    char *end;
    const double value = wide ? strtod(text, &end) : strtof(text, &end);
    *arg = wide ? vxk_arg_f64(value) : vxk_arg_f32((float)value);
    return end != text && !*end && !(errno && isinf(value));
}

static bool parse_signed(const char *text, bool wide, vxk_arg *arg)
{
    char *end;
    const int64_t value = strtoll(text, &end, 10);
    *arg = wide ? vxk_arg_i64(value) : vxk_arg_i32((int32_t)value);
    return end != text && !*end && !errno && (wide || value == (int32_t)value);
}

/* strtoull would wrap a negative number. */
static bool parse_unsigned(const char *text, bool wide, vxk_arg *arg)
{
    char *end;
    const uint64_t value = strtoull(text, &end, 10);
    *arg = wide ? vxk_arg_u64(value) : vxk_arg_u32((uint32_t)value);
    return end != text && !*end && !errno && !strchr(text, '-') && (wide || value <= UINT32_MAX);
}

static bool parse_arg(const char *text, vxk_arg *arg)
{
    static const struct {
        const char *prefix;
        bool (*parse)(const char *text, bool wide, vxk_arg *arg);
        bool wide;
    } types[] = {
        {.prefix = "f32:", .parse = parse_real},
        {.prefix = "f64:", .parse = parse_real, .wide = true},
        {.prefix = "i32:", .parse = parse_signed},
        {.prefix = "i64:", .parse = parse_signed, .wide = true},
        {.prefix = "u32:", .parse = parse_unsigned},
        {.prefix = "u64:", .parse = parse_unsigned, .wide = true},
    };
    errno = 0; /* The parsers tell an overflow by it. */
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        const size_t length = strlen(types[i].prefix);
        if (!strncmp(text, types[i].prefix, length) &&
            types[i].parse(text + length, types[i].wide, arg))
            return true;
    }
    return tool_refuse("--arg is '%s'; give f32, f64, i32, u32, i64 or u64, a colon, and a number "
                       "that fits the type, as in f32:2.5",
                       text);
}

static bool parse_group(int32_t size[3])
{
    double values[3] = {0};
    int count = 0;
    if (!tool_parse_numbers("--group", group_flag, 1, 3, values, &count))
        return false;
    for (int a = 0; a < count; a++) {
        if (values[a] < 1 || values[a] > INT16_MAX || values[a] != floor(values[a]))
            return tool_refuse("--group is '%s'; give whole numbers from 1 to %d", group_flag,
                               INT16_MAX);
        size[a] = (int32_t)values[a];
    }
    return true;
}

typedef struct job {
    const char *file, *name, *input, *output;
    vxk_kernel_opts build;
    vxk_launch_opts launch;
    vxk_arg args[MOST_ARGS];
    size_t arg_count;
} job;

/* A native kernel takes its own backend, unless the user has named one. */
static vxk_status open_for(job *j, vxk_context **ctx)
{
    vxk_status st = VXK_OK;
    vxk_language language = (vxk_language)j->build.language;
    vxk_context_opts opts = {0};
    if (language == VXK_LANGUAGE_AUTO)
        TRY(vxk_kernel_file_language(j->file, &language));
    const bool is_native = language == VXK_LANGUAGE_OPENCL || language == VXK_LANGUAGE_CUDA;
    if (is_native && !tool_backend_is_named())
        opts.backend = language == VXK_LANGUAGE_CUDA ? VXK_BACKEND_CUDA : VXK_BACKEND_OPENCL;
    st = tool_open_with(opts, ctx);
done:
    return st;
}

static vxk_status run_on_volume(job *j, vxk_context *ctx, vxk_kernel *kernel, tool_volumes *volumes)
{
    vxk_status st;
    vxk_image *in = NULL, *out = NULL;
    TRY(vxk_reader_read_image(ctx, volumes->reader, &in));
    TRY(vxk_image_create_like(ctx, in, VXK_F32, &out));
    TRY(vxk_fill(ctx, out, 0)); /* The kernel need not set every voxel. */

    const vxk_image_desc desc = vxk_image_describe(in);
    j->args[0] = vxk_arg_buffer(in, VXK_READ);
    j->args[1] = vxk_arg_buffer(out, VXK_READ_WRITE);
    for (int a = 0; a < 3; a++)
        j->args[2 + a] = vxk_arg_i32((int32_t)desc.size[a]);
    st = vxk_kernel_launch(kernel, desc.size, j->args, j->arg_count, &j->launch);
    if (st == VXK_ERR_ARG && strstr(vxk_last_error(), "argument"))
        vxk_set_error("%s\nThe arguments are (const float *in, float *out, int nx, int ny, "
                      "int nz), then each --arg.",
                      vxk_last_error());
    if (st == VXK_OK)
        st = tool_volumes_write(volumes, j->output, out, NULL);
done:
    vxk_image_release(in);
    vxk_image_release(out);
    return st;
}

static vxk_status run_job(job *j)
{
    vxk_status st;
    vxk_context *ctx = NULL;
    vxk_kernel *kernel = NULL;
    tool_volumes volumes = {0};
    vxk_read_opts as_floats = tool_read_options(j->input);
    as_floats.type = VXK_F32;
    TRY(vxk_check_image_output(j->output));
    TRY(open_for(j, &ctx));
    TRY(vxk_kernel_load(ctx, j->file, j->name, &j->build, &kernel));
    TRY(tool_volumes_open(&volumes, j->input, &as_floats));
    while (tool_volumes_next(&volumes))
        TRY(run_on_volume(j, ctx, kernel, &volumes));
done:
    st = tool_volumes_finish(&volumes, st);
    vxk_kernel_release(kernel);
    vxk_context_release(ctx);
    return st;
}

static int run(const char *const *operands)
{
    job j = {.file = operands[0],
             .name = operands[1],
             .input = operands[2],
             .output = operands[3],
             .build = {.struct_size = sizeof j.build,
                       .preamble = preamble,
                       .build_options = build_options},
             .launch = {.struct_size = sizeof j.launch},
             .arg_count = FIXED_ARGS};
    for (const char **flag = arg_flags; flag && *flag; flag++) {
        if (j.arg_count == MOST_ARGS)
            return tool_usage_error("--arg is given more than %d times", MOST_ARGS - FIXED_ARGS);
        if (!parse_arg(*flag, &j.args[j.arg_count++]))
            return EXIT_USAGE;
    }
    if (!parse_group(j.launch.group_size) ||
        !tool_parse_choice("--language", language_flag, "auto|portable|opencl|cuda",
                           &j.build.language))
        return EXIT_USAGE;
    return tool_exit_status(run_job(&j));
}

const command command_run = {
    .summary = "Run your own kernel on an image",
    .operands = "KERNEL_FILE NAME IN OUT",
    .details =
        "Launches one work-item per voxel on a 3-D grid, with the arguments\n"
        "(const float *in, float *out, int nx, int ny, int nz), then each --arg.\n"
        "The input is converted to float, and the output starts as zeros. The file may hold\n"
        "OpenCL C, CUDA or the portable dialect; the first two choose their own backend.\n\n"
        "Example:\n  voxkern run ramp.cl ramp in.nii out.nii --arg f32:2.5",
    .images = "IN",
    .series = "IN",
    .operand_count = 4,
    .uses_device = true,
    .options = options,
    .run = run,
};
