/* A file and its pyramid as one view of a fusion. */
#include "box_reader.h"

#include <voxkern/io/fusion.h>

enum {
    MOST_LEVELS = 32 /* More than halve the longest axis to one voxel. */
};

typedef struct view_file {
    int32_t level_count;
    vxki_box_reader readers[MOST_LEVELS];
    vxk_image_desc levels[MOST_LEVELS];
} view_file;

static vxk_status read_box(void *user, int32_t level, const int64_t start[3], const int64_t size[3],
                           void *pixels, size_t bytes)
{
    view_file *file = user;
    if (level < 0 || level >= file->level_count || !start || !size || !pixels)
        return vxki_fail(VXK_ERR_ARG, "%s has no level %d, or the box or the array is NULL",
                         file->readers[0].reader->path, level);
    return vxki_read_box(&file->readers[level], start, size, pixels, bytes);
}

static void close_file(view_file *file)
{
    for (int32_t level = 0; file && level < file->level_count; level++)
        vxki_box_reader_close(&file->readers[level]);
    free(file);
}

vxk_status vxk_fusion_view_open(const char *path, const vxk_read_opts *opts, vxk_fusion_view *view)
{
    vxk_status st;
    view_file *file = NULL;
    vxk_read_opts read;
    VXKI_TRY(vxki_opts_load(&read, sizeof read, opts));
    read.struct_size = sizeof read;
    VXKI_NEW(file, 1);
    do {
        vxk_reader **reader = &file->readers[file->level_count].reader;
        VXKI_TRY(vxk_reader_open(path, &read, reader));
        file->levels[file->level_count++] = vxk_reader_describe(*reader);
    } while (++read.level < file->readers[0].reader->info.levels &&
             file->level_count < MOST_LEVELS);

    const vxk_fusion_view ours = {.level_count = file->level_count,
                                  .read = read_box,
                                  .user = file,
                                  .levels = file->levels,
                                  .name = file->readers[0].reader->path};
    VXKI_TRY(vxki_result_store(view, &ours, sizeof ours));
    file = NULL;
done:
    close_file(file);
    return st;
}

void vxk_fusion_view_close(vxk_fusion_view *view)
{
    if (!view || view->read != read_box)
        return;
    close_file(view->user);
    view->level_count = 0;
    view->read = NULL;
    view->user = NULL;
    view->levels = NULL;
    view->name = NULL;
}
