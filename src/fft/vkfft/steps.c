#include "steps.h"

vxk_status vxki_fft_steps_compile(vxk_fft *fft, vxki_fft_steps *steps)
{
    vxk_status st = VXK_OK;
    const vxk_kernel_opts opts = {.struct_size = sizeof opts,
                                  .language = VXK_LANGUAGE_PORTABLE,
                                  .preamble = vxki_fft_text("fft/generated.h"),
                                  .build_options =
                                      steps->wide_indices ? "-DINDEX=ulong" : "-DINDEX=uint",
                                  .file_name = "VkFFT"};
    for (int i = 0; i < steps->count; i++) {
        vxki_fft_step *step = &steps->list[i];
        VXKI_TRY(vxk_kernel_create(fft->ctx, step->text, step->name, &opts, &step->kernel));
        free(step->text);
        step->text = NULL;
    }
done:
    return st;
}

static vxk_status launch(const vxki_fft_step *step, const vxk_image *const *images)
{
    const bool in_place = images[VXKI_FFT_READ] == images[VXKI_FFT_WRITTEN];
    const vxk_access writes = in_place ? VXK_READ_WRITE : VXK_WRITE;
    vxk_arg args[VXKI_FFT_MOST_BUFFERS + 1];
    size_t count = step->buffer_count;
    for (size_t i = 0; i < step->buffer_count; i++)
        args[i] = vxk_arg_buffer(images[i], i == VXKI_FFT_WRITTEN ? writes : VXK_READ);
    if (step->constants.size)
        args[count++] = vxk_arg_bytes(step->constants.bytes, step->constants.size);
    vxk_launch_opts opts = {.struct_size = sizeof opts};
    memcpy(opts.group_size, step->group_size, sizeof opts.group_size);
    return vxk_kernel_launch(step->kernel, step->items, args, count, &opts);
}

vxk_status vxki_fft_steps_run(const vxki_fft_steps *steps, vxk_image *dst, const vxk_image *src)
{
    vxk_status st = VXK_OK;
    vxk_image *scratch = NULL;
    if (steps->scratch_bytes)
        VXKI_TRY(vxki_fft_flat_image(steps->scratch_bytes, &scratch));
    const vxk_image *by_slot[] = {[VXKI_SLOT_SCRATCH] = scratch,
                                  [VXKI_SLOT_INPUT] = src,
                                  [VXKI_SLOT_OUTPUT] = dst,
                                  [VXKI_SLOT_IN_PLACE] = src};
    for (int s = 0; s < steps->count; s++) {
        const vxki_fft_step *step = &steps->list[s];
        const vxk_image *images[VXKI_FFT_MOST_BUFFERS] = {0};
        for (size_t i = 0; i < step->buffer_count; i++) {
            if (i == VXKI_FFT_WRITTEN && step->slots[i] == VXKI_SLOT_IN_PLACE)
                by_slot[VXKI_SLOT_IN_PLACE] = dst;
            images[i] = step->tables[i] ? step->tables[i] : by_slot[step->slots[i]];
        }
        VXKI_TRY(launch(step, images));
    }
done:
    vxk_image_release(scratch);
    return st;
}

void vxki_fft_steps_clear(vxki_fft_steps *steps)
{
    for (int s = 0; s < steps->count; s++) {
        vxki_fft_step *step = &steps->list[s];
        free(step->text);
        vxk_kernel_release(step->kernel);
        for (size_t i = 0; i < step->buffer_count; i++)
            vxk_image_release(step->tables[i]);
    }
    *steps = (vxki_fft_steps){0};
}
