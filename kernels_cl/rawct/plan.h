/* What the kernels of raw CT share with the host. */
#ifndef VXK_RAWCT_PLAN_H
#define VXK_RAWCT_PLAN_H

/* The counters of repair_pixels, for each view. */
#define REPAIR_DEAD 0
#define REPAIR_ZINGERS 1
#define REPAIR_LOST 2
#define REPAIR_COUNTERS 3

/* What measure_margins gives for one row of one view. */
typedef struct row_margins {
    float outer[2], inner[2]; /* Means over the halves of the first and the last margin. */
    float mean;               /* Of the whole row. */
} row_margins;

/* Pairs of parallel projections. Angles are degrees from the orbit's start. */
typedef struct axis_lines {
    float first, step; /* Of the earlier line of each pair. */
    float apart;       /* From that to the later. */
    float reach;       /* How far past the ends of the orbit a view may be extrapolated. */
    float centre;      /* The column of the central ray. */
    float per_column;  /* The tangent of the fan angle of one column; 0 for parallel rays. */
    int fitted_views;  /* How many views a straight line in the angle is fitted to. */
} axis_lines;

#endif
