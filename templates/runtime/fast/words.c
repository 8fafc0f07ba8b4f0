/* Boxing words, and calls between code that uses them and code that does not. */

#if OPH_FAST

#define OPH_MOST_BUILTIN_WORDS 4

oph_spread oph_spread_items;

uint64_t oph_wide_magnitude(PyObject *number)
{
    const digit *digits = oph_digits(number);
    Py_ssize_t count = oph_digit_count(number);
    if (count > 3 || (count == 3 && digits[2] >> (64 - 2 * PyLong_SHIFT))) return 0;
    return digits[0] | (uint64_t)digits[1] << PyLong_SHIFT | (count == 3 ? (uint64_t)digits[2] << 2 * PyLong_SHIFT : 0);
}

int64_t oph_wide_value(oph_word word)
{
    PyObject *number = (PyObject *)word;
    if (!oph_is_object_word(word) || !oph_is_int(number)) return INT64_MIN;
    if (oph_is_compact(number)) return oph_compact_value(number);
    uint64_t magnitude = oph_wide_magnitude(number);
    return magnitude - 1 < INT64_MAX ? oph_sign(number) * (int64_t)magnitude : INT64_MIN;
}

static OPH_NOINLINE PyObject *oph_box_spread(const oph_spread *shared)
{
    /* Allocating may collect, and a finalizer may return a tuple of its own. */
    oph_spread spread = *shared;
    PyObject *tuple = PyTuple_New((Py_ssize_t)spread.count);
    for (int i = 0; i < spread.count; i++) {
        PyObject *item = oph_take_word(spread.items[i]);
        if (!item) Py_CLEAR(tuple);
        if (tuple) PyTuple_SET_ITEM(tuple, i, item);
        else Py_XDECREF(item);
    }
    return tuple;
}

PyObject *oph_box_tagged(oph_word word)
{
    if (word & 1) return oph_int_object(0, oph_untag_int(word));
    return word & 2 ? oph_box_float(oph_untag_float(word)) : oph_box_spread(oph_spread_of(word));
}

oph_word *oph_spread_object(oph_word word, int count)
{
    PyObject *tuple = (PyObject *)word;
    if (!oph_is_object_word(word) || !PyTuple_CheckExact(tuple) || PyTuple_GET_SIZE(tuple) != count) return NULL;
    for (int i = 0; i < count; i++) oph_spread_item(i, oph_object_word(Py_NewRef(PyTuple_GET_ITEM(tuple, i))));
    Py_DECREF(tuple);
    return oph_spread_items.items;
}

/* Turns borrowed words into new references. Returns -1, with none left, if memory runs out. */
static int oph_box_words(const oph_word *words, int count, PyObject **objects)
{
    for (int i = 0; i < count; i++)
        if (!(objects[i] = oph_box_word(words[i]))) return oph_release_items(objects, i), -1;
    return 0;
}

/* `words[0]` is not one of them. */
static OPH_NOINLINE oph_word oph_call_boxed(PyThreadState *ts, oph_function *callable, const oph_word *words, int count)
{
    PyObject *args[1 + OPH_MOST_WORDS];
    if (oph_box_words(words + 1, count, args + 1) < 0) return 0;
    return oph_object_word(oph_dispatch(ts, (PyObject *)callable, NULL, args + 1, count, (1u << count) - 1));
}

#define OPH_BOXING_ENTRY(count, parameters, ...) \
    static oph_word oph_boxing_entry_##count parameters \
    { \
        const oph_word words[] = {__VA_ARGS__}; \
        return oph_call_boxed(ts, callable, words, count); \
    }
#define OPH_HEAD PyThreadState *ts, oph_function *callable

OPH_BOXING_ENTRY(0, (OPH_HEAD), 0)
OPH_BOXING_ENTRY(1, (OPH_HEAD, OPH_W a), 0, a)
OPH_BOXING_ENTRY(2, (OPH_HEAD, OPH_W a, OPH_W b), 0, a, b)
OPH_BOXING_ENTRY(3, (OPH_HEAD, OPH_W a, OPH_W b, OPH_W c), 0, a, b, c)
OPH_BOXING_ENTRY(4, (OPH_HEAD, OPH_W a, OPH_W b, OPH_W c, OPH_W d), 0, a, b, c, d)
OPH_BOXING_ENTRY(5, (OPH_HEAD, OPH_W a, OPH_W b, OPH_W c, OPH_W d, OPH_W e), 0, a, b, c, d, e)
OPH_BOXING_ENTRY(6, (OPH_HEAD, OPH_W a, OPH_W b, OPH_W c, OPH_W d, OPH_W e, OPH_W f), 0, a, b, c, d, e, f)
OPH_BOXING_ENTRY(7, (OPH_HEAD, OPH_W a, OPH_W b, OPH_W c, OPH_W d, OPH_W e, OPH_W f, OPH_W g), 0, a, b, c, d, e, f, g)
OPH_BOXING_ENTRY(8, (OPH_HEAD, OPH_W a, OPH_W b, OPH_W c, OPH_W d, OPH_W e, OPH_W f, OPH_W g, OPH_W h), 0, a, b, c, d, e, f, g, h)

/* For a method of a builtin class, whose first word is an instance of that. */
OPH_INLINE oph_word oph_call_builtin(PyThreadState *ts, oph_function *method, const oph_word *words, int count)
{
    PyObject *args[OPH_MOST_BUILTIN_WORDS] = {0}, *result = NULL;
    int boxed = 1;
    args[0] = (PyObject *)words[0];
    while (boxed < count && (args[boxed] = oph_take_word(words[boxed]))) boxed++;
    if (boxed == count && !oph_call_directly(((PyMethodDescrObject *)method)->d_method, args[0], args + 1, count - 1, NULL, &result))
        result = PyObject_Vectorcall((PyObject *)method, args, (size_t)count, NULL);
    for (int i = 1; i < boxed; i++)
        if (!oph_is_object_word(words[i])) oph_let_go(args[i]);
    (void)ts;
    return oph_object_word(result);
}

#define OPH_BUILTIN_ENTRY(count, parameters, ...) \
    static oph_word oph_builtin_entry_##count parameters \
    { \
        const oph_word words[OPH_MOST_BUILTIN_WORDS] = {__VA_ARGS__}; \
        return oph_call_builtin(ts, callable, words, count); \
    }

OPH_BUILTIN_ENTRY(1, (OPH_HEAD, OPH_W a), a)
OPH_BUILTIN_ENTRY(2, (OPH_HEAD, OPH_W a, OPH_W b), a, b)
OPH_BUILTIN_ENTRY(3, (OPH_HEAD, OPH_W a, OPH_W b, OPH_W c), a, b, c)
OPH_BUILTIN_ENTRY(4, (OPH_HEAD, OPH_W a, OPH_W b, OPH_W c, OPH_W d), a, b, c, d)

static const oph_native oph_builtin_entries[OPH_MOST_BUILTIN_WORDS] = {
    (oph_native)oph_builtin_entry_1, (oph_native)oph_builtin_entry_2, (oph_native)oph_builtin_entry_3, (oph_native)oph_builtin_entry_4,
};

const oph_native oph_boxing_entries[OPH_MOST_WORDS + 1] = {
    (oph_native)oph_boxing_entry_0, (oph_native)oph_boxing_entry_1, (oph_native)oph_boxing_entry_2,
    (oph_native)oph_boxing_entry_3, (oph_native)oph_boxing_entry_4, (oph_native)oph_boxing_entry_5,
    (oph_native)oph_boxing_entry_6, (oph_native)oph_boxing_entry_7, (oph_native)oph_boxing_entry_8,
};

#endif
