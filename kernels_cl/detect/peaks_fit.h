/* What both variants of the peak search share: the check of a candidate against its neighbours,
 * and its fit. */
#include "detect/peaks.h"

/* Curvatures are raised to this share of the largest, so that a ridge has a bounded step. */
#define CURVATURE_FLOOR 1e-3f
#define JACOBI_SWEEPS 4

#define PEAK_PARAMETERS                                                                            \
    VXK_GLOBAL uint *count, VXK_GLOBAL peak_record *peaks,                                         \
        VXK_GLOBAL const float *VXK_RESTRICT dog, vxk_layout l, peak_search s

/* A neighbourhood that is level counts as bright. With a NaN or an infinity it is neither kind. */
VXK_FN bool is_peak(VXK_GLOBAL const float *at, vxk_layout l, int dark, bool *tied)
{
    const long slice = l.nz > 1 ? l.slice : 0;
    bool highest = true, lowest = true, finite = true;
    VXK_UNROLL
    for (int i = 0; i < 27; i++) {
        const float other = at[(i % 3 - 1) + (i / 3 % 3 - 1) * l.row + (i / 9 - 1) * slice];
        highest &= other <= *at;
        lowest &= other >= *at;
        *tied |= other == *at && (l.nz > 1 ? i : i % 9 + 9) != 13;
        finite &= fabs(other) <= FLT_MAX;
    }
    return finite && (dark ? lowest && !highest : highest);
}

/* In 2-D the step along z is 0, which makes every derivative along it 0. */
VXK_FN void differentiate(VXK_GLOBAL const float *at, vxk_layout l, float g[3], float h[3][3])
{
    const long step[3] = {1, l.row, l.nz > 1 ? l.slice : 0};
    VXK_UNROLL
    for (int a = 0; a < 3; a++) {
        const int b = (a + 1) % 3;
        const long i = step[a], j = step[b];
        g[a] = 0.5f * (at[i] - at[-i]);
        h[a][a] = (at[i] - *at) + (at[-i] - *at);
        h[a][b] = h[b][a] = 0.25f * ((at[i + j] - at[j - i]) - (at[i - j] - at[-i - j]));
    }
}

/* Leaves the eigenvalues of the symmetric `h` on its diagonal, and the vectors in the columns of
 * `v`. */
VXK_FN void diagonalise(float h[3][3], float v[3][3])
{
    for (int sweep = 0; sweep < JACOBI_SWEEPS; sweep++) {
        VXK_UNROLL
        for (int p = 0; p < 3; p++) {
            const int q = (p + 1) % 3, r = (p + 2) % 3;
            if (fabs(h[p][q]) <= 1e-8f * (fabs(h[p][p]) + fabs(h[q][q])))
                continue;
            const float theta = (h[q][q] - h[p][p]) / (2 * h[p][q]);
            const float t = (theta < 0 ? -1 : 1) / (fabs(theta) + sqrt(theta * theta + 1));
            const float c = 1 / sqrt(t * t + 1), s = t * c, rp = h[r][p], rq = h[r][q];
            h[p][p] -= t * h[p][q];
            h[q][q] += t * h[p][q];
            h[p][q] = h[q][p] = 0;
            h[r][p] = h[p][r] = c * rp - s * rq;
            h[r][q] = h[q][r] = s * rp + c * rq;
            VXK_UNROLL
            for (int i = 0; i < 3; i++) {
                const float ip = v[i][p], iq = v[i][q];
                v[i][p] = c * ip - s * iq;
                v[i][q] = s * ip + c * iq;
            }
        }
    }
}

