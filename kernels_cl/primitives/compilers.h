/* For working round faults of compilers. */
#ifndef VXK_COMPILERS_H
#define VXK_COMPILERS_H

/* No macro of its own names Mesa's rusticl, so every compiler that targets SPIR stands in for it.
 * Mesa undefines __SPIR__ and __SPIRV__, but not these. Make the 1 a 0 to see its faults. */
#if defined(__SPIRV64__) || defined(__SPIRV32__) || defined(__SPIR64__) || defined(__SPIR32__)
#define MAY_BE_RUSTICL 1
#else
#define MAY_BE_RUSTICL 0
#endif

/* For a function that has a barrier, and takes no struct by value. Mesa inlines little into a long
 * kernel, and llvmpipe crashes on a barrier in a function that is called. */
#if MAY_BE_RUSTICL
#define GROUP_FN VXK_FN __attribute__((always_inline))
#else
#define GROUP_FN VXK_FN
#endif

#ifdef POCL_DEVICE_ADDRESS_BITS
#define IS_POCL 1
#else
#define IS_POCL 0
#endif

/* PoCL 7.1 may load a value again after a barrier instead of keeping it, although the memory has
 * changed. This qualifies local memory that is overwritten while values read from it are in use. */
#if IS_POCL
#define READ_ONCE volatile
#else
#define READ_ONCE
#endif

#endif
