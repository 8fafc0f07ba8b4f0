/* Calls, from compiled code and into it. In `taken`, bit `i` hands over `args[i]`. */

/* A frame for `spec` on the C stack. */
#define OPH_FRAME_FOR(name, spec) oph_frame name[2 + ((spec)->slot_count + (spec)->word_count) * sizeof(uint64_t) / sizeof(oph_frame)]

/* Runs a generic body in a frame whose parameters are set. */
OPH_INLINE PyObject *oph_run_frame(oph_frame *f, PyThreadState *ts, oph_function *function, int parameter_count, PyObject *names)
{
    oph_spec *spec = function->spec;
    oph_open_frame(f, ts, function, spec, spec->statics->lines);
    if (names) f->py.f_locals = Py_NewRef(names);
    oph_start_locals(f, spec, parameter_count);
    oph_link_frame(f, ts);
    PyObject *result = oph_unlikely(oph_entry_is_slow(ts, f)) && oph_enter_slowly(ts) < 0 ? NULL : spec->body(f);
    if (oph_unlikely(!result)) oph_note_error(f);
    oph_unlink_frame(f, ts);
    oph_close_frame(f, spec->slot_count);
    return result;
}

/* Steals the parameters. */
static PyObject *oph_run_generic(PyThreadState *ts, oph_function *function, PyObject **parameters)
{
    int count = oph_parameter_count(function->spec);
    OPH_FRAME_FOR(frame, function->spec);
    for (int i = 0; i < count; i++) oph_slots(frame)[i] = (oph_slot)parameters[i];
    return oph_run_frame(frame, ts, function, count, NULL);
}

#if OPH_FAST
/* A fast body borrows its arguments, so it cannot be the one to end the life of a parameter that it rebinds. */
OPH_INLINE int oph_prefers_native(oph_spec *spec, PyObject *const *parameters, unsigned owned)
{
    if (!spec->native_arity) return 0;
    for (owned &= spec->rebound; oph_unlikely(owned); owned >>= 1, parameters++)
        if ((owned & 1) && Py_REFCNT(*parameters) == 1 && PyObject_IS_GC(*parameters)) return 0;
    return oph_has_credit(spec);
}

/* Calls the native entry of a prepared function with an object for each parameter. */
static PyObject *oph_run_native(PyThreadState *ts, oph_function *function, PyObject *const *parameters, unsigned owned)
{
#define W(index) oph_object_word(parameters[index])
    oph_native entry = function->spec->native;
    oph_word result;
    switch (function->spec->native_arity - 1) {
    case 0: result = oph_native_0(entry, function); break;
    case 1: result = oph_native_1(entry, function, W(0)); break;
    case 2: result = oph_native_2(entry, function, W(0), W(1)); break;
    case 3: result = oph_native_3(entry, function, W(0), W(1), W(2)); break;
    case 4: result = oph_native_4(entry, function, W(0), W(1), W(2), W(3)); break;
    case 5: result = oph_native_5(entry, function, W(0), W(1), W(2), W(3), W(4)); break;
    case 6: result = oph_native_6(entry, function, W(0), W(1), W(2), W(3), W(4), W(5)); break;
    case 7: result = oph_native_7(entry, function, W(0), W(1), W(2), W(3), W(4), W(5), W(6)); break;
    default: result = oph_native_8(entry, function, W(0), W(1), W(2), W(3), W(4), W(5), W(6), W(7));
    }
#undef W
    PyObject *object = oph_take_word(result);
    oph_drop_all_taken(parameters, owned);
    return object;
}
#else
#define oph_prefers_native(spec, parameters, owned) 0
#define oph_run_native(ts, function, parameters, owned) NULL
#endif

/* Any call of a compiled function: keywords, defaults, stars, generators, and the first call of all. */
static OPH_NOINLINE PyObject *oph_bind_and_call(PyThreadState *ts, oph_function *function, PyObject *const *args,
                                                Py_ssize_t count, PyObject *kwnames, unsigned taken)
{
    oph_spec *spec = function->spec;
    int parameter_count = oph_parameter_count(spec);
    PyObject *parameters[parameter_count + 1];
    int is_bound = oph_prepare(spec) == 0 && oph_bind_arguments(function, args, count, kwnames, parameters) == 0;
    oph_drop_all_taken(args, taken);
    if (!is_bound) return NULL;
    if (spec->kind > OPH_PLAIN) return oph_new_generator(function, parameters);
    unsigned all = (1u << (parameter_count & 31)) - 1;
    (void)all;
    if (oph_prefers_native(spec, parameters, all)) return oph_run_native(ts, function, parameters, all);
    return oph_run_generic(ts, function, parameters);
}

