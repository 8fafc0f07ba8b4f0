/* Building, indexing and walking containers. */

/* Releases the arguments of an array whose bits are set. */
OPH_INLINE void oph_drop_all_taken(PyObject *const *args, unsigned taken)
{
    for (; taken; taken >>= 1, args++)
        if (taken & 1) Py_XDECREF(*args);
}

static void oph_release_items(PyObject **items, Py_ssize_t count)
{
    while (count > 0) Py_DECREF(items[--count]);
}

/* Where a small int, which may count from the end, points in a sequence; -1 for any other index. */
OPH_INLINE Py_ssize_t oph_simple_index(PyObject *index, Py_ssize_t size)
{
    if (!OPH_FAST || !oph_is_compact_int(index)) return -1;
    Py_ssize_t position = (Py_ssize_t)oph_compact_value(index);
    if (position < 0) position += size;
    return (size_t)position < (size_t)size ? position : -1;
}

#if OPH_FAST
static int oph_inherits_dict_indexing(PyTypeObject *type);
#define oph_indexes_like_dict(dict) \
    (Py_TYPE(dict)->tp_as_mapping->mp_subscript == PyDict_Type.tp_as_mapping->mp_subscript || oph_inherits_dict_indexing(Py_TYPE(dict)))
#endif

PyObject *oph_get_item(PyObject *container, PyObject *index, unsigned taken)
{
    PyObject *item, **place;
    Py_ssize_t position;
    PyMappingMethods *mapping = Py_TYPE(container)->tp_as_mapping;
    (void)&place;
    if (PyList_CheckExact(container) && (position = oph_simple_index(index, oph_size(container))) >= 0)
        item = Py_NewRef(oph_list_items(container)[position]);
    else if (PyTuple_CheckExact(container) && (position = oph_simple_index(index, oph_size(container))) >= 0)
        item = Py_NewRef(oph_tuple_items(container)[position]);
#if OPH_FAST
    else if (PyDict_Check(container) && oph_indexes_like_dict(container) && (place = oph_dict_find(container, oph_object_word(index))) && *place)
        item = Py_NewRef(*place);
    else if (PyUnicode_CheckExact(container) && (position = oph_simple_index(index, PyUnicode_GET_LENGTH(container))) >= 0)
        item = oph_char_object(0, oph_text_item(container, position));
#endif
    else if (mapping && mapping->mp_subscript) item = mapping->mp_subscript(container, index);
    else item = PyObject_GetItem(container, index);
    oph_drop_taken(taken, 0, container);
    oph_drop_taken(taken, 1, index);
    return item;
}

int oph_set_item(PyObject *container, PyObject *index, PyObject *value, unsigned taken)
{
    int status = 0;
    Py_ssize_t position;
    if (PyList_CheckExact(container) && (position = oph_simple_index(index, oph_size(container))) >= 0) {
        PyObject *old = oph_list_items(container)[position];
        oph_list_items(container)[position] = Py_NewRef(value);
        Py_DECREF(old);
    }
    else if (PyDict_CheckExact(container)) status = PyDict_SetItem(container, index, value);
    else status = PyObject_SetItem(container, index, value);
    oph_drop_taken(taken, 2, value);
    oph_drop_taken(taken, 0, container);
    oph_drop_taken(taken, 1, index);
    return status;
}

/* Clamps a bound of a slice to a sequence. */
OPH_INLINE Py_ssize_t oph_clamp_bound(int64_t bound, Py_ssize_t size)
{
    if (bound < 0) return bound + size < 0 ? 0 : (Py_ssize_t)(bound + size);
    return bound > size ? size : (Py_ssize_t)bound;
}

#define oph_is_sliceable(object) \
    (PyUnicode_CheckExact(object) || PyList_CheckExact(object) || PyBytes_CheckExact(object) || PyTuple_CheckExact(object))

PyObject *oph_slice_sequence(PyObject *sequence, int64_t lower, int64_t upper)
{
    Py_ssize_t size = PyUnicode_CheckExact(sequence) ? PyUnicode_GET_LENGTH(sequence) : Py_SIZE(sequence);
    Py_ssize_t start = oph_clamp_bound(lower, size), stop = Py_MAX(start, oph_clamp_bound(upper, size));
    if (PyUnicode_CheckExact(sequence)) return PyUnicode_Substring(sequence, start, stop);
    if (PyList_CheckExact(sequence)) return PyList_GetSlice(sequence, start, stop);
    if (PyTuple_CheckExact(sequence)) return PyTuple_GetSlice(sequence, start, stop);
    if (stop - start == size) return Py_NewRef(sequence);
    return PyBytes_FromStringAndSize(PyBytes_AS_STRING(sequence) + start, stop - start);
}

PyObject *oph_get_slice(PyObject *container, PyObject *lower, PyObject *upper, unsigned taken)
{
    PyObject *result;
    if (oph_is_sliceable(container) && (lower == Py_None || oph_is_compact_int(lower)) &&
        (upper == Py_None || oph_is_compact_int(upper))) {
        result = oph_slice_sequence(container, lower == Py_None ? 0 : oph_compact_value(lower),
                                    upper == Py_None ? INT64_MAX : oph_compact_value(upper));
    }
    else {
        PyObject *slice = PySlice_New(lower, upper, NULL);
        result = slice ? oph_get_item(container, slice, 2) : NULL;
    }
    oph_drop_taken(taken, 0, container);
    oph_drop_taken(taken, 1, lower);
    oph_drop_taken(taken, 2, upper);
    return result;
}

