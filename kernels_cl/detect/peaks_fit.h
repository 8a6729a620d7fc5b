/* What both variants of the peak search share: the check of an extremum against its neighbours,
 * and its fit. */
#include "detect/peaks.h"

/* Curvatures are raised to this share of the largest, so that a ridge has a bounded step. */
#define CURVATURE_FLOOR 1e-3f
#define JACOBI_SWEEPS 4 /* They converge quadratically, so that these reach float's precision. */
#define NEGLIGIBLE_COUPLING 1e-8f /* Of the diagonal: a rotation would be lost in its rounding. */
#define LEAST_DETERMINANT 1e-30f  /* Near underflow, the cofactors have lost their precision. */
/* A fit moves on if its offset is past half a voxel by more than this for each attempt, so that a
 * peak midway between two voxels settles on one. */
#define SLACK_PER_ATTEMPT 0.01f

/* The voxels of a 3 x 3 x 3 neighbourhood are numbered with x fastest. */
#define NEIGHBOURHOOD 27
#define CENTRE 13

#define PEAK_PARAMETERS                                                                            \
    VXK_GLOBAL uint *count, VXK_GLOBAL peak_record *peaks,                                         \
        VXK_GLOBAL const float *VXK_RESTRICT dog, vxk_layout dog_l, peak_search search

/* A neighbourhood that is level counts as bright. With a NaN or an infinity it is neither kind.
 * Sets `tied` if a neighbour is level with the centre. */
VXK_FN bool is_extremum(VXK_GLOBAL const float *at, vxk_layout dog_l, int dark, bool *tied)
{
    const long slice = dog_l.nz > 1 ? dog_l.slice : 0;
    bool highest = true, lowest = true, finite = true;
    VXK_UNROLL
    for (int i = 0; i < NEIGHBOURHOOD; i++) {
        const float other = at[(i % 3 - 1) + (i / 3 % 3 - 1) * dog_l.row + (i / 9 - 1) * slice];
        highest &= other <= *at;
        lowest &= other >= *at;
        /* In 2-D, all three layers are the middle one. */
        *tied |= other == *at && (dog_l.nz > 1 ? i : i % 9 + 9) != CENTRE;
        finite &= fabs(other) <= FLT_MAX;
    }
    return finite && (dark ? lowest && !highest : highest);
}

/* In 2-D the step along z is 0, which makes every derivative along it 0. */
VXK_FN void differentiate(VXK_GLOBAL const float *at, vxk_layout dog_l, float gradient[3],
                          float hessian[3][3])
{
    const long step[3] = {1, dog_l.row, dog_l.nz > 1 ? dog_l.slice : 0};
    VXK_UNROLL
    for (int a = 0; a < 3; a++) {
        const int b = (a + 1) % 3;
        const long i = step[a], j = step[b];
        gradient[a] = 0.5f * (at[i] - at[-i]);
        hessian[a][a] = (at[i] - *at) + (at[-i] - *at);
        hessian[a][b] = hessian[b][a] =
            0.25f * ((at[i + j] - at[j - i]) - (at[i - j] - at[-i - j]));
    }
}

/* Jacobi's method. Leaves the eigenvalues on the diagonal, and their vectors in the columns of
 * `vectors`, which starts as the identity. */
VXK_FN void diagonalise(float hessian[3][3], float vectors[3][3])
{
    for (int sweep = 0; sweep < JACOBI_SWEEPS; sweep++) {
        VXK_UNROLL
        for (int p = 0; p < 3; p++) {
            /* A rotation in the plane of axes p and q clears their coupling. */
            const int q = (p + 1) % 3, r = (p + 2) % 3;
            if (fabs(hessian[p][q]) <=
                NEGLIGIBLE_COUPLING * (fabs(hessian[p][p]) + fabs(hessian[q][q])))
                continue;
            const float theta = (hessian[q][q] - hessian[p][p]) / (2 * hessian[p][q]);
            const float tangent = (theta < 0 ? -1 : 1) / (fabs(theta) + sqrt(theta * theta + 1));
            const float cosine = 1 / sqrt(tangent * tangent + 1), sine = tangent * cosine;
            const float rp = hessian[r][p], rq = hessian[r][q];
            hessian[p][p] -= tangent * hessian[p][q];
            hessian[q][q] += tangent * hessian[p][q];
            hessian[p][q] = hessian[q][p] = 0;
            hessian[r][p] = hessian[p][r] = cosine * rp - sine * rq;
            hessian[r][q] = hessian[q][r] = sine * rp + cosine * rq;
            VXK_UNROLL
            for (int i = 0; i < 3; i++) {
                const float ip = vectors[i][p], iq = vectors[i][q];
                vectors[i][p] = cosine * ip - sine * iq;
                vectors[i][q] = sine * ip + cosine * iq;
            }
        }
    }
}

