/* Words: how fast bodies pass values to each other without boxing numbers.

     ...xx1  an int of 63 bits         ...x10  a float of moderate size, or 0, an infinity or NaN
     ...000  an object; 0 is an error  ...100  a tuple whose items lie in an oph_spread_tuple

   A native entry is `oph_word entry(oph_frame *caller, oph_function *, oph_word...)`, with a word for each
   parameter. It borrows them and returns an owned one. Any caller can call any entry of the right arity,
   so calls across modules and through closures need no agreement on types. */

typedef uint64_t oph_word;

#if OPH_BODIES

#define oph_is_object_word(word) (((word) & 7) == 0)
#define oph_object_word(object) ((oph_word)(uintptr_t)(object))
#define oph_small_word(value) ((oph_word)(value) << 1 | 1)
#define oph_word_is_none(word) ((word) == oph_object_word(Py_None))
#define oph_bool(flag) ((flag) ? Py_True : Py_False)
/* From 3.12, None, True and False need no counting. */
#define oph_retain_singleton(object) (OPH_PYTHON(12) ? (void)0 : Py_INCREF(object))
#define oph_check_result(word) (word)

/* Adding this to a double's bits makes bits 61 and 60 read 2 for the exponents that a word can hold. */
#define OPH_FLOAT_BIAS (((uint64_t)128 << 52) + ((uint64_t)2 << 60))

OPH_INLINE int64_t oph_as_signed(uint64_t bits)
{
    int64_t value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

OPH_INLINE int64_t oph_untag_int(oph_word word) { return oph_floor_shift(oph_as_signed(word), 1); }

OPH_INLINE double oph_untag_float(oph_word word) { return oph_double_from_bits((word >> 4 | word << 60) - OPH_FLOAT_BIAS); }

OPH_INLINE int oph_tag_int(int64_t value, oph_word *word)
{
    int64_t doubled;
    *word = 1;
    if (oph_unlikely(oph_add_overflows(value, value, &doubled))) return 0;
    return *word = (oph_word)doubled | 1, 1;
}

OPH_INLINE int oph_tag_float(double value, oph_word *word)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits += OPH_FLOAT_BIAS;
    *word = bits << 4 | bits >> 60;
    return (*word & 3) == 2;
}

OPH_INLINE int oph_tag_real(double value, int is_int, oph_word *word)
{
    return is_int ? oph_tag_int((int64_t)value, word) : oph_tag_float(value, word);
}

/* Item `index` of an array of words, or of objects. */
OPH_INLINE oph_word oph_word_at(const void *items, Py_ssize_t index)
{
    oph_word word;
    memcpy(&word, (const char *)items + index * sizeof word, sizeof word);
    return word;
}

OPH_INLINE oph_word oph_retain_word(oph_word word)
{
    if (oph_is_object_word(word) && word) Py_INCREF((PyObject *)word);
    return word;
}

OPH_INLINE void oph_release_word(oph_word word)
{
    if (oph_is_object_word(word) && word) oph_decref((PyObject *)word);
}

/* The box that a number may have, else its tagged form. */
OPH_INLINE oph_word oph_either_word(oph_word box, oph_word tagged) { return box && oph_is_object_word(box) ? box : tagged; }

/* ---- Guards that unbox. They admit the exact classes alone. ---- */

/* The magnitude of an int of two or three digits; 0 if it needs more than 64 bits. */
OPH_API OPH_PURE uint64_t oph_wide_magnitude(PyObject *number);

/* The value of a word that is an exact int; INT64_MIN if it is anything else, or does not fit. */
OPH_API OPH_PURE int64_t oph_wide_value(oph_word word);

