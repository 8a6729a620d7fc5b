/* A series: one image for each frame and channel, under one count of references. */
#include "desc.h"

#include <stdatomic.h>
#include <voxkern/transform.h>

struct vxk_series {
    atomic_int references;
    vxk_series_desc desc;
    vxk_image **images; /* Channels run fastest. */
};

static int64_t image_count(const vxk_series *series)
{
    return series->desc.frames * series->desc.channels;
}

static void destroy(vxk_series *series)
{
    if (!series)
        return;
    for (int64_t i = 0; series->images && i < image_count(series); i++)
        vxk_image_release(series->images[i]);
    free((void *)series->images);
    free(series);
}

/* A series whose images are all NULL. Destroy it either way. */
static vxk_status create_empty(const vxk_series_desc *desc, vxk_series **series)
{
    vxk_status st;
    VXKI_NEW(*series, 1);
    vxk_series *made = *series;
    made->references = 1;
    VXKI_TRY(vxki_load_series_desc(&made->desc, desc));
    VXKI_REQUIRE(image_count(made) <= VXK_MAX_SERIES_IMAGES, VXK_ERR_ARG,
                 "the series has %" PRId64 " frames of %" PRId64
                 " channels, and memory holds at most 2^20 images in one; take it frame by frame",
                 made->desc.frames, made->desc.channels);
    made->images = calloc((size_t)image_count(made), sizeof(vxk_image *));
    VXKI_REQUIRE(made->images, VXK_ERR_MEMORY, "out of host memory for a series");
done:
    return st;
}

vxk_status vxk_series_create(vxk_context *ctx, const vxk_series_desc *desc, vxk_series **series)
{
    vxk_status st;
    vxk_series *made = NULL;

    VXKI_REQUIRE(series, VXK_ERR_ARG, "vxk_series_create: the place for the series is NULL");
    *series = NULL;
    VXKI_TRY(create_empty(desc, &made));
    for (int64_t i = 0; i < image_count(made); i++)
        VXKI_TRY(vxk_image_create(ctx, &made->desc.image, &made->images[i]));
    made->desc.image = vxk_image_describe(made->images[0]);
    *series = made;
    made = NULL;
done:
    destroy(made);
    return st;
}

/* The most by which a voxel's two places can differ along a world axis, in millimetres. */
static double grids_apart(const vxk_image_desc *a, const vxk_image_desc *b)
{
    const vxk_transform p = vxk_geometry_to_transform(&a->geometry);
    const vxk_transform q = vxk_geometry_to_transform(&b->geometry);
    double most = 0;
    for (int row = 0; row < 3; row++) {
        double apart = fabs(p.m[row][3] - q.m[row][3]);
        for (int axis = 0; axis < 3; axis++)
            apart += fabs(p.m[row][axis] - q.m[row][axis]) * (double)(a->size[axis] - 1);
        most = fmax(most, apart);
    }
    return most;
}

static vxk_status check_like_first(const vxk_image_desc *first, const vxk_image *image,
                                   int64_t index)
{
    const double same_place = 0.01; /* In voxels. Above what a header of floats rounds. */
    if (!image)
        return vxki_fail(VXK_ERR_ARG, "image %" PRId64 " of the series is NULL", index);
    const vxk_image_desc d = vxk_image_describe(image);
    if (d.type != first->type || memcmp(d.size, first->size, sizeof d.size) != 0)
        return vxki_fail(VXK_ERR_ARG,
                         "image %" PRId64 " of the series is %" PRId64 " x %" PRId64 " x %" PRId64
                         " of %s, but the first is %" PRId64 " x %" PRId64 " x %" PRId64 " of %s",
                         index, d.size[0], d.size[1], d.size[2], vxk_type_name((vxk_type)d.type),
                         first->size[0], first->size[1], first->size[2],
                         vxk_type_name((vxk_type)first->type));
    const double *spacing = first->geometry.spacing;
    const double apart = grids_apart(first, &d);
    if (apart > same_place * fmin(fmin(spacing[0], spacing[1]), spacing[2]))
        return vxki_fail(VXK_ERR_ARG,
                         "the voxels of image %" PRId64 " of the series lie up to %.3g mm from "
                         "those of the first; resample it to that grid",
                         index, apart);
    return VXK_OK;
}

vxk_status vxk_series_from_images(const vxk_series_desc *desc, vxk_image *const *images,
                                  vxk_series **series)
{
    vxk_status st;
    vxk_series *made = NULL;

    VXKI_REQUIRE(images && series, VXK_ERR_ARG,
                 "vxk_series_from_images: the list or the place for the series is NULL");
    *series = NULL;
    VXKI_TRY(create_empty(desc, &made));
    made->desc.image = vxk_image_describe(images[0]);
    for (int64_t i = 0; i < image_count(made); i++) {
        VXKI_TRY(check_like_first(&made->desc.image, images[i], i));
        /* A view, so that the caller may graft its own handle. */
        VXKI_TRY(vxk_image_view(images[i], &made->desc.image.geometry, &made->images[i]));
    }
    *series = made;
    made = NULL;
done:
    destroy(made);
    return st;
}

vxk_series *vxk_series_retain(const vxk_series *series)
{
    vxk_series *shared = (vxk_series *)series;
    if (shared)
        shared->references++;
    return shared;
}

void vxk_series_release(vxk_series *series)
{
    if (series && !--series->references)
        destroy(series);
}

vxk_status vxk_series_describe(const vxk_series *series, vxk_series_desc *desc)
{
    if (!series)
        return vxki_fail(VXK_ERR_ARG, "vxk_series_describe: the series is NULL");
    return vxki_result_store(desc, &series->desc, sizeof series->desc);
}

vxk_image *vxk_series_image(const vxk_series *series, int64_t frame, int64_t channel)
{
    if (!series || frame < 0 || frame >= series->desc.frames || channel < 0 ||
        channel >= series->desc.channels)
        return NULL;
    return series->images[frame * series->desc.channels + channel];
}
