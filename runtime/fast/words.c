/* Boxing words, and calls between code that uses them and code that does not. */

#if OPH_BODIES

OPH_PER_THREAD oph_spread oph_spread_items;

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
    PyObject *items[OPH_MOST_WORDS];
    int count = 0;
    while (count < spread.count && (items[count] = oph_take_word(spread.items[count]))) count++;
    if (count == spread.count) return oph_new_tuple(items, count);
    oph_release_items(items, count);
    while (++count < spread.count) oph_release_word(spread.items[count]);
    return NULL;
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
    oph_decref(tuple);
    return oph_spread_items.items;
}

oph_word *oph_take_items(oph_frame *f, oph_word word, int count)
{
    PyObject *items[OPH_MOST_WORDS], *iterable;
    oph_word *taken = oph_take_tuple(word, count);
    if (taken || !(iterable = oph_take_word(word))) return taken;
    oph_push_frames(f);
    if (oph_unpack(iterable, count, items, 1) < 0) return NULL;
    for (int i = 0; i < count; i++) oph_spread_item(i, oph_object_word(items[i]));
    return oph_spread_items.items;
}

int oph_discard_slowly(oph_word word)
{
    if (!oph_is_spread(word)) return oph_release_word(word), word != 0;
    /* A tuple lets go of its last item first, and a finalizer may spread another. */
    for (oph_spread spread = *oph_spread_of(word); spread.count > 0;) oph_release_word(spread.items[--spread.count]);
    return 1;
}

/* Turns borrowed words into new references. Returns -1, with none left, if memory runs out. */
static int oph_box_words(const oph_word *words, int count, PyObject **objects)
{
    for (int i = 0; i < count; i++)
        if (!(objects[i] = oph_box_word(words[i]))) return oph_release_items(objects, i), -1;
    return 0;
}

static OPH_NOINLINE oph_word oph_call_boxed(oph_frame *f, PyObject *callable, const oph_word *words, int count)
{
    PyObject *args[1 + OPH_MOST_WORDS];
    unsigned taken = 0;
    for (int i = 0; i < count; i++) {
        if (!(args[1 + i] = oph_take_word(words[i]))) return oph_drop_all_taken(args + 1, taken), 0;
        taken |= (unsigned)!oph_is_object_word(words[i]) << i;
    }
    return oph_object_word(oph_call(f, callable, NULL, args + 1, count, taken << 2));
}

static OPH_NOINLINE oph_word oph_generator_with_words(oph_frame *f, oph_function *function, const oph_word *words, int count)
{
    PyThreadState *ts = f->ts;
    oph_generator *generator = oph_blank_generator(ts, function);
    if (!generator) return 0;
    for (int i = 0; i < count; i++) {
        PyObject *parameter = oph_box_word(words[i]);
        /* One that is closed does not complain that it was never awaited. */
        if (oph_unlikely(!parameter)) return retire_generator(generator), oph_decref(oph_tracked((PyObject *)generator)), 0;
        oph_slots(&generator->frame)[i] = (oph_slot)parameter;
    }
    return oph_object_word(oph_finish_generator(generator, ts));
}

static OPH_NOINLINE oph_word oph_run_with_words(oph_frame *f, oph_function *function, const oph_word *words, int count)
{
    oph_frame *frame = oph_push_data(f->ts, function->spec->frame_size);
    if (oph_unlikely(!frame)) return oph_object_word(PyErr_NoMemory());
    for (int i = 0; i < count; i++) {
        if (oph_likely(oph_slots(frame)[i] = (oph_slot)oph_box_word(words[i]))) continue;
        while (i > 0) oph_decref((PyObject *)oph_slots(frame)[--i]);
        return oph_pop_data(f->ts, frame), 0;
    }
    return oph_object_word(oph_run_frame(frame, f->ts, function, count, NULL));
}

