/* Shared by the cone-beam kernels and the host.
 *
 * Kernels see a volume along the axes (a, b, c), where a is the one nearest to the rotation axis,
 * and a stack along (v, u, view), where v is. Usually the voxels of a column along a then all fall
 * on one column of the detector, and the scan is called upright. */
#ifndef VXK_CONE_H
#define VXK_CONE_H

/* Voxel (i, j, k) is element offset + i step[0] + j step[1] + k step[2] of its buffer. */
typedef struct cone_box {
    long offset, step[3];
    int size[3], unused;
} cone_box;

/* Staged views have step[0] = 1 and are framed by zeros: this many before the first row and column,
 * and as many or more after the last. */
#define CONE_FRAME 4
/* Back projection counts pixels from this far before the first, up to one past the last. */
#define CONE_LEAD 2

/* A cylindrical detector in one view; see bend.h. Lengths are millimetres along x'. */
typedef struct cone_bend {
    float radius, sdd;   /* The radius is 0 for a flat detector. */
    float centre, pitch; /* The arc to the middle column, and from one column to the next. */
    float source;
    float level;       /* The row, about the centre, that is level with the source. */
    float first, last; /* The columns of the flat detector that lie just past the two sides. */
} cone_bend;

/* From a voxel's place about the volume's centre to (v w, u w, w). v and u run from 0 to 1 over the
 * range above, and w is the depth from the source as a fraction of the isocentre's. This and the
 * rays below are those of the flat detector. */
typedef struct __attribute__((aligned(16))) cone_matrix {
    float v[4], u[4], w[4];
    cone_bend bend;
} cone_matrix;

/* The rays of a view. Each member is affine in the pixel's place about the detector's centre, and
 * its first index takes the constant, the v term and the u term. */
typedef struct cone_fan {
    float point[3][3], direction[3][3]; /* In voxels; the direction is per millimetre of depth. */
    float tangent[3][2];                /* Of the angles to the detector's normal. */
    float gain;                         /* Of SART's correction. */
    int slice;                          /* Of the measured stack. */
    int main_axes; /* Bits 1 and 2: whether b and c may be a ray's main axis. */
    cone_bend bend;
} cone_fan;

/* The rays of one column of an upright scan; see sheets.h. They cross plane k of their main axis at
 * q + k q_slope, and that of row v does so at the height (p + k p_slope) + v (rise + k rise_slope).
 */
typedef struct __attribute__((aligned(16))) cone_sheet {
    float q, q_slope, p, p_slope, rise, rise_slope;
    int axis, unused;
} cone_sheet;

/* The outer layers of voxels whose weights depend on where rays are clipped. A margin of this many
 * zeros therefore gives the weights of rays that go on. */
#define CONE_RIM 2

typedef struct cone_sheet_plan {
    int first;  /* View of the tables. */
    int axis;   /* The main axis: 1 or 2. */
    int margin; /* As in vxki_cone. */
} cone_sheet_plan;

/* A box of voxels, which along each axis skips `gap` of them after its first CONE_RIM. */
typedef struct cone_part {
    int start[3], size[3], gap[3];
} cone_part;

/* A ray meets the box of voxel centres if it passes this near, in voxels. Parallel rays often lie
 * in a face of the box, where rounding would otherwise decide. */
#define CONE_GRAZE 0.001f
/* An axis must beat the next by this factor to be a ray's main one, since exact ties are common. */
#define CONE_TIE 1.0001f

typedef struct cone_back_plan {
    float corner[3]; /* The place of the box's first voxel about the volume's centre. */
    int count;       /* Of views. */
    int lead;        /* Voxels of the first brick that lie before the box. */
    int upright;
    int by_depth; /* Weighs by 1 / w^2, for FDK. */
    int positive; /* Clamps SART's update. */
    int swapped;  /* For back_cpu.cl: a and b are traded in the boxes and the corner. */
} cone_back_plan;

/* FDK's weights for one view. The arrays are affine, as in cone_fan. */
typedef struct cone_weights {
    float tangent[3][2];
    float fan[3];   /* The tangent of the angle within the fan, ... */
    float fan_axis; /* ... less this angle, at which the rotation axis lies. */
    float scale[2]; /* The constant, and the term in the first tangent. */
    float angle;    /* Of the source, from the start of a short scan. */
} cone_weights;

typedef struct cone_redundancy {
    float arc;     /* Of a short scan, or 0. */
    float overlap; /* The fan angle up to which a displaced detector sees both sides, or 0. Its sign
                      is that of the wide side. */
    float feather; /* With both: the fan angle over which the narrow side fades. */
} cone_redundancy;

/* The most views in a launch on a GPU. Each launch costs a pass over the volume. */
#define CONE_GPU_BATCH 128

/* What one group takes. A GPU's groups have 256 items, whose x runs along v or a, where memory is
 * contiguous. */
#define CONE_GROUP_ITEMS 256

/* Copies: a square tile, whose items cover this many of its rows at a time. */
#define CONE_COPY_TILE 32
#define CONE_COPY_ROWS 8

/* The ramp: an item sums a run of outputs along u in its registers. */
#define CONE_RAMP_RUN 16
#define CONE_RAMP_GPU_LANES 64
#define CONE_RAMP_GPU_RUNS 4
#define CONE_RAMP_CPU_LANES 8
#define CONE_RAMP_CPU_RUN (CONE_RAMP_RUN / 2)

/* The adjoint, and SART's update: a warp along v or a, and several side by side. */
#define CONE_RAY_LANES 32
#define CONE_RAY_ROWS 8

/* forward.cl: the outer cache limits it, so a group takes a squat patch of rays from neighbouring
 * views, which read the same voxels. A lone view has few rays, so each keeps many loads in flight.
 */
#define CONE_FORWARD_LANES(lone_view) ((lone_view) ? 32 : 16)
#define CONE_FORWARD_ROWS 8
#define CONE_FORWARD_VIEWS(lone_view) ((lone_view) ? 1 : 2)
#define CONE_FORWARD_RESIDENT(lone_view) ((lone_view) ? 2 : 4)

/* sheets.cl: the voxels of a GPU's item, along q and a; and of a CPU's, along q and the main axis.
 */
#define CONE_SHEET_RUN 8
#define CONE_SHEET_HEIGHTS 8
#define CONE_SHEET_WARPS 8
#define CONE_SHEET_RESIDENT 2
#define CONE_SHEET_CPU_RUN 32
#define CONE_SHEET_CPU_PLANES 4

/* back_bricks.cl: an item for each column of a brick, whose sums fit its registers. */
#define CONE_BRICK_HEIGHT 32
#define CONE_BRICK_SIDE 16

/* back_level.cl: a group's voxels, and the most columns that a step along b and one along c may
 * span together. That is a little over the diagonal of a voxel as wide as a pixel. */
#define CONE_LEVEL_HEIGHT 16
#define CONE_LEVEL_SIDE 32
#define CONE_LEVEL_SPAN 1.43f
#define CONE_LEVEL_RESIDENT 2

/* back.cl: eight lanes share a column, and so read neighbouring pixels; each sums eight voxels. */
#define CONE_BACK_LANES 8
#define CONE_BACK_VOXELS 8
#define CONE_BACK_WIDTH 8
#define CONE_BACK_DEPTH (CONE_GROUP_ITEMS / CONE_BACK_LANES / CONE_BACK_WIDTH)

/* A CPU's item: the sums of HEIGHT x WIDTH voxels take 16 KiB, and stay in the nearest cache. */
#define CONE_CPU_HEIGHT 256
#define CONE_CPU_WIDTH 16
#define CONE_CPU_DEPTH 8

#endif
