/* SART's run, and the two engines that can make its updates. */
#ifndef VXKI_SOLVERS_SART_H
#define VXKI_SOLVERS_SART_H

#include "input.h"
#include "split.h"

#include <voxkern/reconstruction.h>

#define VXKI_SART_CALLER "SART"

enum {
    VXKI_SART_MOST_BATCH = 32 /* Views in one launch, since display drivers end long ones. */
};

typedef struct vxki_sart {
    vxk_context *ctx;
    vxki_devices devices;
    vxk_sart_opts opts;
    vxk_image *dst;
    const vxk_image *src;
    vxki_cone cone;
    int64_t *order;          /* The views of a weight above 0, shuffled, ... */
    int64_t views;           /* ... and how many they are. */
    vxki_view_tables tables; /* In that order. */
    /* Of each batch's differences, added up pixel by pixel. Only for a progress callback. */
    vxki_boxed squares;
} vxki_sart;

typedef struct vxki_sart_engine {
    /* Checks and probes the projections, loads the start, and creates the run's `squares`. */
    vxk_status (*begin)(vxki_sart *run, vxki_probe *probe, void **state);
    /* For the subset of `count` views from `first` in the run's order. */
    vxk_status (*update)(void *state, int64_t first, int64_t count);
    vxk_status (*store)(void *state);
    void (*release)(void *state); /* Also after a failure of begin(). */
} vxki_sart_engine;

/* Everything on one device; and slabs, which may be on several or on the host. */
extern const vxki_sart_engine vxki_sart_whole, vxki_sart_slabs;

bool vxki_sart_fits_whole(const vxki_sart *run);

/* vxki_cone_back() for a pass that updates the estimate. */
vxk_status vxki_sart_apply(vxk_context *ctx, const vxki_cone *cone, const vxki_back_pass *pass,
                           const vxki_view_tables *tables, int64_t first);

/* Updates `estimate` from the matched back projector's sums and weights, and clears those. */
vxk_status vxki_sart_apply_matched(const vxki_sart *run, vxk_context *ctx, vxki_boxed estimate,
                                   vxk_image *sums, vxk_image *weights);

#endif
