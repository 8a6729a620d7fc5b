#include "imaris.h"

#ifdef VXKI_HAVE_HDF5
#include "io/text.h"

static vxki_hdf5_path data_path(int64_t level, int64_t frame, int64_t channel)
{
    vxki_hdf5_path path;
    snprintf(path.text, sizeof path.text,
             "/DataSet/ResolutionLevel %" PRId64 "/TimePoint %" PRId64 "/Channel %" PRId64 "/Data",
             level, frame, channel);
    return path;
}

bool vxki_hdf5_is_imaris(hid_t file)
{
    return vxki_hdf5_has(file, data_path(0, 0, 0).text);
}

/* Imaris writes numbers as text. */
static bool read_number(hid_t object, const char *stem, char last, double *value)
{
    char name[32], text[64];
    snprintf(name, sizeof name, "%s%c", stem, last);
    return vxki_hdf5_text(object, name, "", text, sizeof text) &&
           vxki_parse_number(vxki_trim(text), value);
}

/* The dataset is padded to whole chunks, and its group has the true size. */
static vxk_status open_volume(hid_t file, const char *path, vxki_hdf5_image *image)
{
    static const vxki_role ROLES[] = {VXKI_ROLE_Z, VXKI_ROLE_Y, VXKI_ROLE_X};
    vxk_status st;
    hid_t group = -1;

    VXKI_TRY(vxki_hdf5_image_open(file, path, image));
    VXKI_REQUIRE(image->dataset && image->volume.array->rank == 3, VXK_ERR_FORMAT,
                 "it has no volume at %s", path);
    VXKI_TRY(vxki_hdf5_find(file, vxki_hdf5_sibling(path, "").text, &group));
    int64_t *shape = image->volume.array->shape;
    for (int d = 0; d < 3; d++) {
        double number = 0;
        int64_t length;
        VXKI_REQUIRE(read_number(group, "ImageSize", "ZYX"[d], &number) &&
                         vxki_whole_number(number, 1, &length) && length <= shape[d],
                     VXK_ERR_FORMAT, "the ImageSize%c of %s is missing, or is not 1 to %" PRId64,
                     "ZYX"[d], path, shape[d]);
        shape[d] = length;
    }
    st = vxki_volume_init(&image->volume, image->volume.array, ROLES);
done:
    vxki_hdf5_close(group);
    return st;
}

/* The extents are the outer faces of the first and the last voxel. */
static vxk_status place(hid_t file, const vxki_volume *volume, vxk_reader *reader)
{
    vxk_status st;
    hid_t info = -1;
    char unit[32];
    vxki_ruler ruler = {0};

    VXKI_TRY(vxki_hdf5_find(file, "/DataSetInfo/Image", &info));
    const bool has_unit = vxki_hdf5_text(info, "Unit", "", unit, sizeof unit) && unit[0];
    const double millimetres = vxki_header_unit(reader->path, has_unit ? unit : "um");
    for (int a = 0; a < 3; a++) {
        double least, most;
        if (!read_number(info, "ExtMin", "012"[a], &least) ||
            !read_number(info, "ExtMax", "012"[a], &most)) {
            vxk_log(VXK_LOG_WARNINGS, "%s has no extent along %c", reader->path, "xyz"[a]);
            continue;
        }
        ruler.step[2 - a] = (most - least) / (double)volume->size[a] * millimetres;
        ruler.first[2 - a] = least * millimetres + ruler.step[2 - a] / 2;
    }
    st = vxki_volume_place(volume, &ruler, reader);
done:
    vxki_hdf5_close(info);
    return st;
}

vxk_status vxki_imaris_open(hid_t file, vxki_hdf5_image *image, vxk_reader *reader)
{
    vxk_status st;
    vxk_file_info *info = &reader->info;

    while (vxki_hdf5_has(file, data_path(info->levels, 0, 0).text))
        info->levels++;
    /* The caller refuses a level that does not exist. */
    const int64_t level =
        reader->opts.level >= 0 && reader->opts.level < info->levels ? reader->opts.level : 0;
    VXKI_TRY(open_volume(file, data_path(level, 0, 0).text, image));
    vxki_volume_describe(&image->volume, reader);
    while (vxki_hdf5_has(file, data_path(level, info->frames, 0).text))
        info->frames++;
    while (vxki_hdf5_has(file, data_path(level, 0, info->channels).text))
        info->channels++;
    snprintf(info->format, sizeof info->format, "Imaris");
    st = place(file, &image->volume, reader);
done:
    return st;
}

vxk_status vxki_imaris_select(hid_t file, vxki_hdf5_image *image, const vxk_reader *reader)
{
    vxk_status st;
    const vxk_read_opts *o = &reader->opts;
    const vxki_hdf5_path path = data_path(o->level, o->frame, o->channel);
    if (image->dataset && !strcmp(image->dataset->stored.name, path.text))
        return VXK_OK;
    const int type = reader->encoding.type;
    vxki_hdf5_image_close(image);
    VXKI_TRY(open_volume(file, path.text, image));
    VXKI_REQUIRE(!memcmp(image->volume.size, reader->desc.size, sizeof reader->desc.size) &&
                     (int)vxki_chunked_natural_type(image->volume.array) == type,
                 VXK_ERR_FORMAT, "%s differs in size or type from the first volume", path.text);
    return VXK_OK;
done:
    vxki_hdf5_image_close(image);
    return st;
}
#endif
