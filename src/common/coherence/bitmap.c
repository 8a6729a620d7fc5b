/* Works on a box row by row, and on a row a word at a time. */
#include "bitmap.h"

#include "common/runtime/memory.h"

enum {
    WORD_BITS = 64
};

size_t vxki_bitmap_bytes(const int64_t size[3])
{
    return (size_t)vxki_ceil_div(size[0] * size[1] * size[2], WORD_BITS) * sizeof(uint64_t);
}

vxk_status vxki_bitmap_create(const int64_t size[3], vxki_bitmap *bitmap)
{
    const size_t bytes = vxki_bitmap_bytes(size);
    *bitmap = (vxki_bitmap){.words = calloc(bytes, 1), .size = {size[0], size[1], size[2]}};
    return bitmap->words ? VXK_OK : vxki_fail_host_memory(bytes);
}

/* The bits from `begin` up to, but not including, `end`. */
typedef struct span {
    int64_t begin, end;
} span;

static span row_of(const vxki_bitmap *bitmap, const vxki_box *box, int64_t y, int64_t z)
{
    const int64_t row = (box->start[2] + z) * bitmap->size[1] + box->start[1] + y;
    const int64_t begin = row * bitmap->size[0] + box->start[0];
    return (span){.begin = begin, .end = begin + box->size[0]};
}

/* The part of a word that lies in the span. The two must overlap. */
static uint64_t mask_of(span bits, int64_t word)
{
    const int64_t bits_before = VXKI_MAX(bits.begin - word * WORD_BITS, 0);
    const int64_t bits_after = VXKI_MAX((word + 1) * WORD_BITS - bits.end, 0);
    return (UINT64_MAX << bits_before) & (UINT64_MAX >> bits_after);
}

bool vxki_bitmap_any(const vxki_bitmap *bitmap, const vxki_box *box)
{
    for (int64_t z = 0; z < box->size[2]; z++)
        for (int64_t y = 0; y < box->size[1]; y++) {
            const span row = row_of(bitmap, box, y, z);
            for (int64_t word = row.begin / WORD_BITS; word * WORD_BITS < row.end; word++)
                if (bitmap->words[word] & mask_of(row, word))
                    return true;
        }
    return false;
}

uint64_t vxki_bitmap_assign(vxki_bitmap *bitmap, const vxki_box *box, bool value)
{
    const uint64_t wanted = value ? UINT64_MAX : 0;
    uint64_t visited = 0;
    int64_t flipped = 0;
    for (int64_t z = 0; z < box->size[2]; z++)
        for (int64_t y = 0; y < box->size[1]; y++) {
            const span row = row_of(bitmap, box, y, z);
            for (int64_t word = row.begin / WORD_BITS; word * WORD_BITS < row.end; word++) {
                const uint64_t flips = (bitmap->words[word] ^ wanted) & mask_of(row, word);
                bitmap->words[word] ^= flips;
                flipped += __builtin_popcountll(flips);
                visited++;
            }
        }
    bitmap->bits_set += value ? flipped : -flipped;
    return visited;
}