static OPH_NOINLINE PyObject *oph_run_positional(PyThreadState *ts, oph_function *function, PyObject *const *args,
                                                 Py_ssize_t count, unsigned taken)
{
    oph_spec *spec = function->spec;
    OPH_FRAME_FOR(frame, spec);
    for (Py_ssize_t i = 0; i < count; i++, taken >>= 1) oph_slots(frame)[i] = (oph_slot)(taken & 1 ? args[i] : Py_NewRef(args[i]));
    return oph_run_frame(frame, ts, function, (int)count, NULL);
}

static PyObject *oph_call_function(PyThreadState *ts, oph_function *function, PyObject *const *args, Py_ssize_t count,
                                   PyObject *kwnames, unsigned taken)
{
    oph_spec *spec = function->spec;
    if (count != spec->positional || kwnames || !spec->code || spec->kind != OPH_PLAIN ||
        (spec->keyword_only | spec->star | spec->double_star))
        return oph_bind_and_call(ts, function, args, count, kwnames, taken);
    if (oph_prefers_native(spec, args, taken)) return oph_run_native(ts, function, args, taken);
    return oph_run_positional(ts, function, args, count, taken);
}

PyObject *oph_function_vectorcall(PyObject *function, PyObject *const *args, size_t count, PyObject *kwnames)
{
    /* The caller's reference may be borrowed from something that the call changes. */
    Py_INCREF(function);
    PyObject *result = oph_call_function(oph_thread_state(), (oph_function *)function, args, PyVectorcall_NARGS(count), kwnames, 0);
    Py_DECREF(function);
    return result;
}

PyObject *oph_run_in_namespace(oph_function *function, PyObject *names)
{
    if (oph_prepare(function->spec) < 0) return NULL;
    OPH_FRAME_FOR(frame, function->spec);
    return oph_run_frame(frame, oph_thread_state(), function, 0, names);
}

#if OPH_FAST
static PyObject *oph_call_getter(PyThreadState *ts, PyObject *getter, PyObject *object)
{
    Py_INCREF(getter);
    PyObject *value = oph_is_function(getter) ? oph_call_function(ts, (oph_function *)getter, &object, 1, NULL, 0)
                                              : PyObject_CallOneArg(getter, object);
    Py_DECREF(getter);
    return value;
}

/* Whether calling a class does no more than allocate an instance and run its `__init__`. */
OPH_INLINE int oph_is_called_plainly(PyTypeObject *type)
{
    return type->tp_new == PyBaseObject_Type.tp_new && Py_TYPE(type)->tp_call == PyType_Type.tp_call && !type->tp_vectorcall &&
           (type->tp_flags & (Py_TPFLAGS_HEAPTYPE | Py_TPFLAGS_IS_ABSTRACT)) == Py_TPFLAGS_HEAPTYPE;
}

/* The compiled `__init__` of a class that calling does nothing else to; borrowed, and null for any other. */
static oph_function *oph_plain_initialiser(PyTypeObject *type)
{
    static PyObject *name;
    if (!oph_is_called_plainly(type)) return NULL;
    if (!name && !oph_intern(&name, "__init__")) return PyErr_Clear(), NULL;
    PyObject *found = oph_know_attribute(type, name)->found;
    return found && oph_is_function(found) ? (oph_function *)found : NULL;
}

static PyObject *oph_blank_instance(PyTypeObject *type)
{
    static PyObject *no_arguments;
    if (!no_arguments && !(no_arguments = PyTuple_New(0))) return NULL;
    return PyBaseObject_Type.tp_new(type, no_arguments, NULL);
}

/* `args[-1]` may be overwritten. */
static OPH_NOINLINE PyObject *oph_construct(PyThreadState *ts, PyTypeObject *type, oph_function *initialiser,
                                            PyObject **args, Py_ssize_t count, PyObject *kwnames, unsigned taken)
{
    Py_INCREF(initialiser);
    PyObject *result = NULL, *instance = args[-1] = oph_blank_instance(type);
    if (instance) result = oph_call_function(ts, initialiser, args - 1, count + 1, kwnames, 0);
    Py_DECREF(initialiser);
    if (result && result != Py_None)
        PyErr_Format(PyExc_TypeError, "__init__() should return None, not '%.200s'", Py_TYPE(result)->tp_name);
    if (result != Py_None) Py_CLEAR(instance);
    Py_XDECREF(result);
    oph_drop_all_taken(args, taken);
    return instance;
}

