#include "slabs.h"

static vxk_status account(test_slabs *slabs, int64_t first, int64_t count, size_t bytes)
{
    ck_assert(first >= 0 && count > 0 && first + count <= slabs->depth);
    ck_assert_uint_eq(bytes, (size_t)count * slabs->slice_bytes);
    slabs->slices_moved += count;
    if (!slabs->failing_slice || first + count <= slabs->failing_slice)
        return VXK_OK;
    vxk_set_error("the disk is gone");
    return VXK_ERR_IO;
}

static vxk_status read_slab(void *user, int64_t first, int64_t count, void *pixels, size_t bytes)
{
    test_slabs *slabs = user;
    const vxk_status st = account(slabs, first, count, bytes);
    memcpy(pixels, slabs->pixels + (size_t)first * slabs->slice_bytes, bytes);
    return st;
}

static vxk_status write_slab(void *user, int64_t first, int64_t count, const void *pixels,
                             size_t bytes)
{
    test_slabs *slabs = user;
    ck_assert_int_eq(first, slabs->slices_moved);
    const vxk_status st = account(slabs, first, count, bytes);
    memcpy(slabs->pixels + (size_t)first * slabs->slice_bytes, pixels, bytes);
    return st;
}

static test_slabs slabs_for(const vxk_image_desc *desc, vxk_type type)
{
    const size_t slice = (size_t)(desc->size[0] * desc->size[1]) * vxk_type_size(type);
    return (test_slabs){.pixels = test_alloc((size_t)desc->size[2], slice),
                        .slice_bytes = slice,
                        .depth = desc->size[2]};
}

vxk_source test_slab_source(test_slabs *slabs, const vxk_image *image)
{
    const vxk_image_desc desc = vxk_image_describe(image);
    *slabs = slabs_for(&desc, (vxk_type)desc.type);
    assert_ok(
        vxk_image_get_pixels(image, slabs->pixels, (size_t)slabs->depth * slabs->slice_bytes));
    return (vxk_source){
        .struct_size = sizeof(vxk_source), .read = read_slab, .user = slabs, .desc = desc};
}

vxk_sink test_slab_sink(test_slabs *slabs, const vxk_image *like)
{
    const vxk_image_desc desc = vxk_image_describe(like);
    *slabs = slabs_for(&desc, VXK_F32);
    return (vxk_sink){.struct_size = sizeof(vxk_sink), .write = write_slab, .user = slabs};
}
