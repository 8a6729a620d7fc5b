#include "operations.h"

#include "common/ops/metric/samples.h"

static vxk_status fill(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    (void)src;
    return vxk_fill(ctx, dst, 1.5);
}

static vxk_status square(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return vxk_multiply(ctx, dst, src, src);
}

/* `between` takes and gives VXK_I32, in place; it may be NULL. */
static vxk_status through_integers(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                   vxk_status (*between)(vxk_context *, vxk_image *))
{
    vxk_status st;
    vxk_image *scaled = NULL, *integers = NULL;
    VXKI_TRY(vxk_image_create_like(ctx, src, VXK_F32, &scaled));
    VXKI_TRY(vxk_image_create_like(ctx, src, VXK_I32, &integers));
    VXKI_TRY(vxk_scale(ctx, scaled, src, 1000, 0));
    VXKI_TRY(vxk_copy(ctx, integers, scaled));
    VXKI_TRY(between ? between(ctx, integers) : VXK_OK);
    st = vxk_copy(ctx, dst, integers);
done:
    vxk_image_release(scaled);
    vxk_image_release(integers);
    return st;
}

static vxk_status convert(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return through_integers(ctx, dst, src, NULL);
}

static vxk_status statistics(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    vxk_statistics s = {.struct_size = sizeof s};
    const vxk_status st = vxk_image_statistics(ctx, src, &s);
    return st == VXK_OK ? vxk_fill(ctx, dst, s.variance + s.max) : st;
}

static vxk_status gaussian(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    const vxk_gaussian_opts o = {.struct_size = sizeof o, .sigma = {1.5, 1, 0.7}};
    return vxk_gaussian(ctx, dst, src, &o);
}

static vxk_status wide_gaussian(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    const vxk_gaussian_opts o = {.struct_size = sizeof o, .sigma = {12, 9, 12}};
    return vxk_gaussian(ctx, dst, src, &o);
}

static vxk_status gradient(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return vxk_gradient(ctx, (vxk_image *[]){NULL, dst, NULL}, src, NULL);
}

static vxk_status prefilter(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return vxk_spline_prefilter(ctx, dst, src, NULL);
}

static vxk_status prefilter_in_double(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    vxk_status st;
    vxk_image *wide = NULL;
    VXKI_TRY(vxk_image_create_like(ctx, src, VXK_F64, &wide));
    VXKI_TRY(vxk_spline_prefilter(ctx, wide, src, NULL));
    st = vxk_copy(ctx, dst, wide);
done:
    vxk_image_release(wide);
    return st;
}

/* The first slice is warped, and the others are copied. */
static vxk_status warp(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    vxk_status st;
    vxk_image *frame = NULL;
    double shifts[4 * 4 * 4];
    for (size_t i = 0; i < VXKI_COUNT(shifts); i++)
        shifts[i] = 0.3 * (double)(i % 5);
    const vxk_shift_field field = {
        .struct_size = sizeof field, .points = {4, 4, 4}, .frames = 2, .x = shifts, .y = shifts};
    const int64_t *size = vxki_size(dst);
    VXKI_TRY(vxk_copy(ctx, dst, src));
    VXKI_TRY(vxk_image_crop(dst, (int64_t[3]){0}, (int64_t[]){size[0], size[1], 1}, &frame));
    st = vxk_warp(ctx, frame, frame, &field, 1, NULL);
done:
    vxk_image_release(frame);
    return st;
}

static vxk_status affine(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    vxk_transform shift = vxk_transform_identity();
    const vxk_image_desc desc = vxk_image_describe(src);
    for (int a = 0; a < 3; a++)
        shift.m[a][3] = desc.size[a] > 1 ? 0.25 : 0;
    return vxk_affine(ctx, dst, src, &shift, NULL);
}

static vxk_status linear_affine(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    const vxk_affine_opts o = {.struct_size = sizeof o, .interpolation = VXK_INTERPOLATE_LINEAR};
    vxk_transform shift = vxk_transform_identity();
    shift.m[1][3] = 0.5;
    return vxk_affine(ctx, dst, src, &shift, &o);
}

/* On the default grid, wherever a crop may lie. */
static vxk_status displace(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    vxk_status st;
    vxk_image *from = NULL, *to = NULL;
    VXKI_TRY(vxk_image_view(src, &(vxk_geometry){0}, &from));
    VXKI_TRY(vxk_image_view(dst, &(vxk_geometry){0}, &to));
    st = vxk_resample_field(ctx, to, from, (const vxk_image *[]){NULL, from, NULL}, NULL, NULL);
done:
    vxk_image_release(from);
    vxk_image_release(to);
    return st;
}

