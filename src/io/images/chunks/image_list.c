#include "image_list.h"

#include <stdio.h>

enum {
    MOST_LISTED = 12
};

void vxki_list_image(vxki_image_list *list, const char *name, const int64_t *shape, int rank)
{
    if (++list->count > MOST_LISTED)
        return;
    const size_t used = strlen(list->text);
    snprintf(list->text + used, sizeof list->text - used, "\n  %.200s%s%s", name, shape ? "  " : "",
             vxki_name_shape(shape, shape ? rank : 0).text);
}

vxk_status vxki_fail_to_choose(const vxki_image_list *list)
{
    return vxki_fail(VXK_ERR_ARG, "it holds %d images; choose one with --dataset:%s%s", list->count,
                     list->text, list->count > MOST_LISTED ? "\n  ..." : "");
}
