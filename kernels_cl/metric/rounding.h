/* Division and roots that round correctly. NVIDIA's OpenCL otherwise approximates what its CUDA
 * does not, and a search grows that last bit into a different path. */
#ifndef VXK_METRIC_ROUNDING_H
#define VXK_METRIC_ROUNDING_H

#if VXK_GPU && defined(__NV_CL_C_VERSION)
VXK_FN float quotient(float dividend, float divisor)
{
    asm("div.rn.f32 %0, %0, %1;" : "+f"(dividend) : "f"(divisor));
    return dividend;
}

VXK_FN float square_root(float value)
{
    asm("sqrt.rn.f32 %0, %0;" : "+f"(value));
    return value;
}
#else
#define quotient(dividend, divisor) ((dividend) / (divisor))
#define square_root(value) sqrt(value)
#endif

#endif
