/* client/offload/offload.h for Python, under the same names. */
#ifndef CLIENT_PYTHON_CORE_OFFLOAD_H
#define CLIENT_PYTHON_CORE_OFFLOAD_H

#include <Python.h>

/* Returns 0, or -1 with an exception set. */
int offload_add_to(PyObject *module);

#endif
