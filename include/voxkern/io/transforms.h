/** @file
 *  Linear transform files. In memory a transform always takes fixed points to moving points, in
 *  LPS millimetres; reading and writing convert each format's own direction and axes. */
#ifndef VOXKERN_IO_TRANSFORMS_H
#define VOXKERN_IO_TRANSFORMS_H

#include "../transform.h"
#include "points.h"

VXK_BEGIN_DECLS

/** Transform file formats, with the extensions that choose them for writing. */
typedef enum vxk_transform_format {
    VXK_TRANSFORM_AUTO = 0,   /**< By contents for reading, and by extension for writing. */
    VXK_TRANSFORM_ITK = 1,    /**< .tfm and .txt, or binary .mat: fixed to moving, LPS. */
    VXK_TRANSFORM_MNI = 2,    /**< .xfm: moving to fixed, RAS. */
    VXK_TRANSFORM_FSL = 3,    /**< .fsl, or a text .mat: moving to fixed, in scaled voxels. */
    VXK_TRANSFORM_MATRIX = 4, /**< .4x4, or any other four rows of numbers: fixed to moving. */
} vxk_transform_format;

/** Options of the functions below. */
typedef struct vxk_transform_file_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_transform_file_opts). */
    int32_t format;       /**< A vxk_transform_format. */
    int32_t axes;         /**< The vxk_axes of a plain matrix. */
    /** Which to read, from 1, of an ITK file's separate transforms. Default: there must be one. */
    int32_t item;
    const vxk_image_desc *fixed;  /**< FLIRT's -ref image. FSL matrices need it; others do not. */
    const vxk_image_desc *moving; /**< FLIRT's -in image, likewise. */
} vxk_transform_file_opts;

/** Reads a linear transform, or a chain of them. Any other is VXK_ERR_UNSUPPORTED, by name. */
VXK_API vxk_status vxk_read_transform(const char *path, const vxk_transform_file_opts *opts,
                                      vxk_transform *transform);

/** Writes a transform, in full double precision. */
VXK_API vxk_status vxk_write_transform(const char *path, const vxk_transform *transform,
                                       const vxk_transform_file_opts *opts);

/** The format that vxk_read_transform() takes the file at `path` for. */
VXK_API vxk_status vxk_identify_transform(const char *path, const vxk_transform_file_opts *opts,
                                          vxk_transform_format *format);

/** Checks, before long work, that `path` names a transform format, and that vxk_check_output()
 *  accepts it. Creates nothing. */
VXK_API vxk_status vxk_check_transform_output(const char *path,
                                              const vxk_transform_file_opts *opts);

VXK_END_DECLS
#endif
