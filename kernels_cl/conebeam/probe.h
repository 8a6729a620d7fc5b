/* The lattice of pixels by which projections are judged. Shared by probe.cl and the host. */
#ifndef VXK_CONE_PROBE_H
#define VXK_CONE_PROBE_H

#define PROBE_VIEWS 24
#define PROBE_ROWS 8
#define PROBE_COLUMNS 32
#define PROBE_EDGE 3 /* Columns side by side at each end; the others are spread between. */

/* In the axes of the detector: a row runs across the rotation axis. */
typedef struct probe_lattice {
    int views[PROBE_VIEWS], rows[PROBE_ROWS], columns[PROBE_COLUMNS];
    int transposed; /* The stack's x counts rows. */
} probe_lattice;

#endif
