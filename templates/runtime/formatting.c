/* The parts of an f-string, and joining text. */

PyObject *oph_format(PyObject *value, int conversion, PyObject *format, unsigned taken)
{
    PyObject *text;
    if (conversion) {
        text = conversion == 's' ? PyObject_Str(value) : conversion == 'r' ? PyObject_Repr(value) : PyObject_ASCII(value);
        oph_drop_taken(taken, 0, value);
        if (text) return oph_format(text, 0, format, taken | 1);
    }
    else {
        if (!format && PyUnicode_CheckExact(value)) text = Py_NewRef(value);
#if OPH_FAST
        else if (!format && oph_is_compact_int(value)) text = oph_int_text(oph_compact_value(value));
#endif
        else text = PyObject_Format(value, format);
        oph_drop_taken(taken, 0, value);
    }
    if (taken & 4) Py_XDECREF(format);
    return text;
}

#if OPH_FAST
#define oph_narrow_bytes(text) ((uint8_t *)(text) + (PyUnicode_IS_ASCII(text) ? sizeof(PyASCIIObject) : sizeof(PyCompactUnicodeObject)))

OPH_INLINE uint8_t *oph_append_narrow(uint8_t *end, PyObject *part)
{
    const uint8_t *bytes = oph_narrow_bytes(part);
    Py_ssize_t length = oph_text_length(part);
    if (length == 1) *end = *bytes;
    else if (length > 3) memcpy(end, bytes, (size_t)length);
    else if (length) end[0] = bytes[0], end[1] = bytes[1], end[length - 1] = bytes[length - 1];
    return end + length;
}

/* Returns 0, with nothing done, unless all are str with a byte for each character. `separator` may be null. */
static int oph_join_narrow(PyObject *separator, PyObject **parts, Py_ssize_t count, PyObject **result)
{
    size_t length = 0;
    unsigned is_ascii = 1;
    if (separator && !oph_is_narrow_text(separator)) return 0;
    if (separator && !oph_text_length(separator)) separator = NULL;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!PyUnicode_CheckExact(parts[i]) || !oph_is_narrow_text(parts[i])) return 0;
        length += (size_t)oph_text_length(parts[i]);
        is_ascii &= PyUnicode_IS_ASCII(parts[i]);
        if (separator && i > 0) length += (size_t)oph_text_length(separator), is_ascii &= PyUnicode_IS_ASCII(separator);
        if (length > PY_SSIZE_T_MAX / 2) return 0;
    }
    if (!(*result = PyUnicode_New((Py_ssize_t)length, is_ascii ? 127 : 255))) return 1;
    uint8_t *end = oph_narrow_bytes(*result);
    for (Py_ssize_t i = 0; i < count; i++) end = oph_append_narrow(separator && i > 0 ? oph_append_narrow(end, separator) : end, parts[i]);
    return 1;
}

PyObject *oph_join_texts(PyObject *left, PyObject *right)
{
    Py_ssize_t length = oph_text_length(left) + oph_text_length(right);
    if (!oph_text_length(left) || !oph_text_length(right) || length > 256 || !PyUnicode_IS_COMPACT_ASCII(left) || !PyUnicode_IS_COMPACT_ASCII(right))
        return PyUnicode_Concat(left, right);
    PyObject *text = PyUnicode_New(length, 127);
    if (text) oph_append_narrow(oph_append_narrow((uint8_t *)((PyASCIIObject *)text + 1), left), right);
    return text;
}
#else
#define oph_join_narrow(separator, parts, count, result) 0
#define oph_join_texts PyUnicode_Concat
#endif

static OPH_NOINLINE PyObject *oph_join_wide(PyObject **parts, Py_ssize_t count)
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
        if (size && PyUnicode_CopyCharacters(text, at, parts[i], 0, size) < 0) Py_CLEAR(text);
        at += size;
    }
    return text;
}

/* Every part is a str, perhaps of a subclass. */
PyObject *oph_join_strings(PyObject **parts, Py_ssize_t count, unsigned taken)
{
    PyObject *text;
    if (!oph_join_narrow(NULL, parts, count, &text)) text = oph_join_wide(parts, count);
    oph_drop_all_taken(parts, taken);
    return text;
}
