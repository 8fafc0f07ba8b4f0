/* The out-of-line parts of text. */

#if OPH_BODIES

PyObject *oph_latin_1[256];

PyObject *oph_make_char(int64_t code)
{
    PyObject *text = PyUnicode_FromOrdinal((int)code);
    if (code < 256) oph_latin_1[code] = Py_XNewRef(text);
    return text;
}

int64_t oph_wide_text_item(PyObject *text, int64_t index) { return PyUnicode_READ(PyUnicode_KIND(text), PyUnicode_DATA(text), index); }

int oph_same_characters(PyObject *left, PyObject *right)
{
    int is_same = oph_same_short_text(left, right);
    return is_same < 0 ? oph_same_text(left, right) : is_same;
}

int oph_text_has_char(PyObject *text, int64_t code)
{
    Py_ssize_t length = oph_text_length(text);
    if (length > 16) return PyUnicode_FindChar(text, (Py_UCS4)code, 0, length, 1) >= 0;
    if (PyUnicode_IS_COMPACT_ASCII(text)) {
        const unsigned char *bytes = (const unsigned char *)((PyASCIIObject *)text + 1);
        while (length > 0 && bytes[length - 1] != code) length--;
    } else while (length > 0 && oph_text_item(text, length - 1) != code) length--;
    return length > 0;
}

oph_char_table oph_char_tables[OPH_CHAR_TABLES];

static OPH_COLD void oph_fill_char_table(oph_char_table *table, PySetObject *set)
{
    uint64_t bits[2] = {0, 0};
    for (Py_ssize_t i = 0; i <= set->mask; i++) {
        PyObject *item = set->table[i].key;
        if (item && !PyUnicode_CheckExact(item)) return;
        int64_t code = item && oph_text_length(item) == 1 ? oph_text_item(item, 0) : 128;
        if (code < 128) bits[code >> 6] |= (uint64_t)1 << (code & 63);
    }
#if OPH_THREADED
    /* One thread gets to fill it. */
    static char is_claimed[OPH_CHAR_TABLES];
    if (__atomic_test_and_set(&is_claimed[table - oph_char_tables], __ATOMIC_SEQ_CST)) return;
    memcpy(table->bits, bits, sizeof bits);
    oph_publish(&table->set, Py_NewRef((PyObject *)set));
#else
    memcpy(table->bits, bits, sizeof bits);
    table->set = Py_NewRef((PyObject *)set);
#endif
}

int oph_find_char_in_set(PyObject *object, int64_t code)
{
    enum { ENOUGH_QUESTIONS = 200, MOST_ITEMS = 300 };
    oph_char_table *table = oph_char_table_of(object);
    PySetObject *set = (PySetObject *)object;
    if (!PyAnySet_CheckExact(object)) return -1;
    if (!table->set && PyFrozenSet_CheckExact(object)) {
        table->questions = table->candidate == (uintptr_t)object ? table->questions + 1 : 0;
        table->candidate = (uintptr_t)object;
        if (table->questions == ENOUGH_QUESTIONS && set->used && set->used <= MOST_ITEMS && !set->weakreflist) oph_fill_char_table(table, set);
    }
    PyObject *text = oph_char_object(0, code);
    if (!text) return PyErr_Clear(), -1;
    int found = oph_set_find(object, oph_object_word(text));
    return oph_decref(text), found;
}

int oph_has_char_slowly(oph_frame *f, PyObject *container, int64_t code)
{
    int found = PyUnicode_CheckExact(container) ? oph_text_has_char(container, code) : oph_find_char_in_set(container, code);
    PyObject *text = found < 0 ? oph_char_object(0, code) : NULL;
    return text ? oph_unpushed_contains(f, text, container, 1) : found;
}

int oph_find_affix(PyObject *text, PyObject *affix, int side)
{
    int found = 0;
    if (PyTuple_CheckExact(affix)) {
        for (Py_ssize_t i = 0; i < oph_size(affix) && !found; i++)
            found = PyUnicode_CheckExact(oph_tuple_item(affix, i)) ? oph_find_affix(text, oph_tuple_item(affix, i), side) : -1;
        return found;
    }
    if (!PyUnicode_CheckExact(affix)) return -1;
    if (!oph_is_narrow_text(text) || !oph_is_narrow_text(affix)) return (int)PyUnicode_Tailmatch(text, affix, 0, PY_SSIZE_T_MAX, side);
    Py_ssize_t length = oph_text_length(affix), spare = oph_text_length(text) - length;
    if (spare < 0) return 0;
    const uint8_t *part = oph_narrow_bytes(text) + (side < 0 ? 0 : spare), *wanted = oph_narrow_bytes(affix);
    if (length > 8) return memcmp(part, wanted, (size_t)length) == 0;
    while (length > 0 && part[length - 1] == wanted[length - 1]) length--;
    return length == 0;
}

PyObject *oph_int_text(int64_t value)
{
    char digits[24], *first = digits + sizeof digits;
    uint64_t magnitude = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    do *--first = (char)('0' + magnitude % 10);
    while (magnitude /= 10);
    if (value < 0) *--first = '-';
    Py_ssize_t length = digits + sizeof digits - first;
    if (length == 1) return oph_char_object(0, *first);
    PyObject *text = oph_blank_text(length);
    if (text) memcpy(PyUnicode_1BYTE_DATA(text), first, (size_t)length);
    return text;
}

#endif
