/* Calls of `re.match` and its like, which are interpreted and only look up a pattern to call its method. Where the pattern is
   in the module's cache, and the method has a quick call, no more is needed. */

#if OPH_FAST
/* An interpreted function, with the code and the defaults that it had when it was found to be the standard one. All are owned. */
typedef struct {
    PyObject *function, *code, *defaults, *named_defaults;
} oph_standard_function;

#define oph_is_unchanged_function(known, object) \
    ((known)->function == (object) && (known)->code == PyFunction_GET_CODE(object) && (known)->defaults == PyFunction_GET_DEFAULTS(object) && \
     (known)->named_defaults == PyFunction_GET_KW_DEFAULTS(object))

static struct oph_re_function {
    const char *name;
    oph_quick_call call;
    /* The arguments after the pattern, of which there may be one more: the flags. */
    Py_ssize_t arity;
    oph_standard_function known;
} oph_re_functions[] = {
    {"match", oph_quick_pattern_match, 1, {0}},     {"search", oph_quick_pattern_search, 1, {0}}, {"fullmatch", oph_quick_pattern_fullmatch, 1, {0}},
    {"findall", oph_quick_pattern_findall, 1, {0}}, {"finditer", oph_quick_pattern_finditer, 1, {0}},
    {"split", oph_quick_pattern_split, 1, {0}},     {"sub", oph_quick_pattern_sub, 2, {0}},
};

/* The globals of `re`, its `_compile`, and the names of that and of the cache which it asks first. */
static struct {
    PyObject *globals, *compiler_name, *cache_name;
    oph_standard_function compiler;
} oph_re;

static int oph_are_all_zero(PyObject *values)
{
    int are_zero = values != NULL;
    for (Py_ssize_t i = 0; are_zero && i < oph_size(values); i++)
        are_zero = PyLong_Check(oph_sequence_item(values, i)) && oph_digit_count(oph_sequence_item(values, i)) == 0;
    return Py_XDECREF(values), are_zero;
}

static void oph_learn_re_function(oph_standard_function *known, PyObject *globals, const char *name)
{
    PyObject *function = PyDict_GetItemString(globals, name), *file = PyDict_GetItemString(globals, "__file__");
    PyCodeObject *code = oph_code_of(function);
    if (!code || PyFunction_GET_GLOBALS(function) != globals || !file || !PyUnicode_Check(file) || PyUnicode_Compare(code->co_filename, file) != 0 ||
        (PyUnicode_CompareWithASCIIString(code->co_qualname, name) != 0 && !(*name == 'm' && PyUnicode_CompareWithASCIIString(code->co_qualname, "prefixmatch") == 0)))
        return;
    PyObject *defaults = PyFunction_GET_DEFAULTS(function), *named = PyFunction_GET_KW_DEFAULTS(function);
    if ((defaults && !oph_are_all_zero(Py_NewRef(defaults))) || (named && !oph_are_all_zero(PyDict_Values(named)))) return;
    *known = (oph_standard_function){Py_NewRef(function), Py_NewRef(code), Py_XNewRef(defaults), Py_XNewRef(named)};
}

static OPH_COLD void oph_meet_interpreted_module(PyObject *globals)
{
    PyObject *type = oph_re.globals || !oph_is_namespace(globals) ? NULL : PyDict_GetItemString(globals, "Pattern");
    PyObject *name = type && PyType_Check(type) ? PyDict_GetItemString(globals, "__name__") : NULL;
    if (!name || !PyUnicode_Check(name) || PyUnicode_CompareWithASCIIString(name, "re") != 0) return;
    int was_collecting = PyGC_Disable();
    oph_meet_builtin_class((PyTypeObject *)type);
    if (type == (PyObject *)oph_pattern_type && oph_intern(&oph_re.compiler_name, "_compile") && oph_intern(&oph_re.cache_name, OPH_PYTHON(12) ? "_cache2" : "_cache")) {
        oph_re.globals = Py_NewRef(globals);
        oph_learn_re_function(&oph_re.compiler, globals, "_compile");
        for (size_t i = 0; i < Py_ARRAY_LENGTH(oph_re_functions); i++) oph_learn_re_function(&oph_re_functions[i].known, globals, oph_re_functions[i].name);
    }
    PyErr_Clear();
    if (was_collecting) PyGC_Enable();
}

/* What `_compile` would return at once; else null. Borrowed. */
static PyObject *oph_cached_pattern(PyObject *text, PyObject *flags)
{
    PyObject **compiler = oph_is_namespace(oph_re.globals) ? oph_place_of_name(oph_re.globals, oph_re.compiler_name) : NULL;
    if (!compiler || !oph_is_unchanged_function(&oph_re.compiler, *compiler) || !oph_is_compact_int(flags)) return NULL;
    PyObject **cache = oph_place_of_name(oph_re.globals, oph_re.cache_name);
    if (!cache || !PyDict_CheckExact(*cache)) return NULL;
    if (Py_IS_TYPE(text, oph_pattern_type)) return oph_compact_value(flags) ? NULL : text;
    if (!PyUnicode_CheckExact(text)) return NULL;
    oph_spread_item(0, oph_object_word(&PyUnicode_Type));
    oph_spread_item(1, oph_object_word(text));
    oph_spread_item(2, oph_object_word(flags));
    PyObject **place = oph_dict_find(*cache, oph_spread_tuple(3));
    return place ? *place : NULL;
}

static OPH_NOINLINE PyObject *oph_call_function_of_re(oph_frame *f, PyObject *function, PyObject **args, Py_ssize_t count)
{
    const struct oph_re_function *row = oph_re_functions, *end = row + Py_ARRAY_LENGTH(oph_re_functions);
    while (row < end && row->known.function != function) row++;
    if (row == end || !oph_is_unchanged_function(&row->known, function)) return OPH_DECLINED;
    /* `split` and `sub` take a count first. A function that replaces would miss the frame of `sub`. */
    int has_flags = count == row->arity + 2 && row->call != oph_quick_pattern_split && row->arity == 1;
    if ((count != row->arity + 1 && !has_flags) || (row->arity == 2 && !PyUnicode_CheckExact(args[1]))) return OPH_DECLINED;
    PyObject *pattern = Py_XNewRef(oph_cached_pattern(args[0], has_flags ? args[count - 1] : oph_small_int(0)));
    PyObject *result = pattern ? row->call(f, pattern, args + 1, row->arity) : OPH_DECLINED;
    return oph_xdecref(pattern), result;
}

static PyObject *oph_call_interpreted_quickly(oph_frame *f, PyObject *function, PyObject **args, Py_ssize_t count)
{
    /* Only for comparing. */
    static const PyObject *met[64];
    PyObject *globals = PyFunction_GET_GLOBALS(function);
    const PyObject **place = &met[(uintptr_t)globals / 64 % Py_ARRAY_LENGTH(met)];
    if (oph_unlikely(*place != globals)) *place = globals, oph_meet_interpreted_module(globals);
    return globals == oph_re.globals ? oph_call_function_of_re(f, function, args, count) : OPH_DECLINED;
}
#endif
