#include "library.h"

/* Debian's and Ubuntu's. Each is the library's own name, and then a suffix. */
static const char *const PACKAGES[] = {
    "libblosc-dev",  "libcsv-dev", "libhdf5-dev", "libisal-dev", "libjansson-dev", "libminc-dev",
    "libnifti2-dev", "libpng-dev", "libteem-dev", "libtiff-dev", "libxml2-dev",    "libzstd-dev"};

const char *vxki_development_package(const char *description)
{
    for (size_t i = 0; i < VXKI_COUNT(PACKAGES); i++)
        if (memmem(description, strlen(description), PACKAGES[i], strcspn(PACKAGES[i], "-")))
            return PACKAGES[i];
    return "its -dev package";
}
