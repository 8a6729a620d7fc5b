#include "labels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_LABELS = 1 << 14
};

/* Labels on the grid of `like`, as a dense array of doubles, which hold every pixel type. */
typedef struct label_pixels {
    vxk_image *image;
    vxk_mapping mapping;
    int64_t count;
} label_pixels;

static vxk_status take_pixels(vxk_context *ctx, const vxk_image *labels, const vxk_image *like,
                              const vxk_field *field, label_pixels *pixels)
{
    vxk_status st;
    const vxk_resample_opts o = {.struct_size = sizeof o, .interpolation = VXK_INTERPOLATE_NEAREST};
    const vxk_image *const parts[3] = {vxk_field_component(field, 0), vxk_field_component(field, 1),
                                       vxk_field_component(field, 2)};
    const vxk_image_desc desc = vxk_image_describe(like);
    pixels->count = desc.size[0] * desc.size[1] * desc.size[2];
    TRY(vxk_image_create_like(NULL, like, VXK_F64, &pixels->image));
    TRY(field ? vxk_resample_field(ctx, pixels->image, labels, parts, NULL, &o)
              : vxk_resample(ctx, pixels->image, labels, NULL, &o));
    st = vxk_image_map(pixels->image, VXK_READ, &pixels->mapping);
done:
    return st;
}

static void free_pixels(label_pixels *pixels)
{
    vxk_image_unmap(&pixels->mapping);
    vxk_image_release(pixels->image);
}

/* The first row whose label is not less. */
static label_counts *place_of(const label_table *table, double label)
{
    size_t low = 0, high = table->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (table->rows[middle].label < label)
            low = middle + 1;
        else
            high = middle;
    }
    return table->rows + low;
}

static bool holds(const label_table *table, const label_counts *row, double label)
{
    return row < table->rows + table->count && row->label == label;
}

vxk_status labels_list(vxk_context *ctx, const char *path, const vxk_image *fixed,
                       label_table *table)
{
    vxk_status st = VXK_ERR_MEMORY;
    label_pixels pixels = {0};
    *table = (label_table){.rows = calloc(MOST_LABELS, sizeof *table->rows)};
    if (!table->rows) {
        vxk_set_error("out of host memory for the labels");
        goto done;
    }
    TRY(take_pixels(ctx, fixed, fixed, NULL, &pixels));
    st = VXK_ERR_DATA;
    for (int64_t i = 0; i < pixels.count; i++) {
        const double label = ((const double *)pixels.mapping.pixels)[i];
        if (label == 0 || !isfinite(label))
            continue;
        label_counts *row = place_of(table, label);
        if (!holds(table, row, label)) {
            if (table->count == MOST_LABELS || label != floor(label)) {
                vxk_set_error("%s does not hold labels: at most %d different whole numbers", path,
                              MOST_LABELS);
                goto done;
            }
            memmove(row + 1, row, (size_t)(table->rows + table->count++ - row) * sizeof *row);
            *row = (label_counts){.label = label};
        }
        row->in_fixed++;
    }
    if (table->count)
        st = VXK_OK;
    else
        vxk_set_error("%s holds no label but 0", path);
done:
    free_pixels(&pixels);
    return st;
}

vxk_status labels_compare(vxk_context *ctx, const vxk_image *fixed, const vxk_image *moving,
                          const vxk_field *field, label_table *table)
{
    vxk_status st;
    label_pixels own = {0}, moved = {0};
    const bool after = field != NULL;
    TRY(take_pixels(ctx, fixed, fixed, NULL, &own));
    TRY(take_pixels(ctx, moving, fixed, field, &moved));
    for (int64_t i = 0; i < own.count; i++) {
        const double label = ((const double *)moved.mapping.pixels)[i];
        label_counts *row = label == 0 ? NULL : place_of(table, label);
        if (row && holds(table, row, label)) {
            row->in_moving[after]++;
            row->in_both[after] += label == ((const double *)own.mapping.pixels)[i];
        }
    }
done:
    free_pixels(&own);
    free_pixels(&moved);
    return st;
}

double labels_dice(const label_counts *counts, bool after)
{
    return 2 * (double)counts->in_both[after] /
           (double)(counts->in_fixed + counts->in_moving[after]);
}

double labels_mean_dice(const label_table *table, bool after)
{
    double sum = 0;
    for (size_t i = 0; i < table->count; i++)
        sum += labels_dice(&table->rows[i], after);
    return sum / (double)table->count;
}
