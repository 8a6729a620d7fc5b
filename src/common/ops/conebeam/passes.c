/* The scratch images and the launches of the cone-beam kernels. */
#include "passes.h"

enum {
    VECTOR = 8,       /* Floats in a CPU's vector, and in a sector of a GPU's cache. */
    WINDOW = 16,      /* Floats that a CPU may read from any place in a column. */
    CPU_BATCH = 64,   /* More views would push a tile's pixels out of the cache. */
    THIN_VOLUME = 4,  /* Slices across the axis. */
    SHORT_COLUMN = 64 /* Below this, aligning columns would waste too much memory. */
};

/* Larger batches save few passes over the volume, for much memory. */
static const uint64_t MOST_BATCH_BYTES = UINT64_C(1) << 30;

static int64_t round_up(int64_t count, int64_t multiple)
{
    return vxki_ceil_div(count, multiple) * multiple;
}

vxki_boxed vxki_boxed_volume(const vxki_cone *cone, const vxk_image *volume)
{
    return (vxki_boxed){.image = (vxk_image *)volume, .box = vxki_volume_box(cone, volume)};
}

vxki_boxed vxki_boxed_views(const vxki_cone *cone, const vxk_image *stack, int64_t first,
                            int64_t count)
{
    return (vxki_boxed){.image = (vxk_image *)stack,
                        .box = vxki_stack_box(cone, stack, first, count)};
}

/* A box of `size` in a new image of zeros, `frame` elements in from its first row and column. */
static vxk_status zeros(vxk_context *ctx, const int64_t padded[3], const int64_t size[3],
                        int64_t frame, vxki_boxed *boxed)
{
    boxed->box = (cone_box){.offset = frame * (padded[0] + 1),
                            .step = {1, padded[0], padded[0] * padded[1]},
                            .size = {(int)size[0], (int)size[1], (int)size[2]}};
    const vxk_status st = vxki_scratch(VXK_F32, padded[0], padded[1], padded[2], &boxed->image);
    return st == VXK_OK ? vxki_fill_bytes(ctx, boxed->image, 0) : st;
}

vxk_status vxki_columns_create(vxk_context *ctx, const vxki_cone *cone, vxki_boxed *columns)
{
    const int64_t *n = cone->size;
    const int64_t pitch = n[0] < SHORT_COLUMN ? n[0] + 1 : round_up(n[0] + 1, VECTOR);
    /* Further spare columns keep the last window within the buffer. */
    const int64_t padded[3] = {pitch, n[1] + 1 + WINDOW / pitch, n[2] + 1};
    return zeros(ctx, padded, n, 0, columns);
}

vxki_boxed vxki_within_margin(const vxki_cone *cone, vxki_boxed columns)
{
    for (int a = 0; a < 3; a++) {
        columns.box.offset += cone->margin * columns.box.step[a];
        columns.box.size[a] -= 2 * cone->margin;
    }
    return columns;
}

/* The ramp filter reads whole vectors and runs. */
static int64_t staged_length(const vxki_cone *cone, int axis)
{
    return round_up(cone->pixels[axis], axis ? CONE_RAMP_RUN : VECTOR) + 2 * CONE_FRAME;
}

vxk_status vxki_staged_create(vxk_context *ctx, const vxki_cone *cone, int64_t count,
                              vxki_boxed *staged)
{
    const int64_t padded[3] = {staged_length(cone, 0), staged_length(cone, 1), count};
    const int64_t size[3] = {cone->pixels[0], cone->pixels[1], count};
    return zeros(ctx, padded, size, CONE_FRAME, staged);
}

uint64_t vxki_staged_view_bytes(const vxki_cone *cone)
{
    return (uint64_t)(staged_length(cone, 0) * staged_length(cone, 1)) * sizeof(float);
}

