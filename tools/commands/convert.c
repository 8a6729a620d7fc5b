/* `voxkern convert`: copies an image to another format or type, slab by slab. */
#include "../inputs/volumes.h"

#include <stdlib.h>
#include <string.h>

enum {
    SLAB_BYTES = 16 << 20 /* Enough for long reads, and little for any host. */
};

static int compress, version;
static char *type_name;

static struct poptOption options[] = {
    {"type", 0, POPT_ARG_STRING, &type_name, 0,
     "Store as u8, i8, u16, i16, u32, i32, f32 or f64, rounding and clamping", "TYPE"},
    {"compress", 0, POPT_ARG_NONE, &compress, 0,
     "Compress NRRD, MetaImage, MINC or TIFF, and Zarr harder", NULL},
    {"format-version", 0, POPT_ARG_INT, &version, 0, "1 or 2, for NIfTI or MINC; 2 or 3, for Zarr",
     "N"},
    POPT_TABLEEND,
};

static vxk_status copy_slabs(vxk_reader *reader, vxk_writer *writer)
{
    vxk_status st = VXK_OK;
    const vxk_image_desc desc = vxk_reader_describe(reader);
    const size_t slice_bytes =
        (size_t)(desc.size[0] * desc.size[1]) * vxk_type_size((vxk_type)desc.type);
    void *slab = NULL;

    const int64_t depth = desc.size[2], fitting = (int64_t)(SLAB_BYTES / slice_bytes) + 1;
    const int64_t step = depth < fitting ? depth : fitting;
    slab = malloc((size_t)step * slice_bytes);
    if (!slab) {
        vxk_set_error("out of memory for a slab of %zu bytes", (size_t)step * slice_bytes);
        return VXK_ERR_MEMORY;
    }
    for (int64_t z = 0; z < depth; z += step) {
        const int64_t count = depth - z < step ? depth - z : step;
        TRY(vxk_reader_read(reader, z, count, slab, (size_t)count * slice_bytes));
        TRY(vxk_writer_write(writer, z, count, slab, (size_t)count * slice_bytes));
        tool_progress("converting", (double)(z + count) / (double)depth);
    }
done:
    free(slab);
    return st;
}

static int run(const char *const *operands)
{
    int32_t type = 0; /* Keeps the input's. */
    if (!tool_parse_type(type_name, &type))
        return EXIT_USAGE;
    if (version < 0 || version > (strcasestr(operands[1], ".zarr") ? 3 : 2))
        return tool_usage_error("--format-version is %d; use 1 or 2, or for Zarr 2 or 3", version);

    vxk_status st;
    tool_volumes in;
    const vxk_write_opts write_opts = {
        .struct_size = sizeof write_opts, .type = type, .compress = compress, .version = version};

    TRY(tool_volumes_open(&in, operands[0], NULL));
    while (tool_volumes_next(&in)) {
        vxk_writer *writer;
        TRY(tool_volumes_writer(&in, operands[1], &in.series.image, &write_opts, &writer));
        st = copy_slabs(in.reader, writer);
        if (st == VXK_ERR_MEMORY) /* Other failures name their file already. */
            vxk_set_error("cannot convert %s: %s", operands[0], vxk_last_error());
        TRY(st);
    }
done:
    return tool_exit_status(tool_volumes_finish(&in, st));
}

const command command_convert = {
    .summary = "Convert an image to another format or type",
    .operands = "IN OUT",
    .details = "The extensions choose the formats: .nii, .nii.gz, .hdr, .nrrd, .nhdr, .mha, .mhd,\n"
               ".mnc, .tif, .mrc, .mrcs, .map, .png, .pgm and .ome.zarr; IN may also be HDF5.\n"
               "The image keeps its place in the world, or a warning says what OUT cannot hold.\n"
               "Volumes are copied slab by slab.\n\n"
               "Examples: voxkern convert bold.nii.gz first.mha --frame 0 --compress\n"
               "          voxkern convert bold.nii.gz bold.nrrd --all-frames",
    .images = "IN",
    .series = "IN",
    .operand_count = 2,
    .options = options,
    .run = run,
};
