#include "hyperslab.h"

/* The index in the array of the n-th selected one. */
static int64_t index_of(const vxki_hyperslab *slab, int d, int64_t n)
{
    return slab->start[d] + n / slab->block[d] * slab->stride[d] + n % slab->block[d];
}

/* How many selected indices are below `index`. */
static int64_t count_below(const vxki_hyperslab *slab, int d, int64_t index)
{
    const int64_t past = VXKI_MAX(index - slab->start[d], 0);
    const int64_t in_last_run = VXKI_MIN(past % slab->stride[d], slab->block[d]);
    return VXKI_MIN(past / slab->stride[d] * slab->block[d] + in_last_run, slab->length[d]);
}

bool vxki_hyperslab_fits(const vxki_hyperslab *slab, const vxki_chunked *array)
{
    bool fits = slab->rank == array->rank;
    for (int d = 0; d < slab->rank && fits; d++)
        fits = index_of(slab, d, slab->length[d] - 1) < array->shape[d];
    return fits;
}

/* Goes through a share in runs that are consecutive on both sides. */
typedef struct cursor {
    const vxki_share *share;
    /* Counted among the selected indices of the virtual dataset. */
    int64_t first[VXKI_MOST_DIMENSIONS], end[VXKI_MOST_DIMENSIONS], at[VXKI_MOST_DIMENSIONS];

    /* The present run. */
    int64_t length;
    int64_t in_wanted; /* The offset of its first element. */
    int64_t in_source[VXKI_MOST_DIMENSIONS];
} cursor;

static void measure_run(cursor *c)
{
    const vxki_hyperslab *here = c->share->here, *there = c->share->there;
    const vxki_selection *wanted = c->share->wanted;
    const int x = here->rank - 1, their_x = there->rank - 1;
    int64_t n = 0;

    c->in_wanted = 0;
    for (int d = 0; d < here->rank; d++) {
        n = n * here->length[d] + c->at[d];
        c->in_wanted =
            c->in_wanted * wanted->count[d] + index_of(here, d, c->at[d]) - wanted->start[d];
    }
    const int64_t left_here = here->block[x] - c->at[x] % here->block[x];
    const int64_t left_there = there->block[their_x] - n % there->block[their_x];
    c->length = VXKI_MIN(VXKI_MIN(left_here, left_there), c->end[x] - c->at[x]);
    for (int d = their_x; d >= 0; n /= there->length[d--])
        c->in_source[d] = index_of(there, d, n % there->length[d]);
}

/* Each returns false when there is no run. */
static bool first_run(cursor *c, const vxki_share *share)
{
    const vxki_selection *wanted = share->wanted;
    *c = (cursor){.share = share};
    for (int d = 0; d < share->here->rank; d++) {
        c->at[d] = c->first[d] = count_below(share->here, d, wanted->start[d]);
        c->end[d] = count_below(share->here, d, wanted->start[d] + wanted->count[d]);
        if (c->first[d] == c->end[d])
            return false;
    }
    measure_run(c);
    return true;
}

static bool next_run(cursor *c)
{
    int64_t step = c->length;
    for (int d = c->share->here->rank - 1; d >= 0; d--, step = 1) {
        c->at[d] += step;
        if (c->at[d] < c->end[d]) {
            measure_run(c);
            return true;
        }
        c->at[d] = c->first[d];
    }
    return false;
}

vxki_share vxki_find_share(const vxki_hyperslab *here, const vxki_hyperslab *there,
                           const vxki_selection *wanted)
{
    vxki_share share = {.here = here, .there = there, .wanted = wanted};
    int64_t end[VXKI_MOST_DIMENSIONS] = {0};
    cursor c;
    for (bool more = first_run(&c, &share); more; more = next_run(&c)) {
        for (int d = 0; d < there->rank; d++) {
            if (!share.count || c.in_source[d] < share.box.start[d])
                share.box.start[d] = c.in_source[d];
            end[d] = VXKI_MAX(end[d], c.in_source[d] + (d == there->rank - 1 ? c.length : 1));
            share.box.count[d] = end[d] - share.box.start[d];
        }
        share.count += c.length;
    }
    return share;
}

void vxki_spread_share(const vxki_share *share, const void *box, void *wanted, size_t element_size)
{
    cursor c;
    for (bool more = first_run(&c, share); more; more = next_run(&c)) {
        int64_t in_box = 0;
        for (int d = 0; d < share->there->rank; d++)
            in_box = in_box * share->box.count[d] + c.in_source[d] - share->box.start[d];
        memcpy((char *)wanted + (size_t)c.in_wanted * element_size,
               (const char *)box + (size_t)in_box * element_size, (size_t)c.length * element_size);
    }
}
