/* What the parts of the DICOM reader share. Files hold planes; a plane that has its place in a
 * series is a slice; the slices of one frame and channel are a volume. */
#ifndef VXKI_IO_DICOM_PARTS_H
#define VXKI_IO_DICOM_PARTS_H

#include "io/images/folder/listing.h"
#include "io/images/folder/steps.h"
#include "io/images/format.h"
#include "io/parallel.h"
#include "module.h"

typedef struct vxki_dicom_file {
    const char *path;
    const char *name; /* For messages. */
    vxki_dicom_header header;
    vxki_dicom_plane *planes;
} vxki_dicom_file;

typedef struct vxki_dicom_slice {
    const vxki_dicom_file *file;
    const vxki_dicom_plane *plane;
    double along;   /* The normal, in millimetres. */
    int64_t place;  /* Counts the series' different values of `along`. */
    int64_t series; /* Within those that share a UID and a size. */
    int64_t channel, frame;
} vxki_dicom_slice;

/* Slices that share a series UID, a size, an orientation and a stack. */
typedef struct vxki_dicom_series {
    vxki_dicom_slice *slices;
    int64_t count;
    double number;
    char name[48];
} vxki_dicom_series;

/* What one thread needs to read slices. */
typedef struct vxki_dicom_worker {
    vxki_dicom_module module;
    void *frame; /* As stored. It is kept, for the next tile of a mosaic. */
    const vxki_dicom_file *frame_file;
    int32_t frame_number;
    double *rows; /* Values on their way to the caller. */
    size_t changed;
} vxki_dicom_worker;

/* The state of a reader. */
typedef struct vxki_dicom_state {
    vxki_listing listing;
    vxki_dicom_file *files; /* One for each listed. */
    vxki_dicom_slice *all_slices;
    vxki_dicom_series *all_series;
    size_t series_count;

    /* The chosen series, by channel, frame and place. */
    vxki_dicom_slice *slices;
    int64_t slice_count;
    double *places; /* The `along` of each slice. */
    vxki_steps steps;
    bool interpolates;
    vxki_dicom_worker workers[VXKI_MOST_WORKERS];
} vxki_dicom_state;

#define VXKI_ORDER_BY(a, b, field)                                                                 \
    if ((a)->field != (b)->field)                                                                  \
    return (a)->field < (b)->field ? -1 : 1

/* Puts the file's name before the message of a failure, unless it is the only file. */
vxk_status vxki_dicom_blame(const vxki_dicom_state *state, const vxki_dicom_file *file,
                            vxk_status st);

/* Reads the header of each listed file. */
vxk_status vxki_dicom_read_headers(vxki_dicom_state *state);

/* Sorts the files' planes into series, and names those. */
vxk_status vxki_dicom_find_series(vxki_dicom_state *state);

vxk_series_entry vxki_dicom_entry(const vxki_dicom_series *series);

/* Sorts the chosen slices into volumes, and sets the reader's sizes and geometry. */
vxk_status vxki_dicom_stack(vxk_reader *reader, vxki_dicom_state *state);

/* The part of `slices` that one frame and channel has. Fails if the grid needs more. */
vxk_status vxki_dicom_find_volume(const vxk_reader *reader, int64_t frame, int64_t channel,
                                  int64_t *first, int64_t *count);

/* Whether two slices are one, in two files. */
bool vxki_dicom_is_copy(const vxki_dicom_slice *a, const vxki_dicom_slice *b);

/* Sets each slice's `along` and `place`, and sorts them by that. Returns the number of places. */
int64_t vxki_dicom_find_places(vxki_dicom_state *state);

/* Fits the grid to the slices, which are sorted by place, and sets the reader's geometry. */
vxk_status vxki_dicom_place(vxk_reader *reader, vxki_dicom_state *state, int64_t places);

/* What a message calls a slice: its file, and its frame if the file has several. */
typedef struct vxki_slice_name {
    char text[300];
} vxki_slice_name;
vxki_slice_name vxki_dicom_name(const vxki_dicom_slice *slice);

/* The type that holds the values of all slices. */
vxk_type vxki_dicom_type(const vxki_dicom_state *state);

vxk_status vxki_dicom_read(vxk_reader *reader, int64_t first, int64_t count, void *pixels);

#endif
