#include "op.h"

/* Users of the command and of Python have never seen the names of these two parameters. */
static const char *in_plain_words(const char *role)
{
    if (!strcmp(role, "src"))
        return "the input";
    if (!strcmp(role, "dst"))
        return "the output";
    return role;
}

vxk_status vxki_check_image(const char *caller, const vxk_context *ctx, const char *role,
                            const vxk_image *image)
{
    vxk_status st;
    VXKI_TRY(vxki_context_check(caller, ctx));
    VXKI_REQUIRE(image, VXK_ERR_ARG, "%s: %s is NULL", caller, role);
done:
    return st;
}

vxk_status vxki_check_type(const char *caller, const char *role, const vxk_image *image,
                           vxk_type type)
{
    if (vxki_type(image) == type)
        return VXK_OK;
    return vxki_fail(VXK_ERR_ARG, "%s: %s is %s, but must be %s", caller, in_plain_words(role),
                     vxk_type_name(vxki_type(image)), vxk_type_name(type));
}

vxk_status vxki_check_same_size(const char *caller, const char *role, const vxk_image *image,
                                const char *other_role, const vxk_image *other)
{
    const int64_t *a = vxki_size(image), *b = vxki_size(other);
    if (vxki_sizes_match(image, other))
        return VXK_OK;
    return vxki_fail(VXK_ERR_ARG,
                     "%s: %s is %" PRId64 " x %" PRId64 " x %" PRId64 ", but %s is %" PRId64
                     " x %" PRId64 " x %" PRId64 "; the sizes must match",
                     caller, in_plain_words(role), a[0], a[1], a[2], in_plain_words(other_role),
                     b[0], b[1], b[2]);
}

vxk_status vxki_check_filter_args(const char *caller, const vxk_context *ctx, const vxk_image *dst,
                                  const vxk_image *src)
{
    vxk_status st;
    VXKI_TRY(vxki_check_image(caller, ctx, "dst", dst));
    VXKI_TRY(vxki_check_image(caller, ctx, "src", src));
    VXKI_TRY(vxki_check_type(caller, "dst", dst, VXK_F32));
    st = vxki_check_same_size(caller, "dst", dst, "src", src);
done:
    return st;
}

vxk_status vxki_scratch(vxk_type type, int64_t nx, int64_t ny, int64_t nz, vxk_image **scratch)
{
    const vxk_image_desc desc = {.type = (int32_t)type, .size = {nx, ny, nz}};
    return vxk_image_create(NULL, &desc, scratch);
}

vxk_status vxki_apart_from(vxk_context *ctx, const vxk_image *dst, const vxk_image *src,
                           vxk_image **apart)
{
    if (!vxki_images_overlap(dst, src)) {
        *apart = vxk_image_retain(src);
        return VXK_OK;
    }
    vxk_status st = vxki_scratch_like(src, vxki_type(src), apart);
    if (st == VXK_OK && (st = vxki_copy_on_device(ctx, *apart, src)) != VXK_OK) {
        vxk_image_release(*apart);
        *apart = NULL;
    }
    return st;
}
