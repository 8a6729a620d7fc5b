/* Chooses the code for a radius that comes at run time, up to R or RZ of separable_fused.cl. */
#ifndef VXK_BY_RADIUS_H
#define VXK_BY_RADIUS_H

/* Each calls step(..., radius) with the radius as a constant, which gives code without a test for
 * each tap. It must be one of the 2, 4, 6 or 8 down from `top`. Tests for equality would become a
 * jump through a table, which is slower. */
#define EITHER(condition, then, otherwise)                                                         \
    if (condition) {                                                                               \
        then;                                                                                      \
    } else {                                                                                       \
        otherwise;                                                                                 \
    }
#define BY_2(radius, top, step, ...)                                                               \
    EITHER((top) < 1 || (radius) >= (top), step(__VA_ARGS__, top), step(__VA_ARGS__, (top)-1))
#define BY_4(radius, top, ...)                                                                     \
    EITHER((top) < 2 || (radius) >= (top)-1, BY_2(radius, top, __VA_ARGS__),                       \
           BY_2(radius, (top)-2, __VA_ARGS__))
#define BY_6(radius, top, ...)                                                                     \
    EITHER((radius) >= (top)-3, BY_4(radius, top, __VA_ARGS__), BY_2(radius, (top)-4, __VA_ARGS__))
#define BY_8(radius, top, ...)                                                                     \
    EITHER((top) < 4 || (radius) >= (top)-3, BY_4(radius, top, __VA_ARGS__),                       \
           BY_4(radius, (top)-4, __VA_ARGS__))

/* The same for the `count` radii down from `top`. Any other, up to `limit`, goes as it is. */
#define BY_SOME(count, radius, top, limit, step, ...)                                              \
    EITHER((radius) > (top) - (count) && ((top) == R || (radius) <= (top)),                        \
           VXK_PASTE(BY_, count)(radius, top, step, __VA_ARGS__),                                  \
           step(__VA_ARGS__, min(radius, limit)))

/* Code for every radius takes too long to compile for wide filters, so they have it for those that
 * no narrower program serves. The second of a difference of Gaussians is usually a little less. */
#if R < 8
#define BY_FIRST_RADIUS(radius, ...) BY_8(radius, R, __VA_ARGS__)
#define BY_SECOND_RADIUS BY_FIRST_RADIUS
#else
#if RZ && RZ < R
#define USUAL_RADII 6
#else
#define USUAL_RADII 4
#endif
#define BY_FIRST_RADIUS(radius, ...) BY_SOME(USUAL_RADII, radius, R, R - USUAL_RADII, __VA_ARGS__)
#define BY_SECOND_RADIUS(radius, ...) BY_SOME(USUAL_RADII, radius, R - 1, R, __VA_ARGS__)
#endif
#if RZ < 8
#define BY_RADIUS_Z(radius, ...) BY_8(radius, RZ, __VA_ARGS__)
#else
#define BY_RADIUS_Z BY_FIRST_RADIUS
#endif

#endif
