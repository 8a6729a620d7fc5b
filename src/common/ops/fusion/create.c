/* Making a fusion from the caller's views and options, and describing it. */
#include "fusion.h"

#include "common/linear.h"

#include <stdio.h>
#include <voxkern/resample.h>

static const char CALLER[] = "vxk_fusion_create";

/* Fills in the defaults. An image takes no memory until it is used, and making one checks. */
static vxk_status settle(const vxk_image_desc *desc, vxk_image_desc *settled)
{
    vxk_image *unwritten = NULL;
    const vxk_status st = vxk_image_create(NULL, desc, &unwritten);
    if (st == VXK_OK)
        *settled = vxk_image_describe(unwritten);
    vxk_image_release(unwritten);
    return st;
}

static vxk_status load_options(vxk_fusion *fusion, const vxk_fusion_opts *opts)
{
    vxk_status st;
    const vxk_fusion_opts *o = &fusion->opts;
    VXKI_TRY(vxki_opts_load(&fusion->opts, sizeof fusion->opts, opts));
    VXKI_REQUIRE(!o->type || vxk_type_size((vxk_type)o->type), VXK_ERR_ARG,
                 "%s: type is %d; use 0 or a vxk_type", CALLER, o->type);
    VXKI_REQUIRE(isfinite(o->blend_width), VXK_ERR_ARG,
                 "%s: blend_width is %g; use a finite number of voxels", CALLER, o->blend_width);
    VXKI_REQUIRE(isfinite(o->content_sigma) && o->content_sigma >= 0, VXK_ERR_ARG,
                 "%s: content_sigma is %g; use a finite number of voxels above 0", CALLER,
                 o->content_sigma);
    fusion->needs_survey = o->by_content || o->equalise;
done:
    return st;
}

static vxk_status load_levels(vxki_fused_view *view, const vxk_fusion_view *theirs)
{
    vxk_status st = VXK_OK;
    enum {
        MOST_LEVELS = 64
    };
    VXKI_REQUIRE(theirs->image ? !theirs->read && !theirs->levels : theirs->read && theirs->levels,
                 VXK_ERR_ARG, "give an image, or else a read function and its levels");
    VXKI_REQUIRE(theirs->level_count >= 0 &&
                     theirs->level_count <= (theirs->image ? 1 : MOST_LEVELS),
                 VXK_ERR_ARG, "level_count is %d; use at most %d, and for an image 1",
                 theirs->level_count, MOST_LEVELS);
    view->level_count = VXKI_MAX(theirs->level_count, 1);
    VXKI_NEW(view->levels, view->level_count);
    if (theirs->image) {
        view->pixels.image = vxk_image_retain(theirs->image);
        view->levels[0] = vxk_image_describe(theirs->image);
    }
    for (int32_t level = 0; theirs->read && level < view->level_count; level++)
        VXKI_TRY(settle(&theirs->levels[level], &view->levels[level]));
done:
    return st;
}

static vxk_status load_view(const vxk_fusion *fusion, const vxk_fusion_view *theirs,
                            vxki_fused_view *view)
{
    vxk_status st;
    VXKI_TRY(load_levels(view, theirs));
    view->read = theirs->read;
    view->user = theirs->user;
    view->gain = theirs->gain == 0 ? 1 : theirs->gain;
    view->offset = theirs->offset;
    const double greatest = 1e20; /* Times any integer pixel, it is still a float. */
    VXKI_REQUIRE(fabs(view->gain) <= greatest && fabs(view->offset) <= greatest, VXK_ERR_ARG,
                 "its gain is %g and its offset %g; use finite numbers of at most %g", view->gain,
                 view->offset, greatest);
    if (theirs->weights) {
        VXKI_REQUIRE(!fusion->opts.by_content, VXK_ERR_ARG,
                     "it has weights, which by_content would replace; give one of the two");
        view->weights.image = vxk_image_retain(theirs->weights);
    }
    view->transform = theirs->transform ? *theirs->transform : vxk_transform_identity();
    vxk_transform inverse;
    VXKI_REQUIRE(vxk_transform_invert(&view->transform, &inverse) == VXK_OK, VXK_ERR_ARG,
                 "its transform is singular or not finite, so it has no place among the others");
    const vxk_transform own = vxk_geometry_to_transform(&view->levels[0].geometry);
    view->to_world = vxki_compose(&inverse, &own);
done:
    return st;
}

static vxk_status load_views(vxk_fusion *fusion, const vxk_fusion_view *views, size_t count)
{
    vxk_status st = VXK_OK;
    VXKI_REQUIRE(views && count >= 1 && count <= VXK_MAX_FUSION_VIEWS, VXK_ERR_ARG,
                 "%s: there are %zu views; give 1 to %d", CALLER, views ? count : 0,
                 VXK_MAX_FUSION_VIEWS);
    VXKI_NEW(fusion->views, count);
    fusion->count = count;
    for (size_t v = 0; v < count; v++) {
        vxk_fusion_view theirs;
        VXKI_TRY(
            vxki_opts_load(&theirs, sizeof theirs, (const char *)views + v * views->struct_size));
        char numbered[32];
        snprintf(numbered, sizeof numbered, "view %zu", v);
        vxki_fused_view *view = &fusion->views[v];
        view->name = strdup(theirs.name ? theirs.name : numbered);
        VXKI_REQUIRE(view->name, VXK_ERR_MEMORY, "out of host memory");
        st = load_view(fusion, &theirs, view);
        VXKI_REQUIRE(st == VXK_OK, st, "%s: %s: %s", CALLER, view->name, vxk_last_error());
    }
done:
    return st;
}

