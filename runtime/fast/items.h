/* Containers of known exact class. A "place" is the address of a reference: an item, a field or a cell. */

#if OPH_BODIES

#define OPH_NONE_TYPE oph_type(Py_None)
#define oph_class_of(object) ((PyObject *)oph_type(object))
#define oph_has_class(object, class) (oph_type(object) == (class))
#define oph_object_at(place) (*(PyObject **)(place))
#define oph_is_filled(place) (oph_object_at(place) != NULL)
#define oph_cell_place(cell) (&((PyCellObject *)(cell))->ob_ref)
#define oph_list_place(list, index) (&oph_list_items(list)[index])
#define oph_list_item(list, index) oph_list_items(list)[index]
#define oph_tuple_item(tuple, index) oph_tuple_items(tuple)[index]
#define oph_is_plain_sequence(object) (oph_has_class(object, &PyList_Type) || oph_has_class(object, &PyTuple_Type))
#define oph_sequence_item(sequence, index) (oph_has_class(sequence, &PyList_Type) ? oph_list_items(sequence) : oph_tuple_items(sequence))[index]
#define oph_bytes_item(bytes, index) ((unsigned char *)((char *)(bytes) + offsetof(PyBytesObject, ob_sval)))[index]
#define oph_bytearray_item(array, index) ((unsigned char *)((PyByteArrayObject *)(array))->ob_start)[index]
/* For an index that was in range, and a cell. These fail only without the GIL, when another thread gets in between. */
#define oph_read_list_item(list, index, item) (*(item) = oph_list_item(list, index), 1)
#define oph_read_sequence_item(sequence, index, item) (*(item) = oph_sequence_item(sequence, index), 1)
#define oph_read_bytearray_item(array, index, byte) (*(byte) = oph_bytearray_item(array, index), 1)
#define oph_item_to_set(list, index, place) (*(place) = oph_list_place(list, index), 1)
#define oph_cell_to_set(cell, place) (*(place) = oph_cell_place(cell), 1)
#define oph_dict_length(dict) (((PyDictObject *)(dict))->ma_used)
#define oph_set_length(set) (((PySetObject *)(set))->used)
#define oph_is_within(index, length) ((uint64_t)(index) < (uint64_t)(length))
#define oph_init_item(tuple, index, item) (oph_tuple_items(tuple)[index] = (item))
/* A method that a builtin class is known to have. */
OPH_API PyObject *oph_method_of(PyTypeObject *class, PyObject *name);

OPH_INLINE int oph_index(int64_t index, int64_t length, int64_t *position)
{
    *position = index;
    if (oph_likely(oph_is_within(index, length))) return 1;
    return index < 0 && (*position = index + length) >= 0;
}

/* The start, the stop or the step of a `range`. */
OPH_INLINE int oph_range_part(PyObject *range, int64_t part, int64_t *value)
{
    return *value = 0, PyRange_Check(range) && oph_unbox_int(((PyObject **)(range + 1))[part], value);
}

/* Whether stepping through a range can neither overflow nor fail. */
OPH_INLINE int oph_is_modest_range(int64_t start, int64_t stop, int64_t step)
{
    const uint64_t limit = (uint64_t)1 << 61;
    if (step == 1 || step == -1) return start != INT64_MIN && stop != INT64_MIN;
    return step != 0 && (((uint64_t)start + limit) | ((uint64_t)stop + limit) | ((uint64_t)step + limit)) < 2 * limit;
}

OPH_INLINE int oph_range_has_next(int64_t next, int64_t stop, int64_t step) { return step > 0 ? next < stop : next > stop; }

/* The truth of an object that needs no unknown code to tell it, else -1. */
OPH_API OPH_PURE int oph_plain_truth(PyObject *object);

/* For a sequence pattern. It fails for any sequence but an exact list or tuple. */
OPH_INLINE int oph_has_pattern_length(PyObject *subject, int64_t length, int has_star, int *fits)
{
    int is_sequence = PyTuple_CheckExact(subject) || PyList_CheckExact(subject);
    *fits = is_sequence && (has_star ? oph_size(subject) >= length : oph_size(subject) == length);
    return is_sequence || !PyType_HasFeature(oph_type(subject), Py_TPFLAGS_SEQUENCE);
}

OPH_INLINE int oph_known_truth(PyObject *object, int *truth)
{
    if (object == Py_None) return *truth = 0, 1;
    if (oph_has_class(object, &PyList_Type)) return *truth = oph_size(object) != 0, 1;
    return (*truth = oph_plain_truth(object)) >= 0;
}

/* The same, quick for an instance whose class does not decide. */
OPH_INLINE int oph_instance_truth(PyObject *object, int *truth)
{
    PyHeapTypeObject *class = (PyHeapTypeObject *)oph_type(object);
    if (object == Py_None) return *truth = 0, 1;
    if (oph_likely(oph_type(object)->tp_as_number == &class->as_number && !class->as_number.nb_bool && !class->as_mapping.mp_length &&
                   !class->as_sequence.sq_length))
        return *truth = 1;
    return (*truth = oph_plain_truth(object)) >= 0;
}

