#include "client/python/core/offload.h"

#include "client/offload/offload.h"
#include "protocol/common/macros.h"

/* Converters for PyArg_ParseTuple(). */
static int as_enum(PyObject *object, long end, const char *what, int *value)
{
    long number = PyLong_AsLong(object);
    *value = (int)number;
    if (number >= 0 && number < end)
        return 1;
    if (!PyErr_Occurred())
        PyErr_Format(PyExc_ValueError, "%s: %ld is unknown", what, number);
    return 0;
}

static int as_mode(PyObject *object, void *mode)
{
    return as_enum(object, OFFLOAD_NEVER + 1, "mode", mode);
}

static int as_route(PyObject *object, void *route)
{
    return as_enum(object, OFFLOAD_DAEMON + 1, "route", route);
}

static int as_reason(PyObject *object, void *reason)
{
    return as_enum(object, OFFLOAD_REASON_COUNT, "reason", reason);
}

static PyObject *read_environment(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    struct offload_settings settings;
    const char *problem = offload_read_environment(&settings);
    return Py_BuildValue("iNN", (int)settings.mode, PyBool_FromLong(settings.report),
                         problem ? PyUnicode_DecodeFSDefault(problem) : Py_NewRef(Py_None));
}

static PyObject *start(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    int mode, report;
    if (!PyArg_ParseTuple(arguments, "O&p", as_mode, &mode, &report))
        return NULL;
    offload_start(&(struct offload_settings){ .mode = (enum offload_mode)mode, .report = report });
    Py_RETURN_NONE;
}

static PyObject *choose(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    unsigned long long key, bytes;
    if (!PyArg_ParseTuple(arguments, "KK", &key, &bytes))
        return NULL;
    return PyLong_FromLong(offload_choose(key, bytes));
}

static PyObject *record(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    unsigned long long key, ns;
    int route;
    if (!PyArg_ParseTuple(arguments, "KO&K", &key, as_route, &route, &ns))
        return NULL;
    offload_record(key, (enum offload_route)route, ns);
    Py_RETURN_NONE;
}

static PyObject *warmed(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    unsigned long long key;
    if (!PyArg_ParseTuple(arguments, "K", &key))
        return NULL;
    offload_warmed(key);
    Py_RETURN_NONE;
}

static PyObject *failed(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    unsigned long long key;
    int route;
    const char *unreachable;
    if (!PyArg_ParseTuple(arguments, "KO&z", &key, as_route, &route, &unreachable))
        return NULL;
    offload_failed(key, (enum offload_route)route, unreachable);
    Py_RETURN_NONE;
}

static PyObject *count(PyObject *Py_UNUSED(module), PyObject *argument)
{
    int reason;
    if (!as_reason(argument, &reason))
        return NULL;
    offload_count((enum offload_reason)reason);
    Py_RETURN_NONE;
}

static PyObject *counted(PyObject *Py_UNUSED(module), PyObject *argument)
{
    int reason;
    if (!as_reason(argument, &reason))
        return NULL;
    return PyLong_FromUnsignedLongLong(offload_counted((enum offload_reason)reason));
}

static PyObject *report(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    offload_report();
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    { "offload_read_environment", read_environment, METH_NOARGS, NULL },
    { "offload_start", start, METH_VARARGS, NULL },
    { "offload_choose", choose, METH_VARARGS, NULL },
    { "offload_record", record, METH_VARARGS, NULL },
    { "offload_warmed", warmed, METH_VARARGS, NULL },
    { "offload_failed", failed, METH_VARARGS, NULL },
    { "offload_count", count, METH_O, NULL },
    { "offload_counted", counted, METH_O, NULL },
    { "offload_report", report, METH_NOARGS, NULL },
    { 0 },
};

#define NAMED(constant)                                                                            \
    {                                                                                              \
#constant, constant                                                                        \
    }

static const struct {
    const char *name;
    long value;
} constants[] = {
    NAMED(OFFLOAD_SMALL_BYTES),   NAMED(OFFLOAD_AUTO),         NAMED(OFFLOAD_ALWAYS),
    NAMED(OFFLOAD_NEVER),         NAMED(OFFLOAD_BYPASS),       NAMED(OFFLOAD_CPU),
    NAMED(OFFLOAD_WARM),          NAMED(OFFLOAD_DAEMON),       NAMED(OFFLOAD_FORCED),
    NAMED(OFFLOAD_DAEMON_FASTER), NAMED(OFFLOAD_DAEMON_TRIAL), NAMED(OFFLOAD_DISABLED),
    NAMED(OFFLOAD_SMALL),         NAMED(OFFLOAD_UNSUPPORTED),  NAMED(OFFLOAD_RARE),
    NAMED(OFFLOAD_WARMING),       NAMED(OFFLOAD_CPU_FASTER),   NAMED(OFFLOAD_CPU_TRIAL),
    NAMED(OFFLOAD_REFUSED),       NAMED(OFFLOAD_NO_DAEMON),    NAMED(OFFLOAD_REASON_COUNT),
};

int offload_add_to(PyObject *module)
{
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        if (PyModule_AddIntConstant(module, constants[i].name, constants[i].value))
            return -1;
    return PyModule_AddFunctions(module, functions);
}
