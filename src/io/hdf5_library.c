#include "hdf5_library.h"

#ifdef VXKI_HAVE_HDF5
#include "io/libraries/library.h"

#include <pthread.h>

vxki_hdf5_api vxki_libhdf5;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static H5E_auto2_t their_printer;
static void *their_printer_data;

#define SYMBOL(name) {#name, &vxki_libhdf5.name},
static const vxki_io_symbol SYMBOLS[] = {{"H5T_NATIVE_DOUBLE_g", &vxki_libhdf5.native_double},
                                         {"H5T_C_S1_g", &vxki_libhdf5.c_string},
                                         {"H5P_CLS_FILE_ACCESS_ID_g", &vxki_libhdf5.file_access},
                                         VXKI_HDF5_FUNCTIONS(SYMBOL)};

static vxki_io_library library = {.purpose = "HDF5",
                                  .soname = VXKI_HDF5_SONAME,
                                  .path = VXKI_HDF5_PATH,
                                  .symbols = SYMBOLS,
                                  .symbol_count = VXKI_COUNT(SYMBOLS)};

vxk_status vxki_hdf5_enter(void)
{
    const vxk_status st = vxki_import(&library);
    if (st != VXK_OK)
        return st;
    pthread_mutex_lock(&lock);
    vxki_libhdf5.H5open();
    vxki_libhdf5.H5Eget_auto2(H5E_DEFAULT, &their_printer, &their_printer_data);
    vxki_libhdf5.H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    return VXK_OK;
}

void vxki_hdf5_leave(void)
{
    vxki_libhdf5.H5Eset_auto2(H5E_DEFAULT, their_printer, their_printer_data);
    pthread_mutex_unlock(&lock);
}

void vxki_hdf5_close(hid_t id)
{
    if (id >= 0)
        vxki_libhdf5.H5Idec_ref(id);
}
#endif
