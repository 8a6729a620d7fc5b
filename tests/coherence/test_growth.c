/* The bookkeeping of crops and of wrapped memory: exact, and no dearer than the job. */
#include "common/coherence/claims.h"
#include "common/coherence/image.h"
#include "support/machine.h"

static int64_t below(int64_t n, uint64_t *seed)
{
    return (int64_t)(test_uniform(seed) * (double)n);
}

typedef enum tile_order {
    SCAN,
    SHUFFLED,
    CHECKERBOARD
} tile_order;

typedef struct tiling {
    int64_t image[3], tile[3], step[3];
    tile_order order;
} tiling;

static const tiling TILINGS[] = {
    {.image = {200, 200, 40}, .tile = {4, 2, 2}, .step = {4, 2, 2}, .order = SHUFFLED},
    {.image = {400, 250, 1}, .tile = {1, 1, 1}, .step = {1, 1, 1}, .order = SHUFFLED},
    {.image = {201, 201, 21}, .tile = {3, 3, 3}, .step = {3, 3, 3}, .order = CHECKERBOARD},
    /* Columns along z and y, and rows. */
    {.image = {300, 300, 9}, .tile = {1, 1, 9}, .step = {1, 1, 9}, .order = SHUFFLED},
    {.image = {50001, 8, 1}, .tile = {1, 8, 1}, .step = {1, 8, 1}, .order = CHECKERBOARD},
    {.image = {70, 201, 201}, .tile = {70, 1, 1}, .step = {70, 1, 1}, .order = SHUFFLED},
    /* Tiles that overlap. */
    {.image = {902, 902, 1}, .tile = {5, 5, 1}, .step = {3, 3, 1}, .order = SHUFFLED},
};

static vxki_box *list_tiles(const tiling *t, int64_t *count)
{
    int64_t along[3];
    for (int a = 0; a < 3; a++)
        along[a] = (t->image[a] - t->tile[a]) / t->step[a] + 1;
    *count = along[0] * along[1] * along[2];
    vxki_box *tiles = test_alloc((size_t)*count, sizeof *tiles);
    uint64_t seed = 1;
    for (int64_t i = 0; i < *count; i++) {
        /* With odd counts along each axis, the even tiles are the squares of one colour. */
        int64_t rest = t->order == CHECKERBOARD ? 2 * i % *count : i;
        vxki_box tile;
        for (int a = 0; a < 3; rest /= along[a++]) {
            tile.start[a] = rest % along[a] * t->step[a];
            tile.size[a] = t->tile[a];
        }
        const int64_t place = t->order == SHUFFLED ? below(i + 1, &seed) : i;
        tiles[i] = tiles[place];
        tiles[place] = tile;
    }
    return tiles;
}

/* No assertion of Check's in here: each writes to a pipe. */
static vxk_status access_box(const vxk_image *image, const vxki_box *box, vxk_access access)
{
    vxk_image *crop = NULL;
    vxk_mapping map = {0};
    vxk_status st = vxk_image_crop(image, box->start, box->size, &crop);
    if (st == VXK_OK)
        st = vxk_image_map(crop, access, &map);
    vxk_image_unmap(&map);
    vxk_image_release(crop);
    return st;
}

static vxk_image *new_image(const int64_t size[3])
{
    return test_image(NULL, (vxk_image_desc){.type = VXK_U8, .size = {size[0], size[1], size[2]}},
                      NULL);
}

START_TEST(filling_by_crops_takes_at_most_two_steps_a_voxel)
{
    int64_t count;
    vxki_box *tiles = list_tiles(&TILINGS[_i], &count);
    vxk_image *image = new_image(TILINGS[_i].image);
    const vxki_region *region = &image->storage->unwritten;
    assert_fails(access_box(image, &image->box, VXK_READ), VXK_ERR_UNWRITTEN, "never written");
    for (int64_t i = 0; i < count; i++) {
        if (access_box(image, &tiles[i], VXK_WRITE) != VXK_OK)
            ck_abort_msg("%s", vxk_last_error());
        if (region->steps > 2 * (uint64_t)(count * vxki_box_voxels(tiles)))
            ck_abort_msg("crop %d is past the work that all may take", (int)i);
    }
    assert_ok(access_box(image, &image->box, VXK_READ));
    ck_assert_ptr_null(region->bitmap.words);
    ck_assert_int_le((int64_t)(region->capacity * sizeof(vxki_box)), vxki_voxels(image));
    free(tiles);
    vxk_image_release(image);
}
END_TEST

START_TEST(crops_in_order_need_no_bitmap)
{
    const tiling t = {.image = {200, 200, 40}, .tile = {4, 2, 2}, .step = {4, 2, 2}, .order = SCAN};
    int64_t count;
    vxki_box *tiles = list_tiles(&t, &count);
    vxk_image *image = new_image(t.image);
    const vxki_region *region = &image->storage->unwritten;
    for (int64_t i = 0; i < count; i++)
        if (access_box(image, &tiles[i], VXK_WRITE) != VXK_OK || region->bitmap.words)
            ck_abort_msg("crop %d failed, or made a bitmap", (int)i);
    ck_assert_int_le((int64_t)region->steps, 3 * count);
    free(tiles);
    vxk_image_release(image);
}
END_TEST

enum {
    NX = 150, /* Rows span three words, and start anywhere in one. */
    NY = 13,
    NZ = 7
};

