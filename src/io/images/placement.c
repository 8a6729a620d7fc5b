#include "placement.h"

#include <math.h>
#include <strings.h>

/* In voxels. Above the rounding of a header's floats, and below what registration resolves. */
static const double SAME_PLACE = 0.05;

vxk_status vxki_resolve_placement(int32_t *placement)
{
    if (*placement < VXK_PLACEMENT_DEFAULT || *placement > VXK_PLACEMENT_FOR_TRANSFORM)
        return vxki_fail(VXK_ERR_ARG, "the placement option is %d; use a vxk_placement",
                         *placement);
    const char *name = getenv("VXK_PLACEMENT");
    if (*placement == VXK_PLACEMENT_VOXKERN || *placement == VXK_PLACEMENT_ITK || !name || !*name)
        return VXK_OK;
    if (!strcasecmp(name, "itk"))
        *placement = VXK_PLACEMENT_ITK;
    else if (!strcasecmp(name, "voxkern"))
        *placement = VXK_PLACEMENT_VOXKERN;
    else
        return vxki_fail(VXK_ERR_ARG, "VXK_PLACEMENT is \"%.40s\"; use voxkern or itk", name);
    return VXK_OK;
}

double vxki_voxels_apart(const vxk_transform *first, const vxk_transform *second,
                         const int64_t size[3])
{
    double farthest = 0, spacing = vxki_column_length(first, 0);
    for (int a = 1; a < 3; a++)
        if (size[a] > 1)
            spacing = fmin(spacing, vxki_column_length(first, a));
    for (int corner = 0; corner < 8; corner++) {
        double index[3], p[3], q[3];
        for (int a = 0; a < 3; a++)
            index[a] = corner >> a & 1 ? (double)(size[a] - 1) : 0;
        vxk_transform_point(first, index, p);
        vxk_transform_point(second, index, q);
        farthest = fmax(farthest, hypot(hypot(p[0] - q[0], p[1] - q[1]), p[2] - q[2]));
    }
    return farthest / spacing;
}

static bool itk_agrees(const vxk_reader *reader)
{
    const vxk_transform ours = vxk_geometry_to_transform(&reader->desc.geometry);
    vxk_transform theirs = reader->itk.map;
    if (reader->itk.planar)
        theirs.m[2][3] = ours.m[2][3];
    return vxki_voxels_apart(&ours, &theirs, reader->desc.size) <= SAME_PLACE;
}

vxk_status vxki_settle_placement(vxk_reader *reader)
{
    const vxki_itk_view *itk = &reader->itk;
    const int32_t placement = reader->opts.placement;
    if (!itk->cause || placement == VXK_PLACEMENT_VOXKERN)
        return VXK_OK;
    vxk_geometry geometry;
    if (itk->refused || vxk_geometry_from_transform(&itk->map, &geometry) != VXK_OK) {
        /* ITK's refusal is loud, so it misleads nobody who has not asked about ITK. */
        if (placement != VXK_PLACEMENT_DEFAULT)
            vxk_log(VXK_LOG_WARNINGS, "%s has no place in ITK, which %s; voxkern's is used",
                    reader->path, itk->cause);
        return VXK_OK;
    }
    if (placement == VXK_PLACEMENT_ITK) {
        reader->desc.geometry = geometry;
        return VXK_OK;
    }
    const bool worth_telling = !itk->customary || placement == VXK_PLACEMENT_FOR_TRANSFORM;
    if (worth_telling && !itk_agrees(reader))
        vxk_log(VXK_LOG_WARNINGS,
                "%s lies elsewhere in ITK, which %s, so transforms of it do not carry to or from "
                "ITK; set VXK_PLACEMENT=itk for ITK's placement, or VXK_PLACEMENT=voxkern to keep "
                "this one",
                reader->path, itk->cause);
    return VXK_OK;
}
