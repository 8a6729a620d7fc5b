/* Shared by the kernels of total variation and the host, whose tv.c gives the method. */
#ifndef VXK_SOLVERS_TV_H
#define VXK_SOLVERS_TV_H

typedef struct tv_steps {
    float dual[3];  /* m over the spacing. */
    float force[3]; /* Lambda over the spacing. */
    float damping;  /* k mean D */
    float primal;   /* 1 / s */
    float least;    /* Value of a voxel. */
} tv_steps;

#endif
