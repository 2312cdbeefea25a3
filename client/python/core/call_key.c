#include "client/python/core/call_key.h"

#include <string.h>

struct key {
    char bytes[512]; /* this also bounds the depth of a list that holds itself */
    size_t size;
};

static bool add(struct key *key, char tag, const void *value, size_t size)
{
    if (size >= sizeof key->bytes - key->size)
        return false;
    key->bytes[key->size] = tag;
    memcpy(key->bytes + key->size + 1, value, size);
    key->size += size + 1;
    return true;
}

static bool add_count(struct key *key, char tag, Py_ssize_t count)
{
    return count <= UCHAR_MAX && add(key, tag, &(unsigned char){ (unsigned char)count }, 1);
}

static bool add_value(struct key *key, PyObject *value);

static bool add_items(struct key *key, PyObject *items, Py_ssize_t count,
                      PyObject *(*item)(PyObject *, Py_ssize_t))
{
    bool fits = add_count(key, '(', count);
    for (Py_ssize_t i = 0; fits && i < count; i++)
        fits = add_value(key, item(items, i));
    return fits;
}

static bool add_pairs(struct key *key, PyObject *dict)
{
    PyObject *name, *value;
    bool fits = add_count(key, '{', PyDict_Size(dict));
    for (Py_ssize_t place = 0; fits && PyDict_Next(dict, &place, &name, &value);)
        fits = add_value(key, name) && add_value(key, value);
    return fits;
}

static bool add_text(struct key *key, PyObject *value)
{
    Py_ssize_t size;
    const char *text = PyUnicode_AsUTF8AndSize(value, &size);
    if (!text)
        PyErr_Clear(); /* a lone surrogate, which the checks of a first call will refuse */
    return text && add_count(key, 's', size) && add(key, ':', text, (size_t)size);
}

static bool add_value(struct key *key, PyObject *value)
{
    if (value == Py_None)
        return add(key, 'N', "", 0);
    if (PyBool_Check(value))
        return add(key, value == Py_True ? 'T' : 'F', "", 0);
    if (PyLong_CheckExact(value)) {
        int overflows;
        long long number = PyLong_AsLongLongAndOverflow(value, &overflows);
        return !overflows && add(key, 'i', &number, sizeof number);
    }
    if (PyFloat_CheckExact(value))
        return add(key, 'f', &(double){ PyFloat_AsDouble(value) }, sizeof(double));
    if (PyUnicode_CheckExact(value))
        return add_text(key, value);
    if (PyTuple_CheckExact(value))
        return add_items(key, value, PyTuple_Size(value), PyTuple_GetItem);
    if (PyList_CheckExact(value))
        return add_items(key, value, PyList_Size(value), PyList_GetItem);
    return PyDict_CheckExact(value) && add_pairs(key, value);
}

PyObject *call_key(PyObject *x, PyObject *arguments, struct array *array)
{
    if (!array_is_exact(x))
        Py_RETURN_NONE;
    if (array_read(x, array))
        return NULL;
    struct key key;
    key.size = 0;
    if (!array->is_plain || !add_count(&key, array->kind, array->item_bytes) ||
        !add_count(&key, 'r', array->rank) ||
        !add(&key, ':', array->shape, (size_t)array->rank * sizeof *array->shape) ||
        !add_value(&key, arguments))
        Py_RETURN_NONE;
    return PyBytes_FromStringAndSize(key.bytes, (Py_ssize_t)key.size);
}