static vxk_status score(vxk_context *ctx, vxk_image *dst, const vxk_image *src, int32_t kind)
{
    vxk_status st;
    vxk_metric *metric = NULL;
    const vxk_metric_opts o = {
        .struct_size = sizeof o, .kind = kind, .sample_count = 300, .fixed_mask = src};
    vxk_transform poses[2] = {vxk_transform_identity(), vxk_transform_identity()};
    double scores[2];
    poses[1].m[0][3] = 0.5;
    VXKI_TRY(vxk_metric_create(ctx, src, src, &o, &metric));
    VXKI_TRY(vxk_metric_evaluate(metric, poses, 2, scores, NULL));
    st = vxk_fill(ctx, dst, scores[0] + scores[1]);
done:
    vxk_metric_release(metric);
    return st;
}

static vxk_status orientation(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return score(ctx, dst, src, VXK_METRIC_ORIENTATION);
}

static vxk_status information(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return score(ctx, dst, src, VXK_METRIC_MI);
}

/* A step of registration, all of which would take too long under Oclgrind. */
static vxk_status find_overlap(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    vxk_status st;
    vxki_metric_input input = {0};
    vxki_features features = {0};
    vxki_eligible found = {0};
    const vxk_transform identity = vxk_transform_identity();
    VXKI_TRY(vxki_metric_input_open(ctx, "the image", src, NULL, VXK_PADDING_ZERO, 0, &input));
    VXKI_TRY(vxki_features_create(ctx, &input, VXK_METRIC_ORIENTATION, 1, false, &features));
    VXKI_TRY(vxki_features_survey(ctx, &features));
    VXKI_TRY(vxki_eligible_find(ctx, &features, 0.5, &features, &identity, &found));
    st = vxk_fill(ctx, dst, (double)found.count);
done:
    vxki_eligible_free(&found);
    vxki_features_free(&features);
    vxki_metric_input_close(&input);
    return st;
}

static vxk_status gaussian_in_blocks(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    const vxk_gaussian_opts o = {.struct_size = sizeof o, .sigma = {1.5, 1, 0.7}};
    const vxk_block_opts blocks = {.struct_size = sizeof blocks, .core_size = {40, 40, 7}};
    const vxk_source source = {.struct_size = sizeof source, .image = src};
    const vxk_sink sink = {.struct_size = sizeof sink, .image = dst};
    return vxk_gaussian_blocks(ctx, &sink, &source, &o, &blocks, NULL);
}

static vxk_status dog(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    const vxk_dog_opts o = {.struct_size = sizeof o, .sigma = {1.8, 1.8, 1.8}};
    return vxk_dog(ctx, dst, src, &o);
}

static vxk_status wide_dog(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    const vxk_dog_opts o = {.struct_size = sizeof o, .sigma = {0, 9, 0}};
    return vxk_dog(ctx, dst, src, &o);
}

static vxk_status fill_with_peak_count(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                       vxk_detect_opts o)
{
    vxk_peaks *found = NULL;
    o.struct_size = sizeof o;
    vxk_status st = vxk_detect(ctx, src, &o, &found);
    if (st == VXK_OK)
        st = vxk_fill(ctx, dst, (double)found->count);
    vxk_peaks_release(found);
    return st;
}

static vxk_status detect(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return fill_with_peak_count(ctx, dst, src, (vxk_detect_opts){.find = VXK_PEAK_BOTH});
}

/* A range too wide for float has the image rescaled first. */
static vxk_status detect_rescaled(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    const vxk_detect_opts o = {.threshold = 1e-33, .range = {0, 1e31}};
    return fill_with_peak_count(ctx, dst, src, o);
}

static vxk_status lowpass9_in_place(vxk_context *ctx, vxk_image *image)
{
    return vxk_lowpass9(ctx, image, image, VXK_LOWPASS_XY);
}

static vxk_status lowpass9(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return through_integers(ctx, dst, src, lowpass9_in_place);
}

/* Leaves the image as it is, but for a corner that takes the pyramid's top. */
static vxk_status inset_pyramid(vxk_context *ctx, vxk_image *image, vxk_pyramid_kind kind)
{
    vxk_status st;
    vxk_image *levels[3] = {0}, *corner = NULL;
    const vxk_pyramid_opts o = {.struct_size = sizeof o, .kind = (int32_t)kind, .first_level = 2};
    VXKI_TRY(vxk_pyramid(ctx, image, 3, &o, levels));
    VXKI_TRY(vxk_image_crop(image, (int64_t[3]){0}, vxki_size(levels[2]), &corner));
    st = vxk_copy(ctx, corner, levels[2]);
done:
    vxk_image_release(levels[2]);
    vxk_image_release(corner);
    return st;
}

