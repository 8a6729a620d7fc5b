#include "rehearsals.h"

enum {
    RANKS = 2,         /* A volume, then a single slice. */
    RADIUS_GROUPS = 6, /* Of the sigmas below, which between them take each program of a filter. */
    PHANTOM_SIDE = 32,
    VIEWS = 24,
    BEAM_COUNTS = 100
};

static vxk_image_desc grid_of_rank(int variant)
{
    return (vxk_image_desc){.size = {32, 32, variant % RANKS ? 1 : 32}};
}

/* Within the range of every type. */
static double beads(const double p[3])
{
    return 60 + 50 * cos(0.6 * p[0]) * cos(0.6 * p[1]) * cos(0.6 * p[2]);
}

static double nothing(const double p[3])
{
    (void)p;
    return 0;
}

static vxk_status converted(vxki_trial *t, const vxk_image *src, vxk_type type, vxk_image **image)
{
    const vxk_status st = vxki_trial_image(t, vxk_image_describe(src), type, NULL, image);
    return st == VXK_OK ? vxk_copy(t->ctx, *image, src) : st;
}

static vxk_status make_input(vxki_trial *t, vxk_image_desc grid, vxk_type type,
                             vxki_formula formula, vxk_image **image)
{
    const vxk_status st = vxki_trial_image(t, grid, VXK_F32, formula, image);
    return st == VXK_OK && type != VXK_F32 ? converted(t, *image, type, image) : st;
}

static vxk_status blur(vxki_trial *t, vxk_type type, int variant)
{
    static const double SIGMAS[RADIUS_GROUPS][3] = {{1, 1, 1}, {2, 2, 2}, {3, 3, 3},
                                                    {4, 4, 1}, {4, 4, 4}, {5, 5, 5}};
    vxk_status st;
    vxk_image *src, *dst;
    vxk_gaussian_opts opts = {.struct_size = sizeof opts};
    memcpy(opts.sigma, SIGMAS[variant / RANKS], sizeof opts.sigma);
    VXKI_TRY(make_input(t, grid_of_rank(variant), type, beads, &src));
    VXKI_TRY(vxki_trial_image(t, grid_of_rank(variant), VXK_F32, NULL, &dst));
    st = vxk_gaussian(t->ctx, dst, src, &opts);
done:
    return st;
}

static vxk_status detect(vxki_trial *t, vxk_type type, int variant)
{
    static const double SIGMAS[RADIUS_GROUPS][3] = {{0.9, 0.9, 0.5}, {1.8, 1.8, 1.8},
                                                    {2.5, 2.5, 2.5}, {3.3, 3.3, 1},
                                                    {3.3, 3.3, 3.3}, {5, 5, 5}};
    vxk_status st;
    vxk_image *src;
    vxk_peaks *peaks = NULL;
    vxk_detect_opts opts = {.struct_size = sizeof opts};
    memcpy(opts.sigma, SIGMAS[variant / RANKS], sizeof opts.sigma);
    VXKI_TRY(make_input(t, grid_of_rank(variant), type, beads, &src));
    st = vxk_detect(t->ctx, src, &opts, &peaks);
done:
    vxk_peaks_release(peaks);
    return st;
}

static double dense_beads(const double p[3])
{
    const double wave_number = 2 * VXKI_PI / 3;
    return cos(wave_number * p[0]) + cos(wave_number * p[1]) + cos(wave_number * p[2]);
}

/* So many that a GPU merges them itself. */
static vxk_status detect_many(vxki_trial *t, vxk_type type, int variant)
{
    (void)variant;
    vxk_status st;
    vxk_image *src;
    vxk_peaks *peaks = NULL;
    const vxk_detect_opts opts = {.struct_size = sizeof opts, .sigma = {0.9, 0.9, 0.9}};
    VXKI_TRY(make_input(t, (vxk_image_desc){.size = {96, 96, 72}}, type, dense_beads, &src));
    st = vxk_detect(t->ctx, src, &opts, &peaks);
done:
    vxk_peaks_release(peaks);
    return st;
}

