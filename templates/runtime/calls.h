/* Calls, from compiled code and into it. */

OPH_API PyObject *oph_call(oph_frame *f, PyObject *callable, PyObject *kwnames, PyObject **argv, Py_ssize_t count,
                           unsigned taken);
OPH_API PyObject *oph_call_method(oph_frame *f, PyObject *callable, PyObject *kwnames, PyObject **argv,
                                  Py_ssize_t count, unsigned taken);

/* The `vectorcall` of every compiled function. */
OPH_API PyObject *oph_function_vectorcall(PyObject *function, PyObject *const *args, size_t count, PyObject *kwnames);

/* Runs the body of a module or class with `names` as its `f_locals`. */
OPH_API PyObject *oph_run_in_namespace(oph_function *function, PyObject *names);
