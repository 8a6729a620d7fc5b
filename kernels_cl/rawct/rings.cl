/* Sorts each pixel over the views, and undoes the sort. All scratch images are dense.
 * NVRTC check: */

VXK_KERNEL void number_views(VXK_GLOBAL int *views, vxk_layout views_l)
{
    VXK_FOR_ROWS (y, z, views_l) {
        VXK_FOR_X (x, views_l.nx)
            views[vxk_row(views_l, y, z) + x] = z;
    }
}

/* One pass of a bitonic network, whose every exchange puts the lesser value first. Views past the
 * last would hold infinity and never move, so any number of views is sorted. It runs over the
 * pairs of views: the earlier has `bit` clear, and the later differs from it in `flip`. */
VXK_KERNEL void exchange_views(VXK_GLOBAL float *values, vxk_layout values_l, VXK_GLOBAL int *views,
                               int bit, int flip)
{
    VXK_FOR_ROWS (y, pair, values_l) {
        const int early = 2 * pair - pair % bit, late = early ^ flip;
        const long a = vxk_row(values_l, y, early), b = vxk_row(values_l, y, late);
        VXK_FOR_X (x, late < values_l.nz ? values_l.nx : 0) {
            const float first = values[a + x], second = values[b + x];
            const int first_view = views[a + x], second_view = views[b + x];
            const bool swaps = second < first || (second == first && second_view < first_view);
            values[a + x] = swaps ? second : first;
            values[b + x] = swaps ? first : second;
            views[a + x] = swaps ? second_view : first_view;
            views[b + x] = swaps ? first_view : second_view;
        }
    }
}

/* The clamp keeps a faulty driver's sort, as the self-test may meet, from writing out of bounds. */
VXK_KERNEL void unsort_views(VXK_GLOBAL float *dst, vxk_layout dst_l,
                             VXK_GLOBAL const float *sorted, vxk_layout sorted_l,
                             VXK_GLOBAL const int *views)
{
    VXK_FOR_ROWS (y, z, dst_l) {
        const long row = vxk_row(sorted_l, y, z);
        VXK_FOR_X (x, dst_l.nx)
            dst[vxk_row(dst_l, y, clamp(views[row + x], 0, dst_l.nz - 1)) + x] = sorted[row + x];
    }
}
