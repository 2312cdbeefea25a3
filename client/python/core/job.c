#include "client/python/core/job.h"

#include <structmember.h>

/* A signal that another thread takes ends no wait, so waits are cut into slices. */
#define SLICE_MS 50

static PyTypeObject *job_type;

struct job *job_create(PyObject *type, PyObject *memory)
{
    struct job *job = memory ? (struct job *)PyType_GenericAlloc((PyTypeObject *)type, 0) : NULL;
    if (job)
        job->memory = memory;
    else
        Py_XDECREF(memory);
    return job;
}

static PyObject *create(PyTypeObject *type, PyObject *memory, PyObject *Py_UNUSED(keywords))
{
    return (PyObject *)job_create((PyObject *)type, Py_NewRef(memory));
}

static void destroy(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    Py_XDECREF(((struct job *)self)->memory);
    (PyType_IS_GC(type) ? PyObject_GC_Del : PyObject_Free)(self);
    Py_DECREF(type);
}

int job_run(struct job *job, fftd_client *client, fftd_plan *plan, const struct fftd_job *order)
{
    for (;; plan = NULL) {
        /* Not the job's own, which the collector may be writing. */
        struct fftd_outcome outcome = { .size = sizeof outcome };
        PyThreadState *thread = PyEval_SaveThread();
        int code = plan ? fftd_submit(plan, order, &job->id) : 0;
        if (!code)
            code = fftd_wait(client, job->id, SLICE_MS, &outcome);
        PyEval_RestoreThread(thread);
        if (outcome.id) {
            job->outcome = outcome;
            job->is_awaited = 1;
        }
        if (outcome.id || code != FFTD_TIMEOUT)
            return code;
        if (PyErr_CheckSignals())
            return -1;
    }
}

static PyObject *wait_for(PyObject *self, PyObject *address)
{
    fftd_client *client = PyLong_AsVoidPtr(address);
    int code = PyErr_Occurred() ? -1 : job_run((struct job *)self, client, NULL, NULL);
    return code < 0 ? NULL : PyLong_FromLong(code);
}

static PyObject *get_id_address(PyObject *self, void *Py_UNUSED(closure))
{
    return PyLong_FromVoidPtr(&((struct job *)self)->id);
}

static PyObject *get_outcome(PyObject *self, void *Py_UNUSED(closure))
{
    const struct job *job = (struct job *)self;
    return PyBytes_FromStringAndSize((const char *)&job->outcome, sizeof job->outcome);
}

static PyObject *collect(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    unsigned long long client;
    PyObject *jobs;
    if (!PyArg_ParseTuple(arguments, "KO!", &client, &PyDict_Type, &jobs))
        return NULL;
    struct fftd_outcome outcome = { .size = sizeof outcome };
    PyThreadState *thread = PyEval_SaveThread();
    int code = fftd_wait((fftd_client *)(uintptr_t)client, FFTD_ANY_JOB, SLICE_MS, &outcome);
    PyEval_RestoreThread(thread);

    PyObject *context = PyLong_FromVoidPtr(outcome.context);
    if (!context)
        return NULL;
    PyObject *job = PyDict_GetItem(jobs, context);
    Py_DECREF(context);
    if (job && PyObject_TypeCheck(job, job_type))
        ((struct job *)job)->outcome = outcome;
    return Py_BuildValue("Oi", job ? job : Py_None, code);
}

static PyMemberDef members[] = {
    { "memory", T_OBJECT, offsetof(struct job, memory), 0, NULL },
    { "id", T_ULONGLONG, offsetof(struct job, id), READONLY, NULL },
    { "is_awaited", T_BOOL, offsetof(struct job, is_awaited), READONLY, NULL },
    { 0 },
};
static PyGetSetDef properties[] = {
    { .name = "id_address", .get = get_id_address },
    { .name = "outcome_bytes", .get = get_outcome },
    { 0 },
};
static PyMethodDef methods[] = { { "wait", wait_for, METH_O, NULL }, { 0 } };
static PyMethodDef functions[] = { { "collect", collect, METH_VARARGS, NULL }, { 0 } };

int job_add_to(PyObject *module)
{
    PyType_Slot slots[] = { { Py_tp_new, create },      { Py_tp_dealloc, destroy },
                            { Py_tp_members, members }, { Py_tp_getset, properties },
                            { Py_tp_methods, methods }, { 0 } };
    PyType_Spec spec = { .name = "fftd._core.Job",
                         .basicsize = sizeof(struct job),
                         .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                         .slots = slots };
    job_type = (PyTypeObject *)PyType_FromSpec(&spec);
    if (!job_type || PyModule_AddType(module, job_type))
        return -1;
    return PyModule_AddFunctions(module, functions);
}