/* For a function that is prepared and outlives the call, with a word for each of its parameters. */
OPH_INLINE oph_word oph_start_with_words(oph_frame *f, oph_function *function, const oph_word *words, int count)
{
    oph_push_frames(f);
    return (function->spec->kind > OPH_PLAIN ? oph_generator_with_words : oph_run_with_words)(f, function, words, count);
}

/* `words[0]` is not one of them, and makes room for the `self` of a bound method. */
static OPH_NOINLINE oph_word oph_call_with_words(oph_frame *f, PyObject *callable, oph_word *words, int count)
{
    int is_bound = PyMethod_Check(callable), total = count + is_bound;
    oph_function *function = (oph_function *)(is_bound ? PyMethod_GET_FUNCTION(callable) : callable);
    oph_spec *spec = oph_is_function(function) ? function->spec : NULL;
    if (is_bound) words[0] = oph_object_word(PyMethod_GET_SELF(callable));
#if OPH_FAST
    if (spec && spec->plain_arity > total + 1 && spec->native_arity && spec->positional <= OPH_MOST_WORDS && oph_has_enough_defaults(function, total) &&
        oph_is_worth_entering(spec))
        return oph_enter_with_defaults(f, function, words + !is_bound, total);
#endif
    if (!spec || !spec->code || total > OPH_MOST_WORDS || spec->positional != total || oph_parameter_count(spec) != total)
        return oph_call_boxed(f, callable, words + 1, count);
    if (spec->native_arity && oph_is_worth_entering(spec)) return oph_enter_native(f, function, words + !is_bound, total);
    return oph_start_with_words(f, function, words + !is_bound, total);
}

/* The first word is a class that is called plainly, and whose `__init__` is `function`. That is given an instance instead. */
OPH_INLINE oph_word oph_construct_with_words(oph_frame *f, oph_function *function, oph_word *words, int count)
{
    PyObject *instance = oph_blank_instance((PyTypeObject *)words[0]);
    if (!(words[0] = oph_object_word(instance))) return 0;
    oph_word result = function->spec->native_arity && oph_is_worth_entering(function->spec) ? oph_enter_native(f, function, words, count)
                                                                                            : oph_start_with_words(f, function, words, count);
    return oph_object_word(OPH_PYTHON(12) && oph_likely(oph_word_is_none(result)) ? instance : oph_check_initialised(instance, oph_take_word(result)));
}

#define OPH_ENTRIES(count, parameters, ...) \
    static oph_word oph_boxing_entry_##count parameters \
    { \
        oph_word words[1 + OPH_MOST_WORDS]; \
        memcpy(words, (oph_word[]){__VA_ARGS__}, (1 + count) * sizeof *words); \
        return oph_call_with_words(caller, (PyObject *)callable, words, count); \
    } \
    static oph_word oph_direct_entry_##count parameters { return oph_start_with_words(caller, callable, (oph_word[]){__VA_ARGS__} + 1, count); } \
    static oph_word oph_constructing_entry_##count parameters { return count ? oph_construct_with_words(caller, callable, (oph_word[]){__VA_ARGS__} + 1, count) : 0; }
#define OPH_HEAD oph_frame *caller, oph_function *callable

OPH_ENTRIES(0, (OPH_HEAD), 0)
OPH_ENTRIES(1, (OPH_HEAD, OPH_W a), 0, a)
OPH_ENTRIES(2, (OPH_HEAD, OPH_W a, OPH_W b), 0, a, b)
OPH_ENTRIES(3, (OPH_HEAD, OPH_W a, OPH_W b, OPH_W c), 0, a, b, c)
OPH_ENTRIES(4, (OPH_HEAD, OPH_W a, OPH_W b, OPH_W c, OPH_W d), 0, a, b, c, d)
OPH_ENTRIES(5, (OPH_HEAD, OPH_W a, OPH_W b, OPH_W c, OPH_W d, OPH_W e), 0, a, b, c, d, e)
OPH_ENTRIES(6, (OPH_HEAD, OPH_W a, OPH_W b, OPH_W c, OPH_W d, OPH_W e, OPH_W f), 0, a, b, c, d, e, f)
OPH_ENTRIES(7, (OPH_HEAD, OPH_W a, OPH_W b, OPH_W c, OPH_W d, OPH_W e, OPH_W f, OPH_W g), 0, a, b, c, d, e, f, g)
OPH_ENTRIES(8, (OPH_HEAD, OPH_W a, OPH_W b, OPH_W c, OPH_W d, OPH_W e, OPH_W f, OPH_W g, OPH_W h), 0, a, b, c, d, e, f, g, h)

