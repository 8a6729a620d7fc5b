/* The most device memory that a deformable registration holds at once, found before it starts. */
#include "memory.h"

#include "common/coherence/residence.h"
#include "common/runtime/pool.h"
#include "objective.h"
#include "stages.h"

enum {
    MIB = 1 << 20,
    LINEAR_BINS_ACROSS = 256, /* At least, in its finest feature map. */
    LINEAR_BYTES_OF_BIN = 32, /* With the coarser maps. */
    TABLE_BYTES = 2 * MIB     /* Surveys, taps and partial sums. */
};

static uint64_t float_bytes(const vxk_image *image)
{
    return (uint64_t)vxki_voxels(image) * sizeof(float);
}

/* An estimate, since the linear stage bins by the size of the data, which is not yet known. */
static uint64_t linear_bytes(const vxk_image *image, const vxk_image *mask, double size)
{
    double bins = 1;
    for (int a = 0; a < 3; a++) {
        const double factor = floor(size / LINEAR_BINS_ACROSS / image->geometry.spacing[a]);
        bins *= ceil((double)vxki_size(image)[a] / fmax(factor, 1));
    }
    return (uint64_t)bins * LINEAR_BYTES_OF_BIN + (mask ? float_bytes(image) : 0);
}

static uint64_t level_bytes(const vxk_image *fixed, const vxk_image *moving,
                            const vxki_recipe *recipe, const vxki_level *level)
{
    const int of_optimiser = 3 + 3 + 4 + 3; /* Displacements, gradient, moments and steps. */
    return vxki_node_array_bytes(&level->lattice, of_optimiser) +
           vxki_objective_bytes(fixed, moving, recipe->uses_descriptors, level);
}

static uint64_t peak_bytes(const vxk_image *fixed, const vxk_image *moving,
                           const vxk_deformable_opts *opts, const vxki_recipe *recipe,
                           const vxki_schedule *schedule)
{
    const vxki_level *first = &schedule->levels[0], *last = &schedule->levels[schedule->count - 1];
    const uint64_t scaled = float_bytes(fixed) + float_bytes(moving);
    /* Placed masks, or the two passes of a shrink, take no more than the scaled images again. */
    uint64_t beside_scaled = 2 * VXKI_MAX(float_bytes(fixed), float_bytes(moving));
    const uint64_t of_verdict = vxki_objective_bytes(fixed, moving, true, first);
    const uint64_t of_search = recipe->searches ? vxki_search_shifts_bytes(first) : 0;
    beside_scaled = VXKI_MAX(beside_scaled, of_verdict + of_search);
    beside_scaled = VXKI_MAX(beside_scaled, level_bytes(fixed, moving, recipe, last));
    const uint64_t field_and_jacobian = 4 * float_bytes(fixed);
    const double size = fmin(schedule->size, vxki_mean_extent(moving));
    const uint64_t of_linear = opts->linear == VXK_LINEAR_NONE
                                   ? 0
                                   : linear_bytes(fixed, opts->fixed_mask, size) +
                                         linear_bytes(moving, opts->moving_mask, size);
    return VXKI_MAX(VXKI_MAX(scaled + beside_scaled, field_and_jacobian), of_linear) +
           vxki_node_array_bytes(&last->lattice, 3) + TABLE_BYTES;
}

vxk_status vxki_check_deformable_fits(vxk_context *ctx, const vxk_image *fixed,
                                      const vxk_image *moving, const vxk_deformable_opts *opts,
                                      const vxki_recipe *recipe, const vxki_schedule *schedule)
{
    vxk_status st;
    const vxki_level *last = &schedule->levels[schedule->count - 1];
    const int *n = last->grid.size;
    const uint64_t largest = vxki_objective_largest_array(fixed, recipe->uses_descriptors, last);
    VXKI_REQUIRE(largest / (3 * sizeof(float)) < INT32_MAX, VXK_ERR_ARG,
                 "deformable registration: the last level would have %d x %d x %d voxels, which "
                 "with its margins is past the limit of 2^31; raise finest_spacing from %.3g mm",
                 n[0], n[1], n[2], last->side);
    const uint64_t most = vxki_device_of(ctx)->info.max_buffer_bytes;
    VXKI_REQUIRE(largest <= most, VXK_ERR_MEMORY,
                 "deformable registration needs one buffer of %" PRIu64 " MiB, but the device "
                 "allows %" PRIu64 " MiB; raise finest_spacing from %.3g mm, or crop the images",
                 largest / MIB + 1, most / MIB, last->side);

    uint64_t available, needed = peak_bytes(fixed, moving, opts, recipe, schedule);
    const vxk_image *const inputs[] = {fixed, moving, opts->fixed_mask, opts->moving_mask};
    for (size_t i = 0; i < VXKI_COUNT(inputs); i++)
        needed += inputs[i] ? vxki_bytes_to_place(ctx, inputs[i]) : 0;
    VXKI_TRY(vxki_available_bytes(ctx, &available));
    vxk_log(VXK_LOG_INFO, "deformable registration: up to %" PRIu64 " MiB", needed / MIB + 1);
    VXKI_REQUIRE(needed <= available, VXK_ERR_MEMORY,
                 "deformable registration needs %" PRIu64 " MiB of device memory, but %" PRIu64
                 " MiB are available; raise finest_spacing from %.3g mm, or crop the images",
                 needed / MIB + 1, available / MIB, last->side);
done:
    return st;
}
