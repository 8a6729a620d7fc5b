/* The flags of `voxkern reconstruct`, and the files that they name. */
#ifndef VOXKERN_TOOL_RECONSTRUCT_FLAGS_H
#define VOXKERN_TOOL_RECONSTRUCT_FLAGS_H

#include "command.h"

enum {
    FIELD_FILES = 3 /* --flat, --flat-after and --dark. */
};

/* The flats of --flat and then those of --flat-after, as one run of frames. */
typedef struct joined_flats {
    vxk_frames parts[2], whole;
    int64_t *views_before;
} joined_flats;

typedef struct reconstruct_request {
    vxk_ct_opts opts;
    const char *report; /* Or NULL. */
    bool json;

    /* What `opts` point to. */
    vxk_reader *readers[FIELD_FILES];
    joined_flats flats;
    vxk_frames darks;
    vxk_scan *scan;
    double *angles;
    vxk_image_desc grid;
    vxk_solver_opts solver;
    vxk_image *start, *weights;
    vxk_context *more_contexts[VXK_MAX_BLOCK_DEVICES - 1];
} reconstruct_request;

extern struct poptOption reconstruct_options[];

/* Takes in the flags, or prints a usage error. */
bool reconstruct_parse(reconstruct_request *request);

/* Opens the files that the flags name, for projections of `size`. Close them either way. */
vxk_status reconstruct_open(reconstruct_request *request, const int64_t size[3]);
void reconstruct_close(reconstruct_request *request);

#endif
