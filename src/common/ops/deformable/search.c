/* The discrete search: every node tries every shift, and the nodes then agree step by step. It
 * finds the sliding motion that a pyramid alone loses. */
#include "stages.h"

enum {
    SHIFTS = 2 * SEARCH_RADIUS + 1,
    SHIFTS_IN_PLANE = SHIFTS * DEFORM_VECTOR
};

static const double COST_SIGMA = 1.5; /* In sides of the level's voxels. */

/* That of a poor match, so that leaving the moving image is neither sought nor forbidden. */
static const float COST_WITHOUT_DATA = 1.5f;

/* How hard each round pulls a node's choice towards its neighbours', per squared voxel. */
static const float COUPLINGS[] = {0.001f, 0.003f, 0.01f, 0.03f, 0.1f, 0.3f, 1};

static int radius_along_z(const vxki_level *level)
{
    return level->grid.size[2] > 1 ? SEARCH_RADIUS : 0;
}

/* The size of one plane of shifts after the axes before `axis` are reduced to nodes. */
static int64_t places_before(const lattice *l, int axis)
{
    int64_t count = 1;
    for (int a = 0; a < 3; a++)
        count *= a < axis ? l->nodes[a] : l->voxels[a];
    return count;
}

uint64_t vxki_search_shifts_bytes(const vxki_level *level)
{
    const lattice *l = &level->lattice;
    int64_t places = (2 * radius_along_z(level) + 2) * vxki_product(l->nodes);
    for (int a = 0; a < 3; a++)
        places += places_before(l, a);
    return (uint64_t)places * SHIFTS_IN_PLANE * sizeof(float);
}

static vxk_status describe_both(const vxki_pair *pair, const vxki_level *level,
                                vxki_volume descriptors[2])
{
    vxk_status st;
    vxki_volume fixed = {0}, moving = {0};
    vxki_sampling padded =
        vxki_padded(&level->grid, (int[]){SEARCH_RADIUS, SEARCH_RADIUS, radius_along_z(level)});
    padded.size[0] += DEFORM_VECTOR - SHIFTS;
    VXKI_TRY(vxki_shrink_pair(pair, level->side, &fixed, &moving));
    VXKI_TRY(vxki_describe(pair, &fixed, NULL, &level->grid, level->side, &descriptors[0]));
    st = vxki_describe(pair, &moving, &pair->linear, &padded, level->side, &descriptors[1]);
done:
    vxki_volume_free(&fixed);
    vxki_volume_free(&moving);
    return st;
}

/* One shift along z at a time, since the costs of all voxels would take eight times the memory. */
static vxk_status fill_costs(const vxki_pair *pair, const vxki_level *level, vxk_image *costs)
{
    static const vxki_kernel kernel = VXKI_DEFORMABLE_KERNEL("search.cl", "compare_shifts");
    vxk_status st;
    vxk_context *ctx = pair->ctx;
    const lattice *l = &level->lattice;
    vxki_volume descriptors[2] = {0};
    vxki_axis_table tables[3] = {0};
    vxk_image *passes[3] = {NULL, NULL, NULL};
    VXKI_TRY(describe_both(pair, level, descriptors));
    for (int a = 0; a < 3; a++) {
        const vxki_axis_pass pass = {.from = l->voxels[a],
                                     .to = l->nodes[a],
                                     .step = l->stride[a],
                                     .sigma = COST_SIGMA * level->side / level->grid.spacing[a]};
        VXKI_TRY(vxki_axis_table_create(ctx, pass, &tables[a]));
        VXKI_TRY(vxki_scratch(VXK_F32, SHIFTS_IN_PLANE, places_before(l, a), 1, &passes[a]));
    }
    for (int shift = 0; shift <= 2 * radius_along_z(level); shift++) {
        const vxki_arg args[] = {
            vxki_buffer_out(passes[0]),         vxki_buffer_in(descriptors[0].pixels),
            vxki_struct(&descriptors[0].shape), vxki_buffer_in(descriptors[1].pixels),
            vxki_struct(&descriptors[1].shape), vxki_i32(shift)};
        VXKI_TRY(vxki_launch_lanes(ctx, &kernel, SHIFTS_IN_PLANE,
                                   (int64_t)l->voxels[0] * l->voxels[1], l->voxels[2], args,
                                   VXKI_COUNT(args)));
        const int row = SHIFTS_IN_PLANE * l->nodes[0], slice = row * l->nodes[1];
        VXKI_TRY(vxki_shrink_axis(ctx, passes[1], 0, passes[0], &tables[0], SHIFTS_IN_PLANE,
                                  l->voxels[1] * l->voxels[2]));
        VXKI_TRY(vxki_shrink_axis(ctx, passes[2], 0, passes[1], &tables[1], row, l->voxels[2]));
        VXKI_TRY(vxki_shrink_axis(ctx, costs, (int64_t)shift * slice * l->nodes[2], passes[2],
                                  &tables[2], slice, 1));
    }
done:
    for (int a = 0; a < 3; a++) {
        vxk_image_release(tables[a].rows);
        vxk_image_release(passes[a]);
    }
    vxki_volume_free(&descriptors[0]);
    vxki_volume_free(&descriptors[1]);
    return st;
}

