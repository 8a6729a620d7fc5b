#include "minc_library.h"

#define SUFFIXES ".mnc .mnc.gz .mnc2"

#ifdef VXKI_HAVE_MINC
#include <pthread.h>

vxki_minc_api vxki_libminc;

const vxki_type_code vxki_minc_types[] = {
    {VXK_U8, -NC_BYTE},  {VXK_I8, NC_BYTE},    {VXK_U16, -NC_SHORT},
    {VXK_I16, NC_SHORT}, {VXK_U32, -NC_INT},   {VXK_I32, NC_INT},
    {VXK_F32, NC_FLOAT}, {VXK_F64, NC_DOUBLE}, {0, 0}};

const char *const vxki_minc_axes[3] = {MIxspace, MIyspace, MIzspace};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static H5E_auto2_t their_printer;
static void *their_printer_data;

#define SYMBOL(name) {#name, &vxki_libminc.name},
static const vxki_io_symbol SYMBOLS[] = {VXKI_MINC_FUNCTIONS(SYMBOL)};

static vxki_io_library library = {.purpose = "MINC",
                                  .soname = VXKI_MINC_SONAME,
                                  .path = VXKI_MINC_PATH,
                                  .symbols = SYMBOLS,
                                  .symbol_count = VXKI_COUNT(SYMBOLS)};

vxk_status vxki_minc_enter(void)
{
    const vxk_status st = vxki_import(&library);
    if (st != VXK_OK)
        return st;
    pthread_mutex_lock(&lock);
    vxki_libminc.push_ncopts(0);
    vxki_libminc.H5Eget_auto2(H5E_DEFAULT, &their_printer, &their_printer_data);
    vxki_libminc.H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    return VXK_OK;
}

void vxki_minc_leave(void)
{
    vxki_libminc.H5Eset_auto2(H5E_DEFAULT, their_printer, their_printer_data);
    vxki_libminc.pop_ncopts();
    pthread_mutex_unlock(&lock);
}

static void close_minc(void *state)
{
    const vxki_minc_file *file = state;
    if (file->id != MI_ERROR && vxki_minc_enter() == VXK_OK) {
        vxki_libminc.miclose(file->id);
        vxki_minc_leave();
    }
}

const vxki_format vxki_minc = {.name = "MINC",
                               .suffixes = SUFFIXES,
                               .open = vxki_minc_open,
                               .read = vxki_minc_read,
                               .close = close_minc,
                               .begin = vxki_minc_begin,
                               .append = vxki_minc_append,
                               .finish = vxki_minc_finish,
                               .discard = close_minc};
#else
const vxki_format vxki_minc = {.name = "MINC", .suffixes = SUFFIXES, .missing = "libminc"};
#endif
