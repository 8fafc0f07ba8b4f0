/* Executes a module's body, after finding or founding what the extensions of this runtime version share. */

oph_shared_state *oph_shared;
PyTypeObject *oph_function_type, *oph_generator_type;

static int traverse_module(PyObject *self, visitproc visit, void *arg)
{
    oph_module *module = (oph_module *)self;
    Py_VISIT(module->witness);
    Py_VISIT(module->globals);
    Py_VISIT(module->builtins);
    Py_VISIT(module->assumed_names);
    Py_VISIT(module->assumed_dict);
    Py_VISIT(module->pinned);
    return 0;
}

static void free_module(PyObject *self)
{
    oph_module *module = (oph_module *)self;
    PyObject_GC_UnTrack(self);
    oph_unwatch_module(module);
    oph_release(module->witness);
    oph_release(module->globals);
    oph_release(module->builtins);
    oph_release(module->assumed_names);
    oph_release(module->assumed_dict);
    oph_release(module->pinned);
    PyObject_GC_Del(self);
}

/* It has no `tp_clear`: every cycle through it passes through a dict. */
static PyTypeObject module_type = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "ophid.execution",
    .tp_basicsize = sizeof(oph_module),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_dealloc = free_module,
    .tp_traverse = traverse_module,
};

#define SHARED_STATE_KEY "ophid runtime " OPH_RUNTIME_VERSION

/* Offers this extension's types to the others, unless one has been quicker. Returns the capsule, borrowed. */
static PyObject *found_shared_state(PyObject *registry, PyObject *key)
{
    static oph_shared_state state;
    PyObject *capsule, *winner;
    if (PyType_Ready(state.module_type = &module_type) < 0 || PyType_Ready(state.function_type = &function_type) < 0 ||
        PyType_Ready(&redirected_function_type) < 0 || ready_generator_types(&state) < 0 ||
        ready_async_generator_types(&state) < 0 || oph_find_shortcuts(&state.shortcuts) < 0) {
        return NULL;
    }
    if (!(capsule = PyCapsule_New(&state, SHARED_STATE_KEY, NULL))) return NULL;
    winner = PyDict_SetDefault(registry, key, capsule);
    Py_DECREF(capsule);
    return winner;
}

static int join_interpreter(void)
{
    static PyInterpreterState *home;
    PyInterpreterState *interpreter = PyInterpreterState_Get();
    PyObject *registry = PyInterpreterState_GetDict(interpreter), *key, *capsule;
    if (home && home != interpreter) {
        PyErr_SetString(PyExc_ImportError, "a compiled module can be loaded into only one interpreter of a process");
        return -1;
    }
    if (home) return 0;
    oph_zero = (PyLongObject *)PyLong_FromLong(0);
    if (!registry) {
        PyErr_NoMemory();
        return -1;
    }
    if (prepare_stack_checks() < 0 || !oph_intern(&dunder_name, "__name__") || oph_intern_special_names() < 0) return -1;
    if (!(key = PyUnicode_FromString(SHARED_STATE_KEY))) return -1;
    if (!(capsule = PyDict_GetItemWithError(registry, key))) capsule = found_shared_state(registry, key);
    Py_DECREF(key);
    if (!capsule || !(oph_shared = PyCapsule_GetPointer(capsule, SHARED_STATE_KEY))) return -1;
    oph_share_code(oph_shared);
    oph_function_type = oph_shared->function_type;
    oph_generator_type = oph_shared->generator_type;
    find_breaker(interpreter);
    find_tools(interpreter);
    home = interpreter;
    return 0;
}

/* Where tracebacks and tools look for the source: `__file__` if that is one, else beside it. */
static PyObject *source_path(PyObject *globals, const char *file_name)
{
    PyObject *file = PyDict_GetItemString(globals, "__file__"), *suffix, *path;
    Py_ssize_t length, separator;
    int is_source;
    if (!file || !PyUnicode_Check(file)) return PyUnicode_FromString(file_name);
    length = PyUnicode_GET_LENGTH(file);
    if (!(suffix = PyUnicode_FromString(".py"))) return NULL;
    is_source = PyUnicode_Tailmatch(file, suffix, 0, length, 1) == 1;
    Py_DECREF(suffix);
    if (is_source) return Py_NewRef(file);
    separator = PyUnicode_FindChar(file, '/', 0, length, -1);
#ifdef _WIN32
    separator = Py_MAX(separator, PyUnicode_FindChar(file, '\\', 0, length, -1));
#endif
    if ((path = PyUnicode_Substring(file, 0, separator + 1))) Py_SETREF(path, PyUnicode_FromFormat("%U%s", path, file_name));
    return path;
}

/* Specs are static, so the first execution places them for all. */
static int place_module(oph_spec *body, PyObject *globals, const char *file_name)
{
    PyObject **path;
    if (body->file_name) return 0;
    if (!(path = PyMem_RawMalloc(sizeof *path))) {
        PyErr_NoMemory();
        return -1;
    }
    if (!(*path = source_path(globals, file_name))) {
        PyMem_RawFree(path);
        return -1;
    }
    place_spec(body, 1, path);
    return 0;
}

static oph_module *new_execution(oph_spec *body, PyObject *globals)
{
    PyObject *witness;
    oph_module *module;
    if (!PyDict_GetItemString(globals, "__builtins__") &&
        PyDict_SetItemString(globals, "__builtins__", PyEval_GetBuiltins()) < 0) {
        return NULL;
    }
    if (!(witness = PyFunction_New((PyObject *)body->code, globals))) return NULL;
    if (!(module = (oph_module *)PyType_GenericAlloc(oph_shared->module_type, 0))) {
        Py_DECREF(witness);
        return NULL;
    }
    module->witness = witness;
    module->globals = Py_NewRef(globals);
    module->builtins = Py_NewRef(((PyFunctionObject *)witness)->func_builtins);
    oph_watch_module(module);
    return module;
}

int oph_execute_module(PyObject *object, oph_spec *body, const char *file_name)
{
    PyObject *globals = PyModule_GetDict(object), *result;
    oph_module *module;
    oph_function *function;
    if (!globals || join_interpreter() < 0 || place_module(body, globals, file_name) < 0 || oph_prepare(body) < 0) return -1;
    forget_module_state(object);
    if (!(module = new_execution(body, globals))) return -1;
    function = allocate_function(module, body);
    Py_DECREF(module);
    if (!function) return -1;
    result = oph_run_in_namespace(function, globals);
    Py_DECREF(function);
    Py_XDECREF(result);
    return result ? 0 : -1;
}
