/* How many patches there are, and where their cuts lie. */
#include "patches.h"

enum {
    USUAL_PATCHES = 5,
    LEAST_BINNED_PATCH = 16
};

/* In the movie's units. */
static const double USUAL_LEAST_PATCH = 160, TOLERANCE = 0.7;
static const double TAPER = 0.2; /* Neighbours overlap by as much. */

static int patch_size(int64_t length, int count)
{
    return (int)((double)length / (count - (count - 1) * TAPER));
}

vxk_status vxki_movie_count_patches(vxki_movie *movie, int bin)
{
    const int64_t *size = movie->desc.size;
    const double shorter = (double)VXKI_MIN(size[0], size[1]);
    const double least = fmax(USUAL_LEAST_PATCH * movie->unit, LEAST_BINNED_PATCH * bin);
    const double usual = fmax(1, fmin(floor(shorter / least), USUAL_PATCHES));
    for (int a = 0; a < 2; a++) {
        int32_t *count = &movie->result.patches[a];
        /* Global motion is measured on patches too, which tells whether it is enough. */
        *count = vxki_movie_is_rigid(movie) ? 0 : movie->job->opts.patches[a];
        if (!*count)
            *count = (int32_t)fmin(round(usual * (double)size[a] / shorter), VXK_MAX_MOVIE_PATCHES);
        if (patch_size(size[a] / bin, *count) < LEAST_BINNED_PATCH)
            return vxki_fail(VXK_ERR_ARG,
                             "%d patches along the %" PRId64 " pixels of %c would be under %d "
                             "pixels each; use fewer",
                             *count, size[a], "xy"[a], LEAST_BINNED_PATCH * bin);
    }
    return VXK_OK;
}

int vxki_movie_patch_length(const vxki_movie *movie, int bin, int axis)
{
    return vxki_fast_length_within(
        patch_size(movie->desc.size[axis] / bin, movie->result.patches[axis]));
}

/* The cuts follow the shifts in whole bins, and keep as far from the edges as that takes. */
static void place_along(vxki_patches *r, const vxki_cuts *cuts, int bin, int axis)
{
    const vxki_movie *movie = r->movie;
    const int32_t *counts = movie->result.patches;
    const double length = (double)movie->desc.size[axis];
    const double room = floor(length / bin) - cuts->size[axis];
    double low = INFINITY, high = -INFINITY;
    for (int frame = 0; frame < movie->frames; frame++) {
        low = fmin(low, movie->shifts[2 * frame + axis] / bin);
        high = fmax(high, movie->shifts[2 * frame + axis] / bin);
    }
    const double play = fmax(room - (high - low), room / 2);
    const double spread = vxki_cuts_spread(cuts, axis) * pow(bin / length, 2);
    for (int p = 0; p < cuts->patches; p++) {
        const int index = axis ? p / counts[0] : p % counts[0];
        const double across = counts[axis] > 1 ? index / (counts[axis] - 1.) - 0.5 : 0;
        double centre = 0;
        for (int frame = 0; frame < movie->frames; frame++) {
            const double shift = movie->shifts[2 * frame + axis];
            const double wanted = room / 2 + across * play + (low + high) / 2 - shift / bin;
            const double origin = fmax(0, fmin(round(wanted), room));
            r->origins[2 * (p * movie->frames + frame) + axis] = (int32_t)origin;
            centre += ((origin + cuts->size[axis] / 2.) * bin - 0.5 + shift) / movie->frames;
        }
        double *terms = r->fit.patches[p].terms;
        terms[1 + 2 * axis] = centre / length - 0.5;
        terms[2 + 2 * axis] = pow(terms[1 + 2 * axis], 2) + spread;
        terms[0] = 1;
        terms[5] = terms[1] * terms[3];
    }
}

vxk_status vxki_patches_create(vxki_movie *movie, int bin, vxki_patches *r)
{
    vxk_status st = VXK_OK;
    const int32_t *counts = movie->result.patches;
    const int patches = counts[0] * counts[1], cuts = patches * movie->frames;
    *r = (vxki_patches){.movie = movie,
                        .cuts = {.patches = patches, .taper = TAPER},
                        .fit = {.frames = movie->frames,
                                .patch_count = patches,
                                .times = movie->times,
                                .tolerance = TOLERANCE * movie->unit,
                                .shifts = movie->shifts}};
    VXKI_NEW(r->fit.patches, patches);
    VXKI_NEW(r->origins, 2 * cuts);
    VXKI_NEW(r->aligned, 2 * cuts);
    VXKI_NEW(r->tracks, 2 * cuts);
    VXKI_NEW(r->strengths, movie->frames);
    VXKI_NEW(r->peaks, cuts);
    r->fit.tracks = r->tracks;
    r->cuts.origins = r->origins;
    for (int a = 0; a < 2; a++) {
        r->cuts.size[a] = vxki_movie_patch_length(movie, bin, a);
        place_along(r, &r->cuts, bin, a);
    }
done:
    return st;
}

void vxki_patches_clear(vxki_patches *r)
{
    vxki_spectra_clear(&r->spectra);
    free(r->fit.patches);
    free(r->origins);
    free(r->aligned);
    free(r->tracks);
    free(r->strengths);
    free(r->peaks);
}
