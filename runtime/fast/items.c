/* The out-of-line parts of truth, stores and lists. */

#if OPH_BODIES

int oph_plain_truth(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    if (type == oph_deque_class || type == &PyTuple_Type || type == &PyBytes_Type || type == &PyByteArray_Type) return Py_SIZE(object) != 0;
    if (type == &PyUnicode_Type) return PyUnicode_GET_LENGTH(object) != 0;
    if (type == &PyDict_Type) return oph_dict_length(object) != 0;
    if (type == &PySet_Type) return oph_set_length(object) != 0;
    if (type == &PyBool_Type || type == &PyLong_Type) return oph_digit_count(object) != 0;
    if (type == &PyFloat_Type) return oph_float_value(object) != 0;
    if (!(type->tp_as_number && type->tp_as_number->nb_bool) && !(type->tp_as_mapping && type->tp_as_mapping->mp_length) &&
        !(type->tp_as_sequence && type->tp_as_sequence->sq_length))
        return 1;
    if (type->tp_as_mapping && !(type->tp_as_number && type->tp_as_number->nb_bool) &&
        (type->tp_as_mapping->mp_length == PyTuple_Type.tp_as_mapping->mp_length || type->tp_as_mapping->mp_length == PyList_Type.tp_as_mapping->mp_length))
        return Py_SIZE(object) != 0;
    return type->tp_basicsize == sizeof(oph_deque) && oph_learn_deque_class(type) ? Py_SIZE(object) != 0 : -1;
}

PyObject *oph_method_of(PyTypeObject *class, PyObject *name) { return Py_NewRef(oph_know_attribute(class, name)->found); }

#if OPH_FAST
PyTypeObject *oph_array_class;

int oph_learn_array_class(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    if (!(type->tp_flags & Py_TPFLAGS_IMMUTABLETYPE) || strcmp(type->tp_name, "array.array") != 0) return 0;
    if (!oph_array_class) oph_array_class = (PyTypeObject *)Py_NewRef(type);
    return 1;
}
#endif

OPH_INLINE int oph_is_replaceable(PyObject *old)
{
#if OPH_THREADED
    int has_others = old && (oph_is_immortal(old) || (oph_is_mine(old) && old->ob_ref_local > 1));
#else
    int has_others = old && Py_REFCNT(old) > 1;
#endif
    return !old || has_others || oph_is_int(old) || oph_is_float(old) || PyUnicode_CheckExact(old);
}

OPH_INLINE int oph_replace(void *place, PyObject *value)
{
    if (value) oph_xdecref(oph_exchange(place, value));
    /* A field that has been announced must have a value. */
    else if (OPH_THREADED && !oph_is_filled(place)) oph_exchange(place, Py_None);
    return value != NULL;
}

int oph_replace_with_int(void *place, int64_t value)
{
    PyObject *old = oph_object_at(place);
    uint64_t magnitude = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    int count = 1 + (magnitude >> PyLong_SHIFT != 0) + (magnitude >> 2 * PyLong_SHIFT != 0);
    if (old && oph_is_unshared(old) && oph_is_int(old) && !oph_is_small_int(value) && count <= oph_digit_count(old)) {
        oph_set_digit_count(old, count, value < 0);
        for (int i = 0; i < count; i++) oph_digits(old)[i] = (digit)(magnitude >> i * PyLong_SHIFT) & PyLong_MASK;
        return 1;
    }
    return oph_is_replaceable(old) && oph_replace(place, oph_int_object(0, value));
}

int oph_replace_with_float(void *place, double value)
{
    return oph_is_replaceable(oph_object_at(place)) && oph_replace(place, oph_box_float(value));
}

#if OPH_FAST
PyObject *oph_list_pop(PyObject *object)
{
    PyListObject *list = (PyListObject *)object;
    Py_ssize_t size = oph_size(list) - 1;
    if (size < 0) return NULL;
    PyObject *last = list->ob_item[size];
    if (size == 0 && list->allocated > 1) oph_strip_list(list);
    else if (size >= list->allocated / 2 || list->allocated == OPH_FIRST_LIST_ROOM) oph_size(list) = size;
    else {
        /* The list may shrink. */
        Py_INCREF(last);
        if (PyList_SetSlice(object, size, size + 1, NULL) < 0) Py_CLEAR(last);
    }
    return last;
}

int oph_grow_bytearray(PyObject *array, int byte)
{
    Py_ssize_t size = oph_size(array);
    return PyByteArray_Resize(array, size + 1) == 0 && oph_bytearray_set(array, size, byte);
}
#endif
#endif
