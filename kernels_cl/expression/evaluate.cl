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
#include "pixels/runs.h"
#include "primitives/types.h"

#if VXK_HAS_F64
typedef double uniform_real;
#else
typedef float uniform_real;
#endif

/* An item loads a batch of pixels from each image before it stores any: on a GPU so that the loads
 * are in flight together, and on a CPU to make one vector of them. */
#define PLUS_ONE(step, type) +1
#if VXK_GPU
#ifndef BATCH
enum {
    BATCH = (0 IMAGES(PLUS_ONE)) * sizeof(REAL) <= 16 ? 8 : 4
};
#endif
typedef REAL pixel_real;
#define PIXELS_AT(batch, k) (batch)[k]
#define SET_PIXELS_AT(batch, k, value) (batch)[k] = (value)
#define FOR_VECTORS(k) FOR_BATCH (k)
#else
#define BATCH 16
typedef VXK_PASTE(REAL, 16) pixel_real;
#define PIXELS_AT(batch, k) vload16(0, batch)
#define SET_PIXELS_AT(batch, k, value) vstore16(value, 0, batch)
#define FOR_VECTORS(k)
#endif
#define FOR_BATCH(k)                                                                               \
    VXK_UNROLL                                                                                     \
    for (int k = 0; k < BATCH; k++)

#define IMAGE_PARAMETERS(step, type) , VXK_GLOBAL const type *pixels##step, vxk_layout layout##step
#define NUMBER_PARAMETER(step) , uniform_real u##step

#define READ_SCALAR(step, type)                                                                    \
    const uniform_real u##step = VXK_TO_REAL(uniform_real, type, pixels##step[layout##step.offset]);
#define UNIFORM_STEP(step, operation, ...)                                                         \
    const uniform_real u##step = operation(uniform_real, __VA_ARGS__);
#define SPREAD_UNIFORM(step) const pixel_real p##step = (pixel_real)(REAL)u##step;

#define START_RUN(step, type)                                                                      \
    VXK_GLOBAL const type *in##step = pixels##step + run_start(layout##step, run);                 \
    REAL batch##step[BATCH];
#define LOAD(step, type) batch##step[k] = VXK_TO_REAL(REAL, type, (in##step + x)[k * LANES]);
#define LOAD_IF_INSIDE(step, type)                                                                 \
    batch##step[k] =                                                                               \
        x + k * LANES < run.length ? VXK_TO_REAL(REAL, type, (in##step + x)[k * LANES]) : 1;
#define READ_PIXELS(step, type) const pixel_real p##step = PIXELS_AT(batch##step, k);
#define PIXEL_STEP(step, operation, ...)                                                           \
    const pixel_real p##step = operation(pixel_real, __VA_ARGS__);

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
        for (int x = run_lane(); x < run.length; x += BATCH * LANES) {
            const bool is_whole = x + (BATCH - 1) * LANES < run.length;
            if (is_whole) {
                FOR_BATCH (k) {
                    IMAGES(LOAD)
                }
            } else {
                FOR_BATCH (k) {
                    IMAGES(LOAD_IF_INSIDE)
                }
            }

            REAL results[BATCH];
            FOR_VECTORS (k) {
                IMAGES(READ_PIXELS)
                PIXEL_STEPS(PIXEL_STEP)
                SET_PIXELS_AT(results, k, RESULT);
            }

            if (is_whole) {
                FOR_BATCH (k)
                    (out + x)[k * LANES] = VXK_FROM_REAL(OUT, results[k]);
            } else {
                FOR_BATCH (k)
                    if (x + k * LANES < run.length)
                        (out + x)[k * LANES] = VXK_FROM_REAL(OUT, results[k]);
            }
        }
    }
}
