/* How a dense array is shared out for sorting and compaction. The host includes this too. Each
 * group has a span of the array, which on a GPU it works through a tile at a time. */
#ifndef VXK_SORT_TILES_H
#define VXK_SORT_TILES_H

#define SORT_ITEMS 256
/* Pixels of an item in compaction. Odd, so that items which each walk their own meet no bank
 * conflicts. */
#define SORT_EACH 15
#define SORT_TILE 3840 /* The product of those two. */
#define SORT_DIGITS 256

typedef struct radix_pass {
    long count; /* Of pixels. */
    int tile;   /* Pixels in each. */
    int tiles, tiles_per_span, spans;
    int shift, descending;
} radix_pass;

#endif
