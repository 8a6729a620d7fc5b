/* What an image format provides, and what the reader and the writer provide to it. Every hook runs
 * in the C locale. */
#ifndef VXKI_IO_FORMAT_H
#define VXKI_IO_FORMAT_H

#include <inttypes.h>

#include "io/file.h"
#include "io/libraries/library.h"
#include "io/output.h"
#include "samples.h"

/* What a format says of ITK's reading of a file. All zeros mean that it is ours. */
typedef struct vxki_itk_view {
    const char *cause; /* Why it may differ, as a clause that follows "ITK". */
    vxk_transform map; /* From our voxel indices to ITK's world. */
    bool refused;      /* ITK does not read the file, so there is no map. */
    bool planar;       /* ITK's world has only x and y. */
    /* ITK differs on the format's ordinary files, so this matters only beside a transform. */
    bool customary;
} vxki_itk_view;

/* The order in which a format takes the rows of a series. */
typedef enum vxki_series_order {
    VXKI_ONE_VOLUME,           /* It is never asked to write more. */
    VXKI_CHANNELS_IN_FRAMES,   /* x, y, z, channel, frame. */
    VXKI_CHANNELS_LAST,        /* x, y, z, frame, channel. */
    VXKI_CHANNELS_INTERLEAVED, /* Channel, x, y, z, frame: a row holds all channels. */
} vxki_series_order;

typedef struct vxki_format {
    const char *name;
    const char *suffixes;     /* Between spaces. */
    const char *missing;      /* The library that this build lacks for it, or NULL. */
    vxki_io_library *library; /* Optional. Imported before `open` and `begin`. */
    bool flat;                /* Holds one slice, of 8 or 16 bits. */
    bool has_datasets;        /* Heeds the option `dataset`. */
    vxki_series_order series;

    /* Fills in the reader from the header, with what holds for all frames and channels. */
    vxk_status (*open)(vxk_reader *reader);
    /* Optional. Does vxk_list_series(). A format that has it heeds the option `series`. */
    vxk_status (*list)(const char *path, vxk_series_visitor visit, void *user);
    /* Passes these slices to vxki_deliver(). They are of the frame and the channel in the reader's
     * `opts`, which may change between calls. */
    vxk_status (*read)(vxk_reader *reader, int64_t first, int64_t count, void *pixels);
    /* Optional. Where the samples of slice `z` lie as one array in `raw.input`, in the byte order
     * that it sets there; or -1 if they do not. */
    vxk_status (*locate_slice)(vxk_reader *reader, int64_t z, int64_t *offset);
    /* Optional. Frees what `state` holds, which is not NULL; the caller frees `state` itself. */
    void (*close)(void *state);

    /* Optional. For flats, darks, angles and bands. */
    const struct vxki_tomography_hooks *tomography;

    /* For a format that writes a folder, and so has no `output`: does vxk_check_image_output(). */
    vxk_status (*claim_folder)(const char *path);
    /* Creates the outputs and writes the header. May change the stored type. NULL if it is only
     * read. */
    vxk_status (*begin)(vxk_writer *writer);
    /* Takes the next rows, dense and in the stored type. They lie in one slice. */
    vxk_status (*append)(vxk_writer *writer, const void *rows, int64_t count);
    /* Optional. Completes the outputs. */
    vxk_status (*finish)(vxk_writer *writer);
    /* Optional. As `close`, for a writer. */
    void (*discard)(void *state);
} vxki_format;

extern const vxki_format vxki_nifti, vxki_nrrd, vxki_metaimage, vxki_minc, vxki_tiff, vxki_mrc,
    vxki_png, vxki_pgm, vxki_folder, vxki_hdf5, vxki_zarr;

/* Whether `path` is called like a Zarr, or is a folder with a Zarr's metadata. */
bool vxki_is_zarr(const char *path);

/* The format that the extension of `path` names, if this build has it. */
vxk_status vxki_find_format(const char *path, const vxki_format **format);

