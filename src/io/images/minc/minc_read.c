/* Reads MINC 1 and 2. The file's spatial dimensions, fastest first, become our x, y and z. */
#include "minc_library.h"

#ifdef VXKI_HAVE_MINC
#include <math.h>
#include <unistd.h>

#include "netcdf_length.h"

enum {
    MOST_DIMENSIONS = 5,
    NONE = MOST_DIMENSIONS,
    CHUNK_BYTES = 1 << 22
};

static const vxki_minc_api *const mi = &vxki_libminc;

typedef struct read_state {
    vxki_minc_file file;
    /* Places among the image's dimensions. NONE indexes a spare element of a coordinate array. */
    int axes[3], frame_axis, channel_axis;
    int world_axes[3]; /* Which of xspace, yspace and zspace each of our axes is. */
    double valid_range[2];
    int range_variables[2]; /* image-min and image-max, or MI_ERROR. */
    bool range_by_row;
} read_state;

/* libminc would hand a compressed file to a shell, so it gets an inflated copy. */
static vxk_status inflate_copy(vxki_file *input, char **path)
{
    vxk_status st;
    FILE *copy = NULL;
    char chunk[1 << 15];

    VXKI_TRY(vxki_create_scratch_file(path, &copy));
    for (size_t got = 1; got;) {
        VXKI_TRY(vxki_file_read_some(input, chunk, sizeof chunk, &got));
        if (fwrite(chunk, 1, got, copy) != got || fflush(copy))
            VXKI_TRY(vxki_fail_scratch_file());
    }
done:
    if (copy)
        fclose(copy);
    return st;
}

static vxk_status open_file(vxk_reader *reader, read_state *s, int64_t *file_bytes)
{
    vxk_status st;
    char *path = NULL, magic[4];
    bool copied = false;

    VXKI_TRY(vxki_file_open_gzip(reader->path, &reader->raw.input));
    vxki_file *input = reader->raw.input;
    VXKI_TRY(vxki_file_read(input, magic, sizeof magic));
    const bool netcdf = !memcmp(magic, "CDF", 3);
    VXKI_REQUIRE(netcdf || !memcmp(magic, "\x89HDF", 4), VXK_ERR_FORMAT,
                 "it is neither netCDF (MINC 1) nor HDF5 (MINC 2)");
    snprintf(reader->info.format, sizeof reader->info.format, netcdf ? "MINC 1" : "MINC 2");
    *file_bytes = vxki_file_capacity(input);
    copied = vxki_file_compressed(input);
    if (copied) {
        VXKI_TRY(vxki_file_seek(input, 0));
        VXKI_TRY(inflate_copy(input, &path));
        *file_bytes = vxki_file_tell(input);
    } else {
        VXKI_REQUIRE(!vxki_ends_with(reader->path, ".gz"), VXK_ERR_FORMAT,
                     "it is not compressed; take .gz off its name");
        /* netCDF takes some relative paths for URLs. */
        VXKI_TRY(vxki_format_text(&path, "%s%s", reader->path[0] == '/' ? "" : "./", reader->path));
    }
    if (netcdf)
        VXKI_TRY(vxki_check_netcdf_length(path));
    s->file.id = netcdf ? mi->miopen(path, NC_NOWRITE) : vxki_minc2_open(path, false);
    VXKI_REQUIRE(s->file.id != MI_ERROR, VXK_ERR_FORMAT, "it is truncated, damaged or not MINC");
    s->file.image = mi->MI2varid(s->file.id, MIimage);
    VXKI_REQUIRE(s->file.image != MI_ERROR, VXK_ERR_FORMAT, "it has no MINC image");
done:
    if (copied && path)
        unlink(path);
    free(path);
    return st;
}

