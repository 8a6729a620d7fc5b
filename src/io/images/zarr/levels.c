#include "levels.h"

#include <math.h>

enum {
    COARSEST_LENGTH = 64,
    CHUNK_VOXELS = 1 << 19, /* 1 MiB of 16 bits: little for a viewer, and few files. */
    MOST_CHUNK_DEPTH = 32,
    MOST_LAYER_BYTES = 64 << 20 /* The writer holds one layer of chunks for each level. */
};

/* The depth is even unless it is the whole, so that no pair of slices is split between layers. */
static void choose_chunk(vxki_level *level, size_t voxel_bytes)
{
    const int64_t slice_bytes = level->size[0] * level->size[1] * (int64_t)voxel_bytes;
    int64_t depth = MOST_CHUNK_DEPTH, side = 1;
    while (depth > 2 && depth * slice_bytes > MOST_LAYER_BYTES)
        depth /= 2;
    level->chunk[2] = VXKI_MIN(depth, level->size[2]);
    while (4 * side * side * level->chunk[2] <= CHUNK_VOXELS)
        side *= 2;
    level->chunk[0] = VXKI_MIN(side, level->size[0]);
    level->chunk[1] = VXKI_MIN(side, level->size[1]);
}

/* Thick slices are spared until the other axes have caught up with them. */
static vxki_level next_level(const vxki_level *fine, const double spacing[3])
{
    vxki_level coarse = *fine;
    double finest = INFINITY;
    for (int a = 0; a < 3; a++)
        if (fine->size[a] > 1)
            finest = fmin(finest, spacing[a] * fine->scale[a]);
    for (int a = 0; a < 3; a++) {
        coarse.halved[a] = fine->size[a] > 1 && spacing[a] * fine->scale[a] < 1.5 * finest;
        coarse.size[a] = coarse.halved[a] ? (fine->size[a] + 1) / 2 : fine->size[a];
        coarse.scale[a] *= coarse.halved[a] ? 2 : 1;
    }
    return coarse;
}

int vxki_plan_levels(const vxk_image_desc *desc, vxki_level levels[VXKI_MOST_LEVELS])
{
    levels[0] =
        (vxki_level){.size = {desc->size[0], desc->size[1], desc->size[2]}, .scale = {1, 1, 1}};
    for (int count = 1;; count++) {
        vxki_level *last = &levels[count - 1];
        choose_chunk(last, vxk_type_size((vxk_type)desc->type));
        const vxki_level next = next_level(last, desc->geometry.spacing);
        int64_t longest_halved = 0;
        for (int a = 0; a < 3; a++)
            longest_halved = VXKI_MAX(longest_halved, next.halved[a] ? last->size[a] : 0);
        if (longest_halved <= COARSEST_LENGTH || count == VXKI_MOST_LEVELS)
            return count;
        levels[count] = next;
    }
}

/* Every mean is of eight terms. Where an axis has no pair, a voxel counts twice. */
#define MEANS(name, c_type, sum_type, eighth)                                                      \
    case name: {                                                                                   \
        const c_type *a = rows[0], *b = rows[1], *c = rows[2], *d = rows[3];                       \
        for (int64_t x = 0; x < coarse->size[0]; x++) {                                            \
            const int64_t left = step * x, right = VXKI_MIN(left + step, width) - 1;               \
            const sum_type sum = (sum_type)a[left] + a[right] + b[left] + b[right] + c[left] +     \
                                 c[right] + d[left] + d[right];                                    \
            ((c_type *)row)[x] = (c_type)eighth(sum);                                              \
        }                                                                                          \
        break;                                                                                     \
    }

/* Halves go to the even neighbour, so that coarse levels get no brighter. */
static inline int64_t rounded_eighth(int64_t sum)
{
    return (sum + 3 + (sum >> 3 & 1)) >> 3;
}

static inline double exact_eighth(double sum)
{
    return sum / 8;
}

void vxki_halve_row(const vxki_level *fine, const vxki_level *coarse, vxk_type type,
                    const void *slices, int64_t depth, int64_t y, int64_t z, void *row)
{
    const int64_t width = fine->size[0], height = fine->size[1], step = 1 + coarse->halved[0];
    const void *rows[4];
    for (int i = 0; i < 4; i++) {
        const int64_t from_y = coarse->halved[1] ? VXKI_MIN(2 * y + i % 2, height - 1) : y;
        const int64_t from_z = coarse->halved[2] ? VXKI_MIN(2 * z + i / 2, depth - 1) : z;
        rows[i] = (const char *)slices +
                  (size_t)((from_z * height + from_y) * width) * vxk_type_size(type);
    }
    switch (type) {
        MEANS(VXK_U8, uint8_t, int64_t, rounded_eighth)
        MEANS(VXK_I8, int8_t, int64_t, rounded_eighth)
        MEANS(VXK_U16, uint16_t, int64_t, rounded_eighth)
        MEANS(VXK_I16, int16_t, int64_t, rounded_eighth)
        MEANS(VXK_U32, uint32_t, int64_t, rounded_eighth)
        MEANS(VXK_I32, int32_t, int64_t, rounded_eighth)
        MEANS(VXK_F32, float, double, exact_eighth)
        MEANS(VXK_F64, double, double, exact_eighth)
    default:
        break;
    }
}
