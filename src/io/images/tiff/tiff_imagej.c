/* The order of a TIFF stack's pages, and ImageJ's description of it. */
#include "tiff_parts.h"

#include <math.h>

#include "io/text.h"

int64_t vxki_stack_page(const vxki_stack *stack, const int64_t position[3])
{
    int64_t page = 0;
    for (int i = 2; i >= 0; i--)
        page = page * stack->length[stack->order[i]] + position[stack->order[i]];
    return page;
}

bool vxki_stack_set_order(vxki_stack *stack, const char *letters)
{
    const char *const found[3] = {[VXKI_CHANNEL] = strpbrk(letters, "Cc"),
                                  [VXKI_SLICE] = strpbrk(letters, "Zz"),
                                  [VXKI_FRAME] = strpbrk(letters, "Tt")};
    if (strlen(letters) != 3 || !found[0] || !found[1] || !found[2])
        return false;
    for (int a = 0; a < 3; a++)
        stack->order[found[a] - letters] = a;
    return true;
}

vxk_status vxki_stack_planes(const vxki_stack *stack, int64_t *planes)
{
    const int64_t *length = stack->length;
    *planes = 1;
    for (int a = 0; a < 3; a++)
        if (length[a] < 1 || __builtin_mul_overflow(*planes, length[a], planes) ||
            *planes > VXK_MAX_AXIS)
            return vxki_fail(VXK_ERR_FORMAT,
                             "it describes %" PRId64 " channels, %" PRId64 " slices and %" PRId64
                             " frames; there must be 1 to 2^29 planes",
                             length[VXKI_CHANNEL], length[VXKI_SLICE], length[VXKI_FRAME]);
    return VXK_OK;
}

enum {
    IMAGES = 3,
    SPACING,
    INTERVAL,
    X_ORIGIN,
    FUNCTION = X_ORIGIN + 3, /* Which curve calibrates the values, and two of its coefficients. */
    CONSTANT,
    FACTOR,
    NUMERIC_KEYS
};
enum {
    STRAIGHT_LINE = 0,
    NO_FUNCTION = 20
};

typedef struct fields {
    double numbers[NUMERIC_KEYS];
    const char *units[3]; /* NULL if not given. */
    const char *time_unit;
    bool grey_mode, inverted_y;
    const char *order; /* Such as "zct", or NULL. */
} fields;

static vxk_status parse_field(fields *f, const char *key, const char *value)
{
    static const char *const NUMBERS[NUMERIC_KEYS] = {[VXKI_CHANNEL] = "channels",
                                                      [VXKI_SLICE] = "slices",
                                                      [VXKI_FRAME] = "frames",
                                                      [IMAGES] = "images",
                                                      [SPACING] = "spacing",
                                                      [INTERVAL] = "finterval",
                                                      [X_ORIGIN] = "xorigin",
                                                      "yorigin",
                                                      "zorigin",
                                                      [FUNCTION] = "cf",
                                                      [CONSTANT] = "c0",
                                                      [FACTOR] = "c1"};
    static const char *const UNITS[3] = {"unit", "yunit", "zunit"};
    for (int k = 0; k < NUMERIC_KEYS; k++)
        if (!strcmp(key, NUMBERS[k]) && !vxki_parse_number(value, &f->numbers[k]))
            return vxki_fail(VXK_ERR_FORMAT, "its description has %s=%.40s, which is no number",
                             key, value);
    for (int a = 0; a < 3; a++)
        if (!strcmp(key, UNITS[a]))
            f->units[a] = value;
    if (!strcmp(key, "tunit"))
        f->time_unit = value;
    if (!strcmp(key, "order"))
        f->order = value;
    if (!strcmp(key, "inverty"))
        f->inverted_y = !strcmp(value, "true");
    if (!strcmp(key, "mode"))
        f->grey_mode = !strcmp(value, "grayscale");
    return VXK_OK;
}

