/* Correlates each frame of a patch with the sum of the others, in Fourier space.
 *
 * With Y = Z exp(-2 pi i k s) the aligned spectrum of a frame, and R the sum of all those, the
 * cross-spectrum is conj(R - Y) Y. A fixed pattern would pin its peak at no motion. Taking the mean
 * of the unaligned frames off each removes any such pattern, but also puts a negative ghost of the
 * specimen and of the noise into every frame. The likelihood of a specimen plus an unknown pattern
 * has a second term that cancels the ghost:
 *
 *     conj(R - Y) Y + |R|^2 / (m T) conj(E - u) u
 *
 * There u is the phase of the frame's whole shift, E the sum of those over the T frames, and
 * m = T - |E|^2 / T says how many frames' worth of specimen is left at that frequency.
 *
 * A `shift` has that of the cut, x and y, and then the whole one, all in patches.
 * NVRTC check: */
#ifndef VXK_MOVIE_PLAN_H
#include "movie/plan.h"
#endif

#define LEAST_SHARE 1e-4f /* Of m in T. Rounding leaves less than this in a still movie's m. */

/* exp(-2 pi i turns), to 1e-6. A library's sincos is slow, and has no vector form on a CPU. */
VXK_FN void phase_of(float turns, float *real, float *imaginary)
{
    const float half_angle = M_PI_F * (turns - ((turns + 0x1.8p23f) - 0x1.8p23f));
    const float q = half_angle * half_angle;
    const float sine =
        half_angle *
        (1 + q * (-1.6666657e-1f + q * (8.3330255e-3f + q * (-1.9807414e-4f + q * 2.6018870e-6f))));
    const float cosine =
        1 + q * (-0.49999932f + q * (4.1663989e-2f + q * (-1.3855927e-3f + q * 2.3194386e-5f)));
    *real = 1 - 2 * sine * sine;
    *imaginary = -2 * sine * cosine;
}

/* 0 at both ends of an axis, and 1 from `taper` pixels within them. */
VXK_FN float window_at(int x, int length, float taper)
{
    const float t = fmin((min(x, length - 1 - x) + 0.5f) / taper, 1.f);
    return t * t * (3 - 2 * t);
}

/* Each group takes one cut. An origin is its x and y. `pattern` may be absent. */
VXK_KERNEL void sum_cuts(VXK_GLOBAL float *totals, VXK_GLOBAL const float *frames, vxk_layout l,
                         VXK_GLOBAL const float *pattern, vxk_layout pattern_l,
                         VXK_GLOBAL const int *origins, int width, int height)
{
    VXK_LOCAL float shared[GROUP_ITEMS];
    const int cut = vxk_group_id(2), left = origins[2 * cut], top = origins[2 * cut + 1];
    float sum = 0;
    GROUP_ROWS (y, top, top + height) {
        VXK_GLOBAL const float *row = frames + vxk_row(l, y, cut % l.nz);
        const long still = vxk_row(pattern_l, y, 0);
        VXK_STREAM
        GROUP_COLUMNS (x, left, left + width)
            sum += row[x] - (pattern_l.nx ? pattern[still + x] : 0);
    }
    store_group_sums(totals + cut, &sum, 1, shared);
}

/* The cuts of one patch, less their means and tapered. */
VXK_KERNEL void cut_patch(VXK_GLOBAL float *VXK_RESTRICT dst, vxk_layout dst_l,
                          VXK_GLOBAL const float *VXK_RESTRICT frames, vxk_layout l,
                          VXK_GLOBAL const float *VXK_RESTRICT pattern, vxk_layout pattern_l,
                          VXK_GLOBAL const int *VXK_RESTRICT origins,
                          VXK_GLOBAL const float *VXK_RESTRICT totals, int patch, float taper)
{
    const float area = (float)dst_l.nx * dst_l.ny;
    VXK_FOR_ROWS (y, t, dst_l) {
        const int cut = patch * l.nz + t, left = origins[2 * cut], top = origins[2 * cut + 1];
        const float mean = totals[cut] / area;
        const float along_y = window_at(y, dst_l.ny, taper * dst_l.ny) * rsqrt(area);
        VXK_GLOBAL float *out = dst + vxk_row(dst_l, y, t);
        VXK_GLOBAL const float *row = frames + vxk_row(l, top + y, t) + left;
        const long still = vxk_row(pattern_l, top + y, 0) + left;
        VXK_FOR_X (x, dst_l.nx)
            out[x] = (row[x] - (pattern_l.nx ? pattern[still + x] : 0) - mean) * along_y *
                     window_at(x, dst_l.nx, taper * dst_l.nx);
    }
}

