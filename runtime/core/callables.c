/* Sends a call of any object to the code for its kind. The parameters are those of calls.c, and `args[-1]` may be overwritten. */

OPH_INLINE PyObject *oph_end_unknown_call(PyObject *result, oph_frame *f, PyObject *callable, PyObject **args, uint64_t taken)
{
    if (oph_unlikely(!result && !oph_failed(f)))
        PyErr_Format(PyExc_SystemError, "%R returned NULL without setting an exception", callable);
    oph_end_call(result, callable, args, taken);
    /* A call into C may have taken long, or raised a signal. */
    if (result && oph_poll(f) < 0) Py_CLEAR(result);
    return result;
}

static OPH_NOINLINE PyObject *oph_call_unknown(OPH_CALL_PARAMETERS)
{
    oph_push_frames(f);
    oph_repay_loans();
    size_t positional = (size_t)(count - oph_keyword_count(kwnames)) | PY_VECTORCALL_ARGUMENTS_OFFSET;
    vectorcallfunc call = PyType_CheckExact(callable) ? ((PyTypeObject *)callable)->tp_vectorcall : NULL;
    return oph_end_unknown_call((call ? call : PyObject_Vectorcall)(callable, args, positional, kwnames), f, callable, args, taken);
}

/* Calls a compiled function with `self` before the arguments, in place of `callable`. */
static OPH_NOINLINE PyObject *oph_call_with_self(OPH_CALL_PARAMETERS, PyObject *function, PyObject *self)
{
    args[-1] = Py_NewRef(self);
    Py_INCREF(function);
    oph_drop_taken(taken, 0, callable);
    return oph_call_function(f, function, kwnames, args - 1, count + 1, taken >> 2 << 3 | 4 | 1);
}

#define oph_is_bound_function(callable) (PyMethod_Check(callable) && oph_is_function(PyMethod_GET_FUNCTION(callable)))
#define oph_call_bound_function() oph_call_with_self(OPH_CALL_ARGUMENTS, PyMethod_GET_FUNCTION(callable), PyMethod_GET_SELF(callable))

#if OPH_BODIES
#define oph_has_no_call_of_its_own(type) \
    (Py_TYPE(type)->tp_call == PyType_Type.tp_call && (!(type)->tp_vectorcall || (type)->tp_vectorcall == oph_shared->class_vectorcall))

/* Whether calling a class does no more than allocate an instance and run its `__init__`. */
OPH_INLINE int oph_is_called_plainly(PyTypeObject *type)
{
    return type->tp_new == PyBaseObject_Type.tp_new && oph_has_no_call_of_its_own(type) &&
           (type->tp_flags & (Py_TPFLAGS_HEAPTYPE | Py_TPFLAGS_IS_ABSTRACT)) == Py_TPFLAGS_HEAPTYPE;
}

/* The commonest calls of the builtin classes need no more than a look at the argument. */
static OPH_NOINLINE PyObject *oph_call_builtin_class(OPH_CALL_PARAMETERS)
{
    PyTypeObject *type = (PyTypeObject *)callable;
    PyObject *result;
    if (count == 0 && type == &PySuper_Type) oph_push_frames(f), oph_copy_homes_of_caller(f);
    if (count != 1 || kwnames) return oph_call_unknown(OPH_CALL_ARGUMENTS);
    if (type == &PyType_Type) result = Py_NewRef(Py_TYPE(args[0]));
    else if (Py_IS_TYPE(args[0], type) && (type == &PyUnicode_Type || type == &PyLong_Type || type == &PyFloat_Type || type == &PyTuple_Type))
        result = Py_NewRef(args[0]);
    else if (type == &PyUnicode_Type && oph_is_compact_int(args[0])) result = oph_int_text(oph_compact_value(args[0]));
    else if ((type != &PyList_Type && type != &PyTuple_Type) || !oph_is_generator(args[0])) return oph_call_unknown(OPH_CALL_ARGUMENTS);
    else if ((oph_push_frames(f), result = oph_collect(f, args[0])) && type == &PyTuple_Type) result = oph_list_to_tuple(result);
    return oph_end_call(result, callable, args, taken);
}

