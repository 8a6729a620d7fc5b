/* Launching kernels. Coherence follows from each argument's declared access. */
#ifndef VXKI_LAUNCH_H
#define VXKI_LAUNCH_H

#include "common/runtime/occupancy.h"
#include "common/runtime/program.h"
#include "image.h"

typedef enum vxki_arg_kind {
    VXKI_ARG_IMAGE,  /* Two parameters: a pointer to the storage's start, then a vxk_layout. */
    VXKI_ARG_BUFFER, /* The pointer alone, for tables and for images that span their storage. */
    VXKI_ARG_SCALAR,
    VXKI_ARG_BYTES,
    VXKI_ARG_LOCAL /* `size` bytes of local memory; in CUDA, not a parameter. */
} vxki_arg_kind;

typedef struct vxki_arg {
    vxki_arg_kind kind;
    vxk_access access;
    const vxk_image *image; /* NULL gives a null pointer and an empty layout. */
    const void *bytes;
    size_t size;
    union {
        int32_t i32;
        uint32_t u32;
        int64_t i64;
        uint64_t u64;
        float f32;
        double f64;
    } scalar;
} vxki_arg;

#define VXKI_IMAGE_ARG(as, how, which) ((vxki_arg){.kind = (as), .access = (how), .image = (which)})
#define vxki_in(image) VXKI_IMAGE_ARG(VXKI_ARG_IMAGE, VXK_READ, image)
#define vxki_out(image) VXKI_IMAGE_ARG(VXKI_ARG_IMAGE, VXK_WRITE, image)
#define vxki_inout(image) VXKI_IMAGE_ARG(VXKI_ARG_IMAGE, VXK_READ_WRITE, image)
#define vxki_buffer_in(image) VXKI_IMAGE_ARG(VXKI_ARG_BUFFER, VXK_READ, image)
#define vxki_buffer_out(image) VXKI_IMAGE_ARG(VXKI_ARG_BUFFER, VXK_WRITE, image)
#define vxki_buffer_inout(image) VXKI_IMAGE_ARG(VXKI_ARG_BUFFER, VXK_READ_WRITE, image)

#define VXKI_SCALAR_ARG(member, width, value)                                                      \
    ((vxki_arg){.kind = VXKI_ARG_SCALAR, .size = (width), .scalar = {.member = (value)}})
#define vxki_i32(value) VXKI_SCALAR_ARG(i32, 4, value)
#define vxki_u32(value) VXKI_SCALAR_ARG(u32, 4, value)
#define vxki_i64(value) VXKI_SCALAR_ARG(i64, 8, value)
#define vxki_u64(value) VXKI_SCALAR_ARG(u64, 8, value)
#define vxki_f32(value) VXKI_SCALAR_ARG(f32, 4, value)
#define vxki_f64(value) VXKI_SCALAR_ARG(f64, 8, value)

/* A struct by value, declared in a header of kernels_cl/ that the host includes too. All of a
 * kernel's parameters must fit in 1024 bytes. */
#define vxki_struct(pointer)                                                                       \
    ((vxki_arg){.kind = VXKI_ARG_BYTES, .bytes = (pointer), .size = sizeof *(pointer)})

/* A kernel in an embedded file. */
typedef struct vxki_kernel {
    const char *file, *name;
    char defines[224]; /* As in "-DT=vxk_u8 -DRADIUS=6". Each distinct text is one compilation. */
    const char *preamble; /* NULL, or generated lines that are compiled before the file's. */
} vxki_kernel;

vxki_kernel vxki_kernel_with(const char *file, const char *name, const char *defines_format, ...)
    VXK_PRINTF(3, 4);

/* `count` groups of `size` items, along x. */
static inline vxki_grid vxki_grid_1d(int64_t count, int32_t size)
{
    return (vxki_grid){.groups = {count, 1, 1}, .group_size = {size, 1, 1}};
}

/* Rearranges a grid to fit `max_groups`, by trading x with the one axis that is too long. */
vxk_status vxki_grid_fit(vxki_grid *grid, const int64_t max_groups[3], int *long_axis);

/* Launches exactly what it is given. Operations use the forms below. */
vxk_status vxki_launch_program(vxk_context *ctx, vxki_program *program, const char *name,
                               vxki_grid grid, const vxki_arg *args, size_t count);

/* vxki_launch_over_size() for a user's kernel, whose text is given in each variant that the context
 * may run. The other is NULL. */
vxk_status vxki_launch_programs_over(vxk_context *ctx, vxki_program *gpu, vxki_program *cpu,
                                     const char *name, const int64_t size[3], const vxki_arg *args,
                                     size_t count);

/* One way to run a step of an operation. A GPU form is compiled with VXK_GPU=1, and may count on
 * VXKI_GPU_GROUP_ITEMS and VXKI_GPU_LOCAL_BYTES. A CPU form gets VXK_GPU=0, and small groups: as a
 * rule, of one item. */
typedef struct vxki_form {
    vxki_kernel kernel;
    vxki_grid grid;
    vxki_occupancy occupancy; /* For a GPU form. */
} vxki_form;

/* The program that a launch of `form` runs, which may not be compiled yet. */
vxk_status vxki_program_of(vxk_context *ctx, const vxki_form *form, bool gpu_variant,
                           vxki_program **program);

/* The usual way to launch: the GPU form if vxki_takes_gpu_form(), and else the CPU form. */
vxk_status vxki_launch_either(vxk_context *ctx, const vxki_form *gpu, const vxki_form *cpu,
                              const vxki_arg *args, size_t count);

/* The one place that chooses. False if the context has the CPU variant, or if the driver, having
 * compiled this kernel, allows it too small a group or too little local memory. A step whose forms
 * differ in arguments or scratch memory asks this, and then calls one of the next two. */
bool vxki_takes_gpu_form(vxk_context *ctx, const vxki_form *gpu);

vxk_status vxki_launch_gpu(vxk_context *ctx, const vxki_form *gpu, const vxki_arg *args,
                           size_t count);

vxk_status vxki_launch_cpu(vxk_context *ctx, const vxki_form *cpu, const vxki_arg *args,
                           size_t count);

/* For a kernel that loops over `size` with VXK_FOR_ROWS and VXK_FOR_X, which give it both forms. */
vxk_status vxki_launch_over_size(vxk_context *ctx, const vxki_kernel *kernel, const int64_t size[3],
                                 const vxki_arg *args, size_t count);

/* vxki_launch_over_size() for the size of `image`. */
vxk_status vxki_launch_over(vxk_context *ctx, const vxki_kernel *kernel, const vxk_image *image,
                            const vxki_arg *args, size_t count);

#endif
