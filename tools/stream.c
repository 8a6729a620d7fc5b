/* The flags, devices and input file of the commands that work in blocks. */
#include "stream.h"

#include <inttypes.h>
#include <stdio.h>

static char *units_flag, *border_flag, *fill_flag, *memory_flag, *host_memory_flag, **more_devices;
static int plan_only;

struct poptOption tool_stream_options[] = {
    {"units", 0, POPT_ARG_STRING, &units_flag, 0, "of --sigma: voxels (default), mm or um", "UNIT"},
    {"border", 0, POPT_ARG_STRING, &border_flag, 0,
     "mirror (default), reflect, nearest, wrap or constant", "NAME"},
    {"fill", 0, POPT_ARG_STRING, &fill_flag, 0, "the constant border's value (default: 0)", "V"},
    {"memory", 0, POPT_ARG_STRING, &memory_flag, 0,
     "the most to use on each device, as in 256M (default: 75% of what is free)", "SIZE"},
    {"host-memory", 0, POPT_ARG_STRING, &host_memory_flag, 0,
     "the most to use for slabs of the files (default: 1.5 times --memory, from 64M to 1G)",
     "SIZE"},
    {"also-device", 0, POPT_ARG_ARGV, &more_devices, 0,
     "share the blocks with this device too, of either backend; may be repeated", "WHICH"},
    {"plan", 0, POPT_ARG_NONE, &plan_only, 0, "print the blocks and their memory, and stop", NULL},
    POPT_TABLEEND,
};

bool tool_count_more_devices(char **names, size_t *count)
{
    *count = 0;
    while (names && names[*count])
        ++*count;
    if (*count >= VXK_MAX_BLOCK_DEVICES)
        return tool_refuse("give --also-device at most %d times", VXK_MAX_BLOCK_DEVICES - 1);
    return true;
}

vxk_status tool_open_more_devices(char **names, vxk_context **contexts)
{
    vxk_status st = VXK_OK;
    for (size_t d = 0; names && names[d]; d++) {
        /* Of either backend, whatever --backend says of the first. */
        const vxk_context_opts opts = {.backend = VXK_BACKEND_AUTO, .device = names[d]};
        TRY(tool_open_with(opts, &contexts[d]));
    }
done:
    return st;
}

bool tool_stream_parse(tool_stream *s, const char *label, double sigma[3])
{
    enum {
        VOXELS,
        MILLIMETRES,
        MICROMETRES
    };
    int32_t unit = VOXELS;
    *s = (tool_stream){.blocks = {.struct_size = sizeof s->blocks,
                                  .plan_only = plan_only,
                                  .more_contexts = s->more,
                                  .progress = tool_progress,
                                  .progress_user = (void *)label},
                       .plan = {.struct_size = sizeof s->plan}};
    if (!tool_count_more_devices(more_devices, &s->blocks.more_count) ||
        !tool_parse_choice("--units", units_flag, "voxels|mm|um", &unit))
        return false;
    s->units = unit == VOXELS ? VXK_UNITS_VOXELS : VXK_UNITS_WORLD;
    if (unit == MICROMETRES)
        for (int a = 0; a < 3; a++)
            sigma[a] /= 1000;
    if (!tool_parse_choice("--border", border_flag, "mirror|reflect|nearest|wrap|constant",
                           &s->border))
        return false;
    if (fill_flag && s->border != VXK_BORDER_CONSTANT)
        return tool_refuse("--fill needs --border constant");
    return tool_parse_numbers("--fill", fill_flag, 1, 1, &s->fill, NULL) &&
           tool_parse_bytes("--memory", memory_flag, &s->blocks.device_bytes) &&
           tool_parse_bytes("--host-memory", host_memory_flag, &s->blocks.host_bytes);
}

vxk_status tool_read_slab(void *reader, int64_t first, int64_t count, void *pixels, size_t bytes)
{
    return vxk_reader_read(reader, first, count, pixels, bytes);
}

vxk_status tool_write_slab(void *writer, int64_t first, int64_t count, const void *pixels,
                           size_t bytes)
{
    return vxk_writer_write(writer, first, count, pixels, bytes);
}

vxk_status tool_stream_open(tool_stream *s, const char *path)
{
    vxk_status st;
    TRY(tool_volumes_open(&s->in, path, NULL));
    s->source = (vxk_source){.struct_size = sizeof s->source,
                             .read = tool_read_slab,
                             .user = s->in.reader,
                             .desc = s->in.series.image};
    TRY(tool_open(&s->ctx));
    TRY(tool_open_more_devices(more_devices, s->more));
done:
    return st;
}

static void print_axes(const char *name, const int64_t values[3])
{
    printf("%-14s %" PRId64 " x %" PRId64 " x %" PRId64 "\n", name, values[0], values[1],
           values[2]);
}

void tool_stream_print_plan(const tool_stream *s)
{
    print_axes("blocks", s->plan.count);
    print_axes("core", s->plan.core_size);
    print_axes("halo", s->plan.halo);
    printf("at once        %d\n", s->plan.workers);
    printf("file passes    %" PRId64 "\n", s->plan.source_passes);
    printf("device memory  %.1f MiB\n", (double)s->plan.device_bytes / (1 << 20));
    printf("host memory    %.1f MiB\n", (double)s->plan.host_bytes / (1 << 20));
}

vxk_status tool_stream_finish(tool_stream *s, vxk_status st)
{
    st = tool_volumes_finish(&s->in, st);
    vxk_context_release(s->ctx);
    for (size_t d = 0; d < s->blocks.more_count; d++)
        vxk_context_release(s->more[d]);
    return st;
}

int tool_stream_filter(tool_stream *stream, const char *const operands[2], tool_filter_fn filter,
                       const void *opts, bool keeps_type)
{
    vxk_status st;
    TRY(vxk_check_image_output(operands[1]));
    TRY(tool_stream_open(stream, operands[0]));
    while (tool_volumes_next(&stream->in)) {
        vxk_writer *writer = NULL;
        vxk_image_desc desc = stream->source.desc;
        if (!keeps_type)
            desc.type = VXK_F32;
        if (!stream->blocks.plan_only)
            TRY(tool_volumes_writer(&stream->in, operands[1], &desc, NULL, &writer));
        const vxk_sink sink = {
            .struct_size = sizeof sink, .write = tool_write_slab, .user = writer};
        TRY(filter(stream, &sink, opts));
        if (stream->blocks.plan_only) {
            tool_stream_print_plan(stream);
            break;
        }
    }
done:
    return tool_exit_status(tool_stream_finish(stream, st));
}