/* Makes a dataclass or a named tuple without calling it. Returns 0, with nothing done, for any other call. */
#if OPH_FAST
static int oph_make_record(PyTypeObject *type, PyObject **args, Py_ssize_t count, PyObject *kwnames, PyObject **result);
#else
#define oph_make_record(type, args, count, kwnames, result) 0
#endif

/* Steals the result of an `__init__`, and the instance unless that is None. */
static PyObject *oph_check_initialised(PyObject *instance, PyObject *result)
{
    if (result && result != Py_None) PyErr_Format(PyExc_TypeError, "__init__() should return None, not '%.200s'", Py_TYPE(result)->tp_name);
    if (result != Py_None) Py_CLEAR(instance);
    Py_XDECREF(result);
    return instance;
}

#if OPH_FAST
/* The `__new__` of a class, if that is compiled and the metaclass has no say in a call. Borrowed. */
OPH_INLINE PyObject *oph_compiled_new(PyTypeObject *type)
{
    PyObject *member = oph_has_no_call_of_its_own(type) ? oph_special_member(type, OPH_NEW) : NULL;
    PyObject *function = member && Py_IS_TYPE(member, &PyStaticMethod_Type) ? oph_wrapped_function(member) : NULL;
    if (!function || !oph_is_function(function)) return NULL;
    int is_plainly_found = Py_TYPE(type)->tp_getattro == PyType_Type.tp_getattro &&
                           oph_special_member(Py_TYPE(type), OPH_NEW) == oph_special_member(&PyType_Type, OPH_NEW);
    return is_plainly_found ? function : NULL;
}

static OPH_NOINLINE PyObject *oph_call_new_and_init(OPH_CALL_PARAMETERS, PyObject *maker)
{
    args[-1] = callable;
    PyObject *instance = oph_call_function(f, Py_NewRef(maker), kwnames, args - 1, count + 1, 1), *initialiser, *result;
    if (!instance || !PyObject_TypeCheck(instance, (PyTypeObject *)callable) ||
        (Py_TYPE(instance)->tp_init == PyBaseObject_Type.tp_init && Py_TYPE(instance)->tp_new != PyBaseObject_Type.tp_new))
        return oph_end_call(instance, callable, args, taken);
    args[-1] = instance;
    if ((initialiser = oph_special_method(Py_TYPE(instance), OPH_INIT)))
        result = oph_call_function(f, Py_NewRef(initialiser), kwnames, args - 1, count + 1, 1);
    else {
        oph_push_frames(f);
        initialiser = oph_bind_descriptor(oph_special_member(Py_TYPE(instance), OPH_INIT), instance, (PyObject *)Py_TYPE(instance));
        result = initialiser ? oph_call(f, initialiser, kwnames, args, count, 1) : NULL;
    }
    return oph_end_call(oph_check_initialised(instance, result), callable, args, taken);
}
#endif

static OPH_NOINLINE PyObject *oph_call_class(OPH_CALL_PARAMETERS)
{
    PyTypeObject *type = (PyTypeObject *)callable;
    PyObject *initialiser = oph_is_called_plainly(type) ? oph_special_member(type, OPH_INIT) : NULL, *result = NULL;
#if OPH_FAST
    PyObject *maker = type->tp_new != PyBaseObject_Type.tp_new ? oph_compiled_new(type) : NULL;
    if (maker) return oph_call_new_and_init(OPH_CALL_ARGUMENTS, maker);
#endif
    int is_interpreted = initialiser && PyFunction_Check(initialiser);
    if (!initialiser || !oph_is_function(initialiser)) oph_push_frames(f);
    if ((is_interpreted || PyType_FastSubclass(type, Py_TPFLAGS_TUPLE_SUBCLASS)) && oph_make_record(type, args, count, kwnames, &result))
        return oph_end_unknown_call(result, f, callable, args, taken);
    if (!initialiser || !(is_interpreted || oph_is_function(initialiser))) return oph_call_unknown(OPH_CALL_ARGUMENTS);
    Py_INCREF(initialiser);
    PyObject *instance = args[-1] = oph_blank_instance(type);
    if (instance && oph_is_function(initialiser)) result = oph_call_function(f, initialiser, kwnames, args - 1, count + 1, 0);
    else if (instance) result = PyObject_Vectorcall(initialiser, args - 1, (size_t)(count + 1 - oph_keyword_count(kwnames)), kwnames);
    Py_DECREF(initialiser);
    return oph_end_call(oph_check_initialised(instance, result), callable, args, taken);
}

