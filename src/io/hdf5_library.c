#include "hdf5_library.h"

#ifdef VXKI_HAVE_HDF5
#include <dlfcn.h>
#include <pthread.h>

vxki_hdf5_api vxki_libhdf5;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool loaded;
static H5E_auto2_t their_printer;
static void *their_printer_data;

static vxk_status load(void)
{
#define SYMBOL(name) {#name, &vxki_libhdf5.name},
    static const struct {
        const char *name;
        void *pointer;
    } SYMBOLS[] = {{"H5T_NATIVE_DOUBLE_g", &vxki_libhdf5.native_double},
                   {"H5T_C_S1_g", &vxki_libhdf5.c_string},
                   {"H5P_CLS_FILE_ACCESS_ID_g", &vxki_libhdf5.file_access},
                   VXKI_HDF5_FUNCTIONS(SYMBOL)};

    void *library = dlopen(VXKI_HDF5_SONAME, RTLD_LAZY | RTLD_LOCAL);
    for (size_t i = 0; i < VXKI_COUNT(SYMBOLS); i++) {
        void *address = library ? dlsym(library, SYMBOLS[i].name) : NULL;
        if (!address)
            return vxki_fail(VXK_ERR_UNSUPPORTED, "HDF5 needs libhdf5, which does not load: %s",
                             dlerror());
        memcpy(SYMBOLS[i].pointer, &address, sizeof address);
    }
    loaded = true;
    return VXK_OK;
}

vxk_status vxki_hdf5_enter(void)
{
    pthread_mutex_lock(&lock);
    const vxk_status st = loaded ? VXK_OK : load();
    if (st != VXK_OK) {
        pthread_mutex_unlock(&lock);
        return st;
    }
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
