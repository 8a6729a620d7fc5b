/* ITK's binary .mat: MATLAB level 4 vectors in pairs, one named for the class and one "fixed".
 * A vector is five integers, a name and its values. */
#include "formats.h"

#include "io/images/samples.h"

typedef struct vector_header {
    uint32_t kind; /* In decimal digits: byte order, 0, precision, 0. */
    uint32_t rows, columns, imaginary, name_bytes;
} vector_header;

enum {
    KIND_SINGLE = 10,
    KIND_BIG_ENDIAN = 1000
};

typedef struct vector {
    const char *name, *values;
    size_t count, value_size;
    bool swapped;
} vector;

bool vxki_is_matlab(const char *bytes, size_t count)
{
    /* Both ends of a kind hold zeros, and text in any encoding has no two in a row. */
    return count >= 4 && (!memcmp(bytes, "\0\0", 2) || !memcmp(bytes + 2, "\0\0", 2));
}

static vxk_status next_vector(const char **at, const char *end, vector *v)
{
    vxk_status st = VXK_OK;
    vector_header h;

    VXKI_REQUIRE((size_t)(end - *at) >= sizeof h, VXK_ERR_FORMAT, "the file is truncated");
    memcpy(&h, *at, sizeof h);
    v->swapped = h.name_bytes > UINT16_MAX; /* No name is that long. */
    if (v->swapped)
        vxki_swap_bytes(&h, sizeof h.kind, sizeof h / sizeof h.kind);
    const uint32_t precision = h.kind % KIND_BIG_ENDIAN;
    VXKI_REQUIRE((precision == 0 || precision == KIND_SINGLE) && !h.imaginary && h.name_bytes,
                 VXK_ERR_FORMAT, "it is not a MATLAB level 4 file of real vectors, as ITK writes");
    v->value_size = precision ? sizeof(float) : sizeof(double);
    v->count = (size_t)h.rows * h.columns;
    v->name = *at + sizeof h;
    const size_t left = (size_t)(end - v->name);
    VXKI_REQUIRE(h.name_bytes <= left && v->count <= (left - h.name_bytes) / v->value_size,
                 VXK_ERR_FORMAT, "the file is truncated");
    v->values = v->name + h.name_bytes;
    VXKI_REQUIRE(!v->values[-1], VXK_ERR_FORMAT, "the name of a vector has no end");
    *at = v->values + v->count * v->value_size;
done:
    return st;
}

static vxk_status load_values(const vector *v, size_t capacity, double *values, size_t *count)
{
    union {
        float singles[VXKI_ITK_MOST_PARAMETERS];
        double doubles[VXKI_ITK_MOST_PARAMETERS];
    } aligned;
    if (v->count > capacity)
        return vxki_fail(VXK_ERR_FORMAT, "%.80s has more than %zu numbers", v->name, capacity);
    memcpy(&aligned, v->values, v->count * v->value_size);
    if (v->swapped)
        vxki_swap_bytes(&aligned, v->value_size, v->count);
    const vxki_encoding stored = {.type = v->value_size == sizeof(float) ? VXK_F32 : VXK_F64};
    vxki_convert_samples(values, VXK_F64, &aligned, &stored, v->count);
    *count = v->count;
    return VXK_OK;
}

vxk_status vxki_parse_itk_matlab(const char *bytes, size_t count, int item,
                                 vxki_stored_transform *stored)
{
    vxk_status st;
    vxki_itk_list list = {.item = item};

    for (const char *end = bytes + count; bytes < end;) {
        vxki_itk_entry entry;
        vector v;
        VXKI_TRY(next_vector(&bytes, end, &v));
        VXKI_TRY(vxki_itk_begin(&entry, v.name));
        VXKI_REQUIRE(!vxki_itk_is_composite(&entry), VXK_ERR_UNSUPPORTED,
                     "ITK does not keep a composite's parts in a .mat; save it as .tfm");
        VXKI_TRY(
            load_values(&v, VXKI_ITK_MOST_PARAMETERS, entry.parameters, &entry.parameter_count));
        VXKI_TRY(next_vector(&bytes, end, &v));
        VXKI_TRY(load_values(&v, VXKI_ITK_MOST_FIXED, entry.fixed, &entry.fixed_count));
        VXKI_TRY(vxki_itk_add(&list, &entry));
    }
    VXKI_TRY(vxki_itk_result(&list, stored));
done:
    return st;
}

static void write_vector(vxk_output *output, const char *name, const double *values, size_t count)
{
    const vector_header h = {.kind = VXKI_BIG_ENDIAN ? KIND_BIG_ENDIAN : 0,
                             .rows = (uint32_t)count,
                             .columns = 1,
                             .name_bytes = (uint32_t)strlen(name) + 1};
    vxk_output_write(output, &h, sizeof h);
    vxk_output_write(output, name, h.name_bytes);
    vxk_output_write(output, values, count * sizeof *values);
}

void vxki_write_itk_matlab(vxk_output *output, const vxki_stored_transform *stored)
{
    const vxki_itk_entry entry = vxki_itk_affine(stored);
    write_vector(output, entry.name, entry.parameters, entry.parameter_count);
    write_vector(output, "fixed", entry.fixed, entry.fixed_count);
}
