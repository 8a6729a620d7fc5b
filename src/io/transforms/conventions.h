/* Between each format's direction, axes and dimensions, and ours. */
#ifndef VXKI_IO_TRANSFORM_CONVENTIONS_H
#define VXKI_IO_TRANSFORM_CONVENTIONS_H

#include "formats.h"

vxk_status vxki_load_transform_opts(const char *path, const vxk_transform_file_opts *opts,
                                    vxk_transform_file_opts *o);

bool vxki_runs_moving_to_fixed(int32_t format);

/* Both go by o->format, which is not VXK_TRANSFORM_AUTO. `path` is for warnings. */
vxk_status vxki_transform_from_file(const char *path, const vxk_transform_file_opts *o,
                                    const vxki_stored_transform *stored, vxk_transform *transform);
vxk_status vxki_transform_to_file(const char *path, const vxk_transform_file_opts *o,
                                  const vxk_transform *transform, vxki_stored_transform *stored);

/* From an image's world to FSL's scaled voxels. `image_path` may be NULL. */
vxk_status vxki_world_to_fsl(const vxk_image_desc *image, const char *image_path,
                             vxk_transform *result);

/* Warns if an image came without its file, and looks like one whose file FSL reads differently. */
void vxki_doubt_fsl_spacing(const char *path, const vxk_transform_file_opts *o);

/* Makes a 2-D transform take the fixed image's plane to the moving image's, if both are given. */
void vxki_join_planes(const vxk_transform_file_opts *o, vxk_transform *transform);

/* Makes a 3-D transform 2-D, if the options or the images call for that. */
vxk_status vxki_choose_dimensions(const char *path, const vxk_transform_file_opts *o,
                                  vxki_stored_transform *stored);

/* What other programs take from an image file, and its description does not hold. */
typedef struct vxki_image_header {
    int dimensions;   /* 2 or 3 as ITK counts a single slice's axes, or 0 if that is not known. */
    double pixdim[3]; /* A NIfTI file's voxel size in its own unit, or zeros. */
} vxki_image_header;

/* A NULL `path` gives zeros. */
vxk_status vxki_read_image_header(const char *path, const vxk_image_desc *image,
                                  vxki_image_header *header);

/* From an FSL matrix to our transform if `reading`, and else the reverse. `t` may be `given`. */
vxk_status vxki_convert_fsl(const vxk_transform_file_opts *o, bool reading,
                            const vxk_transform *given, vxk_transform *t);

#endif