static vxk_status choose(vxk_context *ctx, const vxki_level *level, const vxk_image *costs,
                         float coupling, vxk_image *bests, vxk_image *shifts)
{
    static const vxki_kernel in_columns = VXKI_DEFORMABLE_KERNEL("search.cl", "best_in_columns");
    static const vxki_kernel of_columns = VXKI_DEFORMABLE_KERNEL("search.cl", "choose_shifts");
    const lattice *l = &level->lattice;
    const vxki_arg radius = vxki_i32(radius_along_z(level));
    const vxki_arg first[] = {vxki_buffer_out(bests),
                              vxki_buffer_in(costs),
                              vxki_buffer_in(shifts),
                              vxki_struct(l),
                              radius,
                              vxki_f32(coupling),
                              vxki_f32(COST_WITHOUT_DATA)};
    const vxk_status st =
        vxki_launch_lanes(ctx, &in_columns, DEFORM_VECTOR, (int64_t)l->nodes[0] * l->nodes[1],
                          l->nodes[2], first, VXKI_COUNT(first));
    if (st != VXK_OK)
        return st;
    const vxki_arg second[] = {vxki_buffer_inout(shifts), vxki_buffer_in(bests), vxki_struct(l),
                               radius};
    return vxki_launch_lanes(ctx, &of_columns, l->nodes[0], l->nodes[1], l->nodes[2], second,
                             VXKI_COUNT(second));
}

vxk_status vxki_search_shifts(const vxki_pair *pair, const vxki_level *level, vxk_image *u)
{
    static const double ones[3] = {1, 1, 1};
    vxk_status st;
    vxk_context *ctx = pair->ctx;
    const lattice *l = &level->lattice;
    vxk_image *costs = NULL, *bests = NULL, *half_smoothed = NULL;
    VXKI_TRY(vxki_scratch(VXK_F32, SHIFTS_IN_PLANE, vxki_product(l->nodes),
                          2 * radius_along_z(level) + 1, &costs));
    VXKI_TRY(fill_costs(pair, level, costs));
    VXKI_TRY(vxki_scratch(VXK_F32, DEFORM_VECTOR, 2, vxki_product(l->nodes), &bests));
    VXKI_TRY(vxki_node_array(ctx, l, 3, &half_smoothed));
    /* `u` counts voxels until the last round. Smoothing twice blurs by one node. */
    for (size_t round = 0; round < VXKI_COUNT(COUPLINGS); round++) {
        const bool is_last = round == VXKI_COUNT(COUPLINGS) - 1;
        VXKI_TRY(choose(ctx, level, costs, COUPLINGS[round], bests, u));
        VXKI_TRY(vxki_add_smoothed(ctx, half_smoothed, u, l, 0, ones));
        VXKI_TRY(
            vxki_add_smoothed(ctx, u, half_smoothed, l, 0, is_last ? level->grid.spacing : ones));
    }
done:
    vxk_image_release(costs);
    vxk_image_release(bests);
    vxk_image_release(half_smoothed);
    return st;
}
