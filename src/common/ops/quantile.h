#ifndef VXKI_QUANTILE_H
#define VXKI_QUANTILE_H

/* The value that `share` of the others lie below, on the host. Reorders the values. */
double vxki_quantile(double *values, int count, double share);

#endif
