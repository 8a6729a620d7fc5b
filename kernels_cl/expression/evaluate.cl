/* A formula, pixel by pixel, worked in REAL and stored as OUT. The output may be an input.
 * NVRTC check: -DOUT=vxk_f32 -DREAL=float
 * NVRTC check: -DOUT=vxk_i32 -DREAL=double */

/* The host writes these lines for each formula; here are those of a * sqrt(s / k). Each value has
 * the number of its step. Scalars are images of one voxel, and uniform steps involve no others. */
#ifndef RESULT
#define IMAGES(X) X(0, vxk_u16)
#define SCALARS(X) X(1, vxk_f64)
#define NUMBERS(X) X(2)
#define UNIFORM_STEPS(X) X(3, OP_DIVIDE, u1, u2) X(4, OP_SQRT, u3)
#define UNIFORMS_IN_PIXEL_STEPS(X) X(4)
#define PIXEL_STEPS(X) X(5, OP_MULTIPLY, p0, p4)
#define RESULT p5
#endif

#include "expression/operations.h"
#include "expression/vectors.h"
#include "pixels/runs.h"

#if VXK_HAS_F64
typedef double uniform_real;
#else
typedef float uniform_real;
#endif

#define IMAGE_PARAMETERS(step, type) , VXK_GLOBAL const type *pixels##step, vxk_layout layout##step
#define NUMBER_PARAMETER(step) , uniform_real u##step

#define READ_SCALAR(step, type)                                                                    \
    const uniform_real u##step = VXK_TO_REAL(uniform_real, type, pixels##step[layout##step.offset]);
#define UNIFORM_STEP(step, operation, ...)                                                         \
    const uniform_real u##step = operation(uniform_real, __VA_ARGS__);
#define SPREAD_UNIFORM(step) const pixel_real p##step = (pixel_real)(REAL)u##step;

#define START_RUN(step, type)                                                                      \
    VXK_GLOBAL const type *in##step = pixels##step + run_start(layout##step, run);
#define PIXEL_STEP(step, operation, ...)                                                           \
    const pixel_real p##step = operation(pixel_real, __VA_ARGS__);

#if VXK_GPU
/* An item loads a batch from each image before it stores any, so that the loads are in flight
 * together. Many images get a shorter one, which leaves registers for the formula. */
typedef REAL pixel_real;
#define PLUS_ONE(step, type) +1
enum {
    BATCH = (0 IMAGES(PLUS_ONE)) * sizeof(REAL) <= 16 ? 8 : 4
};
#define FOR_BATCH(k)                                                                               \
    VXK_UNROLL                                                                                     \
    for (int k = 0; k < BATCH; k++)
#define IS_INSIDE(k) (x + (k)*LANES < run.length)
#define LOAD_BATCH(step, type)                                                                     \
    REAL batch##step[BATCH];                                                                       \
    FOR_BATCH (k)                                                                                  \
        batch##step[k] = IS_INSIDE(k) ? VXK_TO_REAL(REAL, type, (in##step + x)[k * LANES]) : 1;
#define READ_BATCH(step, type) const REAL p##step = batch##step[k];
#else
typedef real16 pixel_real;
#define READ_VECTOR(step, type) const real16 p##step = load_##type(in##step + x, run.length - x);
#endif

VXK_KERNEL_SIZED(ITEMS, 1, 1)
void evaluate(VXK_GLOBAL OUT *dst, vxk_layout dst_layout,
              run_plan plan IMAGES(IMAGE_PARAMETERS) SCALARS(IMAGE_PARAMETERS)
                  NUMBERS(NUMBER_PARAMETER))
{
    SCALARS(READ_SCALAR)
    UNIFORM_STEPS(UNIFORM_STEP)
    UNIFORMS_IN_PIXEL_STEPS(SPREAD_UNIFORM)
    FOR_RUNS (number, plan) {
        const pixel_run run = run_numbered(plan, number);
        VXK_GLOBAL OUT *out = dst + run_start(dst_layout, run);
        IMAGES(START_RUN)
#if VXK_GPU
        for (int x = run_lane(); x < run.length; x += BATCH * LANES) {
            IMAGES(LOAD_BATCH)
            FOR_BATCH (k) {
                IMAGES(READ_BATCH)
                PIXEL_STEPS(PIXEL_STEP)
                if (IS_INSIDE(k))
                    (out + x)[k * LANES] = VXK_FROM_REAL(OUT, RESULT);
            }
        }
#else
        for (int x = 0; x < run.length; x += 16) {
            IMAGES(READ_VECTOR)
            PIXEL_STEPS(PIXEL_STEP)
            store_results(out + x, run.length - x, RESULT);
        }
#endif
    }
}