/* Views are matched on the host, so all that they compile is the detection of their beads. */
static vxk_status align_views(vxki_trial *t, vxk_type type, int variant)
{
    return variant < RADIUS_GROUPS ? detect(t, type, RANKS * variant) : detect_many(t, VXK_F32, 0);
}

static const int32_t ORDERS[] = {VXK_INTERPOLATE_NEAREST, VXK_INTERPOLATE_LINEAR,
                                 VXK_INTERPOLATE_CUBIC};

static vxk_status resample(vxki_trial *t, vxk_type type, int variant)
{
    vxk_status st;
    vxk_image *src, *dst, *shift;
    const vxk_resample_opts opts = {.struct_size = sizeof opts,
                                    .interpolation = ORDERS[variant / RANKS]};
    const double origin[3] = {0};
    const vxk_transform turn = vxk_transform_rigid((double[]){0, 0, 0.1}, origin, origin);
    VXKI_TRY(make_input(t, grid_of_rank(variant), type, beads, &src));
    VXKI_TRY(vxki_trial_image(t, grid_of_rank(variant), type, NULL, &dst));
    VXKI_TRY(vxk_resample(t->ctx, dst, src, &turn, &opts));
    if (variant % RANKS)
        goto done;
    VXKI_TRY(vxki_trial_image(t, grid_of_rank(variant), VXK_F32, nothing, &shift));
    const vxk_image *const field[3] = {shift, shift, shift};
    VXKI_TRY(vxk_resample_field(t->ctx, dst, src, field, NULL, &opts));
    /* A field on another grid than the output's has a program of its own. */
    VXKI_TRY(vxki_trial_image(t, (vxk_image_desc){.size = {9, 9, 9}, .geometry.origin = {0.5}},
                              type, NULL, &dst));
    st = vxk_resample_field(t->ctx, dst, src, field, NULL, &opts);
done:
    return st;
}

static vxk_status make_anatomy(vxki_trial *t, vxk_type type, vxk_image **image)
{
    vxk_status st;
    vxk_image *ultrasound = NULL, *mr = NULL;
    VXKI_TRY(vxk_registration_phantom(PHANTOM_SIDE, 1, &ultrasound, &mr));
    st = converted(t, mr, type, image);
done:
    vxk_image_release(ultrasound);
    vxk_image_release(mr);
    return st;
}

static vxk_status register_linearly(vxki_trial *t, vxk_type type, int metric)
{
    vxk_image *image;
    const vxk_register_opts opts = {.struct_size = sizeof opts, .metric = metric};
    vxk_register_result result = {.struct_size = sizeof result};
    const vxk_status st = make_anatomy(t, type, &image);
    return st == VXK_OK ? vxk_register(t->ctx, image, image, &opts, &result) : st;
}

/* For the edges in the picture of a registration. */
static vxk_status differentiate(vxki_trial *t, vxk_type type, int variant)
{
    vxk_image *image;
    const vxk_status st = make_input(t, grid_of_rank(variant), type, beads, &image);
    return st == VXK_OK ? vxk_gradient(t->ctx, (vxk_image *[3]){image}, image, NULL) : st;
}

static vxk_status register_deformably(vxki_trial *t, vxk_type type, int preset)
{
    vxk_status st;
    vxk_image *image, *moved;
    vxk_field *field = NULL, *inverse = NULL;
    const vxk_deformable_opts opts = {.struct_size = sizeof opts, .preset = preset};
    vxk_deformable_result result = {.struct_size = sizeof result};
    VXKI_TRY(make_anatomy(t, type, &image));
    VXKI_TRY(vxk_register_deformable(t->ctx, image, image, &opts, &field, &result));

    const vxk_image *components[3];
    for (int axis = 0; axis < 3; axis++)
        components[axis] = vxk_field_component(field, axis);
    const vxk_image_desc grid = vxk_image_describe(components[0]);
    VXKI_TRY(vxki_trial_image(t, grid, type, NULL, &moved));
    VXKI_TRY(vxk_resample_field(t->ctx, moved, image, components, NULL, NULL));
    VXKI_TRY(vxk_field_create(t->ctx, &grid, 3, &inverse));
    st = vxk_field_invert(t->ctx, inverse, field, NULL, NULL);
done:
    vxk_field_release(field);
    vxk_field_release(inverse);
    return st;
}

