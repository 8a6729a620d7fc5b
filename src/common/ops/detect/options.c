/* Checks the options of a detection, and fits its filter to the image. */
#include "detection.h"

static const double DEFAULT_SIGMA = 1.8, DEFAULT_IMAGE_SIGMA = 0.5;
/* Below this the narrow blur does next to nothing, and the filter mostly sharpens noise. */
static const double LEAST_USEFUL_SIGMA = 0.7;
/* A blob is about this many sigmas across. */
static const double BLOB_WIDTH = 4;
/* A stack is blurred along z by at most its depth over this. More would fold a blob onto its own
 * mirror image, which pulls it into the first or last slice. */
static const double DEPTH_PER_SIGMA = 5;

static void warn_of_sigma(const vxki_detection *d, bool given)
{
    const int64_t *size = d->desc.size;
    const char *advice = d->opts.units == VXK_UNITS_WORLD
                             ? "check its unit and the image's spacing"
                             : "it counts in voxels, and should be near the beads' own";
    for (int a = 0; a < 2; a++) {
        const char axis = "xy"[a];
        if (size[a] < 3) {
            vxk_log(VXK_LOG_WARNINGS,
                    "the image is too narrow to hold a peak: its size along %c is %" PRId64
                    ", and a peak needs a voxel on either side",
                    axis, size[a]);
        } else if (d->sigma[a] < LEAST_USEFUL_SIGMA) {
            vxk_log(VXK_LOG_WARNINGS,
                    "sigma is %.3g voxels along %c, too small to tell beads from noise; %s",
                    d->sigma[a], axis, advice);
        } else if (BLOB_WIDTH * d->sigma[a] > (double)size[a]) {
            vxk_log(VXK_LOG_WARNINGS,
                    "sigma is %.3g voxels along %c, too large for an image of %" PRId64 "; %s",
                    d->sigma[a], axis, size[a], advice);
        } else {
            continue;
        }
        return;
    }
    if (given && size[2] > 1 && d->sigma[2] > BLOB_WIDTH * (double)size[2])
        vxk_log(VXK_LOG_WARNINGS,
                "sigma is %.3g voxels along z, too large for a stack of %" PRId64 " slices; %s",
                d->sigma[2], size[2], advice);
}

static vxk_status make_dog(vxki_detection *d)
{
    vxk_status st;
    const vxk_detect_opts *o = &d->opts;
    const bool given = o->sigma[0] != 0 || o->sigma[1] != 0 || o->sigma[2] != 0;
    vxk_dog_opts dog = {.border = o->border, .border_value = o->border_value, .units = o->units};
    double voxel[3];
    for (int a = 0; a < 3; a++) {
        const char axis = "xyz"[a];
        voxel[a] = o->units == VXK_UNITS_WORLD ? d->desc.geometry.spacing[a] : 1;
        dog.sigma[a] = given ? o->sigma[a] : DEFAULT_SIGMA * voxel[a];
        VXKI_REQUIRE(dog.sigma[a] > 0 || a == 2, VXK_ERR_ARG,
                     "%s: sigma along %c is %g; use a finite value above 0, such as %g", d->caller,
                     axis, dog.sigma[a], DEFAULT_SIGMA * voxel[a]);
        d->sigma[a] = dog.sigma[a] / voxel[a];
        const double image_sigma = o->image_sigma[a] == 0 ? DEFAULT_IMAGE_SIGMA : o->image_sigma[a];
        dog.image_sigma[a] = image_sigma < 0 ? 0 : image_sigma;
    }
    VXKI_TRY(vxki_dog_make(d->caller, &d->desc, &dog, &d->dog));

    const int64_t slices = d->desc.size[2], radius = d->dog.wide.radius[2];
    d->thin_slices = 2 * radius;
    d->searches_ends = slices > 1 && (slices <= d->thin_slices || radius == 0);
    if (slices > 1 && slices <= radius) {
        dog.sigma[2] = (double)(slices - 1) / DEPTH_PER_SIGMA * voxel[2];
        vxk_log(VXK_LOG_INFO,
                "sigma along z is cut to %g voxels, for a stack of %" PRId64 " slices",
                dog.sigma[2] / voxel[2], slices);
        vxki_dog_free(&d->dog);
        VXKI_TRY(vxki_dog_make(d->caller, &d->desc, &dog, &d->dog));
    }
    warn_of_sigma(d, given);
done:
    return st;
}

static vxk_status find_core(vxki_detection *d)
{
    vxk_status st = VXK_OK;
    for (int a = 0; a < 3; a++) {
        const char axis = "xyz"[a];
        const int64_t n = d->desc.size[a], start = d->opts.core_start[a];
        const int64_t size = d->opts.core_size[a];
        VXKI_REQUIRE(start >= 0 && start < n && size >= 0 && size <= n - start, VXK_ERR_ARG,
                     "%s: the core along %c is %" PRId64 " voxels from %" PRId64
                     "; it must lie within the image's %" PRId64,
                     d->caller, axis, size, start, n);
        d->core.start[a] = start;
        d->core.size[a] = size ? size : n - start;
    }
done:
    return st;
}

vxk_status vxki_detection_open(vxki_detection *d, const vxk_image_desc *desc,
                               const vxk_detect_opts *opts)
{
    vxk_status st;
    vxk_detect_opts *o = &d->opts;
    d->desc = *desc;
    VXKI_TRY(vxki_opts_load(o, sizeof *o, opts));
    VXKI_REQUIRE(isfinite(o->threshold) && o->threshold >= 0, VXK_ERR_ARG,
                 "%s: threshold is %g; use a finite value above 0, such as %g", d->caller,
                 o->threshold, VXKI_DEFAULT_THRESHOLD);
    o->threshold = o->threshold == 0 ? VXKI_DEFAULT_THRESHOLD : o->threshold;
    VXKI_REQUIRE((unsigned)o->find <= VXK_PEAK_BOTH, VXK_ERR_ARG,
                 "%s: find is %d, which is not a vxk_peak_kind", d->caller, o->find);
    d->measures_range =
        !isfinite(o->range[0]) || !isfinite(o->range[1]) || o->range[0] == o->range[1];
    VXKI_REQUIRE(d->measures_range || o->range[0] < o->range[1], VXK_ERR_ARG,
                 "%s: range is %g to %g; give the lower intensity first", d->caller, o->range[0],
                 o->range[1]);
    d->is_chunk = !d->measures_range && (o->core_size[0] || o->core_size[1] || o->core_size[2]);
    VXKI_TRY(find_core(d));
    st = make_dog(d);
done:
    return st;
}
