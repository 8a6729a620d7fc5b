/* When an output of a guarded job may replace its input. */
#include "data_files.h"
#include "format.h"
#include "io/guard.h"
#include "io/place.h"

static _Thread_local bool images_left_unread;

void vxki_guard_images_left_unread(void)
{
    images_left_unread = true;
}

/* The length of the file's name, less the suffix by which the halves of a NIfTI pair differ. */
static size_t name_length(const char *name)
{
    return strlen(name) - vxki_match_suffix(name, VXKI_PAIR_SUFFIXES);
}

/* Whether the paths differ at most in how they reach the folder, and in the half of a pair. */
static bool are_called_alike(const char *input, const char *output)
{
    const char *name = vxki_base_name(input), *other = vxki_base_name(output);
    const size_t length = name_length(name);
    return strlen(name) == strlen(other) && length == name_length(other) &&
           !strncmp(name, other, length) && vxki_same_folder(input, output);
}

static vxk_status check_single_volume(const char *input, const char *output)
{
    vxk_status st;
    vxk_reader *reader = NULL;
    const vxk_read_opts opts = {.struct_size = sizeof opts, .frame_chosen = 1, .channel_chosen = 1};

    images_left_unread = false;
    VXKI_TRY(vxk_reader_open(input, &opts, &reader));
    VXKI_REQUIRE(!images_left_unread, VXK_ERR_ARG,
                 "cannot write %s: it would replace a file of which only a part is read; choose "
                 "another name",
                 output);
    const bool is_series = reader->info.frames > 1;
    const int64_t count = is_series ? reader->info.frames : reader->info.channels;
    VXKI_REQUIRE(count == 1, VXK_ERR_ARG,
                 "cannot write %s: it would replace the input's %" PRId64
                 " %s with one; choose another name",
                 output, count, is_series ? "frames" : "channels");
done:
    vxk_reader_release(reader);
    return st;
}

vxk_status vxk_guard_allow_in_place(const char *input, const char *output)
{
    const vxki_format *format;
    if (!input || !output)
        return vxki_fail(VXK_ERR_ARG, "vxk_guard_allow_in_place: a path is NULL");
    /* A Zarr may hold labels and other arrays beside its image. */
    if (!are_called_alike(input, output) || vxki_is_zarr(input))
        return VXK_OK;

    /* Opening an image makes its data files known too. */
    vxki_guard_offer_inputs_to(output);
    vxk_status st = vxki_guard_input(input);
    if (st == VXK_OK && vxki_find_format(input, &format) == VXK_OK)
        st = check_single_volume(input, output);
    vxki_guard_offer_inputs_to(NULL);
    return st;
}