/* Long rows take another ramp filter, and tall volumes and parallel rays other back projectors. */
static const struct {
    int64_t columns, rows;
    double source_to_detector;
} SCANS[] = {{.columns = 32, .rows = 40, .source_to_detector = 6000},
             {.columns = 1024, .rows = 4, .source_to_detector = 6000},
             {.columns = 32, .rows = 40}};
static const double SOURCE_TO_AXIS = 4000;

static vxk_image_desc centred(int64_t nx, int64_t ny, int64_t nz)
{
    return (vxk_image_desc){
        .size = {nx, ny, nz},
        .geometry.origin = {(double)(1 - nx) / 2, (double)(1 - ny) / 2, (double)(1 - nz) / 2}};
}

/* Counts behind a rod that circles the axis. */
static double shadow(const double p[3])
{
    const double distance = p[0] - 5 * cos(2 * VXKI_PI * p[2] / VIEWS);
    return BEAM_COUNTS * exp(-exp(-distance * distance / 20));
}

static double open_beam(const double p[3])
{
    (void)p;
    return BEAM_COUNTS;
}

static vxk_status fdk(vxki_trial *t, vxk_type type, int variant)
{
    vxk_status st;
    vxk_scan *scan = NULL;
    vxk_image *stack, *volume;
    const int64_t columns = SCANS[variant].columns, rows = SCANS[variant].rows;
    const vxk_scan_view first = {.sid = SOURCE_TO_AXIS, .sdd = SCANS[variant].source_to_detector};
    VXKI_TRY(vxk_scan_create_orbit(&first, VIEWS, 360, NULL, &scan));
    VXKI_TRY(make_input(t, centred(columns, rows, VIEWS), type, shadow, &stack));
    VXKI_TRY(vxki_trial_image(t, centred(16, rows, 16), VXK_F32, NULL, &volume));
    st = vxk_fdk(t->ctx, volume, stack, scan, NULL);
done:
    vxk_scan_release(scan);
    return st;
}

static vxk_status run_ct_job(vxki_trial *t, vxk_type type, int scan, vxk_ct_opts opts)
{
    vxk_status st;
    vxk_ct_job *job = NULL;
    vxk_image *counts, *flat, *volume;
    const int64_t columns = SCANS[scan].columns, rows = SCANS[scan].rows;
    VXKI_TRY(make_input(t, centred(columns, rows, VIEWS), type, shadow, &counts));
    VXKI_TRY(make_input(t, centred(columns, rows, 3), type, open_beam, &flat));
    const vxk_frames views = {.struct_size = sizeof views, .image = counts};
    const vxk_frames flats = {.struct_size = sizeof flats, .image = flat};
    const vxk_image_desc grid = centred(16, rows, 16);
    opts.struct_size = sizeof opts;
    opts.flats = &flats;
    opts.arc = 360;
    opts.source_to_detector = SCANS[scan].source_to_detector;
    opts.source_to_axis = opts.source_to_detector > 0 ? SOURCE_TO_AXIS : 0;
    opts.grid = &grid;
    VXKI_TRY(vxk_ct_job_create(t->ctx, &views, &opts, &job));
    VXKI_TRY(vxki_trial_image(t, grid, VXK_F32, NULL, &volume));
    st = vxk_ct_job_run(job, &(vxk_sink){.struct_size = sizeof(vxk_sink), .image = volume});
done:
    vxk_ct_job_release(job);
    return st;
}

static vxk_status reconstruct(vxki_trial *t, vxk_type type, int scan)
{
    return run_ct_job(t, type, scan, (vxk_ct_opts){.rings = 1});
}

