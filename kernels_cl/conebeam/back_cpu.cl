/* What back.cl does, on a CPU. An item sums a row of columns in its cache over all the views,
 * and then the next rows, which need nearly the same pixels. */
#include "conebeam/bend.h"
#include "conebeam/columns.h"

#define VECTORS (CONE_CPU_HEIGHT / 8)

typedef union column {
    float8 vectors[VECTORS + 1]; /* The spare one keeps the columns in different cache sets. */
    float each[CONE_CPU_HEIGHT];
} column;

/* A view as the voxels of one column see it: the matrix's rows at a = 0, and their slopes. */
typedef struct shadow {
    float v, u, w, v_per_a, u_per_a, w_per_a;
    float v_range, u_range;
    VXK_GLOBAL const float *pixels; /* At place (0, 0), or null. */
    int pitch;
    VXK_GLOBAL const cone_bend *bend;
} shadow;

/* 1 on the detector, and falling to 0 over the pixel beyond its edge. */
VXK_FN float8 coverage(float8 place, float range)
{
    const float8 rising = place + (1 - CONE_LEAD), falling = range - place;
    return bounded8(rising < falling ? rising : falling, 0, 1);
}

/* The column falls between two columns of the detector, at evenly spaced places. */
VXK_FN void add_upright(column *sums, column *seen, int vectors, float a0, shadow s, bool by_depth)
{
    const float per_w = 1 / s.w, weight = by_depth ? per_w * per_w : 1;
    if (IS_CURVED(*s.bend)) {
        const mapped_column bent = curved_place(s.bend, s.u * per_w, s.v_range, s.u_range);
        s.u = bent.u * s.w;
        s.v = s.v * bent.scale + bent.shift * s.w;
        s.v_per_a *= bent.scale;
    }
    const float u = bounded(s.u * per_w * s.u_range, 0, s.u_range);
    if (u <= CONE_LEAD - 1 || u >= s.u_range)
        return;
    const float far_weight = weight * (u - (float)(int)u), near_weight = weight - far_weight;
    const float v = s.v * per_w * s.v_range, spacing = s.v_per_a * per_w * s.v_range;
    const float8 across = coverage(u, s.u_range);
    const bool close = fabs(spacing) <= WINDOW_SPACING;
    VXK_GLOBAL const float *near = s.pixels + (long)(int)u * s.pitch;
    float8 a = a0 + EIGHT_LANES;
    for (int i = 0; i < vectors; i++, a += 8) {
        const float8 places = bounded8(spacing * a + v, 0, s.v_range);
        if (!SART || s.pixels)
            sums->vectors[i] +=
                columns_sample(near, near + s.pitch, near_weight, far_weight, places, close);
        if (SART)
            seen->vectors[i] += across * coverage(places, s.v_range);
    }
}

/* Each voxel falls anywhere, and gathers its four pixels. */
VXK_FN void add_tilted(column *sums, column *seen, int vectors, float a0, shadow s, bool by_depth)
{
    float8 a = a0 + EIGHT_LANES;
    for (int i = 0; i < vectors; i++, a += 8) {
        const float8 per_w = 1 / (s.w_per_a * a + s.w);
        float8 u = (s.u_per_a * a + s.u) * per_w, v = (s.v_per_a * a + s.v) * per_w;
        for (int lane = 0; lane < 8 && IS_CURVED(*s.bend); lane++) {
            const mapped_column bent = curved_place(s.bend, u[lane], s.v_range, s.u_range);
            u[lane] = bent.u;
            v[lane] = v[lane] * bent.scale + bent.shift;
        }
        u = bounded8(u * s.u_range, 0, s.u_range);
        v = bounded8(v * s.v_range, 0, s.v_range);
        if (SART)
            seen->vectors[i] += coverage(u, s.u_range) * coverage(v, s.v_range);
        if (SART && !s.pixels)
            continue;
        const int8 across = __builtin_convertvector(u, int8), up = __builtin_convertvector(v, int8);
        const float8 u_fraction = u - __builtin_convertvector(across, float8);
        const float8 v_fraction = v - __builtin_convertvector(up, float8);
        const int8 index = across * s.pitch + up;
        const float8 near = columns_gather(s.pixels, index, v_fraction);
        const float8 far = columns_gather(s.pixels + s.pitch, index, v_fraction);
        sums->vectors[i] += (by_depth ? per_w * per_w : 1) * (u_fraction * (far - near) + near);
    }
}