#if OPH_FAST
/* The `tp_vectorcall` of a class with a compiled `__init__`, which spares other code a tuple and a dict for each instance.
   It removes itself once the class is no longer called plainly. */
static PyObject *oph_class_vectorcall(PyObject *class, PyObject *const *args, size_t flags, PyObject *kwnames)
{
    PyTypeObject *type = (PyTypeObject *)class;
    PyObject *initialiser = oph_is_called_plainly(type) ? oph_special_method(type, OPH_INIT) : NULL, *result = NULL;
    Py_ssize_t count = PyVectorcall_NARGS(flags) + oph_keyword_count(kwnames);
    if (!initialiser) return type->tp_vectorcall = NULL, PyObject_Vectorcall(class, args, flags, kwnames);
    PyObject *few[16], **all = count < 16 ? few : PyMem_New(PyObject *, (size_t)count + 1);
    if (!all) return PyErr_NoMemory();
    OPH_ROOT_FRAME(root);
    for (Py_ssize_t i = 0; i < count; i++) {
        all[i + 1] = args[i];
        OPH_KEEP_LOOP();
    }
    Py_INCREF(initialiser);
    PyObject *instance = all[0] = oph_blank_instance(type);
    if (instance) result = oph_call_function(&root, initialiser, kwnames, all, count + 1, 0);
    oph_decref(initialiser);
    if (all != few) PyMem_Free(all);
    return oph_check_initialised(instance, result);
}

/* For what a class statement has made. */
static void oph_ease_construction(PyObject *made)
{
    PyTypeObject *type = (PyTypeObject *)made;
    if (PyType_Check(made) && !(type->tp_flags & Py_TPFLAGS_IMMUTABLETYPE) && oph_is_called_plainly(type) && oph_special_method(type, OPH_INIT))
        type->tp_vectorcall = oph_shared->class_vectorcall;
}
#endif

/* Calls a function written in C without the layers in between. Returns 0 if it is not that simple.
   `count` leaves out the keyword arguments. */
OPH_INLINE int oph_call_directly(PyMethodDef *method, PyObject *self, PyTypeObject *owner, PyObject **args, Py_ssize_t count,
                                 PyObject *kwnames, PyObject **result)
{
    typedef PyObject *(*positional)(PyObject *, PyObject *const *, Py_ssize_t);
    typedef PyObject *(*with_keywords)(PyObject *, PyObject *const *, Py_ssize_t, PyObject *);
    typedef PyObject *(*with_class)(PyObject *, PyTypeObject *, PyObject *const *, Py_ssize_t, PyObject *);
    void (*code)(void) = (void (*)(void))method->ml_meth;
    oph_repay_loans();
    int convention = method->ml_flags & ~(METH_COEXIST | METH_CLASS);
    if (convention == METH_O && count == 1 && !kwnames) *result = method->ml_meth(self, args[0]);
    else if (convention == METH_FASTCALL && !kwnames) *result = ((positional)code)(self, args, count);
    else if (convention == (METH_FASTCALL | METH_KEYWORDS)) *result = ((with_keywords)code)(self, args, count, kwnames);
    else if (convention == METH_NOARGS && count == 0 && !kwnames) *result = method->ml_meth(self, NULL);
    else if (convention == (METH_METHOD | METH_FASTCALL | METH_KEYWORDS) && owner) *result = ((with_class)code)(self, owner, args, count, kwnames);
    else return 0;
    return 1;
}