int64_t vxki_batch_size(const vxk_context *ctx, int64_t count, uint64_t view_bytes, uint64_t bytes)
{
    bytes = VXKI_MIN(VXKI_MIN(bytes, MOST_BATCH_BYTES), vxki_device_of(ctx)->info.max_buffer_bytes);
    const int64_t most = vxki_gpu_variant(ctx) ? CONE_GPU_BATCH : CPU_BATCH;
    const int64_t fitting = VXKI_MAX(VXKI_MIN((int64_t)(bytes / view_bytes), most), 1);
    /* The fewest batches, made equal. */
    return vxki_ceil_div(count, vxki_ceil_div(count, fitting));
}

vxk_status vxki_floats_apart(vxk_context *ctx, const vxk_image *dst, const vxk_image *src,
                             vxk_image **floats)
{
    if (vxki_type(src) == VXK_F32 && !(dst && vxki_images_overlap(dst, src))) {
        *floats = vxk_image_retain(src);
        return VXK_OK;
    }
    const vxk_status st = vxki_scratch_like(src, VXK_F32, floats);
    return st == VXK_OK ? vxk_copy(ctx, *floats, src) : st;
}

vxk_status vxki_require_finite(const char *caller, vxk_context *ctx, const char *role,
                               const vxk_image *image)
{
    vxki_range range = {0};
    const bool real = vxki_type(image) == VXK_F32 || vxki_type(image) == VXK_F64;
    const vxk_status st = real ? vxki_find_range(ctx, image, &range) : VXK_OK;
    if (st != VXK_OK || !range.non_finite)
        return st;
    return vxki_fail(VXK_ERR_DATA,
                     "%s: NaN or infinity is in %" PRId64
                     " of the pixels of %s; replace them first",
                     caller, range.non_finite, role);
}

vxk_status vxki_launch_tiles(vxk_context *ctx, const vxki_kernel *kernel, cone_box box,
                             const vxki_arg *args, size_t count)
{
    const int64_t across = vxki_ceil_div(box.size[0], CONE_COPY_TILE);
    const int64_t down = vxki_ceil_div(box.size[1], CONE_COPY_TILE);
    const vxki_form gpu = {
        .kernel = *kernel,
        .grid = {{across, down, box.size[2]}, {CONE_COPY_TILE, CONE_COPY_ROWS, 1}}};
    const vxki_form cpu = {.kernel = *kernel, .grid = {{across, down, box.size[2]}, {1, 1, 1}}};
    return vxki_launch_either(ctx, &gpu, &cpu, args, count);
}

vxk_status vxki_launch_stage(vxk_context *ctx, const char *name, cone_box box, const vxki_arg *args,
                             size_t count)
{
    const vxki_kernel kernel = {.file = "conebeam/stage.cl", .name = name};
    return vxki_launch_tiles(ctx, &kernel, box, args, count);
}

/* Trades axes in both boxes, so that `axis` is the fastest in `leader` of those from it on. */
static void bring_forward(cone_box boxes[2], int leader, int axis)
{
    for (int other = axis + 1; other < 3; other++) {
        if (labs(boxes[leader].step[other]) >= labs(boxes[leader].step[axis]))
            continue;
        for (int i = 0; i < 2; i++) {
            const cone_box old = boxes[i];
            boxes[i].step[axis] = old.step[other];
            boxes[i].size[axis] = old.size[other];
            boxes[i].step[other] = old.step[axis];
            boxes[i].size[other] = old.size[axis];
        }
    }
}

vxk_status vxki_cone_copy(vxk_context *ctx, vxki_boxed dst, vxk_access access, vxki_boxed src)
{
    cone_box boxes[2] = {dst.box, src.box};
    /* A tile then spans the fastest axis of each image. */
    bring_forward(boxes, 0, 0);
    bring_forward(boxes, 1, 1);
    const vxki_arg args[] = {VXKI_IMAGE_ARG(VXKI_ARG_BUFFER, access, dst.image),
                             vxki_struct(&boxes[0]), vxki_buffer_in(src.image),
                             vxki_struct(&boxes[1])};
    return vxki_launch_stage(ctx, "cone_copy", boxes[0], args, VXKI_COUNT(args));
}