static vxk_status reconstruct_iteratively(vxki_trial *t, vxk_type type, int variant)
{
    return run_ct_job(t, type, 0, (vxk_ct_opts){.method = VXK_CT_SART + variant, .iterations = 2});
}

/* The second view's turn, and the fused spacing. They choose the depth of a tile, and the bins. */
static const struct {
    double radians, spacing;
    int rank;
} FUSIONS[] = {
    {.radians = 0, .spacing = 1, .rank = 3},      {.radians = 0.8, .spacing = 1, .rank = 3},
    {.radians = 0.8, .spacing = 1.25, .rank = 3}, {.radians = 0.8, .spacing = 2, .rank = 3},
    {.radians = 0, .spacing = 2, .rank = 3},      {.radians = 0, .spacing = 1, .rank = 2}};

static vxk_status fuse(vxki_trial *t, vxk_type type, int variant)
{
    vxk_status st;
    vxk_image *src, *fused;
    vxk_fusion *fusion = NULL;
    const double spacing = FUSIONS[variant].spacing, origin[3] = {0};
    const bool is_volume = FUSIONS[variant].rank == 3;
    const vxk_transform turn =
        vxk_transform_rigid((double[]){0, FUSIONS[variant].radians, 0}, origin, origin);
    VXKI_TRY(make_input(t, centred(32, 32, is_volume ? 32 : 1), type, beads, &src));
    const vxk_fusion_view views[] = {
        {.struct_size = sizeof *views, .image = src},
        {.struct_size = sizeof *views, .image = src, .transform = &turn}};
    const vxk_fusion_opts opts = {.struct_size = sizeof opts,
                                  .spacing = {spacing, spacing, spacing}};
    VXKI_TRY(vxk_fusion_create(views, VXKI_COUNT(views), &opts, &fusion));
    VXKI_TRY(vxki_trial_image(t, vxk_fusion_describe(fusion), type, NULL, &fused));
    const vxk_sink sink = {.struct_size = sizeof sink, .image = fused};
    st = vxk_fuse(t->ctx, &sink, fusion, NULL, NULL, NULL);
done:
    vxk_fusion_release(fusion);
    return st;
}

const vxki_rehearsal vxki_rehearsals[] = {
    {.job = "blur", .run = blur, .variants = RANKS * RADIUS_GROUPS, .by_type = true},
    {.job = "detect", .run = detect, .variants = RANKS * RADIUS_GROUPS, .by_type = true},
    /* With a long radius along some axes, the others take a plain blur of floats. */
    {.job = "detect", .run = blur, .variants = RANKS * RADIUS_GROUPS},
    {.job = "detect", .run = detect_many, .variants = 1},
    {.job = "resample", .run = resample, .variants = RANKS * VXKI_COUNT(ORDERS), .by_type = true},
    {.job = "register", .run = register_linearly, .variants = VXK_METRIC_NCC + 1},
    {.job = "register", .run = register_linearly, .variants = 1, .by_type = true},
    {.job = "register", .run = differentiate, .variants = 1},
    {.job = "deformable", .run = register_deformably, .variants = VXK_PRESET_ULTRASOUND + 1},
    {.job = "deformable", .run = register_deformably, .variants = 1, .by_type = true},
    {.job = "fdk", .run = fdk, .variants = VXKI_COUNT(SCANS)},
    {.job = "fdk", .run = fdk, .variants = 1, .by_type = true},
    {.job = "reconstruct", .run = reconstruct, .variants = VXKI_COUNT(SCANS)},
    {.job = "reconstruct", .run = reconstruct, .variants = 1, .by_type = true},
    {.job = "reconstruct", .run = reconstruct_iteratively, .variants = VXK_CT_TV - VXK_CT_FDK},
    {.job = "align-views", .run = align_views, .variants = RADIUS_GROUPS + 1, .by_type = true},
    {.job = "align-views", .run = blur, .variants = RANKS * RADIUS_GROUPS}, /* As for detect. */
    {.job = "fuse", .run = fuse, .variants = VXKI_COUNT(FUSIONS), .by_type = true},
    {0}};
