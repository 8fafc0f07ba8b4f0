/* The insides of dicts, and where an instance keeps its attributes. */

#if OPH_BODIES

/* The entry that a cell of the hash table names: -1 ends a search, and -2 marks a deleted one. */
OPH_INLINE Py_ssize_t oph_keys_index(const oph_keys *keys, size_t cell)
{
    const void *cells = keys + 1;
    if (keys->log2_size < 8) return ((const int8_t *)cells)[cell];
    if (keys->log2_size < 16) return ((const int16_t *)cells)[cell];
    if (keys->log2_size < 32) return ((const int32_t *)cells)[cell];
    return ((const int64_t *)cells)[cell];
}

/* Takes the next entry of keys that have room, for a key that they lack. Returns its index. */
static Py_ssize_t oph_claim_entry(oph_keys *keys, Py_hash_t hash)
{
    size_t mask = ((size_t)1 << keys->log2_size) - 1, perturb = (size_t)hash, cell = perturb & mask;
    Py_ssize_t index = keys->entry_count++;
    void *cells = keys + 1;
    while (oph_keys_index(keys, cell) >= 0) perturb >>= 5, cell = (cell * 5 + perturb + 1) & mask;
    if (keys->log2_size < 8) ((int8_t *)cells)[cell] = (int8_t)index;
    else if (keys->log2_size < 16) ((int16_t *)cells)[cell] = (int16_t)index;
    else if (keys->log2_size < 32) ((int32_t *)cells)[cell] = (int32_t)index;
    else ((int64_t *)cells)[cell] = index;
    keys->usable--;
    keys->version = 0;
    return index;
}

/* What `object.__hash__` gives. */
#define oph_address_hash(object) oph_as_signed((uint64_t)(uintptr_t)(object) >> 4 | (uint64_t)(uintptr_t)(object) << 60)

/* Whether a str has a byte for each character. */
#define oph_is_narrow_text(text) (PyUnicode_IS_COMPACT(text) && PyUnicode_KIND(text) == PyUnicode_1BYTE_KIND)

/* Compares the first and the last `sizeof(type)` of `length` bytes. */
#define OPH_RETURN_ENDS_EQUAL(type, a, b, length) \
    do { \
        type ends[4]; \
        memcpy(&ends[0], a, sizeof(type)), memcpy(&ends[1], (a) + (length) - sizeof(type), sizeof(type)); \
        memcpy(&ends[2], b, sizeof(type)), memcpy(&ends[3], (b) + (length) - sizeof(type), sizeof(type)); \
        return ends[0] == ends[2] && ends[1] == ends[3]; \
    } while (0)

/* Whether two str are equal; -1 if telling takes a call. */
OPH_INLINE int oph_same_short_text(PyObject *left, PyObject *right)
{
    const char *a = (const char *)((PyASCIIObject *)left + 1), *b = (const char *)((PyASCIIObject *)right + 1);
    Py_ssize_t length = PyUnicode_GET_LENGTH(left);
    if (length != PyUnicode_GET_LENGTH(right)) return 0;
    if (length > 16 || !PyUnicode_IS_COMPACT_ASCII(left) || !PyUnicode_IS_COMPACT_ASCII(right)) return -1;
    if (length >= 8) OPH_RETURN_ENDS_EQUAL(uint64_t, a, b, length);
    if (length >= 4) OPH_RETURN_ENDS_EQUAL(uint32_t, a, b, length);
    return a[0] == b[0] && a[length / 2] == b[length / 2] && a[length - (length > 0)] == b[length - (length > 0)];
}

static OPH_NOINLINE int oph_same_text(PyObject *left, PyObject *right)
{
    int is_same = oph_same_short_text(left, right);
    if (is_same >= 0) return is_same;
    Py_ssize_t length = PyUnicode_GET_LENGTH(left);
    return PyUnicode_KIND(left) == PyUnicode_KIND(right) &&
           memcmp(PyUnicode_DATA(left), PyUnicode_DATA(right), (size_t)length * PyUnicode_KIND(left)) == 0;
}

/* The index of an exact str, whose hash is known, among keys that are all str; -1 if it is absent. */
OPH_INLINE Py_ssize_t oph_find_text(const oph_keys *keys, PyObject *text)
{
    const oph_text_entry *entries = oph_entries_of(keys);
    Py_hash_t hash = oph_known_hash(text);
    size_t mask = ((size_t)1 << keys->log2_size) - 1, perturb = (size_t)hash, cell = perturb & mask;
    for (;; perturb >>= 5, cell = (cell * 5 + perturb + 1) & mask) {
        Py_ssize_t index = oph_keys_index(keys, cell);
        if (index == -1) return -1;
        if (index < 0) continue;
        PyObject *key = entries[index].key;
        if (key == text || (oph_known_hash(key) == hash && oph_same_text(key, text))) return index;
    }
}

