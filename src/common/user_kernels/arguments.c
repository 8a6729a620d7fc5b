/* Checks a user's arguments against what the kernel declares. Drivers check little, and crash. */
#include "arguments.h"

#include <stdio.h>

/* The kinds of vxk_arg. Its `detail` is an image's access, or a value's vxki_number_kind. */
enum {
    ARG_BUFFER = 1,
    ARG_IMAGE,
    ARG_NUMBER,
    ARG_BYTES,
    ARG_LOCAL
};

vxk_arg vxk_arg_buffer(const vxk_image *image, vxk_access access)
{
    return (vxk_arg){.kind = ARG_BUFFER, .detail = (int32_t)access, .pointer = image};
}

vxk_arg vxk_arg_image(const vxk_image *image, vxk_access access)
{
    return (vxk_arg){.kind = ARG_IMAGE, .detail = (int32_t)access, .pointer = image};
}

static vxk_arg number(vxki_number_kind kind, const void *value, size_t size)
{
    vxk_arg arg = {.kind = ARG_NUMBER, .detail = (int32_t)kind, .size = size};
    memcpy(&arg.bits, value, size);
    return arg;
}

#define NUMBER_ARG(suffix, type, kind)                                                             \
    vxk_arg vxk_arg_##suffix(type value)                                                           \
    {                                                                                              \
        return number(kind, &value, sizeof value);                                                 \
    }

NUMBER_ARG(i32, int32_t, VXKI_SIGNED)
NUMBER_ARG(u32, uint32_t, VXKI_UNSIGNED)
NUMBER_ARG(i64, int64_t, VXKI_SIGNED)
NUMBER_ARG(u64, uint64_t, VXKI_UNSIGNED)
NUMBER_ARG(f32, float, VXKI_REAL)
NUMBER_ARG(f64, double, VXKI_REAL)

vxk_arg vxk_arg_bytes(const void *value, size_t size)
{
    return (vxk_arg){.kind = ARG_BYTES, .pointer = value, .size = size};
}

vxk_arg vxk_arg_local(size_t bytes)
{
    return (vxk_arg){.kind = ARG_LOCAL, .size = bytes};
}

typedef struct phrase {
    char text[64];
} phrase;

/* The first letter of a number's name, as in u8, i16 and f32. */
static const char FAMILY_LETTERS[] = {
    [VXKI_UNSIGNED] = 'u', [VXKI_SIGNED] = 'i', [VXKI_REAL] = 'f'};

static phrase describe(vxki_param_type type)
{
    if (type.kind == VXKI_PARAM_LOCAL)
        return (phrase){"local memory"};
    if (type.kind == VXKI_PARAM_OPAQUE)
        return (phrase){"a texture or sampler, which voxkern cannot pass"};
    const bool is_value = type.kind == VXKI_PARAM_VALUE;
    phrase words = {"a pointer"};
    if (type.number)
        snprintf(words.text, sizeof words.text, "%s%c%u", is_value ? "" : "a pointer to ",
                 FAMILY_LETTERS[type.number % sizeof FAMILY_LETTERS], 8 * type.size);
    else if (is_value)
        snprintf(words.text, sizeof words.text, "a value of %u bytes", type.size);
    return words;
}

static bool is_pointer(vxki_param_type type)
{
    return type.kind == VXKI_PARAM_POINTER || type.kind == VXKI_PARAM_CONST_POINTER;
}

/* What is unknown on either side passes: a void pointer, or a size that no probe found. */
static bool suits(vxki_param_type given, vxki_param_type declared)
{
    const bool both_numbers = given.number && declared.number;
    if (is_pointer(given)) {
        const bool same_pixels = given.number == declared.number && given.size == declared.size;
        return is_pointer(declared) && (!both_numbers || same_pixels);
    }
    if (given.kind != declared.kind)
        return false;
    if (given.kind == VXKI_PARAM_LOCAL)
        return true;
    if (declared.size && given.size != declared.size)
        return false;
    /* Signed and unsigned integers may stand for each other, as in C. */
    return !both_numbers || (given.number == VXKI_REAL) == (declared.number == VXKI_REAL);
}

static vxk_status match(vxki_param_type given, vxki_param_type declared)
{
    if (suits(given, declared))
        return VXK_OK;
    return vxki_fail(VXK_ERR_ARG, "it is given %s, but takes %s", describe(given).text,
                     describe(declared).text);
}

static vxki_param_type pointer_to(const vxk_image *image)
{
    if (!image)
        return (vxki_param_type){.kind = VXKI_PARAM_POINTER};
    const vxk_type type = vxki_type(image);
    vxki_param_type pointer = {.kind = VXKI_PARAM_POINTER, .size = (uint32_t)vxk_type_size(type)};
    for (uint32_t family = VXKI_UNSIGNED; family <= VXKI_REAL; family++)
        if (FAMILY_LETTERS[family] == vxk_type_name(type)[0])
            pointer.number = family;
    return pointer;
}

