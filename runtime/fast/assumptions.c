/* Checks what a fast body assumes about globals. Each assumption is `kind name detail`, ends in a
   semicolon, and has a place in the body's statics for what was found.

     i  the int `detail`            n  any int of one digit            d  any float
     f  the next of the spec's assumed functions. If the name has another value it finds null, which fails only where it is used
     l  the builtin, or the part of `math`, that is called `detail`      m  the same, as a member of `math`
     g  nothing: it finds the place of the value, or one that holds null a  the same, for a member of `math`

   A number that was found is borrowed from the globals. The other objects are pinned. */

#if OPH_BODIES

static PyObject *oph_nowhere;

static int oph_is_standard_module(PyObject *object, const char *name, size_t length)
{
    PyModuleDef *definition = object && PyModule_CheckExact(object) ? PyModule_GetDef(object) : NULL;
    return definition && strlen(definition->m_name) == length && strncmp(definition->m_name, name, length) == 0;
}

static int oph_is_library_object(PyObject *object, const char *name)
{
    const char *dot = strchr(name, '.');
    if (PyType_CheckExact(object)) {
        PyTypeObject *type = (PyTypeObject *)object;
        return !(type->tp_flags & Py_TPFLAGS_HEAPTYPE) && strcmp(type->tp_name, name) == 0;
    }
    if (!PyCFunction_CheckExact(object)) return oph_is_standard_module(object, name, strlen(name));
    PyCFunctionObject *builtin = (PyCFunctionObject *)object;
    return strcmp(builtin->m_ml->ml_name, dot ? dot + 1 : name) == 0 &&
           oph_is_standard_module(builtin->m_self, dot ? name : "builtins", dot ? (size_t)(dot - name) : 8);
}

static int oph_is_assumed_value(oph_module *module, char kind, const char *detail, oph_spec *callee, PyObject *value)
{
    if (kind == 'f')
        return oph_is_function(value) && ((oph_function *)value)->spec == callee && ((oph_function *)value)->module == module &&
               oph_prepare(callee) == 0;
    if (kind == 'd') return oph_is_float(value);
    if (kind == 'n') return oph_is_compact_int(value);
    if (kind == 'i') {
        PyObject *expected = oph_is_int(value) ? PyLong_FromString(detail, NULL, 10) : NULL;
        int is_equal = expected && PyObject_RichCompareBool(value, expected, Py_EQ) == 1;
        Py_XDECREF(expected);
        return is_equal;
    }
    if (!oph_is_library_object(value, detail)) return 0;
    if (!PyModule_CheckExact(value) || module->assumed_dict == oph_module_dict(value)) return 1;
    /* One module may have been given a second `math`; then the first is the one that counts. */
    if (module->assumed_dict || !oph_watch_dict(oph_module_dict(value))) return 0;
    module->assumed_dict = Py_NewRef(oph_module_dict(value));
    return 1;
}

/* From now on, rebinding the name moves the epoch. */
static int oph_rely_on_name(oph_module *module, PyObject *name)
{
    if (!module->assumed_names && !(module->assumed_names = PySet_New(NULL))) return 0;
    if (PySet_Contains(module->assumed_names, name) == 1) return 1;
    oph_move_epoch(module);
    return PySet_Add(module->assumed_names, name) == 0;
}

/* Keeps an object alive for as long as the module's functions are, so that fast bodies need not count it. */
static int oph_pin(oph_module *module, PyObject *object)
{
    return (module->pinned || (module->pinned = PySet_New(NULL))) && PySet_Add(module->pinned, object) == 0;
}