#if OPH_FAST
/* Whether `object.__new__` would only allocate an instance of its argument. Only a plain class has a pool. */
static int oph_is_plainly_made(PyObject *object)
{
    PyTypeObject *type = (PyTypeObject *)object;
    if (!PyType_Check(object) || (type->tp_flags & (Py_TPFLAGS_HEAPTYPE | Py_TPFLAGS_IS_ABSTRACT)) != Py_TPFLAGS_HEAPTYPE || !type->tp_new) return 0;
    if (!oph_pool_of(type)->spares.first) oph_open_pool(type);
    return type->tp_version_tag && oph_pool_of(type)->version == type->tp_version_tag;
}
#endif

static OPH_NOINLINE PyObject *oph_call_any_builtin(OPH_CALL_PARAMETERS)
{
    PyCFunctionObject *builtin = (PyCFunctionObject *)callable;
    PyTypeObject *owner = PyCFunction_CheckExact(callable) ? NULL : ((PyCMethodObject *)callable)->mm_class;
    PyObject *result = NULL;
    int shortcut = oph_shortcut_of(builtin->m_ml);
#if OPH_FAST
    if (builtin->m_self == (PyObject *)&PyBaseObject_Type && count == 1 && !kwnames && callable == oph_special_member(&PyBaseObject_Type, OPH_NEW) &&
        oph_is_plainly_made(args[0]))
        return oph_end_call(oph_blank_instance((PyTypeObject *)args[0]), callable, args, taken);
#endif
    if (owner) oph_notice_builtin_class(owner);
    oph_push_frames(f);
    if (!(shortcut && oph_take_shortcut(f, shortcut, callable, args, count, kwnames, &result)) &&
        !oph_call_directly(builtin->m_ml, builtin->m_self, owner, args, count - oph_keyword_count(kwnames), kwnames, &result))
        return oph_call_unknown(OPH_CALL_ARGUMENTS);
    return oph_end_unknown_call(result, f, callable, args, taken);
}

static OPH_NOINLINE PyObject *oph_call_builtin_quickly(OPH_CALL_PARAMETERS)
{
    PyObject *result = NULL;
    if (kwnames || !oph_call_quickly(f, ((PyCFunctionObject *)callable)->m_ml, ((PyCFunctionObject *)callable)->m_self, args, count, &result))
        return oph_call_any_builtin(OPH_CALL_ARGUMENTS);
    return oph_end_call(result, callable, args, taken);
}

OPH_INLINE PyObject *oph_call_builtin(OPH_CALL_PARAMETERS)
{
    return oph_has_quick_call(((PyCFunctionObject *)callable)->m_ml) ? oph_call_builtin_quickly(OPH_CALL_ARGUMENTS) : oph_call_any_builtin(OPH_CALL_ARGUMENTS);
}

static OPH_NOINLINE PyObject *oph_call_any_builtin_method(OPH_CALL_PARAMETERS)
{
    PyMethodDef *method = ((PyMethodDescrObject *)callable)->d_method;
    PyTypeObject *owner = PyDescr_TYPE(callable);
    PyObject *result = NULL;
    Py_ssize_t positional = count - oph_keyword_count(kwnames);
    int shortcut = oph_shortcut_of_method(method);
    oph_notice_builtin_class(owner);
    oph_push_frames(f);
    if (positional == 0 || !PyObject_TypeCheck(args[0], owner) ||
        !((shortcut && oph_take_shortcut(f, shortcut, callable, args, count, kwnames, &result)) ||
          oph_call_directly(method, args[0], owner, args + 1, positional - 1, kwnames, &result)))
        return oph_call_unknown(OPH_CALL_ARGUMENTS);
    return oph_end_unknown_call(result, f, callable, args, taken);
}