static vxk_status convert_image(const vxk_arg *arg, const vxki_param_type *declared, vxki_arg *out)
{
    vxk_status st;
    const vxk_image *image = arg->pointer;
    VXKI_REQUIRE(arg->detail >= VXK_READ && arg->detail <= VXK_READ_WRITE, VXK_ERR_ARG,
                 "its access is %d, which is not a vxk_access", arg->detail);
    VXKI_TRY(match(pointer_to(image), declared[0]));
    VXKI_REQUIRE(!image || declared->kind != VXKI_PARAM_CONST_POINTER || arg->detail == VXK_READ,
                 VXK_ERR_ARG, "it is declared as written, but the kernel takes a const pointer");
    if (arg->kind == ARG_IMAGE)
        VXKI_REQUIRE(suits((vxki_param_type){.size = sizeof(vxk_layout)}, declared[1]), VXK_ERR_ARG,
                     "vxk_arg_image() needs a vxk_layout after the pointer, but %s follows",
                     describe(declared[1]).text);
    else
        VXKI_REQUIRE(!image || vxki_spans_storage(image), VXK_ERR_ARG,
                     "the image is a crop; pass it with vxk_arg_image(), or copy it");
    *out = VXKI_IMAGE_ARG(arg->kind == ARG_IMAGE ? VXKI_ARG_IMAGE : VXKI_ARG_BUFFER,
                          (vxk_access)arg->detail, image);
done:
    return st;
}

static vxk_status convert_value(const vxk_arg *arg, const vxki_param_type *declared, vxki_arg *out)
{
    const void *value = arg->kind == ARG_NUMBER ? &arg->bits : arg->pointer;
    if (!value || !arg->size || arg->size > UINT32_MAX)
        return vxki_fail(VXK_ERR_ARG, "its bytes are NULL, or their size is %zu",
                         (size_t)arg->size);
    *out = (vxki_arg){.kind = VXKI_ARG_BYTES, .bytes = value, .size = arg->size};
    const vxki_param_type given = {
        .kind = VXKI_PARAM_VALUE, .number = (uint32_t)arg->detail, .size = (uint32_t)arg->size};
    return match(given, *declared);
}

static vxk_status convert_local(const vxk_arg *arg, const vxki_param_type *declared,
                                vxk_language language, vxki_arg *out)
{
    if (language == VXK_LANGUAGE_PORTABLE)
        return vxki_fail(VXK_ERR_ARG, "the dialect declares local memory with VXK_LOCAL");
    if (!arg->size || arg->size > UINT32_MAX)
        return vxki_fail(VXK_ERR_ARG, "it asks for %zu bytes of local memory", (size_t)arg->size);
    *out = (vxki_arg){.kind = VXKI_ARG_LOCAL, .size = arg->size};
    if (language == VXK_LANGUAGE_CUDA)
        return VXK_OK;
    return match((vxki_param_type){.kind = VXKI_PARAM_LOCAL}, *declared);
}

static vxk_status convert(const vxk_arg *arg, const vxki_param_type *declared,
                          vxk_language language, vxki_arg *out)
{
    switch (arg->kind) {
    case ARG_BUFFER:
    case ARG_IMAGE:
        return convert_image(arg, declared, out);
    case ARG_NUMBER:
    case ARG_BYTES:
        return convert_value(arg, declared, out);
    case ARG_LOCAL:
        return convert_local(arg, declared, language, out);
    default:
        return vxki_fail(VXK_ERR_ARG, "it was not made by a vxk_arg_ function");
    }
}

/* How many of the kernel's parameters the argument fills. */
static size_t parameters_for(const vxk_arg *arg, vxk_language language)
{
    if (arg->kind == ARG_LOCAL)
        return language == VXK_LANGUAGE_OPENCL ? 1 : 0; /* CUDA declares it in the body. */
    return arg->kind == ARG_IMAGE ? 2 : 1;
}

vxk_status vxki_arguments_convert(const char *kernel, const vxki_signature *signature,
                                  vxk_language language, const vxk_arg *args, size_t count,
                                  vxki_arg *converted)
{
    vxk_status st = VXK_OK;
    VXKI_REQUIRE(args || !count, VXK_ERR_ARG, "kernel %s: args is NULL", kernel);
    VXKI_REQUIRE(count <= VXKI_MAX_PARAMS, VXK_ERR_ARG,
                 "kernel %s is given %zu arguments; the limit is %d", kernel, count,
                 VXKI_MAX_PARAMS);
    size_t given = 0;
    for (size_t i = 0; i < count; i++)
        given += parameters_for(&args[i], language);
    VXKI_REQUIRE(given == signature->count, VXK_ERR_ARG,
                 "kernel %s takes %u arguments, but is given %zu%s", kernel, signature->count,
                 given, given > count ? ", counting two for each vxk_arg_image()" : "");

    size_t parameter = 0;
    for (size_t i = 0; i < count; i++) {
        st = convert(&args[i], &signature->params[parameter], language, &converted[i]);
        VXKI_REQUIRE(st == VXK_OK, st, "kernel %s, argument %zu: %s", kernel, parameter + 1,
                     vxk_last_error());
        parameter += parameters_for(&args[i], language);
    }
done:
    return st;
}
