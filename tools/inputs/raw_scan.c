#include "raw_scan.h"

#include <stdio.h>
#include <stdlib.h>

static json_t *describe_angles(vxk_reader *reader, size_t count)
{
    double *degrees = calloc(count, sizeof *degrees);
    json_t *angles = NULL;
    if (degrees && vxk_reader_read_angles(reader, degrees, count) == VXK_OK)
        angles = tool_json_numbers(degrees, count);
    else
        vxk_log(VXK_LOG_WARNINGS, "%s", degrees ? vxk_last_error() : "no memory for the angles");
    free(degrees);
    return angles;
}

json_t *tool_describe_raw_scan(vxk_reader *reader)
{
    vxk_tomography_info info = {.struct_size = sizeof info};
    if (vxk_reader_tomography(reader, &info) != VXK_OK)
        vxk_log(VXK_LOG_WARNINGS, "%s", vxk_last_error());
    if (!info.convention[0])
        return NULL;
    const int64_t views = vxk_reader_describe(reader).size[2];
    json_t *angles = info.has_angles ? describe_angles(reader, (size_t)views) : NULL;
    return json_pack("{ss sI sI sI so?}", "convention", info.convention, "projections",
                     (json_int_t)views, "flats", (json_int_t)info.flats, "darks",
                     (json_int_t)info.darks, "angles", angles);
}

void tool_print_raw_scan(const json_t *scan)
{
    printf("scan         %s: %lld projections, %lld flats, %lld darks\n",
           json_string_value(json_object_get(scan, "convention")),
           json_integer_value(json_object_get(scan, "projections")),
           json_integer_value(json_object_get(scan, "flats")),
           json_integer_value(json_object_get(scan, "darks")));
    const json_t *angles = json_object_get(scan, "angles");
    const size_t count = json_array_size(angles);
    if (count)
        printf("angles       %g to %g degrees\n", json_number_value(json_array_get(angles, 0)),
               json_number_value(json_array_get(angles, count - 1)));
    else
        puts("angles       none");
}
