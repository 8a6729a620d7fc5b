/* Transforms along several axes, one pass for each. */
#include "transform.h"

#include "plan.h"

enum {
    KEPT_PLANS = 48 /* Eight sizes of volume, both ways. A plan's tables are a few lines long. */
};

vxk_status vxk_fft_create(vxk_context *ctx, vxk_fft **fft)
{
    vxk_status st;
    vxk_device_info device = {.struct_size = sizeof device};
    if (fft)
        *fft = NULL;
    VXKI_REQUIRE(ctx && fft, VXK_ERR_ARG, "vxk_fft_create: ctx or fft is NULL");
    VXKI_TRY(vxk_context_describe(ctx, &device));
    VXKI_NEW(*fft, 1);
    **fft = (vxk_fft){.ctx = vxk_context_retain(ctx), .device = device};
    pthread_mutex_init(&(*fft)->lock, NULL);
done:
    return st;
}

void vxk_fft_release(vxk_fft *fft)
{
    if (!fft)
        return;
    vxki_fft_plans_trim(fft, 0);
    vxki_fft_helpers_free(fft);
    vxk_context_release(fft->ctx);
    pthread_mutex_destroy(&fft->lock);
    free(fft);
}

void vxki_fft_enter(vxk_fft *fft)
{
    pthread_mutex_lock(&fft->lock);
}

vxk_status vxki_fft_leave(vxk_fft *fft, vxk_status st)
{
    vxki_fft_plans_trim(fft, KEPT_PLANS);
    pthread_mutex_unlock(&fft->lock);
    return st;
}

int64_t vxk_fft_fast_length(int64_t length)
{
    if (length < 1 || length > VXK_FFT_MAX_LENGTH)
        return 0;
    for (;; length++) {
        int64_t rest = length;
        for (int factor = 2; factor <= 7; factor++)
            while (rest % factor == 0)
                rest /= factor;
        if (rest == 1)
            return length;
    }
}

/* The plans of a task, in the order in which they run. */
typedef struct schedule {
    int count;
    const vxki_fft_plan *plans[3];
} schedule;

static bool transforms(const vxki_fft_task *task, int axis)
{
    return task->axes >> axis & 1 && task->size[axis] > 1;
}

/* Whether rows 2 i and 2 i + 1 always belong to one item of the batch. */
static bool may_pair_rows(const vxki_fft_task *task)
{
    const bool whole_slices = transforms(task, 1) || task->size[1] == 1;
    if (transforms(task, 2) || task->size[2] == 1)
        return whole_slices && task->size[1] * task->size[2] > 1;
    return whole_slices && task->size[1] % 2 == 0;
}

int vxki_fft_passes(const vxki_fft_task *task, vxki_fft_pass passes[3])
{
    int count = 0;
    for (int i = 0; i < 3; i++) {
        const int axis = task->inverse ? 2 - i : i;
        vxki_fft_pass pass = {
            .size = {VXKI_SIZE_OF(task->size)}, .axis = axis, .inverse = task->inverse};
        if (task->real && axis == 0) {
            pass.real = true;
            pass.pairs_rows = may_pair_rows(task);
        } else if (!transforms(task, axis)) {
            continue;
        } else if (task->real) {
            pass.size[0] = task->size[0] / 2 + 1;
        }
        passes[count++] = pass;
    }
    return count;
}

static vxk_status make_schedule(vxk_fft *fft, const vxki_fft_task *task, schedule *s)
{
    vxk_status st = VXK_OK;
    vxki_fft_pass passes[3];
    s->count = vxki_fft_passes(task, passes);
    for (int i = 0; i < s->count && st == VXK_OK; i++)
        st = vxki_fft_plan_for(fft, &passes[i], &s->plans[i]);
    return st;
}

