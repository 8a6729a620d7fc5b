#include "score.h"

enum {
    MOST_POSES = 16384,       /* Of one table, so that it moves through the staging ring. */
    FEW_POSES_PER_GROUP = 32, /* One warp's lanes, which then share their lookups' cache lines. */
    MANY_POSES = 1024,        /* From here, a last group that is mostly empty matters little. */
    GROUPS_PER_UNIT = 96,     /* Many short groups, so that no compute unit waits at the end. */
    MOST_LONE_CHUNKS = 512,   /* The host adds up so many in less time than an upload takes. */
    CPU_CHUNK = 512 /* Samples whose voxels stay in the first-level cache from pose to pose. */
};

static int sums_per_pose(vxk_metric_kind kind)
{
    /* Mutual information comes back as two floats, in the room of one sum. */
    static const int counts[] = {[VXK_METRIC_ORIENTATION] = ORIENTATION_SUMS,
                                 [VXK_METRIC_MI] = 1,
                                 [VXK_METRIC_NCC] = NCC_SUMS};
    return counts[kind];
}

static int power_of_two_above(size_t count)
{
    int power = 1;
    while ((size_t)power < count)
        power *= 2;
    return power;
}

/* Each group sums one chunk of the samples under several poses. */
static vxki_grid grid_of_sums(const score_plan *plan, int32_t group_items)
{
    return (vxki_grid){.groups = {vxki_ceil_div(plan->pose_count, plan->poses_per_group),
                                  vxki_ceil_div(plan->sample_count, plan->chunk), 1},
                       .group_size = {group_items, 1, 1}};
}

static void divide_for_gpu(const vxk_context *ctx, score_plan *plan)
{
    const int most_poses = plan->pose_count >= MANY_POSES ? METRIC_GPU_ITEMS : FEW_POSES_PER_GROUP;
    plan->poses_per_group = VXKI_MIN(power_of_two_above((size_t)plan->pose_count), most_poses);
    const int items_per_pose = METRIC_GPU_ITEMS / plan->poses_per_group;
    const int64_t pose_groups = vxki_ceil_div(plan->pose_count, plan->poses_per_group);
    const int64_t groups = (int64_t)vxki_device_of(ctx)->info.compute_units * GROUPS_PER_UNIT;
    const int64_t samples_per_item =
        vxki_ceil_div(pose_groups * plan->sample_count, groups * items_per_pose);
    plan->chunk = items_per_pose * (int)VXKI_MIN(samples_per_item, SCORE_MOST_TERMS);
}

/* The poses are in `table`, unless a `lone_pose` is given. */
static vxk_status launch(const vxki_scorer *s, vxk_image *table, size_t poses_at,
                         const affine_rows *lone_pose, score_plan *plan)
{
    static const vxki_kernel kernels[] = {
        [VXK_METRIC_ORIENTATION] = {.file = "metric/sums.cl",
                                    .name = "score_sums",
                                    .defines = "-DSUMS=ORIENTATION_SUMS"},
        [VXK_METRIC_MI] = {.file = "metric/mi.cl", .name = "score_information"},
        [VXK_METRIC_NCC] = {
            .file = "metric/sums.cl", .name = "score_sums", .defines = "-DSUMS=NCC_SUMS"}};
    const bool group_per_pose = s->kind == VXK_METRIC_MI; /* Each needs a histogram of its own. */
    static const affine_rows no_pose;
    const vxki_arg args[] = {lone_pose ? vxki_buffer_out(table) : vxki_buffer_inout(table),
                             vxki_i32((int32_t)poses_at),
                             vxki_buffer_in(s->samples->planes),
                             vxki_buffer_in(s->features->entries),
                             vxki_struct(&s->features->grid),
                             vxki_struct(plan),
                             vxki_struct(lone_pose ? lone_pose : &no_pose)};
    const size_t arg_count =
        VXKI_COUNT(args) - (s->kind == VXK_METRIC_MI); /* It takes no lone pose. */

    divide_for_gpu(s->ctx, plan);
    vxki_form form = {.kernel = kernels[s->kind],
                      .grid = group_per_pose ? vxki_grid_1d(plan->pose_count, METRIC_GPU_ITEMS)
                                             : grid_of_sums(plan, METRIC_GPU_ITEMS)};
    if (vxki_takes_gpu_form(s->ctx, &form))
        return vxki_launch_gpu(s->ctx, &form, args, arg_count);

    plan->poses_per_group = SCORE_CPU_POSES;
    plan->chunk = CPU_CHUNK;
    form.grid = group_per_pose ? vxki_grid_1d(plan->pose_count, 1) : grid_of_sums(plan, 1);
    return vxki_launch_cpu(s->ctx, &form, args, arg_count);
}

static double correlation(const int64_t sums[NCC_SUMS])
{
    const double n = (double)sums[0], f = (double)sums[1] / n, m = (double)sums[2] / n;
    const double ff = (double)sums[3] / n - f * f, mm = (double)sums[4] / n - m * m;
    /* A smaller variance is the rounding of the terms, in an overlap that is flat. */
    const double least = 1 / SCORE_UNIT;
    return ff > least && mm > least ? ((double)sums[5] / n - f * m) / sqrt(ff * mm) : 0;
}

