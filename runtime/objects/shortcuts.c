/* Finds the builtins that have shortcuts, and sorts out the forms of their calls. */

#if OPH_BODIES
static PyMethodDef *oph_find_definition(PyMethodDef *table, const char *name)
{
    while (table && table->ml_name && strcmp(table->ml_name, name) != 0) table++;
    return table && table->ml_name ? table : NULL;
}

static void oph_note_shortcut(oph_shortcut_table *table, const char *name, int shortcut)
{
    PyMethodDef *row = oph_find_definition(table->builtins, name);
    if (row && row - table->builtins < OPH_MOST_BUILTINS) table->of_builtins[row - table->builtins] = (unsigned char)shortcut;
}

static int oph_find_shortcuts(oph_shortcut_table *table)
{
    static const char names[][11] = {"", "isinstance", "len", "hasattr", "getattr", "setattr", "any", "all", "sum", "min", "max", "sorted"};
    static const char readers[][7] = {"locals", "vars", "dir", "eval", "exec"};
    PyObject *module = PyImport_ImportModule("builtins");
    if (!module) return -1;
    table->builtins = oph_is_standard_module(module, "builtins", strlen("builtins")) ? PyModule_GetDef(module)->m_methods : NULL;
    Py_DECREF(module);
    for (int shortcut = OPH_ISINSTANCE; shortcut <= OPH_SORTED; shortcut++) oph_note_shortcut(table, names[shortcut], shortcut);
    for (size_t i = 0; i < Py_ARRAY_LENGTH(readers); i++) oph_note_shortcut(table, readers[i], OPH_READS_VARIABLES);
    table->list_sort = oph_find_definition(PyList_Type.tp_methods, "sort");
    table->text_join = oph_find_definition(PyUnicode_Type.tp_methods, "join");
    table->text_format = oph_find_definition(PyUnicode_Type.tp_methods, "format");
    return 0;
}

#if OPH_FAST
/* Reads `key=`, and `reverse=` if that is wanted, after one positional argument. Returns 0 for any other form. */
static int oph_read_ordering(PyObject **args, Py_ssize_t count, PyObject *kwnames, PyObject **key_function, int *reverses)
{
    if (count != 1 + oph_keyword_count(kwnames)) return 0;
    for (Py_ssize_t i = 1; i < count; i++) {
        PyObject *keyword = PyTuple_GET_ITEM(kwnames, i - 1);
        const char *name = PyUnicode_IS_COMPACT_ASCII(keyword) ? PyUnicode_DATA(keyword) : "";
        if (oph_text_length(keyword) == 3 && memcmp(name, "key", *name ? 3 : 1) == 0) *key_function = args[i] == Py_None ? NULL : args[i];
        else if (!reverses || oph_text_length(keyword) != 7 || strcmp(name, "reverse") != 0 || !oph_unbox_bool(args[i], reverses)) return 0;
    }
    return 1;
}

static OPH_NOINLINE int oph_take_ordering_shortcut(oph_frame *f, int shortcut, PyObject *callable, PyObject **args, Py_ssize_t count,
                                                   PyObject *kwnames, PyObject **result)
{
    PyObject *key_function = NULL;
    int reverses = 0, is_sort = shortcut >= OPH_SORTED, relation = shortcut == OPH_MIN ? Py_LT : Py_GT;
    if (!is_sort && !kwnames) {
        int is_sequence = count == 1 && (PyList_CheckExact(args[0]) || PyTuple_CheckExact(args[0]));
        if (is_sequence) *result = oph_extreme_number(PySequence_Fast_ITEMS(args[0]), oph_size(args[0]), relation);
        else *result = count > 1 ? oph_extreme_number(args, count, relation) : NULL;
        if (*result) return Py_INCREF(*result), 1;
    }
    if (!is_sort && count == 2 && !kwnames) {
        int wins = oph_test(args[1], args[0], relation, 0);
        return *result = wins < 0 ? NULL : Py_NewRef(args[wins]), 1;
    }
    if (!oph_read_ordering(args, count, kwnames, &key_function, is_sort ? &reverses : NULL)) return 0;
    if (is_sort) *result = (shortcut == OPH_SORTED ? oph_sorted : oph_sort_list)(f, args[0], key_function, reverses);
    /* The builtin words the complaint about an empty iterable. */
    else if (!(*result = oph_extreme(f, args[0], key_function, relation)) && !oph_failed(f)) *result = PyObject_CallFunction(callable, "(())");
    return 1;
}

static OPH_NOINLINE int oph_take_join_shortcut(oph_frame *f, PyObject *separator, PyObject *iterable, PyObject **result)
{
    PyObject *parts = oph_is_generator(iterable) ? oph_collect(f, iterable) : Py_NewRef(iterable);
    if (!parts) return *result = NULL, 1;
    *result = oph_is_plain_sequence(parts) ? oph_join_sequence(separator, parts) : PyUnicode_Join(separator, parts);
    return oph_decref(parts), 1;
}

#define oph_flag_object(flag) ((flag) < 0 ? NULL : Py_NewRef(oph_bool(flag)))

int oph_take_shortcut(oph_frame *f, int shortcut, PyObject *callable, PyObject **args, Py_ssize_t count, PyObject *kwnames, PyObject **result)
{
    oph_site *site;
    int64_t number;
    if (shortcut >= OPH_MIN && shortcut <= OPH_LIST_SORT) return oph_take_ordering_shortcut(f, shortcut, callable, args, count, kwnames, result);
    if (shortcut == OPH_READS_VARIABLES) return oph_copy_homes_of_caller(f), 0;
    if (kwnames) return 0;
    switch (shortcut) {
    case OPH_SETATTR:
        /* The interpreter interns the name that it stores. */
        if (count != 3 || !(site = oph_site_named(Py_TYPE(args[0]), args[1])) || !PyUnicode_CHECK_INTERNED(site->name) ||
            Py_TYPE(args[0])->tp_setattro != PyObject_GenericSetAttr) return 0;
        if (!site->version || !oph_site_is_current(site, Py_TYPE(args[0]))) oph_learn_attribute(Py_TYPE(args[0]), site);
        return site->version && (*result = oph_set_attr(args[0], site, args[2], 0) < 0 ? NULL : Py_NewRef(Py_None), 1);
    case OPH_ANY:
    case OPH_ALL:
        return count == 1 && (number = shortcut == OPH_ANY ? oph_any(args[0]) : oph_all(args[0]), *result = oph_flag_object(number), 1);
    case OPH_SUM:
        return count == 1 && (*result = oph_take_word(oph_sum(f, callable, args[0])), 1);
    case OPH_TEXT_FORMAT:
        return oph_format_fields_simply(args[0], args + 1, count - 1, result);
    case OPH_TEXT_JOIN:
        return count == 2 && oph_take_join_shortcut(f, args[0], args[1], result);
    default:
        return 0;
    }
}
#endif
#else
#define oph_find_shortcuts(table) 0
#endif
