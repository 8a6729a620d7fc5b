/* The public measures, at every voxel and in floats. The registration has faster forms of its own,
 * which take correlations at nodes only and keep descriptors in bytes. */
#include "common/ops/pixels/pairing.h"
#include "kernels_cl/deformable/measures.h"

#include <float.h>
#include <voxkern/arithmetic.h>
#include <voxkern/filter.h>
#include <voxkern/reduce.h>
#include <voxkern/similarity.h>

enum {
    DEFAULT_DISTANCE = 2,
    MOST_DISTANCE = 64,
    PRODUCTS = 6,
    TERMS = 3
};

static const double CORRELATION_SIGMA = 1, DESCRIPTOR_SIGMA = 0.5;

/* The images are our own dense floats, scaled to run from -0.5 to 0.5. */
typedef struct measure {
    const char *caller;
    vxk_context *ctx;
    vxk_similarity_opts opts;
    vxk_gaussian_opts window;
    vxk_image *fixed, *moving, *mask, *map, *derivative;
    double moving_gain;
} measure;

static void close_measure(measure *m)
{
    vxk_image_release(m->fixed);
    vxk_image_release(m->moving);
    vxk_image_release(m->mask);
    vxk_image_release(m->map);
    vxk_image_release(m->derivative);
}

static vxk_status load_options(measure *m, const vxk_similarity_opts *opts, double sigma,
                               vxk_border border)
{
    vxk_status st;
    vxk_similarity_opts *o = &m->opts;
    VXKI_TRY(vxki_opts_load(o, sizeof *o, opts));
    o->distance = o->distance ? o->distance : DEFAULT_DISTANCE;
    VXKI_REQUIRE(o->distance >= 1 && o->distance <= MOST_DISTANCE, VXK_ERR_ARG,
                 "%s: distance is %d; use from 1 to %d voxels", m->caller, o->distance,
                 MOST_DISTANCE);
    m->window = (vxk_gaussian_opts){.struct_size = sizeof m->window, .border = (int32_t)border};
    const bool is_default = o->sigma[0] == 0 && o->sigma[1] == 0 && o->sigma[2] == 0;
    for (int a = 0; a < 3; a++)
        m->window.sigma[a] = is_default ? sigma : o->sigma[a];
done:
    return st;
}

static vxk_status check_output(const measure *m, const char *role, const vxk_image *output,
                               const vxk_image *like)
{
    const vxk_status st = vxki_check_type(m->caller, role, output, VXK_F32);
    return st == VXK_OK ? vxki_check_same_size(m->caller, role, output, "src", like) : st;
}

static vxk_status scale_input(const measure *m, const vxk_image *image, const double given[2],
                              vxk_image **scaled, double *gain)
{
    vxk_status st;
    vxki_range range = {.min = given[0], .max = given[1]};
    if (given[0] == 0 && given[1] == 0)
        VXKI_TRY(vxki_find_range(m->ctx, image, &range));
    else
        VXKI_REQUIRE(range.min < range.max && isfinite(range.max - range.min), VXK_ERR_ARG,
                     "%s: a range runs from %g to %g; use two finite values, the lesser first",
                     m->caller, range.min, range.max);
    VXKI_REQUIRE(range.min <= range.max, VXK_ERR_DATA, "%s: an image has no finite voxel",
                 m->caller);
    *gain = range.max - range.min > FLT_MIN ? 1 / (range.max - range.min) : 1;
    VXKI_TRY(vxki_scratch_like(image, VXK_F32, scaled));
    st = vxk_scale(m->ctx, *scaled, image, *gain, -*gain * (range.min + range.max) / 2);
done:
    return st;
}

