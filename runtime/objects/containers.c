/* Building, indexing and walking containers. */

OPH_INLINE int oph_lowest_bit(uint64_t bits)
{
#if OPH_GNU
    return __builtin_ctzll(bits);
#else
    int index = 0;
    while (!(bits >> index & 1)) index++;
    return index;
#endif
}

/* Releases the arguments of an array whose bits are set. */
OPH_INLINE void oph_drop_all_taken(PyObject *const *args, uint64_t taken)
{
    for (; taken; taken &= taken - 1) oph_xdecref(args[oph_lowest_bit(taken)]);
}

static void oph_release_items(PyObject **items, Py_ssize_t count)
{
    while (count > 0) oph_decref(items[--count]);
}

/* Where a small int, which may count from the end, points in a sequence; -1 for any other index. */
OPH_INLINE Py_ssize_t oph_simple_index(PyObject *index, Py_ssize_t size)
{
    if (!OPH_BODIES || !oph_is_compact_int(index)) return -1;
    Py_ssize_t position = (Py_ssize_t)oph_compact_value(index);
    if (position < 0) position += size;
    return (size_t)position < (size_t)size ? position : -1;
}

#define oph_indexes_like(object, base) \
    (base##_Check(object) && Py_TYPE(object)->tp_as_mapping->mp_subscript == base##_Type.tp_as_mapping->mp_subscript)

PyObject *oph_get_item(PyObject *container, PyObject *index, unsigned taken)
{
    PyObject *item, **place, *method;
    Py_ssize_t position;
    PyMappingMethods *mapping = Py_TYPE(container)->tp_as_mapping;
    (void)&place, (void)&method;
    if (PyList_CheckExact(container) && (position = oph_simple_index(index, oph_size(container))) >= 0)
#if OPH_THREADED
        item = oph_get_list_item(container, position);
#else
        item = Py_NewRef(oph_list_items(container)[position]);
#endif
    else if (PyTuple_CheckExact(container) && (position = oph_simple_index(index, oph_size(container))) >= 0)
        item = Py_NewRef(oph_tuple_items(container)[position]);
#if OPH_BODIES
    else if (oph_indexes_like_dict(container) && (place = oph_dict_find(container, oph_object_word(index))) && *place)
        item = Py_NewRef(*place);
    else if (oph_indexes_like(container, PyUnicode) && (position = oph_simple_index(index, PyUnicode_GET_LENGTH(container))) >= 0)
        item = oph_char_object(0, oph_text_item(container, position));
    else if ((method = oph_special_method(Py_TYPE(container), OPH_GETITEM))) item = oph_call_special(method, container, index, NULL);
#endif
#if OPH_FAST
    else if (PyList_Check(container) && oph_inherits(container, &PyList_Type, OPH_GETITEM)) item = PyList_Type.tp_as_mapping->mp_subscript(container, index);
    else if (oph_is_ndarray(container)) item = oph_get_ndarray_item(container, index);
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
    PyObject *method;
    (void)&method;
    if (PyList_CheckExact(container) && (position = oph_simple_index(index, oph_size(container))) >= 0) {
#if OPH_THREADED
        status = oph_set_list_item(container, position, value);
#else
        PyObject *old = oph_list_items(container)[position];
        oph_list_items(container)[position] = Py_NewRef(value);
        oph_decref(old);
#endif
    }
#if OPH_BODIES
    else if (oph_stores_like_dict(container)) status = oph_dict_put(container, index, value);
    else if ((method = oph_special_method(Py_TYPE(container), OPH_SETITEM))) {
        PyObject *result = oph_call_special(method, container, index, value);
        status = result ? (oph_decref(result), 0) : -1;
    }
#endif
#if OPH_FAST
    else if (oph_is_ndarray(container)) status = oph_set_ndarray_item(container, index, value);
#endif
    else status = PyObject_SetItem(container, index, value);
    oph_drop_taken(taken, 2, value);
    oph_drop_taken(taken, 0, container);
    oph_drop_taken(taken, 1, index);
    return status;
}

int oph_contains(PyObject *item, PyObject *container, unsigned taken)
{
    int found = -1;
#if OPH_BODIES
    PyObject **place, *method;
    if ((method = oph_special_method(Py_TYPE(container), OPH_CONTAINS))) {
        PyObject *result = oph_call_special(method, container, item, NULL);
        found = result ? oph_truth(result, 1) : -1;
        return oph_drop_all_taken((PyObject *[]){item, container}, taken), found;
    }
    if (PyUnicode_CheckExact(container) && PyUnicode_CheckExact(item) && oph_text_length(item) == 1)
        found = oph_text_has_char(container, oph_text_item(item, 0));
    else if (oph_searches_like_dict(container) && (place = oph_dict_find(container, oph_object_word(item)))) found = *place != NULL;
    else if (PyAnySet_CheckExact(container)) found = oph_set_find(container, oph_object_word(item));
    else if (PyTuple_CheckExact(container) || PyList_CheckExact(container)) found = oph_sequence_find(container, oph_object_word(item));
#endif
    if (found < 0) found = PySequence_Contains(container, item);
    oph_drop_taken(taken, 0, item);
    oph_drop_taken(taken, 1, container);
    return found;
}

#if OPH_FAST
static OPH_NOINLINE PyObject *oph_iterator_of_any(PyObject *iterable)
{
    PyObject *method = oph_special_method(Py_TYPE(iterable), OPH_ITER);
    PyObject *iterator = method ? oph_call_special(method, iterable, NULL, NULL) : PyObject_GetIter(iterable);
    if (!method || !iterator || PyIter_Check(iterator)) return iterator;
    /* From 3.15 the interpreter words this with the name of the method. */
    if (OPH_PYTHON(15)) PyErr_Format(PyExc_TypeError, "%T.__iter__() must return an iterator, not %T", iterable, iterator);
    else PyErr_Format(PyExc_TypeError, "iter() returned non-iterator of type '%.100s'", Py_TYPE(iterator)->tp_name);
    return Py_DECREF(iterator), NULL;
}
#endif

PyObject *oph_get_iter(PyObject *iterable, unsigned taken)
{
#if OPH_FAST
    PyObject *iterator = oph_plain_iterator(iterable);
    if (iterator == OPH_DECLINED) iterator = oph_iterator_of_any(iterable);
#else
    PyObject *iterator = PyObject_GetIter(iterable);
#endif
    oph_drop_taken(taken, 0, iterable);
    return iterator;
}

static OPH_NOINLINE PyObject *oph_next_of_any(oph_frame *f, PyObject *iterator)
{
    PyObject *method = NULL;
#if OPH_BODIES
    oph_range_iterator *range = (oph_range_iterator *)iterator;
    if (Py_IS_TYPE(iterator, &PyRangeIter_Type) && (OPH_FAST || oph_is_unshared(iterator)) && oph_range_left(range) > 1) {
        int64_t next = oph_range_next(range);
        return oph_range_advance(range), oph_box_int(next);
    }
    if (!(Py_TYPE(iterator)->tp_flags & Py_TPFLAGS_IMMUTABLETYPE)) method = oph_special_method(Py_TYPE(iterator), OPH_NEXT);
#endif
    PyObject *item = method ? oph_call_with(f, method, iterator) : Py_TYPE(iterator)->tp_iternext(iterator);
    if (!item && oph_failed(f) && PyErr_ExceptionMatches(PyExc_StopIteration)) PyErr_Clear();
    return item;
}

PyObject *oph_next(oph_frame *f, PyObject *iterator)
{
#if OPH_FAST
    if (oph_has_next_item(iterator)) return oph_take_next_item(iterator);
#elif OPH_THREADED
    PyObject *item = oph_next_item(iterator);
    if (item) return item;
#endif
    return oph_next_of_any(f, iterator);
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

int oph_unpack_to_locals(oph_frame *f, PyObject *iterable, PyObject *slots, unsigned taken)
{
    PyObject *items[OPH_MOST_UNPACKED];
    const unsigned char *targets = (const unsigned char *)PyBytes_AS_STRING(slots);
    Py_ssize_t count = oph_size(slots), done = 0;
#if OPH_FAST
    /* As long as nothing dies, nothing can change the sequence. */
    if (!taken && oph_is_plain_sequence(iterable) && oph_size(iterable) == count) {
        PyObject **source = PySequence_Fast_ITEMS(iterable);
        for (; done < count; done++) {
            PyObject *old = OPH_LOCAL(targets[done]);
            if (old == source[done]) continue;
            if (old && (oph_is_unshared(old) || !oph_slot_is_counted(OPH_SLOT(targets[done])))) break;
            OPH_BIND(targets[done], Py_NewRef(source[done]));
            oph_xdecref(old);
        }
        if (done == count) return 0;
    }
#endif
    if (oph_unpack(iterable, count, items, taken) < 0) return -1;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (i < done) oph_decref(items[i]);
        else oph_rebind(f, targets[i], items[i]);
    }
    return 0;
}

PyObject *oph_new_tuple(PyObject **items, Py_ssize_t count)
{
    PyObject *tuple = oph_blank_tuple(count);
    if (!tuple) return oph_release_items(items, count), NULL;
    for (Py_ssize_t i = 0; i < count; i++) PyTuple_SET_ITEM(tuple, i, items[i]);
    if (count) oph_finish_tuple(tuple);
    return tuple;
}

PyObject *oph_new_list(PyObject **items, Py_ssize_t count)
{
    PyObject *list = oph_blank_list(count);
    if (!list) oph_release_items(items, count);
    else for (Py_ssize_t i = 0; i < count; i++) PyList_SET_ITEM(list, i, items[i]);
    return list;
}

PyObject *oph_new_set(PyObject **items, Py_ssize_t count)
{
    PyObject *set = oph_empty_set();
    for (Py_ssize_t i = 0; i < count; i++) {
        if (set && oph_set_insert(NULL, set, items[i]) < 0) Py_CLEAR(set);
        Py_DECREF(items[i]);
    }
    return set;
}

PyObject *oph_new_dict(PyObject **items, Py_ssize_t count)
{
    PyObject *dict;
    if (oph_copy_model_dict(items, count / 2, &dict)) return dict;
    dict = oph_empty_dict();
    for (Py_ssize_t i = 0; dict && i < count; i += 2)
        if (oph_dict_put(dict, items[i], items[i + 1]) < 0) Py_CLEAR(dict);
    oph_release_items(items, count);
    return dict;
}

int oph_list_append(PyObject *list, PyObject *item)
{
#if OPH_FAST
    if (oph_list_reserve(list)) return oph_list_push(list, item), 0;
    int status = -1;
#elif OPH_THREADED
    if (oph_lock_for_push(list)) return oph_push_and_unlock(list, item), 0;
    int status = PyList_Append(list, item);
#else
    int status = PyList_Append(list, item);
#endif
    Py_DECREF(item);
    return status;
}

int oph_set_add(PyObject *set, PyObject *item, unsigned taken)
{
    int status = oph_set_insert(NULL, set, item);
    oph_drop_taken(taken, 1, item);
    oph_drop_taken(taken, 0, set);
    return status;
}

int oph_dict_insert(PyObject *dict, PyObject *key, PyObject *value, unsigned taken)
{
    return oph_set_item(dict, key, value, taken);
}
