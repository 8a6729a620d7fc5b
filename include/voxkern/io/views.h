/** @file
 *  The transforms of a set of views: a folder with one ITK file for each, or BigStitcher's XML.
 *
 *  A view's transform takes points of a common world to points of the view's own, as
 *  vxk_resample() wants it. A path that ends in .xml is BigStitcher's, and any other is a folder.
 *
 *  - In a folder, a view has STEM.tfm, its name without extensions. Views that share a stem get
 *    what tells them apart as well: their folders, else their extensions, else frame and channel.
 *  - In XML, a view is the setup whose file or name has its stem. If none has, and the views are as
 *    many as the setups, they are taken in order, with a warning. A view may be a binned copy. */
#ifndef VOXKERN_IO_VIEWS_H
#define VOXKERN_IO_VIEWS_H

#include "../transform.h"

VXK_BEGIN_DECLS

/** One view, as its file describes it. The file is never opened here. */
typedef struct vxk_view_file {
    const char *path;
    int64_t frame, channel; /**< Within the file. They tell apart the views of one file. */
    vxk_image_desc desc;    /**< Its size and geometry. */
    double spacing[3]; /**< For a new project: the true voxel size, if the file lacks it; or 0. */
} vxk_view_file;

/** Options of the functions below. They concern only XML. */
typedef struct vxk_view_files_opts {
    uint32_t struct_size;     /**< Set to sizeof(vxk_view_files_opts). */
    int32_t timepoint_chosen; /**< Non-zero takes `timepoint`. Default: there must be just one. */
    int64_t timepoint;        /**< Its id. */
    /** For writing: an XML file to build on. All of it is kept, and each view that moves gets one
     *  more transform at the head of its chain. Default: a new project, which lists the files. */
    const char *project;
} vxk_view_files_opts;

/** Reads a transform for each of `count` views. From XML, the common world is the own world of the
 *  first view, so calibration counts once and the project's unit does not matter.
 *  @param placed Receives 0 for each view that has no transform: no file in the folder, or a
 *                missing view of the project. If it is NULL, such a view is VXK_ERR_DATA. */
VXK_API vxk_status vxk_read_view_transforms(const char *path, const vxk_view_file *views,
                                            size_t count, const vxk_view_files_opts *opts,
                                            vxk_transform *transforms, int32_t *placed);

/** Reads the voxel size that the XML at `path` gives each view, in millimetres, for files that
 *  lack their own. It is 0 where the project has none, and for a folder.
 *  @param spacings Receives x, y, z for each view. */
VXK_API vxk_status vxk_read_view_spacings(const char *path, const vxk_view_file *views,
                                          size_t count, const vxk_view_files_opts *opts,
                                          double *spacings);

/** Writes the transforms, and makes the folder if need be.
 *  @param placed 0 for each view that has no transform, or NULL if all have one. Its file from an
 *                earlier run is removed; XML lists it as a missing view. The first must have one.
 */
VXK_API vxk_status vxk_write_view_transforms(const char *path, const vxk_view_file *views,
                                             size_t count, const vxk_view_files_opts *opts,
                                             const vxk_transform *transforms,
                                             const int32_t *placed);

/** Checks, before long work, that those transforms could be written. Creates nothing. */
VXK_API vxk_status vxk_check_view_transforms_output(const char *path, const vxk_view_file *views,
                                                    size_t count, const vxk_view_files_opts *opts);

VXK_END_DECLS
#endif