/* For a method of a builtin class, whose first word is an instance of that. */
OPH_INLINE oph_word oph_call_builtin_with_words(oph_frame *f, oph_function *method, const oph_word *words, int count)
{
    PyObject *args[OPH_MOST_BUILTIN_WORDS] = {0}, *result = NULL;
    int boxed = 1;
    args[0] = (PyObject *)words[0];
    /* The methods of a str that can take no argument run nothing. */
    if (OPH_FAST && count == 1 && PyUnicode_CheckExact(args[0]) && PyDescr_TYPE(method) == &PyUnicode_Type &&
        ((PyMethodDescrObject *)method)->d_method->ml_flags == METH_NOARGS)
        return oph_object_word(((PyMethodDescrObject *)method)->d_method->ml_meth(args[0], NULL));
    while (boxed < count && (args[boxed] = oph_take_word(words[boxed]))) boxed++;
    if (boxed == count && !oph_call_quickly(f, ((PyMethodDescrObject *)method)->d_method, args[0], args + 1, count - 1, &result)) {
        oph_push_frames(f);
        if (!oph_call_directly(((PyMethodDescrObject *)method)->d_method, args[0], PyDescr_TYPE(method), args + 1, count - 1, NULL, &result))
            result = PyObject_Vectorcall((PyObject *)method, args, (size_t)count, NULL);
    }
    for (int i = 1; i < boxed; i++)
        if (!oph_is_object_word(words[i])) oph_decref(args[i]);
    return oph_object_word(result);
}

#define OPH_BUILTIN_ENTRY(count, parameters, ...) \
    static oph_word oph_builtin_entry_##count parameters \
    { \
        const oph_word words[OPH_MOST_BUILTIN_WORDS] = {__VA_ARGS__}; \
        return oph_call_builtin_with_words(caller, callable, words, count); \
    }

OPH_BUILTIN_ENTRY(1, (OPH_HEAD, OPH_W a), a)
OPH_BUILTIN_ENTRY(2, (OPH_HEAD, OPH_W a, OPH_W b), a, b)
OPH_BUILTIN_ENTRY(3, (OPH_HEAD, OPH_W a, OPH_W b, OPH_W c), a, b, c)
OPH_BUILTIN_ENTRY(4, (OPH_HEAD, OPH_W a, OPH_W b, OPH_W c, OPH_W d), a, b, c, d)

const oph_native oph_builtin_entries[OPH_MOST_BUILTIN_WORDS] = {
    (oph_native)oph_builtin_entry_1, (oph_native)oph_builtin_entry_2, (oph_native)oph_builtin_entry_3, (oph_native)oph_builtin_entry_4,
};

#define OPH_ENTRY_TABLE(entry) \
    {(oph_native)entry##0, (oph_native)entry##1, (oph_native)entry##2, (oph_native)entry##3, (oph_native)entry##4, \
     (oph_native)entry##5, (oph_native)entry##6, (oph_native)entry##7, (oph_native)entry##8}

const oph_native oph_boxing_entries[OPH_MOST_WORDS + 1] = OPH_ENTRY_TABLE(oph_boxing_entry_);
const oph_native oph_direct_entries[OPH_MOST_WORDS + 1] = OPH_ENTRY_TABLE(oph_direct_entry_);
const oph_native oph_constructing_entries[OPH_MOST_WORDS + 1] = OPH_ENTRY_TABLE(oph_constructing_entry_);

#endif
