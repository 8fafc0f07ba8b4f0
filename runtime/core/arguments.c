/* Binds the arguments of a call to a function's parameters, with the interpreter's errors in its order. */

/* Raises TypeError with the function's name before `format`. Returns -1. */
static OPH_COLD int refuse_call(oph_function *function, const char *format, ...)
{
    PyObject *complaint, *name;
    va_list values;
    va_start(values, format);
    complaint = PyUnicode_FromFormatV(format, values);
    va_end(values);
    if (complaint && (name = function_qualname(function))) {
        PyErr_Format(PyExc_TypeError, "%U() %U", name, complaint);
        Py_DECREF(name);
    }
    Py_XDECREF(complaint);
    return -1;
}

#define plural_ending(count) ((count) == 1 ? "" : "s")

static OPH_COLD int refuse_surplus(oph_function *function, Py_ssize_t given, PyObject **parameters)
{
    const oph_spec *spec = function->spec;
    PyObject *defaults = function->defaults;
    Py_ssize_t optional = defaults ? PyTuple_GET_SIZE(defaults) : 0;
    int keywords = 0;
    char takes[80], besides[96] = "";
    for (int i = 0; i < spec->keyword_only; i++) keywords += parameters[spec->positional + i] != NULL;
    if (optional) {
        PyOS_snprintf(takes, sizeof takes, "from %d to %d positional arguments", spec->positional - (int)optional, spec->positional);
    } else {
        PyOS_snprintf(takes, sizeof takes, "%d positional argument%s", spec->positional, plural_ending(spec->positional));
    }
    if (keywords) {
        PyOS_snprintf(besides, sizeof besides, " positional argument%s (and %d keyword-only argument%s)",
                      plural_ending(given), keywords, plural_ending(keywords));
    }
    return refuse_call(function, "takes %s but %zd%s %s given", takes, given, besides,
                       given == 1 && !keywords ? "was" : "were");
}

/* Names the empty parameters from `start` to `end`. */
static OPH_COLD int refuse_missing(oph_function *function, const char *kind, PyObject **parameters, Py_ssize_t start,
                                   Py_ssize_t end)
{
    PyObject *list = PyUnicode_New(0, 0);
    int count = 0, listed = 0;
    for (Py_ssize_t i = start; i < end; i++) count += !parameters[i];
    for (Py_ssize_t i = start; list && i < end; i++) {
        const char *joint;
        if (parameters[i]) continue;
        joint = ++listed == 1 ? "" : listed < count ? ", " : count == 2 ? " and " : ", and ";
        Py_SETREF(list, PyUnicode_FromFormat("%U%s%R", list, joint, oph_local_name(function->spec->code, i)));
    }
    if (list) refuse_call(function, "missing %d required %s argument%s: %U", count, kind, plural_ending(count), list);
    Py_XDECREF(list);
    return -1;
}

/* The parameter that `keyword` may be a misspelling of, or null with no error. */
static PyObject *suggest_keyword(const oph_spec *spec, PyObject *keyword)
{
    PyObject *module = OPH_PYTHON(13) ? PyImport_ImportModule("_suggestions") : NULL;
    PyObject *names = module ? PyList_New(0) : NULL, *suggestion = NULL;
    for (int i = spec->positional_only; names && i < spec->positional + spec->keyword_only; i++) {
        if (PyList_Append(names, oph_local_name(spec->code, i)) < 0) Py_CLEAR(names);
    }
    if (names) suggestion = PyObject_CallMethod(module, "_generate_suggestions", "OO", names, keyword);
    PyErr_Clear();
    Py_XDECREF(module);
    Py_XDECREF(names);
    if (suggestion == Py_None) Py_CLEAR(suggestion);
    return suggestion;
}

static OPH_COLD int refuse_keyword(oph_function *function, PyObject *keyword, PyObject *kwnames)
{
    PyObject *misplaced = PyUnicode_New(0, 0), *suggestion;
    for (int i = 0; misplaced && i < function->spec->positional_only; i++) {
        PyObject *name = oph_local_name(function->spec->code, i);
        const char *joint = PyUnicode_GET_LENGTH(misplaced) ? ", " : "";
        int passed = PySequence_Contains(kwnames, name);
        if (passed) Py_SETREF(misplaced, passed < 0 ? NULL : PyUnicode_FromFormat("%U%s%U", misplaced, joint, name));
    }
    if (!misplaced) return -1;
    if (PyUnicode_GET_LENGTH(misplaced)) {
        refuse_call(function, "got some positional-only arguments passed as keyword arguments: '%U'", misplaced);
    } else if ((suggestion = suggest_keyword(function->spec, keyword))) {
        refuse_call(function, "got an unexpected keyword argument '%S'. Did you mean '%S'?", keyword, suggestion);
        Py_DECREF(suggestion);
    } else {
        refuse_call(function, "got an unexpected keyword argument '%S'", keyword);
    }
    Py_DECREF(misplaced);
    return -1;
}

