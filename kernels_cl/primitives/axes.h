/* Choosing by an axis that is known only at run time. An array indexed by it would leave the
 * registers for memory. */
#ifndef VXK_AXES_H
#define VXK_AXES_H

#define BY_AXIS(axis, x, y, z) ((axis) == 0 ? (x) : (axis) == 1 ? (y) : (z))

VXK_FN int length_of(vxk_layout l, int axis)
{
    return BY_AXIS(axis, l.nx, l.ny, l.nz);
}

#endif
