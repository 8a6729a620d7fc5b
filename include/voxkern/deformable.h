/** @file
 *  Deformable registration: a linear stage, a discrete search for large motion, refinement from
 *  coarse to fine, and a verdict. deformable.md gives the method and its measured accuracy. */
#ifndef VOXKERN_DEFORMABLE_H
#define VOXKERN_DEFORMABLE_H

#include "field.h"
#include "registration.h"

VXK_BEGIN_DECLS

/** What the two images are. */
typedef enum vxk_deformable_preset {
    /** One modality, compared by local correlation. Shading and gain may differ. */
    VXK_PRESET_DEFAULT = 0,
    /** Two modalities or contrasts, compared by self-similarity descriptors. */
    VXK_PRESET_MULTIMODAL = 1,
    /** Ultrasound and MR or CT, in either order: descriptors, a stiff field and no discrete search.
     *  Voxels of 0 hold no data. */
    VXK_PRESET_ULTRASOUND = 2
} vxk_deformable_preset;

/** The linear registration that comes first. */
typedef enum vxk_linear_stage {
    VXK_LINEAR_DEFAULT = 0, /**< Affine; but rigid for ultrasound. */
    VXK_LINEAR_NONE = 1,    /**< For a body that lay still while its organs moved. */
    VXK_LINEAR_RIGID = 2,
    VXK_LINEAR_AFFINE = 3
} vxk_linear_stage;

/** Options of a deformable registration. The defaults follow from the images. */
typedef struct vxk_deformable_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_deformable_opts). */
    int32_t preset;       /**< A vxk_deformable_preset. */
    int32_t linear;       /**< A vxk_linear_stage. */
    int32_t reserved;     /**< Leave 0. */
    /** Of any type, on any grid. Only places where it is not 0 are compared, so its own outline is
     *  no edge. The field continues smoothly outside it. NaN and infinite voxels are masked too. */
    const vxk_image *fixed_mask;
    const vxk_image *moving_mask; /**< The same. */
    /** Where to begin. Default: the identity, which trusts the headers. */
    const vxk_transform *start;
    /** Further options of the linear stage, or NULL. Its model, masks, start and progress are not
     *  used. A padding other than the default holds for the deformable stage too. */
    const vxk_register_opts *linear_opts;
    /** Multiplies the penalty on the field's slopes; from 0.01 to 100. Default: 1. */
    double smoothness;
    /** The voxel side of the last level, in millimetres. Twice the side takes an eighth of the time
     *  and memory; the level keeps 8 voxels across. Default: the finest side that both images have;
     * at least 1 for ultrasound. */
    double finest_spacing;
    vxk_progress_fn progress; /**< Or NULL. */
    void *progress_user;
} vxk_deformable_opts;

/** What a deformable registration found, beside its field. */
typedef struct vxk_deformable_result {
    uint32_t struct_size; /**< Set to sizeof(vxk_deformable_result) before the call. */
    int32_t verdict;      /**< A vxk_verdict. */
    uint64_t doubts;      /**< A bitwise or of vxk_doubt; 0 unless the verdict is a doubtful one. */
    vxk_transform linear; /**< The linear stage's result, which the field includes. */
    /** How much better the images' descriptors match than they do a few voxels off: 1 for equal
     *  images. The field also fits unrelated ones a little; deformable.md gives the limits. */
    double agreement;
    double overlap;    /**< The share of the smaller image's data that lies on the other's. */
    double background; /**< As in vxk_register_result. */

    /** Of vxk_field_jacobian() over all voxels; negated if `linear` mirrors. */
    double least_jacobian;
    double greatest_jacobian;   /**< The same. */
    double log_jacobian_spread; /**< The standard deviation of its logarithm. */
    int64_t folded_voxels;      /**< Where it is not positive. Any make the result doubtful. */
} vxk_deformable_result;

/** Finds the field that aligns `moving` with `fixed`, and waits for it. Both are 2-D or both 3-D,
 *  of any pixel type, on any grids. A doubtful result is still VXK_OK: see its verdict.
 *  @param field Receives the whole mapping, as floats on the grid of `fixed`: its point p matches
 *               p + field(p) of `moving`. In 2-D it has two components, unless it must leave the
 * plane of x and y. NULL after a failure.
 *  @return VXK_ERR_DATA for a flat image, an empty mask or no overlap; VXK_ERR_MEMORY, before any
 *          work and with the amount needed, if the device or the budget has too little. */
VXK_API vxk_status vxk_register_deformable(vxk_context *ctx, const vxk_image *fixed,
                                           const vxk_image *moving, const vxk_deformable_opts *opts,
                                           vxk_field **field, vxk_deformable_result *result);

VXK_END_DECLS
#endif
