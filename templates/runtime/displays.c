/* Displays, targets and calls that use `*` or `**`, tables of literals, and slices. */

PyObject *oph_new_slice(PyObject *lower, PyObject *upper, PyObject *step, unsigned taken)
{
    PyObject *slice = PySlice_New(lower, upper, step);
    oph_drop_taken(taken, 0, lower);
    oph_drop_taken(taken, 1, upper);
    oph_drop_taken(taken, 2, step);
    return slice;
}

static int cannot_be_iterated(PyObject *object) { return !Py_TYPE(object)->tp_iter && !PySequence_Check(object); }

int oph_list_extend(PyObject *list, PyObject *iterable)
{
    PyObject *same;
    if (cannot_be_iterated(iterable)) {
        PyErr_Format(PyExc_TypeError, "Value after * must be an iterable, not %.200s", Py_TYPE(iterable)->tp_name);
        return -1;
    }
    if (PyTuple_CheckExact(iterable) && oph_size(iterable) == 0) return 0;
    same = PyList_Type.tp_as_sequence->sq_inplace_concat(list, iterable);
    oph_release(same);
    return same ? 0 : -1;
}

PyObject *oph_list_to_tuple(PyObject *list)
{
    /* The list is the caller's own, so its items can be moved. */
    Py_ssize_t size = PyList_GET_SIZE(list);
    Py_SET_SIZE(list, 0);
    PyObject *tuple = oph_new_tuple(oph_list_items(list), size);
    oph_let_go(list);
    return tuple;
}

/* After a failed merge: whether the error only says that `object` has no `keys`. Clears it if so. */
static int is_no_mapping(PyObject *object)
{
    if (!PyErr_ExceptionMatches(PyExc_AttributeError)) return 0;
    if (OPH_PYTHON(15)) {
        PyObject *error = oph_take_error();
        int has_keys = PyObject_HasAttrString(object, "keys");
        oph_restore_error(error);
        if (has_keys) return 0;
    }
    PyErr_Clear();
    return 1;
}

int oph_dict_update(PyObject *dict, PyObject *mapping)
{
    if (PyDict_Update(dict, mapping) == 0) return 0;
    if (is_no_mapping(mapping)) {
        PyErr_Format(PyExc_TypeError, "'%.200s' object is not a mapping", Py_TYPE(mapping)->tp_name);
    }
    return -1;
}

/* Steals a list of keys and values in turn. */
static PyObject *dict_from_list(PyObject *items)
{
    PyObject *dict = PyDict_New();
    for (Py_ssize_t i = 0; dict && i < PyList_GET_SIZE(items); i += 2) {
        if (oph_dict_insert(dict, PyList_GET_ITEM(items, i), PyList_GET_ITEM(items, i + 1), 0) < 0) Py_CLEAR(dict);
    }
    Py_DECREF(items);
    return dict;
}

PyObject *oph_build_table(PyObject *description)
{
    PyObject *items;
    Py_UCS4 tag;
    if (!PyTuple_CheckExact(description)) return Py_NewRef(description);
    tag = PyUnicode_READ_CHAR(PyTuple_GET_ITEM(description, 0), 0);
    if (tag == '=') return Py_NewRef(PyTuple_GET_ITEM(description, 1));
    if (tag == '{') return PySet_New(PyTuple_GET_ITEM(description, 1));
    items = PyList_New(PyTuple_GET_SIZE(description) - 1);
    for (Py_ssize_t i = 0; items && i < PyList_GET_SIZE(items); i++) {
        PyObject *item = oph_build_table(PyTuple_GET_ITEM(description, i + 1));
        if (item) PyList_SET_ITEM(items, i, item);
        else Py_CLEAR(items);
    }
    return !items || tag == '[' ? items : tag == '(' ? oph_list_to_tuple(items) : dict_from_list(items);
}

