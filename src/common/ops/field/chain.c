#include "chain.h"

vxk_status vxk_chain_create(vxk_chain **chain)
{
    vxk_status st = VXK_OK;
    VXKI_REQUIRE(chain, VXK_ERR_ARG, "vxk_chain_create: the place for the chain is NULL");
    VXKI_NEW(*chain, 1);
    (*chain)->last = vxk_transform_identity();
done:
    return st;
}

void vxk_chain_release(vxk_chain *chain)
{
    if (!chain)
        return;
    for (size_t k = 0; k < chain->count; k++)
        vxki_components_release(&chain->links[k].field);
    free(chain->links);
    free(chain);
}

vxk_status vxk_chain_append_transform(vxk_chain *chain, const vxk_transform *transform)
{
    vxk_status st;
    vxk_transform inverse;
    VXKI_REQUIRE(chain && transform, VXK_ERR_ARG,
                 "vxk_chain_append_transform: the chain or the transform is NULL");
    /* Only to refuse a singular one. */
    st = vxk_transform_invert(transform, &inverse);
    VXKI_REQUIRE(st == VXK_OK, st, "vxk_chain_append_transform: %s", vxk_last_error());
    chain->last = vxk_transform_compose(transform, &chain->last);
done:
    return st;
}

vxk_status vxki_link_of(const char *caller, const vxk_field *field, const vxk_field_opts *opts,
                        vxki_link *link)
{
    vxk_status st;
    vxk_field_opts o;
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_REQUIRE(field, VXK_ERR_ARG, "%s: a field is NULL", caller);
    *link = (vxki_link){.before = vxk_transform_identity(),
                        .field = vxki_components_of(field),
                        .clamps = o.clamp_to_edge};
done:
    return st;
}

vxk_status vxk_chain_append_field(vxk_chain *chain, const vxk_field *field,
                                  const vxk_field_opts *opts)
{
    vxk_status st;
    vxki_link link;
    VXKI_REQUIRE(chain, VXK_ERR_ARG, "vxk_chain_append_field: the chain is NULL");
    VXKI_TRY(vxki_link_of("vxk_chain_append_field", field, opts, &link));
    vxki_link *links = realloc(chain->links, (chain->count + 1) * sizeof *links);
    VXKI_REQUIRE(links, VXK_ERR_MEMORY, "out of host memory for a chain of %zu fields",
                 chain->count + 1);
    for (int a = 0; a < 3; a++)
        vxk_image_retain(link.field.along[a]);
    link.before = chain->last;
    links[chain->count++] = link;
    chain->links = links;
    chain->last = vxk_transform_identity();
done:
    return st;
}

vxk_transform vxki_chain_linear(const vxk_chain *chain)
{
    vxk_transform path = vxk_transform_identity();
    for (size_t k = 0; k < chain->count; k++)
        path = vxk_transform_compose(&chain->links[k].before, &path);
    return vxk_transform_compose(&chain->last, &path);
}