/* The longest over the shortest of the rows and columns. Only a stretch makes it more than 1. */
static double stretch_of(const vxk_transform *t)
{
    double shortest = INFINITY, longest = 0;
    for (int a = 0; a < 3; a++) {
        const double row = hypot(hypot(t->m[a][0], t->m[a][1]), t->m[a][2]);
        shortest = fmin(shortest, fmin(row, vxki_column_length(t, a)));
        longest = fmax(longest, fmax(row, vxki_column_length(t, a)));
    }
    return longest / shortest;
}

/* Turned views that all claim unit voxels can only be matched by stretching one into the other. */
static void warn_of_missing_calibration(const vxk_fusion *fusion)
{
    const double most_stretch = 1.2;
    const vxki_fused_view *first = fusion->views;
    const double *spacing = first->levels[0].geometry.spacing;
    if (spacing[0] != 1 || spacing[1] != 1 || spacing[2] != 1 || first->levels[0].size[2] == 1)
        return;
    for (const vxki_fused_view *view = first + 1; view < first + fusion->count; view++) {
        const vxk_transform between = vxki_compose(&view->transform, &first->to_world);
        if (stretch_of(&between) > most_stretch && stretch_of(&first->to_world) <= most_stretch) {
            vxk_log(VXK_LOG_WARNINGS,
                    "%s has no voxel size, and the transform of %s stretches it, so the result may "
                    "be out of proportion; give its true voxel size",
                    first->name, view->name);
            return;
        }
    }
}

static vxk_status calibrate(vxk_fusion *fusion)
{
    vxk_status st = VXK_OK;
    const double *given = fusion->opts.voxel_size;
    vxk_geometry *geometry = &fusion->first_geometry;
    *geometry = fusion->views[0].levels[0].geometry;
    if (given[0] == 0 && given[1] == 0 && given[2] == 0) {
        warn_of_missing_calibration(fusion);
        goto done;
    }
    const vxk_transform claimed = vxk_geometry_to_transform(geometry);
    for (int a = 0; a < 3; a++) {
        VXKI_REQUIRE(isfinite(given[a]) && given[a] >= 0, VXK_ERR_ARG,
                     "%s: voxel_size is %g along %c; use a finite length above 0", CALLER, given[a],
                     'x' + a);
        geometry->spacing[a] = given[a] > 0 ? given[a] : geometry->spacing[a];
    }
    vxk_transform to_claimed = vxk_geometry_to_transform(geometry), to_true;
    VXKI_TRY(vxk_transform_invert(&to_claimed, &to_claimed));
    to_claimed = vxki_compose(&claimed, &to_claimed);
    VXKI_TRY(vxk_transform_invert(&to_claimed, &to_true));
    for (vxki_fused_view *view = fusion->views; view < fusion->views + fusion->count; view++) {
        view->transform = vxki_compose(&view->transform, &to_claimed);
        view->to_world = vxki_compose(&to_true, &view->to_world);
    }
done:
    return st;
}

static int32_t usual_type(const vxk_fusion *fusion)
{
    const int32_t first = fusion->views[0].levels[0].type;
    bool keeps_values = !fusion->opts.equalise;
    for (const vxki_fused_view *view = fusion->views; view < fusion->views + fusion->count; view++)
        keeps_values &= view->levels[0].type == first && view->gain == 1 && view->offset == 0;
    return keeps_values ? first : VXK_F32;
}

static vxk_status choose_grid(vxk_fusion *fusion)
{
    vxk_status st;
    const vxk_fusion_opts *o = &fusion->opts;
    vxk_image_desc grid;
    if (o->grid)
        grid = *o->grid;
    else
        VXKI_TRY(vxki_grid_around_views(fusion, &grid));
    fusion->opts.grid = NULL;
    const bool is_wide = grid.size[0] > 1 || grid.size[1] > 1;
    const double width = (double)grid.size[0] * grid.geometry.spacing[0];
    VXKI_TRY(vxk_grid_with_spacing(&grid, o->spacing, &grid));
    VXKI_REQUIRE(!is_wide || grid.size[0] > 1 || grid.size[1] > 1, VXK_ERR_ARG,
                 "%s: a spacing of %g mm leaves one voxel of a grid that is %g mm wide; give it in "
                 "millimetres",
                 CALLER, o->spacing[0], width);
    const vxk_type type = (vxk_type)(o->type ? o->type : usual_type(fusion));
    grid.type = (int32_t)type;
    VXKI_TRY(settle(&grid, &fusion->grid));
    VXKI_REQUIRE(vxki_is_real(type) || vxki_as_integer_pixel(type, o->fill) == o->fill, VXK_ERR_ARG,
                 "%s: the fill value is %g, which %s cannot hold; choose another, or the type f32",
                 CALLER, o->fill, vxk_type_name(type));
done:
    return st;
}

