/* The transform formats. Each works in its own direction and axes, and runs in the C locale.
 * Parsers cut up the text that they are given. Writers leave their failures to the commit. */
#ifndef VXKI_IO_TRANSFORM_FORMATS_H
#define VXKI_IO_TRANSFORM_FORMATS_H

#include "io/output.h"
#include "io/text.h"

/* A transform in its format's own direction and axes. */
typedef struct vxki_stored_transform {
    vxk_transform matrix;
    int dimensions;    /* 2 or 3. A 2-D matrix leaves z alone. */
    bool lacks_centre; /* The file gave no centre of rotation, and the origin stands in. */
} vxki_stored_transform;

/* p -> outer(inner(p)). */
vxki_stored_transform vxki_compose_stored(const vxki_stored_transform *outer,
                                          const vxki_stored_transform *inner);

/* Fails unless the option `item` picks one of a file's `count` separate transforms. */
vxk_status vxki_check_item(int item, int count);

enum {
    VXKI_ITK_MOST_PARAMETERS = 15,
    VXKI_ITK_MOST_FIXED = 4
};

/* One transform as ITK stores it. */
typedef struct vxki_itk_entry {
    char name[80]; /* Such as "Euler3DTransform_double_3_3". */
    double parameters[VXKI_ITK_MOST_PARAMETERS];
    double fixed[VXKI_ITK_MOST_FIXED];
    size_t parameter_count, fixed_count;
} vxki_itk_entry;

/* The entries of one file, gathered into the transform that it means. Start with only `item`. */
typedef struct vxki_itk_list {
    int item; /* As in the options. */
    int count;
    bool composite;
    vxki_stored_transform result;
} vxki_itk_list;

/* Starts an entry, if `name` is a linear transform. */
vxk_status vxki_itk_begin(vxki_itk_entry *entry, const char *name);
bool vxki_itk_is_composite(const vxki_itk_entry *entry);
vxk_status vxki_itk_add(vxki_itk_list *list, const vxki_itk_entry *entry);
vxk_status vxki_itk_result(const vxki_itk_list *list, vxki_stored_transform *stored);

/* The affine entry for `stored`. */
vxki_itk_entry vxki_itk_affine(const vxki_stored_transform *stored);

vxk_status vxki_parse_itk_text(char *text, int item, vxki_stored_transform *stored);
void vxki_write_itk_text(vxk_output *output, const vxki_stored_transform *stored);

/* Whether a file that starts so is a binary MATLAB file. */
bool vxki_is_matlab(const char *bytes, size_t count);
vxk_status vxki_parse_itk_matlab(const char *bytes, size_t count, int item,
                                 vxki_stored_transform *stored);
void vxki_write_itk_matlab(vxk_output *output, const vxki_stored_transform *stored);

#define VXKI_HDF5_SUFFIXES ".h5 .hdf5"

/* Fails unless libhdf5 is there to be used. */
vxk_status vxki_check_hdf5(void);
vxk_status vxki_read_itk_hdf5(const char *path, int item, vxki_stored_transform *stored);
vxk_status vxki_write_itk_hdf5(vxk_output *output, const vxki_stored_transform *stored);

/* Includes the initial transforms that the file at `path` names. */
vxk_status vxki_parse_elastix(const char *path, char *text, vxki_stored_transform *stored);

vxk_status vxki_parse_xfm(char *text, vxk_transform *transform);
void vxki_write_xfm(vxk_output *output, const vxk_transform *transform);

/* Gives the map between RAS points, whichever type the file has. */
vxk_status vxki_parse_lta(char *text, vxk_transform *transform);
void vxki_write_lta(vxk_output *output, const vxk_transform *transform,
                    const vxk_transform_file_opts *images);

/* How many numbers the first row of a matrix has, or 0 if it is no row of numbers. */
size_t vxki_matrix_width(const char *text);
vxk_status vxki_parse_matrix(char *text, vxki_stored_transform *stored);

/* FLIRT puts two spaces after every number, which tells its files from greedy's. */
void vxki_write_matrix(vxk_output *output, const vxki_stored_transform *stored, bool as_flirt);

vxk_status vxki_parse_afni(char *text, int item, vxki_stored_transform *stored);
void vxki_write_afni(vxk_output *output, const vxk_transform *transform);

#endif
