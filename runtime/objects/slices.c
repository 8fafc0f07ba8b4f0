/* Slices of the builtin sequences, read and written without a slice object. */

/* Clamps a bound of a slice to a sequence. */
OPH_INLINE Py_ssize_t oph_clamp_bound(int64_t bound, Py_ssize_t size)
{
    if (bound < 0) return bound + size < 0 ? 0 : (Py_ssize_t)(bound + size);
    return bound > size ? size : (Py_ssize_t)bound;
}

#define oph_is_sliceable(object) \
    (oph_indexes_like(object, PyUnicode) || PyList_CheckExact(object) || PyBytes_CheckExact(object) || oph_indexes_like(object, PyTuple))
#define oph_is_plain_bound(bound) ((bound) == Py_None || oph_is_compact_int(bound))
#define oph_bound_or(bound, open) ((bound) == Py_None ? (open) : oph_compact_value(bound))

#if OPH_FAST
/* A list of `count` items of another. */
static PyObject *oph_list_of_items(PyObject *source, Py_ssize_t start, Py_ssize_t step, Py_ssize_t count)
{
    PyObject *list = oph_blank_list(count);
    if (!list) return NULL;
    /* On 3.11 that allocation may have collected, and a finalizer may have shortened the source. */
    while (!OPH_PYTHON(12) && count > 0 && Py_MAX(start, start + (count - 1) * step) >= oph_size(source)) oph_size(list) = --count;
    for (Py_ssize_t i = 0; i < count; i++) oph_list_items(list)[i] = Py_NewRef(oph_list_items(source)[start + i * step]);
    return list;
}
#endif

/* For bounds that are in order, and within the text. */
static PyObject *oph_part_of_text(PyObject *text, Py_ssize_t start, Py_ssize_t stop)
{
#if OPH_FAST
    Py_ssize_t length = stop - start;
    if (length && length < oph_text_length(text) && PyUnicode_IS_COMPACT_ASCII(text)) {
        const uint8_t *bytes = (const uint8_t *)((PyASCIIObject *)text + 1) + start;
        PyObject *part = length == 1 ? oph_char_object(0, *bytes) : oph_blank_text(length);
        if (part && length > 1) memcpy((PyASCIIObject *)part + 1, bytes, (size_t)length);
        return part;
    }
#endif
    return PyUnicode_Substring(text, start, stop);
}

PyObject *oph_slice_sequence(PyObject *sequence, int64_t lower, int64_t upper)
{
    Py_ssize_t size = PyUnicode_Check(sequence) ? PyUnicode_GET_LENGTH(sequence) : Py_SIZE(sequence);
    Py_ssize_t start = oph_clamp_bound(lower, size), stop = Py_MAX(start, oph_clamp_bound(upper, size));
    if (PyUnicode_Check(sequence)) return oph_part_of_text(sequence, start, stop);
#if OPH_FAST
    if (PyList_CheckExact(sequence)) return oph_list_of_items(sequence, start, 1, stop - start);
#else
    if (PyList_CheckExact(sequence)) return PyList_GetSlice(sequence, start, stop);
#endif
    if (PyTuple_Check(sequence)) return PyTuple_GetSlice(sequence, start, stop);
    if (stop - start == size) return Py_NewRef(sequence);
    return PyBytes_FromStringAndSize(PyBytes_AS_STRING(sequence) + start, stop - start);
}

static PyObject *oph_get_any_slice(PyObject *container, PyObject *lower, PyObject *upper, PyObject *step)
{
    PyObject *slice = PySlice_New(lower, upper, step);
    return slice ? oph_get_item(container, slice, 2) : NULL;
}

PyObject *oph_get_slice(PyObject *container, PyObject *lower, PyObject *upper, unsigned taken)
{
    PyObject *result = oph_is_sliceable(container) && oph_is_plain_bound(lower) && oph_is_plain_bound(upper)
                           ? oph_slice_sequence(container, oph_bound_or(lower, 0), oph_bound_or(upper, INT64_MAX))
                           : oph_get_any_slice(container, lower, upper, NULL);
    oph_drop_taken(taken, 0, container);
    oph_drop_taken(taken, 1, lower);
    oph_drop_taken(taken, 2, upper);
    return result;
}

#if OPH_FAST
PyObject *oph_step_through_list(PyObject *list, int64_t lower, int64_t upper, int64_t step)
{
    Py_ssize_t size = oph_size(list), start = oph_clamp_bound(lower, size), stop = oph_clamp_bound(upper, size);
    if (step < 0) start = lower < -size ? -1 : Py_MIN(start, size - 1), stop = upper < -size ? -1 : Py_MIN(stop, size - 1);
    Py_ssize_t span = step < 0 ? start - stop : stop - start, stride = step < 0 ? -step : step;
    return oph_list_of_items(list, start, step, span <= 0 ? 0 : stride == 1 ? span : (span - 1) / stride + 1);
}
#endif

PyObject *oph_get_stepped_slice(PyObject *container, PyObject *lower, PyObject *upper, PyObject *step, unsigned taken)
{
    PyObject *result;
#if OPH_FAST
    int64_t stride = oph_is_compact_int(step) ? oph_compact_value(step) : 0, end = stride < 0 ? INT64_MIN : INT64_MAX;
    if (stride && PyList_CheckExact(container) && oph_is_plain_bound(lower) && oph_is_plain_bound(upper))
        result = oph_step_through_list(container, oph_bound_or(lower, ~end), oph_bound_or(upper, end), stride);
    else
#endif
        result = oph_get_any_slice(container, lower, upper, step);
    oph_drop_all_taken((PyObject *[]){container, lower, upper, step}, taken);
    return result;
}

#if OPH_FAST
int oph_set_list_slice(oph_frame *f, PyObject *list, int64_t lower, int64_t upper, PyObject *value)
{
    enum { MOST_REPLACED = 32 };
    PyObject *replaced[MOST_REPLACED];
    Py_ssize_t start = oph_clamp_bound(lower, oph_size(list)), count = oph_clamp_bound(upper, oph_size(list)) - start;
    /* The list could be resized if its length were to change, or if it is empty. */
    if (count != oph_size(value) || count == 0 || count > MOST_REPLACED || value == list) {
        if (f) oph_push_frames(f);
        return PyList_SetSlice(list, start, start + count, value);
    }
    PyObject **places = oph_list_items(list) + start, **items = PySequence_Fast_ITEMS(value);
    for (Py_ssize_t i = 0; i < count; i++) {
        replaced[i] = places[i];
        places[i] = Py_NewRef(items[i]);
        OPH_KEEP_LOOP();
    }
    oph_release_items(replaced, count);
    return 0;
}
#endif

int oph_set_slice(PyObject *container, PyObject *lower, PyObject *upper, PyObject *value, unsigned taken)
{
    int status;
#if OPH_FAST
    if (PyList_CheckExact(container) && oph_is_plain_sequence(value) && oph_is_plain_bound(lower) && oph_is_plain_bound(upper))
        status = oph_set_list_slice(NULL, container, oph_bound_or(lower, 0), oph_bound_or(upper, INT64_MAX), value);
    else
#endif
    {
        PyObject *slice = PySlice_New(lower, upper, NULL);
        status = slice ? oph_set_item(container, slice, value, 2) : -1;
    }
    oph_drop_taken(taken, 3, value);
    oph_drop_all_taken((PyObject *[]){container, lower, upper}, taken & 7);
    return status;
}
