/* The transpose of forward.cl for any scan, without atomics: each voxel gathers from the rays that
 * pass within one voxel of it. The result is added to `sums`, and that of views of ones to
 * `weights`.
 * NVRTC check: */
#include "conebeam/rays.h"

#define REACH 1.02f       /* In voxels, with room for rounding. */
#define PIXEL_SLACK 0.01f /* The same room on the detector. */

/* Finds each ray once, for the many voxels that will ask about it. */
VXK_KERNEL_SIZED(CONE_RAY_LANES, CONE_RAY_ROWS, 4)
void cone_trace(VXK_GLOBAL cone_ray *rays, cone_box views_box, cone_box volume,
                VXK_GLOBAL const cone_fan *VXK_RESTRICT fans, int first)
{
    const int v = vxk_global_id(0), u = vxk_global_id(1), view = vxk_group_id(2);
    const int nv = views_box.size[0], nu = views_box.size[1];
    if (v < nv && u < nu)
        rays[((long)view * nu + u) * nv + v] =
            ray_through(fans + first + view, about_centre(v, nv), about_centre(u, nu), volume);
}

typedef struct pixel_span {
    int first, last;
} pixel_span;

VXK_FN float row_at(VXK_GLOBAL const float *VXK_RESTRICT row, const float place[3])
{
    return fma(row[0], place[0], fma(row[1], place[1], fma(row[2], place[2], row[3])));
}

/* The most that a linear function changes over the reach, within a plane across b or c; or with
 * `steep`, across any axis. */
VXK_FN float largest_change(float a, float b, float c, int steep)
{
    return REACH * (fabs(a) + (steep ? fabs(b) + fabs(c) : fmax(fabs(b), fabs(c))));
}

/* In the places of cone_matrix. */
typedef struct place_span {
    float low, high;
} place_span;

/* Where, along one side of the flat detector, the rays lie that may pass near `place`. */
VXK_FN place_span span_near(VXK_GLOBAL const float *VXK_RESTRICT row,
                            VXK_GLOBAL const float *VXK_RESTRICT w, const float place[3],
                            float per_w, float per_least_w, int steep)
{
    const float at = row_at(row, place) * per_w;
    const float radius =
        largest_change(row[0] - at * w[0], row[1] - at * w[1], row[2] - at * w[2], steep) *
        per_least_w;
    const place_span span = {at - radius, at + radius};
    return span;
}

/* Moves both spans to the cylinder. Rows shrink least at one of the span's ends or where the
 * cylinder touches the flat detector, and most at an end. */
VXK_FN void bend_spans(VXK_GLOBAL const cone_bend *bend, place_span *up, place_span *across, int nv,
                       int nu)
{
    const place_span flat = *up;
    float ends[2] = {across->low, across->high};
    VXK_UNROLL
    for (int end = 0; end < 2; end++) {
        const mapped_column column =
            curved_place(bend, ends[end], (float)(nv + CONE_LEAD), (float)(nu + CONE_LEAD));
        ends[end] = column.u;
        up->low = fmin(up->low, fma(flat.low, column.scale, column.shift));
        up->high = fmax(up->high, fma(flat.high, column.scale, column.shift));
    }
    across->low = ends[0];
    across->high = ends[1];
}

VXK_FN pixel_span pixels_within(place_span places, int count)
{
    const float range = (float)(count + CONE_LEAD);
    const pixel_span span = {
        (int)ceil(bounded(fma(places.low, range, -CONE_LEAD - PIXEL_SLACK), 0, (float)count)),
        (int)floor(
            bounded(fma(places.high, range, -CONE_LEAD + PIXEL_SLACK), -1, (float)(count - 1)))};
    return span;
}

/* What the forward projection multiplies this voxel by, for this ray. */
VXK_FN float ray_weight(cone_ray ray, const float voxel[3], cone_box volume)
{
    const float k = ALONG_MAIN(ray.axis, voxel);
    const float p = ray_crossing(ray.p, ray.p_slope, k, ALONG_P(ray.axis, volume.size));
    const float q = ray_crossing(ray.q, ray.q_slope, k, ALONG_Q(ray.axis, volume.size));
    return ray.step * ray_share(ray, k) * tent(p - ALONG_P(ray.axis, voxel)) *
           tent(q - ALONG_Q(ray.axis, voxel));
}

VXK_KERNEL_SIZED(CONE_RAY_LANES, CONE_RAY_ROWS, 4)
void cone_adjoint(VXK_GLOBAL float *sums, VXK_GLOBAL float *weights, cone_box volume,
                  VXK_GLOBAL const float *VXK_RESTRICT views, cone_box views_box,
                  VXK_GLOBAL const cone_ray *VXK_RESTRICT rays,
                  VXK_GLOBAL const cone_matrix *VXK_RESTRICT matrices, int first, int steep)
{
    const int a = vxk_global_id(0), b = vxk_global_id(1), c = vxk_group_id(2);
    if (a >= volume.size[0] || b >= volume.size[1])
        return;
    const float voxel[3] = {(float)a, (float)b, (float)c};
    const float place[3] = {about_centre(a, volume.size[0]), about_centre(b, volume.size[1]),
                            about_centre(c, volume.size[2])};
    const int nv = views_box.size[0], nu = views_box.size[1];
    const long index = box_index(volume, a, b, c);
    float sum = sums[index], total = 0;
    for (int view = 0; view < views_box.size[2]; view++) {
        VXK_GLOBAL const cone_matrix *m = matrices + first + view;
        const float w = row_at(m->w, place), per_w = 1 / w;
        const float per_least_w =
            1 / fmax(w - largest_change(m->w[0], m->w[1], m->w[2], steep), 1e-9f);
        place_span rows = span_near(m->v, m->w, place, per_w, per_least_w, steep);
        place_span columns = span_near(m->u, m->w, place, per_w, per_least_w, steep);
        if (IS_CURVED(m->bend))
            bend_spans(&m->bend, &rows, &columns, nv, nu);
        const pixel_span up = pixels_within(rows, nv), across = pixels_within(columns, nu);
        for (int u = across.first; u <= across.last; u++) {
            VXK_GLOBAL const cone_ray *column = rays + ((long)view * nu + u) * nv;
            VXK_GLOBAL const float *pixels = views + box_index(views_box, 0, u, view);
            for (int v = up.first; v <= up.last; v++) {
                const float weight = ray_weight(column[v], voxel, volume);
                /* A NaN must not spread from a ray that misses the voxel. */
                sum = weight > 0 ? fma(weight, pixels[v], sum) : sum;
                total += weight;
            }
        }
    }
    sums[index] = sum;
    if (weights)
        weights[index] += total;
}
