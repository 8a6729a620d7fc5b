#include "convention.h"

#include <strings.h>
#include <unistd.h>

#include "io/images/text_header.h"

static void warn(const vxk_reader *reader, const char *doubt)
{
    vxk_log(VXK_LOG_WARNINGS,
            "%s %s; its values are taken as displacements in LPS millimetres, as ITK stores them",
            reader->path, doubt);
}

#ifdef VXKI_HAVE_NIFTI
#include "imports/nifti.h"

/* FNIRT's displacements, and its three kinds of coefficients. */
enum {
    FIRST_FSL_INTENT = 2006,
    LAST_FSL_INTENT = 2009
};

typedef struct nifti_meaning {
    int intent, length_unit;
    char intent_name[17];
} nifti_meaning;

/* The reader has accepted this header, but keeps none of these fields. */
static vxk_status read_meaning(const char *path, nifti_meaning *meaning)
{
    vxk_status st;
    vxki_file *input = NULL;
    union {
        nifti_1_header one;
        nifti_2_header two;
    } h = {0};
    size_t got;

    VXKI_TRY(vxki_file_open_gzip(path, &input));
    VXKI_TRY(vxki_file_read_some(input, &h, sizeof h, &got));
    const uint32_t size = (uint32_t)h.one.sizeof_hdr;
    const bool swapped = size != sizeof h.one && size != sizeof h.two;
    const uint32_t header_bytes = swapped ? __builtin_bswap32(size) : size;
    const int version = header_bytes == sizeof h.two ? 2 : 1;
    if (swapped && version == 2)
        nifti_swap_as_nifti2(&h.two);
    else if (swapped)
        nifti_swap_as_nifti1(&h.one);
    if (version == 2) {
        *meaning = (nifti_meaning){h.two.intent_code, XYZT_TO_SPACE(h.two.xyzt_units), ""};
        memcpy(meaning->intent_name, h.two.intent_name, sizeof h.two.intent_name);
    } else {
        *meaning = (nifti_meaning){h.one.intent_code, XYZT_TO_SPACE(h.one.xyzt_units), ""};
        memcpy(meaning->intent_name, h.one.intent_name, sizeof h.one.intent_name);
    }
done:
    vxki_file_close(input);
    return st;
}

static vxk_status find_header(const char *path, char **header)
{
    const size_t drop = vxki_match_suffix(path, ".img .img.gz");
    if (!drop)
        return vxki_format_text(header, "%s", path);
    const vxk_status st = vxki_swap_suffix(path, drop, ".hdr", header);
    if (st != VXK_OK || !access(*header, F_OK))
        return st;
    free(*header);
    return vxki_swap_suffix(path, drop, ".hdr.gz", header);
}

static vxk_status check_nifti(const vxk_reader *reader)
{
    vxk_status st;
    char *header = NULL;
    nifti_meaning meaning;

    VXKI_TRY(find_header(reader->path, &header));
    VXKI_TRY(read_meaning(header, &meaning));
    const int intent = meaning.intent;
    VXKI_REQUIRE(intent < FIRST_FSL_INTENT || intent > LAST_FSL_INTENT, VXK_ERR_UNSUPPORTED,
                 "it is a warp of FSL's (intent %d), which is not in the world's axes; convert it "
                 "to an ITK displacement field",
                 intent);
    VXKI_REQUIRE(strcmp(meaning.intent_name, "NREG_TRANS") != 0, VXK_ERR_UNSUPPORTED,
                 "it is a transformation of NiftyReg's, which is in RAS and may hold positions; "
                 "convert it to an ITK displacement field");
    if (intent != NIFTI_INTENT_DISPVECT && intent != NIFTI_INTENT_VECTOR)
        warn(reader, "is not marked as a field (intent 1006 or 1007), and those of FSL, SPM and "
                     "MRtrix mean something else");
    else if (meaning.length_unit == NIFTI_UNITS_METER || meaning.length_unit == NIFTI_UNITS_MICRON)
        warn(reader, "has a grid that is not in millimetres");
done:
    free(header);
    return st;
}
#else
static vxk_status check_nifti(const vxk_reader *reader)
{
    (void)reader;
    return VXK_OK;
}
#endif

/* Whether `text` is "(1,0,0) (0,1,0) (0,0,1)", or the same in 2-D, however it is spelled. */
static bool is_identity_frame(const char *text)
{
    for (int row = 0; (text = strchr(text, '(')); row++)
        for (int column = 0; *text == '(' || *text == ','; column++) {
            char *end;
            if (strtod(text + 1, &end) != (row == column))
                return false;
            text = end + strspn(end, " ");
        }
    return true;
}

static bool is_ras_or_las(const char *space)
{
    return !strncasecmp(space, "RAS", 3) || !strncasecmp(space, "LAS", 3) ||
           strcasestr(space, "anterior");
}

/* ITK ignores these fields, although NRRD defines the vectors by them. */
static void check_nrrd(const vxk_reader *reader)
{
    vxki_text_header text;
    const locale_t theirs = vxki_use_c_locale();
    if (vxki_text_header_open(reader->path, &text)) {
        const char *space = vxki_text_header_find(&text, "space");
        if (space && is_ras_or_las(space))
            warn(reader, "lies in a space that is not LPS");
        const char *frame = vxki_text_header_find(&text, "measurement frame");
        if (frame && !is_identity_frame(frame))
            warn(reader, "has a measurement frame");
        const char *units = vxki_text_header_find(&text, "space units");
        if (units && strncmp(units, "\"mm\"", 4) != 0)
            warn(reader, "has a grid that is not in millimetres");
    }
    vxki_text_header_close(&text);
    uselocale(theirs);
}

vxk_status vxki_check_field_convention(const vxk_reader *reader)
{
    if (reader->format == &vxki_nifti)
        return check_nifti(reader);
    if (reader->format == &vxki_nrrd)
        check_nrrd(reader);
    else if (reader->format != &vxki_metaimage)
        warn(reader, "is not NIfTI, NRRD or MetaImage, and may hold colours or RAS vectors");
    return VXK_OK;
}