/* A band-pass filter. It is 0 on the axes, where a camera's stripes lie. */
VXK_KERNEL void weigh_band(VXK_GLOBAL float *weights, vxk_layout l, movie_band band, int width,
                           float b_factor, float lowest)
{
    VXK_FOR_ROWS (y, z, l)
        VXK_FOR_X (x, l.nx) {
            const int ky = frequency_of_row(y, l.ny);
            const float fx = (float)x / width, fy = (float)ky / l.ny, square = fx * fx + fy * fy;
            const bool is_used = x && ky && x <= band.most_x && abs(ky) <= band.most_y;
            weights[vxk_row(l, y, z) + x] =
                is_used ? exp(-b_factor * square / 2) * (1 - exp(-square / (lowest * lowest))) : 0;
        }
}

/* The place of frequency (0, ky) in spectrum number `index`. */
VXK_FN long row_of(movie_band band, int ky, int index)
{
    return ((long)index * band.rows + (ky < 0 ? ky + band.rows : ky)) * band.columns;
}

/* One load on a GPU. A CPU's loops become vectors only if they hold none already. */
VXK_FN void load_complex(VXK_GLOBAL const float2 *number, float *real, float *imaginary)
{
#if VXK_GPU
    const float2 both = *number;
    *real = both.x;
    *imaginary = both.y;
#else
    *real = ((VXK_GLOBAL const float *)number)[0];
    *imaginary = ((VXK_GLOBAL const float *)number)[1];
#endif
}

VXK_FN float power_of(float real, float imaginary)
{
    return real * real + imaginary * imaginary;
}

/* m, which is T if the pattern is left in. */
VXK_FN float frames_kept(int frames, int without_pattern, float e_real, float e_imaginary)
{
    const float lost = power_of(e_real, e_imaginary) * (1.f / frames);
    return frames * (1 + LEAST_SHARE) - without_pattern * lost;
}

/* An item keeps the sums of a run of columns: one on a GPU, and whole vectors on a CPU. */
#if VXK_GPU
#define RUN 1
#define FOR_RUNS(x, count) VXK_FOR_X (x, count)
#else
#define RUN 128
#define FOR_RUNS(x, count) for (int x = 0; x < (count); x += RUN)
#endif

/* The sums over the frames at one frequency. */
typedef struct frame_sums {
    float r_real, r_imaginary, e_real, e_imaginary;
    float still_real, still_imaginary; /* Of the unaligned spectra. */
    float ahead_real, ahead_imaginary; /* Of the spectra at twice the shifts. */
    float twice_real, twice_imaginary; /* Of u^2. */
    float power;
} frame_sums;

/* The frames are fitted by least squares, as something that moves plus something that stands still.
 * What that leaves measures the noise. */
VXK_FN void store_evidence(VXK_GLOBAL float *out, long slice, frame_sums s, int count, int kind,
                           float weight)
{
    const int parted = kind != EVIDENCE_OF_ALL;
    const float frames = count, kept = frames_kept(count, parted, s.e_real, s.e_imaginary);
    const float e_real = parted * s.e_real / frames, e_imaginary = parted * s.e_imaginary / frames;
    const float moving =
        power_of(s.r_real - s.still_real * e_real + s.still_imaginary * e_imaginary,
                 s.r_imaginary - s.still_real * e_imaginary - s.still_imaginary * e_real);
    const float still =
        power_of(s.still_real - s.r_real * e_real - s.r_imaginary * e_imaginary,
                 s.still_imaginary + s.r_real * e_imaginary - s.r_imaginary * e_real);
    const float explained =
        parted * power_of(s.still_real, s.still_imaginary) / frames + moving / kept;
    const float noise = (s.power - explained) / (frames - 1 - parted);
    const float signal = (power_of(s.r_real, s.r_imaginary) / frames - noise) / frames;
    if (kind == EVIDENCE_OF_PATTERN) {
        const float ahead =
            power_of(s.ahead_real - s.r_real * e_real + s.r_imaginary * e_imaginary,
                     s.ahead_imaginary - s.r_real * e_imaginary - s.r_imaginary * e_real);
        const float alike = power_of(s.twice_real - s.e_real * e_real + s.e_imaginary * e_imaginary,
                                     s.twice_imaginary - 2 * s.e_real * e_imaginary);
        const float apart = kept - LEAST_SHARE * frames;
        /* The values' own scatter stands for their noise. */
        out[POWER_EXCESS * slice] = out[POWER_NOISE * slice] = weight * (still - ahead);
        out[POWER_OF_WHOLE * slice] = weight * (apart * apart - alike) * signal;
        return;
    }
    out[POWER_EXCESS * slice] =
        weight * ((kind == EVIDENCE_OF_STILL ? still : moving) - kept * noise);
    out[POWER_NOISE * slice] = weight * kept * noise;
    out[POWER_OF_WHOLE * slice] = weight * kept * kept * signal;
}

