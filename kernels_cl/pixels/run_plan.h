/* How images of one size are cut into runs of neighbouring pixels. The host includes this too. */
#ifndef VXK_RUN_PLAN_H
#define VXK_RUN_PLAN_H

#define RUN_GPU_ITEMS 256
#define RUN_GPU_LANES 32 /* The items that share a run: a warp, which reads one line at a time. */
#define RUN_LONGEST 4096

/* Rows that follow one another in the memory of every image are joined into one line. */
typedef struct run_plan {
    long line_length;
    long runs_per_line;
    long run_count;
    int run_length; /* The last of each line may be shorter. */
    int lines_per_slice;
} run_plan;

#endif