/* The place of the value at an index, in a dict whose keys are all str. */
OPH_INLINE PyObject **oph_text_value_at(PyObject *dict, Py_ssize_t index)
{
    char *values = (char *)((PyDictObject *)dict)->ma_values;
    return values ? (PyObject **)(values + OPH_VALUES_HEADER) + index : &((oph_text_entry *)oph_entries_of(oph_keys_of(dict)))[index].value;
}

/* Whether `dict` is one in which oph_place_of_name can search. */
OPH_INLINE int oph_is_namespace(PyObject *dict)
{
    return PyDict_CheckExact(dict) && oph_keys_of(dict)->kind != OPH_GENERAL_KEYS && !((PyDictObject *)dict)->ma_values;
}

/* Where a namespace keeps the value of an interned name, until a key comes or goes; null if it has none. */
static PyObject **oph_place_of_name(PyObject *dict, PyObject *name)
{
    oph_keys *keys = oph_keys_of(dict);
    Py_ssize_t index = oph_find_text(keys, name);
    return index < 0 ? NULL : &((oph_text_entry *)oph_entries_of(keys))[index].value;
}

/* A bit for each watcher of a dict. */
OPH_INLINE unsigned oph_watchers_of(PyObject *dict)
{
    uint64_t tag;
    memcpy(&tag, (char *)dict + offsetof(PyDictObject, ma_used) + sizeof(Py_ssize_t), sizeof tag);
    return OPH_PYTHON(12) ? tag & 0xFF : 0;
}

/* Whether no watcher but ours, given plus one, needs to hear of a store to `dict`. */
#define oph_is_only_watcher(dict, watcher) (oph_watchers_of(dict) == 1u << (watcher) >> 1)

/* Whether a dict may be changed with nobody being told. On 3.11 a namespace shows changes in its version. */
#define oph_is_unwatched_dict(dict) (OPH_PYTHON(12) ? oph_watchers_of(dict) == 0 : oph_keys_of(dict)->kind == OPH_GENERAL_KEYS)

/* Whether the collector may ever have to look into an object. */
#define oph_may_be_tracked(object) (PyType_IS_GC(Py_TYPE(object)) && (!PyTuple_CheckExact(object) || oph_is_tracked(object)))

/* The keys that index the values of a class's instances, if they may have such values. */
static oph_keys *oph_shared_keys(PyTypeObject *type)
{
#if OPH_PYTHON(13)
    if (!(type->tp_flags & Py_TPFLAGS_INLINE_VALUES) || type->tp_basicsize != sizeof(PyObject)) return NULL;
#endif
    if (!(type->tp_flags & Py_TPFLAGS_MANAGED_DICT) || !(type->tp_flags & Py_TPFLAGS_HEAPTYPE)) return NULL;
    return (oph_keys *)((PyHeapTypeObject *)type)->ht_cached_keys;
}

/* The same for trailing values, whose class oph_shared_keys does not admit. */
OPH_INLINE oph_keys *oph_trailing_keys(PyTypeObject *type)
{
#if OPH_HAS_TRAILING_VALUES
    if (type->tp_flags & Py_TPFLAGS_INLINE_VALUES && type->tp_basicsize != sizeof(PyObject)) return (oph_keys *)((PyHeapTypeObject *)type)->ht_cached_keys;
#endif
    return (void)type, NULL;
}

#define oph_keeps_trailing_values(object) (oph_trailing_keys(Py_TYPE(object)) && oph_has_trailing_values(object))

/* The index among a class's shared keys of a name in UTF-8; -1 if it is absent, or memory runs out. */
static Py_ssize_t oph_shared_key_index(PyTypeObject *type, const char *name, size_t length)
{
    oph_keys *keys = oph_shared_keys(type);
    for (Py_ssize_t i = 0; keys && i < keys->entry_count; i++) {
        const char *key = PyUnicode_AsUTF8(((oph_text_entry *)oph_entries_of(keys))[i].key);
        if (!key) PyErr_Clear();
        else if (strncmp(key, name, length) == 0 && !key[length]) return i;
    }
    return -1;
}

/* The offset of a member of `__slots__`, even if its descriptor is gone; -1 if there is no such member. */
static Py_ssize_t oph_slot_offset(PyTypeObject *type, const char *name, size_t length)
{
    for (; type->tp_flags & Py_TPFLAGS_HEAPTYPE; type = type->tp_base)
        for (PyMemberDef *member = type->tp_members; member && member->name; member++)
            if (strncmp(member->name, name, length) == 0 && !member->name[length]) return member->offset;
    return -1;
}

#define oph_instances_have_dict(type) ((type)->tp_dictoffset != 0 || (type)->tp_flags & Py_TPFLAGS_MANAGED_DICT)

