/* The global search: random rigid poses around a start. */
#include "common/ops/quantile.h"
#include "objective.h"
#include "random.h"

enum {
    BATCH = 4096 /* Poses scored at once: enough to fill a GPU, and few enough for the cache. */
};

/* Rotations are uniform within the range. Shifts are denser near the start, which is likelier. */
vxk_transform vxki_search_draw(const vxki_body *body, vxki_search *search)
{
    double turn[3], shift[3];
    if (body->rank == 2) {
        turn[0] = turn[1] = 0;
        turn[2] = 2 * vxki_uniform(&search->seed) - 1;
    } else {
        double half, density;
        do { /* Long rotation vectors are closer together than they look. */
            half = search->radians * sqrt(vxki_in_ball(&search->seed, 3, turn)) / 2;
            density = half > 0.5 ? sin(half) / half : 1; /* Within 4% of 1 below that. */
        } while (vxki_uniform(&search->seed) > density * density);
    }
    const double pull = sqrt(sqrt(vxki_in_ball(&search->seed, body->rank, shift)));
    for (int a = 0; a < 3; a++) {
        turn[a] *= search->radians;
        shift[a] *= search->distance * pull;
    }
    return vxki_pose_turned(body, &search->start, turn, shift);
}

/* Drops those that cannot be among the best `most`, which is much quicker than to sort them all.
 * `merits` is scratch. */
static size_t drop_worst(vxki_candidate *pool, size_t count, size_t most, double *merits)
{
    if (count <= most)
        return count;
    for (size_t i = 0; i < count; i++)
        merits[i] = pool[i].merit;
    const double bar = vxki_quantile(merits, (int)count, (double)(count - most) / (double)count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (pool[i].merit >= bar)
            pool[kept++] = pool[i];
    return kept;
}

vxk_status vxki_search_poses(const vxki_objective *objective, const vxki_body *body,
                             vxki_search search, vxki_candidate *best, size_t count)
{
    vxk_status st = VXK_OK;
    vxki_candidate *pool = NULL;
    double *merits = NULL;
    size_t held = 0;
    VXKI_NEW(pool, count + BATCH);
    VXKI_NEW(merits, count + BATCH);
    for (int64_t drawn = 0; drawn < search.pose_count || held < count; drawn += BATCH) {
        const size_t fresh =
            (size_t)VXKI_MIN(BATCH, VXKI_MAX(search.pose_count - drawn, (int64_t)count));
        vxki_candidate *batch = pool + held;
        for (size_t i = 0; i < fresh; i++)
            batch[i].pose = vxki_search_draw(body, &search);
        VXKI_TRY(vxki_objective_score(objective, batch, fresh));
        held = vxki_candidates_thin(body, pool, drop_worst(pool, held + fresh, count, merits),
                                    count, 0);
    }
    memcpy(best, pool, count * sizeof *best);
done:
    free(pool);
    free(merits);
    return st;
}
