/* The tiles of the fused kernel fit the local memory of every device that runs it. */
#include "common/ops/filter/fused_tiling.h"
#include "common/ops/op.h"
#include "kernels_cl/filter/separable.h"
#include "support/harness.h"

START_TEST(no_radii_ask_for_too_much_local_memory)
{
    const vxki_device device = {.bounds_registers = _i == 1, .local_bytes = VXKI_GPU_LOCAL_BYTES};
    for (int filters = 1; filters <= 2; filters++)
        for (int is_flat = 0; is_flat <= 1; is_flat++)
            for (int32_t r = 0; r <= SEPARABLE_FUSED_RADIUS; r++) {
                const int32_t radius[3] = {0, r, is_flat ? 0 : r % 2 * r};
                const vxki_fused_tiling tiling = vxki_choose_fused_tiling(
                    &device, radius, filters == 2 ? radius : NULL, is_flat);
                const size_t bytes = vxki_fused_local_bytes(&tiling);
                ck_assert_int_ge(tiling.radius, r);
                ck_assert_msg(bytes <= device.local_bytes, "%d filters of radius %d take %zu bytes",
                              filters, r, bytes);
            }
}
END_TEST

/* The sweep above is only as good as the planner's count. */
START_TEST(the_planner_counts_what_the_compiler_does)
{
    enum {
        DRIVERS_OWN_BYTES = 64 /* A driver may add a few, to align the arrays. */
    };
    vxk_context *ctx = test_open(_i);
    const vxki_kernel kernel = {
        .file = "filter/separable_fused.cl",
        .name = "separable_fused",
        .defines = "-DT=vxk_f32 -DR=3 -DRZ=0 -DTILE_X=32 -DROWS=6 -DPITCH=uint -DPAIR "
                   "-DFETCHES_LATE=0 -DISOTROPIC=0 -DONLY_ISOTROPIC=0"};
    const vxki_fused_tiling tiling = {
        .radius = 3, .filters = 2, .rows = 6, .tile_x = 32, .tile_y = 48};
    vxki_program *program;
    const vxki_entry_point *entry;
    assert_ok(vxki_program_builtin(ctx, kernel.file, NULL, kernel.defines, true, &program));
    assert_ok(vxki_program_entry(ctx, program, kernel.name, 0, &entry));
    const size_t counted = vxki_fused_local_bytes(&tiling);
    ck_assert_uint_ge(entry->info.local_bytes, counted);
    ck_assert_uint_le(entry->info.local_bytes, counted + DRIVERS_OWN_BYTES);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_loop_test(tc, no_radii_ask_for_too_much_local_memory, 0, 2);
    test_on_devices(tc, the_planner_counts_what_the_compiler_does);
}