/* Steals `middle`, an empty list, and gives it `count` items. */
static int split_sequence(PyObject **source, Py_ssize_t before, Py_ssize_t count, Py_ssize_t after, PyObject *middle, PyObject **items)
{
    Py_ssize_t room = (count + after + 1) & ~(Py_ssize_t)1;
    if (room && !(oph_list_items(middle) = PyMem_New(PyObject *, room))) return Py_DECREF(middle), PyErr_NoMemory(), -1;
    ((PyListObject *)middle)->allocated = room;
    oph_size(middle) = count;
    for (Py_ssize_t i = 0; i < before; i++) *items++ = Py_NewRef(*source++);
    for (Py_ssize_t i = 0; i < count; i++) oph_list_items(middle)[i] = Py_NewRef(*source++);
    *items++ = middle;
    for (Py_ssize_t i = 0; i < after; i++) *items++ = Py_NewRef(*source++);
    return 0;
}

int oph_unpack_starred(PyObject *iterable, Py_ssize_t before, Py_ssize_t after, PyObject **items)
{
    PyObject *iterator, *middle = NULL;
    Py_ssize_t taken = 0, left;
    if (OPH_FAST && (PyTuple_CheckExact(iterable) || PyList_CheckExact(iterable))) {
        /* Making the list may collect, so the sequence is measured afterwards. */
        if (!(middle = oph_empty_list())) return -1;
        if ((left = oph_size(iterable) - before - after) >= 0) return split_sequence(PySequence_Fast_ITEMS(iterable), before, left, after, middle, items);
        Py_CLEAR(middle);
    }
    if (cannot_be_iterated(iterable)) {
        PyErr_Format(PyExc_TypeError, "cannot unpack non-iterable %.200s object", Py_TYPE(iterable)->tp_name);
        return -1;
    }
    if (!(iterator = PyObject_GetIter(iterable))) return -1;
    while (taken < before && (items[taken] = PyIter_Next(iterator))) taken++;
    if (taken == before) middle = PySequence_List(iterator);
    Py_DECREF(iterator);
    left = middle ? PyList_GET_SIZE(middle) : 0;
    if (!middle || left < after) {
        if (!PyErr_Occurred()) {
            PyErr_Format(PyExc_ValueError, "not enough values to unpack (expected at least %zd, got %zd)",
                         before + after, taken + left);
        }
        oph_release(middle);
        oph_release_items(items, taken);
        return -1;
    }
    items[before] = middle;
    for (Py_ssize_t i = 0; i < after; i++) items[before + 1 + i] = PyList_GET_ITEM(middle, left - after + i);
    Py_SET_SIZE(middle, left - after);
    return 0;
}

/* Raises a TypeError that starts with the name of the callee, and ends with `detail`, which is stolen. */
static void raise_for_callee(PyObject *callable, PyObject *detail)
{
    PyObject *name =
        !detail ? NULL : callable ? describe_callable(callable) : PyUnicode_FromString("__build_class__()");
    if (name) PyErr_Format(PyExc_TypeError, "%U %U", name, detail);
    oph_release(name);
    oph_release(detail);
}

/* `value` is null if it is still to be fetched from `mapping`. */
static int add_keyword(PyObject *keywords, PyObject *key, PyObject *value, PyObject *mapping, PyObject *callable)
{
    int status = PyDict_Contains(keywords, key);
    if (status > 0) {
        raise_for_callee(callable, PyUnicode_FromFormat("got multiple values for keyword argument '%S'", key));
    }
    if (status != 0 || !(value = value ? Py_NewRef(value) : PyObject_GetItem(mapping, key))) return -1;
    status = PyDict_SetItem(keywords, key, value);
    Py_DECREF(value);
    return status;
}

