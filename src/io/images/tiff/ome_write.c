/* The OME-XML that we write, and the names of the files of a set. */
#include <errno.h>
#include <sys/random.h>

#include "ome.h"

#ifdef VXKI_HAVE_XML
#include "imports/xml.h"
#endif

/* From the axis that changes fastest among the pages. */
static const char MARKS[] = "zct";

static int64_t length_of(const vxk_writer *writer, int axis)
{
    return (int64_t[]){writer->desc.size[2], writer->channels, writer->frames}[axis];
}

static void locate(const vxk_writer *writer, int64_t plane, int64_t position[3])
{
    for (int axis = 0; axis < 3; axis++) {
        position[axis] = plane % length_of(writer, axis);
        plane /= length_of(writer, axis);
    }
}

/* The axis of a mark such as "%t" at the start of `text`, or -1. */
static int marked_axis(const char *text)
{
    const char *mark = text[0] == '%' && text[1] ? strchr(MARKS, text[1]) : NULL;
    return mark ? (int)(mark - MARKS) : -1;
}

static vxk_status close_text(FILE *stream, char **text)
{
    if (stream && !fclose(stream) && *text)
        return VXK_OK;
    return vxki_fail(VXK_ERR_MEMORY, "out of host memory");
}

/* Numbers are padded, so that any order of names is the right one. */
static vxk_status name_file(const vxk_writer *writer, int64_t first_plane, char **path)
{
    size_t bytes;
    int64_t position[3];
    FILE *text = open_memstream(path, &bytes);
    locate(writer, first_plane, position);
    for (const char *c = writer->path, *name = vxki_base_name(c); text && *c; c++) {
        const int axis = c >= name ? marked_axis(c) : -1;
        if (axis < 0) {
            fputc(*c, text);
            continue;
        }
        const int digits = snprintf(NULL, 0, "%" PRId64, length_of(writer, axis) - 1);
        fprintf(text, "%0*" PRId64, digits, position[axis]);
        c++;
    }
    return close_text(text, path);
}

static vxk_status make_uuid(char uuid[48])
{
    uint16_t r[8];
    if (getrandom(r, sizeof r, 0) != sizeof r)
        return vxki_fail(VXK_ERR_IO, "there are no random numbers for a UUID: %s", strerror(errno));
    snprintf(uuid, 48, "urn:uuid:%04x%04x-%04x-4%03x-%04x-%04x%04x%04x", r[0], r[1], r[2],
             r[3] & 0xfff, (r[4] & 0x3fff) | 0x8000, r[5], r[6], r[7]);
    return VXK_OK;
}

/* The name goes into the XML as it is. */
static vxk_status check_name(const char *name)
{
#ifdef VXKI_HAVE_XML
    const vxk_status st = vxki_import(&vxki_xml_library);
    if (st != VXK_OK)
        return st;
    bool is_plain = xmlCheckUTF8((const xmlChar *)name) && !strpbrk(name, "<>&\"");
    for (const char *c = name; *c; c++)
        is_plain = is_plain && (unsigned char)*c >= ' ';
    return is_plain
               ? VXK_OK
               : vxki_fail(VXK_ERR_ARG, "the files of a set refer to each other by name, which "
                                        "must be UTF-8 without <, >, &, \" or a control code");
#else
    (void)name;
    return vxki_fail_without("libxml2", "a set of OME-TIFF files");
#endif
}

static vxk_status plan_files(const vxk_writer *writer, bool is_ome, vxki_ome_files *files)
{
    vxk_status st = VXK_OK;
    const char *name = vxki_base_name(writer->path);
    bool marked[3] = {false}, is_set = false;
    int64_t count = 1;

    for (const char *c = name; *c && is_ome; c++)
        if (marked_axis(c) >= 0)
            marked[marked_axis(c)] = true;
    files->pages = 1;
    for (int axis = 0; axis < 3; axis++) {
        VXKI_REQUIRE(!is_set || marked[axis] || length_of(writer, axis) == 1, VXK_ERR_ARG,
                     "each file of a set lies within one %s, so its name also needs %%%c",
                     axis == 1 ? "channel" : "frame", MARKS[axis]);
        is_set = is_set || marked[axis];
        *(is_set ? &count : &files->pages) *= length_of(writer, axis);
    }
    VXKI_NEW(files->paths, count);
    files->count = count;
    if (!is_set)
        return vxki_format_text(files->paths, "%s", writer->path);
    VXKI_TRY(check_name(name));
    VXKI_NEW(files->uuids, count);
    for (int64_t i = 0; i < count; i++) {
        VXKI_TRY(name_file(writer, i * files->pages, &files->paths[i]));
        VXKI_TRY(make_uuid(files->uuids[i]));
    }
done:
    return st;
}