OPH_INLINE int oph_unbox_int(PyObject *object, int64_t *value)
{
    if (oph_likely(oph_is_int(object))) {
        if (oph_likely(oph_is_natural_digit(object))) return *value = oph_digits(object)[0], 1;
        if (oph_is_compact(object)) return *value = oph_compact_value(object), 1;
        if (oph_digit_count(object) == 2)
            return *value = oph_sign(object) * (int64_t)(oph_digits(object)[0] | (uint64_t)oph_digits(object)[1] << PyLong_SHIFT), 1;
    }
    return (*value = oph_wide_value(oph_object_word(object))) != INT64_MIN;
}

OPH_INLINE int oph_unbox_uint(PyObject *object, uint64_t *value)
{
    *value = 0;
    if (!oph_is_int(object) || oph_sign(object) < 0) return 0;
    if (oph_is_compact(object)) return *value = (uint64_t)oph_compact_value(object), 1;
    return (*value = oph_wide_magnitude(object)) != 0;
}

OPH_INLINE int oph_unbox_float(PyObject *object, double *value)
{
    *value = 0;
    return oph_likely(oph_is_float(object)) && (*value = oph_float_value(object), 1);
}

/* Whether a double holds the int exactly, with room to tell that a result does not. */
OPH_INLINE int oph_exact_double(int64_t value, double *result)
{
    *result = (double)value;
    return (uint64_t)value + ((uint64_t)1 << 53) - 1 < ((uint64_t)1 << 54) - 1;
}

OPH_INLINE int oph_unbox_real(PyObject *object, double *value)
{
    int64_t integer;
    return oph_unbox_float(object, value) || (oph_unbox_int(object, &integer) && oph_exact_double(integer, value));
}

/* The same where an int is unlikely. It takes only a small one, so as to need no call. */
OPH_INLINE int oph_presume_float(PyObject *object, double *value)
{
    return oph_unbox_float(object, value) || (oph_is_compact_int(object) && (*value = (double)oph_compact_value(object), 1));
}

OPH_INLINE int oph_unbox_bool(PyObject *object, int *value) { return (*value = object == Py_True) || object == Py_False; }

OPH_INLINE int oph_word_object(oph_word word, PyObject **object) { return *object = (PyObject *)word, oph_is_object_word(word); }

OPH_INLINE int oph_word_bool(oph_word word, int *value) { return oph_unbox_bool((PyObject *)word, value); }

OPH_INLINE int oph_word_int(oph_word word, int64_t *value)
{
    *value = oph_untag_int(word);
    return (word & 1) || (oph_is_object_word(word) && oph_unbox_int((PyObject *)word, value));
}

OPH_INLINE int oph_word_uint(oph_word word, uint64_t *value)
{
    *value = word >> 1;
    return word & 1 ? !(word >> 63) : oph_is_object_word(word) && oph_unbox_uint((PyObject *)word, value);
}

OPH_INLINE int oph_word_float(oph_word word, double *value)
{
    *value = oph_untag_float(word);
    return (word & 3) == 2 || (oph_is_object_word(word) && oph_unbox_float((PyObject *)word, value));
}

OPH_INLINE int oph_word_real(oph_word word, double *value)
{
    if (oph_is_object_word(word)) return oph_unbox_real((PyObject *)word, value);
    *value = oph_untag_float(word);
    return word & 1 ? oph_exact_double(oph_untag_int(word), value) : (word & 3) == 2;
}

OPH_INLINE int oph_word_presume_float(oph_word word, double *value)
{
    *value = oph_untag_float(word);
    if (oph_likely((word & 3) == 2)) return 1;
    return word & 1 ? oph_exact_double(oph_untag_int(word), value) : oph_is_object_word(word) && oph_presume_float((PyObject *)word, value);
}

/* For what has been unboxed as a real. These ask what the guard has asked, so that the C compiler knows the answer. */
#define oph_real_is_int(object) (!oph_is_float(object))
OPH_INLINE int oph_word_is_int(oph_word word) { return (word & 3) != 2 && ((word & 1) || oph_real_is_int((PyObject *)word)); }

/* ---- Boxing. `box` is an owned word that may already be the number's object. ---- */