/* Whether oph_instance_dict, or else an array of values, shows all the attributes of a class's instances. */
static int oph_layout_is_known(PyTypeObject *type)
{
#if OPH_PYTHON(13)
    if (type->tp_flags & Py_TPFLAGS_INLINE_VALUES) return oph_shared_keys(type) || oph_trailing_keys(type);
#endif
    if (type->tp_flags & Py_TPFLAGS_MANAGED_DICT) return oph_shared_keys(type) || OPH_PYTHON(13);
    return type->tp_dictoffset >= 0;
}

/* The dict of an instance that has no array of values. Borrowed; null if it has none yet. */
OPH_INLINE PyObject *oph_instance_dict(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    if (type->tp_flags & Py_TPFLAGS_MANAGED_DICT) return oph_managed_dict(object);
    return type->tp_dictoffset ? *(PyObject **)((char *)object + type->tp_dictoffset) : NULL;
}

/* The bytes before an instance of a class written in Python: the collector's, and those for its dict and weak references. */
OPH_INLINE uint16_t oph_header_size(PyTypeObject *type)
{
    int is_managed = type->tp_flags & Py_TPFLAGS_MANAGED_DICT || (OPH_PYTHON(12) && type->tp_weaklistoffset < 0);
    return (is_managed ? 4 : 2) * sizeof(PyObject *);
}

/* The first weak reference to an instance of a class written in Python, or null. */
OPH_INLINE PyObject *oph_weak_references(PyObject *object)
{
    Py_ssize_t offset = Py_TYPE(object)->tp_weaklistoffset;
    return offset ? *(PyObject **)((char *)object + offset) : NULL;
}

/* The mark that the collector leaves, in the word before the object, once it has run a finalizer. */
#if OPH_FAST
#define oph_was_finalized(object) (((uintptr_t *)(object))[-1] & 1)
#else
#define oph_was_finalized(object) PyObject_GC_IsFinalized(object)
#endif

/* Where an array of values notes how many are set. */
#define oph_value_count(values) ((uint8_t *)(values) + (OPH_PYTHON(13) ? 1 - OPH_VALUES_HEADER : -2))

/* Records that an array of values is about to be emptied. */
#define oph_forget_values(values) (*oph_value_count(values) = 0)

/* The index that a named tuple's field reads, or -1 for any other descriptor. */
static Py_ssize_t oph_tuple_field_index(PyObject *descriptor)
{
    PyTypeObject *type = Py_TYPE(descriptor);
    const char *name = type->tp_flags & Py_TPFLAGS_IMMUTABLETYPE ? strrchr(type->tp_name, '.') : NULL;
    return name && strcmp(name, "._tuplegetter") == 0 ? *(Py_ssize_t *)(descriptor + 1) : -1;
}

static PyObject *oph_blank_named_tuple(PyTypeObject *type, Py_ssize_t size)
{
    PyObject *tuple = type->tp_alloc(type, size);
#if OPH_PYTHON(14)
    if (tuple) ((PyTupleObject *)tuple)->ob_hash = -1;
#endif
    return tuple;
}

#if OPH_FAST
/* From 3.13 a class has no version after its thousandth, which a counter among its attributes soon uses up. Nothing
   about it could be cached again, so now and then this allows it, and its bases, one more. */
static OPH_COLD void oph_allow_another_version(PyTypeObject *type)
{
#if OPH_PYTHON(13)
    enum { MOST_VERSIONS = 1000, MISSES_PER_VERSION = 127 };
    static unsigned misses;
    if (++misses % MISSES_PER_VERSION != 0 || !type->tp_mro) return;
    for (Py_ssize_t i = 0; i < oph_size(type->tp_mro); i++) {
        PyTypeObject *base = (PyTypeObject *)oph_tuple_items(type->tp_mro)[i];
        /* A larger count marks a class that must never have a version. */
        if (!base->tp_version_tag && base->tp_versions_used == MOST_VERSIONS) base->tp_versions_used--;
    }
    PyUnstable_Type_AssignVersionTag(type);
#else
    (void)type;
#endif
}
#endif

/* What a `staticmethod` or `classmethod` wraps. */
#define oph_wrapped_function(wrapper) (*(PyObject **)((char *)(wrapper) + sizeof(PyObject)))
#define oph_module_dict(module) (*(PyObject **)((char *)(module) + sizeof(PyObject)))
#define oph_property_setter(property) ((PyObject **)((char *)(property) + sizeof(PyObject)))[1]
#define oph_property_getter(property) (*(PyObject **)((char *)(property) + sizeof(PyObject)))

#endif

/* Borrowed, and never an error. As a side effect the class gets a version, if it can have one. */
#define oph_find_in_class(type, name) _PyType_Lookup(type, name)