vxk_status vxki_ome_plan_files(const vxk_writer *writer, bool is_ome, vxki_ome_files *files)
{
    return vxki_name_file(plan_files(writer, is_ome, files), "write", writer->path);
}

void vxki_ome_clear_files(vxki_ome_files *files)
{
    for (int64_t i = 0; i < files->count; i++)
        free(files->paths[i]);
    free(files->paths);
    free(files->uuids);
}

static void print_pixels(FILE *xml, const vxk_writer *writer)
{
    static const char *const TYPES[] = {
        [VXK_U8] = "uint8",   [VXK_I8] = "int8",   [VXK_U16] = "uint16", [VXK_I16] = "int16",
        [VXK_U32] = "uint32", [VXK_I32] = "int32", [VXK_F32] = "float",  [VXK_F64] = "double"};
    const vxk_image_desc *desc = &writer->desc;
    fprintf(xml,
            "<Pixels ID=\"Pixels:0\" DimensionOrder=\"XYZCT\" Type=\"%s\" BigEndian=\"%s\" "
            "SizeX=\"%" PRId64 "\" SizeY=\"%" PRId64 "\" SizeZ=\"%" PRId64 "\" SizeC=\"%" PRId64
            "\" SizeT=\"%" PRId64 "\"",
            TYPES[desc->type], VXKI_BIG_ENDIAN ? "true" : "false", desc->size[0], desc->size[1],
            desc->size[2], writer->channels, writer->frames);
    for (int a = 0; a < 3 && !vxki_uncalibrated(&desc->geometry); a++)
        fprintf(xml, " PhysicalSize%c=\"%s\"", "XYZ"[a],
                vxki_exact(desc->geometry.spacing[a] / vxki_unit_millimetres("micron")).text);
    if (writer->frames > 1 && writer->time_step > 0)
        fprintf(xml, " TimeIncrement=\"%s\"", vxki_exact(writer->time_step).text);
    fputs(">", xml);
    for (int64_t c = 0; c < writer->channels; c++)
        fprintf(xml, "<Channel ID=\"Channel:0:%" PRId64 "\" SamplesPerPixel=\"1\"/>", c);
}

static void print_runs(FILE *xml, const vxk_writer *writer, const vxki_ome_files *files)
{
    if (!files->uuids)
        fprintf(xml, "<TiffData IFD=\"0\" PlaneCount=\"%" PRId64 "\"/>", files->pages);
    for (int64_t i = 0; i < files->count && files->uuids; i++) {
        int64_t first[3];
        locate(writer, i * files->pages, first);
        fprintf(xml,
                "<TiffData IFD=\"0\" PlaneCount=\"%" PRId64 "\" FirstZ=\"%" PRId64
                "\" FirstC=\"%" PRId64 "\" FirstT=\"%" PRId64
                "\"><UUID FileName=\"%s\">%s</UUID></TiffData>",
                files->pages, first[0], first[1], first[2], vxki_base_name(files->paths[i]),
                files->uuids[i]);
    }
}

static void print_origin(FILE *xml, const vxk_geometry *geometry)
{
    fputs("<Plane TheZ=\"0\" TheT=\"0\" TheC=\"0\"", xml);
    for (int a = 0; a < 3; a++)
        fprintf(xml, " Position%c=\"%s\" Position%cUnit=\"mm\"", "XYZ"[a],
                vxki_exact(geometry->origin[a]).text, "XYZ"[a]);
    fputs("/>", xml);
}

vxk_status vxki_describe_ome(const vxk_writer *writer, const vxki_ome_files *files, int64_t file,
                             char **description)
{
    size_t bytes;
    FILE *xml = open_memstream(description, &bytes);
    if (!xml)
        return close_text(xml, description);
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>"
          "<OME xmlns=\"http://www.openmicroscopy.org/Schemas/OME/2016-06\" "
          "Creator=\"" VXKI_OME_CREATOR "\"",
          xml);
    if (files->uuids)
        fprintf(xml, " UUID=\"%s\"", files->uuids[file]);
    if (files->uuids && file > 0) {
        fprintf(xml, "><BinaryOnly MetadataFile=\"%s\" UUID=\"%s\"/></OME>",
                vxki_base_name(files->paths[0]), files->uuids[0]);
        return close_text(xml, description);
    }
    fputs("><Image ID=\"Image:0\">", xml);
    print_pixels(xml, writer);
    print_runs(xml, writer, files);
    if (!vxki_uncalibrated(&writer->desc.geometry))
        print_origin(xml, &writer->desc.geometry);
    fputs("</Pixels></Image></OME>", xml);
    return close_text(xml, description);
}