OPH_INLINE int oph_text_truth(PyObject *object, int *truth)
{
    if (oph_likely(PyUnicode_CheckExact(object))) return *truth = ((PyASCIIObject *)object)->length != 0, 1;
    return oph_known_truth(object, truth);
}

/* The value of a small int whose class compares as `int` does, as an `IntEnum` does. */
OPH_INLINE int oph_compared_int(PyObject *object, int64_t *value)
{
    *value = 0;
    return oph_compares_as_int(object) && (*value = oph_compact_value(object), 1);
}

/* The same for one of the operators in `PyNumberMethods`, or for OPH_ANY_INT. */
#define OPH_SLOT_OF(name) ((int64_t)offsetof(PyNumberMethods, name))
#define OPH_ANY_INT (-1)
#define oph_operator_of(type, slot) (*(binaryfunc *)((char *)(type)->tp_as_number + (slot)))
OPH_INLINE int oph_int_for_operator(PyObject *object, int64_t slot, int64_t *value)
{
    *value = 0;
    if (!PyLong_Check(object) || (slot != OPH_ANY_INT && oph_operator_of(oph_type(object), slot) != oph_operator_of(&PyLong_Type, slot))) return 0;
    return oph_is_compact(object) && (*value = oph_compact_value(object), 1);
}

/* ---- Stores ---- */

/* These fail if releasing what the place holds could run unknown code. */
OPH_API int oph_replace_with_int(void *place, int64_t value);
OPH_API int oph_replace_with_float(void *place, double value);

OPH_INLINE int oph_store_int(void *place, int64_t value)
{
    PyObject *old = oph_object_at(place);
    if (oph_likely(old && oph_is_int(old))) {
        if (oph_is_small_int(value) && oph_is_immortal(old)) return oph_object_at(place) = oph_small_int(value), 1;
        if (oph_is_unshared(old) && oph_is_one_large_digit(value)) {
            oph_set_digit_count(old, 1, 0);
            oph_digits(old)[0] = (digit)value;
            return 1;
        }
    }
    return oph_replace_with_int(place, value);
}

OPH_INLINE int oph_store_float(void *place, double value)
{
    PyObject *old = oph_object_at(place);
    if (oph_unlikely(!old || !oph_is_float(old) || !oph_is_unshared(old))) return oph_replace_with_float(place, value);
    oph_float_value(old) = value;
    return 1;
}

/* ---- Lists and bytearrays ---- */

OPH_API int oph_grow_bytearray(PyObject *array, int byte);

OPH_INLINE int oph_list_reserve(PyObject *list)
{
    return oph_likely(oph_size(list) < ((PyListObject *)list)->allocated) || oph_grow_list(list);
}

OPH_INLINE void oph_list_push(PyObject *list, PyObject *item) { oph_list_items(list)[oph_size(list)++] = item; }

/* The last item, owned; null if there is none. */
OPH_API PyObject *oph_list_pop(PyObject *list);

OPH_INLINE int oph_bytearray_set(PyObject *array, int64_t index, int64_t byte)
{
    return oph_is_within(byte, 256) && (oph_bytearray_item(array, index) = (unsigned char)byte, 1);
}

/* Whether it may grow by so many bytes where it is, and still end in a NUL. */
OPH_INLINE int oph_bytearray_has_room(PyObject *array, Py_ssize_t more)
{
    const PyByteArrayObject *bytes = (PyByteArrayObject *)array;
    return !bytes->ob_exports && more < bytes->ob_alloc - (bytes->ob_start - bytes->ob_bytes) - oph_size(array);
}

OPH_INLINE int oph_bytearray_append(PyObject *array, int64_t byte)
{
    PyByteArrayObject *bytes = (PyByteArrayObject *)array;
    Py_ssize_t size = oph_size(array);
    if (!oph_is_within(byte, 256) || bytes->ob_exports) return 0;
    if (oph_unlikely(!oph_bytearray_has_room(array, 1))) return oph_grow_bytearray(array, (int)byte);
    char *end = bytes->ob_start + size;
    oph_size(array) = size + 1;
    end[0] = (char)byte, end[1] = 0;
    return 1;
}

/* ---- Dicts and sets. A key is a borrowed word, and may be a spread tuple. ---- */

/* The place of the key's value, or one that holds null; null if only unknown code could tell. */
OPH_API OPH_PURE PyObject **oph_dict_find(PyObject *dict, oph_word key);
/* `dict.get(key, fallback)`, for an exact dict. Like the others here that take a frame, it needs that only to be open. */
OPH_API PyObject *oph_dict_get(oph_frame *f, PyObject *dict, PyObject *key, PyObject *fallback);
/* `mapping[key]` and `key in table`, for any objects, but quick for dicts and sets. */
OPH_API PyObject *oph_mapping_item(oph_frame *f, PyObject *mapping, PyObject *key);
OPH_API int oph_table_has(oph_frame *f, PyObject *table, PyObject *key);
/* PyDict_SetItem. */
OPH_API int oph_dict_put(PyObject *dict, PyObject *key, PyObject *value);
/* `mapping[key] = value`, for any object. */
OPH_API int oph_dict_store(oph_frame *f, PyObject *mapping, oph_word key, oph_word value);
/* 1 or 0; -1 if only unknown code could tell. */
OPH_API int oph_set_find(PyObject *set, oph_word key);
/* `f` may be null if the frame is linked. */
OPH_API int oph_set_insert(oph_frame *f, PyObject *set, PyObject *item);
OPH_API int oph_sequence_find(PyObject *list_or_tuple, oph_word key);
OPH_API OPH_PURE int oph_plain_equal(PyObject *left, oph_word right);

