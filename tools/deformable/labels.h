/* The overlap of two label images, before and after a registration. */
#ifndef VOXKERN_TOOL_DEFORMABLE_LABELS_H
#define VOXKERN_TOOL_DEFORMABLE_LABELS_H

#include "command.h"

typedef struct label_counts {
    double label;
    int64_t in_fixed, in_moving[2], in_both[2]; /* Voxels; before, then after. */
} label_counts;

/* The labels of the fixed image other than 0, in order. Free `rows`. */
typedef struct label_table {
    size_t count;
    label_counts *rows;
} label_table;

/* Lists the labels of `fixed`, which the messages call `path`. */
vxk_status labels_list(vxk_context *ctx, const char *path, const vxk_image *fixed,
                       label_table *table);

/* Counts them in `moving`: after `field`, or before if that is NULL. */
vxk_status labels_compare(vxk_context *ctx, const vxk_image *fixed, const vxk_image *moving,
                          const vxk_field *field, label_table *table);

double labels_dice(const label_counts *counts, bool after);
double labels_mean_dice(const label_table *table, bool after);

#endif
