#include "trial.h"

enum {
    NX = 75,
    NY = 43,
    NZ = 37
};

const vxk_image_desc VXKI_TRIAL_VOLUME = {.size = {NX, NY, NZ}};
const double VXKI_WAVE_NUMBER[3] = {3 * 2 * VXKI_PI / NX, 2 * VXKI_PI / NY, -2 * VXKI_PI / NZ};

double vxki_wave_phase(const double p[3])
{
    return VXKI_WAVE_NUMBER[0] * p[0] + VXKI_WAVE_NUMBER[1] * p[1] + VXKI_WAVE_NUMBER[2] * p[2];
}

double vxki_wave(const double p[3])
{
    return sin(vxki_wave_phase(p));
}

bool vxki_trial_is_inside(const double p[3], double margin)
{
    bool inside = true;
    for (int a = 0; a < 3; a++)
        inside &= p[a] >= margin && p[a] <= (double)VXKI_TRIAL_VOLUME.size[a] - 1 - margin;
    return inside;
}

static size_t voxels_of(const vxk_image_desc *desc)
{
    return (size_t)(desc->size[0] * desc->size[1] * desc->size[2]);
}

static double formula_at(vxki_formula formula, const vxk_image_desc *desc, size_t voxel)
{
    const int64_t *n = desc->size, row = (int64_t)voxel / n[0], slice = row / n[1];
    const vxk_transform to_world = vxk_geometry_to_transform(&desc->geometry);
    double p[3] = {(double)((int64_t)voxel % n[0]), (double)(row % n[1]), (double)slice};
    vxk_transform_point(&to_world, p, p);
    return formula(p);
}

/* The host converts, so that no kernel stands between a check and its answer. */
static vxk_status fill(vxk_image *image, vxki_formula formula)
{
    vxk_status st;
    char *pixels = NULL;
    const vxk_image_desc desc = vxk_image_describe(image);
    const size_t count = voxels_of(&desc), bytes = count * vxk_type_size((vxk_type)desc.type);
    VXKI_NEW(pixels, bytes);
    for (size_t v = 0; v < count; v++) {
        const double value = formula_at(formula, &desc, v);
        if (desc.type == VXK_F32)
            ((float *)pixels)[v] = (float)value;
        else if (desc.type == VXK_I32)
            ((int32_t *)pixels)[v] = (int32_t)value;
        else
            ((uint16_t *)pixels)[v] = (uint16_t)value;
    }
    st = vxk_image_set_pixels(image, pixels, bytes);
done:
    free(pixels);
    return st;
}

vxk_status vxki_trial_image(vxki_trial *trial, vxk_image_desc desc, vxk_type type,
                            vxki_formula formula, vxk_image **image)
{
    desc.type = (int32_t)type;
    const vxk_status st = vxk_image_create(trial->ctx, &desc, image);
    if (st != VXK_OK)
        return st;
    trial->images[trial->image_count++] = *image;
    return formula ? fill(*image, formula) : VXK_OK;
}

vxk_status vxki_trial_values(const vxk_image *image, double **values, size_t *count)
{
    vxk_status st;
    char *pixels = NULL;
    const vxk_image_desc desc = vxk_image_describe(image);
    *count = voxels_of(&desc);
    const size_t bytes = *count * vxk_type_size((vxk_type)desc.type);
    VXKI_NEW(pixels, bytes);
    VXKI_TRY(vxk_image_get_pixels(image, pixels, bytes));
    VXKI_NEW(*values, *count);
    for (size_t v = 0; v < *count; v++)
        if (desc.type == VXK_F32)
            (*values)[v] = ((float *)pixels)[v];
        else if (desc.type == VXK_I32)
            (*values)[v] = ((int32_t *)pixels)[v];
        else
            (*values)[v] = ((uint16_t *)pixels)[v];
done:
    free(pixels);
    return st;
}

void vxki_trial_note(vxki_trial *trial, double got, double want)
{
    trial->error = isnan(got) ? INFINITY : fmax(trial->error, fabs(got - want));
}

vxk_status vxki_trial_compare(vxki_trial *trial, const vxk_image *image, vxki_formula formula)
{
    double *values = NULL;
    size_t count;
    const vxk_image_desc desc = vxk_image_describe(image);
    const vxk_status st = vxki_trial_values(image, &values, &count);
    for (size_t v = 0; st == VXK_OK && v < count; v++) {
        const double want = formula_at(formula, &desc, v);
        if (!isnan(want))
            vxki_trial_note(trial, values[v], want);
    }
    free(values);
    return st;
}
