/* The entry points for the transforms of a set of views. */
#include "views.h"

static bool is_xml(const char *path)
{
    return vxki_ends_with(path, ".xml");
}

/* Free `set->names` either way. */
static vxk_status open_set(const char *caller, const char *path, const vxk_view_file *views,
                           size_t count, const vxk_view_files_opts *opts, vxki_view_set *set)
{
    vxk_status st;
    *set = (vxki_view_set){.path = path, .views = views, .count = count};
    VXKI_REQUIRE(path && *path, VXK_ERR_ARG, "%s: the path is NULL or empty", caller);
    VXKI_REQUIRE(views && count, VXK_ERR_ARG, "%s: there are no views", caller);
    VXKI_TRY(vxki_opts_load(&set->opts, sizeof set->opts, opts));
    for (size_t v = 0; v < count; v++)
        VXKI_REQUIRE(views[v].path && *views[v].path, VXK_ERR_ARG, "%s: view %zu has no path",
                     caller, v);
    VXKI_NEW(set->names, count);
    st = vxki_name_views(views, count, set->names);
done:
    return st;
}

vxk_status vxk_read_view_transforms(const char *path, const vxk_view_file *views, size_t count,
                                    const vxk_view_files_opts *opts, vxk_transform *transforms,
                                    int32_t *placed)
{
    vxk_status st;
    vxki_view_set set;
    const locale_t locale = vxki_use_c_locale();
    VXKI_TRY(open_set(__func__, path, views, count, opts, &set));
    VXKI_REQUIRE(transforms, VXK_ERR_ARG, "%s: transforms is NULL", __func__);
    st = is_xml(path) ? vxki_read_bigstitcher(&set, transforms, placed, NULL)
                      : vxki_read_view_folder(&set, transforms, placed);
done:
    uselocale(locale);
    free(set.names);
    return st;
}

vxk_status vxk_read_view_spacings(const char *path, const vxk_view_file *views, size_t count,
                                  const vxk_view_files_opts *opts, double *spacings)
{
    vxk_status st;
    vxki_view_set set;
    const locale_t locale = vxki_use_c_locale();
    VXKI_TRY(open_set(__func__, path, views, count, opts, &set));
    VXKI_REQUIRE(spacings, VXK_ERR_ARG, "%s: spacings is NULL", __func__);
    memset(spacings, 0, 3 * count * sizeof *spacings);
    if (is_xml(path))
        st = vxki_read_bigstitcher(&set, NULL, NULL, spacings);
done:
    uselocale(locale);
    free(set.names);
    return st;
}

static vxk_status write_or_check(const vxki_view_set *set, const vxk_transform *transforms,
                                 const int32_t *placed)
{
    const locale_t locale = vxki_use_c_locale();
    const vxk_status st = is_xml(set->path) ? vxki_write_bigstitcher(set, transforms, placed)
                                            : vxki_write_view_folder(set, transforms, placed);
    uselocale(locale);
    return st;
}

vxk_status vxk_write_view_transforms(const char *path, const vxk_view_file *views, size_t count,
                                     const vxk_view_files_opts *opts,
                                     const vxk_transform *transforms, const int32_t *placed)
{
    vxk_status st;
    vxki_view_set set;
    VXKI_TRY(open_set(__func__, path, views, count, opts, &set));
    VXKI_REQUIRE(transforms, VXK_ERR_ARG, "%s: transforms is NULL", __func__);
    VXKI_REQUIRE(!placed || placed[0], VXK_ERR_ARG, "%s: the first view must have a transform",
                 __func__);
    for (size_t v = 0; v < count; v++) {
        vxk_transform inverse;
        if (!placed || placed[v])
            VXKI_TRY(vxki_name_file(vxk_transform_invert(&transforms[v], &inverse),
                                    "write the transform of", views[v].path));
    }
    st = write_or_check(&set, transforms, placed);
done:
    free(set.names);
    return st;
}

vxk_status vxk_check_view_transforms_output(const char *path, const vxk_view_file *views,
                                            size_t count, const vxk_view_files_opts *opts)
{
    vxk_status st;
    vxki_view_set set;
    VXKI_TRY(open_set(__func__, path, views, count, opts, &set));
    st = write_or_check(&set, NULL, NULL);
done:
    free(set.names);
    return st;
}
