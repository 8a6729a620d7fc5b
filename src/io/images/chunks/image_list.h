/* The message for a file that holds several images. */
#ifndef VXKI_IO_IMAGE_LIST_H
#define VXKI_IO_IMAGE_LIST_H

#include "chunked.h"

/* Start from zero. */
typedef struct vxki_image_list {
    int count;
    char text[1600];
} vxki_image_list;

/* `shape` may be NULL. */
void vxki_list_image(vxki_image_list *list, const char *name, const int64_t *shape, int rank);

vxk_status vxki_fail_to_choose(const vxki_image_list *list);

#endif
