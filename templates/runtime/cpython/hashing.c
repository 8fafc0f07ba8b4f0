/* Searches dicts and sets for plain keys, those whose hash and equality need no foreign code: ints, str, bytes,
   objects that have only their identity, and tuples and dataclasses of those. The hashes and the orders of
   probing are the interpreter's. */

#if OPH_FAST

/* The hash of a plain key; -1 for any other. */
static Py_hash_t oph_plain_hash(oph_word key, int depth);

OPH_INLINE Py_hash_t oph_scalar_hash(oph_word key, int depth)
{
    PyObject *object = (PyObject *)key;
    int64_t value;
    if (key & 1) value = oph_untag_int(key);
    else if (!oph_is_object_word(key)) return oph_plain_hash(key, depth);
    else if (PyUnicode_CheckExact(object) && oph_known_hash(object) != -1) return oph_known_hash(object);
    else if (oph_is_compact_int(object)) value = oph_compact_value(object);
    else if (Py_TYPE(object)->tp_hash == PyBaseObject_Type.tp_hash) return oph_as_signed(key >> 4 | key << 60);
    else return oph_plain_hash(key, depth);
    const int64_t modulus = ((int64_t)1 << 61) - 1;
    if (oph_unlikely(value >= modulus || value <= -modulus)) value %= modulus;
    return value == -1 ? -2 : value;
}

#define oph_compares_like(object, base) (Py_TYPE(object)->tp_richcompare == (base).tp_richcompare)

/* The items of a spread, a tuple or a named one, as words; their number, or -1 for anything else. */
OPH_INLINE Py_ssize_t oph_key_items(oph_word key, const void **items)
{
    PyObject *object = (PyObject *)key;
    if (oph_is_spread(key)) return *items = oph_spread_of(key)->items, (Py_ssize_t)oph_spread_of(key)->count;
    if (!oph_is_object_word(key) || !PyTuple_Check(object) || !oph_compares_like(object, PyTuple_Type)) return *items = NULL, -1;
    return *items = oph_tuple_items(key), oph_size(key);
}

OPH_INLINE oph_word oph_key_item(const void *items, Py_ssize_t index)
{
    oph_word word;
    memcpy(&word, (const char *)items + index * sizeof word, sizeof word);
    return word;
}

static Py_hash_t oph_plain_hash(oph_word key, int depth)
{
    const uint64_t prime_1 = 11400714785074694791ULL, prime_2 = 14029467366897019727ULL, prime_5 = 2870177450012600261ULL;
    const void *items;
    PyObject *object = (PyObject *)key, *fields[OPH_MOST_COMPARED_FIELDS];
    Py_ssize_t count = oph_key_items(key, &items);
    if (oph_is_object_word(key) && (count < 0 || Py_TYPE(object)->tp_hash != PyTuple_Type.tp_hash)) {
        hashfunc own = Py_TYPE(object)->tp_hash;
        if (own == PyLong_Type.tp_hash || own == PyUnicode_Type.tp_hash ||
            own == PyBytes_Type.tp_hash || object == Py_None)
            return own(object);
        count = oph_record_fields(object, 1, fields);
        items = fields;
    }
    if (count < 0) return -1;
    uint64_t hash = prime_5;
    for (Py_ssize_t i = 0; i < count; i++) {
        Py_hash_t lane = depth < 8 ? oph_scalar_hash(oph_key_item(items, i), depth + 1) : -1;
        if (lane == -1) return -1;
        hash += (uint64_t)lane * prime_2;
        hash = (hash << 31 | hash >> 33) * prime_1;
    }
    hash += (uint64_t)count ^ prime_5 ^ 3527539;
    return hash == UINT64_MAX ? 1546275796 : oph_as_signed(hash);
}

static int oph_nested_equal(PyObject *stored, oph_word key, int depth);

