/* For an operation that runs another many times, and should pass on its warnings once. */
#ifndef VXKI_LOG_H
#define VXKI_LOG_H

#include <stdbool.h>

/* While it is set, this thread's warnings are dropped. */
void vxki_mute_warnings(bool mute);

#endif
