/* Quick calls of the builtins, and of the methods of builtin classes. */

#if OPH_FAST
#define oph_truth_object(flag) ((flag) < 0 ? OPH_DECLINED : Py_NewRef(oph_bool(flag)))

OPH_QUICK_CALL(builtin_isinstance)
{
    int found = count == 2 ? oph_is_plainly_instance(args[0], args[1]) : -1;
    return (void)f, (void)self, oph_truth_object(found);
}

OPH_QUICK_CALL(builtin_len)
{
    (void)self;
    if (count != 1) return OPH_DECLINED;
    if (Py_TYPE(args[0])->tp_flags & Py_TPFLAGS_HEAPTYPE) oph_push_frames(f);
    else if (!oph_is_plain_sequence(args[0]) && !PyUnicode_CheckExact(args[0]) && !PyDict_CheckExact(args[0]) && !PyAnySet_CheckExact(args[0])) return OPH_DECLINED;
    int64_t length = oph_length(args[0]);
    return length < 0 ? NULL : oph_int_object(0, length);
}

OPH_QUICK_CALL(builtin_hasattr)
{
    PyObject *value;
    return (void)f, (void)self, count == 2 && oph_peek_attribute(args[0], args[1], &value) >= 0 ? Py_NewRef(oph_bool(value)) : OPH_DECLINED;
}

OPH_QUICK_CALL(builtin_getattr)
{
    PyObject *value;
    int outcome = count == 2 || count == 3 ? oph_peek_attribute(args[0], args[1], &value) : -1;
    (void)f, (void)self;
    oph_site *site = outcome == 0 && oph_is_function(value) ? oph_site_named(Py_TYPE(args[0]), args[1]) : NULL;
    if (site && site->version && oph_site_is_current(site, Py_TYPE(args[0])) && oph_is_method_beside_dict(args[0], site)) return oph_new_method(value, args[0]);
    return outcome > 0 && (value || count == 3) ? Py_NewRef(value ? value : args[2]) : OPH_DECLINED;
}

OPH_QUICK_CALL(builtin_next)
{
    (void)self;
    if (count != 1 && count != 2) return OPH_DECLINED;
    if (oph_has_next_item(args[0])) return oph_take_next_item(args[0]);
    PyObject *method = oph_special_method(Py_TYPE(args[0]), OPH_NEXT), *item;
    if (method) item = oph_call_special_from(f, method, args[0], NULL, NULL);
    else if (PyIter_Check(args[0])) oph_push_frames(f), item = Py_TYPE(args[0])->tp_iternext(args[0]);
    else return OPH_DECLINED;
    if (item || (oph_failed(f) && (count == 1 || !PyErr_ExceptionMatches(PyExc_StopIteration)))) return item;
    if (count == 1) return PyErr_SetNone(PyExc_StopIteration), NULL;
    if (oph_failed(f)) oph_push_frames(f), PyErr_Clear();
    return Py_NewRef(args[1]);
}

OPH_QUICK_CALL(builtin_iter)
{
    return (void)f, (void)self, count == 1 ? oph_plain_iterator(args[0]) : OPH_DECLINED;
}

OPH_QUICK_CALL(list_append)
{
    (void)f;
    if (count != 1 || !PyList_Check(self)) return OPH_DECLINED;
    return oph_list_append(self, Py_NewRef(args[0])) < 0 ? NULL : Py_NewRef(Py_None);
}

OPH_QUICK_CALL(list_pop) { return (void)f, (void)args, count == 0 && PyList_Check(self) && oph_size(self) ? oph_list_pop(self) : OPH_DECLINED; }

OPH_QUICK_CALL(set_add)
{
    if (count != 1 || !PySet_CheckExact(self)) return OPH_DECLINED;
    return oph_set_insert(f, self, args[0]) < 0 ? NULL : Py_NewRef(Py_None);
}

