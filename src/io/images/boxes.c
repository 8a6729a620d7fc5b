#include "boxes.h"

#include <fcntl.h>
#include <unistd.h>

#include "io/runs.h"

typedef struct box {
    int64_t start[3], size[3];
} box;

struct vxki_boxes {
    int64_t first_slice; /* Those before it came as slabs. */
    int scratch;         /* The descriptor of the scratch file, or -1 for boxes in place. */
    int64_t offset;      /* Of `first_slice`, in either file. */
    box *written;        /* Merged where they abut, so that an orderly caller leaves few. */
    size_t count, room;
};

static int64_t voxels_of(const int64_t size[3])
{
    return size[0] * size[1] * size[2];
}

static bool overlaps(const box *one, const int64_t start[3], const int64_t size[3])
{
    for (int a = 0; a < 3; a++)
        if (start[a] >= one->start[a] + one->size[a] || one->start[a] >= start[a] + size[a])
            return false;
    return true;
}

vxk_status vxki_check_box(const vxk_writer *writer, const int64_t start[3], const int64_t size[3],
                          size_t bytes)
{
    vxk_status st = VXK_OK;
    const int64_t *full = writer->desc.size;
    VXKI_REQUIRE(writer->frames * writer->channels == 1, VXK_ERR_ARG,
                 "a series is written by slabs, and not by boxes");
    for (int a = 0; a < 3; a++)
        VXKI_REQUIRE(start[a] >= 0 && size[a] > 0 && size[a] <= full[a] - start[a], VXK_ERR_ARG,
                     "the box has %" PRId64 " voxels from %c = %" PRId64
                     ", but the volume has %" PRId64 " along that axis",
                     size[a], "xyz"[a], start[a], full[a]);
    const size_t needed = (size_t)voxels_of(size) * vxk_type_size(writer->given_type);
    VXKI_REQUIRE(bytes == needed, VXK_ERR_ARG, "the box takes %zu bytes, but the array has %zu",
                 needed, bytes);
    bool is_new = start[2] >= writer->slices_taken;
    for (size_t i = 0; writer->boxes && i < writer->boxes->count; i++)
        is_new = is_new && !overlaps(&writer->boxes->written[i], start, size);
    VXKI_REQUIRE(is_new, VXK_ERR_ARG,
                 "part of the box at (%" PRId64 ", %" PRId64 ", %" PRId64
                 ") has been written already; write each voxel once",
                 start[0], start[1], start[2]);
done:
    return vxki_name_file(st, "write", writer->path);
}

/* Grows `one` by `next`, if that continues it along an axis. */
static bool merge(box *one, const box *next)
{
    for (int a = 0; a < 3; a++) {
        box continued = *one;
        continued.start[a] += one->size[a];
        continued.size[a] = next->size[a];
        if (!memcmp(&continued, next, sizeof *next)) {
            one->size[a] += next->size[a];
            return true;
        }
    }
    return false;
}

static vxk_status note_box(vxki_boxes *boxes, const int64_t start[3], const int64_t size[3])
{
    if (boxes->count == boxes->room) {
        box *more = realloc(boxes->written, (2 * boxes->room + 1) * sizeof *more);
        if (!more)
            return vxki_fail(VXK_ERR_MEMORY, "out of host memory");
        boxes->written = more;
        boxes->room = 2 * boxes->room + 1;
    }
    box *all = boxes->written;
    all[boxes->count++] = (box){{start[0], start[1], start[2]}, {size[0], size[1], size[2]}};
    while (boxes->count > 1 && merge(&all[boxes->count - 2], &all[boxes->count - 1]))
        boxes->count--;
    return VXK_OK;
}

static vxk_output *output_of_pixels(const vxk_writer *writer)
{
    return writer->data_output ? writer->data_output : writer->output;
}

/* It lies beside the output, where there is likelier to be room for a volume than under TMPDIR. */
static vxk_status create_scratch(const vxk_writer *writer, int *fd)
{
    vxk_status st;
    char *path = NULL;
    VXKI_TRY(vxki_sibling_path(writer->path, ".voxkern-XXXXXX", &path));
    *fd = mkostemp(path, O_CLOEXEC);
    if (*fd < 0) {
        free(path);
        path = NULL;
        VXKI_TRY(vxki_create_scratch_descriptor(&path, fd));
    }
    unlink(path);
done:
    free(path);
    return vxki_name_file(st, "write", writer->path);
}

