#include "block.h"

/* The column of an item takes two registers for each voxel, and the rest about forty. */
static const vxki_occupancy OCCUPANCY = {.wanted = 3, .enforced = 3};

vxki_held vxki_held_in(const vxk_image *image, const int64_t start[3])
{
    const vxk_layout l = vxki_layout(image);
    return (vxki_held){.buffer = image,
                       .offset = l.offset + start[0] + start[1] * l.row + start[2] * l.slice,
                       .row = l.row,
                       .slice = l.slice};
}

size_t vxki_list_pieces(const vxk_fusion *fusion, const vxki_box *part, vxki_piece *pieces)
{
    size_t count = 0;
    for (const vxki_fused_view *view = fusion->views; view < fusion->views + fusion->count; view++)
        for (int l = 0; l <= vxki_has_weights(view); l++) {
            const vxki_layer *layer = l ? &view->weights : &view->pixels;
            vxki_box cells;
            if (vxki_cells_for(view, layer, part, &cells))
                pieces[count++] = (vxki_piece){.view = view,
                                               .layer = layer,
                                               .cells = cells,
                                               .voxels = vxki_voxels_of_cells(layer, &cells)};
        }
    return count;
}

static vxki_held held_densely(const vxk_image *buffer, int64_t offset, const int64_t size[3])
{
    return (vxki_held){
        .buffer = buffer, .offset = offset, .row = size[0], .slice = size[0] * size[1]};
}

vxk_status vxki_bin_piece(vxk_context *ctx, const vxki_piece *piece, vxk_image *means,
                          int64_t first, vxk_image *variances)
{
    const int64_t *cells = piece->cells.size;
    const vxk_layout out = {.row = cells[0],
                            .slice = cells[0] * cells[1],
                            .nx = (int)cells[0],
                            .ny = (int)cells[1],
                            .nz = (int)cells[2]};
    fusion_bins bins = {
        .offset = piece->held.offset, .row = piece->held.row, .slice = piece->held.slice};
    for (int a = 0; a < 3; a++) {
        bins.size[a] = (int)piece->voxels.size[a];
        bins.bin[a] = (int)piece->layer->bin[a];
    }
    const vxki_kernel kernel = vxki_kernel_with("fusion/bin.cl", "fusion_bin", "-DIN=vxk_%s",
                                                vxk_type_name((vxk_type)piece->layer->desc.type));
    const vxki_arg args[] = {first ? vxki_buffer_inout(means) : vxki_buffer_out(means),
                             vxki_i64(first),
                             vxki_buffer_out(variances),
                             vxki_i32(variances != NULL),
                             vxki_struct(&out),
                             vxki_buffer_in(piece->held.buffer),
                             vxki_struct(&bins)};
    return vxki_launch_over_size(ctx, &kernel, cells, args, VXKI_COUNT(args));
}

vxk_status vxki_fuser_open(vxki_fuser *fuser, int64_t copied_cells)
{
    vxk_status st;
    VXKI_NEW(fuser->table, fuser->fusion->count);
    if (copied_cells)
        VXKI_TRY(vxki_scratch(VXK_F32, copied_cells, 1, 1, &fuser->copies));
    st = vxki_table_create(fuser->ctx, NULL, sizeof(int32_t), &fuser->clamped);
done:
    return st;
}

void vxki_fuser_close(vxki_fuser *fuser)
{
    free(fuser->table);
    vxk_image_release(fuser->copies);
    vxk_image_release(fuser->clamped);
}

static fusion_piece describe_piece(const vxki_piece *piece, const vxki_box *part, vxki_held held)
{
    fusion_piece described = {.offset = held.offset, .row = held.row, .slice = held.slice};
    for (int a = 0; a < 3; a++) {
        const int64_t *row = piece->layer->map[a];
        memcpy(described.map[a], row, sizeof described.map[a]);
        described.map[a][3] += row[0] * part->start[0] + row[1] * part->start[1] +
                               row[2] * part->start[2] -
                               piece->cells.start[a] * (int64_t)VXKI_FUSION_CELL;
        described.size[a] = (int)piece->cells.size[a];
    }
    return described;
}

static fusion_view describe_view(const vxki_piece *piece)
{
    const vxki_fused_view *view = piece->view;
    fusion_view described = {.gain = (float)view->gain,
                             .offset = (float)view->offset,
                             .fits_stage = view->fits_stage,
                             .row_reciprocal =
                                 (int)vxki_ceil_div(1 << 20, view->axes[0].tile_cells)};
    for (int a = 0; a < 3; a++) {
        described.axes[a] = view->axes[a];
        described.axes[a].low_cell -= (int)piece->cells.start[a];
        described.axes[a].high_cell -= (int)piece->cells.start[a];
    }
    return described;
}

/* The number of `buffer` among those of a launch, to which it is added if it is new. */
static int enlist(const vxk_image *buffers[FUSION_BUFFERS], const vxk_image *buffer)
{
    int number = 0;
    while (number + 1 < FUSION_BUFFERS && buffers[number] && buffers[number] != buffer)
        number++;
    buffers[number] = buffer;
    return number;
}

