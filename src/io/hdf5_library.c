#include "hdf5_library.h"

#ifdef VXKI_HAVE_HDF5
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int depth;
static H5E_auto2_t their_printer;
static void *their_printer_data;

vxk_status vxki_hdf5_enter(void)
{
    const vxk_status st = depth ? VXK_OK : vxki_import(&vxki_hdf5_library);
    if (st != VXK_OK || depth++)
        return st;
    pthread_mutex_lock(&lock);
    H5open();
    H5Eget_auto2(H5E_DEFAULT, &their_printer, &their_printer_data);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    return VXK_OK;
}

void vxki_hdf5_leave(void)
{
    if (--depth)
        return;
    H5Eset_auto2(H5E_DEFAULT, their_printer, their_printer_data);
    pthread_mutex_unlock(&lock);
}

void vxki_hdf5_close(hid_t id)
{
    if (id > 0)
        H5Idec_ref(id);
}

static herr_t keep_innermost(unsigned index, const H5E_error2_t *error, void *user)
{
    (void)user;
    static const char TOO_NEW[] = "; if a newer HDF5 wrote it, write it again for HDF5 1.10, "
                                  "as with h5py's libver=\"earliest\"";
    if (!index && error->desc)
        vxk_set_error("libhdf5 says \"%.300s\"%s", error->desc,
                      strstr(error->desc, "version number") ? TOO_NEW : "");
    return 0;
}

static void stop_printing(void)
{
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

vxk_status vxki_hdf5_fail(void)
{
    /* After a damaged file, the library's own exit handler prints a screenful. Ours runs first. */
    static bool quiet_at_exit;
    quiet_at_exit = quiet_at_exit || !atexit(stop_printing);
    vxk_set_error("libhdf5 gives no reason");
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, NULL);
    return VXK_ERR_FORMAT;
}
#endif
