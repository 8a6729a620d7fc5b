/* Making images and views. */
#include "image.h"

#include <inttypes.h>
#include <math.h>
#include <voxkern/transform.h>

static const struct {
    const char *name;
    size_t size;
} types[] = {{"unknown", 0}, {"u8", 1},  {"i8", 1},  {"u16", 2}, {"i16", 2},
             {"u32", 4},     {"i32", 4}, {"f32", 4}, {"f64", 8}};

size_t vxk_type_size(vxk_type type)
{
    return types[(size_t)type < VXKI_COUNT(types) ? type : 0].size;
}

const char *vxk_type_name(vxk_type type)
{
    return types[(size_t)type < VXKI_COUNT(types) ? type : 0].name;
}

/* Fills in the defaults. */
static vxk_status settle_geometry(vxk_geometry *geometry)
{
    bool has_direction = false;
    for (int a = 0; a < 3; a++) {
        const double spacing = geometry->spacing[a];
        if (!isfinite(spacing) || spacing < 0)
            return vxki_fail(VXK_ERR_ARG, "the spacing along %c is %g; use a finite value above 0",
                             "xyz"[a], spacing);
        geometry->spacing[a] = spacing == 0 ? 1 : spacing;
        for (int b = 0; b < 3; b++)
            has_direction = has_direction || geometry->direction[a][b] != 0;
    }
    for (int a = 0; a < 3 && !has_direction; a++)
        geometry->direction[a][a] = 1;
    vxk_transform to_world = vxk_geometry_to_transform(geometry);
    if (vxk_transform_invert(&to_world, &to_world) != VXK_OK)
        return vxki_fail(VXK_ERR_ARG,
                         "the direction matrix is singular, or the geometry is not finite");
    return VXK_OK;
}

static vxk_status settle_desc(vxk_image_desc *desc)
{
    int64_t bytes = (int64_t)vxk_type_size((vxk_type)desc->type);
    if (!bytes)
        return vxki_fail(VXK_ERR_ARG, "the pixel type is %d, which is not a vxk_type", desc->type);
    if (desc->size[2] == 0)
        desc->size[2] = 1;
    for (int a = 0; a < 3; a++) {
        const int64_t n = desc->size[a];
        if (n < 1 || n > VXK_MAX_AXIS)
            return vxki_fail(VXK_ERR_ARG, "the size along %c is %" PRId64 "; use 1 to %" PRId64,
                             "xyz"[a], n, VXK_MAX_AXIS);
        if (n > VXK_MAX_BYTES / bytes)
            return vxki_fail(VXK_ERR_ARG,
                             "an image of %" PRId64 " x %" PRId64 " x %" PRId64
                             " is too large; the limit is %" PRId64 " bytes",
                             desc->size[0], desc->size[1], desc->size[2], VXK_MAX_BYTES);
        bytes *= n;
    }
    return settle_geometry(&desc->geometry);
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
    vxk_image_desc d = *desc;
    VXKI_TRY(settle_desc(&d));
    VXKI_TRY(vxki_storage_create(ctx, (vxk_type)d.type, d.size, &storage));
    st = view_create(storage, storage->whole, &d.geometry, image);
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
    const vxki_lender lender = {.access = access, .release = release, .user = user};
    if (st == VXK_OK && (st = vxki_storage_use_host((*image)->storage, pixels, lender)) != VXK_OK) {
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

vxk_status vxk_image_view(const vxk_image *image, const vxk_geometry *geometry, vxk_image **view)
{
    vxk_status st;
    VXKI_REQUIRE(image && view, VXK_ERR_ARG, "vxk_image_view: image or view is NULL");
    *view = NULL;
    vxk_geometry settled = geometry ? *geometry : image->geometry;
    VXKI_TRY(settle_geometry(&settled));
    st = view_create(image->storage, image->box, &settled, view);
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
    for (int a = 0; a < 3; a++) {
        const int64_t n = image->box.size[a];
        box.size[a] = a == 2 && size[a] == 0 ? 1 : size[a];
        if (start[a] < 0 || box.size[a] < 1 || box.size[a] > n - start[a])
            return vxki_fail(VXK_ERR_ARG,
                             "crop: %" PRId64 " voxels from %" PRId64 " do not fit the %" PRId64
                             " along %c",
                             size[a], start[a], n, "xyz"[a]);
        box.start[a] = image->box.start[a] + start[a];
        first_voxel[a] = (double)start[a];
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
    vxki_storage *old = image->storage;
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
