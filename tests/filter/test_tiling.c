/* The tiles of the fused kernel fit the local memory of every device that runs it. */
#include "common/ops/filter/fused_tiling.h"
#include "common/ops/op.h"
#include "kernels_cl/filter/separable.h"
#include "support/harness.h"

START_TEST(no_radii_ask_for_too_much_local_memory)
{
    const vxki_device device = {.bounds_registers = _i == 1, .local_bytes = VXKI_GPU_LOCAL_BYTES};
    for (int filters = 1; filters <= 2; filters++)
        for (int32_t z = 0; z <= SEPARABLE_FUSED_RADIUS; z++)
            for (int32_t y = 0; y <= SEPARABLE_FUSED_RADIUS; y++)
                for (int32_t x = 0; x <= SEPARABLE_FUSED_RADIUS; x++) {
                    const int32_t radius[3] = {x, y, z};
                    const int rows = vxki_choose_fused_tiling(&device, radius, filters).rows;
                    const size_t bytes = vxki_fused_local_bytes(rows, radius, filters);
                    ck_assert_msg(bytes <= device.local_bytes,
                                  "%d filters of radii %d, %d, %d take %zu bytes", filters, x, y, z,
                                  bytes);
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
    const vxki_kernel kernel =
        vxki_kernel_with("filter/separable_fused.cl", "separable_fused",
                         "-DT=vxk_f32 -DRX=3 -DRY=3 -DRZ=0 -DTILE_X=%d -DROWS=6 -DPADDED=0 "
                         "-DOFFSET=int -DPAIR -DNX=3 -DNY=3 -DNZ=0",
                         VXKI_FUSED_TILE_X);
    vxki_program *program;
    const vxki_entry_point *entry;
    assert_ok(vxki_program_builtin(ctx, kernel.file, NULL, kernel.defines, true, &program));
    assert_ok(vxki_program_entry(ctx, program, kernel.name, 0, &entry));
    const size_t counted = vxki_fused_local_bytes(6, (int32_t[]){3, 3, 0}, 2);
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
