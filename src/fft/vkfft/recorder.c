#include "recorder.h"

enum {
    /* VkFFT tunes by vendor. One answer for all gives every device the same, tested, kernels. */
    NVIDIA = 0x10DE,
    MOST_GROUP_ITEMS = 1024,
    MOST_GROUP_DEPTH = 64,
    MOST_LOCAL_BYTES = 48 << 10 /* CUDA's limit for an array of fixed size. */
};

struct vxki_recorded_buffer {
    vxki_recorded_buffer *next;
    vxki_recorder *recorder;
    vxki_fft_slot slot;
    vxk_image *image; /* NULL for a placeholder. */
    size_t bytes;
};

struct vxki_recorded_kernel {
    vxki_recorded_kernel *next;
    vxki_recorder *recorder;
    char *text;
    char name[VXKI_FFT_NAME_BYTES];
    vxki_recorded_buffer *buffers[VXKI_FFT_MOST_BUFFERS];
    size_t buffer_count;
    vxki_fft_constants constants;
};

static int32_t note(vxki_recorder *recorder, vxk_status st)
{
    if (recorder->status == VXK_OK)
        recorder->status = st;
    return (int32_t)st;
}

void vxki_recorder_clear(vxki_recorder *recorder)
{
    while (recorder->buffers) {
        vxki_recorded_buffer *buffer = recorder->buffers;
        recorder->buffers = buffer->next;
        vxk_image_release(buffer->image);
        free(buffer);
    }
    while (recorder->kernels) {
        vxki_recorded_kernel *kernel = recorder->kernels;
        recorder->kernels = kernel->next;
        free(kernel->text);
        free(kernel);
    }
}

int32_t vxki_recorder_answer(const vxki_recorder *recorder, vxki_device_question question,
                             void *answer)
{
    const vxk_device_info *device = &recorder->fft->device;
    const size_t items = (size_t)VXKI_MIN(device->max_group_items, MOST_GROUP_ITEMS);
    switch (question) {
    case VXKI_ASK_VENDOR:
        *(uint32_t *)answer = NVIDIA;
        break;
    case VXKI_ASK_GROUP_ITEMS:
        *(size_t *)answer = items;
        break;
    case VXKI_ASK_GROUP_RANK:
        *(uint32_t *)answer = 3;
        break;
    case VXKI_ASK_GROUP_SIZE:
        memcpy(answer, (size_t[]){items, items, MOST_GROUP_DEPTH}, 3 * sizeof(size_t));
        break;
    case VXKI_ASK_LOCAL_BYTES:
        *(uint64_t *)answer = (uint64_t)VXKI_MIN(device->local_bytes, MOST_LOCAL_BYTES);
        break;
    }
    return VXK_OK;
}

vxki_recorded_buffer *vxki_recorded_placeholder(vxki_recorder *recorder, vxki_fft_slot slot)
{
    vxk_status st = VXK_OK;
    vxki_recorded_buffer *buffer;
    VXKI_NEW(buffer, 1);
    *buffer = (vxki_recorded_buffer){.next = recorder->buffers, .recorder = recorder, .slot = slot};
    recorder->buffers = buffer;
done:
    note(recorder, st);
    return buffer;
}

vxki_recorded_buffer *vxki_recorded_buffer_create(vxki_recorder *recorder, size_t bytes,
                                                  void *contents, int32_t *code)
{
    vxk_status st = VXK_ERR_MEMORY;
    vxki_recorded_buffer *buffer = vxki_recorded_placeholder(recorder, VXKI_SLOT_TABLE);
    if (buffer) {
        buffer->bytes = bytes;
        st = vxki_fft_flat_image(bytes, &buffer->image);
    }
    if (st == VXK_OK && contents)
        st = (vxk_status)vxki_recorded_buffer_transfer(buffer, VXK_WRITE, 0, bytes, contents);
    *code = note(recorder, st);
    return st == VXK_OK ? buffer : NULL;
}

int32_t vxki_recorded_buffer_transfer(vxki_recorded_buffer *buffer, vxk_access access,
                                      size_t offset, size_t bytes, void *host)
{
    vxk_status st;
    vxk_mapping mapping = {0};
    VXKI_REQUIRE(!offset && bytes <= buffer->bytes, VXK_ERR_UNSUPPORTED,
                 "VkFFT copies bytes %zu to %zu of a table of %zu", offset, offset + bytes,
                 buffer->bytes);
    VXKI_TRY(vxk_image_map(buffer->image, access, &mapping));
    if (access == VXK_READ)
        memcpy(host, mapping.pixels, bytes);
    else
        memcpy(mapping.pixels, host, bytes);
done:
    vxk_image_unmap(&mapping);
    return note(buffer->recorder, st);
}

vxki_recorded_kernel *vxki_recorded_kernel_create(vxki_recorder *recorder, const char *text,
                                                  int32_t *code)
{
    vxk_status st = VXK_OK;
    vxki_recorded_kernel *kernel;
    VXKI_NEW(kernel, 1);
    *kernel = (vxki_recorded_kernel){
        .next = recorder->kernels, .recorder = recorder, .text = strdup(text)};
    recorder->kernels = kernel;
    VXKI_REQUIRE(kernel->text, VXK_ERR_MEMORY, "out of host memory for a kernel's source");
done:
    *code = note(recorder, st);
    return st == VXK_OK ? kernel : NULL;
}