/* A new reference for a word that is not an object. */
OPH_API PyObject *oph_box_tagged(oph_word word);

#define oph_has_box(box) ((box) && oph_is_object_word(box))
#define oph_box_of_word(box) (oph_is_object_word(box) ? (PyObject *)(box) : NULL)

OPH_INLINE PyObject *oph_int_object(oph_word box, int64_t value)
{
    if (oph_has_box(box)) return (PyObject *)box;
    return oph_is_small_int(value) ? Py_NewRef(oph_small_int(value)) : oph_box_int(value);
}

OPH_INLINE PyObject *oph_uint_object(oph_word box, uint64_t value) { return oph_has_box(box) ? (PyObject *)box : oph_box_uint(value); }

OPH_INLINE PyObject *oph_float_object(oph_word box, double value) { return oph_has_box(box) ? (PyObject *)box : oph_box_float(value); }

OPH_INLINE PyObject *oph_real_object(oph_word box, double value, int is_int)
{
    return oph_has_box(box) ? (PyObject *)box : is_int ? oph_box_int((int64_t)value) : oph_box_float(value);
}

OPH_INLINE PyObject *oph_take_word(oph_word word) { return oph_is_object_word(word) ? (PyObject *)word : oph_box_tagged(word); }

OPH_INLINE PyObject *oph_box_word(oph_word word)
{
    return oph_is_object_word(word) ? Py_NewRef((PyObject *)word) : oph_box_tagged(word);
}

/* ---- Results ---- */

OPH_INLINE oph_word oph_int_word(oph_word box, int64_t value)
{
    oph_word word;
    /* A word that stands beside an int is that int, tagged or boxed, unless it is 0. */
    return box ? box : oph_likely(oph_tag_int(value, &word)) ? word : oph_object_word(oph_box_int(value));
}

OPH_INLINE oph_word oph_float_word(oph_word box, double value)
{
    oph_word word;
    return oph_has_box(box) ? box : oph_likely(oph_tag_float(value, &word)) ? word : oph_object_word(oph_box_float(value));
}

OPH_INLINE oph_word oph_real_word(oph_word box, double value, int is_int)
{
    return is_int ? oph_int_word(box, (int64_t)value) : oph_float_word(box, value);
}

/* Whoever receives one must take its items before anything else can run. */
#define OPH_MOST_WORDS 8
typedef struct {
    int64_t count;
    oph_word items[OPH_MOST_WORDS];
} oph_spread;

OPH_API OPH_PER_THREAD oph_spread oph_spread_items;

#define oph_is_spread(word) (((word) & 7) == 4)
#define oph_spread_of(word) ((oph_spread *)((word) - 4))
#define oph_spread_item(index, word) (oph_spread_items.items[index] = (word))
#define oph_spread_tuple(size) (oph_spread_items.count = (size), oph_object_word(&oph_spread_items) + 4)
#define oph_taken_item(items, index) (((oph_word *)(items))[index])

/* Trades an owned tuple of `count` items for those, as owned words. Null, with nothing changed, for anything else. */
OPH_API oph_word *oph_spread_object(oph_word word, int count);

OPH_INLINE oph_word *oph_take_tuple(oph_word word, int count)
{
    if (!oph_is_spread(word)) return oph_spread_object(word, count);
    return oph_spread_of(word)->count == count ? oph_spread_of(word)->items : NULL;
}

/* The same for any iterable, which it steals. Null on an error. */
OPH_API oph_word *oph_take_items(oph_frame *f, oph_word word, int count);

OPH_INLINE oph_word oph_settle_result(oph_word word)
{
    return !(word & 1) && oph_unlikely(oph_is_spread(word)) ? oph_object_word(oph_box_tagged(word)) : word;
}

/* For a result that nothing uses. Returns 0 if it stands for an error. */
OPH_API int oph_discard_slowly(oph_word word);
#define oph_discard_result(word) ((OPH_PYTHON(12) && oph_likely(oph_word_is_none(word))) || ((word) & 3) || oph_discard_slowly(word))