static vxki_box random_box(int64_t longest_row, uint64_t *seed)
{
    const int64_t size[3] = {NX, NY, NZ}, longest[3] = {longest_row, 3, 2};
    vxki_box box;
    for (int a = 0; a < 3; a++) {
        box.start[a] = below(size[a], seed);
        const int64_t wanted = 1 + below(longest[a], seed);
        box.size[a] = VXKI_MIN(wanted, size[a] - box.start[a]);
    }
    return box;
}

/* Whether the whole box had been written. With `write`, it then has been. */
static bool visit_model(bool written[NZ][NY][NX], const vxki_box *box, bool write)
{
    bool all = true;
    for (int64_t z = box->start[2]; z < box->start[2] + box->size[2]; z++)
        for (int64_t y = box->start[1]; y < box->start[1] + box->size[1]; y++)
            for (int64_t x = box->start[0]; x < box->start[0] + box->size[0]; x++) {
                all = all && written[z][y][x];
                written[z][y][x] = written[z][y][x] || write;
            }
    return all;
}

START_TEST(exactly_the_written_voxels_can_be_read)
{
    static bool written[NZ][NY][NX];
    uint64_t seed = 2;
    vxk_image *image = new_image((int64_t[]){NX, NY, NZ});
    int reads_of_a_bitmap[2] = {0}; /* Refused, and allowed. */
    for (int i = 0; i < 20000; i++) {
        const bool write = i % 10 == 0;
        const vxki_box box = random_box(i % 7 ? 12 : NX, &seed);
        const bool allowed = visit_model(written, &box, write) || write;
        const vxk_status st = access_box(image, &box, write ? VXK_WRITE : VXK_READ);
        if (st != (allowed ? VXK_OK : VXK_ERR_UNWRITTEN))
            ck_abort_msg("access %d gave status %d", i, st);
        reads_of_a_bitmap[allowed] += !write && image->storage->unwritten.bitmap.words;
    }
    ck_assert(reads_of_a_bitmap[0] > 1000 && reads_of_a_bitmap[1] > 1000);

    static uint8_t other[NZ * NY * NX];
    assert_ok(vxk_image_replace_memory(image, other, VXK_READ_WRITE, NULL, NULL));
    assert_ok(access_box(image, &image->box, VXK_READ));
    vxk_image_release(image);
}
END_TEST

static int depth_of(const vxki_claim *claims)
{
    if (!claims)
        return 0;
    const int left = depth_of(claims->left), right = depth_of(claims->right);
    return 1 + VXKI_MAX(left, right);
}

START_TEST(claims_made_in_order_stay_a_shallow_tree)
{
    const size_t count = 100000;
    vxki_claim *nodes = test_alloc(count, sizeof *nodes), *claims = NULL;
    for (size_t i = 0; i < count; i++) {
        nodes[i] = (vxki_claim){.start.offset = 10 * i, .end.offset = 10 * i + 10};
        vxki_claims_insert(&claims, &nodes[i]);
    }
    ck_assert_int_le(depth_of(claims), 70); /* A random tree has about 41 levels. */
    for (size_t i = 0; i < count; i++)
        vxki_claims_remove(&claims, &nodes[i]);
    ck_assert_ptr_null(claims);
    free(nodes);
}
END_TEST

typedef struct loan {
    vxk_image *image; /* NULL while nothing is lent. */
    int64_t start, end;
    bool writable;
} loan;

static bool conflict(const loan *held, const loan *wanted)
{
    return held->image && (held->writable || wanted->writable) && held->start < wanted->end &&
           wanted->start < held->end;
}

START_TEST(exactly_the_conflicting_wraps_are_refused)
{
    static uint8_t memory[4100];
    loan loans[200] = {0};
    uint64_t seed = 3;
    for (int i = 0; i < 20000; i++) {
        loan *slot = &loans[below(VXKI_COUNT(loans), &seed)];
        vxk_image_release(slot->image);
        *slot = (loan){.start = below(4000, &seed), .writable = i % 2};
        slot->end = slot->start + 1 + below(i % 5 ? 8 : 100, &seed);
        bool busy = false;
        for (size_t other = 0; other < VXKI_COUNT(loans); other++)
            busy = busy || conflict(&loans[other], slot);

        const vxk_image_desc desc = {.type = VXK_U8, .size = {slot->end - slot->start, 1, 1}};
        const vxk_access access = slot->writable ? VXK_READ_WRITE : VXK_READ;
        const vxk_status st =
            vxk_image_wrap(&desc, memory + slot->start, access, NULL, NULL, &slot->image);
        if (st != (busy ? VXK_ERR_BUSY : VXK_OK))
            ck_abort_msg("wrap %d gave status %d", i, st);
    }
    for (size_t i = 0; i < VXKI_COUNT(loans); i++)
        vxk_image_release(loans[i].image);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_loop_test(tc, filling_by_crops_takes_at_most_two_steps_a_voxel, 0,
                        VXKI_COUNT(TILINGS));
    tcase_add_test(tc, crops_in_order_need_no_bitmap);
    tcase_add_test(tc, exactly_the_written_voxels_can_be_read);
    tcase_add_test(tc, claims_made_in_order_stay_a_shallow_tree);
    tcase_add_test(tc, exactly_the_conflicting_wraps_are_refused);
}
