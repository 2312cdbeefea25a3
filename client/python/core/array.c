#include "client/python/core/array.h"

#include "protocol/common/macros.h"

/* The start of NumPy's PyArrayInterface, and its flags. */
struct interface {
    int two, rank;
    char kind;
    int item_bytes, flags;
    intptr_t *shape, *strides;
    void *data;
};
enum { C_CONTIGUOUS = 0x1, ALIGNED = 0x100, NOT_SWAPPED = 0x200 };
#define PLAIN (C_CONTIGUOUS | ALIGNED | NOT_SWAPPED)

static PyObject *attribute;

int array_start(void)
{
    attribute = PyUnicode_InternFromString("__array_struct__");
    return attribute ? 0 : -1;
}

/* NumPy is imported on first use. The launcher loads this module only to check its settings, and
 * importing NumPy there would add up to 0.3 s to every program. */
bool array_is_exact(PyObject *object)
{
    static PyObject *ndarray;
    if (!ndarray) {
        PyObject *numpy = PyImport_ImportModule("numpy");
        ndarray = numpy ? PyObject_GetAttrString(numpy, "ndarray") : NULL;
        Py_XDECREF(numpy);
        PyErr_Clear();
    }
    return (PyObject *)Py_TYPE(object) == ndarray;
}

int array_read(PyObject *object, struct array *array)
{
    PyObject *capsule = PyObject_GetAttr(object, attribute);
    const struct interface *theirs = capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
    if (theirs) {
        bool fits = (size_t)theirs->rank <= COUNT_OF(array->shape);
        *array = (struct array){ .data = theirs->data,
                                 .is_plain = fits && (theirs->flags & PLAIN) == PLAIN,
                                 .kind = theirs->kind,
                                 .item_bytes = theirs->item_bytes,
                                 .rank = theirs->rank };
        for (int i = 0; fits && i < theirs->rank; i++)
            array->shape[i] = theirs->shape[i];
    }
    Py_XDECREF(capsule);
    return theirs ? 0 : -1;
}
