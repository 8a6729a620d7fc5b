/** @file
 *  Raw tomography files: Data Exchange and NXtomo, both in HDF5.
 *
 *  vxk_reader_open() gives such a file's projections as a volume of columns x rows x views, with
 *  the pixel pitch as its spacing if the file records one. These calls give the rest. */
#ifndef VOXKERN_IO_TOMOGRAPHY_H
#define VOXKERN_IO_TOMOGRAPHY_H

#include "images.h"

VXK_BEGIN_DECLS

/** What a frame of the detector shows. The values are NXtomo's image keys. */
typedef enum vxk_exposure {
    VXK_EXPOSURE_PROJECTION = 0,
    VXK_EXPOSURE_FLAT = 1, /**< The beam without the sample. */
    VXK_EXPOSURE_DARK = 2  /**< No beam. */
} vxk_exposure;

/** What a file holds beside its projections. */
typedef struct vxk_tomography_info {
    uint32_t struct_size; /**< Set to sizeof(vxk_tomography_info) before the call. */
    int32_t has_angles;   /**< Non-zero if the file names angles, even unreadable ones. */
    int64_t flats;        /**< Frames, each of the projections' size. */
    int64_t darks;
    /** For each flat, how many projections were taken before it; NULL if the file does not say. It
     *  lasts as long as the reader. */
    const int64_t *views_before_flat;
    /** Bands that start and end at multiples of this many rows decode nothing twice. */
    int64_t band_rows;
    char convention[16]; /**< "Data Exchange" or "NXtomo"; empty for any other file. */
} vxk_tomography_info;

/** Describes the scan in a file of any format. One that is no raw scan has no flats or angles.
 *  @return An error that names the cause if the file has flats or darks that cannot be read, or
 *          that differ in size from the projections. */
VXK_API vxk_status vxk_reader_tomography(vxk_reader *reader, vxk_tomography_info *info);

/** Reads each projection's angle, in degrees whatever the file's unit.
 *  @param count The number of projections.
 *  @return VXK_ERR_FORMAT if the file has no angles, or not one for each projection. */
VXK_API vxk_status vxk_reader_read_angles(vxk_reader *reader, double *degrees, size_t count);

/** The same rows of consecutive frames of one kind. */
typedef struct vxk_band {
    uint32_t struct_size; /**< Set to sizeof(vxk_band). */
    int32_t exposure;     /**< A vxk_exposure. Default: projections. */
    int64_t first_row;
    int64_t rows;  /**< Default: all from `first_row`. */
    int64_t first; /**< The first frame, counting only those of this kind. */
    int64_t count; /**< Default: all from `first`. */
    /** The vxk_type to deliver. Default: VXK_F32, since flats are often averages of another type
     *  than the projections. */
    int32_t type;
    int32_t reserved; /**< Must be 0. */
} vxk_band;

/** Reads a band into a dense array of columns x rows x count, which must have `bytes` bytes. Only
 *  the chunks that the band crosses are read. The slices of any HDF5 or Zarr image count as
 *  projections.
 *  @return VXK_ERR_UNSUPPORTED for other formats, whose slabs vxk_reader_read() gives. */
VXK_API vxk_status vxk_reader_read_band(vxk_reader *reader, const vxk_band *band, void *pixels,
                                        size_t bytes);

VXK_END_DECLS
#endif
