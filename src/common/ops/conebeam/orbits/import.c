/* Scans from projection matrices and from ASTRA's vectors. */
#include "../scan.h"

#include <inttypes.h>
#include <math.h>

/* Relative, or in radians: a twentieth of a pixel at 1000 from the centre, and enough for numbers
 * that were written with six digits. */
static const double TOLERANCE = 5e-5;
static const double ROUNDING = 1e-9;     /* In millimetres or degrees; less is taken for 0. */
static const double PARALLEL_SID = 1000; /* Only RTK uses it, to start its rays. */

static double norm(const double a[3])
{
    return sqrt(vxki_dot(a, a));
}

static void scale(double *a, int count, double factor)
{
    for (int i = 0; i < count; i++)
        a[i] *= factor;
}

static void cross(const double a[3], const double b[3], double product[3])
{
    for (int i = 0; i < 3; i++)
        product[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
}

static double tidy(double value)
{
    return fabs(value) < ROUNDING ? 0 : value;
}

static double degrees(double radians)
{
    return tidy(radians * (180 / VXKI_PI));
}

static bool is_close(double a, double b)
{
    return fabs(a - b) <= TOLERANCE * fabs(b);
}

static vxk_status check_finite(const double numbers[12], int64_t index)
{
    for (int i = 0; i < 12; i++)
        if (!isfinite(numbers[i]))
            return vxki_fail(VXK_ERR_ARG, "view %" PRId64 " has a value that is not finite", index);
    return VXK_OK;
}

/* Sets the view's angles from the directions of u and v, and gives the frame that they make. */
static vxk_status orient(const double u[3], const double v[3], int64_t index, vxk_scan_view *view,
                         vxk_transform *frame)
{
    vxk_status st = VXK_OK;
    const double cosine = vxki_dot(u, v) / (norm(u) * norm(v));
    VXKI_REQUIRE(isfinite(cosine), VXK_ERR_ARG,
                 "view %" PRId64 " is degenerate: its detector has no width or no height", index);
    VXKI_REQUIRE(fabs(cosine) <= TOLERANCE, VXK_ERR_UNSUPPORTED,
                 "view %" PRId64 " has skewed pixels, with %.4f degrees between u and v; a view "
                 "holds only right angles, so calibrate without skew",
                 index, degrees(acos(fmax(fmin(cosine, 1), -1))));
    double normal[3];
    cross(u, v, normal);
    view->gantry_angle = degrees(atan2(normal[0], normal[2]));
    view->gantry_angle += view->gantry_angle < 0 ? 360 : 0;
    view->out_of_plane_angle = degrees(atan2(-normal[1], hypot(normal[0], normal[2])));
    const vxk_transform level = vxki_view_frame(view);
    view->in_plane_angle = degrees(atan2(vxki_dot(u, level.m[1]), vxki_dot(u, level.m[0])));
    *frame = vxki_view_frame(view);
done:
    return st;
}

static vxk_status parallel_from_matrix(double m[3][4], int64_t index, vxk_scan_view *view)
{
    vxk_status st;
    vxk_transform frame;
    VXKI_REQUIRE(m[2][3] != 0, VXK_ERR_ARG,
                 "view %" PRId64 " is degenerate: the last row of its matrix is 0", index);
    for (int r = 0; r < 2; r++) {
        scale(m[r], 4, 1 / m[2][3]);
        view->detector_offset[r] = tidy(-m[r][3]);
    }
    VXKI_TRY(orient(m[0], m[1], index, view, &frame));
    VXKI_REQUIRE(is_close(norm(m[0]), 1) && is_close(norm(m[1]), 1), VXK_ERR_UNSUPPORTED,
                 "view %" PRId64 " has parallel rays, but magnifies by %g along u and %g along v; "
                 "give matrices to millimetres, or the geometry of their pixels",
                 index, norm(m[0]), norm(m[1]));
    view->sid = PARALLEL_SID;
done:
    return st;
}

/* Inverts vxk_scan_view_matrix(). */
static vxk_status cone_from_matrix(double m[3][4], int64_t index, vxk_scan_view *view)
{
    vxk_status st;
    vxk_transform frame;
    double normal[3], shift[2];
    cross(m[0], m[1], normal);
    /* Of the two scales that give w in millimetres, one makes the frame right-handed. */
    const double factor = copysign(1 / norm(m[2]), vxki_dot(normal, m[2]));
    for (int r = 0; r < 3; r++)
        scale(m[r], 4, factor);
    view->sid = -m[2][3];
    for (int r = 0; r < 2; r++) {
        shift[r] = vxki_dot(m[r], m[2]);
        for (int c = 0; c < 3; c++)
            m[r][c] = (m[r][c] - shift[r] * m[2][c]) * copysign(1, -view->sid);
    }
    VXKI_TRY(orient(m[0], m[1], index, view, &frame));
    VXKI_REQUIRE(is_close(norm(m[0]), norm(m[1])), VXK_ERR_UNSUPPORTED,
                 "view %" PRId64 " has the focal lengths %g along u and %g along v, but a view "
                 "holds one; if the pixels are not square, give matrices to millimetres, or the "
                 "geometry of their pixels",
                 index, norm(m[0]), norm(m[1]));
    view->sdd = copysign((norm(m[0]) + norm(m[1])) / 2, view->sid);
    for (int r = 0; r < 2; r++) {
        view->source_offset[r] = tidy((m[r][3] + shift[r] * view->sid) / view->sdd);
        view->detector_offset[r] = tidy(view->source_offset[r] - shift[r]);
    }
done:
    return st;
}

static vxk_status view_from_matrix(const double numbers[12], const vxk_transform *to_detector,
                                   int64_t index, vxk_scan_view *view)
{
    double m[3][4];
    for (int c = 0; c < 4; c++) {
        m[2][c] = numbers[8 + c];
        for (int r = 0; r < 2; r++) {
            const double *row = to_detector->m[r];
            m[r][c] = row[0] * numbers[c] + row[1] * numbers[4 + c] + row[3] * m[2][c];
        }
    }
    /* A source this many millimetres away is rounding in the last row. */
    const bool is_parallel = norm(m[2]) * 1e12 <= fabs(m[2][3]);
    return is_parallel ? parallel_from_matrix(m, index, view) : cone_from_matrix(m, index, view);
}

/* ASTRA's gantry turns about z. */
static void from_astra_world(const double astra[3], double world[3])
{
    world[0] = astra[0];
    world[1] = astra[2];
    world[2] = -astra[1];
}

static vxk_status view_from_vectors(const double numbers[12], bool parallel, const double pitch[2],
                                    int64_t index, vxk_scan_view *view)
{
    vxk_status st;
    vxk_transform frame;
    double source[3], centre[3], u[3], v[3]; /* For parallel rays, `source` is their direction. */
    from_astra_world(numbers, source);
    from_astra_world(numbers + 3, centre);
    from_astra_world(numbers + 6, u);
    from_astra_world(numbers + 9, v);
    VXKI_TRY(orient(u, v, index, view, &frame));
    VXKI_REQUIRE(is_close(norm(u), pitch[0]) && is_close(norm(v), pitch[1]), VXK_ERR_UNSUPPORTED,
                 "view %" PRId64 " has pixels of %g x %g, and view 0 of %g x %g; a scan has one "
                 "pitch for all its views",
                 index, norm(u), norm(v), pitch[0], pitch[1]);
    vxk_transform_point(&frame, source, source);
    vxk_transform_point(&frame, centre, centre);
    const double slant = atan2(hypot(source[0], source[1]), fabs(source[2]));
    VXKI_REQUIRE(!parallel || (slant <= TOLERANCE && source[2] != 0), VXK_ERR_UNSUPPORTED,
                 "the rays of view %" PRId64 " have no direction, or meet the detector at a slant "
                 "(%.4g degrees); parallel rays must be square to it",
                 index, degrees(slant));
    view->sid = parallel ? PARALLEL_SID : tidy(source[2]);
    view->sdd = parallel ? 0 : tidy(source[2] - centre[2]);
    VXKI_REQUIRE(parallel || view->sdd != 0, VXK_ERR_ARG,
                 "the source of view %" PRId64 " lies in the plane of its detector", index);
    for (int r = 0; r < 2; r++) {
        view->source_offset[r] = parallel ? 0 : tidy(source[r]);
        view->detector_offset[r] = tidy(centre[r]);
    }
done:
    return st;
}

static vxk_status begin(const double *numbers, int64_t count, vxk_scan **scan,
                        vxk_scan_view **views)
{
    vxk_status st;
    VXKI_TRY(vxki_check_new_scan(numbers, count, scan));
    for (int64_t i = 0; i < count; i++)
        VXKI_TRY(check_finite(numbers + 12 * i, i));
    VXKI_NEW(*views, count);
done:
    return st;
}

vxk_status vxk_scan_from_matrices(const double *matrices, int64_t count, const vxk_geometry *pixels,
                                  vxk_scan **scan)
{
    vxk_status st;
    vxk_scan_view *views = NULL;
    const vxk_transform to_detector =
        pixels ? vxk_geometry_to_transform(pixels) : vxk_transform_identity();
    VXKI_TRY(begin(matrices, count, scan, &views));
    for (int64_t i = 0; i < count; i++)
        VXKI_TRY(view_from_matrix(matrices + 12 * i, &to_detector, i, &views[i]));
    st = vxk_scan_create(views, count, NULL, scan);
done:
    free(views);
    return st;
}

vxk_status vxk_scan_from_vectors(const double *vectors, int64_t count, vxk_scan_vectors kind,
                                 vxk_scan **scan)
{
    vxk_status st;
    vxk_scan_view *views = NULL;
    VXKI_TRY(begin(vectors, count, scan, &views));
    VXKI_REQUIRE((unsigned)kind <= VXK_VECTORS_PARALLEL, VXK_ERR_ARG,
                 "kind is %d, which is not a vxk_scan_vectors", (int)kind);
    const vxk_scan_opts opts = {.struct_size = sizeof opts,
                                .pixel_pitch = {norm(vectors + 6), norm(vectors + 9)}};
    for (int64_t i = 0; i < count; i++)
        VXKI_TRY(view_from_vectors(vectors + 12 * i, kind == VXK_VECTORS_PARALLEL, opts.pixel_pitch,
                                   i, &views[i]));
    st = vxk_scan_create(views, count, &opts, scan);
done:
    free(views);
    return st;
}
