/** @file
 *  4-D series, multi-channel images and vector images in files, whole or volume by volume.
 *
 *  A volume is one frame of one channel. NIfTI, NRRD and MetaImage are laid out as by ITK and ANTs,
 *  with the time step. series.md lists the other formats that hold a series. */
#ifndef VOXKERN_IO_SERIES_H
#define VOXKERN_IO_SERIES_H

#include "../series.h"
#include "images.h"

VXK_BEGIN_DECLS

/** Reads all frames and channels, or only the frame or the channel that `opts` chooses. As in ITK,
 *  the vectors of NIfTI intent 1006 are turned from RAS to LPS.
 *  @param ctx As for vxk_image_create(); may be NULL. */
VXK_API vxk_status vxk_read_series(vxk_context *ctx, const char *path, const vxk_read_opts *opts,
                                   vxk_series **series);

/** Writes a series. Several channels make a vector image.
 *  @return VXK_ERR_UNSUPPORTED if the format holds one volume, and the series has more. */
VXK_API vxk_status vxk_write_series(const char *path, const vxk_series *series,
                                    const vxk_write_opts *opts);

/** Opens the volumes that vxk_read_series() would read, and selects the first. */
VXK_API vxk_status vxk_reader_open_series(const char *path, const vxk_read_opts *opts,
                                          vxk_reader **reader);

/** Describes the volumes that can be selected. After vxk_reader_open() there is one. */
VXK_API vxk_status vxk_reader_describe_series(const vxk_reader *reader, vxk_series_desc *desc);

/** Turns the reader to another of those volumes. Any order works. A compressed stream is decoded
 *  once if the frames come in order, and is verified when the last volume is read. */
VXK_API vxk_status vxk_reader_select(vxk_reader *reader, int64_t frame, int64_t channel);

/** Reads the selected volume into a new image.
 *  @param ctx As for vxk_image_create(); may be NULL. */
VXK_API vxk_status vxk_reader_read_image(vxk_context *ctx, vxk_reader *reader, vxk_image **image);

/** Starts a file for a whole series. The writer then takes all channels of the first frame, then
 *  all of the second, and so on; each volume whole, or in slabs that start again at z = 0.
 *  Where a format has another order, channels wait for their turn in a file under TMPDIR. */
VXK_API vxk_status vxk_writer_create_series(const char *path, const vxk_series_desc *desc,
                                            const vxk_write_opts *opts, vxk_writer **writer);

/** Writes the next volume from an image of the writer's type and size, whatever its geometry. */
VXK_API vxk_status vxk_writer_write_image(vxk_writer *writer, const vxk_image *image);

VXK_END_DECLS
#endif
