/** @file
 *  The caller's own kernels, in OpenCL C, in CUDA, or in a dialect that runs on both.
 *
 *  Each image argument declares its access, and coherence follows from that. Arguments are checked
 *  against the kernel's parameters before anything runs. Threads may share a kernel. */
#ifndef VOXKERN_KERNEL_H
#define VOXKERN_KERNEL_H

#include "image.h"

VXK_BEGIN_DECLS

/** One compiled kernel, tied to the context that made it. */
typedef struct vxk_kernel vxk_kernel;

/** What a kernel is written in. */
typedef enum vxk_language {
    /** The dialect if the source says VXK_KERNEL; CUDA if it says __global__; OpenCL C if it says
     *  __kernel or `kernel void`; the context's own if it says both or neither. */
    VXK_LANGUAGE_AUTO = 0,
    VXK_LANGUAGE_PORTABLE = 1,
    VXK_LANGUAGE_OPENCL = 2,
    VXK_LANGUAGE_CUDA = 3 /**< Kernels must be extern "C". */
} vxk_language;

/** The longest source, and the longest included file, in bytes. */
#define VXK_MAX_SOURCE_BYTES (1 << 24)

/** Options of vxk_kernel_create() and vxk_kernel_load(). */
typedef struct vxk_kernel_opts {
    uint32_t struct_size;      /**< Set to sizeof(vxk_kernel_opts). */
    int32_t language;          /**< A vxk_language. */
    const char *preamble;      /**< Text to compile before the source, such as #define lines. */
    const char *build_options; /**< For the compiler, between spaces, as in "-DN=3 -I include". */
    /** The source's name in compile errors; quoted includes are looked for beside it.
     *  Default: the path that is loaded, or "source". */
    const char *file_name;
} vxk_kernel_opts;

/** Compiles `source`, or loads it from the disk cache, and picks the kernel called `name`.
 *  @return VXK_ERR_COMPILE, with the build log as the message; VXK_ERR_ARG if there is no such
 *          kernel; VXK_ERR_UNSUPPORTED if the language is not for the context's backend. */
VXK_API vxk_status vxk_kernel_create(vxk_context *ctx, const char *source, const char *name,
                                     const vxk_kernel_opts *opts, vxk_kernel **kernel);

/** vxk_kernel_create() with the text of a file, in UTF-8 and with any line endings. */
VXK_API vxk_status vxk_kernel_load(vxk_context *ctx, const char *path, const char *name,
                                   const vxk_kernel_opts *opts, vxk_kernel **kernel);

/** What VXK_LANGUAGE_AUTO makes of a file, for choosing a backend; VXK_LANGUAGE_AUTO itself if
 *  the text does not tell. Needs no device. */
VXK_API vxk_status vxk_kernel_file_language(const char *path, vxk_language *language);

/** Waits for the context's queued work, and frees the kernel. */
VXK_API void vxk_kernel_release(vxk_kernel *kernel);

/** One argument. Make it with the functions below; the fields are private. */
typedef struct vxk_arg {
    int32_t kind;
    int32_t detail;
    const void *pointer;
    uint64_t size;
    uint64_t bits;
} vxk_arg;

/** One parameter: a pointer to the dense pixels of an image that is not a crop. The parameter's
 *  type must be that of the pixels, or else void, a vector or a struct. VXK_WRITE promises that the
 *  kernel sets every pixel. A NULL image gives a null pointer. */
VXK_API vxk_arg vxk_arg_buffer(const vxk_image *image, vxk_access access);

/** Two parameters, which suit any view: a pointer, as for vxk_arg_buffer(), and a `vxk_layout`.
 *  Voxel (x, y, z) is element offset + x + y * row + z * slice; the size is nx, ny, nz. */
VXK_API vxk_arg vxk_arg_image(const vxk_image *image, vxk_access access);

/** @name Numbers. The parameter must have the same size, and be an integer or a float likewise.
 *  @{ */
VXK_API vxk_arg vxk_arg_i32(int32_t value);
VXK_API vxk_arg vxk_arg_u32(uint32_t value);
VXK_API vxk_arg vxk_arg_i64(int64_t value);
VXK_API vxk_arg vxk_arg_u64(uint64_t value);
VXK_API vxk_arg vxk_arg_f32(float value);
VXK_API vxk_arg vxk_arg_f64(double value);
/** @} */

/** Any other value, such as a struct or a vector. The bytes are read during the launch call. */
VXK_API vxk_arg vxk_arg_bytes(const void *value, size_t size);

/** Local memory for each group of a native kernel: a `__local` pointer parameter in OpenCL, or
 *  the `extern __shared__` array in CUDA, where it stands for no parameter. */
VXK_API vxk_arg vxk_arg_local(size_t bytes);

/** Options of vxk_kernel_launch(). */
typedef struct vxk_launch_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_launch_opts). */
    /** Items in a group, with 0 in y or z for 1. The grid is rounded up to whole groups, and the
     *  kernel must skip the excess. Default: the size that an OpenCL kernel requires, or else one
     *  that divides the grid, so that there is no excess. */
    int32_t group_size[3];
} vxk_launch_opts;

/** Queues the kernel for items[0] x items[1] x items[2] work-items; 0 in y or z means 1.
 *  One axis may be past CUDA's limit of 65535 groups. An image that is written may be the very
 *  pixels of another argument, but may not overlap it in part.
 *  @return VXK_ERR_ARG if the arguments do not match the parameters in count, size or kind. */
VXK_API vxk_status vxk_kernel_launch(vxk_kernel *kernel, const int64_t items[3],
                                     const vxk_arg *args, size_t count,
                                     const vxk_launch_opts *opts);

/** Queues a kernel in the dialect that visits the voxels of `image` with VXK_FOR_ROWS and
 *  VXK_FOR_X, which are shaped for the device: a few voxels a GPU thread, or rows on a CPU. */
VXK_API vxk_status vxk_kernel_launch_over(vxk_kernel *kernel, const vxk_image *image,
                                          const vxk_arg *args, size_t count);

VXK_END_DECLS
#endif