#if OPH_FAST
static int oph_check_assumption(oph_module *module, char kind, PyObject *name, const char *detail, oph_spec *callee, void **found)
{
    PyObject **place;
    if (kind == 'm' || kind == 'a') {
        if (!module->assumed_dict || !oph_is_namespace(module->assumed_dict)) return 0;
        place = oph_place_of_name(module->assumed_dict, name);
    }
    else place = oph_place_of_global(module, name);
    if (kind == 'g' || kind == 'a') return *found = place ? place : &oph_nowhere, 1;
    PyObject *value = place ? Py_NewRef(*place) : NULL;
    int holds = oph_rely_on_name(module, name) && value && oph_is_assumed_value(module, kind, detail, callee, value) &&
                (strchr("ind", kind) || oph_pin(module, value));
    *found = value;
    Py_XDECREF(value);
    return holds;
}
#else
static int oph_check_assumption(oph_module *module, char kind, PyObject *name, const char *detail, oph_spec *callee, void **found);
#endif

static int oph_check_assumptions(oph_spec *spec, oph_module *module, void **found)
{
    oph_spec *const *callees = spec->assumed_functions;
    for (const char *row = spec->assumptions; *row; row = strchr(row, ';') + 1, found++) {
        const char *gap = strchr(row + 2, ' ');
        char detail[40] = "";
        strncat(detail, gap + 1, Py_MIN(strcspn(gap + 1, ";"), sizeof detail - 1));
        PyObject *name = PyUnicode_FromStringAndSize(row + 2, gap - row - 2);
        oph_spec *callee = *row == 'f' ? *callees++ : NULL;
        int holds = name && PyObject_Hash(name) != -1 && oph_check_assumption(module, *row, name, detail, callee, found);
        Py_XDECREF(name);
        if (holds) continue;
        PyErr_Clear();
        if (*row != 'f') return 0;
        *found = NULL;
    }
    return 1;
}

int oph_learn_builtin(PyObject *object, oph_builtin_site *site, const char *name)
{
    return (uintptr_t)*site == UINTPTR_MAX && oph_is_library_object(object, name) && (*site = Py_NewRef(object), 1);
}

int oph_learn_to_return_second(PyObject *object, oph_builtin_site *site)
{
    PyCodeObject *code = (PyCodeObject *)object;
    int is_plain = code->co_argcount == 2 && code->co_nlocalsplus == 2 && !(code->co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR));
    PyObject *text = is_plain && (uintptr_t)*site == UINTPTR_MAX ? PyCode_GetCode(code) : NULL;
    if (!text) return PyErr_Clear(), 0;
    /* Between the first instruction and the last two lie only the first one's caches. */
    const unsigned char *start = (const unsigned char *)PyBytes_AS_STRING(text), *load = start + oph_size(text) - 4, *next = start + 2;
    while (next < load && !*next) next += 2;
#ifndef LOAD_FAST_BORROW
#define LOAD_FAST_BORROW LOAD_FAST
#endif
    is_plain = next == load && *start == RESUME && (load[0] == LOAD_FAST || load[0] == LOAD_FAST_BORROW) && load[1] == 1 && load[2] == RETURN_VALUE;
    Py_DECREF(text);
    return is_plain && (*site = Py_NewRef(object), 1);
}

#if OPH_FAST
PyObject *oph_learn_global(oph_module *module, oph_global_site *site)
{
    PyObject **place = oph_place_of_global(module, site->name);
    if (!place) return NULL;
    site->value = place;
    site->epoch = oph_epoch(module);
    return oph_global_at(place);
}

/* Whether the assumptions hold now. No error may be set. */
static int oph_recheck_assumptions(oph_function *function)
{
    oph_spec *spec = function->spec;
    if (!spec->assumptions) return 1;
    /* A check moves the epoch the first time that it relies on a name, and must then be repeated. */
    for (int tries = 0; tries < 3 && !oph_assumptions_hold(function, spec); tries++) {
        uint64_t epoch = oph_assumed_epoch(function->module);
        if (spec->refuted_epoch == epoch) break;
        spec->checked_epoch = 0;
        *(oph_can_cache_globals() && oph_check_assumptions(spec, function->module, spec->assumed) ? &spec->checked_epoch : &spec->refuted_epoch) = epoch;
    }
    return oph_assumptions_hold(function, spec);
}
#endif

#endif