static vxk_status place_views(vxk_fusion *fusion)
{
    vxk_status st = VXK_OK;
    vxki_box whole, cells;
    VXKI_TRY(vxki_load_part(CALLER, fusion, NULL, &whole));
    for (vxki_fused_view *view = fusion->views; view < fusion->views + fusion->count; view++) {
        VXKI_TRY(vxki_place_view(fusion, view));
        if (vxki_has_weights(view))
            VXKI_TRY(vxki_place_weights(fusion, view, view->weights.image));
        if (!vxki_cells_for(view, &view->pixels, &whole, &cells)) {
            view->reach = (vxki_box){0};
            continue;
        }
        const vxki_layer *pixels = &view->pixels;
        fusion->converts |= pixels->bin[0] * pixels->bin[1] * pixels->bin[2] > 1 ||
                            (fusion->input && (int32_t)fusion->input != pixels->desc.type);
        fusion->input = fusion->converts ? VXK_F32 : (vxk_type)pixels->desc.type;
    }
    VXKI_REQUIRE(fusion->input, VXK_ERR_DATA,
                 "%s: no view reaches the grid; check its place, the transforms and the units",
                 CALLER);
done:
    return st;
}

/* A view that a wrong transform has carried off would otherwise pass unseen. */
static void warn_of_lone_views(const vxk_fusion *fusion)
{
    const vxki_fused_view *views = fusion->views, *lone = NULL;
    size_t lone_count = 0;
    for (size_t v = 0; v < fusion->count && fusion->count > 1; v++) {
        bool meets_another = false;
        for (size_t other = 0; other < fusion->count && !meets_another; other++)
            meets_another = other != v && vxki_boxes_overlap(&views[v].reach, &views[other].reach);
        lone = meets_another ? lone : &views[v];
        lone_count += !meets_another;
    }
    if (lone)
        vxk_log(VXK_LOG_WARNINGS, "%s touches no other view%s; check the transforms", lone->name,
                lone_count > 2 ? ", and nor do some of the rest" : "");
}

vxk_status vxk_fusion_create(const vxk_fusion_view *views, size_t count,
                             const vxk_fusion_opts *opts, vxk_fusion **fusion)
{
    vxk_status st;
    vxk_fusion *made = NULL;
    VXKI_REQUIRE(fusion, VXK_ERR_ARG, "%s: the place for the fusion is NULL", CALLER);
    *fusion = NULL;
    VXKI_NEW(made, 1);
    VXKI_TRY(load_options(made, opts));
    const bool covers_all = !made->opts.grid;
    VXKI_TRY(load_views(made, views, count));
    VXKI_TRY(calibrate(made));
    VXKI_TRY(choose_grid(made));
    VXKI_TRY(place_views(made));
    if (covers_all)
        warn_of_lone_views(made);
    *fusion = made;
    made = NULL;
done:
    vxk_fusion_release(made);
    return st;
}

vxk_image_desc vxk_fusion_describe(const vxk_fusion *fusion)
{
    return fusion ? fusion->grid : (vxk_image_desc){0};
}

vxk_status vxk_fusion_get_share(const vxk_fusion *fusion, size_t view, const vxk_fusion_part *part,
                                vxk_fusion_share *share)
{
    vxk_status st;
    vxki_box box, cells;
    VXKI_REQUIRE(fusion, VXK_ERR_ARG, "%s: the fusion is NULL", __func__);
    VXKI_REQUIRE(view < fusion->count, VXK_ERR_ARG, "%s: there is no view %zu among %zu", __func__,
                 view, fusion->count);
    VXKI_TRY(vxki_load_part(__func__, fusion, part, &box));
    const vxki_fused_view *v = &fusion->views[view];
    vxk_fusion_share ours = {.level = v->pixels.level,
                             .gain = v->gain,
                             .offset = v->offset,
                             .transform = v->transform,
                             .weights = v->weights.image};
    if (vxki_cells_for(v, &v->pixels, &box, &cells)) {
        const vxki_box voxels = vxki_voxels_of_cells(&v->pixels, &cells);
        memcpy(ours.start, voxels.start, sizeof ours.start);
        memcpy(ours.size, voxels.size, sizeof ours.size);
        memcpy(ours.bin, v->pixels.bin, sizeof ours.bin);
    }
    st = vxki_result_store(share, &ours, sizeof ours);
done:
    return st;
}

void vxk_fusion_release(vxk_fusion *fusion)
{
    if (!fusion)
        return;
    for (size_t v = 0; v < fusion->count; v++) {
        vxki_fused_view *view = &fusion->views[v];
        vxk_image_release(view->pixels.image);
        vxk_image_release(view->weights.image);
        free(view->levels);
        free(view->name);
    }
    free(fusion->views);
    free(fusion);
}
