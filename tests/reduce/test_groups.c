/* The dialect's group reductions, in a user's kernel. */
#include "common/base.h"
#include "support/machine.h"

static const char TEXT[] =
    "VXK_FN uint either(uint a, uint b) { return a | b; }\n"
    "VXK_KERNEL void reduce(VXK_GLOBAL const float *in, VXK_GLOBAL float *out)\n"
    "{\n"
    "    VXK_LOCAL float shared[32];\n"
    "    VXK_LOCAL uint shared_bits[32];\n"
    "    const int i = vxk_group_id(0) * vxk_group_items() + vxk_local_index();\n"
    "    float sum = in[i], least = in[i], greatest = in[i];\n"
    "    uint bits = 1u << vxk_local_index();\n"
    "    VXK_GROUP_SUM(sum, shared);\n"
    "    VXK_GROUP_MIN(least, shared);\n"
    "    VXK_GROUP_MAX(greatest, shared);\n"
    "    VXK_GROUP_REDUCE(bits, shared_bits, either);\n"
    "    out[4 * i] = sum, out[4 * i + 1] = least, out[4 * i + 2] = greatest;\n"
    "    out[4 * i + 3] = (float)bits;\n"
    "}\n";

enum {
    GROUPS = 2,
    ITEMS = 3 * 2 * 3, /* No power of two, and on three axes. */
    RESULTS = 4
};

START_TEST(every_item_gets_the_result_of_its_group)
{
    vxk_context *ctx = test_open(_i);
    double values[GROUPS][ITEMS], want[GROUPS][ITEMS][RESULTS];
    for (int i = 0; i < ITEMS; i++) {
        values[0][i] = i * 7 % ITEMS - 5;
        values[1][i] = i == ITEMS - 1 ? NAN : 1;
        const double sum = ITEMS * ((ITEMS - 1) / 2.0 - 5), all_bits = (1 << ITEMS) - 1;
        memcpy(want[0][i], (double[]){sum, -5, ITEMS - 6, all_bits}, sizeof want[0][i]);
        memcpy(want[1][i], (double[]){NAN, NAN, NAN, all_bits}, sizeof want[1][i]);
    }
    vxk_image *in =
        test_image(ctx, (vxk_image_desc){.type = VXK_F32, .size = {ITEMS, GROUPS}}, *values);
    vxk_image *out =
        test_image(ctx, (vxk_image_desc){.type = VXK_F32, .size = {RESULTS, ITEMS, GROUPS}}, NULL);
    vxk_kernel *kernel;
    assert_ok(vxk_kernel_create(ctx, TEXT, "reduce", NULL, &kernel));
    const vxk_arg args[] = {vxk_arg_buffer(in, VXK_READ), vxk_arg_buffer(out, VXK_WRITE)};
    const vxk_launch_opts opts = {.struct_size = sizeof opts, .group_size = {3, 2, 3}};
    const vxk_status st = vxk_kernel_launch(kernel, (int64_t[]){3 * GROUPS, 2, 3}, args, 2, &opts);
    if (test_can(st == VXK_OK || !strstr(vxk_last_error(), "cannot run in groups"),
                 "groups of 18 items")) {
        assert_ok(st);
        test_assert_close(out, **want, 0);
    }
    vxk_kernel_release(kernel);
    vxk_image_release(in);
    vxk_image_release(out);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_devices(tc, every_item_gets_the_result_of_its_group);
}