/* Solves h offset = -g, with a floor under the curvatures. */
VXK_FN void solve_with_floor(float h[3][3], const float g[3], float offset[3])
{
    float v[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    diagonalise(h, v);
    const float least = CURVATURE_FLOOR * fmax(fmax(fabs(h[0][0]), fabs(h[1][1])), fabs(h[2][2]));
    offset[0] = offset[1] = offset[2] = 0;
    VXK_UNROLL
    for (int e = 0; e < 3; e++) {
        const float curvature = fabs(h[e][e]) < least ? copysign(least, h[e][e]) : h[e][e];
        const float along = (v[0][e] * g[0] + v[1][e] * g[1] + v[2][e] * g[2]) / curvature;
        VXK_UNROLL
        for (int a = 0; a < 3; a++)
            offset[a] -= along * v[a][e];
    }
}

/* The same by cofactors, which is far quicker. False unless the floor is sure not to matter: the
 * least curvature is at least the determinant over the square of the norm. */
VXK_FN bool solve_directly(float h[3][3], const float g[3], float offset[3])
{
    float cofactor[3][3], determinant = 0, square = 0;
    VXK_UNROLL
    for (int i = 0; i < 9; i++) {
        const int a = i / 3, b = i % 3, p = (a + 1) % 3, q = (a + 2) % 3;
        cofactor[a][b] =
            h[p][(b + 1) % 3] * h[q][(b + 2) % 3] - h[p][(b + 2) % 3] * h[q][(b + 1) % 3];
        determinant += a == 0 ? h[a][b] * cofactor[a][b] : 0;
        square += h[a][b] * h[a][b];
    }
    VXK_UNROLL
    for (int a = 0; a < 3; a++)
        offset[a] =
            -(cofactor[a][0] * g[0] + cofactor[a][1] * g[1] + cofactor[a][2] * g[2]) / determinant;
    return fabs(determinant) > fmax(CURVATURE_FLOOR * square * sqrt(square), 1e-30f);
}

/* Sets the offset from `at` to the extremum of the local quadratic, and returns its value there.
 * That is not finite if the neighbourhood is level or holds a NaN. */
VXK_FN float newton_step(VXK_GLOBAL const float *at, vxk_layout l, float offset[3])
{
    float g[3], h[3][3];
    differentiate(at, l, g, h);
    if (l.nz == 1) /* Any curvature will do where there is no slope. */
        h[2][2] = h[0][0];
    if (!solve_directly(h, g, offset))
        solve_with_floor(h, g, offset);
    return *at + 0.5f * (g[0] * offset[0] + g[1] * offset[1] + g[2] * offset[2]);
}

/* If the fit converges, moves `voxel` to where it did, and completes `peak`. */
VXK_FN void fit_quadratic(VXK_GLOBAL const float *dog, vxk_layout l, int voxel[3],
                          peak_record *peak)
{
    const int size[3] = {l.nx, l.ny, l.nz};
    int p[3] = {voxel[0], voxel[1], voxel[2]};
    for (int attempt = 1; attempt <= PEAK_MOST_MOVES + 1; attempt++) {
        float offset[3];
        const float value = newton_step(dog + vxk_row(l, p[1], p[2]) + p[0], l, offset);
        /* The limit grows, so that a peak midway between two voxels settles on one. */
        const float limit = 0.5f + 0.01f * attempt;
        bool moved = false, lost = !(fabs(value) <= FLT_MAX);
        VXK_UNROLL
        for (int a = 0; a < 3; a++)
            if (fabs(offset[a]) > limit) {
                p[a] += offset[a] > 0 ? 1 : -1;
                moved = true;
                lost |= p[a] < 1 || p[a] > size[a] - 2;
            }
        if (lost)
            return;
        if (moved)
            continue;
        VXK_UNROLL
        for (int a = 0; a < 3; a++) {
            voxel[a] = p[a];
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
VXK_FN void try_candidate(PEAK_PARAMETERS, int voxel[3], int dark)
{
    VXK_GLOBAL const float *at = dog + vxk_row(l, voxel[1], voxel[2]) + voxel[0];
    bool tied = false;
    if (!is_peak(at, l, dark, &tied))
        return;
    peak_record peak = {0, {0, 0, 0}, *at, s.fits ? PEAK_FAILED : PEAK_SKIPPED, tied, 0};
    const float height = dark ? -peak.value : peak.value;
    const bool is_candidate = fabs(height) >= s.candidate_threshold;
    if (s.fits && is_candidate)
        fit_quadratic(dog, l, voxel, &peak);

    bool kept = is_candidate && fabs(peak.value) > s.threshold;
    if (!kept && !tied && height > s.faint_floor && height < s.faint_ceiling) {
        peak.fit = PEAK_FAINT;
        peak.value = height;
        kept = true;
    }
    VXK_UNROLL
    for (int a = 0; a < 3; a++)
        kept &= voxel[a] >= s.keep_start[a] && voxel[a] < s.keep_end[a];
    peak.key = 2 * (s.first_voxel + voxel[0] + voxel[1] * s.row + voxel[2] * s.slice) + dark;
    if (kept && peak.fit == PEAK_FAINT)
        atomic_inc(count + PEAK_FAINT_RECORDS);
    const uint slot = kept ? atomic_inc(count + PEAK_RECORDS) : s.capacity;
    if (slot < s.capacity)
        peaks[slot] = peak;
}
