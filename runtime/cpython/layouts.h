/* How the interpreter lays out ints, instances and dicts. */

#if OPH_PYTHON(12)
#define oph_digits(number) (((PyLongObject *)(number))->long_value.ob_digit)
#define oph_long_tag(number) (((PyLongObject *)(number))->long_value.lv_tag)
#define oph_digit_count(number) ((Py_ssize_t)(oph_long_tag(number) >> 3))
#define oph_is_compact(number) (oph_long_tag(number) < 16)
/* Whether an int is its first digit, as it is from 0 to 2**30. */
#define oph_is_natural_digit(number) ((oph_long_tag(number) & ~(uintptr_t)13) == 0)
#define oph_sign(number) (1 - (int64_t)(oph_long_tag(number) & 3))
#define oph_set_digit_count(number, count, negative) (oph_long_tag(number) = (uintptr_t)(count) << 3 | ((negative) ? 2 : 0))
#else
#define oph_digits(number) (((PyLongObject *)(number))->ob_digit)
#define oph_long_size(number) (((PyVarObject *)(number))->ob_size)
#define oph_digit_count(number) Py_ABS(oph_long_size(number))
#define oph_is_compact(number) ((size_t)(oph_long_size(number) + 1) < 3)
/* The digit of 0 may be anything. */
#define oph_is_natural_digit(number) (oph_long_size(number) == 1)
#define oph_sign(number) ((int64_t)(oph_long_size(number) > 0) - (oph_long_size(number) < 0))
#define oph_set_digit_count(number, count, negative) (oph_long_size(number) = (negative) ? -(count) : (count))
#endif

/* The value of an int that has at most one digit. */
OPH_INLINE int64_t oph_compact_value(PyObject *number)
{
#if OPH_PYTHON(12)
    int64_t magnitude = oph_digits(number)[0];
    return oph_unlikely(oph_long_tag(number) & 2) ? -magnitude : magnitude;
#else
    return (int64_t)oph_long_size(number) * oph_digits(number)[0];
#endif
}

#define oph_type(object) (((PyObject *)(object))->ob_type)
#define oph_version(object) (oph_type(object)->tp_version_tag)
#define oph_float_value(number) (((PyFloatObject *)(number))->ob_fval)
#define oph_size(sequence) (((PyVarObject *)(sequence))->ob_size)
#define oph_list_items(list) (((PyListObject *)(list))->ob_item)
#define oph_tuple_items(tuple) ((PyObject **)((char *)(tuple) + offsetof(PyTupleObject, ob_item)))

#ifdef Py_GIL_DISABLED
#define oph_is_immortal(object) _Py_IsImmortal(object)
#elif OPH_PYTHON(14)
#define oph_is_immortal(object) ((int32_t)(object)->ob_refcnt < 0)
#elif OPH_PYTHON(12)
#define oph_is_immortal(object) _Py_IsImmortal(object)
#else
#define oph_is_immortal(object) 0
#endif

/* On 3.12 and 3.13 the interpreter's increment writes half of the count and its decrement reads all of it,
   which stalls the processor. These read half and write all. */
#if OPH_FAST && OPH_PYTHON(12) && !OPH_PYTHON(14) && !defined(Py_REF_DEBUG)
#undef oph_is_immortal
#define oph_count_of(object) ((int32_t)(object)->ob_refcnt_split[PY_BIG_ENDIAN])
#define oph_is_immortal(object) (oph_count_of(object) < 0)

OPH_INLINE PyObject *oph_increment(PyObject *object)
{
    if (!oph_is_immortal(object)) object->ob_refcnt = (Py_ssize_t)oph_count_of(object) + 1;
    return object;
}

OPH_INLINE PyObject *oph_increment_if_any(PyObject *object) { return object ? oph_increment(object) : NULL; }

#define oph_decrement(object) ((object)->ob_refcnt = (uint32_t)oph_count_of(object) - 1u)
#undef Py_INCREF
#undef Py_XINCREF
#undef Py_NewRef
#undef Py_XNewRef
#define Py_NewRef(object) oph_increment((PyObject *)(object))
#define Py_XNewRef(object) oph_increment_if_any((PyObject *)(object))
#define Py_INCREF(object) (void)Py_NewRef(object)
#define Py_XINCREF(object) (void)Py_XNewRef(object)
#else
#define oph_decrement(object) (--(object)->ob_refcnt)
#endif

/* The ints of which there is only one object each lie in an array. */
#define OPH_LARGEST_SMALL_INT (OPH_PYTHON(15) ? 1024 : 256)
#define oph_is_small_int(value) ((uint64_t)(value) + 5 <= OPH_LARGEST_SMALL_INT + 5)
#define oph_small_int(value) ((PyObject *)(oph_zero + (value)))
#define oph_is_one_large_digit(value) ((uint64_t)(value) - (OPH_LARGEST_SMALL_INT + 1) < PyLong_BASE - (OPH_LARGEST_SMALL_INT + 1))
OPH_API PyLongObject *oph_zero;

/* What precedes an array of values in its struct. */
#define OPH_VALUES_HEADER (OPH_PYTHON(13) ? 8 : 0)

