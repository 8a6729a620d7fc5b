/* A route is as much of a chain as one kernel follows: up to two fields, seen from an output's
 * grid. The fields of a longer chain are first summed on that grid, which interpolates nothing
 * twice. */
#ifndef VXKI_ROUTE_H
#define VXKI_ROUTE_H

#include "chain.h"

typedef struct vxki_route {
    const char *caller;
    vxk_type real;
    int count;                 /* Of fields. */
    vxki_components fields[2]; /* Loaded. */
    vxki_index_map places[2];  /* From the output's indices to each field's. */
    bool clamps[2];
    bool aligned; /* The first has a node for each output. */
    /* Only the linear parts of these count. */
    vxk_transform first_to_second; /* From the first's vectors to voxels of the second. */
    vxk_transform effects[2];      /* From the vectors of each to the chain's end, in the world. */
} vxki_route;

/* Queues the conversions and the passes that `chain` needs before its last. The fields come apart
 * from `outputs`, which give the grid, unless a kernel can work in place. Release the route even
 * after a failure. */
vxk_status vxki_route_load(const char *caller, vxk_context *ctx, const vxki_components *outputs,
                           const vxk_chain *chain, vxk_type real, vxki_route *route);

void vxki_route_release(vxki_route *route);

/* For a kernel that makes every `stride`th output into `dst`, and wants the effects passed through
 * the linear part of `to_units`. */
vxk_status vxki_route_encode(const vxki_route *route, const vxk_image *dst, const int64_t stride[3],
                             const vxk_transform *to_units, field_route *encoded);

/* The kernels' COMPONENTS for all its fields. */
int vxki_route_components(const vxki_route *route);

bool vxki_route_is_huge(const vxki_route *route);

/* Writes the route's effect, plus `linear` of each node's index, in one launch. */
vxk_status vxki_route_flatten(vxk_context *ctx, const vxki_components *dst, const vxki_route *route,
                              const vxk_transform *linear);

#endif
