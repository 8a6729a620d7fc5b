/* Interpolating labels of type IN: each of the taps of order 1 votes with its weight. */
#ifndef VXK_SPLINE_LABELS_H
#define VXK_SPLINE_LABELS_H

#define VOTERS (1 << DIMS)
/* Shares of the vote that are nearer than this are tied, however the position was rounded. */
#define TIED_SHARES (IN_DOUBLE ? 1e-7f : 2e-6f)

#if VXK_HELD_AS_BITS(IN)
#define SAME_LABEL(a, b) ((a).bits == (b).bits)
#define LOWER_LABEL(a, b) (vxk_f64_to_fixed(a, 0) < vxk_f64_to_fixed(b, 0))
#else
#define SAME_LABEL(a, b) (((a) == (b)) | (((a) != (a)) & ((b) != (b)))) /* NaN is one label. */
#define LOWER_LABEL(a, b) ((a) < (b))
#endif

/* Bits 0, 1 and 2 of an index into `labels` say that it is the upper tap along x, y and z. */
VXK_FN IN heaviest_label(const IN *labels, const REAL *fraction)
{
    bool unanimous = true;
    VXK_UNROLL
    for (int i = 1; i < VOTERS; i++)
        unanimous &= SAME_LABEL(labels[i], labels[0]);
    if (unanimous)
        return labels[0];

    REAL weights[VOTERS];
    VXK_UNROLL
    for (int i = 0; i < VOTERS; i++) {
        weights[i] = 1;
        VXK_UNROLL
        for (int a = 0; a < DIMS; a++)
            weights[i] *= i >> a & 1 ? fraction[a] : 1 - fraction[a];
    }
    IN best = labels[0];
    REAL best_share = 0;
    VXK_UNROLL
    for (int i = 0; i < VOTERS; i++) {
        /* The first tap with a label collects its whole share, and later ones only less. */
        REAL share = weights[i];
        VXK_UNROLL
        for (int j = i + 1; j < VOTERS; j++)
            share += SAME_LABEL(labels[i], labels[j]) ? weights[j] : 0;
        const REAL needed = LOWER_LABEL(labels[i], best) ? -TIED_SHARES : TIED_SHARES;
        if (share > best_share + needed) {
            best = labels[i];
            best_share = share;
        }
    }
    return best;
}

#endif