/* `sums` gets R and E. `evidence` may be absent; it has each of its slices for all the patches. */
VXK_KERNEL void sum_spectra(VXK_GLOBAL float4 *VXK_RESTRICT sums,
                            VXK_GLOBAL float *VXK_RESTRICT evidence, vxk_layout evidence_l,
                            VXK_GLOBAL const float2 *VXK_RESTRICT spectra,
                            VXK_GLOBAL const float *VXK_RESTRICT weights,
                            VXK_GLOBAL const float4 *VXK_RESTRICT shifts, movie_band band, int kind)
{
    const vxk_layout extent = {0, 0, 0, band.most_x, 2 * band.most_y + 1, 0, 0};
    const float frames = band.frames;
    VXK_FOR_ROWS (y, patch, extent) {
        const int ky = y - band.most_y;
        FOR_RUNS (start, extent.nx) {
            const int count = VXK_GPU ? 1 : min(RUN, extent.nx - start), first = start + 1;
            float r_real[RUN] = {0}, r_imaginary[RUN] = {0}, power[RUN] = {0};
            float e_real[RUN] = {0}, e_imaginary[RUN] = {0};
            float still_real[RUN] = {0}, still_imaginary[RUN] = {0};
            float ahead_real[RUN] = {0}, ahead_imaginary[RUN] = {0};
            float twice_real[RUN] = {0}, twice_imaginary[RUN] = {0};
#if VXK_GPU
#pragma unroll 4
#endif
            for (int t = 0; t < band.frames; t++) {
                const int cut = patch * band.frames + t;
                const float4 shift = shifts[cut];
                VXK_GLOBAL const float2 *row = spectra + row_of(band, ky, cut) + first;
                for (int i = 0; i < count; i++) {
                    float z_real, z_imaginary, real, imaginary;
                    load_complex(row + i, &z_real, &z_imaginary);
                    phase_of((first + i) * shift.x + ky * shift.y, &real, &imaginary);
                    const float y_real = z_real * real - z_imaginary * imaginary;
                    const float y_imaginary = z_real * imaginary + z_imaginary * real;
                    r_real[i] += y_real;
                    r_imaginary[i] += y_imaginary;
                    power[i] += y_real * y_real + y_imaginary * y_imaginary;
                    phase_of((first + i) * shift.z + ky * shift.w, &real, &imaginary);
                    e_real[i] += real;
                    e_imaginary[i] += imaginary;
                    still_real[i] += y_real * real + y_imaginary * imaginary;
                    still_imaginary[i] += y_imaginary * real - y_real * imaginary;
                    ahead_real[i] += y_real * real - y_imaginary * imaginary;
                    ahead_imaginary[i] += y_imaginary * real + y_real * imaginary;
                    twice_real[i] += real * real - imaginary * imaginary;
                    twice_imaginary[i] += 2 * real * imaginary;
                }
            }
            for (int i = 0; i < count; i++)
                sums[row_of(band, ky, patch) + first + i] =
                    vxk_float4(r_real[i], r_imaginary[i], e_real[i], e_imaginary[i]);
            for (int i = 0; i < count && evidence_l.nx; i++) {
                const frame_sums s = {
                    r_real[i],     r_imaginary[i],     e_real[i],     e_imaginary[i],
                    still_real[i], still_imaginary[i], ahead_real[i], ahead_imaginary[i],
                    twice_real[i], twice_imaginary[i], power[i]};
                const float square =
                    power_of((first + i) / (2.f * band.columns), (float)ky / band.rows);
                store_evidence(evidence + vxk_row(evidence_l, y, patch) + start + i,
                               evidence_l.slice * (evidence_l.nz / POWER_SLICES), s, band.frames,
                               kind,
                               weights[row_of(band, ky, 0) + first + i] *
                                   (kind >= EVIDENCE_OF_STILL ? square : 1));
            }
        }
    }
}

