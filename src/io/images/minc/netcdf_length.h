#ifndef VXKI_IO_NETCDF_LENGTH_H
#define VXKI_IO_NETCDF_LENGTH_H

#include "io/support.h"

/* Checks that a classic netCDF file holds all that its header claims. netCDF itself reads zeros
 * past the end of a file, for as long as the header asks. */
vxk_status vxki_check_netcdf_length(const char *path);

#endif
