/* Checks the options of a detection, and fits its filter to the image. */
#include "detection.h"

static const double DEFAULT_SIGMA = 1.8, DEFAULT_IMAGE_SIGMA = 0.5; /* Fiji's, in voxels. */
/* Below this the narrow blur does next to nothing, and the filter mostly sharpens noise. */
static const double LEAST_USEFUL_SIGMA = 0.7;
/* A blob is about this many sigmas across. */
static const double BLOB_WIDTH = 4;
/* A stack is blurred along z by at most its depth over this. More would fold a blob onto its own
 * mirror image, which pulls it into the first or last slice. */
static const double DEPTH_PER_SIGMA = 5;

/* Gives one warning at most. The default sigma along z is cut to fit, and needs none. */
static void warn_of_sigma(const vxki_detection *detection, bool given)
{
    const int64_t *size = detection->desc.size;
    const char *advice = detection->opts.units == VXK_UNITS_WORLD
                             ? "check its unit and the image's spacing"
                             : "it counts in voxels, and should be near the beads' own";
    for (int axis = 0; axis < 2; axis++) {
        const char name = "xy"[axis];
        if (size[axis] < VXKI_LEAST_PEAK_WIDTH) {
            vxk_log(VXK_LOG_WARNINGS,
                    "the image is too narrow to hold a peak: its size along %c is %" PRId64
                    ", and a peak needs a voxel on either side",
                    name, size[axis]);
        } else if (detection->sigma[axis] < LEAST_USEFUL_SIGMA) {
            vxk_log(VXK_LOG_WARNINGS,
                    "sigma is %.3g voxels along %c, too small to tell beads from noise; %s",
                    detection->sigma[axis], name, advice);
        } else if (BLOB_WIDTH * detection->sigma[axis] > (double)size[axis]) {
            vxk_log(VXK_LOG_WARNINGS,
                    "sigma is %.3g voxels along %c, too large for an image of %" PRId64 "; %s",
                    detection->sigma[axis], name, size[axis], advice);
        } else {
            continue;
        }
        return;
    }
    if (given && size[2] > 1 && detection->sigma[2] > BLOB_WIDTH * (double)size[2])
        vxk_log(VXK_LOG_WARNINGS,
                "sigma is %.3g voxels along z, too large for a stack of %" PRId64 " slices; %s",
                detection->sigma[2], size[2], advice);
}

static vxk_status make_dog(vxki_detection *detection)
{
    vxk_status st;
    const vxk_detect_opts *o = &detection->opts;
    const bool given = o->sigma[0] != 0 || o->sigma[1] != 0 || o->sigma[2] != 0;
    vxk_dog_opts dog = {.border = o->border, .border_value = o->border_value, .units = o->units};
    double voxel[3];
    for (int axis = 0; axis < 3; axis++) {
        const char name = "xyz"[axis];
        voxel[axis] = vxki_voxel_length(&detection->desc, o->units, axis);
        dog.sigma[axis] = given ? o->sigma[axis] : DEFAULT_SIGMA * voxel[axis];
        VXKI_REQUIRE(dog.sigma[axis] > 0 || axis == 2, VXK_ERR_ARG,
                     "%s: sigma along %c is %g; use a finite value above 0, such as %g",
                     detection->caller, name, dog.sigma[axis], DEFAULT_SIGMA * voxel[axis]);
        detection->sigma[axis] = dog.sigma[axis] / voxel[axis];
        const double image_sigma =
            o->image_sigma[axis] == 0 ? DEFAULT_IMAGE_SIGMA : o->image_sigma[axis];
        dog.image_sigma[axis] = image_sigma < 0 ? 0 : image_sigma;
    }
    VXKI_TRY(vxki_dog_make(detection->caller, &detection->desc, &dog, &detection->dog));

    const int64_t slices = detection->desc.size[2], radius = detection->dog.wide.radius[2];
    detection->thin_slices = 2 * radius;
    /* In a thin stack, or with no blur along z, the end slices hold too much to leave out. */
    detection->searches_ends = slices > 1 && (slices <= detection->thin_slices || radius == 0);
    if (slices > 1 && slices <= radius) {
        dog.sigma[2] = (double)(slices - 1) / DEPTH_PER_SIGMA * voxel[2];
        vxk_log(VXK_LOG_INFO,
                "sigma along z is cut to %g voxels, for a stack of %" PRId64 " slices",
                dog.sigma[2] / voxel[2], slices);
        vxki_dog_free(&detection->dog);
        VXKI_TRY(vxki_dog_make(detection->caller, &detection->desc, &dog, &detection->dog));
    }
    warn_of_sigma(detection, given);
done:
    return st;
}

static vxk_status find_core(vxki_detection *detection)
{
    vxk_status st = VXK_OK;
    for (int axis = 0; axis < 3; axis++) {
        const char name = "xyz"[axis];
        const int64_t length = detection->desc.size[axis], start = detection->opts.core_start[axis];
        const int64_t size = detection->opts.core_size[axis];
        VXKI_REQUIRE(start >= 0 && start < length && size >= 0 && size <= length - start,
                     VXK_ERR_ARG,
                     "%s: the core along %c is %" PRId64 " voxels from %" PRId64
                     "; it must lie within the image's %" PRId64,
                     detection->caller, name, size, start, length);
        detection->core.start[axis] = start;
        detection->core.size[axis] = size ? size : length - start;
    }
done:
    return st;
}

vxk_status vxki_detection_open(vxki_detection *detection, const vxk_image_desc *desc,
                               const vxk_detect_opts *opts)
{
    vxk_status st;
    vxk_detect_opts *o = &detection->opts;
    detection->desc = *desc;
    VXKI_TRY(vxki_opts_load(o, sizeof *o, opts));
    VXKI_REQUIRE(isfinite(o->threshold) && o->threshold >= 0, VXK_ERR_ARG,
                 "%s: threshold is %g; use a finite value above 0, such as %g", detection->caller,
                 o->threshold, VXKI_DEFAULT_THRESHOLD);
    o->threshold = o->threshold == 0 ? VXKI_DEFAULT_THRESHOLD : o->threshold;
    VXKI_REQUIRE((unsigned)o->find <= VXK_PEAK_BOTH, VXK_ERR_ARG,
                 "%s: find is %d, which is not a vxk_peak_kind", detection->caller, o->find);
    detection->measures_range =
        !isfinite(o->range[0]) || !isfinite(o->range[1]) || o->range[0] == o->range[1];
    VXKI_REQUIRE(detection->measures_range || o->range[0] < o->range[1], VXK_ERR_ARG,
                 "%s: range is %g to %g; give the lower intensity first", detection->caller,
                 o->range[0], o->range[1]);
    detection->is_chunk =
        !detection->measures_range && (o->core_size[0] || o->core_size[1] || o->core_size[2]);
    VXKI_TRY(find_core(detection));
    st = make_dog(detection);
done:
    return st;
}