static vxk_status begin_boxes(vxk_writer *writer)
{
    vxk_status st;
    VXKI_NEW(writer->boxes, 1);
    vxki_boxes *boxes = writer->boxes;
    *boxes = (vxki_boxes){.first_slice = writer->slices_taken, .scratch = -1};
    const bool in_place = writer->format->append == vxki_raw_append &&
                          writer->desc.type == (int32_t)writer->given_type &&
                          vxki_output_is_plain(output_of_pixels(writer));
    if (!in_place)
        return create_scratch(writer, &boxes->scratch);
    boxes->offset = vxki_output_tell(output_of_pixels(writer));
    st = vxki_output_flush(output_of_pixels(writer));
done:
    return st;
}

static vxki_runs runs_of(const vxk_writer *writer, const int64_t start[3], const int64_t size[3])
{
    const int64_t in_file[3] = {start[0], start[1], start[2] - writer->boxes->first_slice};
    return vxki_runs_of_box(writer->boxes->offset, vxk_type_size(writer->given_type),
                            writer->desc.size, in_file, size);
}

vxk_status vxki_boxes_write(vxk_writer *writer, const int64_t start[3], const int64_t size[3],
                            const void *pixels)
{
    vxk_status st;
    if (!writer->boxes)
        VXKI_TRY(begin_boxes(writer));
    const int scratch = writer->boxes->scratch;
    const vxki_runs runs = runs_of(writer, start, size);
    VXKI_TRY(note_box(writer->boxes, start, size));
    st = vxki_write_runs(scratch < 0 ? vxki_output_fd(output_of_pixels(writer)) : scratch, &runs,
                         pixels);
    st = vxki_name_file(st, scratch < 0 ? "write" : "write a scratch copy of", writer->path);
done:
    return st;
}

/* Each slice's room is given back once it is passed on, where the file system can. */
static vxk_status pass_on_slices(vxk_writer *writer)
{
    vxk_status st = VXK_OK;
    char *slice = NULL;
    const int scratch = writer->boxes->scratch;
    const int64_t *full = writer->desc.size, size[3] = {full[0], full[1], 1};
    VXKI_NEW(slice, (size_t)voxels_of(size) * vxk_type_size(writer->given_type));
    const vxk_mapping map = {.pixels = slice, .row_stride = full[0]};
    while (writer->slices_taken < full[2]) {
        const vxki_runs runs = runs_of(writer, (int64_t[]){0, 0, writer->slices_taken}, size);
        VXKI_TRY(vxki_name_file(vxki_read_runs(scratch, &runs, slice), "read the scratch copy of",
                                writer->path));
        fallocate(scratch, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, runs.offset, runs.bytes);
        VXKI_TRY(vxki_write_mapped(writer, &map, 0, 1));
    }
done:
    free(slice);
    return st;
}

vxk_status vxki_boxes_finish(vxk_writer *writer)
{
    const vxki_boxes *boxes = writer->boxes;
    const int64_t *full = writer->desc.size;
    int64_t voxels = boxes->first_slice * full[0] * full[1];
    for (size_t i = 0; i < boxes->count; i++)
        voxels += voxels_of(boxes->written[i].size);
    if (voxels != voxels_of(full))
        return vxki_writer_fail(writer, VXK_ERR_ARG,
                                "the boxes cover %" PRId64 " of its %" PRId64
                                " voxels; write them all before the commit",
                                voxels, voxels_of(full));
    if (boxes->scratch >= 0) {
        const vxk_status st = pass_on_slices(writer);
        writer->ended = st != VXK_OK;
        return st;
    }
    writer->slices_taken = full[2];
    return VXK_OK;
}

void vxki_boxes_release(vxki_boxes *boxes)
{
    if (!boxes)
        return;
    if (boxes->scratch >= 0)
        close(boxes->scratch);
    free(boxes->written);
    free(boxes);
}