static vxk_type input_type(const vxki_fuser *fuser)
{
    return fuser->converts ? VXK_F32 : fuser->fusion->input;
}

static bool any_has_weights(const vxk_fusion *fusion)
{
    bool any = false;
    for (size_t v = 0; v < fusion->count; v++)
        any |= vxki_has_weights(&fusion->views[v]);
    return any;
}

static vxk_status launch(const vxki_fuser *fuser, vxk_image *dst,
                         const vxk_image *const buffers[FUSION_BUFFERS + 1], int view_count)
{
    vxk_status st;
    vxk_image *table = NULL;
    const vxk_fusion *fusion = fuser->fusion;
    const int64_t *size = vxki_size(dst);
    const vxki_kernel kernel = vxki_kernel_with(
        "fusion/fuse.cl", "fuse", "-DOUT=vxk_%s -DIN=vxk_%s -DDEPTH=%d -DWEIGHTED=%d",
        vxk_type_name(vxki_type(dst)), vxk_type_name(input_type(fuser)), fusion->tile_depth,
        any_has_weights(fusion));
    const vxki_form cpu = {.kernel = kernel,
                           .grid = {.groups = {vxki_ceil_div(size[0], FUSION_TILE),
                                               vxki_ceil_div(size[1], FUSION_TILE),
                                               vxki_ceil_div(size[2], fusion->tile_depth)},
                                    .group_size = {1, 1, 1}}};
    vxki_form gpu = cpu;
    gpu.grid.group_size[0] = FUSION_ITEMS;
    gpu.occupancy = OCCUPANCY;

    /* Sizes that are powers of two let the pool serve every block from a few buffers. */
    size_t rows = 1;
    while (rows < (size_t)view_count)
        rows *= 2;
    rows = VXKI_MIN(rows, fusion->count);
    VXKI_TRY(vxki_table_create(fuser->ctx, fuser->table, rows * sizeof *fuser->table, &table));
    const vxki_arg args[] = {vxki_out(dst),
                             vxki_buffer_in(buffers[0]),
                             vxki_buffer_in(buffers[1]),
                             vxki_buffer_in(buffers[2]),
                             vxki_buffer_in(buffers[3]),
                             vxki_buffer_in(buffers[4]),
                             vxki_buffer_in(buffers[5]),
                             vxki_buffer_in(buffers[6]),
                             vxki_buffer_in(buffers[7]),
                             vxki_buffer_in(buffers[FUSION_BUFFERS]),
                             vxki_buffer_in(table),
                             vxki_i32(view_count),
                             vxki_pixel(vxki_type(dst), fusion->opts.fill),
                             vxki_buffer_inout(fuser->clamped)};
    st = vxki_launch_either(fuser->ctx, &gpu, &cpu, args, VXKI_COUNT(args));
done:
    vxk_image_release(table);
    return st;
}

vxk_status vxki_fuse_block(vxki_fuser *fuser, vxk_image *dst, const vxki_box *part,
                           const vxki_piece *pieces, size_t count)
{
    vxk_status st;
    const vxk_image *buffers[FUSION_BUFFERS + 1] = {0}; /* The last has the weights. */
    int view_count = 0;
    int64_t copied = 0;
    for (const vxki_piece *piece = pieces; piece < pieces + count; piece++) {
        vxki_held held = piece->held;
        if (vxki_is_copied(piece->view, piece->layer, fuser->converts)) {
            VXKI_TRY(vxki_bin_piece(fuser->ctx, piece, fuser->copies, copied, NULL));
            held = held_densely(fuser->copies, copied, piece->cells.size);
            copied += vxki_box_voxels(&piece->cells);
        }
        if (piece->layer == &piece->view->weights) {
            fuser->table[view_count - 1].weights = describe_piece(piece, part, held);
            buffers[FUSION_BUFFERS] = held.buffer;
            continue;
        }
        fusion_view *row = &fuser->table[view_count++];
        *row = describe_view(piece);
        row->pixels = describe_piece(piece, part, held);
        /* The kernel stages with 32 bits for the bytes of a slice. */
        row->fits_stage &= held.slice <= UINT32_MAX / (int64_t)vxk_type_size(input_type(fuser));
        row->pixels.buffer = enlist(buffers, held.buffer);
    }
    st = launch(fuser, dst, buffers, view_count);
done:
    return st;
}

vxk_status vxki_fuser_check_clamping(const vxki_fuser *fuser, bool *clamped)
{
    const vxk_fusion *fusion = fuser->fusion;
    bool may_clamp = false;
    for (const vxki_fused_view *view = fusion->views; view < fusion->views + fusion->count; view++)
        may_clamp |=
            view->pixels.desc.type != fusion->grid.type || view->gain != 1 || view->offset != 0;
    if (!may_clamp || vxki_is_real((vxk_type)fusion->grid.type))
        return VXK_OK;
    int32_t raised = 0;
    const vxk_status st = vxki_table_read(fuser->ctx, fuser->clamped, &raised, sizeof raised);
    *clamped |= raised != 0;
    return st;
}
