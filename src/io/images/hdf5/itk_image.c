#include "itk_image.h"

#ifdef VXKI_HAVE_HDF5
#include "list.h"

bool vxki_hdf5_is_itk_image(hid_t file, const char *path)
{
    return !strcmp(vxki_base_name(path), "VoxelData") &&
           vxki_hdf5_has_sibling(file, path, "Directions");
}

vxk_status vxki_hdf5_interpret_itk(hid_t file, vxki_hdf5_image *image, vxk_reader *reader)
{
    static const vxki_role AXES[] = {VXKI_ROLE_X, VXKI_ROLE_Y, VXKI_ROLE_Z, VXKI_ROLE_FRAME};
    vxk_status st;
    vxki_hdf5_stored *dataset = &image->dataset->stored;
    vxki_hdf5_list spacing = {0}, origin = {0}, directions = {0};
    vxki_role roles[VXKI_MOST_DIMENSIONS];
    vxk_transform map = vxk_transform_identity();

    VXKI_TRY(vxki_hdf5_read_list(file, vxki_hdf5_sibling(dataset->name, "Spacing").text, &spacing));
    VXKI_TRY(vxki_hdf5_read_list(file, vxki_hdf5_sibling(dataset->name, "Origin").text, &origin));
    VXKI_TRY(vxki_hdf5_read_list(file, vxki_hdf5_sibling(dataset->name, "Directions").text,
                                 &directions));
    /* A vector's components come last. */
    const int axes = (int)spacing.count, rank = dataset->samples.rank;
    VXKI_REQUIRE(axes <= 4 && (rank == axes || rank == axes + 1) && origin.count == axes &&
                     directions.count == axes * axes,
                 VXK_ERR_FORMAT, "its Spacing, Origin and Directions do not suit %s, of %s",
                 dataset->name, vxki_name_shape(dataset->samples.shape, rank).text);
    for (int d = 0; d < rank; d++)
        roles[d] = d < axes ? AXES[axes - 1 - d] : VXKI_ROLE_CHANNEL;
    VXKI_TRY(vxki_volume_init(&image->volume, &dataset->samples, roles));
    for (int axis = 0; axis < VXKI_MIN(axes, 3); axis++) {
        for (int row = 0; row < VXKI_MIN(axes, 3); row++)
            map.m[row][axis] = directions.values[axis * axes + row] * spacing.values[axis];
        map.m[axis][3] = origin.values[axis];
    }
    if (axes == 4 && spacing.values[3] > 0) {
        reader->time_step = spacing.values[3];
        reader->time_origin = origin.values[3];
    }
    st = vxki_reader_place(reader, &map);
done:
    free(spacing.values);
    free(origin.values);
    free(directions.values);
    return st;
}
#endif