int oph_merge_keywords(PyObject *keywords, PyObject *mapping, PyObject *callable)
{
    int status = 0, is_dict = PyDict_Check(mapping) && Py_TYPE(mapping)->tp_iter == PyDict_Type.tp_iter;
    PyObject *keys;
    if (is_dict && (PyDict_GET_SIZE(keywords) == 0 || PyDict_GET_SIZE(mapping) == 0)) {
        return PyDict_Update(keywords, mapping);
    }
    if (!(keys = is_dict ? PyDict_Keys(mapping) : PyMapping_Keys(mapping))) status = -1;
    for (Py_ssize_t i = 0; status == 0 && i < PyList_GET_SIZE(keys); i++) {
        PyObject *key = Py_NewRef(PyList_GET_ITEM(keys, i));
        status = add_keyword(keywords, key, is_dict ? PyDict_GetItem(mapping, key) : NULL, mapping, callable);
        Py_DECREF(key);
    }
    oph_release(keys);
    if (status < 0 && is_no_mapping(mapping)) {
        const char *type = Py_TYPE(mapping)->tp_name;
        if (OPH_PYTHON(15)) PyErr_Format(PyExc_TypeError, "Value after ** must be a mapping, not %.200s", type);
        else raise_for_callee(callable, PyUnicode_FromFormat("argument after ** must be a mapping, not %.200s", type));
    }
    return status;
}

static PyObject *positional_arguments(PyObject *callable, PyObject *iterable)
{
    const char *type = Py_TYPE(iterable)->tp_name;
    if (!cannot_be_iterated(iterable)) return PySequence_Tuple(iterable);
    if (OPH_PYTHON(15)) PyErr_Format(PyExc_TypeError, "Value after * must be an iterable, not %.200s", type);
    else raise_for_callee(callable, PyUnicode_FromFormat("argument after * must be an iterable, not %.200s", type));
    return NULL;
}

#if OPH_FAST
/* Makes an ordinary call of a few arguments in a tuple and a dict of names. Returns 0 for anything else. */
static int call_spread_out(oph_frame *f, PyObject *callable, PyObject *items, PyObject *mapping, PyObject **result)
{
    enum { MOST_ARGUMENTS = 16 };
    PyObject *arguments[1 + MOST_ARGUMENTS], **args = arguments + 1, *kwnames = NULL;
    if (!(PyTuple_CheckExact(items) || PyList_CheckExact(items)) || (mapping && !oph_is_namespace(mapping))) return 0;
    Py_ssize_t count = 0, named = mapping ? oph_dict_length(mapping) : 0;
    /* On 3.11 making a tuple may collect, and so change the arguments. */
    if (oph_size(items) + named > MOST_ARGUMENTS || (named && !OPH_PYTHON(12))) return 0;
    if (named && !(kwnames = oph_blank_tuple(named))) return *result = NULL, 1;
    for (PyObject **item = PySequence_Fast_ITEMS(items); count < oph_size(items); count++) args[count] = Py_NewRef(item[count]);
    for (Py_ssize_t position = 0, found = 0; found < named; position++) {
        oph_text_entry *entry = (oph_text_entry *)oph_entries_of(oph_keys_of(mapping)) + position;
        if (entry->value) oph_init_item(kwnames, found++, Py_NewRef(entry->key)), args[count++] = Py_NewRef(entry->value);
    }
    *result = oph_call(f, callable, kwnames, args, count, (4u << count) - 4);
    return oph_let_go_if_any(kwnames), 1;
}

/* Other callables would only put the arguments into a tuple again. */
#define takes_spread_arguments(callable) \
    (oph_is_function(callable) || PyMethod_Check(callable) || (PyType_Check(callable) && oph_is_called_plainly((PyTypeObject *)(callable))))
#endif

PyObject *oph_call_unpacked(oph_frame *f, PyObject *callable, PyObject *iterable, PyObject *mapping, unsigned taken)
{
    PyObject *keywords = NULL, *positional = NULL, *result = NULL;
#if OPH_FAST
    if (takes_spread_arguments(callable) && call_spread_out(f, callable, iterable, mapping, &result)) goto done;
#endif
    if (mapping && (keywords = PyDict_New()) && oph_merge_keywords(keywords, mapping, callable) < 0) Py_CLEAR(keywords);
    if ((keywords || !mapping) && (positional = positional_arguments(callable, iterable))) {
        result = PyObject_Call(callable, positional, keywords);
    }
    oph_release(keywords);
    oph_release(positional);
#if OPH_FAST
done:
#endif
    (void)f;
    oph_drop_taken(taken, 2, mapping);
    oph_drop_taken(taken, 1, iterable);
    oph_drop_taken(taken, 0, callable);
    return result;
}
