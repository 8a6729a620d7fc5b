/* Vectors of 16 floats for CPU variants, which are OpenCL only. Loads through these types compile
 * to single instructions; vload16 does not. */
#ifndef VXK_VECTORS_H
#define VXK_VECTORS_H

typedef float vxk_loose16 __attribute__((ext_vector_type(16), aligned(4)));

#define vxk_load16(place) ((float16)(*(VXK_GLOBAL const vxk_loose16 *)(place)))
#define vxk_store16(place, value) (*(VXK_GLOBAL vxk_loose16 *)(place) = (value))

#endif
