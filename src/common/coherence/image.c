/* Making images and views. */
#include "image.h"

#include <inttypes.h>
#include <math.h>
#include <voxkern/transform.h>

static const struct {
    const char *name;
    size_t size;
} types[] = {[0] = {"unknown", 0},   [VXK_U8] = {"u8", 1},   [VXK_I8] = {"i8", 1},
             [VXK_U16] = {"u16", 2}, [VXK_I16] = {"i16", 2}, [VXK_U32] = {"u32", 4},
             [VXK_I32] = {"i32", 4}, [VXK_F32] = {"f32", 4}, [VXK_F64] = {"f64", 8}};

static size_t type_index(vxk_type type)
{
    return (size_t)type < VXKI_COUNT(types) ? type : 0;
}

size_t vxk_type_size(vxk_type type)
{
    return types[type_index(type)].size;
}

const char *vxk_type_name(vxk_type type)
{
    return types[type_index(type)].name;
}

/* This and the next check what the caller gave, and fill in the defaults. */
static vxk_status complete_geometry(vxk_geometry *geometry)
{
    bool has_direction = false;
    for (int axis = 0; axis < 3; axis++) {
        const double spacing = geometry->spacing[axis];
        if (!isfinite(spacing) || spacing < 0)
            return vxki_fail(VXK_ERR_ARG, "the spacing along %c is %g; use a finite value above 0",
                             "xyz"[axis], spacing);
        geometry->spacing[axis] = spacing == 0 ? 1 : spacing;
        for (int other = 0; other < 3; other++)
            has_direction = has_direction || geometry->direction[axis][other] != 0;
    }
    for (int axis = 0; axis < 3 && !has_direction; axis++)
        geometry->direction[axis][axis] = 1;
    vxk_transform to_world = vxk_geometry_to_transform(geometry);
    if (vxk_transform_invert(&to_world, &to_world) != VXK_OK)
        return vxki_fail(VXK_ERR_ARG,
                         "the direction matrix is singular, or the geometry is not finite");
    return VXK_OK;
}

static vxk_status complete_desc(vxk_image_desc *desc)
{
    int64_t bytes = (int64_t)vxk_type_size((vxk_type)desc->type);
    if (!bytes)
        return vxki_fail(VXK_ERR_ARG, "the pixel type is %d, which is not a vxk_type", desc->type);
    if (desc->size[2] == 0)
        desc->size[2] = 1;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t length = desc->size[axis];
        if (length < 1 || length > VXK_MAX_AXIS)
            return vxki_fail(VXK_ERR_ARG, "the size along %c is %" PRId64 "; use 1 to %" PRId64,
                             "xyz"[axis], length, VXK_MAX_AXIS);
        if (length > VXK_MAX_BYTES / bytes) /* The product itself could overflow. */
            return vxki_fail(VXK_ERR_ARG,
                             "an image of %" PRId64 " x %" PRId64 " x %" PRId64
                             " is too large; the limit is %" PRId64 " bytes",
                             desc->size[0], desc->size[1], desc->size[2], VXK_MAX_BYTES);
        bytes *= length;
    }
    return complete_geometry(&desc->geometry);
}

static vxk_status view_create(vxki_storage *storage, vxki_box box, const vxk_geometry *geometry,
                              vxk_image **view)
{
    vxk_status st = VXK_OK;
    VXKI_NEW(*view, 1);
    (*view)->references = 1;
    (*view)->storage = vxki_storage_retain(storage);
    (*view)->box = box;
    (*view)->geometry = *geometry;
done:
    return st;
}

vxk_status vxk_image_create(vxk_context *ctx, const vxk_image_desc *desc, vxk_image **image)
{
    vxk_status st;
    vxki_storage *storage = NULL;
    VXKI_REQUIRE(desc && image, VXK_ERR_ARG, "vxk_image_create: desc or image is NULL");
    *image = NULL;
    vxk_image_desc completed = *desc;
    VXKI_TRY(complete_desc(&completed));
    VXKI_TRY(vxki_storage_create(ctx, (vxk_type)completed.type, completed.size, &storage));
    st = view_create(storage, storage->whole, &completed.geometry, image);
done:
    vxki_storage_release(storage);
    return st;
}

vxk_status vxk_image_create_like(vxk_context *ctx, const vxk_image *like, vxk_type type,
                                 vxk_image **image)
{
    if (!like)
        return vxki_fail(VXK_ERR_ARG, "vxk_image_create_like: like is NULL");
    vxk_image_desc desc = vxk_image_describe(like);
    desc.type = (int32_t)type;
    return vxk_image_create(ctx, &desc, image);
}

static vxk_status check_lent(const char *caller, vxk_type type, const void *memory,
                             vxk_access access)
{
    if (!memory || (uintptr_t)memory % VXKI_MAX(vxk_type_size(type), 1))
        return vxki_fail(VXK_ERR_ARG, "%s: the memory is NULL, or not aligned for %s pixels",
                         caller, vxk_type_name(type));
    if (access < VXK_READ || access > VXK_READ_WRITE)
        return vxki_fail(VXK_ERR_ARG, "%s: access is %d, which is not a vxk_access", caller,
                         (int)access);
    return VXK_OK;
}

vxk_status vxki_image_for_lender(const char *caller, vxk_context *home, const vxk_image_desc *desc,
                                 const void *memory, vxk_access access, vxk_image **image)
{
    if (!desc || !image)
        return vxki_fail(VXK_ERR_ARG, "%s: desc or image is NULL", caller);
    *image = NULL;
    const vxk_status st = check_lent(caller, (vxk_type)desc->type, memory, access);
    return st == VXK_OK ? vxk_image_create(home, desc, image) : st;
}

