/* What the library and its DICOM module say to each other, over the module's standard input.
 *
 *   module:  VXKI_DICOM_GREETING, once
 *   library: a request, and the path of a file
 *   module:  for a description, a header and its planes; for a frame, an outcome and, if that is
 *            good, the frame
 *
 * These structs are all that leaves a file's header, and none has room for a patient's details. */
#ifndef VXKI_IO_DICOM_PROTOCOL_H
#define VXKI_IO_DICOM_PROTOCOL_H

#include <stdint.h>

enum {
    VXKI_DICOM_UID_BYTES = 72,
    VXKI_DICOM_MOST_PLANES = 1 << 20 /* In one file. */
};

typedef enum vxki_dicom_verdict {
    VXKI_DICOM_GOOD,
    VXKI_DICOM_NO_IMAGE, /* A report, a plan or the like. */
    VXKI_DICOM_DAMAGED,
    VXKI_DICOM_UNSUPPORTED
} vxki_dicom_verdict;

typedef struct vxki_dicom_outcome {
    int32_t verdict;
    char cause[124]; /* Our own words, never the file's. */
} vxki_dicom_outcome;

typedef enum vxki_dicom_storage {
    VXKI_DICOM_LITTLE_ENDIAN,
    VXKI_DICOM_BIG_ENDIAN,
    /* Only the module reads the rest. It sends samples in the host's byte order. */
    VXKI_DICOM_DEFLATED,
    VXKI_DICOM_RLE,
    VXKI_DICOM_JPEG,
    VXKI_DICOM_JPEG_LS,
    VXKI_DICOM_JPEG_2000
} vxki_dicom_storage;

/* How a file stores its frames. */
typedef struct vxki_dicom_pixels {
    int64_t offset; /* Of the first frame, or of the first item of compressed ones. */
    int32_t storage;
    int32_t frames;
    uint16_t columns, rows;
    uint16_t samples; /* 1 or 3. */
    uint16_t bits_allocated, bits_stored;
    uint16_t low_bit;
    uint8_t is_signed, is_float;
    uint8_t planar; /* Each colour is a plane of its own. */
    uint8_t is_ybr; /* Luminance and two differences of colour. */
} vxki_dicom_pixels;

static inline int64_t vxki_dicom_frame_bytes(const vxki_dicom_pixels *pixels)
{
    return (int64_t)pixels->columns * pixels->rows * pixels->samples * (pixels->bits_allocated / 8);
}

/* What a reader should tell of a file. */
enum {
    VXKI_DICOM_NO_PIXEL_SIZE = 1 << 0,
    VXKI_DICOM_MIN_IS_WHITE = 1 << 1,
    VXKI_DICOM_PALETTE = 1 << 2,
    VXKI_DICOM_MODALITY_TABLE = 1 << 3,
    VXKI_DICOM_NO_MOSAIC_NORMAL = 1 << 4
};

typedef struct vxki_dicom_header {
    vxki_dicom_outcome outcome;
    int32_t planes; /* 0 if the file is no image, or too damaged to tell its series. */
    int32_t remarks;
    vxki_dicom_pixels pixels;
    uint16_t width, height; /* Of a plane, which in a mosaic is less than the frame. */
    int32_t is_ct;
    int32_t has_padding;
    double padding[2]; /* The least and the greatest stored value that mean "no data". */
    double repetition_seconds;
    double series_number, instance_number;
    uint64_t instance; /* A hash of its UID; 0 without one. */
    char series_uid[VXKI_DICOM_UID_BYTES];
    char description[80]; /* Modality and series, in printable ASCII. */
} vxki_dicom_header;

/* A frame, or a tile of a mosaic. Numbers that a file does not give are 0. */
typedef struct vxki_dicom_plane {
    int32_t frame;
    uint16_t left, top; /* Within the frame. */
    int32_t is_placed;  /* Position and axes are known. */
    int32_t component;  /* Magnitude, phase, real or imaginary part, from 0. */
    double position[3]; /* Of the first pixel's centre, in LPS millimetres. */
    double axes[2][3];  /* Of x and y, with unit length. */
    double spacing[3];  /* The third is nominal, and serves only where positions cannot. */
    double slope, intercept;
    double echo_time, echo_number;
    double time_index, acquisition, trigger_time;
    uint64_t stack;      /* A hash of its ID. */
    char image_type[48]; /* As in "DERIVED\PRIMARY\DIFFUSION\ADC". */
} vxki_dicom_plane;

typedef struct vxki_dicom_request {
    int32_t frame; /* To decode; or -1 for a description. */
    uint32_t path_bytes;
    vxki_dicom_pixels pixels; /* As described before. */
} vxki_dicom_request;

/* It differs between builds whose structs differ. */
#define VXKI_DICOM_GREETING                                                                        \
    ((uint64_t)sizeof(vxki_dicom_header) << 32 | sizeof(vxki_dicom_plane) << 16 |                  \
     sizeof(vxki_dicom_request))

#endif
