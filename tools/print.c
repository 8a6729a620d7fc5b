/* Lengths as text, JSON on standard output, and progress on standard error. */
#include "command.h"

#include <math.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

double tool_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

tool_length_text tool_length(double millimetres)
{
    /* Each bound is the least value that three digits round up to a power of ten. */
    static const double least_in_mm = 0.09995, least_in_um = 0.0009995, least_of_four = 999.5;
    const double size = fabs(millimetres);
    tool_length_text length;

    if (size == 0)
        snprintf(length.text, sizeof length.text, "0 mm");
    else if (size < least_in_um)
        snprintf(length.text, sizeof length.text, "%.3g nm", millimetres * 1e6);
    else if (size < least_in_mm)
        snprintf(length.text, sizeof length.text, "%.3g um", millimetres * 1e3);
    else if (size < least_of_four)
        snprintf(length.text, sizeof length.text, "%.3g mm", millimetres);
    else
        snprintf(length.text, sizeof length.text, "%.9g mm", round(millimetres));
    return length;
}

static int64_t part_index, part_count = 1;

void tool_progress_part(int64_t index, int64_t count)
{
    part_index = index;
    part_count = count;
}

int tool_progress(void *label, double fraction)
{
    static const char bar[] = "##############################";
    const int width = (int)sizeof bar - 1;
    if (!isatty(STDERR_FILENO))
        return 0;
    fraction = ((double)part_index + fraction) / (double)part_count;
    /* The cursor goes back to the start, so that a message overwrites the bar. */
    fputs("\033[K", stderr);
    if (fraction < 1)
        fprintf(stderr, "%s [%-*.*s] %2.0f%%\r", (const char *)label, width,
                (int)(fraction * width), bar, floor(100 * fraction));
    return 0;
}

void tool_print_json(json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
    json_decref(value);
}

json_t *tool_json_numbers(const double *values, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, isfinite(values[i]) ? json_real(values[i]) : json_null());
    return array;
}

json_t *tool_json_transform(const vxk_transform *transform)
{
    static const double last_row[4] = {0, 0, 0, 1};
    json_t *rows = json_array();
    for (int r = 0; r < 4; r++)
        json_array_append_new(rows, tool_json_numbers(r < 3 ? transform->m[r] : last_row, 4));
    return rows;
}