vxk_status vxki_cone_forward(vxk_context *ctx, const vxki_forward_pass *pass,
                             const vxki_view_tables *tables, int64_t first)
{
    const int *n = pass->dst.box.size;
    const bool is_lone = n[2] == 1;
    const int lanes = CONE_FORWARD_LANES(is_lone), views = CONE_FORWARD_VIEWS(is_lone);
    const vxki_form gpu = {.kernel =
                               vxki_kernel_with("conebeam/forward.cl", "cone_forward",
                                                "-DFLAT=%d -DLONE_VIEW=%d", tables->flat, is_lone),
                           .grid = {{vxki_ceil_div(n[2], views), vxki_ceil_div(n[0], lanes),
                                     vxki_ceil_div(n[1], CONE_FORWARD_ROWS)},
                                    {lanes, CONE_FORWARD_ROWS * views, 1}},
                           .occupancy = {.enforced = CONE_FORWARD_RESIDENT(is_lone)}};
    const vxki_form cpu = {.kernel =
                               vxki_cone_kernel("conebeam/forward_cpu.cl", "cone_forward", tables),
                           .grid = {{n[1], vxki_ceil_div(n[0], CONE_CPU_HEIGHT), n[2]}, {1, 1, 1}}};
    const vxki_arg args[] = {VXKI_IMAGE_ARG(VXKI_ARG_BUFFER, pass->access, pass->dst.image),
                             vxki_struct(&pass->dst.box),
                             vxki_buffer_in(pass->columns.image),
                             vxki_struct(&pass->columns.box),
                             vxki_buffer_in(tables->fans),
                             vxki_i32((int32_t)first),
                             vxki_i32(pass->accumulate),
                             vxki_buffer_in(pass->measured.image),
                             vxki_struct(&pass->measured.box),
                             vxki_buffer_inout(pass->squares)};
    return vxki_launch_either(ctx, &gpu, &cpu, args, VXKI_COUNT(args));
}

static vxki_form back_cpu_form(const int n[3], bool sart, bool flat)
{
    return (vxki_form){
        .kernel = vxki_kernel_with("conebeam/back_cpu.cl", "cone_back", "-DSART=%d -DFLAT=%d", sart,
                                   flat),
        .grid = {{vxki_ceil_div(n[1], CONE_CPU_WIDTH), vxki_ceil_div(n[2], CONE_CPU_DEPTH),
                  vxki_ceil_div(n[0], CONE_CPU_HEIGHT)},
                 {1, 1, 1}}};
}

/* The order of the axes is that of GROUP_ALONG in the kernel. */
static vxki_form back_gpu_form(const int n[3], bool sart, bool flat)
{
    const int64_t a = vxki_ceil_div(n[0], CONE_BACK_LANES * CONE_BACK_VOXELS);
    const int64_t b = vxki_ceil_div(n[1], CONE_BACK_WIDTH);
    const int64_t c = vxki_ceil_div(n[2], CONE_BACK_DEPTH);
    const vxki_grid by_memory = {{a, b, c}, {CONE_GROUP_ITEMS, 1, 1}};
    const vxki_grid by_detector_band = {{b, c, a}, {CONE_GROUP_ITEMS, 1, 1}};
    return (vxki_form){.kernel = vxki_kernel_with("conebeam/back.cl", "cone_back",
                                                  "-DSART=%d -DFLAT=%d", sart, flat),
                       .grid = sart ? by_memory : by_detector_band};
}

static vxki_form back_bricks_form(const int n[3], int lead)
{
    return (vxki_form){
        .kernel = {.file = "conebeam/back_bricks.cl", .name = "cone_back_bricks"},
        .grid = {{vxki_ceil_div(n[1], CONE_BRICK_SIDE), vxki_ceil_div(n[2], CONE_BRICK_SIDE),
                  vxki_ceil_div(lead + n[0], CONE_BRICK_HEIGHT)},
                 {CONE_GROUP_ITEMS, 1, 1}}};
}

