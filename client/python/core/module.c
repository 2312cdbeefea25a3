/* fftd._core, the compiled part of the Python package. fftd/_core.pyi describes it. */
#include "client/python/core/offload.h"

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void)
{
    static PyModuleDef definition = { PyModuleDef_HEAD_INIT, .m_name = "fftd._core", .m_size = -1 };
    PyObject *module = PyModule_Create(&definition);
    if (module && offload_add_to(module))
        Py_CLEAR(module);
    return module;
}
