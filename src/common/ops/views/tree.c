#include "tree.h"

#include <math.h>

enum {
    LEAF = 8 /* A range of this many entries is searched one by one. */
};

static int widest_axis(const vxki_tree_entry *entries, int count, int axes)
{
    int widest = 0;
    double most = 0;
    for (int axis = 0; axis < axes; axis++) {
        double low = INFINITY, high = -INFINITY;
        for (int i = 0; i < count; i++) {
            low = VXKI_MIN(low, entries[i].at[axis]);
            high = VXKI_MAX(high, entries[i].at[axis]);
        }
        if (high - low > most) {
            most = high - low;
            widest = axis;
        }
    }
    return widest;
}

/* Hoare's selection of the median, which many equal values do not slow. */
static void divide(vxki_tree_entry *entries, int count, int axis)
{
    const int middle = count / 2;
    vxki_tree_entry *first = entries, *last = entries + count - 1;
    while (first < last) {
        const double pivot = entries[middle].at[axis];
        ptrdiff_t low = first - entries, high = last - entries;
        for (; low <= high; low++, high--) {
            while (entries[low].at[axis] < pivot)
                low++;
            while (entries[high].at[axis] > pivot)
                high--;
            if (low > high)
                break;
            const vxki_tree_entry moved = entries[low];
            entries[low] = entries[high];
            entries[high] = moved;
        }
        if (high < middle)
            first = entries + low;
        if (low > middle)
            last = entries + VXKI_MAX(high, 0);
    }
    entries[middle].axis = axis;
}

static void arrange(vxki_tree_entry *entries, int count, int axes)
{
    if (count <= LEAF)
        return;
    divide(entries, count, widest_axis(entries, count, axes));
    arrange(entries, count / 2, axes);
    arrange(entries + count / 2 + 1, count - count / 2 - 1, axes);
}

void vxki_tree_arrange(vxki_tree *tree)
{
    arrange(tree->entries, tree->count, tree->axes);
}

/* Distances are squared until the search ends. */
typedef struct tree_search {
    const double *at;
    int axes, count;
    double haste; /* 1 + the slack. */
    vxki_neighbour *nearest;
    double outside[VXKI_TREE_MOST_AXES]; /* How far `at` is from the present cell, by axis. */
} tree_search;

static inline void consider(tree_search *s, const vxki_tree_entry *entry)
{
    double square = 0;
    for (int axis = 0; axis < s->axes; axis += 3) {
        const double *a = entry->at + axis, *b = s->at + axis;
        square += (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) +
                  (a[2] - b[2]) * (a[2] - b[2]);
    }
    int place = s->count - 1;
    if (!(square < s->nearest[place].distance))
        return;
    for (; place > 0 && square < s->nearest[place - 1].distance; place--)
        s->nearest[place] = s->nearest[place - 1];
    s->nearest[place] = (vxki_neighbour){entry->index, square};
}

static void visit(tree_search *s, const vxki_tree_entry *entries, int count, double to_cell)
{
    if (count <= LEAF) {
        for (int i = 0; i < count; i++)
            consider(s, &entries[i]);
        return;
    }
    const vxki_tree_entry *middle = entries + count / 2;
    const vxki_tree_entry *const halves[2] = {entries, middle + 1};
    const int counts[2] = {count / 2, count - count / 2 - 1}, axis = middle->axis;
    const double offset = s->at[axis] - middle->at[axis], before = s->outside[axis];
    const int own = offset > 0;
    visit(s, halves[own], counts[own], to_cell);
    const double to_other = to_cell - before + offset * offset;
    if (s->haste * to_other < s->nearest[s->count - 1].distance) {
        consider(s, middle);
        s->outside[axis] = offset * offset;
        visit(s, halves[!own], counts[!own], to_other);
        s->outside[axis] = before;
    }
}

void vxki_tree_nearest(const vxki_tree *tree, const double *at, double reach, int count,
                       vxki_neighbour *nearest)
{
    tree_search s = {
        .at = at, .axes = tree->axes, .count = count, .haste = 1 + tree->slack, .nearest = nearest};
    for (int i = 0; i < count; i++)
        nearest[i] = (vxki_neighbour){-1, reach * reach};
    visit(&s, tree->entries, tree->count, 0);
    for (int i = 0; i < count; i++)
        nearest[i].distance = sqrt(nearest[i].distance);
}