static vxk_status open_pair(measure *m, const vxk_image *fixed, const vxk_image *moving)
{
    vxk_status st;
    const vxk_similarity_opts *o = &m->opts;
    double fixed_gain;
    VXKI_TRY(vxki_check_image(m->caller, m->ctx, "fixed", fixed));
    VXKI_TRY(vxki_check_image(m->caller, m->ctx, "moving", moving));
    VXKI_TRY(vxki_check_pairing(m->caller, "moving", moving, "fixed", fixed));
    if (o->map)
        VXKI_TRY(check_output(m, "the map", o->map, fixed));
    if (o->derivative)
        VXKI_TRY(check_output(m, "the derivative", o->derivative, fixed));
    VXKI_REQUIRE(!o->map || !o->derivative || !vxki_images_overlap(o->map, o->derivative),
                 VXK_ERR_ARG, "%s: the map and the derivative overlap", m->caller);
    if (o->mask) {
        VXKI_TRY(vxki_check_pairing(m->caller, "the mask", o->mask, "fixed", fixed));
        VXKI_TRY(vxki_scratch_like(fixed, VXK_F32, &m->mask));
        VXKI_TRY(vxk_copy(m->ctx, m->mask, o->mask));
    }
    VXKI_TRY(scale_input(m, fixed, o->fixed_range, &m->fixed, &fixed_gain));
    VXKI_TRY(scale_input(m, moving, o->moving_range, &m->moving, &m->moving_gain));
    VXKI_TRY(vxki_scratch_like(fixed, VXK_F32, &m->map));
    st = vxki_scratch_like(fixed, VXK_F32, &m->derivative);
done:
    return st;
}

static vxk_status deliver(const measure *m, double *sum)
{
    vxk_status st = VXK_OK;
    const vxk_reduce_opts terms_only = {.struct_size = sizeof terms_only, .finite_only = 1};
    if (m->opts.map)
        VXKI_TRY(vxk_copy(m->ctx, m->opts.map, m->map));
    if (m->opts.derivative)
        VXKI_TRY(vxk_scale(m->ctx, m->opts.derivative, m->derivative, m->moving_gain, 0));
    if (sum)
        VXKI_TRY(vxk_sum(m->ctx, m->map, &terms_only, sum));
done:
    return st;
}

static vxk_status launch(const measure *m, const char *name, const vxki_arg *args, size_t count)
{
    const vxki_kernel kernel = {.file = "deformable/similarity.cl", .name = name};
    return vxki_launch_over(m->ctx, &kernel, m->fixed, args, count);
}

static vxk_status make_planes(const measure *m, int count, vxk_image **planes)
{
    const int64_t *n = vxki_size(m->fixed);
    return vxki_scratch(VXK_F32, n[0], n[1], n[2] * count, planes);
}

static vxk_status view_plane(const measure *m, const vxk_image *planes, int i, vxk_image **plane)
{
    const int64_t *n = vxki_size(m->fixed);
    return vxk_image_crop(planes, (int64_t[]){0, 0, i * n[2]}, n, plane);
}

/* Both borders make the blur its own transpose. */
static vxk_status blur_planes(const measure *m, vxk_image *planes, int count)
{
    vxk_status st = VXK_OK;
    for (int i = 0; i < count && st == VXK_OK; i++) {
        vxk_image *plane = NULL;
        st = view_plane(m, planes, i, &plane);
        if (st == VXK_OK)
            st = vxk_gaussian(m->ctx, plane, plane, &m->window);
        vxk_image_release(plane);
    }
    return st;
}

vxk_status vxk_local_correlation(vxk_context *ctx, const vxk_image *fixed, const vxk_image *moving,
                                 const vxk_similarity_opts *opts, double *sum)
{
    vxk_status st;
    measure m = {.caller = "vxk_local_correlation", .ctx = ctx};
    vxk_image *planes = NULL;
    VXKI_TRY(load_options(&m, opts, CORRELATION_SIGMA, VXK_BORDER_CONSTANT));
    VXKI_TRY(open_pair(&m, fixed, moving));
    VXKI_TRY(make_planes(&m, PRODUCTS, &planes));
    const vxki_arg products[] = {vxki_buffer_out(planes), vxki_inout(m.fixed),
                                 vxki_buffer_in(m.moving), vxki_buffer_in(m.mask)};
    VXKI_TRY(launch(&m, "correlation_products", products, VXKI_COUNT(products)));
    VXKI_TRY(blur_planes(&m, planes, PRODUCTS));
    const vxki_arg terms[] = {vxki_out(m.map), vxki_buffer_inout(planes), vxki_buffer_in(m.fixed)};
    VXKI_TRY(launch(&m, "correlation_terms", terms, VXKI_COUNT(terms)));
    if (m.opts.derivative) {
        VXKI_TRY(blur_planes(&m, planes, TERMS));
        const vxki_arg args[] = {vxki_out(m.derivative), vxki_buffer_in(planes),
                                 vxki_buffer_in(m.fixed), vxki_buffer_in(m.moving)};
        VXKI_TRY(launch(&m, "correlation_derivative", args, VXKI_COUNT(args)));
    }
    st = deliver(&m, sum);
done:
    vxk_image_release(planes);
    close_measure(&m);
    return st;
}

