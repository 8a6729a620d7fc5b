/* FreeSurfer's .lta: a matrix from its "src" (moving) volume to its "dst" (fixed) one, and the
 * geometry of both. */
#include "formats.h"

#include <inttypes.h>

enum {
    VOX_TO_VOX = 0,
    RAS_TO_RAS = 1
};

typedef struct volume {
    double valid;
    double size[3];
    double spacing[3];
    double axes[3][3];    /* The RAS direction of each voxel axis. */
    double centre[3];     /* Where the index size / 2 lies. */
    unsigned fields_seen; /* One bit for each that was given. */
} volume;

static const struct {
    const char *key;
    size_t offset;
} VOLUME_FIELDS[] = {
    {"volume", offsetof(volume, size)},  {"voxelsize", offsetof(volume, spacing)},
    {"xras", offsetof(volume, axes[0])}, {"yras", offsetof(volume, axes[1])},
    {"zras", offsetof(volume, axes[2])}, {"cras", offsetof(volume, centre)},
};

static double *field_in(volume *v, size_t field)
{
    return (double *)((char *)v + VOLUME_FIELDS[field].offset);
}

typedef struct lta {
    double type, transform_count;
    double rows[4][4];
    bool has_matrix;
    volume moving, fixed;
    volume *current; /* The one whose lines are being read, or NULL. */
} lta;

static vxk_status parse_exactly(const char *what, const char *text, size_t wanted, double *values)
{
    size_t count;
    const vxk_status st = vxki_parse_numbers(what, text, wanted, values, &count);
    if (st == VXK_OK && count != wanted)
        return vxki_fail(VXK_ERR_FORMAT, "%s has %zu numbers, and needs %zu", what, count, wanted);
    return st;
}

/* Other keys, such as the file names, do not change the transform. */
static vxk_status parse_pair(const char *key, const char *value, lta *file)
{
    if (!strcmp(key, "type"))
        return parse_exactly(key, value, 1, &file->type);
    if (!strcmp(key, "nxforms"))
        return parse_exactly(key, value, 1, &file->transform_count);
    if (file->current && !strcmp(key, "valid"))
        return parse_exactly(key, value, 1, &file->current->valid);
    for (size_t i = 0; file->current && i < VXKI_COUNT(VOLUME_FIELDS); i++)
        if (!strcmp(key, VOLUME_FIELDS[i].key)) {
            file->current->fields_seen |= 1U << i;
            return parse_exactly(key, value, 3, field_in(file->current, i));
        }
    return VXK_OK;
}

/* The next line that has more than a comment, or NULL. */
static char *next_statement(char **text)
{
    for (char *line; (line = vxki_next_line(text));) {
        line[strcspn(line, "#")] = 0;
        if (*vxki_trim(line))
            return line;
    }
    return NULL;
}

static vxk_status parse_matrix(char **text, lta *file)
{
    vxk_status st = VXK_OK;
    for (int row = 0; row < 4; row++) {
        const char *line = next_statement(text);
        VXKI_REQUIRE(line, VXK_ERR_FORMAT, "the file is truncated: it ends within its matrix");
        VXKI_TRY(parse_exactly("a row of its matrix", line, 4, file->rows[row]));
    }
    file->has_matrix = true;
done:
    return st;
}

static bool starts_matrix(const char *line)
{
    double shape[3];
    return parse_exactly("", line, 3, shape) == VXK_OK && shape[1] == 4 && shape[2] == 4;
}

static vxk_status parse_lines(char *text, lta *file)
{
    vxk_status st = VXK_OK;
    for (char *line; (line = next_statement(&text));) {
        char *key;
        const char *value = vxki_split_pair(line, '=', &key);
        if (value)
            VXKI_TRY(parse_pair(key, value, file));
        else if (!strcmp(key, "src volume info"))
            file->current = &file->moving;
        else if (!strcmp(key, "dst volume info"))
            file->current = &file->fixed;
        else if (starts_matrix(key))
            VXKI_TRY(parse_matrix(&text, file));
    }
done:
    return st;
}

