/* The inputs of the cases, and looks at their outputs. */
#include "bench.h"

#include <math.h>

enum {
    PROBES = 256,
    PROBE_SEED = 7 /* Apart from the seeds of the images. */
};

int64_t bench_side(const bench *b, int rank, int64_t quick, int64_t cpu, int64_t gpu)
{
    if (b->tier == BENCH_QUICK)
        return quick;
    const int64_t side = b->tier == BENCH_CPU ? cpu : gpu;
    if (b->scale == 1)
        return side;
    return (int64_t)((double)side * pow(b->scale, 1.0 / rank)) | 1;
}

vxk_status bench_noise(bench *b, int64_t nx, int64_t ny, int64_t nz, uint32_t seed,
                       vxk_image **image)
{
    vxk_status st;
    vxk_mapping map = {0};
    const vxk_image_desc desc = {.type = VXK_F32, .size = {nx, ny, nz}};
    TRY(vxk_image_create(b->ctx, &desc, image));
    TRY(vxk_image_map(*image, VXK_WRITE, &map));
    float *pixels = map.pixels;
    for (int64_t i = 0; i < nx * ny * nz; i++)
        pixels[i] = bench_uniform(seed, i);
done:
    vxk_image_unmap(&map);
    return st;
}

int64_t bench_probe(const int64_t size[3], int probe, double margin, int64_t voxel[3])
{
    for (int a = 0; a < 3; a++) {
        const double share = margin + (1 - 2 * margin) * bench_uniform(PROBE_SEED, 3 * probe + a);
        voxel[a] = (int64_t)(share * (double)size[a]);
    }
    return (voxel[2] * size[1] + voxel[1]) * size[0] + voxel[0];
}

vxk_status bench_add_probes(json_t *output, const vxk_image *image)
{
    vxk_mapping map;
    const vxk_image_desc desc = vxk_image_describe(image);
    const vxk_status st = vxk_image_map(image, VXK_READ, &map);
    if (st != VXK_OK)
        return st;
    double places[PROBES], values[PROBES];
    for (int probe = 0; probe < PROBES; probe++) {
        int64_t voxel[3];
        const int64_t at = bench_probe(desc.size, probe, /*margin=*/0.25, voxel);
        places[probe] = (double)at;
        values[probe] = desc.type == VXK_I32 ? ((const int32_t *)map.pixels)[at]
                                             : (double)((const float *)map.pixels)[at];
    }
    vxk_image_unmap(&map);
    json_object_set_new(output, "places", tool_json_numbers(places, PROBES));
    json_object_set_new(output, "values", tool_json_numbers(values, PROBES));
    return VXK_OK;
}

vxk_status bench_expect(double got, double want, double tolerance)
{
    if (fabs(got - want) <= tolerance)
        return VXK_OK;
    vxk_set_error("the result is %.9g, but should be %.9g within %g", got, want, tolerance);
    return VXK_ERR_DATA;
}
