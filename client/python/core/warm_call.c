#include "client/python/core/warm_call.h"

#include "client/python/core/call_key.h"
#include "client/python/core/job.h"

/* The fields of WarmCall, in fftd/_plans.py. */
enum field {
    PLAN,
    PLAN_ADDRESS,
    MAKE_RESULT,
    PEEK_LINK,
    CLIENT_ADDRESS,
    IN_FLIGHT,
    STALE_RANGES,
    JOB_TYPE,
    JOBS,
    FIELD_COUNT
};

static bool is_within(PyObject *ranges, const void *address)
{
    PyObject *start, *size;
    for (Py_ssize_t place = 0; PyDict_Next(ranges, &place, &start, &size);)
        if ((uintptr_t)address - PyLong_AsSize_t(start) < PyLong_AsSize_t(size))
            return true;
    return false;
}

/* Keeps the exception that is set, unless a second Ctrl-C replaces it. */
static void abandon(PyObject *jobs, struct job *job)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *done = PyObject_CallMethod(jobs, "abandon", "O", job);
    if (done) {
        Py_DECREF(done);
        PyErr_Restore(type, value, traceback);
    } else {
        Py_XDECREF(type);
        Py_XDECREF(value);
        Py_XDECREF(traceback);
    }
}

/* Returns 0, or -1 with an exception set. */
static int see_through(PyObject *call, struct job *job, const struct fftd_job *order)
{
    PyObject *in_flight = PyTuple_GetItem(call, IN_FLIGHT), *jobs = PyTuple_GetItem(call, JOBS);
    PyObject *context = PyLong_FromVoidPtr(job);
    int code = context ? PyDict_SetItem(in_flight, context, (PyObject *)job) : -1;
    if (!code)
        code = job_run(job, PyLong_AsVoidPtr(PyTuple_GetItem(call, CLIENT_ADDRESS)),
                       PyLong_AsVoidPtr(PyTuple_GetItem(call, PLAN_ADDRESS)), order);
    if (!code) {
        code = PyDict_DelItem(in_flight, context);
    } else if (code > 0) {
        PyObject *done = PyObject_CallMethod(jobs, "succeed", "Oi", job, code);
        code = done ? 0 : -1;
        Py_XDECREF(done);
    }
    if (code)
        abandon(jobs, job);
    Py_XDECREF(context);
    return code;
}

static PyObject *run(PyObject *call, PyObject *x, const void *input)
{
    struct array output;
    struct job *job = NULL;
    PyObject *result = PyObject_CallNoArgs(PyTuple_GetItem(call, MAKE_RESULT));
    if (result && array_read(result, &output) == 0)
        job = job_create(PyTuple_GetItem(call, JOB_TYPE), PyTuple_Pack(2, x, result));
    if (!job || see_through(call, job,
                            &(struct fftd_job){ .size = sizeof(struct fftd_job),
                                                .input = input,
                                                .output = output.data,
                                                .flags = FFTD_NO_WAIT,
                                                .context = job }))
        Py_CLEAR(result);
    Py_XDECREF((PyObject *)job);
    return result;
}

static PyObject *run_if_open(PyObject *call, PyObject *x, const void *input)
{
    if (PyTuple_Size(call) != FIELD_COUNT)
        return PyErr_Format(PyExc_TypeError, "fftd's extension is of another version");
    if (is_within(PyTuple_GetItem(call, STALE_RANGES), input))
        Py_RETURN_NONE;
    /* Another thread may drop the call or close the client while this one waits. */
    Py_INCREF(call);
    PyObject *link = PyObject_CallNoArgs(PyTuple_GetItem(call, PEEK_LINK));
    PyObject *result = link && link != Py_None ? run(call, x, input) : Py_XNewRef(link);
    Py_DECREF(call);
    Py_XDECREF(link);
    return result;
}

static PyObject *run_warm(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count)
{
    if (count != 3 || !PyDict_Check(arguments[0]))
        return PyErr_Format(PyExc_TypeError, "run_warm() takes a dict, an array and arguments");
    struct array input = { 0 };
    PyObject *key = call_key(arguments[1], arguments[2], &input);
    if (!key || key == Py_None)
        return key;
    PyObject *call = PyDict_GetItem(arguments[0], key);
    Py_DECREF(key);
    return call ? run_if_open(call, arguments[1], input.data) : Py_NewRef(Py_None);
}

static PyObject *key_of(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *x, *rest;
    struct array array;
    return PyArg_ParseTuple(arguments, "OO", &x, &rest) ? call_key(x, rest, &array) : NULL;
}

static PyMethodDef functions[] = {
    { "run_warm", (PyCFunction)(void (*)(void))run_warm, METH_FASTCALL, NULL },
    { "call_key", key_of, METH_VARARGS, NULL },
    { 0 },
};

int warm_call_add_to(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
