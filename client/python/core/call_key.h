/* A call's key: its array's type and shape, and its other arguments. Values that are equal but of
 * types that are not equally valid, like 2 and 2.0, get different keys. */
#ifndef CLIENT_PYTHON_CORE_CALL_KEY_H
#define CLIENT_PYTHON_CORE_CALL_KEY_H

#include "client/python/core/array.h"

/* Gives bytes, and fills in `array`. Gives None unless `x` is a plain array and `arguments` holds
 * only None, bool, int, float and str, in a few short tuples, lists and dicts. */
PyObject *call_key(PyObject *x, PyObject *arguments, struct array *array);

#endif
