/* The insides of dicts, and where an instance keeps its attributes. */

#if OPH_FAST

/* The entry that a cell of the hash table names: -1 ends a search, and -2 marks a deleted one. */
OPH_INLINE Py_ssize_t oph_keys_index(const oph_keys *keys, size_t cell)
{
    const void *cells = keys + 1;
    if (keys->log2_size < 8) return ((const int8_t *)cells)[cell];
    if (keys->log2_size < 16) return ((const int16_t *)cells)[cell];
    if (keys->log2_size < 32) return ((const int32_t *)cells)[cell];
    return ((const int64_t *)cells)[cell];
}

OPH_INLINE int oph_same_text(PyObject *left, PyObject *right)
{
    Py_ssize_t length = PyUnicode_GET_LENGTH(left);
    return length == PyUnicode_GET_LENGTH(right) && PyUnicode_KIND(left) == PyUnicode_KIND(right) &&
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

/* The keys that index the values of a class's instances, if they may have such values. */
static oph_keys *oph_shared_keys(PyTypeObject *type)
{
#if OPH_PYTHON(13)
    if (!(type->tp_flags & Py_TPFLAGS_INLINE_VALUES) || type->tp_basicsize != sizeof(PyObject)) return NULL;
#endif
    if (!(type->tp_flags & Py_TPFLAGS_MANAGED_DICT) || !(type->tp_flags & Py_TPFLAGS_HEAPTYPE)) return NULL;
    return (oph_keys *)((PyHeapTypeObject *)type)->ht_cached_keys;
}

#define oph_instances_have_dict(type) ((type)->tp_dictoffset != 0 || (type)->tp_flags & Py_TPFLAGS_MANAGED_DICT)

/* Whether oph_instance_dict, or else oph_values, shows all the attributes of a class's instances. */
static int oph_layout_is_known(PyTypeObject *type)
{
#if OPH_PYTHON(13)
    if (type->tp_flags & Py_TPFLAGS_INLINE_VALUES) return oph_shared_keys(type) != NULL;
#endif
    if (type->tp_flags & Py_TPFLAGS_MANAGED_DICT) return oph_shared_keys(type) || OPH_PYTHON(13);
    return type->tp_dictoffset >= 0;
}

/* The dict of an instance that has no array of values. Borrowed; null if it has none yet. */
OPH_INLINE PyObject *oph_instance_dict(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    if (type->tp_flags & Py_TPFLAGS_MANAGED_DICT) return ((PyObject **)object)[-3];
    return type->tp_dictoffset ? *(PyObject **)((char *)object + type->tp_dictoffset) : NULL;
}

/* The first weak reference to an instance of a class written in Python, or null. */
OPH_INLINE PyObject *oph_weak_references(PyObject *object)
{
    Py_ssize_t offset = Py_TYPE(object)->tp_weaklistoffset;
    return offset ? *(PyObject **)((char *)object + offset) : NULL;
}

/* The mark that the collector leaves, in the word before the object, once it has run a finalizer. */
#define oph_was_finalized(object) (((uintptr_t *)(object))[-1] & 1)

/* Records that an array of values is about to be emptied. */
#define oph_forget_values(values) (((uint8_t *)(values))[OPH_PYTHON(13) ? 1 - OPH_VALUES_HEADER : -2] = 0)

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

/* What a `staticmethod` or `classmethod` wraps. */
#define oph_wrapped_function(wrapper) (*(PyObject **)((char *)(wrapper) + sizeof(PyObject)))
#define oph_module_dict(module) (*(PyObject **)((char *)(module) + sizeof(PyObject)))
#define oph_property_getter(property) (*(PyObject **)((char *)(property) + sizeof(PyObject)))

#endif

/* Borrowed, and never an error. As a side effect the class gets a version, if it can have one. */
#define oph_find_in_class(type, name) _PyType_Lookup(type, name)