static vxk_status set_lengths(const char *path, const fields *f, int64_t pages, vxki_stack *stack)
{
    int64_t *length = stack->length, counts[IMAGES + 1];
    for (int k = 0; k <= IMAGES; k++)
        if (!vxki_whole_number(f->numbers[k], 0, &counts[k]))
            return vxki_fail(VXK_ERR_FORMAT, "its description counts %g images", f->numbers[k]);
    double described = 1;
    for (int a = 0; a < 3; a++) {
        length[a] = VXKI_MAX(counts[a], 1);
        described *= (double)length[a];
    }
    /* As in ImageJ, axes that do not account for the images give way to a plain stack. */
    const int64_t images = counts[IMAGES] ? VXKI_MAX(counts[IMAGES], pages) : pages;
    const bool plain = counts[IMAGES] ? described != (double)images : described < (double)images;
    /* This is how tifffile labels a 3-D array that came without axes. */
    const bool mislabelled = f->grey_mode && length[VXKI_CHANNEL] == images && images > 1;
    if (mislabelled)
        vxk_log(VXK_LOG_WARNINGS, "%s: its only axis, %" PRId64 " grey channels, is read as z",
                path, images);
    if (plain && (length[VXKI_CHANNEL] > 1 || length[VXKI_FRAME] > 1))
        vxk_log(VXK_LOG_WARNINGS,
                "%s: its channels, slices and frames do not make up its %" PRId64
                " images, which are read as one stack",
                path, images);
    if (plain || mislabelled)
        memcpy(length, (int64_t[]){1, images, 1}, sizeof stack->length);
    return VXK_OK;
}

static void set_geometry(const char *path, const fields *f, const vxki_resolution *resolution,
                         vxki_stack *stack)
{
    const char *const names[3] = {f->units[0], f->units[1] ? f->units[1] : f->units[0],
                                  f->units[2] ? f->units[2] : f->units[0]};
    const double *pixels = resolution->pixels_per_unit;
    double units[3];
    vxki_header_units(path, names, units);
    for (int a = 0; a < 3; a++) {
        /* As in ImageJ, the resolution's own unit serves where the description has none. */
        if (!names[a] && resolution->unit > 0)
            units[a] = resolution->unit;
        double step = fabs(f->numbers[SPACING]);
        if (a < 2)
            step = pixels[a] > 0 ? 1 / pixels[a] : 0;
        stack->spacing[a] = (step > 0 ? step : 1) * units[a];
        stack->origin[a] = 0 - f->numbers[X_ORIGIN + a] * stack->spacing[a];
    }
    if (f->inverted_y)
        vxk_log(VXK_LOG_WARNINGS, "%s: ImageJ's inverted y is not applied; y runs down the rows",
                path);
}

static void set_calibration(const char *path, const fields *f, vxki_stack *stack)
{
    const double *numbers = f->numbers;
    const bool linear = numbers[FUNCTION] == STRAIGHT_LINE && numbers[FACTOR] != 0;
    if (linear && (numbers[FACTOR] != 1 || numbers[CONSTANT] != 0)) {
        stack->value_slope = numbers[FACTOR];
        stack->value_intercept = numbers[CONSTANT];
    } else if (!linear && numbers[FUNCTION] != NO_FUNCTION) {
        vxk_log(VXK_LOG_WARNINGS,
                "%s: ImageJ's calibration of its values is no straight line, and is not applied; "
                "they are read as stored",
                path);
    }
}

vxk_status vxki_parse_imagej(const char *path, const char *description,
                             const vxki_resolution *resolution, int64_t pages, vxki_stack *stack)
{
    vxk_status st;
    char *text = NULL;
    fields f = {.numbers[FUNCTION] = NO_FUNCTION};

    VXKI_TRY(vxki_format_text(&text, "%s", description));
    for (char *rest = text, *line, *key; (line = vxki_next_line(&rest));) {
        const char *value = vxki_split_pair(line, '=', &key);
        if (value)
            VXKI_TRY(parse_field(&f, key, value));
    }
    if (f.order)
        vxki_stack_set_order(stack, f.order);
    VXKI_TRY(set_lengths(path, &f, pages, stack));
    set_geometry(path, &f, resolution, stack);
    set_calibration(path, &f, stack);
    stack->time_step = f.numbers[INTERVAL] * vxki_header_seconds(f.time_unit);
done:
    free(text);
    return st;
}
