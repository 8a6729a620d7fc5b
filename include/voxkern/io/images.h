/** @file
 *  Image files, whole or by slab: NIfTI, Analyze, NRRD, MetaImage, MINC, TIFF, MRC, PNG, PGM,
 *  DICOM, HDF5 and OME-Zarr. */
#ifndef VOXKERN_IO_IMAGES_H
#define VOXKERN_IO_IMAGES_H

#include "../image.h"

VXK_BEGIN_DECLS

/** Whose rules place an image in the world, where programs read one header differently. */
typedef enum vxk_placement {
    /** What the environment variable VXK_PLACEMENT names, "voxkern" or "itk". Without it,
     *  voxkern's, with a warning if ITK reads this header differently. */
    VXK_PLACEMENT_DEFAULT = 0,
    VXK_PLACEMENT_VOXKERN = 1, /**< As each format specifies, and with no word of ITK. */
    VXK_PLACEMENT_ITK = 2,     /**< As ITK 5.4 does, so that transforms carry to and from it. */
    /** As the default, for an image whose transform goes to ITK or comes from it. This also warns
     *  where ITK differs on a format's ordinary files: MRC, MINC, and ImageJ's and OME's TIFF. */
    VXK_PLACEMENT_FOR_TRANSFORM = 3
} vxk_placement;

/** Options of vxk_read_image() and vxk_reader_open(). */
typedef struct vxk_read_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_read_opts). */
    /** The vxk_type to deliver; integers are rounded and clamped. Default: the file's own, or a
     *  floating type if the file scales its values or voxkern lacks its type. */
    int32_t type;
    int64_t frame;   /**< The volume of a 4-D file, from 0. */
    int64_t channel; /**< The channel of a multi-channel file, from 0. */
    /** Non-zero says that frame 0 was chosen, so there is no warning that the file has more. */
    int32_t frame_chosen;
    int32_t channel_chosen; /**< The same for channel 0. Colour is read only by chosen channel. */
    int32_t placement;      /**< A vxk_placement. */
    int32_t reserved;       /**< Must be 0. */
    /** The path of an array inside an HDF5 file or a Zarr. Default: the only image there. Read only
     *  while the file is opened. */
    const char *dataset;
    int64_t level; /**< The level of an OME-Zarr or Imaris pyramid, from 0, the finest. */
    /** Which series of DICOM, of OME-TIFF or of a folder: a name or a description that
     *  vxk_list_series() gives, or DICOM's series UID. Default: the only one; of OME-TIFF the
     * first, with a warning. Read only while the file is opened. */
    const char *series;
    /** Non-zero interpolates uneven, repeated or missing slices of DICOM or of a folder onto even
     *  steps. Default: they are refused. */
    int32_t resample_slices;
    /** Non-zero delivers DICOM's padding value as it is. Default: it becomes air in CT, else 0. */
    int32_t keep_padding;
    /** Non-zero reads a stack as a movie: each slice is a 2-D frame. A series is read so in any
     * case if its TIFF says that the pages are times. */
    int64_t slices_as_frames;
} vxk_read_opts;

/** Options of vxk_write_image() and vxk_writer_create(). */
typedef struct vxk_write_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_write_opts). */
    /** The vxk_type to store; integers are rounded and clamped. Default: the image's own, or the
     *  nearest that the format has. */
    int32_t type;
    /** Non-zero compresses NRRD, MetaImage, MINC and TIFF. For NIfTI and MRC, end the name in .gz.
     *  OME-Zarr is always compressed, and with this more tightly. */
    int32_t compress;
    /** 1 or 2, for NIfTI and MINC. Default: MINC 2, and NIfTI-1 unless an axis is too long.
     *  For Zarr, 2 (OME-Zarr 0.4) or 3 (0.5, the default). */
    int32_t version;
    /** A vxk_placement. With ITK's, MRC, MINC and TIFF are written so that ITK finds the image's
     *  geometry in them. */
    int32_t placement;
} vxk_write_opts;

/** Reads one volume, with its geometry in LPS millimetres.
 *  @param ctx  As for vxk_image_create(); may be NULL.
 *  @param path A file, a folder, or a pattern as for glob(). DICOM starts child processes, which
 *              end with the call, or with the release of a reader.
 *  @return VXK_ERR_IO if the file cannot be read; VXK_ERR_FORMAT if it is invalid or truncated;
 *          VXK_ERR_UNSUPPORTED for colour and unknown extensions; VXK_ERR_ARG, with a list, if a
 *          series must be chosen. */
VXK_API vxk_status vxk_read_image(vxk_context *ctx, const char *path, const vxk_read_opts *opts,
                                  vxk_image **image);

/** Writes an image, and warns if the format cannot hold its geometry or its values. */
VXK_API vxk_status vxk_write_image(const char *path, const vxk_image *image,
                                   const vxk_write_opts *opts);