static vxki_score read_score(vxk_metric_kind kind, const int64_t *sums, const score_plan *plan)
{
    if (kind == VXK_METRIC_MI) {
        float result[2];
        memcpy(result, sums, sizeof result);
        return (vxki_score){result[0], (double)result[1] / plan->quantum / plan->sample_count};
    }
    if (sums[0] <= 0)
        return (vxki_score){0, 0};
    return (vxki_score){kind == VXK_METRIC_NCC ? correlation(sums)
                                               : (double)sums[1] / (double)sums[0],
                        (double)sums[0] / SCORE_UNIT / plan->sample_count};
}

static score_plan plan_for(const vxki_scorer *s, size_t first_pose, size_t pose_count)
{
    return (score_plan){
        .sample_count = s->samples->count,
        .stride = s->samples->stride,
        .pose_count = (int)pose_count,
        .first_pose = (int)first_pose,
        .exponent = s->exponent,
        .bins = s->bins,
        .softness = s->softness,
        .chance = s->chance,
        /* A sample counts as finely as 32 bits allow in the joint histogram, up to 16 bits. */
        .quantum = (float)fmin(0x1p16, floor(0x1p31 / s->samples->count))};
}

/* Scores `count` poses of each scoring, from `first` on. */
static vxk_status score_batch(const vxki_scoring *scorings, size_t scoring_count, size_t first,
                              size_t count)
{
    vxk_status st;
    vxk_image *table = NULL;
    int64_t *host = NULL;
    vxk_context *ctx = scorings->scorer->ctx;
    const vxk_metric_kind kind = scorings->scorer->kind;
    /* One upload carries the poses and zeroes the sums. Few distinct sizes suit the pool. */
    const size_t total = scoring_count * count, room = (size_t)power_of_two_above(total);
    const size_t per_pose = (size_t)sums_per_pose(kind);
    const size_t poses_at = room * per_pose * sizeof *host;
    const size_t bytes = poses_at + room * sizeof(affine_rows);
    VXKI_NEW(host, bytes / sizeof *host);
    affine_rows *rows = (affine_rows *)(host + room * per_pose);
    for (size_t k = 0; k < scoring_count; k++) {
        const vxki_scorer *s = scorings[k].scorer;
        for (size_t i = first; i < first + count; i++)
            *rows++ =
                vxki_centred_rows(&scorings[k].poses[i], s->samples->centre, s->features->centre);
    }

    VXKI_TRY(vxki_table_create(ctx, host, bytes, &table));
    for (size_t k = 0; k < scoring_count; k++) {
        score_plan plan = plan_for(scorings[k].scorer, k * count, count);
        VXKI_TRY(launch(scorings[k].scorer, table, poses_at, NULL, &plan));
    }
    VXKI_TRY(vxki_table_read(ctx, table, host, total * per_pose * sizeof *host));
    for (size_t k = 0; k < scoring_count; k++) {
        const score_plan plan = plan_for(scorings[k].scorer, k * count, count);
        for (size_t i = 0; i < count; i++)
            scorings[k].scores[first + i] =
                read_score(kind, host + (k * count + i) * per_pose, &plan);
    }
done:
    free(host);
    vxk_image_release(table);
    return st;
}

/* No chunk has fewer samples than a GPU's group has items. */
static int64_t most_chunks(const vxki_scorer *s)
{
    return vxki_ceil_div(s->samples->count, METRIC_GPU_ITEMS);
}

/* One pose is bound by latency, so it goes as an argument. The sums are integers, and thus those
 * that a batch gives. */
static vxk_status score_lone_pose(const vxki_scoring *scoring)
{
    vxk_status st;
    vxk_image *table = NULL;
    const vxki_scorer *s = scoring->scorer;
    const int64_t per_chunk = sums_per_pose(s->kind);
    const affine_rows pose =
        vxki_centred_rows(scoring->poses, s->samples->centre, s->features->centre);
    score_plan plan = plan_for(s, 0, 1);
    int64_t parts[MOST_LONE_CHUNKS * NCC_SUMS], sums[NCC_SUMS] = {0};
    VXKI_TRY(vxki_scratch(VXK_U8, sizeof parts, 1, 1, &table));
    VXKI_TRY(launch(s, table, 0, &pose, &plan));
    const int64_t chunks = vxki_ceil_div(plan.sample_count, plan.chunk);
    VXKI_TRY(vxki_table_read(s->ctx, table, parts, (size_t)(chunks * per_chunk) * sizeof *parts));
    for (int64_t chunk = 0; chunk < chunks; chunk++)
        for (int64_t k = 0; k < per_chunk; k++)
            sums[k] += parts[chunk * per_chunk + k];
    *scoring->scores = read_score(s->kind, sums, &plan);
done:
    vxk_image_release(table);
    return st;
}

vxk_status vxki_score_poses(const vxki_scoring *scorings, size_t scoring_count, size_t pose_count)
{
    if (scoring_count == 1 && pose_count == 1 && scorings->scorer->kind != VXK_METRIC_MI &&
        most_chunks(scorings->scorer) <= MOST_LONE_CHUNKS)
        return score_lone_pose(scorings);
    vxk_status st = VXK_OK;
    const size_t most = MOST_POSES / scoring_count;
    for (size_t first = 0; first < pose_count && st == VXK_OK; first += most)
        st = score_batch(scorings, scoring_count, first, VXKI_MIN(pose_count - first, most));
    return st;
}
