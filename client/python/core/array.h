/* NumPy arrays through their `__array_struct__`. That protocol needs none of NumPy's headers, and
 * is the same in NumPy 1 and 2. The buffer protocol is not in Python 3.10's stable ABI. */
#ifndef CLIENT_PYTHON_CORE_ARRAY_H
#define CLIENT_PYTHON_CORE_ARRAY_H

#include <Python.h>
#include <fftd.h>
#include <stdbool.h>

struct array {
    void *data;    /* valid while the array lives */
    bool is_plain; /* C-contiguous, aligned, in native byte order, and of a rank that fits */
    /* The rest is set only if it is plain. */
    char kind;
    int item_bytes, rank;
    intptr_t shape[FFTD_MAX_RANK + 1]; /* the pairs of IQ add an axis */
};

/* Each returns 0, or -1 with an exception set. */
int array_start(void);
int array_read(PyObject *object, struct array *array);

/* A subclass may mean something else by its memory. */
bool array_is_exact(PyObject *object);

#endif