static OPH_NOINLINE PyObject *oph_call_builtin_method_quickly(OPH_CALL_PARAMETERS)
{
    PyObject *result = NULL;
    if (kwnames || !count || !oph_call_quickly(f, ((PyMethodDescrObject *)callable)->d_method, args[0], args + 1, count - 1, &result))
        return oph_call_any_builtin_method(OPH_CALL_ARGUMENTS);
    return oph_end_call(result, callable, args, taken);
}

OPH_INLINE PyObject *oph_call_builtin_method(OPH_CALL_PARAMETERS)
{
    return oph_has_quick_call(((PyMethodDescrObject *)callable)->d_method) ? oph_call_builtin_method_quickly(OPH_CALL_ARGUMENTS)
                                                                           : oph_call_any_builtin_method(OPH_CALL_ARGUMENTS);
}

static OPH_NOINLINE PyObject *oph_call_other(OPH_CALL_PARAMETERS)
{
    PyObject *function;
    if (oph_is_bound_function(callable)) return oph_call_bound_function();
#if OPH_FAST
    if (PyFunction_Check(callable)) {
        PyObject *result = kwnames ? OPH_DECLINED : oph_call_interpreted_quickly(f, callable, args, count);
        return result == OPH_DECLINED ? oph_call_unknown(OPH_CALL_ARGUMENTS) : oph_end_call(result, callable, args, taken);
    }
#endif
    /* `super().__init__()` often ends at `object`, which has nothing to do. */
    if (Py_IS_TYPE(callable, &PyWrapperDescr_Type) && count == 1 && !kwnames && PyDescr_TYPE(callable) == &PyBaseObject_Type &&
        ((PyWrapperDescrObject *)callable)->d_base->offset == offsetof(PyTypeObject, tp_init))
        return oph_end_call(Py_NewRef(Py_None), callable, args, taken);
    if (PyCMethod_CheckExact(callable)) return oph_call_builtin(OPH_CALL_ARGUMENTS);
    /* A class that has a way of its own to be called keeps it, on 3.11, even when it is given a `__call__`. */
    if (!PyType_HasFeature(Py_TYPE(callable), Py_TPFLAGS_HAVE_VECTORCALL) && (function = oph_special_method(Py_TYPE(callable), OPH_CALL)))
        return oph_call_with_self(OPH_CALL_ARGUMENTS, function, callable);
    return oph_call_unknown(OPH_CALL_ARGUMENTS);
}
#endif

OPH_INLINE PyObject *oph_dispatch(OPH_CALL_PARAMETERS)
{
    if (oph_is_function(callable)) return oph_call_function(OPH_CALL_ARGUMENTS);
#if OPH_BODIES
    if (PyCFunction_CheckExact(callable)) return oph_call_builtin(OPH_CALL_ARGUMENTS);
    if (Py_IS_TYPE(callable, &PyMethodDescr_Type)) return oph_call_builtin_method(OPH_CALL_ARGUMENTS);
    if (!PyType_Check(callable)) return oph_call_other(OPH_CALL_ARGUMENTS);
    return ((PyTypeObject *)callable)->tp_flags & Py_TPFLAGS_HEAPTYPE ? oph_call_class(OPH_CALL_ARGUMENTS) : oph_call_builtin_class(OPH_CALL_ARGUMENTS);
#else
    return oph_is_bound_function(callable) ? oph_call_bound_function() : oph_call_unknown(OPH_CALL_ARGUMENTS);
#endif
}

OPH_NOINLINE PyObject *oph_call(oph_frame *f, PyObject *callable, PyObject *kwnames, PyObject **argv, Py_ssize_t count, unsigned taken)
{
    return oph_dispatch(f, callable, kwnames, argv, count, taken);
}

PyObject *oph_call_method(oph_frame *f, PyObject *callable, PyObject *kwnames, PyObject **argv, Py_ssize_t count, unsigned taken)
{
    if (argv[0]) return oph_dispatch(f, callable, kwnames, argv, count, taken);
    return oph_call(f, callable, kwnames, argv + 1, count - 1, (taken & 1) | (taken >> 3 << 2));
}