OPH_QUICK_CALL(dict_get)
{
    return (count == 1 || count == 2) && PyDict_Check(self) ? oph_dict_get(f, self, args[0], count == 2 ? args[1] : Py_None) : OPH_DECLINED;
}

OPH_QUICK_CALL(dict_setdefault)
{
    PyObject **place = count == 2 && PyDict_Check(self) ? oph_dict_find(self, oph_object_word(args[0])) : NULL;
    return (void)f, place && (*place || oph_store_at(self, place, args[0], args[1])) ? Py_NewRef(place == &oph_absent ? args[1] : *place) : OPH_DECLINED;
}

/* Only for a key that is absent. */
OPH_QUICK_CALL(dict_pop)
{
    PyObject **place = count == 2 && PyDict_Check(self) ? oph_dict_find(self, oph_object_word(args[0])) : NULL;
    return (void)f, place && !*place ? Py_NewRef(args[1]) : OPH_DECLINED;
}

#define OPH_VIEW_CALL(name, type) \
    OPH_QUICK_CALL(dict_##name) { return (void)f, (void)args, count == 0 && PyDict_Check(self) ? oph_spare_view(self, &type) : OPH_DECLINED; }
OPH_VIEW_CALL(keys, PyDictKeys_Type)
OPH_VIEW_CALL(values, PyDictValues_Type)
OPH_VIEW_CALL(items, PyDictItems_Type)

#define OPH_AFFIX_CALL(name, side) \
    OPH_QUICK_CALL(text_##name) \
    { \
        int found = count == 1 && PyUnicode_CheckExact(self) ? oph_find_affix(self, args[0], side) : -1; \
        return (void)f, oph_truth_object(found); \
    }
OPH_AFFIX_CALL(startswith, -1)
OPH_AFFIX_CALL(endswith, 1)

OPH_QUICK_CALL(text_join)
{
    return (void)f, count == 1 && PyUnicode_Check(self) && oph_is_plain_sequence(args[0]) ? oph_join_sequence(self, args[0]) : OPH_DECLINED;
}

OPH_QUICK_CALL(text_replace)
{
    if (count != 2 || !PyUnicode_CheckExact(self) || !PyUnicode_CheckExact(args[0]) || !PyUnicode_CheckExact(args[1])) return OPH_DECLINED;
    PyObject *text;
    return (void)f, oph_text_replace(self, args[0], args[1], &text) ? text : OPH_DECLINED;
}

/* For ASCII text, less its white space or the characters of another. */
static PyObject *oph_strip_ascii(PyObject *text, PyObject **args, Py_ssize_t count, int at_start, int at_end)
{
    if (!PyUnicode_CheckExact(text) || !PyUnicode_IS_COMPACT_ASCII(text) || count > 1 || (count && !PyUnicode_CheckExact(args[0]))) return OPH_DECLINED;
    const uint8_t *bytes = (const uint8_t *)((PyASCIIObject *)text + 1);
    Py_ssize_t start = 0, stop = oph_text_length(text);
#define oph_is_stripped(code) (count ? oph_text_has_char(args[0], code) : oph_char_isspace(code))
    while (at_start && start < stop && oph_is_stripped(bytes[start])) start++;
    while (at_end && start < stop && oph_is_stripped(bytes[stop - 1])) stop--;
#undef oph_is_stripped
    return oph_part_of_text(text, start, stop);
}

OPH_QUICK_CALL(text_strip) { return (void)f, oph_strip_ascii(self, args, count, 1, 1); }
OPH_QUICK_CALL(text_lstrip) { return (void)f, oph_strip_ascii(self, args, count, 1, 0); }
OPH_QUICK_CALL(text_rstrip) { return (void)f, oph_strip_ascii(self, args, count, 0, 1); }

OPH_QUICK_CALL(int_bit_length)
{
    (void)f, (void)args;
    return count == 0 && PyLong_Check(self) ? oph_int_object(0, oph_bit_length(self)) : OPH_DECLINED;
}

#define OPH_DEQUE_CALLS(append, pop, end) \
    OPH_QUICK_CALL(deque_##append) \
    { \
        if (count != 1 || !oph_has_class(self, oph_deque_class) || !oph_deque_reserve(self, end)) return OPH_DECLINED; \
        return (void)f, oph_xdecref(oph_deque_push(self, end, Py_NewRef(args[0]))), Py_NewRef(Py_None); \
    } \
    OPH_QUICK_CALL(deque_##pop) \
    { \
        return (void)f, (void)args, count == 0 && oph_has_class(self, oph_deque_class) && oph_size(self) ? oph_deque_take(self, end) : OPH_DECLINED; \
    }
OPH_DEQUE_CALLS(append, pop, OPH_RIGHT_END)
OPH_DEQUE_CALLS(appendleft, popleft, OPH_LEFT_END)

static void oph_learn_regular_expressions(PyTypeObject *type);

static void oph_meet_builtin_class(PyTypeObject *type)
{
    static const oph_quick_row of_deques[] = {
        OPH_QUICK_ROW(deque, append), OPH_QUICK_ROW(deque, appendleft), OPH_QUICK_ROW(deque, pop), OPH_QUICK_ROW(deque, popleft), {0},
    };
    if (!(type->tp_flags & Py_TPFLAGS_IMMUTABLETYPE)) return;
    if (oph_learn_deque_class(type)) oph_add_quick_calls(type->tp_methods, of_deques);
    if (!oph_islice_type && strcmp(type->tp_name, "itertools.islice") == 0) oph_learn_islice(type);
    if (!oph_pattern_type && strcmp(type->tp_name, "re.Pattern") == 0) oph_learn_regular_expressions(type);
}

static OPH_COLD void oph_add_quick_builtins(void)
{
    static const oph_quick_row builtins[] = {
        OPH_QUICK_ROW(builtin, isinstance), OPH_QUICK_ROW(builtin, len), OPH_QUICK_ROW(builtin, hasattr), OPH_QUICK_ROW(builtin, getattr),
        OPH_QUICK_ROW(builtin, next), OPH_QUICK_ROW(builtin, iter), {0},
    };
    static const oph_quick_row of_dicts[] = {
        OPH_QUICK_ROW(dict, get), OPH_QUICK_ROW(dict, setdefault), OPH_QUICK_ROW(dict, pop),
        OPH_QUICK_ROW(dict, keys), OPH_QUICK_ROW(dict, values), OPH_QUICK_ROW(dict, items), {0},
    };
    static const oph_quick_row of_texts[] = {
        OPH_QUICK_ROW(text, startswith), OPH_QUICK_ROW(text, endswith), OPH_QUICK_ROW(text, join), OPH_QUICK_ROW(text, strip),
        OPH_QUICK_ROW(text, lstrip), OPH_QUICK_ROW(text, rstrip), OPH_QUICK_ROW(text, replace), {0},
    };
    static const oph_quick_row of_lists[] = {OPH_QUICK_ROW(list, append), OPH_QUICK_ROW(list, pop), {0}};
    static const oph_quick_row of_sets[] = {OPH_QUICK_ROW(set, add), {0}}, of_ints[] = {OPH_QUICK_ROW(int, bit_length), {0}};
    oph_add_quick_calls(oph_shared->shortcuts.builtins, builtins);
    oph_add_quick_calls(PyDict_Type.tp_methods, of_dicts);
    oph_add_quick_calls(PyUnicode_Type.tp_methods, of_texts);
    oph_add_quick_calls(PyList_Type.tp_methods, of_lists);
    oph_add_quick_calls(PySet_Type.tp_methods, of_sets);
    oph_add_quick_calls(PyLong_Type.tp_methods, of_ints);
}
#else
#define oph_add_quick_builtins() (void)0
#endif