vxki_recorded_kernel *vxki_recorded_kernel_name(vxki_recorded_kernel *kernel, const char *name,
                                                int32_t *code)
{
    snprintf(kernel->name, sizeof kernel->name, "%s", name);
    *code = VXK_OK;
    return kernel;
}

static vxki_recorded_buffer *buffer_named_by(const vxki_recorder *recorder, const void *value)
{
    for (vxki_recorded_buffer *buffer = recorder->buffers; buffer; buffer = buffer->next)
        if (!memcmp(value, &(uintptr_t){(uintptr_t)buffer}, sizeof(uintptr_t)))
            return buffer;
    return NULL;
}

int32_t vxki_recorded_kernel_bind(vxki_recorded_kernel *kernel, size_t index, size_t size,
                                  const void *value)
{
    vxk_status st = VXK_OK;
    VXKI_REQUIRE(index < VXKI_FFT_MOST_BUFFERS && size <= sizeof kernel->constants.bytes,
                 VXK_ERR_UNSUPPORTED, "VkFFT passes %zu bytes as argument %zu", size, index + 1);
    kernel->buffers[index] =
        size == sizeof(void *) ? buffer_named_by(kernel->recorder, value) : NULL;
    if (kernel->buffers[index]) {
        kernel->buffer_count = VXKI_MAX(kernel->buffer_count, index + 1);
    } else {
        kernel->constants.size = size;
        memcpy(kernel->constants.bytes, value, size);
    }
done:
    return note(kernel->recorder, st);
}

/* What a transform writes, other than the caller's image, is scratch memory. */
static void find_scratch(const vxki_recorded_kernel *kernel, vxki_fft_steps *steps)
{
    vxki_recorded_buffer *written = kernel->buffers[VXKI_FFT_WRITTEN];
    if (written && written->slot == VXKI_SLOT_TABLE && !steps->scratch_bytes) {
        written->slot = VXKI_SLOT_SCRATCH;
        steps->scratch_bytes = written->bytes;
    }
}

/* Whether parameter `index` points to integers, as for the tables of Rader's method. */
static bool takes_integers(const vxki_recorded_kernel *kernel, size_t index)
{
    const char *parameter = strstr(kernel->text, kernel->name);
    for (size_t i = 0; i <= index && parameter; i++)
        parameter = strchr(parameter + 1, i == 0 ? '(' : ',');
    return parameter && memmem(parameter, strcspn(parameter, "*"), "int", strlen("int"));
}

/* A launch checks an image's type against the parameter's, which a buffer could not know. */
static vxk_status hold_as_integers(vxki_recorded_buffer *buffer)
{
    vxk_status st;
    vxk_image *integers = NULL;
    vxk_mapping mapping = {0};
    VXKI_TRY(vxk_image_create_like(NULL, buffer->image, VXK_U32, &integers));
    VXKI_TRY(vxk_image_map(integers, VXK_WRITE, &mapping));
    VXKI_TRY(vxk_image_get_pixels(buffer->image, mapping.pixels, buffer->bytes));
    st = vxk_image_graft(buffer->image, integers);
done:
    vxk_image_unmap(&mapping);
    vxk_image_release(integers);
    return st;
}

static vxk_status append(const vxki_recorded_kernel *kernel, const size_t items[3],
                         const size_t group_size[3], vxki_fft_steps *steps)
{
    vxk_status st = VXK_OK;
    VXKI_REQUIRE(steps->count < VXKI_FFT_MOST_STEPS, VXK_ERR_UNSUPPORTED,
                 "VkFFT takes more than %d steps", VXKI_FFT_MOST_STEPS);
    vxki_fft_step *step = &steps->list[steps->count++];
    *step = (vxki_fft_step){.text = strdup(kernel->text),
                            .buffer_count = kernel->buffer_count,
                            .constants = kernel->constants};
    VXKI_REQUIRE(step->text, VXK_ERR_MEMORY, "out of host memory for a kernel's source");
    memcpy(step->name, kernel->name, sizeof step->name);
    for (int a = 0; a < 3; a++) {
        step->items[a] = (int64_t)items[a];
        step->group_size[a] = (int32_t)group_size[a];
    }
    for (size_t i = 0; i < kernel->buffer_count; i++) {
        vxki_recorded_buffer *buffer = kernel->buffers[i];
        VXKI_REQUIRE(buffer, VXK_ERR_UNSUPPORTED, "argument %zu of VkFFT is no buffer", i + 1);
        if (buffer->slot == VXKI_SLOT_TABLE && takes_integers(kernel, i))
            VXKI_TRY(hold_as_integers(buffer));
        step->slots[i] = buffer->slot;
        step->tables[i] = buffer->slot == VXKI_SLOT_TABLE ? vxk_image_retain(buffer->image) : NULL;
    }
done:
    return st;
}

int32_t vxki_recorded_kernel_launch(vxki_recorded_kernel *kernel, const size_t items[3],
                                    const size_t group_size[3])
{
    vxki_recorder *recorder = kernel->recorder;
    if (recorder->steps) {
        find_scratch(kernel, recorder->steps);
        return note(recorder, append(kernel, items, group_size, recorder->steps));
    }
    vxk_status st;
    vxki_fft_steps now = {.wide_indices = recorder->wide_indices};
    VXKI_TRY(append(kernel, items, group_size, &now));
    VXKI_TRY(vxki_fft_steps_compile(recorder->fft, &now));
    st = vxki_fft_steps_run(&now, NULL, NULL);
done:
    vxki_fft_steps_clear(&now);
    return note(recorder, st);
}
