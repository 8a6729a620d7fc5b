/* Displacements at nodes: their move to another level, the repair of folds, and the final field. */
#include "objective.h"
#include "stages.h"

enum {
    REPAIRS_BETWEEN_CHECKS = 2,
    MOST_REPAIRS = 400
};

/* Nodes are smoothed where a determinant is under the first, until none is under the second. */
static const float REPAIRED_DETERMINANT = 0.1f, SAFE_DETERMINANT = 0.05f;

/* A lone node that folds is wholly smoothed, and its neighbours in part. */
static const float REPAIR_GAIN = 100;

/* From the indices of a grid in the frame to those of the level's nodes. */
static index_map to_nodes(const vxki_level *level, const double first[3], const double spacing[3])
{
    index_map map = {0};
    for (int a = 0; a < 3; a++) {
        map.m[a][a] = (float)(spacing[a] / vxki_node_spacing(level, a));
        map.m[a][3] = (float)((first[a] - level->grid.first[a]) / vxki_node_spacing(level, a));
    }
    return map;
}

vxk_status vxki_regrid(vxk_context *ctx, const vxki_level *from, const vxki_level *to,
                       vxk_image **u)
{
    static const vxki_kernel kernel = VXKI_DEFORMABLE_KERNEL("levels.cl", "regrid_nodes");
    vxk_status st;
    vxk_image *regridded = NULL;
    const double spacing[3] = {vxki_node_spacing(to, 0), vxki_node_spacing(to, 1),
                               vxki_node_spacing(to, 2)};
    const index_map map = to_nodes(from, to->grid.first, spacing);
    VXKI_TRY(vxki_node_array(ctx, &to->lattice, 3, &regridded));
    const vxki_arg args[] = {vxki_buffer_inout(regridded), vxki_struct(&to->lattice),
                             vxki_buffer_in(*u), vxki_struct(&from->lattice), vxki_struct(&map)};
    st = vxki_launch_nodes(ctx, &kernel, &to->lattice, args, VXKI_COUNT(args));
done:
    vxki_replace(u, regridded);
    return st;
}

vxk_status vxki_round_off(vxk_context *ctx, const vxki_level *level, vxk_image **u)
{
    vxk_image *smoothed = NULL;
    vxk_status st = vxki_node_array(ctx, &level->lattice, 3, &smoothed);
    if (st == VXK_OK)
        st = vxki_add_smoothed(ctx, smoothed, *u, &level->lattice, 0, (double[]){1, 1, 1});
    vxki_replace(u, smoothed);
    return st;
}

vxk_status vxki_unfold(vxk_context *ctx, const vxki_level *level, vxk_image **u)
{
    static const vxki_kernel find = VXKI_DEFORMABLE_KERNEL("nodes.cl", "find_folds");
    static const vxki_kernel relax = VXKI_DEFORMABLE_KERNEL("nodes.cl", "relax_folds");
    vxk_status st;
    const lattice *l = &level->lattice;
    const penalty_plan plan = vxki_penalty_plan(level);
    vxk_image *shortfalls = NULL, *relaxed = NULL;
    VXKI_TRY(vxki_node_array(ctx, l, 1, &shortfalls));
    VXKI_TRY(vxki_node_array(ctx, l, 3, &relaxed));
    for (int repairs = 0;; repairs++) {
        const vxki_arg to_find[] = {vxki_buffer_inout(shortfalls), vxki_buffer_in(*u),
                                    vxki_struct(l), vxki_struct(&plan),
                                    vxki_f32(REPAIRED_DETERMINANT)};
        VXKI_TRY(vxki_launch_nodes(ctx, &find, l, to_find, VXKI_COUNT(to_find)));
        if (repairs % REPAIRS_BETWEEN_CHECKS == 0) {
            vxki_range range;
            VXKI_TRY(vxki_find_range(ctx, shortfalls, &range));
            if (range.max <= REPAIRED_DETERMINANT - SAFE_DETERMINANT || repairs >= MOST_REPAIRS) {
                vxk_log(VXK_LOG_INFO, "deformable registration: %d rounds of repair", repairs);
                break;
            }
        }
        const vxki_arg to_relax[] = {vxki_buffer_inout(relaxed), vxki_buffer_in(*u),
                                     vxki_buffer_in(shortfalls), vxki_struct(l),
                                     vxki_f32(REPAIR_GAIN)};
        VXKI_TRY(vxki_launch_nodes(ctx, &relax, l, to_relax, VXKI_COUNT(to_relax)));
        vxk_image *before = *u;
        *u = relaxed;
        relaxed = before;
    }
done:
    vxk_image_release(shortfalls);
    vxk_image_release(relaxed);
    return st;
}

/* A 2-D field has two components, unless it has to leave the world's plane of x and y. */
static int32_t components_needed(const vxk_image *like, const vxk_transform *of_index,
                                 const vxk_transform *of_shift)
{
    const bool stays = of_index->m[2][0] == 0 && of_index->m[2][1] == 0 && of_index->m[2][3] == 0 &&
                       of_shift->m[2][0] == 0 && of_shift->m[2][1] == 0;
    return vxki_rank(like) == 2 && stays ? 2 : 3;
}

vxk_status vxki_whole_field(vxk_context *ctx, const vxk_image *like, const vxk_transform *linear,
                            const vxki_level *level, const vxk_image *u, vxk_field **field)
{
    static const vxki_kernel kernel = VXKI_DEFORMABLE_KERNEL("levels.cl", "write_field");
    const vxk_transform to_world = vxk_geometry_to_transform(&like->geometry);
    vxk_transform of_index = vxk_transform_compose(linear, &to_world), of_shift = {0};
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 4; c++) {
            of_shift.m[r][c] = c < 3 ? of_index.m[r][c] / like->geometry.spacing[c] : 0;
            of_index.m[r][c] -= to_world.m[r][c];
        }
    vxk_image_desc desc = vxk_image_describe(like);
    desc.type = VXK_F32;
    const vxk_status st =
        vxk_field_create(NULL, &desc, components_needed(like, &of_index, &of_shift), field);
    if (st != VXK_OK)
        return st;
    const volume_shape shape = {{(int)desc.size[0], (int)desc.size[1], (int)desc.size[2]},
                                (int)desc.size[0]};
    const index_map maps[3] = {to_nodes(level, (double[3]){0}, like->geometry.spacing),
                               vxki_index_map(&of_index), vxki_index_map(&of_shift)};
    const vxki_arg args[] = {vxki_buffer_out(vxk_field_component(*field, 0)),
                             vxki_buffer_out(vxk_field_component(*field, 1)),
                             vxki_buffer_out(vxk_field_component(*field, 2)),
                             vxki_struct(&shape),
                             vxki_buffer_in(u),
                             vxki_struct(&level->lattice),
                             vxki_struct(&maps[0]),
                             vxki_struct(&maps[1]),
                             vxki_struct(&maps[2])};
    return vxki_launch_lanes(ctx, &kernel, shape.n[0], shape.n[1], shape.n[2], args,
                             VXKI_COUNT(args));
}
