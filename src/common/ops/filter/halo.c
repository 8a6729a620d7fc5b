/* The halos of the filters, for callers who cut a volume into chunks themselves. They are read off
 * the filters that would run, so the rule for a radius stays in one place. */
#include "dog.h"

static vxk_status load_desc(const char *caller, const vxk_image_desc *given, const int64_t *halo,
                            vxk_image_desc *desc)
{
    vxk_status st;
    vxk_image *empty = NULL; /* Takes no memory, and making it checks the description. */
    VXKI_REQUIRE(given && halo, VXK_ERR_ARG, "%s: desc or halo is NULL", caller);
    VXKI_TRY(vxk_image_create(NULL, given, &empty));
    *desc = vxk_image_describe(empty);
done:
    vxk_image_release(empty);
    return st;
}

static void store_halo(const vxki_separable *filter, int64_t halo[3])
{
    for (int axis = 0; axis < 3; axis++)
        halo[axis] = filter->radius[axis];
}

vxk_status vxk_gaussian_halo(const vxk_image_desc *desc, const vxk_gaussian_opts *opts,
                             int64_t halo[3])
{
    static const char caller[] = "Gaussian blur";
    vxk_status st;
    vxk_gaussian_opts o;
    vxk_image_desc volume;
    vxki_separable filter = {0};
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_TRY(load_desc(caller, desc, halo, &volume));
    VXKI_TRY(vxki_gaussian_filter(caller, &volume, &o, &filter));
    store_halo(&filter, halo);
done:
    vxki_separable_free(&filter);
    return st;
}

vxk_status vxk_dog_halo(const vxk_image_desc *desc, const vxk_dog_opts *opts, int64_t halo[3])
{
    static const char caller[] = "difference of Gaussians";
    vxk_status st;
    vxk_dog_opts o;
    vxk_image_desc volume;
    vxki_dog dog = {0};
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_TRY(load_desc(caller, desc, halo, &volume));
    VXKI_TRY(vxki_dog_make(caller, &volume, &o, &dog));
    store_halo(&dog.wide, halo);
done:
    vxki_dog_free(&dog);
    return st;
}