/* For an instance of a class that shares its keys: whether its attributes are still in an array of
   values, indexed like those keys, and that array. */
#if OPH_PYTHON(13)
#define oph_has_values(object) (((uint8_t *)(object))[sizeof(PyObject) + 3])
#define oph_values(object) ((PyObject **)((char *)(object) + sizeof(PyObject) + OPH_VALUES_HEADER))
#elif OPH_PYTHON(12)
#define oph_has_values(object) (((uintptr_t *)(object))[-3] & 1)
#define oph_values(object) ((PyObject **)(((uintptr_t *)(object))[-3] + 1))
#else
#define oph_has_values(object) (oph_values(object) != NULL)
#define oph_values(object) (((PyObject ***)(object))[-4])
#endif

/* From 3.14 an instance of a class with slots, or with a builtin base, has such an array too, after all else. */
#define OPH_HAS_TRAILING_VALUES (OPH_FAST && OPH_PYTHON(14))
#define oph_trailing_values(object) ((PyObject **)((char *)(object) + oph_type(object)->tp_basicsize + OPH_VALUES_HEADER))
#define oph_has_trailing_values(object) (((uint8_t *)oph_trailing_values(object))[3 - OPH_VALUES_HEADER])

/* The dict of an instance whose class has it managed. */
#define oph_managed_dict(object) ((PyObject **)(object))[OPH_THREADED ? -1 : -3]

/* Whether a value may be added to the array without telling a dict that shows it. */
#if OPH_PYTHON(13)
#define oph_values_are_private(object) (oph_managed_dict(object) == NULL)
#else
#define oph_values_are_private(object) 1
#endif

/* Records that `values[index]` was empty and is now set, for the order of `__dict__`. */
OPH_INLINE void oph_note_new_value(PyObject **values, size_t index)
{
    uint8_t *bytes = (uint8_t *)values;
#if OPH_PYTHON(13)
    uint8_t capacity = bytes[-OPH_VALUES_HEADER], size = bytes[1 - OPH_VALUES_HEADER];
    bytes[capacity * sizeof(PyObject *) + size] = (uint8_t)index;
    bytes[1 - OPH_VALUES_HEADER] = (uint8_t)(size + 1);
#else
    uint8_t size = (uint8_t)(bytes[-2] + 1);
    bytes[-2 - size] = (uint8_t)index;
    bytes[-2] = size;
#endif
}

/* Records that the first `count` of `indices` are the values that a blank instance has been given, in order. */
OPH_INLINE void oph_note_first_values(PyObject **values, const uint8_t *indices, int count)
{
    uint8_t *bytes = (uint8_t *)values;
#if OPH_PYTHON(13)
    /* There is room for a multiple of eight. */
    uint8_t *order = bytes + bytes[-OPH_VALUES_HEADER] * sizeof(PyObject *);
    memcpy(order, indices, 8);
    if (count > 8) memcpy(order + 8, indices + 8, 8);
    bytes[1 - OPH_VALUES_HEADER] = (uint8_t)count;
#else
    for (int i = 0; i < count; i++) bytes[-3 - i] = indices[i];
    bytes[-2] = (uint8_t)count;
#endif
}

/* For an object whose class takes part in collection. */
#ifdef Py_GIL_DISABLED
#define oph_is_tracked(object) PyObject_GC_IsTracked(object)
#else
#define oph_is_tracked(object) (*(uintptr_t *)((uintptr_t)(object) - 2 * sizeof(uintptr_t)) != 0)
#endif

/* The hash of an exact str, or -1 if it is not yet known. */
#define oph_known_hash(text) (((PyASCIIObject *)(text))->hash)

/* The head of `struct _dictkeysobject`, whose own header pulls in most of the interpreter's. */
typedef struct {
    Py_ssize_t references;
    uint8_t log2_size, log2_index_bytes, kind;
#if OPH_THREADED
    PyMutex mutex;
#endif
    uint32_t version;
    Py_ssize_t usable, entry_count;
} oph_keys;

typedef struct {
    PyObject *key, *value;
} oph_text_entry;

typedef struct {
    Py_hash_t hash;
    PyObject *key, *value;
} oph_hashed_entry;

#define OPH_GENERAL_KEYS 0
#define oph_keys_of(dict) ((oph_keys *)((PyDictObject *)(dict))->ma_keys)
#define oph_entries_of(keys) ((void *)((char *)((keys) + 1) + ((size_t)1 << (keys)->log2_index_bytes)))

#define oph_shared_key_count(type) (((oph_keys *)((PyHeapTypeObject *)(type))->ht_cached_keys)->entry_count)

#if OPH_PYTHON(15)
PyAPI_DATA(PyTypeObject) PyLazyImport_Type;
PyAPI_FUNC(PyObject *) _PyLazyImport_Reify(PyThreadState *ts, PyObject *placeholder, PyObject *name, PyObject *names);
#define oph_is_lazy_import(object) Py_IS_TYPE(object, &PyLazyImport_Type)
#else
#define oph_is_lazy_import(object) 0
#endif
