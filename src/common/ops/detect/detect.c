/* The entry points of bead detection. */
#include "common/ops/ahead/jobs.h"
#include "detection.h"

static const char CALLER[] = "detection";

static vxk_status detect(const vxki_detection *detection, vxk_peaks **peaks)
{
    vxk_status st;
    vxki_bead_search search = {0};
    vxki_ahead *ahead = vxki_detection_ahead(detection->ctx, &detection->desc, &detection->dog);
    VXKI_TRY(vxki_search_plainly(detection, &search));
    if (search.peaks)
        VXKI_TRY(vxki_review_search(detection, &search));
    *peaks = search.peaks;
    search.peaks = NULL;
done:
    vxki_ahead_end(ahead);
    vxki_search_release(&search);
    return st;
}

vxk_status vxk_detect(vxk_context *ctx, const vxk_image *src, const vxk_detect_opts *opts,
                      vxk_peaks **peaks)
{
    vxk_status st;
    const vxk_source source = vxki_image_source(src);
    vxki_detection detection = {.caller = CALLER, .ctx = ctx, .source = &source};
    VXKI_REQUIRE(peaks, VXK_ERR_ARG, "%s: peaks is NULL", CALLER);
    *peaks = NULL;
    VXKI_TRY(vxki_check_image(CALLER, ctx, "src", src));
    VXKI_TRY(vxki_detection_open(&detection, &source.desc, opts));
    st = detect(&detection, peaks);
done:
    vxki_dog_free(&detection.dog);
    return st;
}

vxk_status vxk_detect_blocks(vxk_context *ctx, const vxk_source *src, const vxk_detect_opts *opts,
                             const vxk_block_opts *blocks, vxk_peaks **peaks, vxk_block_plan *plan)
{
    vxk_status st;
    vxk_source source;
    vxk_block_opts loaded;
    vxki_detection detection = {
        .caller = CALLER, .ctx = ctx, .source = &source, .blocks = &loaded, .plan = plan};
    VXKI_REQUIRE(peaks, VXK_ERR_ARG, "%s: peaks is NULL", CALLER);
    *peaks = NULL;
    VXKI_TRY(vxki_source_load(CALLER, src, &source));
    VXKI_TRY(vxki_opts_load(&loaded, sizeof loaded, blocks));
    loaded.struct_size = sizeof loaded;
    VXKI_TRY(vxki_detection_open(&detection, &source.desc, opts));
    st = detect(&detection, peaks);
done:
    vxki_dog_free(&detection.dog);
    return st;
}

vxk_status vxk_detect_halo(const vxk_image_desc *desc, const vxk_detect_opts *opts, int64_t halo[3])
{
    vxk_status st;
    vxki_detection detection = {.caller = CALLER};
    vxk_image *like = NULL;
    VXKI_REQUIRE(halo, VXK_ERR_ARG, "%s: halo is NULL", CALLER);
    VXKI_TRY(vxk_image_create(NULL, desc, &like));
    const vxk_image_desc complete = vxk_image_describe(like);
    VXKI_TRY(vxki_detection_open(&detection, &complete, opts));
    for (int a = 0; a < 3; a++)
        halo[a] = vxki_chunk_halo(&detection, a);
done:
    vxk_image_release(like);
    vxki_dog_free(&detection.dog);
    return st;
}