/* The same, with advice for files that people often bring and we do not read. */
vxk_status vxki_find_format_to_read(const char *path, const vxki_format **format);

/* Millimetres in the unit that a header names. An unknown one counts as 1, with a warning. */
double vxki_header_unit(const char *path, const char *unit);

/* The same for each axis, with one warning for a unit that they share. */
void vxki_header_units(const char *path, const char *const units[3], double millimetres[3]);

/* Seconds in the unit of time that a header names: 1 if it names none, and 0 for another kind. */
double vxki_header_seconds(const char *unit);

/* Whether programs write these dots per inch when they know nothing of a pixel's size. */
static inline bool vxki_is_stock_dpi(double dots_per_inch)
{
    return dots_per_inch == 1 || dots_per_inch == 72 || dots_per_inch == 96;
}

/* For a colour image with no channel chosen: fails, with advice, unless every pixel is grey.
 * `holds_more` says whether there is anything but that grey and a constant alpha. */
vxk_status vxki_require_grey(vxk_reader *reader, bool *holds_more);

/* Checks a description as the core does, and fills in its defaults. */
vxk_status vxki_complete_desc(vxk_image_desc *desc);

/* Checks that these slices exist, and are `bytes` long in `type`. */
vxk_status vxki_check_slab(const vxk_image_desc *desc, vxk_type type, int64_t first, int64_t count,
                           size_t bytes);

/* Pixels that lie in a stream as one array: channels, then a volume's axes, then frames. */
typedef struct vxki_raw {
    vxki_file *input; /* The reader closes it. */
    int64_t offset;
    int64_t end;  /* Set by vxki_raw_check(). */
    bool planar;  /* Channels are not interleaved; only vxki_raw_read_run() allows it. */
    bool swapped; /* Not in the host's byte order. */
    int axes[3]; /* The image axis of the array's fastest, middle and slowest. Preset to x, y, z. */
    bool verified; /* The checksum has been. */
    /* While `input` is a copy of one frame with z last: what it was made from. Else NULL. */
    vxki_file *original;
    int original_axes[3];
    int64_t copied_frame;
} vxki_raw;

/* The volumes that vxk_reader_select() chooses from. Formats leave this alone. */
typedef struct vxki_volumes {
    bool whole; /* It was opened as a series. Set before the format's `open`. */
    int64_t first_frame, first_channel, frames, channels;
    bool of_slices;              /* Each frame is one slice of the format's only frame. */
    int64_t slice;               /* The selected one; else 0. */
    bool more_to_come;           /* The selected volume is not the last. */
    bool turns_vectors, negated; /* From RAS to LPS, through the sign of the encoding. */
} vxki_volumes;

struct vxk_reader {
    const vxki_format *format;
    char *path;
    vxk_read_opts opts;
    vxk_image_desc desc; /* The format sets size and geometry. */
    vxk_file_info info;  /* Preset to the format's name, one frame and one channel. */
    int64_t components;  /* Preset to 1. NIfTI's `info.frames` are this many runs through time. */
    double time_step, time_origin; /* In seconds, if the format knows them. */
    bool slices_are_times;         /* The format put a movie along z, and says so. */
    vxki_volumes series;
    vxki_encoding encoding;
    vxki_raw raw;
    vxki_itk_view itk;
    bool colour;    /* The first three channels are red, green and blue. */
    size_t changed; /* Values rounded or clamped in this slab. */
    void *state;
};

/* Sets the reader's geometry from a map of voxel indices to LPS millimetres. */
vxk_status vxki_reader_place(vxk_reader *reader, const vxk_transform *index_to_world);

/* The bytes of all frames and channels as stored, if the sizes are within the limits. */
vxk_status vxki_stored_bytes(const vxk_reader *reader, int64_t *bytes);

/* Converts a run of stored samples into pixels[index...]. */
void vxki_deliver(vxk_reader *reader, void *pixels, int64_t index, const void *samples,
                  int64_t count);

/* Reports the reader's `changed`, if it is not 0. */
void vxki_warn_of_changed_values(const vxk_reader *reader);

