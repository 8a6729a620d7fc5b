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
} sampling_choices;

/* Prints a usage error when it returns false. */
bool sampling_parse(const sampling_flags *flags, sampling_choices *choices);

/* The values of --spacing and --size. */
typedef struct grid_flags {
    char *spacing, *size;
} grid_flags;

#define GRID_OPTIONS(flags)                                                                        \
    {"spacing",                                                                                    \
     0,                                                                                            \
     POPT_ARG_STRING,                                                                              \
     &(flags).spacing,                                                                             \
     0,                                                                                            \
     "cover the grid with voxels of this side, in millimetres; 0 keeps an axis",                   \
     "S[,S,S]"},                                                                                   \
    {                                                                                              \
        "size", 0, POPT_ARG_STRING, &(flags).size, 0,                                              \
            "cover the grid with this many voxels; 0 keeps an axis", "N,N[,N]"                     \
    }

typedef struct grid_choices {
    double spacing[3];
    int64_t size[3];
} grid_choices;

static inline bool grid_is_chosen(const grid_flags *flags)
{
    return flags->spacing || flags->size;
}

/* Prints a usage error when it returns false. */
bool grid_parse(const grid_flags *flags, grid_choices *choices);

vxk_status grid_apply(const grid_choices *choices, vxk_image_desc *grid);

#define PLACEMENT_OPTION(flag)                                                                     \
    {                                                                                              \
        "placement", 0, POPT_ARG_STRING, &(flag), 0,                                               \
            "voxkern, or itk to place the images as ITK does where it differs (default: "          \
            "VXK_PLACEMENT)",                                                                      \
            "WHOSE"                                                                                \
    }

/* `from_itk` says that the mapping was found with the images placed as ITK places them. */
bool tool_parse_placement(const char *text, bool from_itk, int32_t *placement);

/* For the result of an integer filter, which rounds down: warns if that took much of the mean. */
vxk_status tool_warn_of_lost_counts(vxk_context *ctx, const vxk_image *filtered,
                                    const vxk_image *original);

#endif
