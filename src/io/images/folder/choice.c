#include "choice.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "names.h"

enum {
    LIST_BYTES = 4000 /* Half of what a message has room for. */
};

static void write_list(const vxk_series_entry *entries, size_t count, char list[LIST_BYTES])
{
    static const char REST[] = "\n  and more, which `voxkern info` lists";
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        const vxk_series_entry *e = &entries[i];
        const size_t room = LIST_BYTES - sizeof REST - used;
        const int length = snprintf(list + used, room,
                                    "\n  %s: %s%s%" PRId64 " x %" PRId64 ", %" PRId64 " plane%s",
                                    e->name, e->description, *e->description ? ", " : "",
                                    e->size[0], e->size[1], e->planes, e->planes == 1 ? "" : "s");
        if ((size_t)length >= room) {
            memcpy(list + used, REST, sizeof REST);
            return;
        }
        used += (size_t)length;
    }
}

typedef enum match {
    BY_NAME,
    BY_DESCRIPTION,
    BY_PART_OF_DESCRIPTION,
    MATCH_COUNT
} match;

static bool matches(const vxk_series_entry *entry, const char *wanted, match kind)
{
    if (kind == BY_NAME)
        return !strcmp(entry->name, wanted);
    /* A wrong number must not find a series that merely mentions it. */
    if (!wanted[strspn(wanted, VXKI_DIGITS ".")])
        return false;
    return kind == BY_DESCRIPTION ? !strcasecmp(entry->description, wanted)
                                  : strcasestr(entry->description, wanted) != NULL;
}

vxk_status vxki_choose_series(const vxk_series_entry *entries, size_t count, const char *wanted,
                              size_t *chosen)
{
    size_t found = wanted ? 0 : count;
    *chosen = 0;
    for (match kind = BY_NAME; kind < MATCH_COUNT && wanted && !found; kind++)
        for (size_t i = 0; i < count; i++)
            if (matches(&entries[i], wanted, kind)) {
                *chosen = i;
                found++;
            }
    if (found == 1)
        return VXK_OK;

    char list[LIST_BYTES] = "";
    write_list(entries, count, list);
    if (!wanted)
        return vxki_fail(VXK_ERR_ARG, "it holds %zu series; choose one with --series NAME:%s",
                         count, list);
    return vxki_fail(VXK_ERR_ARG, "%s series matches \"%.80s\"; choose one by name:%s",
                     found ? "more than one" : "no", wanted, list);
}

vxk_status vxki_check_wanted_volumes(const vxk_reader *reader,
                                     vxk_status (*check)(const vxk_reader *reader, int64_t frame,
                                                         int64_t channel))
{
    const vxk_read_opts *o = &reader->opts;
    const vxk_file_info *info = &reader->info;
    if (o->frame < 0 || o->frame >= info->frames || o->channel < 0 || o->channel >= info->channels)
        return VXK_OK; /* The reader refuses that choice. */
    const bool all_frames = reader->series.whole && !o->frame && !o->frame_chosen;
    const bool all_channels = reader->series.whole && !o->channel && !o->channel_chosen;
    const int64_t frames = all_frames ? info->frames : 1,
                  channels = all_channels ? info->channels : 1;
    vxk_status st = VXK_OK;
    for (int64_t i = 0; i < frames * channels && st == VXK_OK; i++)
        st = check(reader, o->frame + i / channels, o->channel + i % channels);
    return st;
}
