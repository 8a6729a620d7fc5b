/* FSL's coordinates are voxel indices times the header's pixdim, whatever its unit and whatever the
 * sform says, with x reversed if the axes are right-handed. */
#include "conventions.h"

#include "common/linear.h"
#include <math.h>

vxk_status vxki_world_to_fsl(const vxk_image_desc *image, const char *image_path,
                             vxk_transform *result)
{
    vxk_status st;
    vxki_image_header header;
    VXKI_REQUIRE(image, VXK_ERR_ARG,
                 "an FSL matrix means nothing without its two images; convert with "
                 "`voxkern transform --fixed REF --moving IN`");
    VXKI_TRY(vxki_read_image_header(image_path, image, &header));
    vxk_transform grid = vxk_geometry_to_transform(&image->geometry), scaled = {0};
    for (int a = 0; a < 3; a++)
        scaled.m[a][a] = header.pixdim[a] > 0 ? header.pixdim[a] : vxki_column_length(&grid, a);
    if (vxki_determinant(&grid) > 0) {
        scaled.m[0][3] = scaled.m[0][0] * (double)(image->size[0] - 1);
        scaled.m[0][0] *= -1;
    }
    VXKI_TRY(vxk_transform_invert(&grid, &grid));
    *result = vxk_transform_compose(&scaled, &grid);
done:
    return st;
}

/* Very small voxels suggest a header in microns. Shear suggests an sform that a registration
 * wrote, which leaves pixdim as it was. */
static bool may_differ_from_pixdim(const vxk_image_desc *image)
{
    const double least_millimetres = 0.1, most_cosine = 1e-3;
    const vxk_transform grid = vxk_geometry_to_transform(&image->geometry);
    for (int a = 0; a < 3; a++) {
        const int b = (a + 1) % 3;
        const double length = vxki_column_length(&grid, a);
        double dot = 0;
        for (int row = 0; row < 3; row++)
            dot += grid.m[row][a] * grid.m[row][b];
        if (length < least_millimetres ||
            fabs(dot) > most_cosine * length * vxki_column_length(&grid, b))
            return true;
    }
    return false;
}

void vxki_doubt_fsl_spacing(const char *path, const vxk_transform_file_opts *o)
{
    if ((!o->fixed_path && may_differ_from_pixdim(o->fixed)) ||
        (!o->moving_path && may_differ_from_pixdim(o->moving)))
        vxk_log(VXK_LOG_WARNINGS,
                "%s: FSL goes by the pixdim in each image's file, which for images like these may "
                "not be their spacing in mm; to be sure, name the files, as in `voxkern transform "
                "--fixed REF --moving IN`",
                path);
}
