/* fftd._core, the compiled part of the Python package. fftd/_core.pyi describes it. */
#include "client/python/core/array.h"
#include "client/python/core/job.h"
#include "client/python/core/offload.h"
#include "client/python/core/warm_call.h"

static PyObject *address_of(PyObject *Py_UNUSED(module), PyObject *object)
{
    struct array array;
    return array_read(object, &array) ? NULL : PyLong_FromVoidPtr(array.data);
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void)
{
    static PyMethodDef functions[] = { { "address_of", address_of, METH_O, NULL }, { 0 } };
    static PyModuleDef definition = { PyModuleDef_HEAD_INIT, .m_name = "fftd._core", .m_size = -1,
                                      .m_methods = functions };
    PyObject *module = PyModule_Create(&definition);
    if (module &&
        (array_start() || job_add_to(module) || warm_call_add_to(module) || offload_add_to(module)))
        Py_CLEAR(module);
    return module;
}
