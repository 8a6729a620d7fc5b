/* The kinds of data that `voxkern simulate` makes. Each file KIND.c here defines
 * `const simulation simulation_KIND`. */
#ifndef VOXKERN_TOOL_SIMULATE_H
#define VOXKERN_TOOL_SIMULATE_H

#include "../command.h"

typedef struct simulation_job {
    const char *folder; /* It exists, and is empty. */
    int size;           /* Within the kind's limits. */
    uint64_t random;    /* Starts as the seed; simulate_uniform() moves it on. */
} simulation_job;

typedef struct simulation {
    const char *summary; /* What it writes, in one line. */
    int size, least_size, most_size;
    vxk_status (*write)(simulation_job *job); /* It may call tool_open(). */
} simulation;

/* The path of a file in the job's folder, which is also printed. It lasts until the next call. */
const char *simulate_output(const simulation_job *job, const char *name);

/* From 0 to 1, and never either. */
double simulate_uniform(simulation_job *job);

/* With a mean of 0 and a variance of 1. */
double simulate_normal(simulation_job *job);

/* Writes landmarks.tag: points about the middle of vxk_registration_phantom()'s organ, and where
 * `move` takes each in the moving image. */
vxk_status simulate_write_landmarks(const simulation_job *job,
                                    void (*move)(const double fixed[3], double moving[3]));

/* The ultrasound of vxk_registration_phantom(), and its MR with the header moved by
 * simulate_misplace(). */
vxk_status simulate_misplaced_pair(int size, uint64_t seed, vxk_image **ultrasound, vxk_image **mr);

/* Turns a point by 20 degrees, and shifts it by 17 mm. */
void simulate_misplace(const double fixed[3], double moving[3]);

#endif
