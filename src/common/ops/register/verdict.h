/* Whether to trust a registration. */
#ifndef VXKI_VERDICT_H
#define VXKI_VERDICT_H

#include "stage.h"

/* What the multi-start learnt beside its winner. Margins are ratios of scores above chance. */
typedef struct vxki_evidence {
    vxki_search asked;    /* The search that the caller wanted; either range may be 0. */
    vxki_search usual;    /* The default one. */
    double over_rival;    /* The margin over the best other optimum of the search; 0 if none. */
    double over_outsider; /* The same for the best pose outside the search. */
    vxk_transform outsider;
} vxki_evidence;

double vxki_margin(double winner_above_chance, double rival_above_chance);

double vxki_margin_over_rival(const vxki_stage *stage, const vxki_candidate *winner,
                              const vxki_candidate *rival);

/* Sets the result's verdict, doubts, margin and significance. */
vxk_status vxki_judge(vxki_pair *pair, const vxki_candidate *winner, const vxki_evidence *evidence,
                      vxk_register_result *result);

#endif
