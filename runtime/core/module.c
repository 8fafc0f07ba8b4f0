/* Executes a module's body, after finding or founding what the extensions of this runtime version share. */

oph_shared_state *oph_shared;
PyTypeObject *oph_function_type, *oph_generator_type;

static int traverse_module(PyObject *self, visitproc visit, void *arg)
{
    oph_module *module = (oph_module *)self;
    Py_VISIT(module->placeholder_function);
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
    oph_release(module->placeholder_function);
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

/* Extensions that were built against other headers may disagree on the size of a frame. */
#define SHARED_STATE_KEY SHARED_STATE_PREFIX OPH_RUNTIME_VERSION " for " PY_VERSION

/* Offers this extension's types to the others, unless one has been quicker. Returns the capsule, borrowed. */
static PyObject *found_shared_state(PyObject *registry, PyObject *key)
{
    static oph_shared_state state;
    PyObject *capsule, *winner;
#if OPH_THREADED
    state.thread_ledger = oph_own_ledger;
#endif
#if OPH_FAST
    state.class_vectorcall = oph_class_vectorcall;
#endif
    state.spares.youngest = oph_find_youngest();
    if (PyType_Ready(state.module_type = &module_type) < 0 || ready_pretender(state.function_type = &function_type, &PyFunction_Type) < 0 ||
        ready_pretender(&redirected_function_type, &PyFunction_Type) < 0 || ready_generator_types(&state) < 0 ||
        ready_async_generator_types(&state) < 0 || oph_find_shortcuts(&state.shortcuts) < 0 ||
        !(state.miss = PyObject_CallNoArgs((PyObject *)&PyBaseObject_Type)) || !(state.code_mark = new_code_mark())) {
        return NULL;
    }
    oph_make_lasting(&state.miss);
    if (!(capsule = PyCapsule_New(&state, SHARED_STATE_KEY, NULL))) return NULL;
    winner = PyDict_SetDefault(registry, key, capsule);
    if (winner == capsule && (oph_shared = &state, replace_frame_getters()) < 0) winner = NULL;
    Py_DECREF(capsule);
    return winner;
}

typedef enum {
    INTERPRETER_ERROR = -1,
    /* The one to which the static variables of this extension belong. */
    OWN_INTERPRETER,
    /* A subinterpreter, or one that was started after `Py_Finalize`. */
    OTHER_INTERPRETER,
    /* One whose structs are not as the runtime expects. */
    UNKNOWN_INTERPRETER
} interpreter_kind;

#define unknown_interpreter() (PyErr_Occurred() ? INTERPRETER_ERROR : UNKNOWN_INTERPRETER)

/* Fills in this extension's static variables. `capsule` is the shared state, or null if there is none yet. */
static interpreter_kind settle_in(PyInterpreterState *interpreter, PyObject *registry, PyObject *capsule)
{
    PyObject *key;
    oph_zero = (PyLongObject *)PyLong_FromLong(0);
    if (!knows_declared_layouts() || (!capsule && !knows_private_layouts())) return unknown_interpreter();
    if (prepare_stack_checks() < 0 || !oph_intern(&dunder_name, "__name__") || oph_intern_special_names() < 0) return INTERPRETER_ERROR;
#if OPH_THREADED
    if (!oph_intern(&oph_getattribute_name, "__getattribute__")) return INTERPRETER_ERROR;
#endif
    if (!capsule && (key = PyUnicode_FromString(SHARED_STATE_KEY))) {
        capsule = found_shared_state(registry, key);
        Py_DECREF(key);
    }
    if (!capsule || !(oph_shared = PyCapsule_GetPointer(capsule, SHARED_STATE_KEY))) return INTERPRETER_ERROR;
    oph_function_type = oph_shared->function_type;
    oph_generator_type = oph_shared->generator_type;
    oph_find_allocator();
    oph_add_quick_builtins();
    find_breaker(interpreter);
    return OWN_INTERPRETER;
}

static interpreter_kind join_interpreter(int is_traced)
{
    PyInterpreterState *interpreter = PyInterpreterState_Get();
    PyObject *registry = PyInterpreterState_GetDict(interpreter), *capsule;
    interpreter_kind kind = OWN_INTERPRETER;
    if (interpreter != PyInterpreterState_Main()) return OTHER_INTERPRETER;
    if (!registry) return PyErr_NoMemory(), INTERPRETER_ERROR;
    capsule = PyDict_GetItemString(registry, SHARED_STATE_KEY);
    /* A restarted interpreter may have the address of the one before, but has a new registry. */
    if (!oph_function_type) kind = settle_in(interpreter, registry, capsule);
    else if (!capsule || PyCapsule_GetPointer(capsule, SHARED_STATE_KEY) != oph_shared) kind = OTHER_INTERPRETER;
    return kind == OWN_INTERPRETER && is_traced && !find_tool_tables(&oph_shared->tools) ? unknown_interpreter() : kind;
}

static oph_module *new_execution(oph_spec *body, PyObject *globals)
{
    PyObject *placeholder_function;
    oph_module *module;
    if (!PyDict_GetItemString(globals, "__builtins__") &&
        PyDict_SetItemString(globals, "__builtins__", PyEval_GetBuiltins()) < 0) {
        return NULL;
    }
    if (!(placeholder_function = PyFunction_New((PyObject *)body->code, globals))) return NULL;
    if (!(module = (oph_module *)PyType_GenericAlloc(oph_shared->module_type, 0))) {
        Py_DECREF(placeholder_function);
        return NULL;
    }
    module->placeholder_function = placeholder_function;
    module->globals = Py_NewRef(globals);
    module->builtins = Py_NewRef(((PyFunctionObject *)placeholder_function)->func_builtins);
    oph_watch_module(module);
    return module;
}

/* Runs the compiled body in the dict of `object`. Specs are static, so the first execution places them for all. */
static int execute_body(PyObject *object, oph_source *source, PyObject *path, int was_found)
{
    PyObject *globals = PyModule_GetDict(object), *result;
    oph_spec *body = source->body;
    oph_module *module;
    oph_function *function;
    if (!source->path) {
        if (!(source->constants = PyDict_New())) return -1;
        source->path = Py_NewRef(path);
        source->was_found = was_found;
        source->is_script = PyDict_GetItemString(globals, "__spec__") == Py_None;
        place_spec(body, 1, source);
    }
    if (oph_prepare(body) < 0) return -1;
    if (!(module = new_execution(body, globals))) return -1;
    function = allocate_function(module, body);
    Py_DECREF(module);
    if (!function) return -1;
    result = oph_run_in_namespace(function, globals);
    Py_DECREF(function);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

int oph_execute_module(PyObject *module, oph_spec *body, const char *file_name)
{
    oph_source *source = body->source ? body->source : PyMem_RawCalloc(1, sizeof *source);
    PyObject *path = source ? PyUnicode_FromString(file_name) : PyErr_NoMemory();
    int status;
    if (!path) return -1;
    source->body = body;
    status = execute_body(module, source, path, 0);
    Py_DECREF(path);
    return status;
}

PyObject *oph_function_of_module(PyObject *object, oph_spec *body, oph_spec *spec, PyObject *closure)
{
    PyObject *globals = PyModule_GetDict(object);
    oph_module *module = globals ? new_execution(body, globals) : NULL;
    oph_function *function = module ? allocate_function(module, spec) : NULL;
    Py_XDECREF(module);
    if (function && PyTuple_GET_SIZE(closure)) function->closure = Py_NewRef(closure);
    return (PyObject *)function;
}
