/* Data Exchange and NXtomo: where the projections, flats, darks and angles are. The caller has
 * entered the library. */
#ifndef VXKI_IO_HDF5_RAW_SCAN_H
#define VXKI_IO_HDF5_RAW_SCAN_H

#include "contents.h"
#include "image.h"

#ifdef VXKI_HAVE_HDF5
enum {
    VXKI_EXPOSURE_KINDS = 3
};

extern const char vxki_data_exchange[], vxki_nxtomo[];

/* Start from zero. */
typedef struct vxki_raw_scan {
    const char *convention; /* One of those, or NULL if the file holds no scan. */
    char *data;             /* The path of the projections. */
    char *angles;           /* Their path, or NULL. */
    bool angles_guessed;

    /* NXtomo keeps all frames in one dataset. These have the indices of each kind in it. */
    int64_t *frames[VXKI_EXPOSURE_KINDS];
    int64_t counts[VXKI_EXPOSURE_KINDS];
    int64_t all_frames;
    int64_t *views_before_flat;

    /* Flats and darks, once they were asked for. */
    vxki_hdf5_image references[VXKI_EXPOSURE_KINDS];
} vxki_raw_scan;

/* Fills in `scan` if `path` is the projections of Data Exchange. */
vxk_status vxki_find_exchange(hid_t file, const char *path, vxki_raw_scan *scan);

/* Fills in `scan` if there is a NeXus detector with image keys. `name` is the file's. */
vxk_status vxki_find_nxtomo(hid_t file, const char *name, const vxki_hdf5_contents *contents,
                            vxki_raw_scan *scan);

/* Fills in `scan` if the dataset at `path` is that of either. */
vxk_status vxki_find_scan_at(hid_t file, const char *path, vxki_raw_scan *scan);

/* Leaves only the projections in `views`, which was opened at the scan's `data`, and sets the
 * ruler's pixel pitch. */
vxk_status vxki_raw_scan_prepare(hid_t file, const char *name, vxki_raw_scan *scan,
                                 vxki_hdf5_image *views, vxki_ruler *ruler);

/* Gives the flats or the darks, or NULL. */
vxk_status vxki_raw_scan_references(hid_t file, vxki_raw_scan *scan, const vxki_hdf5_image *views,
                                    vxk_exposure kind, const vxki_volume **volume);

vxk_status vxki_raw_scan_angles(hid_t file, const char *name, const vxki_raw_scan *scan,
                                int64_t views, double *degrees);

void vxki_raw_scan_close(vxki_raw_scan *scan);
#endif

#endif
