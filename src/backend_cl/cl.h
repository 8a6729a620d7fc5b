/* What the files of the OpenCL backend share. */
#ifndef VXKI_CL_H
#define VXKI_CL_H

#define CL_TARGET_OPENCL_VERSION 120
#include "common/runtime/backend.h"

#include <CL/cl.h>

struct vxki_queue {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    bool compiles_at_launch; /* On threads of its own, as PoCL does for each shape of launch. */
    bool understates_groups; /* NVIDIA allows a kernel 256 items, whatever it was compiled for. */
};

/* VXK_OK for CL_SUCCESS; otherwise records what `call` returned. */
vxk_status vxki_cl_check(cl_int code, const char *call);

/* False if the device does not answer. One that is unusable gets its `problem`. */
bool vxki_cl_describe(cl_device_id id, vxki_device *device);

int vxki_cl_list(vxki_device *devices, int capacity, char *why, size_t why_size);

/* Says why these platforms, which may be none, offer no device. */
void vxki_cl_explain_absence(const cl_platform_id *platforms, size_t count, char *why,
                             size_t why_size);

/* The pinned memory that the library has made: OpenCL cannot be asked about an address. */
void vxki_cl_note_pinned(const vxki_queue *q, const vxki_memory *memory);
void vxki_cl_forget_pinned(const vxki_memory *memory);
bool vxki_cl_is_pinned(vxki_queue *q, const void *host);

/* A build log with its places in terms of the text's #line markers, to be freed; or NULL. */
char *vxki_cl_name_places(const char *log, const char *text);

vxk_status vxki_cl_compile(vxki_queue *q, const char *label, const char *text, const char *options,
                           vxki_module **module, vxki_bytes *binary);
vxk_status vxki_cl_load(vxki_queue *q, vxki_bytes binary, const char *options,
                        vxki_module **module);
vxk_status vxki_cl_inspect(vxki_queue *q, const char *label, const char *text, const char *options,
                           const char *name, vxki_signature *signature);
vxk_status vxki_cl_kernel_create(vxki_module *module, const char *name, cl_kernel *kernel);
void vxki_cl_unload(vxki_queue *q, vxki_module *module);
vxk_status vxki_cl_find(vxki_queue *q, vxki_module *module, const char *name,
                        vxki_function **function, vxki_function_info *info);
void vxki_cl_forget(vxki_function *function);
vxk_status vxki_cl_launch(vxki_queue *q, vxki_function *function, const vxki_grid *grid,
                          const vxki_param *params, size_t count, vxki_event **event);

#endif