vxk_status vxk_image_wrap(const vxk_image_desc *desc, void *pixels, vxk_access access,
                          vxk_release_fn release, void *user, vxk_image **image)
{
    vxk_status st = vxki_image_for_lender("vxk_image_wrap", NULL, desc, pixels, access, image);
    if (st != VXK_OK)
        return st;
    const vxki_lender lender = {.access = access, .release = release, .user = user};
    st = vxki_storage_use_host((*image)->storage, pixels, lender);
    if (st != VXK_OK) {
        vxk_image_release(*image);
        *image = NULL;
    }
    return st;
}

vxk_status vxk_image_replace_memory(vxk_image *image, void *pixels, vxk_access access,
                                    vxk_release_fn release, void *user)
{
    vxk_status st;
    VXKI_REQUIRE(image, VXK_ERR_ARG, "vxk_image_replace_memory: image is NULL");
    VXKI_REQUIRE(vxki_spans_storage(image), VXK_ERR_ARG,
                 "vxk_image_replace_memory: the image is a crop; pass one that spans its storage");
    VXKI_TRY(check_lent("vxk_image_replace_memory", vxki_type(image), pixels, access));
    VXKI_TRY(vxki_storage_check_not_orphaned(image->storage));
    const vxki_lender lender = {.access = access, .release = release, .user = user};
    st = vxki_storage_use_host(image->storage, pixels, lender);
done:
    return st;
}

vxk_image *vxk_image_retain(const vxk_image *image)
{
    vxk_image *shared = (vxk_image *)image; /* Const protects the pixels, not the count. */
    if (shared)
        shared->references++;
    return shared;
}

void vxk_image_release(vxk_image *image)
{
    if (!image || --image->references > 0)
        return;
    vxki_storage_release(image->storage);
    free(image);
}

vxk_image_desc vxk_image_describe(const vxk_image *image)
{
    if (!image)
        return (vxk_image_desc){0};
    const int64_t *size = vxki_size(image);
    return (vxk_image_desc){.type = (int32_t)vxki_type(image),
                            .size = {size[0], size[1], size[2]},
                            .geometry = image->geometry};
}

int32_t vxk_image_is_packed(const vxk_image *image)
{
    if (!image || !vxki_spans_storage(image) || vxki_storage_is_orphaned(image->storage))
        return false;
    bool aligned = true;
    pthread_mutex_lock(&image->storage->lock);
    for (const vxki_device_copy *copy = image->storage->copies; copy; copy = copy->next)
        if (copy->ctx->backend->handles_are_addresses)
            aligned = aligned && (uintptr_t)copy->buffer->memory.handle % VXKI_VECTOR_BYTES == 0;
    pthread_mutex_unlock(&image->storage->lock);
    return aligned;
}

int32_t vxk_images_overlap(const vxk_image *a, const vxk_image *b)
{
    return a && b && vxki_images_overlap(a, b);
}

vxk_status vxk_image_view(const vxk_image *image, const vxk_geometry *geometry, vxk_image **view)
{
    vxk_status st;
    VXKI_REQUIRE(image && view, VXK_ERR_ARG, "vxk_image_view: image or view is NULL");
    *view = NULL;
    vxk_geometry completed = geometry ? *geometry : image->geometry;
    VXKI_TRY(complete_geometry(&completed));
    st = view_create(image->storage, image->box, &completed, view);
done:
    return st;
}

vxk_status vxk_image_crop(const vxk_image *image, const int64_t start[3], const int64_t size[3],
                          vxk_image **view)
{
    if (!image || !start || !size || !view)
        return vxki_fail(VXK_ERR_ARG, "vxk_image_crop: an argument is NULL");
    *view = NULL;
    vxki_box box;
    double first_voxel[3];
    for (int axis = 0; axis < 3; axis++) {
        const int64_t length = image->box.size[axis];
        const bool means_one_slice = axis == 2 && size[axis] == 0;
        box.size[axis] = means_one_slice ? 1 : size[axis];
        if (start[axis] < 0 || box.size[axis] < 1 || box.size[axis] > length - start[axis])
            return vxki_fail(VXK_ERR_ARG,
                             "crop: %" PRId64 " voxels from %" PRId64 " do not fit the %" PRId64
                             " along %c",
                             size[axis], start[axis], length, "xyz"[axis]);
        box.start[axis] = image->box.start[axis] + start[axis];
        first_voxel[axis] = (double)start[axis];
    }
    vxk_geometry geometry = image->geometry;
    const vxk_transform to_world = vxk_geometry_to_transform(&geometry);
    vxk_transform_point(&to_world, first_voxel, geometry.origin);
    return view_create(image->storage, box, &geometry, view);
}

vxk_status vxk_image_graft(vxk_image *image, const vxk_image *source)
{
    if (!image || !source)
        return vxki_fail(VXK_ERR_ARG, "vxk_image_graft: image or source is NULL");
    vxki_storage *old = image->storage; /* Released last, as it may be the new one too. */
    image->storage = vxki_storage_retain(source->storage);
    image->box = source->box;
    image->geometry = source->geometry;
    vxki_storage_release(old);
    return VXK_OK;
}

vxk_layout vxki_layout(const vxk_image *image)
{
    const int64_t *whole = image->storage->whole.size, *start = image->box.start;
    const int64_t row = whole[0], slice = row * whole[1];
    return (vxk_layout){.offset = start[0] + start[1] * row + start[2] * slice,
                        .row = row,
                        .slice = slice,
                        .nx = (int)image->box.size[0],
                        .ny = (int)image->box.size[1],
                        .nz = (int)image->box.size[2]};
}