/* Runs the first `count` plans: one from `src` to `dst`, and the others in place. */
static vxk_status run_in_turn(vxk_fft *fft, const schedule *s, int count, vxk_image *dst,
                              const vxk_image *src)
{
    if (count == 0)
        return vxk_copy(fft->ctx, dst, src);
    vxk_status st = VXK_OK;
    for (int i = 0; i < count && st == VXK_OK; i++)
        st = vxki_fft_plan_run(fft, s->plans[i], dst, i == 0 ? src : dst);
    return st;
}

static vxk_status run_to_real(vxk_fft *fft, const schedule *s, vxk_image *dst, const vxk_image *src)
{
    const vxki_fft_plan *rows = s->plans[s->count - 1];
    if (s->count == 1 && !vxki_fft_plan_needs_own_input(rows))
        return vxki_fft_plan_run(fft, rows, dst, src);
    vxk_status st;
    vxk_image *own = NULL;
    const int64_t *size = rows->pass.size;
    VXKI_TRY(vxk_image_create_like(NULL, src, VXK_F32, &own));
    VXKI_TRY(run_in_turn(fft, s, s->count - 1, own, src));
    if (vxki_fft_plan_needs_own_input(rows)) {
        const vxk_arg args[] = {vxk_arg_image(own, VXK_READ_WRITE), vxk_arg_i32((int32_t)size[0])};
        VXKI_TRY(vxki_fft_launch_over(fft, "fft/real.cl", "make_ends_real",
                                      (int64_t[]){size[1], size[2], 1}, args, VXKI_COUNT(args)));
    }
    st = vxki_fft_plan_run(fft, rows, dst, own);
done:
    vxk_image_release(own);
    return st;
}

vxk_status vxki_fft_transform(vxk_fft *fft, const vxki_fft_task *task, vxk_image *dst,
                              const vxk_image *src)
{
    vxk_status st;
    schedule s = {0};
    vxk_image *input = NULL, *output = NULL;
    VXKI_TRY(make_schedule(fft, task, &s));
    if (vxk_image_is_packed(dst))
        output = vxk_image_retain(dst);
    else
        VXKI_TRY(vxk_image_create_like(NULL, dst, VXK_F32, &output));
    VXKI_TRY(vxki_fft_packed(fft, src, &input));
    const bool widens = !task->real && vxk_image_describe(src).size[0] == task->size[0];
    if (widens)
        VXKI_TRY(vxki_fft_make_complex(fft, output, input));
    /* Packed images that overlap are the same pixels, which no real transform allows. */
    const vxk_image *start = widens || vxk_images_overlap(output, input) ? output : input;
    if (task->real && task->inverse)
        VXKI_TRY(run_to_real(fft, &s, output, start));
    else
        VXKI_TRY(run_in_turn(fft, &s, s.count, output, start));
    if (output != dst)
        st = vxk_copy(fft->ctx, dst, output);
done:
    vxk_image_release(input);
    vxk_image_release(output);
    return st;
}

vxk_status vxki_fft_settle_axes(const char *caller, const int64_t size[3], uint32_t *axes)
{
    if (*axes > VXKI_FFT_ALL_AXES)
        return vxki_fail(VXK_ERR_ARG, "%s: axes is %u; use a bitwise or of vxk_fft_axis", caller,
                         *axes);
    *axes = *axes ? *axes : VXKI_FFT_ALL_AXES;
    for (int a = 0; a < 3; a++)
        if (*axes >> a & 1 && size[a] > VXK_FFT_MAX_LENGTH)
            return vxki_fail(VXK_ERR_ARG,
                             "%s: the length along %c is %" PRId64 "; the limit is %" PRId64,
                             caller, "xyz"[a], size[a], VXK_FFT_MAX_LENGTH);
    return VXK_OK;
}

vxk_status vxki_fft_check_complex(const char *caller, const char *role, const vxk_image *image)
{
    const int64_t width = vxk_image_describe(image).size[0];
    if (width % 2 == 0)
        return VXK_OK;
    return vxki_fail(VXK_ERR_ARG,
                     "%s: %s is %" PRId64 " wide, but a complex image has two floats for a number",
                     caller, role, width);
}

