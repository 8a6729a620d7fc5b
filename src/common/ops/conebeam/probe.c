/* Samples a stack on a lattice, for the checks of its values. */
#include "checks.h"

/* The middle of part `index`, when `length` is cut into `parts`. */
static int middle_of_part(int index, int parts, int64_t length)
{
    return (int)((2 * index + 1) * length / (2 * parts));
}

probe_lattice vxki_probe_lattice(const int64_t size[3], bool transposed)
{
    probe_lattice lattice = {.transposed = transposed};
    const int64_t rows = size[transposed ? 0 : 1], columns = size[transposed ? 1 : 0];
    for (int i = 0; i < PROBE_VIEWS; i++)
        lattice.views[i] = middle_of_part(i, PROBE_VIEWS, size[2]);
    for (int i = 0; i < PROBE_ROWS; i++)
        lattice.rows[i] = middle_of_part(i, PROBE_ROWS, rows);
    const int inner = PROBE_COLUMNS - 2 * PROBE_EDGE;
    for (int i = 0; i < inner; i++)
        lattice.columns[PROBE_EDGE + i] = middle_of_part(i, inner, columns);
    for (int i = 0; i < PROBE_EDGE; i++) {
        lattice.columns[i] = (int)VXKI_MIN(i, columns - 1);
        lattice.columns[PROBE_COLUMNS - 1 - i] = (int)VXKI_MAX(columns - 1 - i, 0);
    }
    return lattice;
}

vxk_status vxki_probe_add(vxk_context *ctx, vxki_probe *probe, const vxk_image *views,
                          int64_t first_view)
{
    vxk_status st;
    if (!probe->table)
        VXKI_TRY(vxki_table_create(ctx, NULL, sizeof probe->values, &probe->table));
    const vxki_kernel kernel = vxki_kernel_with("conebeam/probe.cl", "cone_probe", "-DT=vxk_%s",
                                                vxk_type_name(vxki_type(views)));
    const vxki_arg args[] = {vxki_buffer_inout(probe->table), vxki_in(views),
                             vxki_struct(&probe->lattice), vxki_i32((int32_t)first_view)};
    const vxki_form gpu = {.kernel = kernel, .grid = {{1, PROBE_VIEWS, 1}, {PROBE_COLUMNS, 1, 1}}};
    const vxki_form cpu = {.kernel = kernel, .grid = {{PROBE_COLUMNS, PROBE_VIEWS, 1}, {1, 1, 1}}};
    st = vxki_launch_either(ctx, &gpu, &cpu, args, VXKI_COUNT(args));
done:
    return st;
}

static void release_table(vxki_probe *probe)
{
    vxk_image_release(probe->table);
    probe->table = NULL;
}

vxk_status vxki_probe_finish(vxk_context *ctx, vxki_probe *probe)
{
    const vxk_status st = vxki_table_read(ctx, probe->table, probe->values, sizeof probe->values);
    release_table(probe);
    return st;
}

vxk_status vxki_probe_stack(vxk_context *ctx, vxki_probe *probe, const vxk_image *stack)
{
    const vxk_status st = vxki_probe_add(ctx, probe, stack, 0);
    if (st == VXK_OK)
        return vxki_probe_finish(ctx, probe);
    release_table(probe);
    return st;
}