/* Calls a function written in C without the layers in between. Returns 0 if it is not that simple. */
OPH_INLINE int oph_call_directly(PyMethodDef *method, PyObject *self, PyObject **args, Py_ssize_t count, PyObject *kwnames,
                                 PyObject **result)
{
    typedef PyObject *(*positional)(PyObject *, PyObject *const *, Py_ssize_t);
    typedef PyObject *(*with_keywords)(PyObject *, PyObject *const *, Py_ssize_t, PyObject *);
    int convention = method->ml_flags & ~(METH_COEXIST | METH_CLASS);
    if (convention == (METH_FASTCALL | METH_KEYWORDS))
        *result = ((with_keywords)(void (*)(void))method->ml_meth)(self, args, count, kwnames);
    else if (kwnames) return 0;
    else if (convention == METH_FASTCALL) *result = ((positional)(void (*)(void))method->ml_meth)(self, args, count);
    else if (convention == METH_O && count == 1) *result = method->ml_meth(self, args[0]);
    else if (convention == METH_NOARGS && count == 0) *result = method->ml_meth(self, NULL);
    else return 0;
    return 1;
}
#endif

/* `count` includes the keyword arguments, and `args[-1]` may be overwritten. */
OPH_INLINE PyObject *oph_dispatch(PyThreadState *ts, PyObject *callable, PyObject *kwnames, PyObject **args,
                                  Py_ssize_t count, unsigned taken)
{
    PyObject *result = NULL;
    int is_done = 0;
    if (kwnames) count -= PyTuple_GET_SIZE(kwnames);
    if (oph_is_function(callable)) return oph_call_function(ts, (oph_function *)callable, args, count, kwnames, taken);
#if OPH_FAST
    if (PyCFunction_CheckExact(callable)) {
        PyCFunctionObject *builtin = (PyCFunctionObject *)callable;
        is_done = oph_call_directly(builtin->m_ml, builtin->m_self, args, count, kwnames, &result);
    }
    else if (Py_IS_TYPE(callable, &PyMethodDescr_Type)) {
        is_done = count > 0 && Py_IS_TYPE(args[0], PyDescr_TYPE(callable)) &&
                  oph_call_directly(((PyMethodDescrObject *)callable)->d_method, args[0], args + 1, count - 1, kwnames, &result);
    }
    else if (PyType_Check(callable)) {
        oph_function *initialiser = oph_plain_initialiser((PyTypeObject *)callable);
        if (initialiser) return oph_construct(ts, (PyTypeObject *)callable, initialiser, args, count, kwnames, taken);
    }
    else if (PyMethod_Check(callable) && oph_is_function(PyMethod_GET_FUNCTION(callable))) {
        args[-1] = PyMethod_GET_SELF(callable);
        return oph_call_function(ts, (oph_function *)PyMethod_GET_FUNCTION(callable), args - 1, count + 1, kwnames, taken << 1);
    }
#endif
    if (!is_done) result = PyObject_Vectorcall(callable, args, (size_t)count | PY_VECTORCALL_ARGUMENTS_OFFSET, kwnames);
    else if (oph_unlikely(!result && !oph_error_is_set(ts)))
        PyErr_Format(PyExc_SystemError, "%R returned NULL without setting an exception", callable);
    oph_drop_all_taken(args, taken);
    /* A call into C may have taken long, or raised a signal. */
    if (result && oph_unlikely(oph_interrupted(ts)) && oph_poll_slowly(ts) < 0) Py_CLEAR(result);
    return result;
}

PyObject *oph_call(oph_frame *f, PyObject *callable, PyObject *kwnames, PyObject **argv, Py_ssize_t count, unsigned taken)
{
    PyObject *result = oph_dispatch(f->ts, callable, kwnames, argv, count, taken >> 2);
    oph_drop_taken(taken, 0, callable);
    oph_drop_taken(taken, 1, kwnames);
    return result;
}

PyObject *oph_call_method(oph_frame *f, PyObject *callable, PyObject *kwnames, PyObject **argv, Py_ssize_t count,
                          unsigned taken)
{
    if (argv[0]) return oph_call(f, callable, kwnames, argv, count, taken);
    return oph_call(f, callable, kwnames, argv + 1, count - 1, (taken & 3) | (taken >> 3 << 2));
}