static vxk_status read_dimensions(vxk_reader *reader, read_state *s)
{
    vxk_status st = VXK_OK;
    int ids[NC_MAX_VAR_DIMS], rank = 0, spatial = 0;
    bool seen[3] = {false};

    mi->MI2varinq(s->file.id, s->file.image, NULL, NULL, &rank, ids, NULL);
    VXKI_REQUIRE(rank <= MOST_DIMENSIONS, VXK_ERR_UNSUPPORTED, "its image has %d dimensions", rank);
    s->axes[2] = s->frame_axis = s->channel_axis = NONE;
    reader->desc.size[2] = 1;
    for (int d = rank - 1; d >= 0; d--) {
        char name[NC_MAX_NAME + 1] = "";
        long length = 0;
        mi->MI2diminq(s->file.id, ids[d], name, &length);
        int world = 0;
        while (world < 3 && strcmp(name, vxki_minc_axes[world]) != 0)
            world++;
        if (world < 3 && !seen[world]) {
            seen[world] = true;
            s->world_axes[spatial] = world;
            s->axes[spatial] = d;
            reader->desc.size[spatial++] = length;
        } else if (!strcmp(name, MIvector_dimension)) {
            s->channel_axis = d;
            reader->info.channels = length;
        } else {
            VXKI_REQUIRE(s->frame_axis == NONE, VXK_ERR_UNSUPPORTED,
                         "it has a fifth dimension, %s; pick from it with `mincreshape`", name);
            s->frame_axis = d;
            reader->info.frames = length;
        }
    }
    VXKI_REQUIRE(spatial >= 2, VXK_ERR_UNSUPPORTED, "it needs two of xspace, yspace and zspace");
    /* The one that is left of 0, 1 and 2, which a 2-D file does not name. */
    s->world_axes[2] = 3 - s->world_axes[0] - s->world_axes[1];
done:
    return st;
}

static vxk_status read_geometry(vxk_reader *reader, const read_state *s)
{
    vxk_transform ras = {0}, unconverted = {0};
    char units[3][32] = {""};
    double millimetres[3];
    for (int a = 0; a < 3; a++) {
        const char *name = vxki_minc_axes[s->world_axes[a]];
        if (mi->mivar_exists(s->file.id, name))
            mi->miattgetstr(s->file.id, mi->MI2varid(s->file.id, name), MIunits, sizeof units[a],
                            units[a]);
    }
    vxki_header_units(reader->path, (const char *[]){units[0], units[1], units[2]}, millimetres);
    for (int a = 0; a < 3; a++) {
        const char *name = vxki_minc_axes[s->world_axes[a]];
        double step = 1, start = 0, cosines[3] = {0};
        char spacing[32] = "";
        int count;
        cosines[s->world_axes[a]] = 1;
        if (mi->mivar_exists(s->file.id, name)) {
            const int id = s->file.id, variable = mi->MI2varid(id, name);
            mi->miattget(id, variable, MIstep, NC_DOUBLE, 1, &step, &count);
            mi->miattget(id, variable, MIstart, NC_DOUBLE, 1, &start, &count);
            mi->miattget(id, variable, MIdirection_cosines, NC_DOUBLE, 3, cosines, &count);
            mi->miattgetstr(id, variable, MIspacing, sizeof spacing, spacing);
        }
        if (!strcmp(spacing, MI_IRREGULAR))
            vxk_log(VXK_LOG_WARNINGS, "%s: %s is irregular, and is taken to have even steps of %g",
                    reader->path, name, step);
        const double length = hypot(hypot(cosines[0], cosines[1]), cosines[2]);
        for (int row = 0; row < 3; row++) {
            const double cosine = cosines[row] / length;
            unconverted.m[row][a] = cosine * (step == 0 ? 1 : step);
            unconverted.m[row][3] += cosine * start;
            ras.m[row][a] = unconverted.m[row][a] * millimetres[a];
            ras.m[row][3] += cosine * start * millimetres[a];
        }
    }
    reader->itk = (vxki_itk_view){
        .cause = "takes MINC's RAS coordinates for LPS", .map = unconverted, .customary = true};
    const vxk_transform lps = vxki_flip_output(&ras);
    return vxki_reader_place(reader, &lps);
}