OPH_INLINE int oph_sequence_has(PyObject *sequence, oph_word key, int *found) { return (*found = oph_sequence_find(sequence, key)) >= 0; }

/* For instances of a class that is expected to compare by identity. */
OPH_INLINE int oph_same_instance(PyObject *left, PyObject *right, int *is_same)
{
    richcmpfunc by_identity = PyBaseObject_Type.tp_richcompare;
    *is_same = left == right;
    return (oph_type(left)->tp_richcompare == by_identity || left == Py_None) &&
           (oph_type(right)->tp_richcompare == by_identity || right == Py_None);
}

OPH_INLINE int oph_set_has(PyObject *set, oph_word key, int *found)
{
    return (*found = PyAnySet_CheckExact(set) ? oph_set_find(set, key) : -1) >= 0;
}

/* Side 0 is the key and side 1 the value, which is null in a deleted entry. */
OPH_INLINE PyObject *oph_dict_entry(PyObject *dict, int64_t position, int side)
{
    oph_keys *keys = oph_keys_of(dict);
    PyObject **entries = oph_entries_of(keys);
    return keys->kind == OPH_GENERAL_KEYS ? entries[3 * position + 1 + side] : entries[2 * position + side];
}

/* The first entry from `position` on, or -1. Fails where the interpreter's iterator would raise. */
OPH_INLINE int oph_dict_seek(PyObject *dict, int64_t position, int64_t size, int64_t left, int64_t *found)
{
    *found = -1;
    if (oph_dict_length(dict) != size || ((PyDictObject *)dict)->ma_values) return 0;
    for (; position < oph_keys_of(dict)->entry_count; position++)
        if (oph_dict_entry(dict, position, 1)) return *found = position, left > 0;
    return 1;
}

#define oph_set_entry(set, position) (((PySetObject *)(set))->table[position].key)

/* The same for a set, in which the entry of a removed item has the hash -1. */
OPH_INLINE int oph_set_seek(PyObject *object, int64_t position, int64_t size, int64_t *found)
{
    PySetObject *set = (PySetObject *)object;
    while (position <= set->mask && (!set->table[position].key || set->table[position].hash == -1)) position++;
    *found = position <= set->mask ? position : -1;
    return set->used == size;
}

/* ---- Builtins on any object ---- */

/* 1 or 0; -1 if only unknown code could tell. */
OPH_API int oph_is_plainly_instance(PyObject *object, PyObject *class);
/* `f` may be null if the frame is linked. */
OPH_API int oph_is_instance(oph_frame *f, PyObject *object, PyObject *class);

OPH_INLINE int oph_known_instance(PyObject *object, PyObject *class, int *is_instance)
{
    return (*is_instance = oph_class_of(object) == class ? 1 : oph_is_plainly_instance(object, class)) >= 0;
}

#define oph_known_instance_unless(is_found, object, class, is_instance) ((is_found) ? (*(is_instance) = 1, 1) : oph_known_instance(object, class, is_instance))

/* These add a borrowed word to a container that nothing else can see. The set takes only ints and str. */
OPH_API int oph_collect_in_list(PyObject *list, oph_word item);
OPH_API int oph_collect_in_set(PyObject *set, oph_word item);
/* Moves the items of such a list into a tuple. */
OPH_API PyObject *oph_tuple_of_list(PyObject *list);
/* `list(generator)`, for a compiled one. */
OPH_API PyObject *oph_collect(oph_frame *f, PyObject *generator);
OPH_API int oph_any_is(oph_frame *f, PyObject *iterable, int truth);
#define oph_any(iterable) oph_any_is(f, iterable, 1)
#define oph_all(iterable) oph_flip(oph_any_is(f, iterable, 0))
OPH_INLINE int oph_flip(int flag) { return flag < 0 ? flag : !flag; }
/* These call `callable` unless it is the function of `heapq`. */
OPH_API PyObject *oph_heap_push(PyObject *callable, PyObject *heap, PyObject *item);
OPH_API PyObject *oph_heap_pop(PyObject *callable, PyObject *heap);
OPH_API oph_word oph_sum(oph_frame *f, PyObject *builtin, PyObject *iterable);

#else
#define oph_dict_put PyDict_SetItem
#define oph_set_insert(f, set, item) PySet_Add(set, item)
#define oph_is_instance(f, object, class) PyObject_IsInstance(object, class)
#endif
