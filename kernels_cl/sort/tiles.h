/* How a dense array is shared out for sorting and compaction. The host includes this too. Each
 * group has a span of the array, which on a GPU it works through a tile at a time. */
#ifndef VXK_SORT_TILES_H
#define VXK_SORT_TILES_H

#define SORT_ITEMS 256
/* Pixels of an item. Odd, so that items which each walk their own meet no bank conflicts; and
 * below 16, so that a count of them fits 4 bits. */
#define SORT_EACH 15
#define SORT_TILE 3840 /* The product of those two. */
#define SORT_DIGITS 256

#endif
