/* The filters that FDK runs along the rows of staged views. */
#ifndef VXKI_CONE_ROWS_H
#define VXKI_CONE_ROWS_H

#include "../passes.h"
#include "taps.h"

enum {
    /* The FFTs pair rows within blocks of this many, so whole blocks keep their bits. */
    VXKI_FILTERED_ROW_BLOCK = 16
};

typedef struct vxki_row_filter_spec {
    vxk_ramp_window window;
    double cutoff, gain;
    bool hilbert; /* The ramp's integral along the row, in place of the ramp. */
    bool extends; /* Rows that end inside the object are continued. */
    /* Pixels in a row. The outputs start `lead` pixels before the inputs. */
    int64_t inputs, outputs, lead;
} vxki_row_filter_spec;

typedef struct vxki_row_filter {
    vxki_row_filter_spec spec;
    vxk_image *taps, *tap_sums;
    vxk_image *fft_tables; /* NULL where a direct convolution is faster. */
} vxki_row_filter;

/* Checks a caller's options, and gives the cutoff its default. */
vxk_status vxki_check_ramp(const char *caller, int32_t window, int32_t row_ends, double *cutoff);

/* The most device memory that the filter takes. */
uint64_t vxki_row_filter_bytes(const vxki_row_filter_spec *spec);

/* Release the filter after a failure too. */
vxk_status vxki_row_filter_create(vxk_context *ctx, const vxki_row_filter_spec *spec,
                                  vxki_row_filter *filter);

void vxki_row_filter_release(vxki_row_filter *filter);

typedef struct vxki_row_pass {
    vxki_boxed dst, src; /* Staged. */
    /* `src` before it was weighed, in any layout, and the weights; `weights` may be NULL. */
    vxki_boxed unweighed;
    vxki_row_range rows; /* Those to filter. */
    const vxk_image *weights;
    int64_t first_view;
    cone_redundancy redundancy;
} vxki_row_pass;

/* Filters as many views as `unweighed` has. */
vxk_status vxki_filter_rows(vxk_context *ctx, const vxki_row_filter *filter,
                            const vxki_row_pass *pass);

#endif
