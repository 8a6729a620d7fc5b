/* What the parts of the TIFF format share. */
#ifndef VXKI_IO_TIFF_H
#define VXKI_IO_TIFF_H

#include "io/images/format.h"

enum {
    VXKI_CHANNEL,
    VXKI_SLICE,
    VXKI_FRAME
};

/* What an ImageJ or OME description says of a file's pages. */
typedef struct vxki_stack {
    int64_t length[3]; /* By the names above. */
    int order[3];      /* The same names, from the one that changes fastest among the pages. */
    double spacing[3]; /* Along x, y, z in millimetres; 0 if not given. */
    double origin[3];
    double time_step;                    /* In seconds; 0 if not given. */
    double value_slope, value_intercept; /* ImageJ's calibration; the slope is 0 without one. */
} vxki_stack;

/* The page of one plane, where pages are in the stack's order. */
int64_t vxki_stack_page(const vxki_stack *stack, const int64_t position[3]);

/* Takes the order from letters such as "ZCT", if they are those three. */
bool vxki_stack_set_order(vxki_stack *stack, const char *letters);

/* Checks that the lengths are possible, and gives their product. */
vxk_status vxki_stack_planes(const vxki_stack *stack, int64_t *planes);

/* The tags that give a page's pixel size. */
typedef struct vxki_resolution {
    double pixels_per_unit[2]; /* 0 if not given. */
    double unit;               /* In millimetres; 0 if it is no length, or a stock value. */
} vxki_resolution;

/* Reads ImageJ's lines of key=value. */
vxk_status vxki_parse_imagej(const char *path, const char *description,
                             const vxki_resolution *resolution, int64_t pages, vxki_stack *stack);

/* What an axis of tifffile's array is to us. The first three are the image's own. */
typedef enum vxki_role {
    VXKI_ROLE_X,
    VXKI_ROLE_Y,
    VXKI_ROLE_Z,
    VXKI_ROLE_CHANNEL,
    VXKI_ROLE_FRAME,
    VXKI_ROLES
} vxki_role;

typedef struct vxki_array_axis {
    int64_t length;
    vxki_role role;
    int64_t step; /* What one step along it adds to the position in its role. */
} vxki_array_axis;

enum {
    VXKI_MOST_ARRAY_AXES = 32
};

/* The array that tifffile saved, by the file's own nesting. Any axis may have any role. */
typedef struct vxki_array {
    vxki_array_axis columns, rows, samples;
    vxki_array_axis page_axes[VXKI_MOST_ARRAY_AXES]; /* From the fastest. */
    int page_rank;
    bool planar;    /* Samples are outside the rows, not inside the columns. */
    bool is_movie;  /* Its z was time. */
    bool truncated; /* Only the first page has a directory. */
    int64_t pages;  /* 0 if there is no such array. */
    int64_t lengths[VXKI_ROLES];
} vxki_array;

/* Reads tifffile's shape and axes. Set `planar` and the lengths of the columns, rows and samples
 * first. Leaves `pages` 0 for another program's description, or for one that does not fit. */
vxk_status vxki_parse_tifffile(const char *path, const char *description, vxki_array *array);

#ifdef VXKI_HAVE_TIFF
#include "imports/tiff.h"

/* An open file, and libtiff's first complaint about it since `error` was cleared. */
typedef struct vxki_tiff_file {
    TIFF *tiff;
    bool lost_tag; /* libtiff goes on without a tag whose value is past the end of the file. */
    char error[200];
} vxki_tiff_file;

/* Takes over `fd`. Leaves `tiff` NULL on failure. */
void vxki_tiff_attach(vxki_tiff_file *file, int fd, const char *mode);

/* A stored type's code is this of its SampleFormat and bits. */
#define VXKI_TIFF_CODE(format, bits) ((format) << 16 | (bits))
extern const vxki_type_code vxki_tiff_types[];

/* What must be the same in every page. */
typedef struct vxki_page_shape {
    uint32_t width, height;
    uint16_t bits, format, samples, planar, photometric, orientation;
} vxki_page_shape;

