#include "steps.h"

#include "choices.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char INVERSE_PREFIX[] = "inverse:";

typedef struct step {
    const char *path;
    bool inverse, is_field, from_itk, planar;
} step;

static vxk_status identify_field(step *s)
{
    char as_transform[512];
    vxk_image_desc desc;
    vxk_file_info info;
    snprintf(as_transform, sizeof as_transform, "%s", vxk_last_error());
    const vxk_status st = tool_describe(s->path, VXK_PLACEMENT_ITK, &desc, &info);
    if (st != VXK_OK) {
        vxk_set_error("%s is neither a linear transform nor a field\n  as a transform: %s\n"
                      "  as a field: %s",
                      s->path, as_transform, vxk_last_error());
        return st;
    }
    s->is_field = s->from_itk = true;
    s->planar = info.channels == 2;
    if (!s->inverse)
        return VXK_OK;
    vxk_set_error("%s is a field, and its inverse needs a grid; make that first, with "
                  "`voxkern field %s --invert --moving IMAGE -o INVERSE`",
                  s->path, s->path);
    return VXK_ERR_ARG;
}

static vxk_status identify(const char *given, step *s)
{
    const size_t prefix = strlen(INVERSE_PREFIX);
    const bool inverse = !strncmp(given, INVERSE_PREFIX, prefix);
    *s = (step){.path = inverse ? given + prefix : given, .inverse = inverse};
    vxk_transform_file_info info = {.struct_size = sizeof info};
    const vxk_status st = vxk_describe_transform_file(s->path, NULL, &info);
    if (st != VXK_OK)
        return access(s->path, F_OK) ? st : identify_field(s);
    s->from_itk = info.format == VXK_TRANSFORM_ITK;
    s->planar = info.dimensions == 2;
    return VXK_OK;
}

vxk_status tool_steps_identify(const char *const *given, tool_steps *steps)
{
    vxk_status st = VXK_OK;
    *steps = (tool_steps){.given = given, .planar = true};
    for (size_t k = 0; given[k]; k++) {
        step s;
        TRY(identify(given[k], &s));
        if (k == 0 && s.is_field)
            steps->first_field = s.path;
        steps->from_itk |= s.from_itk;
        steps->planar &= s.planar;
    }
done:
    return st;
}

vxk_status tool_read_step(const char *path, bool inverse, const vxk_transform_file_opts *ends,
                          vxk_transform *transform)
{
    vxk_transform_file_opts opts = *ends;
    if (inverse) {
        opts.fixed = ends->moving;
        opts.fixed_path = ends->moving_path;
        opts.moving = ends->fixed;
        opts.moving_path = ends->fixed_path;
    }
    const vxk_status st = vxk_read_transform(path, &opts, transform);
    return st == VXK_OK && inverse ? vxk_transform_invert(transform, transform) : st;
}

static vxk_status append_transform(vxk_chain *chain, const char *path, bool inverse,
                                   const vxk_transform_file_opts *ends)
{
    vxk_transform transform;
    const vxk_status st = tool_read_step(path, inverse, ends, &transform);
    return st == VXK_OK ? vxk_chain_append_transform(chain, &transform) : st;
}

vxk_status tool_append_field(vxk_context *ctx, vxk_chain *chain, const char *path,
                             const vxk_read_opts *as)
{
    vxk_field *field = NULL;
    vxk_read_opts opts = tool_read_options(path);
    opts.type = as->type;
    opts.placement = as->placement;
    vxk_status st = vxk_read_field(ctx, path, &opts, &field);
    if (st == VXK_OK)
        st = vxk_chain_append_field(chain, field, NULL);
    vxk_field_release(field);
    return st;
}

vxk_status tool_steps_read(vxk_context *ctx, const tool_steps *steps,
                           const vxk_transform_file_opts *ends, const vxk_read_opts *as,
                           vxk_chain **chain)
{
    vxk_status st;
    TRY(vxk_chain_create(chain));
    for (size_t k = 0; steps->given[k]; k++) {
        step s;
        TRY(identify(steps->given[k], &s));
        /* The images between two steps are unknown, so a format that needs them is refused. */
        vxk_transform_file_opts known = *ends;
        if (k > 0) {
            known.fixed = NULL;
            known.fixed_path = NULL;
        }
        if (steps->given[k + 1]) {
            known.moving = NULL;
            known.moving_path = NULL;
        }
        TRY(s.is_field ? tool_append_field(ctx, *chain, s.path, as)
                       : append_transform(*chain, s.path, s.inverse, &known));
    }
done:
    return st;
}