VXK_FN float row_at(VXK_GLOBAL const float *row, int b_term, float b, float c)
{
    return row[b_term] * b + (row[2] * c + row[3]);
}

VXK_FN void begin_sums(column *sums, column *seen, int height, int width,
                       VXK_GLOBAL const float *prior, cone_box box)
{
    for (int j = 0; j < width; j++)
        for (int i = 0; 8 * i < height; i++)
            sums[j].vectors[i] = seen[j * SART].vectors[i] = 0;
    for (int i = 0; prior && i < height; i++)
        for (int j = 0; j < width; j++)
            sums[j].each[i] = prior[i * box.step[0] + j * box.step[1]];
}

VXK_FN void store_sums(VXK_GLOBAL float *out, cone_box box, const column *sums, int height,
                       int width)
{
    for (int i = 0; i < height; i++)
        for (int j = 0; j < width; j++)
            out[i * box.step[0] + j * box.step[1]] = sums[j].each[i];
}

/* SART's volume has step[0] = 1. */
VXK_FN void update_column(VXK_GLOBAL float *out, const column *sums, const column *seen, int height,
                          float least)
{
    VXK_STREAM
    for (int i = 0; i < height; i++) {
        const float value = out[i] + sums->each[i] / (seen->each[i] > 1 ? seen->each[i] : 1);
        out[i] = value > least ? value : least;
    }
}

VXK_KERNEL_SIZED(1, 1, 1)
void cone_back(VXK_GLOBAL float *dst, cone_box dst_box, VXK_GLOBAL const float *prior,
               cone_box prior_box, VXK_GLOBAL const float *views, cone_box views_box,
               VXK_GLOBAL const cone_matrix *matrices, int first, cone_back_plan plan)
{
    const int b0 = vxk_group_id(0) * CONE_CPU_WIDTH, c0 = vxk_group_id(1) * CONE_CPU_DEPTH;
    const int a0 = vxk_group_id(2) * CONE_CPU_HEIGHT;
    const int height = min(dst_box.size[0] - a0, CONE_CPU_HEIGHT), vectors = (height + 7) / 8;
    const int width = min(dst_box.size[1] - b0, CONE_CPU_WIDTH);
    const float at_a = plan.corner[0] + (float)a0;
    const int a_term = plan.swapped, b_term = !plan.swapped; /* Of the matrices' rows. */
    /* Only SART counts the views that see a voxel. Without it, `j * SART` is always 0. */
    column sums[CONE_CPU_WIDTH], seen[SART ? CONE_CPU_WIDTH : 1];
    shadow s = {.v_range = (float)(views_box.size[0] + CONE_LEAD),
                .u_range = (float)(views_box.size[1] + CONE_LEAD),
                .pitch = (int)views_box.step[1]};

    for (int c = c0; c < min(c0 + CONE_CPU_DEPTH, dst_box.size[2]); c++) {
        begin_sums(sums, seen, height, width, prior ? prior + box_index(prior_box, a0, b0, c) : 0,
                   prior_box);
        for (int view = 0; view < plan.count; view++) {
            VXK_GLOBAL const cone_matrix *m = matrices + first + view;
            s.pixels = views ? views + box_index(views_box, -CONE_LEAD, -CONE_LEAD, view) : 0;
            s.v_per_a = m->v[a_term], s.u_per_a = m->u[a_term], s.w_per_a = m->w[a_term];
            s.bend = &m->bend;
            for (int j = 0; j < width; j++) {
                const float at_b = plan.corner[1] + (float)(b0 + j);
                const float at_c = plan.corner[2] + (float)c;
                s.v = row_at(m->v, b_term, at_b, at_c);
                s.u = row_at(m->u, b_term, at_b, at_c);
                s.w = row_at(m->w, b_term, at_b, at_c);
                if (plan.upright)
                    add_upright(sums + j, seen + j * SART, vectors, at_a, s, plan.by_depth);
                else
                    add_tilted(sums + j, seen + j * SART, vectors, at_a, s, plan.by_depth);
            }
        }
        for (int j = 0; SART && j < width; j++)
            update_column(dst + box_index(dst_box, a0, b0 + j, c), sums + j, seen + j, height,
                          plan.positive ? 0 : -INFINITY);
        if (!SART)
            store_sums(dst + box_index(dst_box, a0, b0, c), dst_box, sums, height, width);
    }
}
