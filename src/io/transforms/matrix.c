/* A homogeneous matrix as four lines of four numbers. */
#include "formats.h"

#include <math.h>

vxk_status vxki_parse_matrix(char *text, vxk_transform *transform)
{
    vxk_status st = VXK_OK;
    double m[4][4];
    int rows = 0, number = 0;

    for (char *line; (line = vxki_next_line(&text));) {
        char where[32];
        snprintf(where, sizeof where, "line %d", ++number);
        line[strcspn(line, "#%")] = 0;
        /* A decimal comma makes too many numbers, so it cannot pass for a separator. */
        for (char *c = line; (c = strpbrk(c, ",;[]\""));)
            *c = ' ';
        double row[4];
        size_t count;
        VXKI_TRY(vxki_parse_numbers(where, line, 4, row, &count));
        if (!count)
            continue;
        VXKI_REQUIRE(count == 4, VXK_ERR_FORMAT, "%s has %zu numbers", where, count);
        VXKI_REQUIRE(rows < 4, VXK_ERR_FORMAT, "%s is a fifth row", where);
        memcpy(m[rows++], row, sizeof row);
    }
    VXKI_REQUIRE(rows == 4, VXK_ERR_FORMAT, "it has %d rows", rows);
    VXKI_REQUIRE(fabs(m[3][0]) + fabs(m[3][1]) + fabs(m[3][2]) + fabs(m[3][3] - 1) < 1e-5,
                 VXK_ERR_FORMAT, "its last row is %g %g %g %g, so it is transposed or not affine",
                 m[3][0], m[3][1], m[3][2], m[3][3]);
    memcpy(transform->m, m, sizeof transform->m);
done:
    if (st != VXK_OK)
        vxk_set_error("%s; a matrix file is four lines of four numbers with decimal points, and "
                      "ends with 0 0 0 1",
                      vxk_last_error());
    return st;
}

void vxki_write_matrix(vxk_output *output, const vxk_transform *transform)
{
    for (int row = 0; row < 3; row++) {
        vxki_output_numbers(output, "", transform->m[row], 1);
        vxki_output_numbers(output, " ", transform->m[row] + 1, 3);
        vxk_output_printf(output, "\n");
    }
    vxk_output_printf(output, "0 0 0 1\n");
}
