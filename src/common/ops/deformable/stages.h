/* The stages of a deformable registration, in their order. Each takes `u`, an array of nodes with
 * three components, and only queues work unless it says otherwise. */
#ifndef VXKI_DEFORMABLE_STAGES_H
#define VXKI_DEFORMABLE_STAGES_H

#include "volumes.h"

/* Turns queued work into progress. It lets the device fall at most two reports behind. */
typedef struct vxki_pace {
    vxk_progress_fn progress;
    void *user;
    double first;                   /* The fraction that was done before. */
    double total, queued, reported; /* In voxels times steps. */
    vxk_fence *fence;               /* Reached when the work of `reported` has ended. */
} vxki_pace;

vxk_status vxki_pace_add(vxk_context *ctx, vxki_pace *pace, double work);

/* Sets `u` to the smooth choice among all whole shifts of up to SEARCH_RADIUS voxels. */
vxk_status vxki_search_shifts(const vxki_pair *pair, const vxki_level *level, vxk_image *u);

uint64_t vxki_search_shifts_bytes(const vxki_level *level);

/* Replaces `*u` by its values at the nodes of another level. */
vxk_status vxki_regrid(vxk_context *ctx, const vxki_level *from, const vxki_level *to,
                       vxk_image **u);

/* Takes the level's steps of Adam. */
vxk_status vxki_refine(const vxki_pair *pair, const vxki_level *level, vxk_image *u,
                       vxki_pace *pace);

/* Smooths `*u` once. A field that bends sharply at its nodes has an inverse that no grid of the
 * image's voxels can hold. */
vxk_status vxki_round_off(vxk_context *ctx, const vxki_level *level, vxk_image **u);

/* Smooths `*u` wherever it folds, or nearly. Waits. */
vxk_status vxki_unfold(vxk_context *ctx, const vxki_level *level, vxk_image **u);

/* Makes the field of the whole mapping, on the grid of `like`. Release it either way. */
vxk_status vxki_whole_field(vxk_context *ctx, const vxk_image *like, const vxk_transform *linear,
                            const vxki_level *level, const vxk_image *u, vxk_field **field);

#endif
