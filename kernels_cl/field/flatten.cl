/* A route as one field. This composes, changes grids, and squares an exponential.
 * NVRTC check: -DOUT=vxk_f32 -DREAL=vxk_f32 -DCOMPONENTS=3 -DOFFSET=int -DFIELDS=2 -DALIGNED=1
 * NVRTC check: -DOUT=vxk_f64 -DREAL=vxk_f64 -DCOMPONENTS=2 -DOFFSET=long -DFIELDS=1 -DALIGNED=0 */
#include "field/lookup.h"

/* The linear part moves node i by `slope` i + `at_origin`. An aligned field may be the output. */
VXK_KERNEL_SIZED(FIELD_ITEMS_X, FIELD_ITEMS_Y, FIELD_RESIDENT)
void field_flatten(OUTPUT_PARAMETERS, FIELD_PARAMETERS(first, ),
                   FIELD_PARAMETERS(second, VXK_RESTRICT), field_route route, field_matrix slope,
                   field_vector at_origin)
{
    const field first = FIELD_OF(first), second = FIELD_OF(second);
    route_line line = route_line_start(first, route);
    FOR_NODES (x, y, z, dst_l) {
        const vector index = {{(REAL)x, (REAL)y, (REAL)z}};
        vector linear;
        FOR_AXES (a)
            linear.along[a] = at_origin.along[a].value;
        linear = plus_product(linear, matrix_of(slope), index);
        const vector sum = plus(linear, 1, follow_on_line(&line, first, second, route, x, y, z));
        STORE_VECTOR(x, y, z, sum);
    }
}
