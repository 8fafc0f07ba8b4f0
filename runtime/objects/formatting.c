/* The parts of an f-string, and joining text. */

#if OPH_BODIES
/* A format such as `>8`, `05d`, `x` or `8.2f`. */
typedef struct {
    char align, pads_with_zeros, type;
    int width, precision;
} oph_simple_format;

/* Reads as much of one as there is, from text that ends in a NUL. */
static void oph_read_format(const char **text, oph_simple_format *parts)
{
    const char *next = *text;
    *parts = (oph_simple_format){.precision = -1};
    if (*next == '<' || *next == '>') parts->align = *next++;
    else if (*next == '0') parts->pads_with_zeros = *next++;
    if (*next >= '1' && *next <= '9') parts->width = *next++ - '0';
    if (parts->width && oph_char_isdigit(*next)) parts->width = 10 * parts->width + (*next++ - '0');
    if (*next == '.' && oph_char_isdigit(next[1])) parts->precision = next[1] - '0', next += 2;
    if (oph_char_islower(*next)) parts->type = *next++;
    *text = next;
}

/* The number of units of the last place, where rounding the product cannot have changed which that is. */
static int oph_round_for_format(double value, int precision, uint64_t *units)
{
    static const double scales[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};
    double scaled = fabs(value) * scales[precision];
    if (!(scaled < 1e12)) return 0;
    *units = (uint64_t)(scaled + 0.5);
    return fabs(scaled - (double)*units) < 0.499;
}

/* ASCII text in the making. */
typedef struct {
    size_t length;
    char bytes[248];
} oph_short_text;

static PyObject *oph_short_text_object(const oph_short_text *text)
{
    /* The interpreter has one object for each single character. */
    if (text->length == 1) return oph_char_object(0, *text->bytes);
    PyObject *object = oph_blank_text((Py_ssize_t)text->length);
    if (object) memcpy(PyUnicode_DATA(object), text->bytes, text->length);
    return object;
}

/* Returns 0 unless the value is an exact int, float or ASCII str that suits the format, and there is room. */
static int oph_write_field(oph_short_text *text, PyObject *value, const oph_simple_format *format)
{
    char digits[32], *first = digits + sizeof digits;
    int64_t integer;
    uint64_t units = 0;
    int is_negative = 0, is_text = PyUnicode_CheckExact(value), is_hex = format->type == 'x';
    if (is_text) {
        if (!PyUnicode_IS_COMPACT_ASCII(value) || format->type || format->pads_with_zeros || format->precision >= 0) return 0;
    } else if (oph_is_float(value)) {
        if (format->type != 'f' || format->precision < 0 || !oph_round_for_format(oph_float_value(value), format->precision, &units)) return 0;
        is_negative = signbit(oph_float_value(value)) != 0;
        for (int i = 0; i < format->precision; i++, units /= 10) *--first = (char)('0' + units % 10);
        if (format->precision) *--first = '.';
    } else {
        if (!oph_unbox_int(value, &integer) || format->precision >= 0 || (format->type && format->type != 'd' && !is_hex)) return 0;
        units = (is_negative = integer < 0) ? 0 - (uint64_t)integer : (uint64_t)integer;
    }
    if (!is_text) do *--first = "0123456789abcdef"[is_hex ? units % 16 : units % 10];
        while ((units = is_hex ? units / 16 : units / 10));
    size_t length = is_text ? (size_t)oph_text_length(value) : (size_t)(digits + sizeof digits - first);
    size_t size = Py_MAX(length + (size_t)is_negative, (size_t)format->width), gap = size - length - (size_t)is_negative;
    if (size > sizeof text->bytes - text->length) return 0;
    char *field = text->bytes + text->length;
    if (gap) memset(field, format->pads_with_zeros ? '0' : ' ', size);
    size_t start = format->align == '<' || (is_text && !format->align) ? 0 : gap;
    if (is_negative) field[format->pads_with_zeros ? 0 : start] = '-';
    memcpy(field + start + is_negative, is_text ? PyUnicode_DATA(value) : first, length);
    text->length += size;
    return 1;
}

/* Returns 0, with nothing done, unless the value and the format are simple ones. */
static int oph_format_simply(PyObject *value, PyObject *format, PyObject **result)
{
    oph_simple_format parts;
    oph_short_text text;
    if (!PyUnicode_IS_COMPACT_ASCII(format)) return 0;
    const char *next = PyUnicode_DATA(format), *end = next + oph_text_length(format);
    oph_read_format(&next, &parts);
    text.length = 0;
    if (next != end || !oph_write_field(&text, value, &parts)) return 0;
    int is_unchanged = PyUnicode_CheckExact(value) && (size_t)oph_text_length(value) == text.length;
    return *result = is_unchanged ? Py_NewRef(value) : oph_short_text_object(&text), 1;
}
#endif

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
#if OPH_BODIES
        else if (!format && oph_is_compact_int(value)) text = oph_int_text(oph_compact_value(value));
        else if (format && oph_format_simply(value, format, &text)) (void)0;
#endif
        else text = PyObject_Format(value, format);
        oph_drop_taken(taken, 0, value);
    }
    if (taken & 4) Py_XDECREF(format);
    return text;
}

#if OPH_BODIES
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
    if (!(*result = is_ascii ? oph_blank_text((Py_ssize_t)length) : PyUnicode_New((Py_ssize_t)length, 255))) return 1;
    uint8_t *end = oph_narrow_bytes(*result);
    for (Py_ssize_t i = 0; i < count; i++) end = oph_append_narrow(separator && i > 0 ? oph_append_narrow(end, separator) : end, parts[i]);
    return 1;
}

#if OPH_FAST
/* `separator.join(parts)`, for a list or a tuple. */
static PyObject *oph_join_sequence(PyObject *separator, PyObject *parts)
{
    PyObject *text;
    return oph_size(parts) > 1 && oph_join_narrow(separator, PySequence_Fast_ITEMS(parts), oph_size(parts), &text) ? text : PyUnicode_Join(separator, parts);
}
#endif

PyObject *oph_join_texts(PyObject *left, PyObject *right)
{
    Py_ssize_t length = oph_text_length(left) + oph_text_length(right);
    if (!oph_text_length(left) || !oph_text_length(right) || length > 256 || !PyUnicode_IS_COMPACT_ASCII(left) || !PyUnicode_IS_COMPACT_ASCII(right))
        return PyUnicode_Concat(left, right);
    PyObject *text = oph_blank_text(length);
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