static vxki_form back_level_form(const int n[3])
{
    return (vxki_form){
        .kernel = {.file = "conebeam/back_level.cl", .name = "cone_back_level"},
        .grid = {{vxki_ceil_div(n[1], CONE_LEVEL_SIDE), vxki_ceil_div(n[2], CONE_LEVEL_SIDE),
                  vxki_ceil_div(n[0], CONE_LEVEL_HEIGHT)},
                 {CONE_GROUP_ITEMS, 1, 1}},
        .occupancy = {.enforced = CONE_LEVEL_RESIDENT}};
}

static vxki_form choose_back_gpu_form(const vxki_cone *cone, const vxki_back_pass *pass,
                                      const vxki_view_tables *tables, int lead)
{
    const int *n = pass->dst.box.size;
    const bool is_plain = tables->upright && tables->flat && !pass->sart;
    if (is_plain && tables->level)
        return back_level_form(n);
    /* A brick that is half empty would waste more than its patches save. */
    if (is_plain && cone->size[0] > CONE_BRICK_HEIGHT / 2)
        return back_bricks_form(n, lead);
    return back_gpu_form(n, pass->sart, tables->flat);
}

/* Bricks are laid over the whole volume, so that a slab rounds as the whole does. */
cone_back_plan vxki_plan_back(const vxki_cone *cone, const vxki_back_pass *pass, bool upright)
{
    cone_back_plan plan = {.count = pass->staged.box.size[2],
                           .upright = upright,
                           .by_depth = pass->by_depth,
                           .positive = pass->positive};
    for (int a = 0; a < 3; a++) {
        const int64_t before = cone->axis[a] == 2 ? pass->first_slice : 0;
        const int64_t start =
            cone->flipped[a] ? cone->size[a] - before - pass->dst.box.size[a] : before;
        plan.corner[a] = (float)start - (float)(cone->size[a] - 1) / 2;
        if (a == 0)
            plan.lead = (int)(start % CONE_BRICK_HEIGHT);
    }
    return plan;
}

static void swap_a_and_b(cone_box *box)
{
    const cone_box old = *box;
    for (int a = 0; a < 2; a++) {
        box->step[a] = old.step[1 - a];
        box->size[a] = old.size[1 - a];
    }
}

vxk_status vxki_cone_back(vxk_context *ctx, const vxki_cone *cone, const vxki_back_pass *pass,
                          const vxki_view_tables *tables, int64_t first)
{
    cone_back_plan plan = vxki_plan_back(cone, pass, tables->upright);
    cone_box dst = pass->dst.box, prior = pass->prior.box;
    const vxki_form gpu = choose_back_gpu_form(cone, pass, tables, plan.lead);
    /* A few slices would leave a CPU's vectors nearly empty, so these run along b instead. */
    if (cone->size[0] <= THIN_VOLUME && cone->size[1] > cone->size[0] && !pass->sart &&
        !vxki_takes_gpu_form(ctx, &gpu)) {
        const float corner_a = plan.corner[0];
        plan.corner[0] = plan.corner[1];
        plan.corner[1] = corner_a;
        plan.swapped = true;
        plan.upright = false;
        swap_a_and_b(&dst);
        swap_a_and_b(&prior);
    }
    const vxki_form cpu = back_cpu_form(dst.size, pass->sart, tables->flat);
    const vxk_access access = pass->sart || pass->prior.image ? VXK_READ_WRITE : VXK_WRITE;
    const vxki_arg args[] = {VXKI_IMAGE_ARG(VXKI_ARG_BUFFER, access, pass->dst.image),
                             vxki_struct(&dst),
                             vxki_buffer_in(pass->prior.image),
                             vxki_struct(&prior),
                             vxki_buffer_in(pass->staged.image),
                             vxki_struct(&pass->staged.box),
                             vxki_buffer_in(tables->matrices),
                             vxki_i32((int32_t)first),
                             vxki_struct(&plan)};
    return vxki_launch_either(ctx, &gpu, &cpu, args, VXKI_COUNT(args));
}
