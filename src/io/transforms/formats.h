/* The transform formats. Each works in its own direction and axes, and runs in the C locale.
 * Parsers cut up the text that they are given. Writers leave their failures to the commit. */
#ifndef VXKI_IO_TRANSFORM_FORMATS_H
#define VXKI_IO_TRANSFORM_FORMATS_H

#include "io/output.h"
#include "io/text.h"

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
    vxk_transform result;
} vxki_itk_list;

/* Starts an entry, if `name` is a linear transform. */
vxk_status vxki_itk_begin(vxki_itk_entry *entry, const char *name);
vxk_status vxki_itk_add(vxki_itk_list *list, const vxki_itk_entry *entry);
vxk_status vxki_itk_result(const vxki_itk_list *list, vxk_transform *transform);

/* The affine entry for `transform`. */
vxki_itk_entry vxki_itk_affine(const vxk_transform *transform);

vxk_status vxki_parse_itk_text(char *text, int item, vxk_transform *transform);
void vxki_write_itk_text(vxk_output *output, const vxk_transform *transform);

/* Whether a file that starts so is a binary MATLAB file. */
bool vxki_is_matlab(const char *bytes, size_t count);
vxk_status vxki_parse_itk_matlab(const char *bytes, size_t count, int item,
                                 vxk_transform *transform);
void vxki_write_itk_matlab(vxk_output *output, const vxk_transform *transform);

vxk_status vxki_parse_xfm(char *text, vxk_transform *transform);
void vxki_write_xfm(vxk_output *output, const vxk_transform *transform);

vxk_status vxki_parse_matrix(char *text, vxk_transform *transform);
void vxki_write_matrix(vxk_output *output, const vxk_transform *transform);

#endif
