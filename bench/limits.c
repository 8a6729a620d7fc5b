/* The rates of a copy and of bare arithmetic, from which each case's floor follows. */
#include "bench.h"

#include <math.h>

enum {
    TRIES = 7,   /* The best counts, since other work can only slow one. */
    CHAINS = 12, /* Independent sums: enough to hide the latency, and few enough for registers. */
    GROUP = 256,
    GROUPS_PER_UNIT = 16, /* Enough to fill any compute unit. */
    WIDEST = 16           /* Floats in the widest vector of the kernel. */
};

static const char CHAINS_TEXT[] =
    "#if VXK_GPU\n"
    "#define WIDTH 1\n"
    "typedef float lanes;\n"
    "#elif defined(__AVX512F__)\n"
    "#define WIDTH 16\n"
    "typedef float16 lanes;\n"
    "#else\n"
    "#define WIDTH 8\n"
    "typedef float8 lanes;\n"
    "#endif\n"
    "VXK_KERNEL void chains(VXK_GLOBAL float *out, float gain, int rounds)\n"
    "{\n"
    "    VXK_GLOBAL lanes *mine = (VXK_GLOBAL lanes *)(out + 16 * vxk_global_id(0));\n"
    "    lanes sums[12], total = 0;\n"
    "    VXK_UNROLL\n"
    "    for (int c = 0; c < 12; c++)\n"
    "        sums[c] = *mine + (float)c;\n"
    "#pragma unroll 16\n"
    "    for (int i = 0; i < rounds / WIDTH; i++)\n"
    "        VXK_UNROLL\n"
    "        for (int c = 0; c < 12; c++)\n"
    "            sums[c] = sums[c] * gain + gain;\n"
    "    VXK_UNROLL\n"
    "    for (int c = 0; c < 12; c++)\n"
    "        total += sums[c];\n"
    "    *mine = total;\n"
    "}\n";

static vxk_status measure_copy(bench *b)
{
    vxk_status st;
    vxk_image *src = NULL, *dst = NULL;
    /* The timed ones are well past the caches. */
    static const int64_t SIDES[] = {[BENCH_QUICK] = 32, [BENCH_CPU] = 256, [BENCH_GPU] = 512};
    const int64_t n = SIDES[b->tier];
    const int runs = b->tier == BENCH_GPU ? 8 : 1;
    TRY(vxk_image_create(b->ctx, &(vxk_image_desc){.type = VXK_F32, .size = {n, n, n}}, &src));
    TRY(vxk_image_create_like(b->ctx, src, VXK_F32, &dst));
    TRY(vxk_fill(b->ctx, src, 0.3));
    for (int attempt = 0; attempt < TRIES; attempt++) {
        const double start = tool_seconds();
        for (int i = 0; i < runs; i++) /* On a CPU, a kernel has all the cores; a copy has one. */
            TRY(b->tier == BENCH_GPU ? vxk_copy(b->ctx, dst, src)
                                     : vxk_scale(b->ctx, dst, src, 2, 0));
        TRY(vxk_context_finish(b->ctx));
        const double rate =
            2 * sizeof(float) * (double)(runs * n * n * n) / (tool_seconds() - start);
        b->limits.bytes_per_second = fmax(b->limits.bytes_per_second, rate);
    }
done:
    vxk_image_release(src);
    vxk_image_release(dst);
    return st;
}

static vxk_status measure_arithmetic(bench *b)
{
    vxk_status st;
    vxk_kernel *kernel = NULL;
    vxk_image *out = NULL;
    vxk_device_info device = {.struct_size = sizeof device};
    TRY(vxk_context_describe(b->ctx, &device));
    const bool gpu = b->tier == BENCH_GPU;
    const int32_t group = gpu ? GROUP : 1;
    /* A CPU has far fewer items, so each works longer. */
    const int32_t rounds = b->tier == BENCH_CPU ? 1 << 21 : 1 << 13;
    const int64_t items[3] = {(int64_t)device.compute_units * GROUPS_PER_UNIT * group};
    const vxk_launch_opts launch = {.struct_size = sizeof launch, .group_size = {group}};
    TRY(vxk_kernel_create(b->ctx, CHAINS_TEXT, "chains", NULL, &kernel));
    TRY(vxk_image_create(b->ctx, &(vxk_image_desc){.type = VXK_F32, .size = {WIDEST, items[0]}},
                         &out));
    TRY(vxk_fill(b->ctx, out, 1));
    const vxk_arg args[] = {vxk_arg_buffer(out, VXK_READ_WRITE), vxk_arg_f32(0.7F),
                            vxk_arg_i32(rounds)};
    for (int attempt = 0; attempt < TRIES; attempt++) {
        const double start = tool_seconds();
        TRY(vxk_kernel_launch(kernel, items, args, sizeof args / sizeof *args, &launch));
        TRY(vxk_context_finish(b->ctx));
        const double rate = 2.0 * CHAINS * rounds * (double)items[0] / (tool_seconds() - start);
        b->limits.flops_per_second = fmax(b->limits.flops_per_second, rate);
    }
done:
    vxk_kernel_release(kernel);
    vxk_image_release(out);
    return st;
}

vxk_status bench_measure_limits(bench *b)
{
    bench_begin_turn(b);
    vxk_status st = measure_copy(b);
    if (st == VXK_OK)
        st = measure_arithmetic(b);
    bench_end_turn(b);
    return st;
}
