/* A kernel's text, compiled when first needed and cached in memory and on disk. */
#ifndef VXKI_PROGRAM_H
#define VXKI_PROGRAM_H

#include "context.h"

typedef struct vxki_program vxki_program;

/* One kernel of a compiled program, which owns it. */
typedef struct vxki_entry_point {
    struct vxki_entry_point *next;
    int long_axis;
    vxki_function *function;
    vxki_function_info info;
    char name[];
} vxki_entry_point;

/* What a program is made from. */
typedef struct vxki_program_desc {
    const char *label; /* Names it in messages. */
    const char *text;
    const char *options; /* Split at spaces. */
    bool portable;       /* It gets the dialect. */
    bool gpu_variant;    /* The value of VXK_GPU. */
} vxki_program_desc;

/* Copies the strings. */
vxk_status vxki_program_create(const vxki_program_desc *desc, vxki_program **program);

/* The same, but a context's callers get one program for one `desc`, so that the kernels of a file
 * are compiled once. Each of them frees it. */
vxk_status vxki_program_share(vxk_context *ctx, const vxki_program_desc *desc,
                              vxki_program **program);

/* No queued work may still use it. */
void vxki_program_free(vxk_context *ctx, vxki_program *program);

/* For a program whose text does not tell all that it is made of. */
void vxki_program_skip_disk_cache(vxki_program *program);

/* What the kernel `name` takes. This too is cached on disk. */
vxk_status vxki_program_signature(vxk_context *ctx, const vxki_program *program, const char *name,
                                  vxki_signature *signature);

/* The embedded `file` under `defines`, after `preamble` unless that is NULL. The context's family
 * owns the program. */
vxk_status vxki_program_builtin(vxk_context *ctx, const char *file, const char *preamble,
                                const char *defines, bool gpu_variant, vxki_program **program);

bool vxki_program_is_builtin(const vxki_program *program);

/* For the last member of a family. */
void vxki_builtin_programs_free(vxki_runtime *runtime);

/* True the first time, unless the program has been built already. */
bool vxki_program_ask_first(vxki_program *program);

/* Compiles it, unless another thread is doing so. A failure is left for the launch to report. */
void vxki_program_try_build(vxk_context *ctx, vxki_program *program);

/* Compiles if need be. `long_axis` is the axis of the kernel's grid that runs along the
 * device's x, which has by far the largest limit; it is usually 0. */
vxk_status vxki_program_entry(vxk_context *ctx, vxki_program *program, const char *name,
                              int long_axis, const vxki_entry_point **entry);

#endif