enum { NO_SUCH_PARAMETER = -2 };

/* Returns the index of the parameter that a keyword names, NO_SUCH_PARAMETER, or -1 on an error. */
static int find_parameter(oph_function *function, PyObject *keyword)
{
    const oph_spec *spec = function->spec;
    int end = spec->positional + spec->keyword_only;
    for (int i = spec->positional_only; i < end; i++) {
        if (oph_local_name(spec->code, i) == keyword) return i;
    }
    if (!PyUnicode_Check(keyword)) return refuse_call(function, "keywords must be strings");
    /* The names are interned, so no other interned string equals one. */
    if (OPH_FAST && PyUnicode_CheckExact(keyword) && PyUnicode_CHECK_INTERNED(keyword)) return NO_SUCH_PARAMETER;
    for (int i = spec->positional_only; i < end; i++) {
        int equal = PyObject_RichCompareBool(keyword, oph_local_name(spec->code, i), Py_EQ);
        if (equal) return equal < 0 ? -1 : i;
    }
    return NO_SUCH_PARAMETER;
}

static int bind_keywords(oph_function *function, PyObject *const *values, PyObject *kwnames, PyObject **parameters,
                         PyObject *others)
{
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(kwnames); i++) {
        PyObject *keyword = PyTuple_GET_ITEM(kwnames, i);
        int index = find_parameter(function, keyword);
        if (index == -1) return -1;
        if (index == NO_SUCH_PARAMETER) {
            if (!others) return refuse_keyword(function, keyword, kwnames);
            if (oph_dict_put(others, keyword, values[i]) < 0) return -1;
        } else if (parameters[index]) {
            return refuse_call(function, "got multiple values for argument '%S'", keyword);
        } else {
            parameters[index] = Py_NewRef(values[i]);
        }
    }
    return 0;
}

/* A new reference; null if there is none, or on an error. */
OPH_INLINE PyObject *keyword_default(PyObject *defaults, PyObject *name)
{
#if OPH_BODIES
    PyObject **place = oph_dict_find(defaults, oph_object_word(name));
    if (place) return Py_XNewRef(*place);
#endif
#ifdef Py_GIL_DISABLED
    PyObject *value;
    Py_INCREF(defaults);
    PyDict_GetItemRef(defaults, name, &value);
    return Py_DECREF(defaults), value;
#else
    return Py_XNewRef(PyDict_GetItemWithError(defaults, name));
#endif
}

/* Each set of defaults is read once, since another thread may replace it. */
static int bind_defaults(oph_function *function, Py_ssize_t given, PyObject **parameters)
{
    const oph_spec *spec = function->spec;
    PyObject *defaults = function->defaults, *named;
    Py_ssize_t required = spec->positional - (defaults ? PyTuple_GET_SIZE(defaults) : 0);
    int end = spec->positional + spec->keyword_only, complete = 1;
    for (Py_ssize_t i = given; i < spec->positional; i++) {
        if (parameters[i]) continue;
        if (i < required) return refuse_missing(function, "positional", parameters, 0, required);
        parameters[i] = Py_NewRef(PyTuple_GET_ITEM(defaults, i - required));
    }
    for (int i = spec->positional; i < end; i++) {
        if (!parameters[i] && (named = function->kwdefaults)) {
            parameters[i] = keyword_default(named, oph_local_name(spec->code, i));
            if (!parameters[i] && PyErr_Occurred()) return -1;
        }
        complete &= parameters[i] != NULL;
    }
    return complete ? 0 : refuse_missing(function, "keyword-only", parameters, spec->positional, end);
}

int oph_bind_arguments(oph_function *function, PyObject *const *args, Py_ssize_t count, PyObject *kwnames,
                       PyObject **parameters)
{
    const oph_spec *spec = function->spec;
    int total = oph_parameter_count(spec);
    Py_ssize_t placed = Py_MIN(count, spec->positional);
    PyObject *others = NULL;
    for (Py_ssize_t i = 0; i < placed; i++) parameters[i] = Py_NewRef(args[i]);
    for (Py_ssize_t i = placed; i < total; i++) {
        parameters[i] = NULL;
        OPH_KEEP_LOOP();
    }
    if (spec->star) {
        PyObject *rest = parameters[spec->positional + spec->keyword_only] = oph_blank_tuple(count - placed);
        if (!rest) goto fail;
        for (Py_ssize_t i = placed; i < count; i++) PyTuple_SET_ITEM(rest, i - placed, Py_NewRef(args[i]));
        if (count > placed) oph_finish_tuple(rest);
    }
    if (spec->double_star && !(others = parameters[total - 1] = oph_empty_dict())) goto fail;
    if (kwnames && bind_keywords(function, args + count, kwnames, parameters, others) < 0) goto fail;
    if (count > placed && !spec->star) refuse_surplus(function, count, parameters);
    else if (bind_defaults(function, count, parameters) == 0) return 0;
fail:
    for (int i = 0; i < total; i++) Py_CLEAR(parameters[i]);
    return -1;
}