/* How the stored indices become values. */
typedef struct vxki_palette {
    int channels; /* 1 for greys, 3 for colours; 0 where the samples are the values. */
    int shift;    /* From an entry of the colour map to a value. */
} vxki_palette;

/* Where a page is. */
typedef struct vxki_tiff_plane {
    int32_t file;       /* Among the state's paths. */
    uint64_t directory; /* Its offset in that file; 0 if the page is missing. */
} vxki_tiff_plane;

/* The state of a reader. */
typedef struct vxki_tiff_state {
    vxki_tiff_file file;
    int32_t open_file; /* Which of the paths that is. */
    char **paths;      /* The file that was named, and the others of its set. */
    int32_t path_count;
    struct vxki_tiff_lane
        *lanes; /* For threads other than the caller's; NULL until one is needed. */
    vxki_page_shape shape;
    vxki_palette palette;
    uint64_t *directories; /* The file offset of each page. */
    int64_t pages;
    vxki_stack stack;
    vxki_tiff_plane *planes; /* In the stack's order; NULL where the directories are. */
    vxki_array array;        /* Stands in for the stack if it has pages. */
    bool one_directory;      /* In large stacks, all planes may follow the first. */
} vxki_tiff_state;

/* A copy of a reader, with files of its own, for one more thread. */
typedef struct vxki_tiff_lane {
    vxk_reader reader;
    vxki_tiff_state state;
} vxki_tiff_lane;

/* Opens `file` and the reader's `raw`, in place of any that are open. */
vxk_status vxki_tiff_open_file(vxk_reader *reader, vxki_tiff_state *tiff_state, const char *path);

/* Makes a page the present one, in whichever file it is. */
vxk_status vxki_tiff_turn_to(vxk_reader *reader, vxki_tiff_state *tiff_state,
                             vxki_tiff_plane plane);

/* Each is of the present page. */
uint16_t vxki_tiff_short(TIFF *tiff, uint32_t tag, uint16_t absent);
uint32_t vxki_tiff_long(TIFF *tiff, uint32_t tag, uint32_t absent);
vxki_page_shape vxki_tiff_shape(TIFF *tiff);
bool vxki_tiff_is_compressed(TIFF *tiff);
bool vxki_tiff_has_first_shape(const vxki_tiff_state *tiff_state);
vxki_resolution vxki_tiff_resolution(TIFF *tiff);

/* Whether the present page's pixels lie in the file as one plain array. */
bool vxki_tiff_is_bare(const vxki_tiff_state *tiff_state);

/* Whether samples are not whole bytes or words. */
bool vxki_tiff_is_packed(const vxki_page_shape *shape);

/* The channels that one page holds. */
int64_t vxki_tiff_page_channels(const vxki_tiff_state *tiff_state);

vxk_status vxki_tiff_fail_damaged(const vxki_tiff_state *tiff_state);

/* Lists the pages, without thumbnails and masks unless `all`, and returns to the first. `alike`
 * counts those before the first of another shape. */
vxk_status vxki_tiff_list_pages(const vxk_reader *reader, vxki_tiff_state *tiff_state, bool all,
                                int64_t *alike);

/* Sets the encoding and the palette. `for_display` says that a palette, or white for 0, is only how
 * a microscopy program shows the values. */
vxk_status vxki_tiff_read_type(vxk_reader *reader, vxki_tiff_state *tiff_state, bool for_display);

/* Sets the geometry from the stack and the orientation, and ITK's view. The size must be set. */
vxk_status vxki_tiff_place(vxk_reader *reader, const vxki_tiff_state *tiff_state);

/* Warns of tags that a file without ImageJ's or OME's description may need, and we do not use. */
void vxki_tiff_warn_of_unused_tags(const char *path, TIFF *tiff, const char *description);

vxk_status vxki_tiff_open(vxk_reader *reader);
vxk_status vxki_tiff_read(vxk_reader *reader, int64_t first, int64_t count, void *pixels);
vxk_status vxki_tiff_locate_slice(vxk_reader *reader, int64_t z, int64_t *offset);
void vxki_tiff_close(void *state);
#endif

#endif
