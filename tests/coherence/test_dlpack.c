/* DLPack: layouts, ownership and leases. The Python tests meet real producers and consumers. */
#include "common/dlpack/tensor.h"
#include "support/machine.h"

enum {
    NX = 8,
    NY = 4,
    NZ = 2,
    VOXELS = NX * NY * NZ
};

typedef struct producer {
    struct DLManagedTensorVersioned managed;
    int64_t shape[3];
    float pixels[4 + VOXELS];
    int deletions;
} producer;

static void count_deletion(struct DLManagedTensorVersioned *tensor)
{
    ((producer *)tensor->manager_ctx)->deletions++;
}

/* The pixels count from 0, after a byte offset. */
static void produce(producer *p)
{
    *p = (producer){.shape = {NZ, NY, NX}};
    for (int i = 0; i < VOXELS; i++)
        p->pixels[4 + i] = (float)i;
    p->managed = (struct DLManagedTensorVersioned){.version = {1, 0},
                                                   .manager_ctx = p,
                                                   .deleter = count_deletion,
                                                   .dl_tensor = {.data = p->pixels,
                                                                 .device = {kDLCPU, 0},
                                                                 .ndim = 3,
                                                                 .dtype = {kDLFloat, 32, 1},
                                                                 .shape = p->shape,
                                                                 .byte_offset = 4 * sizeof(float)}};
}

START_TEST(an_import_is_written_back_and_deleted_once)
{
    vxk_context *ctx = test_open_strict(_i);
    producer p;
    produce(&p);
    vxk_image *image, *view;
    int32_t rank = 0;
    assert_ok(vxk_dlpack_import(ctx, &p.managed, VXK_READ_WRITE, &image, &rank));
    ck_assert_int_eq(rank, 3);
    ck_assert_int_eq(vxk_image_describe(image).size[0], NX);
    view = test_crop(image, (int64_t[]){0, 0, 1}, (int64_t[]){NX, NY, 1});
    vxk_image_release(image);
    assert_ok(vxk_fill(ctx, view, -1));
    ck_assert_int_eq(p.deletions, 0);
    vxk_image_release(view);
    ck_assert_int_eq(p.deletions, 1);
    for (int i = 0; i < VOXELS; i++)
        ck_assert_float_eq(p.pixels[4 + i], i < NX * NY ? (float)i : -1);
    vxk_context_release(ctx);
}
END_TEST

static void expect_refusal(producer *p, vxk_status status, const char *words)
{
    vxk_image *image;
    assert_fails(vxk_dlpack_import(NULL, &p->managed, VXK_READ_WRITE, &image, NULL), status, words);
    ck_assert_ptr_null(image);
    ck_assert_int_eq(p->deletions, 0);
    produce(p);
}

START_TEST(a_refused_tensor_stays_the_callers)
{
    producer p;
    DLTensor *t = &p.managed.dl_tensor;
    int64_t transposed[3] = {1, NZ, NZ * NY};
    produce(&p);
    t->ndim = 1;
    expect_refusal(&p, VXK_ERR_ARG, "1 axes");
    t->dtype = (DLDataType){kDLInt, 64, 1};
    expect_refusal(&p, VXK_ERR_ARG, "int64");
    t->strides = transposed;
    expect_refusal(&p, VXK_ERR_ARG, "contiguous");
    p.shape[0] = 0;
    expect_refusal(&p, VXK_ERR_ARG, "empty");
    p.shape[0] = INT64_MAX;
    expect_refusal(&p, VXK_ERR_ARG, "too large");
    t->device.device_type = kDLMetal;
    expect_refusal(&p, VXK_ERR_UNSUPPORTED, "DLDeviceType is 8");
    t->device.device_type = kDLCUDA;
    expect_refusal(&p, VXK_ERR_ARG, "NULL");
    p.managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
    expect_refusal(&p, VXK_ERR_ARG, "read-only");
    p.managed.version.major = 2;
    expect_refusal(&p, VXK_ERR_UNSUPPORTED, "DLPack 2");
}
END_TEST

START_TEST(an_exported_crop_has_strides_and_outlives_its_image)
{
    producer p;
    produce(&p);
    vxk_image *image;
    struct DLManagedTensorVersioned *tensor;
    assert_ok(vxk_dlpack_import(NULL, &p.managed, VXK_READ, &image, NULL));
    assert_fails(vxk_dlpack_export(NULL, image, VXK_READ, 2, &tensor), VXK_ERR_ARG, "2 slices");
    vxk_image *crop = test_crop(image, (int64_t[]){2, 1, 1}, (int64_t[]){3, 2, 1});
    assert_ok(vxk_dlpack_export(NULL, crop, VXK_READ, 2, &tensor));
    vxk_image_release(crop);
    vxk_image_release(image);

    const DLTensor *t = &tensor->dl_tensor;
    ck_assert(tensor->flags & DLPACK_FLAG_BITMASK_READ_ONLY);
    ck_assert(t->ndim == 2 && t->shape[0] == 2 && t->shape[1] == 3);
    ck_assert(t->strides[0] == NX && t->strides[1] == 1);
    ck_assert_float_eq(*(float *)t->data, NX * NY + NX + 2);
    ck_assert_int_eq(p.deletions, 0);
    vxk_dlpack_release(tensor);
    ck_assert_int_eq(p.deletions, 1);
}
END_TEST

START_TEST(a_write_through_an_export_leaves_no_stale_copy)
{
    vxk_context *ctx = test_open_strict(_i);
    vxk_image *image = test_noise(ctx, NX, NY, NZ, 1), *alias;
    struct DLManagedTensor *tensor;
    assert_ok(vxk_image_prefetch(ctx, image));
    assert_ok(vxk_dlpack_export_legacy(ctx, image, VXK_READ_WRITE, 3, &tensor));
    const bool on_cuda = test_device(ctx).backend == VXK_BACKEND_CUDA;
    ck_assert_int_eq(tensor->dl_tensor.device.device_type, on_cuda ? kDLCUDA : kDLCPU);
    assert_fails(vxk_fill(ctx, image, 1), VXK_ERR_BUSY, "writing");

    assert_ok(vxk_dlpack_import_legacy(ctx, tensor, VXK_READ_WRITE, &alias, NULL));
    assert_ok(vxk_fill(ctx, alias, 7));
    vxk_image_release(alias);
    double sevens[VOXELS];
    for (int i = 0; i < VOXELS; i++)
        sevens[i] = 7;
    test_assert_close(image, sevens, 0);
    vxk_image_release(image);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, an_import_is_written_back_and_deleted_once);
    tcase_add_test(tc, a_refused_tensor_stays_the_callers);
    tcase_add_test(tc, an_exported_crop_has_strides_and_outlives_its_image);
    test_on_backends(tc, a_write_through_an_export_leaves_no_stale_copy);
}
