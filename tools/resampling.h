/* What the commands that resample or filter share. */
#ifndef VOXKERN_TOOL_RESAMPLING_H
#define VOXKERN_TOOL_RESAMPLING_H

#include "command.h"

/* The values of --order, --fill and --type. */
typedef struct sampling_flags {
    char *order, *fill, *type;
} sampling_flags;

#define TYPE_OPTION(flags)                                                                         \
    {                                                                                              \
        "type", 0, POPT_ARG_STRING, &(flags).type, 0,                                              \
            "u8, i8, u16, i16, u32, i32, f32 or f64 (default: the input's)", "TYPE"                \
    }

typedef struct sampling_choices {
    int32_t interpolation, type; /* 0 if not given. */
    double fill;
    vxk_read_opts read; /* Chooses the frame and the channel. */
} sampling_choices;

/* Prints a usage error when it returns false. */
bool sampling_parse(const sampling_flags *flags, sampling_choices *choices);

/* Reads only the header. `info` may be NULL. */
vxk_status sampling_describe(const char *path, int32_t placement, vxk_image_desc *desc,
                             vxk_file_info *info);

/* For the result of an integer filter, which rounds down: warns if that took much of the mean. */
vxk_status tool_warn_of_lost_counts(vxk_context *ctx, const vxk_image *filtered,
                                    const vxk_image *original);

#endif
