/* How much of the host's memory this process may have. */
#ifndef VXKI_RAWCT_HOST_MEMORY_H
#define VXKI_RAWCT_HOST_MEMORY_H

#include <stdint.h>

/* The host's memory, or the limit of the process's container if that is lower. */
uint64_t vxki_host_memory_bytes(void);

/* The lowest limit of the control groups that the file `membership` lists, and of their parents,
 * under the folder `root`. UINT64_MAX if there is none. */
uint64_t vxki_control_group_limit(const char *membership, const char *root);

#endif