int oph_contains(PyObject *item, PyObject *container, unsigned taken)
{
    int found = -1;
#if OPH_FAST
    PyObject **place;
    if (PyDict_CheckExact(container) && (place = oph_dict_find(container, oph_object_word(item)))) found = *place != NULL;
    else if (PyAnySet_CheckExact(container)) found = oph_set_find(container, oph_object_word(item));
    else if (PyTuple_CheckExact(container) || PyList_CheckExact(container)) found = oph_sequence_find(container, oph_object_word(item));
#endif
    if (found < 0) found = PySequence_Contains(container, item);
    oph_drop_taken(taken, 0, item);
    oph_drop_taken(taken, 1, container);
    return found;
}

PyObject *oph_get_iter(PyObject *iterable, unsigned taken)
{
    PyObject *iterator = PyObject_GetIter(iterable);
    oph_drop_taken(taken, 0, iterable);
    return iterator;
}

PyObject *oph_next(oph_frame *f, PyObject *iterator)
{
    PyObject *item = Py_TYPE(iterator)->tp_iternext(iterator);
    if (!item && oph_failed(f) && PyErr_ExceptionMatches(PyExc_StopIteration)) PyErr_Clear();
    return item;
}

static OPH_COLD void oph_raise_too_many_values(PyObject *iterable, Py_ssize_t count)
{
    int is_sized = PyList_CheckExact(iterable) || PyTuple_CheckExact(iterable) || PyDict_CheckExact(iterable);
    if (OPH_PYTHON(14) && is_sized && PyObject_Size(iterable) > count)
        PyErr_Format(PyExc_ValueError, "too many values to unpack (expected %zd, got %zd)", count, PyObject_Size(iterable));
    else PyErr_Format(PyExc_ValueError, "too many values to unpack (expected %zd)", count);
}

static OPH_NOINLINE int oph_unpack_iterable(PyObject *iterable, Py_ssize_t count, PyObject **items)
{
    PyObject *iterator = PyObject_GetIter(iterable), *item;
    Py_ssize_t got = 0;
    if (!iterator) {
        if (PyErr_ExceptionMatches(PyExc_TypeError) && !Py_TYPE(iterable)->tp_iter && !PySequence_Check(iterable))
            PyErr_Format(PyExc_TypeError, "cannot unpack non-iterable %.200s object", Py_TYPE(iterable)->tp_name);
        return -1;
    }
    while ((item = PyIter_Next(iterator)) && got < count) items[got++] = item;
    if (item) {
        Py_DECREF(item);
        oph_raise_too_many_values(iterable, count);
    }
    else if (got < count && !PyErr_Occurred()) {
        PyErr_Format(PyExc_ValueError, "not enough values to unpack (expected %zd, got %zd)", count, got);
    }
    int status = PyErr_Occurred() ? -1 : 0;
    if (status < 0) oph_release_items(items, got);
    Py_DECREF(iterator);
    return status;
}

int oph_unpack(PyObject *iterable, Py_ssize_t count, PyObject **items, unsigned taken)
{
    int status = 0;
    if (((PyTuple_Check(iterable) && Py_TYPE(iterable)->tp_iter == PyTuple_Type.tp_iter) || (OPH_FAST && PyList_CheckExact(iterable))) && Py_SIZE(iterable) == count) {
        PyObject **source = PySequence_Fast_ITEMS(iterable);
        for (Py_ssize_t i = 0; i < count; i++) items[i] = Py_NewRef(source[i]);
    }
    else status = oph_unpack_iterable(iterable, count, items);
    oph_drop_taken(taken, 0, iterable);
    return status;
}

PyObject *oph_new_tuple(PyObject **items, Py_ssize_t count)
{
    PyObject *tuple = PyTuple_New(count);
    if (!tuple) oph_release_items(items, count);
    else for (Py_ssize_t i = 0; i < count; i++) PyTuple_SET_ITEM(tuple, i, items[i]);
    return tuple;
}

PyObject *oph_new_list(PyObject **items, Py_ssize_t count)
{
    PyObject *list = PyList_New(count);
    if (!list) oph_release_items(items, count);
    else for (Py_ssize_t i = 0; i < count; i++) PyList_SET_ITEM(list, i, items[i]);
    return list;
}

PyObject *oph_new_set(PyObject **items, Py_ssize_t count)
{
    PyObject *set = PySet_New(NULL);
    for (Py_ssize_t i = 0; i < count; i++) {
        if (set && PySet_Add(set, items[i]) < 0) Py_CLEAR(set);
        Py_DECREF(items[i]);
    }
    return set;
}

PyObject *oph_new_dict(PyObject **items, Py_ssize_t count)
{
    PyObject *dict = PyDict_New();
    for (Py_ssize_t i = 0; dict && i < count; i += 2)
        if (PyDict_SetItem(dict, items[i], items[i + 1]) < 0) Py_CLEAR(dict);
    oph_release_items(items, count);
    return dict;
}

int oph_list_append(PyObject *list, PyObject *item)
{
    Py_ssize_t size = Py_SIZE(list);
    if (OPH_FAST && size < ((PyListObject *)list)->allocated) {
        oph_list_items(list)[size] = item;
        oph_size(list) = size + 1;
        return 0;
    }
    int status = PyList_Append(list, item);
    Py_DECREF(item);
    return status;
}

int oph_set_add(PyObject *set, PyObject *item, unsigned taken)
{
    int status = PySet_Add(set, item);
    oph_drop_taken(taken, 1, item);
    oph_drop_taken(taken, 0, set);
    return status;
}

int oph_dict_insert(PyObject *dict, PyObject *key, PyObject *value, unsigned taken)
{
    return oph_set_item(dict, key, value, taken);
}
