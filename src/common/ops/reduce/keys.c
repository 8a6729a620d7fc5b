#include "keys.h"

static double least_integer(vxk_type type)
{
    return vxki_as_integer_pixel(type, -INFINITY);
}

double vxki_value_of_key(vxk_type type, int64_t key)
{
    if (type == VXK_F32) {
        const int32_t bits = (int32_t)(key < 0 ? INT32_MIN - key : key);
        float value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    if (type == VXK_F64) {
        const int64_t bits = key < 0 ? INT64_MIN - key : key;
        double value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    return (double)(key - INT32_MIN) + least_integer(type);
}

int64_t vxki_first_key_from(vxk_type type, double value)
{
    if (type == VXK_F32) {
        const float rounded = (float)value;
        int32_t bits;
        memcpy(&bits, &rounded, sizeof bits);
        return bits < 0 ? INT32_MIN - bits : bits;
    }
    if (type == VXK_F64) {
        int64_t bits;
        memcpy(&bits, &value, sizeof bits);
        return bits < 0 ? INT64_MIN - bits : bits;
    }
    const double least = least_integer(type), past = vxki_as_integer_pixel(type, INFINITY) + 1;
    return (int64_t)(fmin(fmax(ceil(value), least), past) - least) + INT32_MIN;
}

int64_t vxki_first_key_above(vxk_type type, double value)
{
    if (vxki_is_real(type))
        return vxki_first_key_from(type, value) + 1;
    return vxki_first_key_from(type, floor(value) + 1);
}
