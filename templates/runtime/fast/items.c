/* The out-of-line parts of stores, lists and builtins. */

#if OPH_FAST

int oph_plain_truth(PyObject *object)
{
    static PyTypeObject *deque_type;
    PyTypeObject *type = Py_TYPE(object);
    if (type == deque_type || type == &PyTuple_Type || type == &PyBytes_Type || type == &PyByteArray_Type) return Py_SIZE(object) != 0;
    if (type == &PyUnicode_Type) return PyUnicode_GET_LENGTH(object) != 0;
    if (type == &PyDict_Type) return oph_dict_length(object) != 0;
    if (type == &PySet_Type) return oph_set_length(object) != 0;
    if (type == &PyBool_Type || type == &PyLong_Type) return oph_digit_count(object) != 0;
    if (type == &PyFloat_Type) return oph_float_value(object) != 0;
    if (!(type->tp_as_number && type->tp_as_number->nb_bool) && !(type->tp_as_mapping && type->tp_as_mapping->mp_length) &&
        !(type->tp_as_sequence && type->tp_as_sequence->sq_length))
        return 1;
    if (!(type->tp_flags & Py_TPFLAGS_IMMUTABLETYPE) || strcmp(type->tp_name, "collections.deque") != 0) return -1;
    deque_type = (PyTypeObject *)Py_NewRef(type);
    return Py_SIZE(object) != 0;
}

OPH_INLINE int oph_is_replaceable(PyObject *old)
{
    return !old || Py_REFCNT(old) > 1 || oph_is_int(old) || oph_is_float(old) || PyUnicode_CheckExact(old);
}

OPH_INLINE int oph_replace(void *place, PyObject *value)
{
    if (value) oph_let_go_if_any(oph_exchange(place, value));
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

/* Through the list's own append, so that it grows as it would have. */
int oph_grow_list(PyObject *list)
{
    if (PyList_Append(list, Py_None) < 0) return 0;
    oph_size(list)--;
    Py_DECREF(Py_None);
    return 1;
}

PyObject *oph_list_pop(PyObject *list)
{
    Py_ssize_t size = oph_size(list);
    if (size == 0) return NULL;
    PyObject *last = oph_list_items(list)[size - 1];
    if (size - 1 >= ((PyListObject *)list)->allocated / 2) return oph_size(list) = size - 1, last;
    /* The list would shrink. */
    Py_INCREF(last);
    if (PyList_SetSlice(list, size - 1, size, NULL) < 0) Py_CLEAR(last);
    return last;
}

int oph_grow_bytearray(PyObject *array, int byte)
{
    Py_ssize_t size = oph_size(array);
    return PyByteArray_Resize(array, size + 1) == 0 && oph_bytearray_set(array, size, byte);
}

int oph_is_instance(PyObject *object, PyObject *class)
{
    static PyObject *name, *plain;
    PyTypeObject *type = Py_TYPE(object);
    if ((PyObject *)type == class) return 1;
    if (!PyType_CheckExact(class)) return PyObject_IsInstance(object, class);
    PyObject *order = type->tp_mro;
    for (Py_ssize_t i = 1; order && i < PyTuple_GET_SIZE(order); i++)
        if (PyTuple_GET_ITEM(order, i) == class) return 1;
    /* An object may claim another `__class__`. */
    if (!plain && oph_intern(&name, "__class__")) plain = oph_find_in_class(&PyBaseObject_Type, name);
    if (!plain) return -1;
    if (order && type->tp_getattro == PyObject_GenericGetAttr && oph_know_attribute(type, name)->found == plain) return 0;
    return PyObject_IsInstance(object, class);
}

static OPH_NOINLINE oph_word oph_finish_step(PySendResult outcome, PyObject *result)
{
    if (outcome == PYGEN_RETURN) Py_CLEAR(result);
    return oph_object_word(result);
}

/* oph_send of None, for a consumer that takes words. */
OPH_INLINE oph_word oph_step_generator(oph_frame *f, oph_generator *generator)
{
    PyThreadState *ts = f->ts;
    PyObject *result;
    PySendResult outcome;
    if (oph_unlikely(generator->status > OPH_SUSPENDED || generator->delegate || oph_recursion_remaining(ts) <= 0 ||
                     oph_entry_is_slow(ts, &result))) {
        outcome = oph_send_slowly(generator, Py_None, &result);
        return oph_finish_step(outcome, result);
    }
    generator->frame.sent = generator->status == OPH_CREATED ? NULL : Py_NewRef(Py_None);
    oph_enter_generator(generator, ts);
    generator->yields_words = 1;
    result = generator->spec->body(&generator->frame);
    generator->yields_words = 0;
    if (oph_unlikely(generator->frame.state != OPH_YIELDED)) {
        outcome = oph_settle_generator(generator, &result);
        return oph_finish_step(outcome, result);
    }
    oph_leave_generator(generator, ts);
    return oph_object_word(result);
}

oph_word oph_next_word(oph_frame *f, PyObject *iterator)
{
    oph_word word;
    if (oph_is_generator(iterator)) return oph_step_generator(f, (oph_generator *)iterator);
    if (Py_IS_TYPE(iterator, &PyListIter_Type)) {
        oph_sequence_iterator *items = (oph_sequence_iterator *)iterator;
        if (items->sequence && oph_is_within(items->index, oph_size(items->sequence)))
            return oph_object_word(Py_NewRef(oph_list_item(items->sequence, items->index++)));
    }
    else if (Py_IS_TYPE(iterator, &PyRangeIter_Type)) {
        oph_range_iterator *range = (oph_range_iterator *)iterator;
        if (oph_range_left(range) > 1 && oph_tag_int(oph_range_next(range), &word)) return oph_range_advance(range), word;
    }
    return oph_object_word(oph_next(f, iterator));
}

int oph_any_is(oph_frame *f, PyObject *iterable, int truth)
{
    PyObject *iterator = PyObject_GetIter(iterable), *item;
    int found = !truth;
    if (!iterator) return -1;
    while (found == !truth && (item = oph_take_word(oph_next_word(f, iterator)))) found = oph_truth(item, 1);
    Py_DECREF(iterator);
    return oph_failed(f) ? -1 : found == truth;
}

/* Adds up a generator's ints here, and leaves anything else to the builtin. */
oph_word oph_sum(oph_frame *f, PyObject *builtin, PyObject *iterable)
{
    int64_t total = 0, item, next;
    oph_word word;
    if (!oph_is_generator(iterable)) return oph_object_word(PyObject_CallOneArg(builtin, iterable));
    while ((word = oph_settle_result(oph_next_word(f, iterable))) && oph_word_int(word, &item) && oph_add_int(total, item, &next)) {
        oph_release_word(word);
        total = next;
    }
    if (!word) return oph_failed(f) ? 0 : oph_int_word(0, total);
    PyObject *other = oph_take_word(word), *start = other ? oph_box_int(total) : NULL, *sum;
    if (!start) return Py_XDECREF(other), 0;
    if (!(start = oph_add(start, other, 3))) return 0;
    sum = PyObject_CallFunctionObjArgs(builtin, iterable, start, NULL);
    Py_DECREF(start);
    return oph_object_word(sum);
}

#endif
