/* Repeats a call that came to one job, with no Python code while all goes well. */
#ifndef CLIENT_PYTHON_CORE_WARM_CALL_H
#define CLIENT_PYTHON_CORE_WARM_CALL_H

#include <Python.h>

/* Returns 0, or -1 with an exception set. */
int warm_call_add_to(PyObject *module);

#endif
