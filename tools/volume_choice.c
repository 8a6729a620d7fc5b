/* --frame and --channel, for the commands that read one volume of one file. */
#include "command.h"

#include <limits.h>

static long frame = LONG_MIN, channel = LONG_MIN; /* Until they are given. */

struct poptOption tool_volume_options[] = {
    {"frame", 0, POPT_ARG_LONG, &frame, 0, "the volume of a 4-D file, from 0", "T"},
    {"channel", 0, POPT_ARG_LONG, &channel, 0, "the channel or colour, from 0", "C"},
    POPT_TABLEEND};

bool tool_parse_volume(vxk_read_opts *opts)
{
    opts->struct_size = sizeof *opts;
    opts->frame_chosen = frame != LONG_MIN;
    opts->channel_chosen = channel != LONG_MIN;
    opts->frame = opts->frame_chosen ? frame : 0;
    opts->channel = opts->channel_chosen ? channel : 0;
    if (opts->frame < 0 || opts->channel < 0)
        return tool_refuse("--frame and --channel count from 0");
    return true;
}
