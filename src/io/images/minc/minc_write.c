/* Writes MINC 1 and 2. Stored values equal real ones: both ranges are those of the pixels. */
#include "io/images/placement.h"
#include "minc_library.h"

#ifdef VXKI_HAVE_MINC
#include <errno.h>
#include <math.h>

static const vxki_minc_api *const mi = &vxki_libminc;

typedef struct write_state {
    vxki_minc_file file;
    int range_variables[2];
    vxki_statistics seen;
} write_state;

static vxk_status check(const vxk_writer *writer, bool succeeded)
{
    if (succeeded)
        return VXK_OK;
    return vxki_writer_fail(writer, VXK_ERR_IO, "libminc failed: %s", strerror(errno));
}

/* MINC names each dimension for the world axis nearest to it, and a step has a sign. */
static bool define_dimensions(int file, const vxk_writer *writer, int ids[3])
{
    const vxk_image_desc *desc = &writer->desc;
    const vxk_transform lps = vxk_geometry_to_transform(&desc->geometry);
    /* ITK does not convert. */
    const vxk_transform ras =
        writer->opts.placement == VXK_PLACEMENT_ITK ? lps : vxki_flip_output(&lps);
    vxk_transform inverse;
    char sides[4];
    bool ok = vxk_transform_invert(&ras, &inverse) == VXK_OK;
    vxk_name_orientation(&desc->geometry, sides);
    for (int a = 2; a >= 0 && ok; a--) {
        static const char SIDES_OF_XYZ[] = "LRPASI";
        const int world = (int)(strchr(SIDES_OF_XYZ, sides[a]) - SIDES_OF_XYZ) / 2;
        const char *name = vxki_minc_axes[world];
        const double step = copysign(vxki_column_length(&ras, a), ras.m[world][a]);
        const double cosines[3] = {ras.m[0][a] / step, ras.m[1][a] / step, ras.m[2][a] / step};
        ids[2 - a] = mi->MI2dimdef(file, name, desc->size[a]);
        const int variable = mi->micreate_std_variable(file, name, NC_INT, 0, NULL);
        ok =
            ids[2 - a] != MI_ERROR && variable != MI_ERROR &&
            mi->miattputdbl(file, variable, MIstep, step) != MI_ERROR &&
            mi->miattputdbl(file, variable, MIstart, -inverse.m[a][3] * step) != MI_ERROR &&
            mi->MI2attput(file, variable, MIdirection_cosines, NC_DOUBLE, 3, cosines) != MI_ERROR &&
            mi->miattputstr(file, variable, MIunits, "mm") != MI_ERROR;
    }
    return ok;
}

static bool define_image(write_state *s, const vxk_writer *writer)
{
    const int file = s->file.id, code = vxki_code_of_type(vxki_minc_types, writer->desc.type);
    int ids[3];
    mi->MI2setfill(file, NC_NOFILL);
    if (!define_dimensions(file, writer, ids))
        return false;
    s->range_variables[0] = mi->micreate_std_variable(file, MIimagemin, NC_DOUBLE, 0, NULL);
    s->range_variables[1] = mi->micreate_std_variable(file, MIimagemax, NC_DOUBLE, 0, NULL);
    /* A negative code is an unsigned type.
     * The image comes last, because netCDF lets only the last variable pass 2 GiB. */
    const int image = s->file.image = mi->micreate_std_variable(file, MIimage, abs(code), 3, ids);
    return s->range_variables[0] != MI_ERROR && s->range_variables[1] != MI_ERROR &&
           image != MI_ERROR &&
           mi->miattputstr(file, image, MIsigntype, code < 0 ? MI_UNSIGNED : MI_SIGNED) !=
               MI_ERROR &&
           mi->miattputstr(file, image, MIcomplete, MI_TRUE) != MI_ERROR &&
           mi->miset_valid_range(file, image, (double[]){0, 1}) != MI_ERROR &&
           mi->MI2endef(file) != MI_ERROR;
}

/* The cache of compressed chunks can be chosen only for an image that exists. */
static bool reopen(write_state *s, const char *path)
{
    const bool closed = mi->miclose(s->file.id) != MI_ERROR;
    s->file.id = closed ? vxki_minc2_open(path, true) : MI_ERROR;
    if (s->file.id == MI_ERROR)
        return false;
    s->file.image = mi->MI2varid(s->file.id, MIimage);
    s->range_variables[0] = mi->MI2varid(s->file.id, MIimagemin);
    s->range_variables[1] = mi->MI2varid(s->file.id, MIimagemax);
    return true;
}

