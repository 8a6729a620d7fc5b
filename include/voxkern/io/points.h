/** @file
 *  Point files: MNI .tag, Slicer markups (.mrk.json, .fcsv), tables (.csv, .tsv, .txt) and
 *  elastix's points (.txt). */
#ifndef VOXKERN_IO_POINTS_H
#define VOXKERN_IO_POINTS_H

#include "../image.h"

VXK_BEGIN_DECLS

/** The axes of a file whose format does not fix them. In memory, everything is LPS. */
typedef enum vxk_axes {
    VXK_AXES_LPS = 0, /**< x to the left, y to the back: ITK and DICOM. */
    VXK_AXES_RAS = 1  /**< x to the right, y to the front: NIfTI, MINC and NiftyReg. */
} vxk_axes;

/** Points in LPS millimetres. To write your own, fill one in; do not release that one. */
typedef struct vxk_points {
    uint32_t struct_size; /**< Set to sizeof(vxk_points). */
    uint32_t reserved;    /**< Leave 0. */
    size_t count;         /**< The number of points. */
    double *positions;    /**< x, y, z of each point. */
    /** The same landmarks in a second volume, as a two-volume .tag holds them; or NULL. */
    double *partners;
    char **labels; /**< A name for each point, which may be empty; or NULL for no names. */
} vxk_points;

/** Options of vxk_read_points() and vxk_write_points(). */
typedef struct vxk_points_file_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_points_file_opts). */
    int32_t axes;         /**< The vxk_axes of a table, unless its column names say otherwise. */
    /** Places points that a file gives as voxel indices, which count from 0. Without it they are
     *  taken for millimetres, with a warning. */
    const vxk_image_desc *image;
    const vxk_image_desc *partner_image; /**< The same for their partners. */
} vxk_points_file_opts;

/** Reads a list of points, or of landmark pairs. The arrays may be changed in place. */
VXK_API vxk_status vxk_read_points(const char *path, const vxk_points_file_opts *opts,
                                   vxk_points **points);

/** Frees the result of vxk_read_points(). */
VXK_API void vxk_points_release(vxk_points *points);

/** Writes a list of points. Only .tag and tables hold partners; the other formats warn. */
VXK_API vxk_status vxk_write_points(const char *path, const vxk_points *points,
                                    const vxk_points_file_opts *opts);

VXK_END_DECLS
#endif
