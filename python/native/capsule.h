/* DLPack's capsules. cffi releases the GIL and passes no objects, so Python calls these two
 * functions by their addresses, through ctypes. */
#ifndef VOXKERN_PYTHON_CAPSULE_H
#define VOXKERN_PYTHON_CAPSULE_H

#include <Python.h>
#include <voxkern/dlpack.h>

/* Indexed by whether the tensor is versioned. */
static const char *const fresh_names[] = {"dltensor", "dltensor_versioned"};
static const char *const used_names[] = {"used_dltensor", "used_dltensor_versioned"};

/* Takes over the tensor. NULL if the capsule holds none of this kind. */
static void *capsule_take(PyObject *capsule, int versioned)
{
    if (!PyCapsule_IsValid(capsule, fresh_names[versioned]))
        return NULL;
    void *tensor = PyCapsule_GetPointer(capsule, fresh_names[versioned]);
    PyCapsule_SetName(capsule, used_names[versioned]);
    return tensor;
}

static void capsule_destroy(PyObject *capsule)
{
    PyObject *type, *value, *traceback; /* A producer's deleter may run Python code. */
    PyErr_Fetch(&type, &value, &traceback);
    vxk_dlpack_release(capsule_take(capsule, 1));
    vxk_dlpack_release_legacy(capsule_take(capsule, 0));
    PyErr_Restore(type, value, traceback);
}

static PyObject *capsule_make(void *tensor, int versioned)
{
    return PyCapsule_New(tensor, fresh_names[versioned], capsule_destroy);
}

static void *const capsule_make_address = (void *)capsule_make;
static void *const capsule_take_address = (void *)capsule_take;

#endif
