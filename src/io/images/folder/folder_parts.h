/* What the parts of the reader of folders share. */
#ifndef VXKI_IO_FOLDER_PARTS_H
#define VXKI_IO_FOLDER_PARTS_H

#include "io/images/format.h"
#include "listing.h"
#include "steps.h"

/* A file's place among the others. */
typedef struct vxki_slot {
    const char *path, *name;
    double number[3]; /* From its name, by the enum below. */
} vxki_slot;

enum {
    VXKI_BY_SLICE,
    VXKI_BY_CHANNEL,
    VXKI_BY_FRAME
};

/* Files laid out along the axes that the numbers in their names stand for. */
typedef struct vxki_numbering {
    vxki_slot *slots; /* Slices change fastest, then channels, then frames. */
    int64_t length[3];
    double *places; /* The numbers of one volume's slices. */
    vxki_steps steps;
} vxki_numbering;

/* Lays out the files. Those that `hold_volumes` are never slices. */
vxk_status vxki_number_files(const vxk_reader *reader, const vxki_listing *listing,
                             bool hold_volumes, vxki_numbering *numbering);

/* Opens two or more image files as one. Takes over the listing. */
vxk_status vxki_open_slices(vxk_reader *reader, vxki_listing *listing);

/* Opens one listed file for its first volume, with its name in any error. */
vxk_status vxki_open_listed(const char *path, const char *name, const vxk_read_opts *opts,
                            vxk_reader **file);

#endif
