/* For an operation that runs another many times, or on a thread of its own, and should give its
 * warnings once and on the caller's thread. */
#ifndef VXKI_LOG_H
#define VXKI_LOG_H

enum {
    VXKI_LOG_LINE_BYTES = 1024,
    VXKI_MOST_HELD_WARNINGS = 8
};

typedef struct vxki_held_warnings {
    int count;
    char lines[VXKI_MOST_HELD_WARNINGS][VXKI_LOG_LINE_BYTES];
} vxki_held_warnings;

/* This thread's warnings go to `held`, and no further, until a call with NULL. */
void vxki_hold_warnings(vxki_held_warnings *held);

void vxki_pass_on_warnings(const vxki_held_warnings *held);

#endif