static vxk_status voxels_to_ras(const volume *v, const char *name, vxk_transform *map)
{
    const unsigned all_fields = (1U << VXKI_COUNT(VOLUME_FIELDS)) - 1;
    if (v->valid == 0 || v->fields_seen != all_fields)
        return vxki_fail(VXK_ERR_FORMAT,
                         "it maps voxels, and its %s volume info is missing or not valid; add it "
                         "with lta_convert's --src and --trg",
                         name);
    for (int row = 0; row < 3; row++) {
        map->m[row][3] = v->centre[row];
        for (int a = 0; a < 3; a++) {
            map->m[row][a] = v->axes[a][row] * v->spacing[a];
            map->m[row][3] -= map->m[row][a] * v->size[a] / 2;
        }
    }
    return VXK_OK;
}

vxk_status vxki_parse_lta(char *text, vxk_transform *transform)
{
    vxk_status st;
    lta file = {.type = -1, .transform_count = 1};
    vxk_transform moving, fixed;

    VXKI_TRY(parse_lines(text, &file));
    VXKI_REQUIRE(file.type >= 0 && file.has_matrix, VXK_ERR_FORMAT,
                 "it lacks the type or the matrix that a FreeSurfer LTA has");
    VXKI_REQUIRE(file.transform_count == 1, VXK_ERR_UNSUPPORTED,
                 "nxforms is %g; voxkern reads an LTA of one transform", file.transform_count);
    VXKI_REQUIRE(file.type == VOX_TO_VOX || file.type == RAS_TO_RAS, VXK_ERR_UNSUPPORTED,
                 "its type is %g, neither LINEAR_VOX_TO_VOX nor LINEAR_RAS_TO_RAS; convert it with "
                 "FreeSurfer's `lta_convert --inlta IN --outlta OUT`",
                 file.type);
    memcpy(transform->m, file.rows, sizeof transform->m);
    if (file.type == RAS_TO_RAS)
        goto done;
    VXKI_TRY(voxels_to_ras(&file.moving, "src", &moving));
    VXKI_TRY(voxels_to_ras(&file.fixed, "dst", &fixed));
    VXKI_REQUIRE(vxk_transform_invert(&moving, &moving) == VXK_OK, VXK_ERR_FORMAT,
                 "the axes in its src volume info are singular");
    *transform = vxk_transform_compose(transform, &moving);
    *transform = vxk_transform_compose(&fixed, transform);
done:
    return st;
}

static void write_volume(vxk_output *output, const char *name, const vxk_image_desc *image,
                         const char *path)
{
    const vxk_transform lps = vxk_geometry_to_transform(&image->geometry);
    const vxk_transform ras = vxki_flip_output(&lps);
    volume v = {0};
    double middle[3];
    for (int a = 0; a < 3; a++) {
        middle[a] = (double)image->size[a] / 2;
        v.spacing[a] = vxki_column_length(&ras, a);
        for (int row = 0; row < 3; row++)
            v.axes[a][row] = ras.m[row][a] / v.spacing[a];
    }
    vxk_transform_point(&ras, middle, v.centre);

    const bool path_fits_a_line = path && !strpbrk(path, "\r\n");
    vxk_output_printf(output, "%s volume info\nvalid = 1  # volume info valid\nfilename = %s\n",
                      name, path_fits_a_line ? path : "unknown");
    vxk_output_printf(output, "volume = %" PRId64 " %" PRId64 " %" PRId64 "\n", image->size[0],
                      image->size[1], image->size[2]);
    for (size_t i = 1; i < VXKI_COUNT(VOLUME_FIELDS); i++) {
        vxk_output_printf(output, "%-6s =", VOLUME_FIELDS[i].key);
        vxki_output_numbers(output, " ", field_in(&v, i), 3);
        vxk_output_printf(output, "\n");
    }
}

void vxki_write_lta(vxk_output *output, const vxk_transform *transform,
                    const vxk_transform_file_opts *images)
{
    vxk_output_printf(output, "type      = 1 # LINEAR_RAS_TO_RAS\nnxforms   = 1\n"
                              "mean      = 0 0 0\nsigma     = 1\n1 4 4\n");
    const vxki_stored_transform stored = {.matrix = *transform, .dimensions = 3};
    vxki_write_matrix(output, &stored, /*as_flirt=*/false);
    write_volume(output, "src", images->moving, images->moving_path);
    write_volume(output, "dst", images->fixed, images->fixed_path);
}