static vxk_status inset_integer_pyramid(vxk_context *ctx, vxk_image *image)
{
    return inset_pyramid(ctx, image, VXK_PYRAMID_LOWPASS5);
}

static vxk_status integer_pyramid(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return through_integers(ctx, dst, src, inset_integer_pyramid);
}

static vxk_status gaussian_pyramid(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    const vxk_status st = vxk_copy(ctx, dst, src);
    return st == VXK_OK ? inset_pyramid(ctx, dst, VXK_PYRAMID_GAUSSIAN) : st;
}

typedef vxk_status (*scan_fn)(vxk_context *, vxk_image *, const vxk_image *, const vxk_scan *,
                              const vxk_project_opts *);

/* Both images are centred on the axis, and either may be a stack of views. */
static vxk_status with_scan(vxk_context *ctx, vxk_image *dst, const vxk_image *src, scan_fn run)
{
    vxk_status st;
    vxk_scan *scan = NULL;
    vxk_image *from = NULL, *to = NULL;
    const int64_t *size = vxki_size(src);
    vxk_geometry centred = {0};
    for (int a = 0; a < 3; a++)
        centred.origin[a] = 0.5 * (double)(1 - size[a]);
    const vxk_scan_view first = {.sid = 200, .sdd = 220, .gantry_angle = 3};
    VXKI_TRY(vxk_scan_create_orbit(&first, size[2], 360, NULL, &scan));
    VXKI_TRY(vxk_image_view(src, &centred, &from));
    VXKI_TRY(vxk_image_view(dst, &centred, &to));
    st = run(ctx, to, from, scan, NULL);
done:
    vxk_scan_release(scan);
    vxk_image_release(from);
    vxk_image_release(to);
    return st;
}

static vxk_status run_fdk(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                          const vxk_scan *scan, const vxk_project_opts *unused)
{
    (void)unused;
    return vxk_fdk(ctx, dst, src, scan, NULL);
}

/* Two views are enough, and keep it short. */
static vxk_status run_sart(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                           const vxk_scan *scan, const vxk_project_opts *unused)
{
    (void)unused;
    static const double weights[40] = {1, 0, 0, 1};
    vxk_sart_opts o = {.struct_size = sizeof o, .iterations = 1, .view_weights = weights};
    const vxk_status st = vxk_sart(ctx, dst, src, scan, &o);
    o.matched = 1;
    return st == VXK_OK ? vxk_sart(ctx, dst, dst, scan, &o) : st;
}

#define SCAN_OPERATION(name, run)                                                                  \
    static vxk_status name(vxk_context *ctx, vxk_image *dst, const vxk_image *src)                 \
    {                                                                                              \
        return with_scan(ctx, dst, src, run);                                                      \
    }

SCAN_OPERATION(project, vxk_forward_project)
SCAN_OPERATION(adjoint, vxk_forward_project_adjoint)
SCAN_OPERATION(back_project, vxk_back_project)
SCAN_OPERATION(fdk, run_fdk)
SCAN_OPERATION(sart, run_sart)

static vxk_status line_integrals(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    const vxk_counts_opts o = {.struct_size = sizeof o, .flat = src};
    return vxk_line_integrals(ctx, dst, src, &o);
}

const test_operation test_operations[] = {
    {"fill", fill, true},
    {"copy", vxk_copy, true},
    {"convert", convert, true},
    {"multiply", square, true},
    {"statistics", statistics, false},
    {"gaussian", gaussian, true},
    {"wide gaussian", wide_gaussian, true},
    {"gradient", gradient, true},
    {"prefilter", prefilter, true},
    {"prefilter in double", prefilter_in_double, true},
    {"warp", warp, false},
    {"affine", affine, true},
    {"linear affine", linear_affine, true},
    {"displace", displace, true},
    {"orientation", orientation, false},
    {"mutual information", information, false},
    {"overlap", find_overlap, false},
    {"gaussian in blocks", gaussian_in_blocks, false},
    {"dog", dog, true},
    {"wide dog", wide_dog, true},
    {"detect", detect, false},
    {"detect, rescaled", detect_rescaled, false},
    {"lowpass9", lowpass9, true},
    {"integer pyramid", integer_pyramid, true},
    {"gaussian pyramid", gaussian_pyramid, true},
    {"project", project, false},
    {"adjoint", adjoint, false},
    {"back project", back_project, false},
    {"fdk", fdk, false},
    {"sart", sart, false},
    {"line integrals", line_integrals, false},
};
const int test_operation_count = VXKI_COUNT(test_operations);
