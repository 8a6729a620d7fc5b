#include "evidence.h"

#include "common/linear.h"
#include "objective.h"

#include <voxkern/arithmetic.h>

/* In voxels: far enough that descriptors are unrelated, near enough to stay in the same tissue. */
static const float WRONG_SHIFT = 5;

static vxk_status count_data(vxk_context *ctx, const vxk_image *image, double *count)
{
    vxk_statistics s = {.struct_size = sizeof s};
    const vxk_status st = vxk_image_statistics(ctx, image, &s);
    *count = (double)s.count;
    return st;
}

vxk_status vxki_measure_overlap(const vxki_pair *pair, const vxki_level *level, double *overlap)
{
    vxk_status st;
    vxk_context *ctx = pair->ctx;
    vxki_volume fixed = {0}, moving = {0};
    vxk_image *both = NULL, *placed = NULL;
    double in_fixed, in_moving, in_both;
    VXKI_TRY(vxki_shrink_pair(pair, level->side, &fixed, &moving));
    vxk_transform to_moving = vxki_grid_to_volume(pair, &level->grid, &pair->linear, &moving);
    VXKI_TRY(vxki_split_phases(ctx, &level->lattice, &fixed, &both));
    VXKI_TRY(vxki_place(ctx, &level->lattice, &moving, &to_moving, 0.5, &placed));
    VXKI_TRY(count_data(ctx, both, &in_fixed));
    VXKI_TRY(count_data(ctx, moving.pixels, &in_moving));
    VXKI_TRY(vxk_add(ctx, both, both, placed));
    VXKI_TRY(count_data(ctx, both, &in_both));
    if (vxki_rank(pair->fixed) == 2)
        to_moving.m[2][2] = 1;
    in_moving /= fabs(vxki_determinant(&to_moving));
    *overlap = in_both > 0 ? fmin(in_both / fmin(in_fixed, in_moving), 1) : 0;
done:
    vxki_volume_free(&fixed);
    vxki_volume_free(&moving);
    vxk_image_release(both);
    vxk_image_release(placed);
    return st;
}

static vxk_status add_mismatches(const vxki_objective *objective, const vxk_image *u,
                                 vxk_image *mismatches, double *sum, double *count)
{
    vxk_status st;
    vxk_statistics s = {.struct_size = sizeof s};
    VXKI_TRY(vxki_compare_descriptors(objective, u, mismatches));
    VXKI_TRY(vxk_image_statistics(objective->pair->ctx, mismatches, &s));
    *sum += s.sum;
    *count += (double)s.count;
done:
    return st;
}

vxk_status vxki_measure_agreement(const vxki_pair *pair, const vxki_level *level,
                                  const vxk_image *u, double *agreement)
{
    vxk_status st;
    vxki_pair described = *pair;
    described.recipe.uses_descriptors = true;
    vxki_objective objective;
    vxk_image *mismatches = NULL;
    double found = 0, found_count = 0, wrong = 0, wrong_count = 0;
    VXKI_TRY(vxki_objective_open(&described, level, &objective));
    VXKI_TRY(vxki_voxel_array(pair->ctx, &level->lattice, 1, true, &mismatches));
    VXKI_TRY(add_mismatches(&objective, u, mismatches, &found, &found_count));
    /* Along diagonals, since anatomy often runs along an axis. */
    const lookup_plan aligned = objective.lookup;
    for (int turn = 0; turn < 4; turn++) {
        const int signs[3] = {turn & 1, turn >> 1, (turn & 1) ^ (turn >> 1)};
        for (int a = 0; a < vxki_rank(pair->fixed); a++) {
            const float shift = fminf(WRONG_SHIFT, (float)level->grid.size[a] / 4);
            objective.lookup.of_voxel.m[a][3] =
                aligned.of_voxel.m[a][3] + (signs[a] ? shift : -shift);
        }
        VXKI_TRY(add_mismatches(&objective, u, mismatches, &wrong, &wrong_count));
    }
    *agreement = found_count > 0 && wrong > 0 ? 1 - found / found_count / (wrong / wrong_count) : 0;
done:
    vxki_objective_close(&objective);
    vxk_image_release(mismatches);
    return st;
}

vxk_status vxki_measure_jacobian(vxk_context *ctx, const vxk_field *field,
                                 vxk_deformable_result *result)
{
    static const vxki_kernel kernel = VXKI_DEFORMABLE_KERNEL("levels.cl", "take_logarithms");
    vxk_status st;
    vxk_image *jacobian = NULL;
    vxk_statistics s = {.struct_size = sizeof s};
    const bool mirrors = vxki_determinant(&result->linear) < 0;
    VXKI_TRY(vxki_scratch_like(vxk_field_component(field, 0), VXK_F32, &jacobian));
    VXKI_TRY(vxk_field_jacobian(ctx, jacobian, field));
    vxki_range range;
    VXKI_TRY(vxki_find_range(ctx, jacobian, &range));
    result->least_jacobian = mirrors ? -range.max : range.min;
    result->greatest_jacobian = mirrors ? -range.min : range.max;
    const vxki_arg args[] = {vxki_buffer_inout(jacobian), vxki_i32((int32_t)vxki_voxels(jacobian)),
                             vxki_f32(mirrors ? -1.0f : 1.0f)};
    VXKI_TRY(vxki_launch_lanes(ctx, &kernel, LOGARITHM_ROW,
                               vxki_ceil_div(vxki_voxels(jacobian), LOGARITHM_ROW), 1, args,
                               VXKI_COUNT(args)));
    VXKI_TRY(vxk_image_statistics(ctx, jacobian, &s));
    result->folded_voxels = s.non_finite;
    result->log_jacobian_spread = sqrt(s.variance);
done:
    vxk_image_release(jacobian);
    return st;
}