/* ---- Native calls ---- */

/* An entry with more than OPH_MOST_WORDS parameters takes them as an array. */
#define OPH_MOST_PARAMETERS 28

/* For each number of words, an entry that boxes them and calls any callable. */
OPH_API const oph_native oph_boxing_entries[OPH_MOST_WORDS + 1];
/* The same for a pinned function that has no native entry, with a word for each parameter. */
OPH_API const oph_native oph_direct_entries[OPH_MOST_WORDS + 1];
/* The same for a pinned `__init__`, with a class in place of `self`. The result is the new instance. */
OPH_API const oph_native oph_constructing_entries[OPH_MOST_WORDS + 1];
#define oph_constructing_entry(count) ((void *)oph_constructing_entries[count])
/* The same, from one word, for a method of a builtin class. */
#define OPH_MOST_BUILTIN_WORDS 4
OPH_API const oph_native oph_builtin_entries[OPH_MOST_BUILTIN_WORDS];

/* A fast body whose guards keep failing is passed over for a while; see oph_note_miss. */
#define OPH_LEAST_SCORE (-200)
/* Threads stop counting at the most that can matter, so that they do not fight over the count. */
#define oph_is_worth_entering(spec) ((OPH_THREADED && (spec)->score >= -OPH_LEAST_SCORE) || ++(spec)->score > OPH_LEAST_SCORE)

OPH_INLINE void *oph_entry_of(PyObject *callable, int count)
{
    oph_spec *spec = oph_is_function(callable) ? ((oph_function *)callable)->spec : NULL;
    return (void *)(spec && spec->native_arity == count + 1 && spec->positional == count && oph_is_worth_entering(spec) ? spec->native : oph_boxing_entries[count]);
}

#define OPH_W oph_word
#define OPH_ENTRY(entry, ...) ((oph_word (*)(oph_frame *, __VA_ARGS__))(entry))
#define oph_native_0(e, c) OPH_ENTRY(e, oph_function *)(f, (oph_function *)(c))
#define oph_native_1(e, c, ...) OPH_ENTRY(e, oph_function *, OPH_W)(f, (oph_function *)(c), __VA_ARGS__)
#define oph_native_2(e, c, ...) OPH_ENTRY(e, oph_function *, OPH_W, OPH_W)(f, (oph_function *)(c), __VA_ARGS__)
#define oph_native_3(e, c, ...) OPH_ENTRY(e, oph_function *, OPH_W, OPH_W, OPH_W)(f, (oph_function *)(c), __VA_ARGS__)
#define oph_native_4(e, c, ...) OPH_ENTRY(e, oph_function *, OPH_W, OPH_W, OPH_W, OPH_W)(f, (oph_function *)(c), __VA_ARGS__)
#define oph_native_5(e, c, ...) \
    OPH_ENTRY(e, oph_function *, OPH_W, OPH_W, OPH_W, OPH_W, OPH_W)(f, (oph_function *)(c), __VA_ARGS__)
#define oph_native_6(e, c, ...) \
    OPH_ENTRY(e, oph_function *, OPH_W, OPH_W, OPH_W, OPH_W, OPH_W, OPH_W)(f, (oph_function *)(c), __VA_ARGS__)
#define oph_native_7(e, c, ...) \
    OPH_ENTRY(e, oph_function *, OPH_W, OPH_W, OPH_W, OPH_W, OPH_W, OPH_W, OPH_W)(f, (oph_function *)(c), __VA_ARGS__)
#define oph_native_8(e, c, ...) \
    OPH_ENTRY(e, oph_function *, OPH_W, OPH_W, OPH_W, OPH_W, OPH_W, OPH_W, OPH_W, OPH_W)(f, (oph_function *)(c), __VA_ARGS__)

#endif