/* On a full disk libminc may report success, and HDF5 then crashes at exit, so they must not meet
 * one. The margins cover metadata, and data that grows under compression. */
static vxk_status reserve(vxk_writer *writer)
{
    const int64_t *size = writer->desc.size;
    const int64_t bytes =
        size[0] * size[1] * size[2] * (int64_t)vxk_type_size((vxk_type)writer->desc.type);
    return vxki_output_reserve(writer->output, bytes + bytes / 64 + (1 << 16));
}

vxk_status vxki_minc_begin(vxk_writer *writer)
{
    vxk_status st;
    write_state *s;
    const char *temporary;
    struct mi2opts opts = {.struct_version = MI2_OPTS_V1,
                           .comp_type = writer->opts.compress ? MI2_COMP_ZLIB : MI2_COMP_NONE,
                           .comp_param = writer->opts.compress ? 2 : 0,
                           .chunk_type = writer->opts.compress ? MI2_CHUNK_UNKNOWN : MI2_CHUNK_OFF};

    if (vxki_ends_with(writer->path, ".gz") || (writer->opts.version == 1 && writer->opts.compress))
        return vxki_writer_fail(
            writer, VXK_ERR_UNSUPPORTED,
            "only MINC 2 is written compressed, by option, under the name .mnc");
    VXKI_TRY(vxki_resolve_placement(&writer->opts.placement));
    VXKI_NEW(s, 1);
    writer->state = s;
    s->file.id = MI_ERROR;
    VXKI_TRY(vxki_output_create_named(writer->path, &writer->output, &temporary));
    VXKI_TRY(reserve(writer));
    VXKI_TRY(vxki_name_file(vxki_minc_enter(), "write", writer->path));
    const int version = writer->opts.version == 1 ? MI2_CREATE_V1 : MI2_CREATE_V2;
    s->file.id = mi->micreatex(temporary, NC_CLOBBER | version, &opts);
    st = check(writer, s->file.id != MI_ERROR && define_image(s, writer));
    if (st == VXK_OK && writer->opts.compress)
        st = check(writer, reopen(s, temporary));
    vxki_minc_leave();
    if (st == VXK_OK) /* Creating the file gave the room back. */
        st = reserve(writer);
done:
    return st;
}

vxk_status vxki_minc_append(vxk_writer *writer, const void *rows, int64_t count)
{
    write_state *s = writer->state;
    const int64_t width = writer->desc.size[0], height = writer->desc.size[1];
    const long start[3] = {writer->rows_written / height, writer->rows_written % height, 0};
    const long extent[3] = {1, count, width};
    vxki_statistics_add(&s->seen, rows, writer->desc.type, (size_t)(count * width));
    vxk_status st = vxki_minc_enter();
    if (st == VXK_OK) {
        st = check(writer,
                   mi->MI2varput(s->file.id, s->file.image, start, extent, rows) != MI_ERROR);
        vxki_minc_leave();
    }
    return st;
}

vxk_status vxki_minc_finish(vxk_writer *writer)
{
    write_state *s = writer->state;
    double range[2] = {s->seen.least, s->seen.most};
    /* An empty range would have no slope. Widening it towards 0 keeps it within the type. */
    if (range[0] == range[1]) {
        if (range[0] > 0)
            range[0]--;
        else
            range[1]++;
    }
    vxk_status st = vxki_minc_enter();
    if (st != VXK_OK)
        return st;
    bool ok = mi->miset_valid_range(s->file.id, s->file.image, range) != MI_ERROR;
    for (int end = 0; end < 2 && ok; end++)
        ok = mi->mivarput1(s->file.id, s->range_variables[end], (long[NC_MAX_VAR_DIMS]){0},
                           NC_DOUBLE, NULL, &range[end]) != MI_ERROR;
    /* Closing may report success on a full disk, and leave the truth in errno. */
    if (ok)
        errno = 0;
    const bool closed = mi->miclose(s->file.id) != MI_ERROR;
    ok = ok && closed && errno != ENOSPC && errno != EDQUOT;
    s->file.id = MI_ERROR;
    st = check(writer, ok);
    vxki_minc_leave();
    return st;
}
#endif