/* Equality as containers have it, where an object equals itself. 1 or 0; -1 if only foreign code could tell. */
OPH_INLINE int oph_item_equal(PyObject *stored, oph_word key, int depth)
{
    if (oph_object_word(stored) == key) return 1;
    if (oph_is_compact_int(stored)) {
        if (key & 1) return oph_compact_value(stored) == oph_untag_int(key);
        if (oph_is_object_word(key) && oph_is_compact_int((PyObject *)key)) return oph_compact_value(stored) == oph_compact_value((PyObject *)key);
    }
    return oph_nested_equal(stored, key, depth);
}

#define oph_key_equal(stored, key) oph_item_equal(stored, key, 0)

/* Kinds of object that equal none of another such kind, and never hand a comparison on. 0 for the rest. */
OPH_INLINE int oph_plain_kind(PyObject *object)
{
    return oph_is_int(object) ? 1 : PyUnicode_CheckExact(object) ? 2 : oph_compares_like(object, PyBaseObject_Type) || object == Py_None ? 3 : 0;
}

static int oph_nested_equal(PyObject *stored, oph_word key, int depth)
{
    PyObject *object = (PyObject *)key, *fields[2][OPH_MOST_COMPARED_FIELDS];
    const void *items;
    int64_t a, b;
    int kind = oph_plain_kind(stored), other = key & 1 ? 1 : oph_is_object_word(key) ? oph_plain_kind(object) : 0, equal = 1;
    if (kind == 1 && other == 1) return oph_unbox_int(stored, &a) && oph_word_int(key, &b) ? a == b : -1;
    if (kind && other) return kind == other && (stored == object || (kind == 2 && oph_same_text(stored, object)));
    if (depth > 8) return -1;
    Py_ssize_t count = oph_key_items(key, &items);
    if (count >= 0 && PyTuple_Check(stored) && oph_compares_like(stored, PyTuple_Type)) {
        for (Py_ssize_t i = 0; i < Py_MIN(count, oph_size(stored)) && equal == 1; i++)
            equal = oph_item_equal(oph_tuple_item(stored, i), oph_key_item(items, i), depth + 1);
        return equal == 1 ? oph_size(stored) == count : equal;
    }
    if (!oph_is_object_word(key) || Py_TYPE(stored) != Py_TYPE(object)) return -1;
    if (PyBytes_CheckExact(stored))
        return oph_size(stored) == oph_size(object) && memcmp(PyBytes_AS_STRING(stored), PyBytes_AS_STRING(object), (size_t)oph_size(stored)) == 0;
    if ((count = oph_record_fields(stored, 0, fields[0])) < 0 || oph_record_fields(object, 0, fields[1]) < 0) return -1;
    /* Whether a field equals itself unasked depends on the version, so identity is not enough. */
    for (Py_ssize_t i = 0; i < count && equal == 1; i++) equal = oph_nested_equal(fields[0][i], oph_object_word(fields[1][i]), depth + 1);
    return equal;
}

int oph_plain_equal(PyObject *left, oph_word right) { return oph_nested_equal(left, right, 0); }

int oph_sequence_find(PyObject *sequence, oph_word key)
{
    PyObject **items = PySequence_Fast_ITEMS(sequence);
    int found = 0;
    for (Py_ssize_t i = 0; i < oph_size(sequence) && !found; i++) found = oph_key_equal(items[i], key);
    return found;
}

