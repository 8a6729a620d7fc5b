/* For working round faults of Mesa's rusticl, which no macro of its own names. Every compiler that
 * targets SPIR stands in for it. Mesa undefines __SPIR__ and __SPIRV__, but not these. Make the 1
 * below a 0 to see the faults. */
#ifndef VXK_COMPILERS_H
#define VXK_COMPILERS_H

#if defined(__SPIRV64__) || defined(__SPIRV32__) || defined(__SPIR64__) || defined(__SPIR32__)
#define MAY_BE_RUSTICL 1
#else
#define MAY_BE_RUSTICL 0
#endif

#endif
