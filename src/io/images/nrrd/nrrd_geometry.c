#include "nrrd_geometry.h"

#ifdef VXKI_HAVE_TEEM
#include <math.h>

/* How a program reads the header's lengths. */
typedef struct reading {
    double axis_units[3], space_units[3]; /* In millimetres. */
    bool spacing_from_range;
} reading;

/* An axis without a space direction has at most a spacing, or a range. */
static void place_plain_axis(vxk_transform *map, unsigned a, const NrrdAxisInfo *axis,
                             const reading *r)
{
    const bool cells = axis->center != nrrdCenterNode;
    double spacing = axis->spacing;
    if (!isfinite(spacing))
        spacing = (axis->max - axis->min) / (double)(axis->size - !cells);
    if (!isfinite(spacing) || spacing == 0)
        spacing = 1;
    if (isfinite(axis->min))
        map->m[a][3] = (axis->min + (cells ? spacing / 2 : 0)) * r->axis_units[a];
    if (isfinite(axis->spacing) || r->spacing_from_range)
        map->m[a][a] = spacing * r->axis_units[a];
}

/* A plane in 3-D space has no third axis, so it gets its unit normal. */
static void add_normal(vxk_transform *map)
{
    double normal[3];
    for (int row = 0; row < 3; row++) {
        const double *next = map->m[(row + 1) % 3], *last = map->m[(row + 2) % 3];
        normal[row] = next[0] * last[1] - last[0] * next[1];
    }
    for (int row = 0; row < 3; row++)
        map->m[row][2] = normal[row] / hypot(hypot(normal[0], normal[1]), normal[2]);
}

static vxk_transform index_to_world(const Nrrd *nrrd, const unsigned spatial[3], unsigned count,
                                    const reading *r)
{
    const int space = nrrd->space;
    const bool ras =
        space == nrrdSpaceRightAnteriorSuperior || space == nrrdSpaceRightAnteriorSuperiorTime;
    const bool las =
        space == nrrdSpaceLeftAnteriorSuperior || space == nrrdSpaceLeftAnteriorSuperiorTime;
    /* The spaces that name no side of a patient are taken for LPS, as in ITK. */
    const bool x_runs_right = ras, y_runs_forwards = ras || las;
    const double to_lps[3] = {x_runs_right ? -1 : 1, y_runs_forwards ? -1 : 1, 1};
    vxk_transform map = vxk_transform_identity();

    for (unsigned a = 0; a < count; a++)
        place_plain_axis(&map, a, &nrrd->axis[spatial[a]], r);
    for (unsigned row = 0; row < VXKI_MIN(nrrd->spaceDim, 3); row++) {
        const double scale = to_lps[row] * r->space_units[row];
        for (unsigned a = 0; a < count; a++) {
            const double component = nrrd->axis[spatial[a]].spaceDirection[row];
            map.m[row][a] = isfinite(component) ? component * scale : map.m[row][a] * to_lps[row];
        }
        if (isfinite(nrrd->spaceOrigin[row]))
            map.m[row][3] = nrrd->spaceOrigin[row] * scale;
    }
    if (count == 2 && nrrd->spaceDim >= 3)
        add_normal(&map);
    return map;
}

vxk_status vxki_nrrd_place(vxk_reader *reader, const Nrrd *nrrd, const unsigned spatial[3],
                           unsigned count)
{
    const reading itks = {.axis_units = {1, 1, 1}, .space_units = {1, 1, 1}};
    reading ours = {.spacing_from_range = true};
    const char *axis_units[3] = {NULL};
    for (unsigned a = 0; a < count; a++)
        axis_units[a] = nrrd->axis[spatial[a]].units;
    vxki_header_units(reader->path, axis_units, ours.axis_units);
    vxki_header_units(reader->path, (const char *const *)nrrd->spaceUnits, ours.space_units);

    bool in_millimetres = true;
    for (int a = 0; a < 3; a++)
        in_millimetres = in_millimetres && ours.axis_units[a] == 1 && ours.space_units[a] == 1;
    reader->itk = (vxki_itk_view){.cause = in_millimetres ? "takes no spacing from axis maxs"
                                                          : "ignores the header's units",
                                  .map = index_to_world(nrrd, spatial, count, &itks)};
    const vxk_transform map = index_to_world(nrrd, spatial, count, &ours);
    return vxki_reader_place(reader, &map);
}

void vxki_nrrd_read_time(vxk_reader *reader, const Nrrd *nrrd)
{
    enum {
        TIME = 3 /* Its row in a space of four dimensions. */
    };
    const NrrdAxisInfo *axis = &nrrd->axis[nrrd->dim - 1];
    const bool in_space = nrrd->spaceDim > TIME && isfinite(axis->spaceDirection[TIME]);
    const double unit = vxki_header_seconds(in_space ? nrrd->spaceUnits[TIME] : axis->units);
    reader->time_step = unit * (in_space ? axis->spaceDirection[TIME] : axis->spacing);
    reader->time_origin = unit * (in_space ? nrrd->spaceOrigin[TIME] : axis->min);
}
#endif