static void read_time(vxk_reader *reader, const read_state *s)
{
    char unit[32] = "", spacing[32] = "";
    double step = 0, start = 0;
    int count;
    if (!mi->mivar_exists(s->file.id, MItime))
        return;
    const int id = s->file.id, variable = mi->MI2varid(id, MItime);
    mi->miattget(id, variable, MIstep, NC_DOUBLE, 1, &step, &count);
    mi->miattget(id, variable, MIstart, NC_DOUBLE, 1, &start, &count);
    mi->miattgetstr(id, variable, MIunits, sizeof unit, unit);
    mi->miattgetstr(id, variable, MIspacing, sizeof spacing, spacing);
    if (!strcmp(spacing, MI_IRREGULAR)) /* As in dynamic PET. No one step is true. */
        return;
    reader->time_step = step * vxki_header_seconds(unit);
    reader->time_origin = start * vxki_header_seconds(unit);
}

static void locate(const vxk_reader *reader, int64_t y, int64_t z, long start[NONE + 1])
{
    const read_state *s = reader->state;
    start[s->axes[0]] = 0;
    start[s->axes[1]] = y;
    start[s->axes[2]] = z;
    start[s->frame_axis] = reader->opts.frame;
    start[s->channel_axis] = reader->opts.channel;
}

/* Stored integers span the valid range, and real values span each slice's own. */
static vxk_status set_scale(vxk_reader *reader, long start[])
{
    const read_state *s = reader->state;
    double range[2] = {MI_DEFAULT_MIN, MI_DEFAULT_MAX};
    if (reader->encoding.type == VXK_F32 || reader->encoding.type == VXK_F64)
        return VXK_OK;
    for (int end = 0; end < 2; end++) {
        long at[NC_MAX_VAR_DIMS] = {0};
        const int variable = s->range_variables[end];
        if (variable != MI_ERROR &&
            (!mi->mitranslate_coords(s->file.id, s->file.image, start, variable, at) ||
             mi->mivarget1(s->file.id, variable, at, NC_DOUBLE, NULL, &range[end]) == MI_ERROR))
            return vxki_fail(VXK_ERR_FORMAT, "its image-min or image-max cannot be read");
    }
    const double span = s->valid_range[1] - s->valid_range[0];
    const double slope = span > 0 ? (range[1] - range[0]) / span : 0;
    reader->encoding.intercept = range[0] - slope * s->valid_range[0];
    const bool unscaled = slope == 1 && reader->encoding.intercept == 0;
    /* A flat slice needs a slope that counts as one, and adds nothing. */
    const double vanishing = 0x1p-1000, nonzero_slope = slope == 0 ? vanishing : slope;
    reader->encoding.slope = unscaled ? 0 : nonzero_slope;
    return VXK_OK;
}

/* Leaves the encoding scaled if any slice is, so that the reader delivers floats. */
static vxk_status read_scaling(vxk_reader *reader, read_state *s)
{
    vxk_status st = VXK_OK;
    long start[NC_MAX_VAR_DIMS] = {0};
    const char *const names[2] = {MIimagemin, MIimagemax};

    VXKI_REQUIRE(mi->miget_valid_range(s->file.id, s->file.image, s->valid_range) != MI_ERROR,
                 VXK_ERR_FORMAT, "its valid_range cannot be read");
    for (int end = 0; end < 2; end++)
        s->range_variables[end] = mi->mivar_exists(s->file.id, names[end])
                                      ? mi->MI2varid(s->file.id, names[end])
                                      : MI_ERROR;
    /* Ranges are constant over the two fastest dimensions, which may include time. */
    s->range_by_row = s->frame_axis != NONE && s->frame_axis > s->axes[1];
    if (reader->opts.frame < 0 || reader->opts.frame >= reader->info.frames)
        goto done; /* The reader reports it. */
    /* One type has to serve every frame of a series. */
    const int64_t frames = reader->series.whole ? reader->info.frames : 1;
    const int64_t slices = frames * reader->desc.size[2];
    for (int64_t i = 0; i < slices && reader->encoding.slope == 0; i++)
        for (int64_t y = 0;
             y < (s->range_by_row ? reader->desc.size[1] : 1) && reader->encoding.slope == 0; y++) {
            locate(reader, y, i / frames, start);
            if (reader->series.whole)
                start[s->frame_axis] = i % frames;
            VXKI_TRY(set_scale(reader, start));
        }
done:
    return st;
}

