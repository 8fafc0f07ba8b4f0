/* The parts of an f-string. */

PyObject *oph_format(PyObject *value, int conversion, PyObject *format, unsigned taken)
{
    PyObject *text;
    if (conversion) {
        text = conversion == 's' ? PyObject_Str(value) : conversion == 'r' ? PyObject_Repr(value) : PyObject_ASCII(value);
        oph_drop_taken(taken, 0, value);
        if (text) return oph_format(text, 0, format, taken | 1);
    }
    else {
        text = !format && PyUnicode_CheckExact(value) ? Py_NewRef(value) : PyObject_Format(value, format);
        oph_drop_taken(taken, 0, value);
    }
    if (taken & 4) Py_XDECREF(format);
    return text;
}

/* Every part is a str, perhaps of a subclass. */
PyObject *oph_join_strings(PyObject **parts, Py_ssize_t count, unsigned taken)
{
    Py_ssize_t length = 0, at = 0;
    Py_UCS4 widest = 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        length += PyUnicode_GET_LENGTH(parts[i]);
        widest = Py_MAX(widest, PyUnicode_MAX_CHAR_VALUE(parts[i]));
    }
    PyObject *text = PyUnicode_New(length, widest);
    for (Py_ssize_t i = 0; text && at < length; i++) {
        Py_ssize_t size = PyUnicode_GET_LENGTH(parts[i]);
        if (widest < 256) memcpy(PyUnicode_1BYTE_DATA(text) + at, PyUnicode_DATA(parts[i]), (size_t)size);
        else if (size && PyUnicode_CopyCharacters(text, at, parts[i], 0, size) < 0) Py_CLEAR(text);
        at += size;
    }
    oph_drop_all_taken(parts, taken);
    return text;
}