/* The weighted cross-spectrum of one frame with the rest, at one frequency. */
VXK_FN void cross_at(VXK_GLOBAL const float2 *spectrum, VXK_GLOBAL const float4 *sum, float weight,
                     int kx, int ky, float4 shift, movie_band band, float *c_real,
                     float *c_imaginary)
{
    float z_real, z_imaginary, real, imaginary;
    load_complex(spectrum, &z_real, &z_imaginary);
#if VXK_GPU
    const float4 both = *sum;
    const float r_real = both.x, r_imaginary = both.y, e_real = both.z, e_imaginary = both.w;
#else
    VXK_GLOBAL const float *parts = (VXK_GLOBAL const float *)sum;
    const float r_real = parts[0], r_imaginary = parts[1], e_real = parts[2],
                e_imaginary = parts[3];
#endif
    phase_of(kx * shift.x + ky * shift.y, &real, &imaginary);
    const float y_real = z_real * real - z_imaginary * imaginary;
    const float y_imaginary = z_real * imaginary + z_imaginary * real;
    phase_of(kx * shift.z + ky * shift.w, &real, &imaginary);
    const float ghost =
        band.without_pattern * power_of(r_real, r_imaginary) /
        (frames_kept(band.frames, band.without_pattern, e_real, e_imaginary) * band.frames);
    *c_real = weight * ((r_real - y_real) * y_real + (r_imaginary - y_imaginary) * y_imaginary +
                        ghost * (e_real * real + e_imaginary * imaginary - 1));
    *c_imaginary = weight * (r_real * y_imaginary - r_imaginary * y_real +
                             ghost * (e_real * imaginary - e_imaginary * real));
}

/* Each group takes one of `parts` shares of the rows of one cut. Those that read the same sums are
 * neighbours, and so find them in the cache. */
VXK_KERNEL void measure_peaks(VXK_GLOBAL float *VXK_RESTRICT totals,
                              VXK_GLOBAL const float2 *VXK_RESTRICT spectra,
                              VXK_GLOBAL const float4 *VXK_RESTRICT sums,
                              VXK_GLOBAL const float *VXK_RESTRICT weights,
                              VXK_GLOBAL const float4 *VXK_RESTRICT shifts, movie_band band,
                              int parts)
{
    VXK_LOCAL float shared[PEAK_SUMS * GROUP_ITEMS];
    const int group = vxk_group_id(2), part = group / band.frames % parts;
    const int patch = group / band.frames / parts, cut = patch * band.frames + group % band.frames;
    const int rows = 2 * band.most_y + 1;
    const float4 shift = shifts[cut];
    float peak[PEAK_SUMS] = {0};
    GROUP_ROWS (y, part * rows / parts, (part + 1) * rows / parts) {
        const int ky = y - band.most_y;
        VXK_GLOBAL const float2 *row = spectra + row_of(band, ky, cut);
        VXK_GLOBAL const float4 *sum = sums + row_of(band, ky, patch);
        VXK_GLOBAL const float *weight = weights + row_of(band, ky, 0);
        float height = 0, height_x = 0, height_xx = 0, slope = 0, slope_x = 0;
        float noise = 0, noise_xx = 0;
#if VXK_GPU
#pragma unroll 2
#else
        VXK_STREAM
#endif
        GROUP_COLUMNS (kx, 1, band.most_x + 1) {
            float real, imaginary;
            cross_at(row + kx, sum + kx, weight[kx], kx, ky, shift, band, &real, &imaginary);
            height += real;
            height_x += kx * real;
            height_xx += kx * real * kx;
            slope += imaginary;
            slope_x += kx * imaginary;
            noise += imaginary * imaginary;
            noise_xx += (kx * imaginary) * (kx * imaginary);
        }
        peak[PEAK_HEIGHT] += height;
        peak[PEAK_SLOPE_X] += slope_x;
        peak[PEAK_SLOPE_Y] += ky * slope;
        peak[PEAK_CURVE_XX] += height_xx;
        peak[PEAK_CURVE_YY] += ky * height * ky;
        peak[PEAK_CURVE_XY] += ky * height_x;
        peak[PEAK_NOISE] += noise;
        peak[PEAK_NOISE_X] += noise_xx;
        peak[PEAK_NOISE_Y] += ky * noise * ky;
    }
    store_group_sums(totals + (long)(cut * parts + part) * PEAK_SUMS, peak, PEAK_SUMS, shared);
}