/* Checks that `raw` is long enough. Call it once the sizes and the encoding are set. */
vxk_status vxki_raw_check(vxk_reader *reader);

/* The `read` of a format that uses `raw`. */
vxk_status vxki_raw_read(vxk_reader *reader, int64_t first, int64_t count, void *pixels);

/* Reads all interleaved channels of the chosen frame, each into a dense mapping. */
vxk_status vxki_raw_read_channels(vxk_reader *reader, const vxk_mapping *channels);

/* Replaces `raw` with a temporary copy of the chosen frame, in which z is the slowest axis. */
vxk_status vxki_raw_put_z_last(vxk_reader *reader);

/* Undoes that, if another frame has been chosen since. */
void vxki_raw_drop_copy_of_other_frame(vxk_reader *reader);

/* Replaces `raw` with a temporary copy that is not compressed. */
vxk_status vxki_raw_decode_once(vxk_reader *reader);

/* Reads `count` voxels from a byte offset of `raw`, for a format that finds its own slices. */
vxk_status vxki_raw_read_run(vxk_reader *reader, int64_t offset, int64_t count, void *pixels);

typedef struct vxki_reorder vxki_reorder;
typedef struct vxki_boxes vxki_boxes;

struct vxk_writer {
    const vxki_format *format;
    char *path;
    vxk_write_opts opts;
    vxk_image_desc desc;           /* With the stored type. */
    int64_t frames, channels;      /* 1 or more. */
    double time_step, time_origin; /* In seconds. A step of 0 is unknown. */
    vxk_type given_type;
    vxk_output *output;
    vxk_output *data_output; /* The second file of a pair, or NULL. */
    int64_t rows_written;    /* By the format, over all volumes. */
    int64_t slices_taken;    /* From the caller, likewise. */
    vxki_reorder *reorder;   /* Between the two, or NULL. */
    vxki_boxes *boxes;       /* NULL until the caller gives one. */
    size_t changed;          /* Values rounded or clamped. */
    bool ended;              /* By a commit or a failure. */
    void *state;
};

/* Unlike those of reading, the errors of writing name the file where they arise. */
#define vxki_writer_fail(writer, code, ...)                                                        \
    vxki_name_file(vxki_fail(code, __VA_ARGS__), "write", (writer)->path)

/* With `in_file_order`, volumes come in the format's order, and interleaved channels take turns
 * after each slice. */
vxk_status vxki_writer_create(const char *path, const vxk_series_desc *desc,
                              const vxk_write_opts *opts, bool in_file_order, vxk_writer **writer);

/* Takes slices of the given type as the next ones, without checking that they are due. */
vxk_status vxki_write_mapped(vxk_writer *writer, const vxk_mapping *map, int64_t first,
                             int64_t count);

/* Calls the format's `append`, and counts the rows. */
vxk_status vxki_append_to_format(vxk_writer *writer, const void *rows, int64_t count);

/* The `append` of a format whose pixels are one array, in the host's byte order. */
vxk_status vxki_raw_append(vxk_writer *writer, const void *rows, int64_t count);

/* Creates the second file of a pair, whose name a text header will give. */
vxk_status vxki_writer_detach(vxk_writer *writer, const char *suffix, char **data_path);

enum {
    VXKI_HOLDS_SPACING = 1,
    VXKI_HOLDS_ORIGIN = 2,
    VXKI_HOLDS_DIRECTION = 4
};

/* Warns of any geometry that is not the default, and is not among `held`. */
void vxki_warn_lost_geometry(const vxk_writer *writer, int held);

/* Whether the image is one slice whose third axis says nothing, so a 2-D header loses nothing. */
bool vxki_is_plane(const vxk_image_desc *desc);

/* The dimension of the file as ITK counts it, channels apart: 2, 3, or 4 with time. */
int vxki_file_axes(const vxk_writer *writer);

/* Whether spacing and origin are those of an image that was never calibrated. */
bool vxki_uncalibrated(const vxk_geometry *geometry);

#endif