PyObject **oph_dict_find(PyObject *dict, oph_word key)
{
    static PyObject *absent;
    oph_keys *keys = oph_keys_of(dict);
    Py_hash_t hash = oph_scalar_hash(key, 0);
    if (hash == -1) return NULL;
    if (keys->kind != OPH_GENERAL_KEYS) {
        int is_text = oph_is_object_word(key) && PyUnicode_CheckExact((PyObject *)key);
        if (!keys->entry_count) return &absent;
        Py_ssize_t index = is_text ? oph_find_text(keys, (PyObject *)key) : -1;
        if (index < 0) return is_text || !oph_is_object_word(key) || oph_is_int((PyObject *)key) ? &absent : NULL;
        char *values = (char *)((PyDictObject *)dict)->ma_values;
        return values ? (PyObject **)(values + OPH_VALUES_HEADER) + index : &((oph_text_entry *)oph_entries_of(keys))[index].value;
    }
    oph_hashed_entry *entries = oph_entries_of(keys);
    size_t mask = ((size_t)1 << keys->log2_size) - 1, perturb = (size_t)hash, cell = perturb & mask;
    for (;; perturb >>= 5, cell = (cell * 5 + perturb + 1) & mask) {
        Py_ssize_t index = oph_keys_index(keys, cell);
        if (index == -1) return &absent;
        int equal = index >= 0 && entries[index].hash == hash ? oph_key_equal(entries[index].key, key) : 0;
        if (equal) return equal < 0 ? NULL : &entries[index].value;
    }
}

/* The entry that has the key, or the free one that ends the search; null if only foreign code could tell. */
OPH_INLINE setentry *oph_set_entry(PySetObject *set, oph_word key, Py_hash_t hash)
{
    enum { NEIGHBOURS = 9 };
    size_t mask = (size_t)set->mask, perturb = (size_t)hash, cell = perturb & mask;
    if (hash == -1) return NULL;
    for (;; perturb >>= 5, cell = (cell * 5 + perturb + 1) & mask) {
        setentry *entry = &set->table[cell], *last = cell + NEIGHBOURS <= mask ? entry + NEIGHBOURS : entry;
        for (; entry <= last; entry++) {
            if (!entry->key) return entry;
            int equal = entry->hash == hash ? oph_key_equal(entry->key, key) : 0;
            if (equal) return equal < 0 ? NULL : entry;
        }
    }
}

int oph_set_find(PyObject *set, oph_word key)
{
    setentry *entry = oph_set_entry((PySetObject *)set, key, oph_scalar_hash(key, 0));
    return entry ? entry->key != NULL : -1;
}

int oph_set_insert(PyObject *object, PyObject *item)
{
    PySetObject *set = (PySetObject *)object;
    Py_hash_t hash = oph_scalar_hash(oph_object_word(item), 0);
    setentry *entry = oph_set_entry(set, oph_object_word(item), hash);
    if (entry && entry->key) return 0;
    /* The set's own code reuses the entries of removed items, and grows the table. */
    if (!entry || set->fill != set->used || (set->fill + 1) * 5 >= set->mask * 3) return PySet_Add(object, item);
    *entry = (setentry){Py_NewRef(item), hash};
    set->fill++;
    set->used++;
    return 0;
}

/* Whether a value may be replaced with nobody being told. On 3.11 a namespace shows changes in its version. */
OPH_INLINE int oph_is_unwatched_dict(PyObject *dict)
{
    return OPH_PYTHON(12) ? oph_watchers_of(dict) == 0 : oph_keys_of(dict)->kind == OPH_GENERAL_KEYS;
}

int oph_dict_store(PyObject *mapping, oph_word key, oph_word value)
{
    PyObject *objects[2], **place;
    if (!oph_is_object_word(value) && PyDict_Check(mapping) &&
        Py_TYPE(mapping)->tp_as_mapping->mp_ass_subscript == PyDict_Type.tp_as_mapping->mp_ass_subscript &&
        oph_is_unwatched_dict(mapping) && (place = oph_dict_find(mapping, key)) && *place) {
        if (value & 1 ? oph_store_int(place, oph_untag_int(value)) : oph_store_float(place, oph_untag_float(value))) return 0;
        PyErr_Clear();
    }
    if (oph_box_words((const oph_word[]){key, value}, 2, objects) < 0) return -1;
    return oph_set_item(mapping, objects[0], objects[1], 2 | 4);
}

#endif