static void warn_if_unfinished(const char *path, const read_state *s)
{
    char complete[16] = "";
    mi->miattgetstr(s->file.id, s->file.image, MIcomplete, sizeof complete, complete);
    if (!strcmp(complete, MI_FALSE))
        vxk_log(VXK_LOG_WARNINGS,
                "%s is marked as incomplete: the program that wrote it may not have finished",
                path);
}

static vxk_status read_header(vxk_reader *reader)
{
    vxk_status st;
    read_state *s;
    int64_t file_bytes, bytes;
    nc_type type = NC_NAT;
    int is_signed = 0;

    VXKI_NEW(s, 1);
    reader->state = s;
    s->file.id = MI_ERROR;
    VXKI_TRY(open_file(reader, s, &file_bytes));
    mi->miget_datatype(s->file.id, s->file.image, &type, &is_signed);
    reader->encoding.type =
        vxki_type_of_code(vxki_minc_types, is_signed || type > NC_INT ? type : -type);
    VXKI_REQUIRE(reader->encoding.type, VXK_ERR_UNSUPPORTED, "its pixels are not integer or real");
    VXKI_TRY(read_dimensions(reader, s));
    reader->colour = reader->info.channels == 3 && reader->encoding.type == VXK_U8;
    VXKI_TRY(vxki_stored_bytes(reader, &bytes));
    VXKI_TRY(vxki_file_require_deflated(reader->raw.input, bytes));
    reader->info.compressed = bytes > file_bytes;
    VXKI_TRY(read_scaling(reader, s));
    VXKI_TRY(read_geometry(reader, s));
    read_time(reader, s);
    warn_if_unfinished(reader->path, s);
done:
    return st;
}

vxk_status vxki_minc_open(vxk_reader *reader)
{
    vxk_status st = vxki_minc_enter();
    if (st == VXK_OK) {
        st = read_header(reader);
        vxki_minc_leave();
    }
    return st;
}

static vxk_status read_slices(vxk_reader *reader, int64_t first, int64_t count, void *pixels)
{
    vxk_status st;
    const read_state *s = reader->state;
    const int64_t width = reader->desc.size[0], height = reader->desc.size[1];
    const int64_t row_bytes = width * (int64_t)vxki_sample_size(reader->encoding.type);
    const int64_t step = s->range_by_row ? 1 : VXKI_MIN(CHUNK_BYTES / row_bytes + 1, height);
    long start[NC_MAX_VAR_DIMS] = {0}, extent[NONE + 1] = {1, 1, 1, 1, 1, 1};
    char *rows = NULL;

    VXKI_NEW(rows, step * row_bytes);
    extent[s->axes[0]] = width;
    for (int64_t z = 0; z < count; z++)
        for (int64_t y = 0; y < height; y += step) {
            locate(reader, y, first + z, start);
            extent[s->axes[1]] = VXKI_MIN(step, height - y);
            VXKI_TRY(set_scale(reader, start));
            VXKI_REQUIRE(mi->MI2varget(s->file.id, s->file.image, start, extent, rows) != MI_ERROR,
                         VXK_ERR_FORMAT, "slice %" PRId64 " is truncated or damaged", first + z);
            vxki_deliver(reader, pixels, (z * height + y) * width, rows,
                         extent[s->axes[1]] * width);
        }
    st = VXK_OK;
done:
    free(rows);
    return st;
}

vxk_status vxki_minc_read(vxk_reader *reader, int64_t first, int64_t count, void *pixels)
{
    vxk_status st = vxki_minc_enter();
    if (st == VXK_OK) {
        st = read_slices(reader, first, count, pixels);
        vxki_minc_leave();
    }
    return st;
}
#endif
