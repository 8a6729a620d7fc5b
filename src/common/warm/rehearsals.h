/* The jobs that vxk_warm() covers. A rehearsal runs a job on tiny images, through the public calls,
 * so it compiles whatever the job does, code that a driver generates at a launch included. */
#ifndef VXKI_REHEARSALS_H
#define VXKI_REHEARSALS_H

#include "common/selftest/trial.h"

typedef struct vxki_rehearsal {
    const char *job;
    /* The trial owns the images. Each type and variant is a task of its own, for any thread. */
    vxk_status (*run)(vxki_trial *trial, vxk_type type, int variant);
    int variants;
    bool by_type; /* Otherwise it runs once, with VXK_F32. */
} vxki_rehearsal;

/* Those of one job are neighbours. Ends with a NULL job. */
extern const vxki_rehearsal vxki_rehearsals[];

#endif