/** Checks, before long work, that this build writes the format of `path`, and that
 *  vxk_check_output() accepts it. Creates nothing. */
VXK_API vxk_status vxk_check_image_output(const char *path);

/** Names the side of the patient that each axis runs most nearly towards, as in "LPS" or "RAS". */
VXK_API void vxk_name_orientation(const vxk_geometry *geometry, char letters[4]);

/** One of the series that a file or a folder holds. Fields may be added at the end. */
typedef struct vxk_series_entry {
    const char *name;        /**< What chooses it in vxk_read_opts. */
    const char *description; /**< May be empty. */
    int64_t size[2];         /**< Of one slice. */
    int64_t planes;          /**< The slices of all its frames and channels. */
} vxk_series_entry;

/** Receives one series. The entry and its strings last only for the call. */
typedef void (*vxk_series_visitor)(void *user, const vxk_series_entry *entry);

/** Calls `visit` for each series of DICOM, of OME-TIFF or of a folder, even one that cannot be
 *  read. Other formats have no series to choose from, and get no call. */
VXK_API vxk_status vxk_list_series(const char *path, vxk_series_visitor visit, void *user);

/** An open image file, from which slabs of z slices can be read. */
typedef struct vxk_reader vxk_reader;

/** What a file holds, beyond the description of one volume. */
typedef struct vxk_file_info {
    uint32_t struct_size; /**< Set to sizeof(vxk_file_info) before the call. */
    int32_t compressed;   /**< Non-zero if the pixels are compressed. */
    int64_t frames;       /**< 1, or the number of volumes of a 4-D file. */
    int64_t channels;     /**< 1, or the number of channels. */
    /** Non-zero if each slab costs a pass over the file, so that few large ones are best. */
    int32_t scattered;
    char format[28]; /**< Such as "NIfTI-1" or "OME-TIFF". */
    /** Non-zero if the frames are the components of displacements along RAS axes, not LPS. The
     *  reader delivers them as they are stored. */
    int32_t ras_vectors;
    int32_t reserved; /**< Always 0. */
    int64_t levels;   /**< 1, or the number of levels of a pyramid. */
} vxk_file_info;

/** Reads the header, and checks that the file is long enough for it. Keeps no pixels, and reads
 *  them only to see whether a colour image with no chosen channel is grey. */
VXK_API vxk_status vxk_reader_open(const char *path, const vxk_read_opts *opts,
                                   vxk_reader **reader);

/** The type that the reader delivers, and the size and geometry of the volume. Zero for NULL. */
VXK_API vxk_image_desc vxk_reader_describe(const vxk_reader *reader);

/** Describes the file. */
VXK_API vxk_status vxk_reader_info(const vxk_reader *reader, vxk_file_info *info);

/** Reads `count` slices from z = `first` into a dense array of `bytes` bytes, which must be their
 *  size. Slabs may overlap and come in any order. A compressed stream is decoded again from its
 *  start if a slab begins before the previous one, and is verified when its last slice is read. */
VXK_API vxk_status vxk_reader_read(vxk_reader *reader, int64_t first, int64_t count, void *pixels,
                                   size_t bytes);

/** Closes the file. */
VXK_API void vxk_reader_release(vxk_reader *reader);

/** An image file that is being written, slab by slab. */
typedef struct vxk_writer vxk_writer;

/** Starts a file for the whole image `desc`. Nothing appears at `path` before the commit. */
VXK_API vxk_status vxk_writer_create(const char *path, const vxk_image_desc *desc,
                                     const vxk_write_opts *opts, vxk_writer **writer);

/** Writes `count` slices from z = `first`, which must be where the previous slab ended, from a
 *  dense array of `bytes` bytes. After any failure but VXK_ERR_ARG, only release remains. */
VXK_API vxk_status vxk_writer_write(vxk_writer *writer, int64_t first, int64_t count,
                                    const void *pixels, size_t bytes);

/** Writes a box of voxels from a dense array of `bytes` bytes. Boxes may come in any order, but may
 *  not overlap each other or the slabs before them; no slab may follow them. Uncompressed NIfTI,
 *  NRRD and MetaImage take them in place. For other files, and for a change of type, they wait
 * until the commit in a scratch file beside the output. Not for a series. Fails as the above does.
 */
VXK_API vxk_status vxk_writer_write_box(vxk_writer *writer, const int64_t start[3],
                                        const int64_t size[3], const void *pixels, size_t bytes);

/** Puts the file in place. Every voxel must have been written. Release the writer afterwards. */
VXK_API vxk_status vxk_writer_commit(vxk_writer *writer);

/** Frees the writer. Without a commit, this abandons the file and leaves nothing behind. */
VXK_API void vxk_writer_release(vxk_writer *writer);

VXK_END_DECLS
#endif