/* Solves hessian * offset = -gradient, with a floor under the curvatures. */
VXK_FN void solve_with_floor(float hessian[3][3], const float gradient[3], float offset[3])
{
    float vectors[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    diagonalise(hessian, vectors);
    const float least =
        CURVATURE_FLOOR * fmax(fmax(fabs(hessian[0][0]), fabs(hessian[1][1])), fabs(hessian[2][2]));
    offset[0] = offset[1] = offset[2] = 0;
    VXK_UNROLL
    for (int e = 0; e < 3; e++) {
        const float curvature =
            fabs(hessian[e][e]) < least ? copysign(least, hessian[e][e]) : hessian[e][e];
        const float along = (vectors[0][e] * gradient[0] + vectors[1][e] * gradient[1] +
                             vectors[2][e] * gradient[2]) /
                            curvature;
        VXK_UNROLL
        for (int a = 0; a < 3; a++)
            offset[a] -= along * vectors[a][e];
    }
}

/* The same by cofactors, which is far quicker. False unless the floor is sure not to matter: the
 * least curvature is at least the determinant over the square of the norm. */
VXK_FN bool solve_directly(float hessian[3][3], const float gradient[3], float offset[3])
{
    float cofactor[3][3], determinant = 0, norm_squared = 0;
    VXK_UNROLL
    for (int i = 0; i < 9; i++) {
        const int a = i / 3, b = i % 3, p = (a + 1) % 3, q = (a + 2) % 3;
        cofactor[a][b] = hessian[p][(b + 1) % 3] * hessian[q][(b + 2) % 3] -
                         hessian[p][(b + 2) % 3] * hessian[q][(b + 1) % 3];
        determinant += a == 0 ? hessian[a][b] * cofactor[a][b] : 0;
        norm_squared += hessian[a][b] * hessian[a][b];
    }
    VXK_UNROLL
    for (int a = 0; a < 3; a++)
        offset[a] = -(cofactor[a][0] * gradient[0] + cofactor[a][1] * gradient[1] +
                      cofactor[a][2] * gradient[2]) /
                    determinant;
    return fabs(determinant) >
           fmax(CURVATURE_FLOOR * norm_squared * sqrt(norm_squared), LEAST_DETERMINANT);
}

/* Sets the offset from `at` to the extremum of the local quadratic, and returns its value there.
 * That is not finite if the neighbourhood is level or holds a NaN. */
VXK_FN float newton_step(VXK_GLOBAL const float *at, vxk_layout dog_l, float offset[3])
{
    float gradient[3], hessian[3][3];
    differentiate(at, dog_l, gradient, hessian);
    if (dog_l.nz == 1) /* Any curvature will do where there is no slope. */
        hessian[2][2] = hessian[0][0];
    if (!solve_directly(hessian, gradient, offset))
        solve_with_floor(hessian, gradient, offset);
    return *at +
           0.5f * (gradient[0] * offset[0] + gradient[1] * offset[1] + gradient[2] * offset[2]);
}

/* If the fit converges, moves `voxel` to where it did, and completes `peak`. */
VXK_FN void fit_quadratic(VXK_GLOBAL const float *dog, vxk_layout dog_l, int voxel[3],
                          peak_record *peak)
{
    const int size[3] = {dog_l.nx, dog_l.ny, dog_l.nz};
    int place[3] = {voxel[0], voxel[1], voxel[2]};
    for (int attempt = 1; attempt <= PEAK_MOST_MOVES + 1; attempt++) {
        float offset[3];
        const float value =
            newton_step(dog + vxk_row(dog_l, place[1], place[2]) + place[0], dog_l, offset);
        const float limit = 0.5f + SLACK_PER_ATTEMPT * attempt;
        bool moved = false;
        bool lost = !(fabs(value) <= FLT_MAX); /* Or else on a face, which lacks neighbours. */
        VXK_UNROLL
        for (int a = 0; a < 3; a++)
            if (fabs(offset[a]) > limit) {
                place[a] += offset[a] > 0 ? 1 : -1;
                moved = true;
                lost |= place[a] < 1 || place[a] > size[a] - 2;
            }
        if (lost)
            return;
        if (moved)
            continue;
        VXK_UNROLL
        for (int a = 0; a < 3; a++) {
            voxel[a] = place[a];
            peak->offset[a] = offset[a];
        }
        peak->value = value;
        peak->crowded |= attempt > 1;
        peak->fit = PEAK_CONVERGED;
        return;
    }
}

/* Adds the voxel to the table if it is a peak, even a faint one, and its fit ends in the box to
 * keep. Peaks are counted even where they no longer fit. */
VXK_FN void try_extremum(PEAK_PARAMETERS, int voxel[3], int dark)
{
    VXK_GLOBAL const float *at = dog + vxk_row(dog_l, voxel[1], voxel[2]) + voxel[0];
    bool tied = false;
    if (!is_extremum(at, dog_l, dark, &tied))
        return;
    /* Positional, since CUDA's compiler takes no field names. */
    peak_record peak = {/* key */ 0,
                        /* offset */ {0, 0, 0},
                        /* value */ *at,
                        /* fit */ search.fits ? PEAK_FAILED : PEAK_SKIPPED,
                        /* crowded */ tied,
                        /* merged */ 0};
    const float height = dark ? -peak.value : peak.value;
    const bool is_worth_a_fit = fabs(height) >= search.extremum_threshold;
    if (search.fits && is_worth_a_fit)
        fit_quadratic(dog, dog_l, voxel, &peak);

    bool kept = is_worth_a_fit && fabs(peak.value) > search.threshold;
    if (!kept && !tied && height > search.faint_floor && height < search.faint_ceiling) {
        peak.fit = PEAK_FAINT;
        peak.value = height;
        kept = true;
    }
    VXK_UNROLL
    for (int a = 0; a < 3; a++)
        kept &= voxel[a] >= search.keep_start[a] && voxel[a] < search.keep_end[a];
    peak.key =
        2 * (search.first_voxel + voxel[0] + voxel[1] * search.row + voxel[2] * search.slice) +
        dark;
    if (kept && peak.fit == PEAK_FAINT)
        atomic_inc(count + PEAK_FAINT_RECORDS);
    const uint slot = kept ? atomic_inc(count + PEAK_RECORDS) : search.capacity;
    if (slot < search.capacity)
        peaks[slot] = peak;
}