static vxk_status blurred_distances(const measure *m, const vxk_image *image, vxk_image **planes)
{
    vxk_status st;
    VXKI_TRY(make_planes(m, PAIR_COUNT, planes));
    const vxki_arg args[] = {vxki_buffer_out(*planes), vxki_in(image), vxki_i32(m->opts.distance)};
    VXKI_TRY(launch(m, "pair_distances", args, VXKI_COUNT(args)));
    st = blur_planes(m, *planes, PAIR_COUNT);
done:
    return st;
}

static vxk_status check_descriptors(const measure *m, vxk_image *const *descriptors,
                                    const vxk_image *image)
{
    vxk_status st;
    VXKI_TRY(vxki_check_image(m->caller, m->ctx, "the image", image));
    for (int i = 0; i < PAIR_COUNT; i++) {
        VXKI_REQUIRE(descriptors && descriptors[i], VXK_ERR_ARG, "%s: descriptor %d is NULL",
                     m->caller, i);
        VXKI_TRY(check_output(m, "a descriptor", descriptors[i], image));
        for (int k = 0; k < i; k++)
            VXKI_REQUIRE(!vxki_images_overlap(descriptors[k], descriptors[i]), VXK_ERR_ARG,
                         "%s: descriptors %d and %d overlap", m->caller, k, i);
    }
done:
    return st;
}

vxk_status vxk_self_similarity(vxk_context *ctx,
                               vxk_image *const descriptors[VXK_DESCRIPTOR_CHANNELS],
                               const vxk_image *image, const vxk_similarity_opts *opts)
{
    vxk_status st;
    measure m = {.caller = "vxk_self_similarity", .ctx = ctx};
    vxk_image *planes = NULL;
    double gain;
    VXKI_TRY(load_options(&m, opts, DESCRIPTOR_SIGMA, VXK_BORDER_REFLECT));
    VXKI_TRY(check_descriptors(&m, descriptors, image));
    VXKI_TRY(scale_input(&m, image, m.opts.fixed_range, &m.fixed, &gain));
    VXKI_TRY(blurred_distances(&m, m.fixed, &planes));
    const vxki_arg args[] = {vxki_buffer_inout(planes), vxki_in(m.fixed)};
    VXKI_TRY(launch(&m, "describe_distances", args, VXKI_COUNT(args)));
    for (int i = 0; i < PAIR_COUNT && st == VXK_OK; i++) {
        vxk_image *plane = NULL;
        st = view_plane(&m, planes, i, &plane);
        if (st == VXK_OK)
            st = vxk_copy(ctx, descriptors[i], plane);
        vxk_image_release(plane);
    }
done:
    vxk_image_release(planes);
    close_measure(&m);
    return st;
}

vxk_status vxk_descriptor_distance(vxk_context *ctx, const vxk_image *fixed,
                                   const vxk_image *moving, const vxk_similarity_opts *opts,
                                   double *sum)
{
    vxk_status st;
    measure m = {.caller = "vxk_descriptor_distance", .ctx = ctx};
    vxk_image *of_fixed = NULL, *of_moving = NULL;
    VXKI_TRY(load_options(&m, opts, DESCRIPTOR_SIGMA, VXK_BORDER_REFLECT));
    VXKI_TRY(open_pair(&m, fixed, moving));
    VXKI_TRY(blurred_distances(&m, m.fixed, &of_fixed));
    VXKI_TRY(blurred_distances(&m, m.moving, &of_moving));
    const vxki_arg compared[] = {vxki_out(m.map), vxki_buffer_in(of_fixed),
                                 vxki_buffer_inout(of_moving), vxki_buffer_in(m.mask)};
    VXKI_TRY(launch(&m, "compare_distances", compared, VXKI_COUNT(compared)));
    if (m.opts.derivative) {
        VXKI_TRY(blur_planes(&m, of_moving, PAIR_COUNT));
        const vxki_arg args[] = {vxki_out(m.derivative), vxki_buffer_in(of_moving),
                                 vxki_buffer_in(m.moving), vxki_i32(m.opts.distance)};
        VXKI_TRY(launch(&m, "distance_derivative", args, VXKI_COUNT(args)));
    }
    st = deliver(&m, sum);
done:
    vxk_image_release(of_fixed);
    vxk_image_release(of_moving);
    close_measure(&m);
    return st;
}
