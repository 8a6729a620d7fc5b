#ifndef VOXKERN_FUZZ_FORMULA_H
#define VOXKERN_FUZZ_FORMULA_H

/* Parses the file as a formula of vxk_evaluate(), and writes its kernel's macros. */
void fuzz_formula(const char *path);

#endif