vxk_status vxki_fft_check_output(const char *caller, const vxk_image *dst, const int64_t size[3],
                                 const vxk_image *src)
{
    const vxk_image_desc out = vxk_image_describe(dst), in = vxk_image_describe(src);
    if (out.type != VXK_F32)
        return vxki_fail(VXK_ERR_ARG, "%s: the output is %s, but must be f32", caller,
                         vxk_type_name((vxk_type)out.type));
    if (!memcmp(out.size, size, sizeof out.size))
        return VXK_OK;
    return vxki_fail(VXK_ERR_ARG,
                     "%s: the output is " VXKI_SIZE_FORMAT
                     " floats, but an input of " VXKI_SIZE_FORMAT " gives " VXKI_SIZE_FORMAT,
                     caller, VXKI_SIZE_OF(out.size), VXKI_SIZE_OF(in.size), VXKI_SIZE_OF(size));
}

/* Sets the size of the task from the images. */
static vxk_status measure(const char *caller, const vxk_image *dst, const vxk_image *src,
                          vxki_fft_task *task)
{
    vxk_status st;
    const vxk_image_desc in = vxk_image_describe(src);
    int64_t wanted[3] = {VXKI_SIZE_OF(in.size)}, length = in.size[0];
    if (task->real && !task->inverse) {
        wanted[0] = 2 * (length / 2 + 1);
    } else if (!task->real && vxk_image_describe(dst).size[0] == 2 * length) {
        wanted[0] = 2 * length; /* The input is real. */
    } else {
        VXKI_TRY(vxki_fft_check_complex(caller, "the input", src));
        length /= 2;
    }
    if (task->real && task->inverse) {
        const bool odd = vxk_image_describe(dst).size[0] % 2 || length == 1;
        wanted[0] = length = 2 * (length - 1) + odd;
    }
    memcpy(task->size, (int64_t[]){length, in.size[1], in.size[2]}, sizeof task->size);
    st = vxki_fft_check_output(caller, dst, wanted, src);
done:
    return st;
}

static vxk_status check_and_transform(const char *caller, vxk_fft *fft, vxk_image *dst,
                                      const vxk_image *src, const vxk_fft_opts *opts,
                                      vxki_fft_task task)
{
    vxk_status st;
    vxk_fft_opts settled;
    VXKI_REQUIRE(fft && dst && src, VXK_ERR_ARG, "%s: fft, dst or src is NULL", caller);
    VXKI_TRY(vxki_opts_load(&settled, sizeof settled, opts));
    VXKI_TRY(measure(caller, dst, src, &task));
    task.axes = settled.axes;
    VXKI_TRY(vxki_fft_settle_axes(caller, task.size, &task.axes));
    VXKI_REQUIRE(!task.real || task.axes & VXK_FFT_X, VXK_ERR_ARG,
                 "%s: the axes must include x, along which the spectrum is halved", caller);
    vxki_fft_enter(fft);
    st = vxki_fft_leave(fft, vxki_fft_transform(fft, &task, dst, src));
done:
    return st;
}

vxk_status vxk_fftn(vxk_fft *fft, vxk_image *dst, const vxk_image *src, const vxk_fft_opts *opts)
{
    return check_and_transform(__func__, fft, dst, src, opts, (vxki_fft_task){0});
}

vxk_status vxk_ifftn(vxk_fft *fft, vxk_image *dst, const vxk_image *src, const vxk_fft_opts *opts)
{
    return check_and_transform(__func__, fft, dst, src, opts, (vxki_fft_task){.inverse = true});
}

vxk_status vxk_rfftn(vxk_fft *fft, vxk_image *dst, const vxk_image *src, const vxk_fft_opts *opts)
{
    return check_and_transform(__func__, fft, dst, src, opts, (vxki_fft_task){.real = true});
}

vxk_status vxk_irfftn(vxk_fft *fft, vxk_image *dst, const vxk_image *src, const vxk_fft_opts *opts)
{
    return check_and_transform(__func__, fft, dst, src, opts,
                               (vxki_fft_task){.inverse = true, .real = true});
}