/* Stores conj(C), shifted so that its transform has the offset 0 at (centre_x, centre_y). */
VXK_FN void store_for_map(VXK_GLOBAL float *out, float c_real, float c_imaginary, float turns)
{
    float real, imaginary;
    phase_of(turns, &real, &imaginary);
    out[0] = c_real * real + c_imaginary * imaginary;
    out[1] = c_real * imaginary - c_imaginary * real;
}

/* The spectra of the correlation maps of the one patch's frames. The centre is in patches. */
VXK_KERNEL void cross_with_rest(VXK_GLOBAL float *VXK_RESTRICT dst, vxk_layout l,
                                VXK_GLOBAL const float2 *VXK_RESTRICT spectra,
                                VXK_GLOBAL const float4 *VXK_RESTRICT sums,
                                VXK_GLOBAL const float *VXK_RESTRICT weights,
                                VXK_GLOBAL const float4 *VXK_RESTRICT shifts, movie_band band,
                                float centre_x, float centre_y)
{
    VXK_FOR_ROWS (y, t, l) {
        const int ky = frequency_of_row(y, l.ny);
        const long row = row_of(band, ky, 0), own = row_of(band, ky, t);
        const float4 shift = shifts[t];
        VXK_GLOBAL float *out = dst + vxk_row(l, y, t);
        VXK_FOR_X (kx, band.columns) {
            float real, imaginary;
            cross_at(spectra + own + kx, sums + row + kx, weights[row + kx], kx, ky, shift, band,
                     &real, &imaginary);
            store_for_map(out + 2 * kx, real, imaginary, kx * centre_x + ky * centre_y);
        }
    }
}

/* A patch's map is of all its pairs of aligned frames that lie `lag` apart. Any further maps are 0:
 * they let it share the plan of those above. */
VXK_KERNEL void cross_by_lag(VXK_GLOBAL float *VXK_RESTRICT dst, vxk_layout l,
                             VXK_GLOBAL const float2 *VXK_RESTRICT spectra,
                             VXK_GLOBAL const float *VXK_RESTRICT weights,
                             VXK_GLOBAL const float4 *VXK_RESTRICT shifts, movie_band band,
                             int patches, int lag, float centre_x, float centre_y)
{
    /* Taking off the mean has put each frame's noise, negated, into all the others. */
    const float ghost = band.without_pattern / (2 * (band.frames - 1.f));
    VXK_FOR_ROWS (y, patch, l) {
        const int ky = frequency_of_row(y, l.ny),
                  end = patch < patches ? (patch + 1) * band.frames : 0;
        FOR_RUNS (first, band.columns) {
            const int count = VXK_GPU ? 1 : min(RUN, band.columns - first);
            float c_real[RUN] = {0}, c_imaginary[RUN] = {0};
            for (int cut = patch * band.frames + lag; cut < end; cut++) {
                const float4 step = shifts[cut] - shifts[cut - lag];
                VXK_GLOBAL const float2 *earlier = spectra + row_of(band, ky, cut - lag) + first;
                VXK_GLOBAL const float2 *later = spectra + row_of(band, ky, cut) + first;
                for (int i = 0; i < count; i++) {
                    float a_real, a_imaginary, b_real, b_imaginary, real, imaginary;
                    load_complex(earlier + i, &a_real, &a_imaginary);
                    load_complex(later + i, &b_real, &b_imaginary);
                    const float along = a_real * b_real + a_imaginary * b_imaginary;
                    const float across = a_real * b_imaginary - a_imaginary * b_real;
                    const float noise =
                        ghost * (power_of(a_real, a_imaginary) + power_of(b_real, b_imaginary));
                    phase_of((first + i) * step.x + ky * step.y, &real, &imaginary);
                    c_real[i] += along * real - across * imaginary;
                    c_imaginary[i] += along * imaginary + across * real;
                    phase_of((first + i) * step.z + ky * step.w, &real, &imaginary);
                    c_real[i] += noise * real;
                    c_imaginary[i] += noise * imaginary;
                }
            }
            for (int i = 0, kx = first; i < count; i++, kx++) {
                const float weight = weights[row_of(band, ky, 0) + kx];
                store_for_map(dst + vxk_row(l, y, patch) + 2 * kx, weight * c_real[i],
                              weight * c_imaginary[i], kx * centre_x + ky * centre_y);
            }
        }
    }
}
