/* Sets every pixel to the low `size` bytes of `bits`. One program serves every type.
 * NVRTC check: */
#define FILL_ROW(type)                                                                             \
    VXK_FOR_X (x, l.nx)                                                                            \
    ((VXK_GLOBAL type *)pixels)[row + x] = (type)bits

VXK_KERNEL void fill(VXK_GLOBAL uchar *pixels, vxk_layout l, ulong bits, int size)
{
    VXK_FOR_ROWS (y, z, l) {
        const long row = vxk_row(l, y, z);
        if (size == 1) {
            FILL_ROW(uchar);
        } else if (size == 2) {
            FILL_ROW(ushort);
        } else if (size == 4) {
            FILL_ROW(uint);
        } else {
            FILL_ROW(ulong);
        }
    }
}
