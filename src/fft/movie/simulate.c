#include "job.h"

#include "kernels_cl/primitives/splitmix.h"

static const double MOST_ELECTRONS = 32;

static vxk_status check(const vxk_image *movie, const vxk_movie_motion *motion, double electrons)
{
    vxk_status st = VXK_OK;
    VXKI_REQUIRE(movie && motion && motion->shifts, VXK_ERR_ARG,
                 "vxk_simulate_movie: the movie, the motion or its shifts is NULL");
    const vxk_image_desc desc = vxk_image_describe(movie);
    VXKI_REQUIRE(!memcmp(desc.size, motion->size, sizeof desc.size), VXK_ERR_ARG,
                 "vxk_simulate_movie: the movie is " VXKI_SIZE_FORMAT
                 ", but the motion is for " VXKI_SIZE_FORMAT,
                 VXKI_SIZE_OF(desc.size), VXKI_SIZE_OF(motion->size));
    VXKI_REQUIRE(electrons > 0 && electrons <= MOST_ELECTRONS, VXK_ERR_ARG,
                 "vxk_simulate_movie: electrons is %g; use more than 0, and at most %g", electrons,
                 MOST_ELECTRONS);
done:
    return st;
}

static vxk_status motion_of_frame(const vxk_movie_motion *motion, int64_t time, frame_motion *of)
{
    for (int a = 0; a < 2; a++) {
        double terms[6];
        vxki_motion_terms(motion, time, a, terms);
        for (int i = 0; i < 6; i++) {
            if (!(fabs(terms[i]) <= VXK_MAX_MOVIE_SIDE))
                return vxki_fail(VXK_ERR_ARG,
                                 "vxk_simulate_movie: frame %" PRId64
                                 " moves by %g; the limit is %d",
                                 time, terms[i], VXK_MAX_MOVIE_SIDE);
            of->of[a][i] = (float)terms[i];
        }
    }
    return VXK_OK;
}

vxk_status vxk_simulate_movie(vxk_context *ctx, vxk_image *movie, const vxk_movie_motion *motion,
                              double electrons, uint64_t seed)
{
    vxk_status st;
    vxk_kernel *kernel = NULL;
    vxk_image *counts = NULL, *frame = NULL;
    unsigned long state = seed;
    const uint32_t scene_seed = (uint32_t)splitmix_next(&state);
    VXKI_TRY(check(movie, motion, electrons));
    VXKI_TRY(vxki_fft_compile(ctx, "movie/simulate.cl", "simulate_frame", &kernel));
    VXKI_TRY(vxki_movie_image(motion->size[0], motion->size[1], 1, &counts));
    for (int64_t time = 0; time < motion->size[2]; time++) {
        frame_motion of;
        VXKI_TRY(motion_of_frame(motion, time, &of));
        const vxk_arg args[] = {vxk_arg_image(counts, VXK_WRITE), vxk_arg_bytes(&of, sizeof of),
                                vxk_arg_f32((float)electrons), vxk_arg_u32(scene_seed),
                                vxk_arg_u32((uint32_t)splitmix_next(&state))};
        VXKI_TRY(vxk_kernel_launch_over(kernel, counts, args, VXKI_COUNT(args)));
        vxk_image_release(frame);
        VXKI_TRY(vxki_movie_slices(movie, time, 1, &frame));
        VXKI_TRY(vxk_copy(ctx, frame, counts));
    }
done:
    vxk_image_release(frame);
    vxk_image_release(counts);
    vxk_kernel_release(kernel);
    return st;
}
