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
    /** By contents for reading, and by extension for writing. Bare rows of numbers that several
     *  programs could have written are read with a warning that names the guess. */
    VXK_TRANSFORM_AUTO = 0,
    /** .tfm and .txt, binary .mat, or .h5: fixed to moving, LPS. Also reads elastix's files. */
    VXK_TRANSFORM_ITK = 1,
    VXK_TRANSFORM_MNI = 2,      /**< .xfm: moving to fixed, RAS. */
    VXK_TRANSFORM_FSL = 3,      /**< .fsl, or a text .mat: moving to fixed, in scaled voxels. */
    VXK_TRANSFORM_MATRIX = 4,   /**< .4x4, or any other rows of numbers: fixed to moving. */
    VXK_TRANSFORM_LTA = 5,      /**< .lta, FreeSurfer's: moving to fixed, RAS or voxels. */
    VXK_TRANSFORM_AFNI = 6,     /**< .1D: fixed to moving, LPS. */
    VXK_TRANSFORM_GREEDY = 7,   /**< Rows of numbers, 3x3 in 2-D: fixed to moving, RAS. */
    VXK_TRANSFORM_NIFTYREG = 8, /**< The same, but always 4x4. */
} vxk_transform_format;

/** Options of the functions below. */
typedef struct vxk_transform_file_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_transform_file_opts). */
    int32_t format;       /**< A vxk_transform_format. */
    int32_t axes;         /**< The vxk_axes of a plain matrix. */
    /** Which to read, from 1, of an ITK or AFNI file's separate transforms. Default: there must be
     *  one. */
    int32_t item;
    /** The fixed image, which is FLIRT's -ref. FSL matrices need both images, as does writing an
     *  LTA. With two 2-D images, a 2-D transform takes the plane of one to that of the other. */
    const vxk_image_desc *fixed;
    const vxk_image_desc *moving; /**< The moving image, which is FLIRT's -in. */
    /** The file that `fixed` describes, or NULL. Its header tells what a description cannot: the
     *  voxel size that FSL goes by, and whether a single slice is 2-D or 3-D to ITK. */
    const char *fixed_path;
    const char *moving_path; /**< The same for `moving`. */
    /** 2 or 3, for writing ITK's and greedy's formats. Default: 2 if both images are 2-D. Without
     *  its file, an image counts as 2-D if it is one slice in the plane z = 0. */
    int32_t dimensions;
    int32_t reserved; /**< Must be 0. */
} vxk_transform_file_opts;

/** What a transform file holds, beyond its matrix. */
typedef struct vxk_transform_file_info {
    uint32_t struct_size;    /**< Set to sizeof(vxk_transform_file_info) before the call. */
    int32_t format;          /**< The vxk_transform_format that it is taken for. */
    int32_t dimensions;      /**< 2 or 3. */
    int32_t moving_to_fixed; /**< Non-zero if its own tools take moving points to fixed ones. */
} vxk_transform_file_info;

/** Reads a linear transform, or a chain of them. Any other is VXK_ERR_UNSUPPORTED, by name. */
VXK_API vxk_status vxk_read_transform(const char *path, const vxk_transform_file_opts *opts,
                                      vxk_transform *transform);

/** Writes a transform, in full double precision. */
VXK_API vxk_status vxk_write_transform(const char *path, const vxk_transform *transform,
                                       const vxk_transform_file_opts *opts);

/** The format that vxk_read_transform() takes the file at `path` for. */
VXK_API vxk_status vxk_identify_transform(const char *path, const vxk_transform_file_opts *opts,
                                          vxk_transform_format *format);

/** Describes the file at `path`, which must be valid. Needs no images, and logs no warnings. */
VXK_API vxk_status vxk_describe_transform_file(const char *path,
                                               const vxk_transform_file_opts *opts,
                                               vxk_transform_file_info *info);

/** Checks, before long work, that `path` names a transform format, that the options hold what that
 *  format needs, and that vxk_check_output() accepts it. Creates nothing. */
VXK_API vxk_status vxk_check_transform_output(const char *path,
                                              const vxk_transform_file_opts *opts);

VXK_END_DECLS
#endif
