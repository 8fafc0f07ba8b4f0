/* Searches and extends the tables of dicts and sets, in the interpreter's order of probing. A search tries each
   strength of cpython/hashing.c in turn, and gives null where even the last does not reach. */

#if OPH_BODIES
/* ---- Dicts ---- */

static PyObject *oph_absent;

#if OPH_FAST
OPH_INLINE PyObject **oph_probe_dict(PyObject *dict, oph_word key, const int64_t *pair, Py_hash_t hash, int strength)
{
    oph_keys *keys = oph_keys_of(dict);
    oph_hashed_entry *entries = oph_entries_of(keys);
    size_t mask = ((size_t)1 << keys->log2_size) - 1, perturb = (size_t)hash, cell = perturb & mask;
    if (hash == -1) return NULL;
    for (;; perturb >>= 5, cell = (cell * 5 + perturb + 1) & mask) {
        Py_ssize_t index = oph_keys_index(keys, cell);
        if (index == -1) return &oph_absent;
        int equal = index >= 0 && entries[index].hash == hash ? oph_key_equal(entries[index].key, key, pair, strength) : 0;
        if (equal) return equal < 0 ? NULL : &entries[index].value;
    }
}

/* For a dict whose keys are all str. */
static OPH_NOINLINE PyObject **oph_find_among_texts(PyObject *dict, oph_word key)
{
    PyObject *object = (PyObject *)key;
    if (oph_is_object_word(key) && PyUnicode_CheckExact(object) ? oph_known_hash(object) == -1 && PyUnicode_Type.tp_hash(object) == -1 : oph_key_hash(key, OPH_ANY_KEY) == -1)
        return NULL;
    if (!oph_is_object_word(key) || oph_is_int(object) || !oph_keys_of(dict)->entry_count) return &oph_absent;
    if (!PyUnicode_CheckExact(object)) return NULL;
    Py_ssize_t index = oph_find_text(oph_keys_of(dict), object);
    return index < 0 ? &oph_absent : oph_text_value_at(dict, index);
}

static OPH_NOINLINE PyObject **oph_find_any_in_dict(PyObject *dict, oph_word key)
{
    return oph_probe_dict(dict, key, NULL, oph_key_hash(key, OPH_ANY_KEY), OPH_ANY_KEY);
}

static OPH_NOINLINE PyObject **oph_find_flat_in_dict(PyObject *dict, oph_word key)
{
    PyObject **place = oph_probe_dict(dict, key, NULL, oph_key_hash(key, OPH_FLAT_KEY), OPH_FLAT_KEY);
    return place ? place : oph_find_any_in_dict(dict, key);
}

static OPH_NOINLINE PyObject **oph_find_compound_in_dict(PyObject *dict, oph_word key)
{
    int64_t pair[2];
    if (oph_is_object_word(key) && !PyTuple_Check((PyObject *)key)) return oph_find_any_in_dict(dict, key);
    if (!oph_read_pair(key, pair) || !oph_hashes_like_tuple(key)) return oph_find_flat_in_dict(dict, key);
    PyObject **place = oph_probe_dict(dict, key, pair, oph_pair_hash(pair), OPH_PAIR_KEY);
    return place ? place : oph_find_any_in_dict(dict, key);
}

static OPH_NOINLINE PyObject **oph_find_scalar_in_dict(PyObject *dict, oph_word key, Py_hash_t hash)
{
    PyObject **place = oph_probe_dict(dict, key, NULL, hash, OPH_SCALAR_KEY);
    return place ? place : oph_find_any_in_dict(dict, key);
}

PyObject **oph_dict_find(PyObject *dict, oph_word key)
{
    oph_keys *keys = oph_keys_of(dict);
    if (keys->kind == OPH_GENERAL_KEYS) {
        Py_hash_t hash = oph_scalar_hash(key);
        if (hash == -1 && (hash = oph_enum_hash(key)) == -1) return oph_find_compound_in_dict(dict, key);
        /* Mostly the first cell settles it: it is empty, or has the very same object or an equal int. */
        Py_ssize_t index = oph_keys_index(keys, (size_t)hash & (((size_t)1 << keys->log2_size) - 1));
        if (index == -1) return &oph_absent;
        oph_hashed_entry *entry = index < 0 ? NULL : (oph_hashed_entry *)oph_entries_of(keys) + index;
        /* Only -1 and -2 share a hash. */
        if (entry && entry->hash == hash &&
            (entry->key == (PyObject *)key || ((key & 1 || oph_is_int((PyObject *)key)) && oph_is_compact_int(entry->key) && hash != -2)))
            return &entry->value;
        return oph_find_scalar_in_dict(dict, key, hash);
    }
    if (oph_is_object_word(key) && PyUnicode_CheckExact((PyObject *)key) && oph_known_hash(key) != -1) {
        Py_ssize_t index = oph_keys_index(keys, (size_t)oph_known_hash(key) & (((size_t)1 << keys->log2_size) - 1));
        if (index == -1) return &oph_absent;
        if (index >= 0 && ((oph_text_entry *)oph_entries_of(keys))[index].key == (PyObject *)key) return oph_text_value_at(dict, index);
    }
    return oph_find_among_texts(dict, key);
}
#endif

PyObject *oph_dict_get(oph_frame *f, PyObject *dict, PyObject *key, PyObject *fallback)
{
    PyObject **place = oph_dict_find(dict, oph_object_word(key));
    if (place) return Py_NewRef(*place ? *place : fallback);
    oph_push_frames(f);
    PyObject *value = PyDict_GetItemWithError(dict, key);
    return value || !oph_failed(f) ? Py_NewRef(value ? value : fallback) : NULL;
}

PyObject *oph_mapping_item(oph_frame *f, PyObject *mapping, PyObject *key)
{
    PyObject **place = oph_indexes_like_dict(mapping) ? oph_dict_find(mapping, oph_object_word(key)) : NULL;
    if (place && *place) return Py_NewRef(*place);
    oph_push_frames(f);
    return PyObject_GetItem(mapping, key);
}

int oph_table_has(oph_frame *f, PyObject *table, PyObject *key)
{
    PyObject **place = PyDict_CheckExact(table) ? oph_dict_find(table, oph_object_word(key)) : NULL;
    int found = place ? *place != NULL : PyAnySet_CheckExact(table) ? oph_set_find(table, oph_object_word(key)) : -1;
    if (found >= 0) return found;
    oph_push_frames(f);
    return oph_contains(key, table, 0);
}

#if OPH_FAST
/* Adds an entry for a plain key that is absent, to a table of the dict's own that has room for it. */
static void oph_add_entry(PyObject *dict, PyObject *key, PyObject *value)
{
    oph_keys *keys = oph_keys_of(dict);
    Py_hash_t hash = oph_key_hash(oph_object_word(key), OPH_ANY_KEY);
    Py_ssize_t index = oph_claim_entry(keys, hash);
    if (keys->kind == OPH_GENERAL_KEYS)
        ((oph_hashed_entry *)oph_entries_of(keys))[index] = (oph_hashed_entry){hash, Py_NewRef(key), Py_NewRef(value)};
    else ((oph_text_entry *)oph_entries_of(keys))[index] = (oph_text_entry){Py_NewRef(key), Py_NewRef(value)};
    oph_dict_length(dict)++;
}

/* Stores at the place that a search for the key gave. Returns 0, with nothing done, if that takes the dict's own code. */
OPH_INLINE int oph_store_at(PyObject *dict, PyObject **place, PyObject *key, PyObject *value)
{
    oph_keys *keys = oph_keys_of(dict);
    /* Before 3.14 a dict is tracked from when it first holds a container. */
    if (!OPH_PYTHON(14) && !oph_is_tracked(dict) && (oph_may_be_tracked(key) || oph_may_be_tracked(value))) return 0;
    if (!oph_is_unwatched_dict(dict)) return 0;
    if (*place) return oph_decref(oph_exchange(place, Py_NewRef(value))), 1;
    if (((PyDictObject *)dict)->ma_values) {
        PyObject **values = oph_text_value_at(dict, 0);
        if (place == &oph_absent) return 0;
        *place = Py_NewRef(value);
        oph_note_new_value(values, (size_t)(place - values));
        return oph_dict_length(dict)++, 1;
    }
    if (keys->usable <= 0 || (keys->kind != OPH_GENERAL_KEYS && !PyUnicode_CheckExact(key))) return 0;
    return oph_add_entry(dict, key, value), 1;
}

int oph_dict_put(PyObject *dict, PyObject *key, PyObject *value)
{
    PyObject **place = oph_dict_find(dict, oph_object_word(key));
    return place && oph_store_at(dict, place, key, value) ? 0 : PyDict_SetItem(dict, key, value);
}

int oph_dict_store(oph_frame *f, PyObject *mapping, oph_word key, oph_word value)
{
    PyObject *objects[2], **place = oph_stores_like_dict(mapping) ? oph_dict_find(mapping, key) : NULL;
    if (place && *place && !oph_is_object_word(value) && oph_is_unwatched_dict(mapping)) {
        if (value & 1 ? oph_store_int(place, oph_untag_int(value)) : oph_store_float(place, oph_untag_float(value))) return 0;
        PyErr_Clear();
    }
    /* Boxing a number runs nothing, so the place stays good. */
    if (oph_box_words((const oph_word[]){key, value}, 2, objects) < 0) return -1;
    if (place && oph_store_at(mapping, place, objects[0], objects[1])) return oph_release_items(objects, 2), 0;
    oph_push_frames(f);
    return oph_set_item(mapping, objects[0], objects[1], 2 | 4);
}
#endif

/* ---- Sets ---- */

/* How many entries after a cell are tried before the next cell. */
#define OPH_SET_NEIGHBOURS 9

/* The entry that has the key, or the free one that ends the search. */
OPH_INLINE setentry *oph_probe_set(PySetObject *set, oph_word key, const int64_t *pair, Py_hash_t hash, int strength)
{
    size_t mask = (size_t)set->mask, perturb = (size_t)hash, cell = perturb & mask;
    if (hash == -1) return NULL;
    for (;; perturb >>= 5, cell = (cell * 5 + perturb + 1) & mask) {
        for (setentry *entry = &set->table[cell];; entry++) {
            if (!entry->key) return entry;
            int equal = entry->hash == hash ? oph_key_equal(entry->key, key, pair, strength) : 0;
            if (equal) return equal < 0 ? NULL : entry;
            if (cell + OPH_SET_NEIGHBOURS > mask || entry == &set->table[cell + OPH_SET_NEIGHBOURS]) break;
        }
    }
}

static OPH_NOINLINE setentry *oph_find_any_in_set(PySetObject *set, oph_word key, Py_hash_t *hash)
{
    setentry *entry = oph_probe_set(set, key, NULL, *hash = oph_key_hash(key, OPH_FLAT_KEY), OPH_FLAT_KEY);
    return entry ? entry : oph_probe_set(set, key, NULL, *hash = oph_key_hash(key, OPH_ANY_KEY), OPH_ANY_KEY);
}

OPH_INLINE setentry *oph_find_compound_in_set(PySetObject *set, oph_word key, Py_hash_t *hash)
{
    int64_t pair[2];
    int is_pair = oph_read_pair(key, pair) && oph_hashes_like_tuple(key);
    setentry *entry = is_pair ? oph_probe_set(set, key, pair, *hash = oph_pair_hash(pair), OPH_PAIR_KEY) : NULL;
    return entry ? entry : oph_find_any_in_set(set, key, hash);
}

static OPH_NOINLINE int oph_set_find_slowly(PySetObject *set, oph_word key)
{
    Py_hash_t hash;
    setentry *entry = oph_find_compound_in_set(set, key, &hash);
    return entry ? entry->key != NULL : -1;
}

OPH_INLINE int oph_search_set(PyObject *set, oph_word key)
{
    Py_hash_t hash = oph_scalar_hash(key);
    setentry *entry = oph_probe_set((PySetObject *)set, key, NULL, hash == -1 ? oph_enum_hash(key) : hash, OPH_SCALAR_KEY);
    return entry ? entry->key != NULL : oph_set_find_slowly((PySetObject *)set, key);
}

/* Returns 0 if it takes the set's own code, which reuses the entries of removed items, and grows the table. */
OPH_INLINE int oph_fill_set_entry(PySetObject *set, setentry *entry, PyObject *item, Py_hash_t hash)
{
    if (entry->key) return 1;
    if (set->fill != set->used || (set->fill + 1) * 5 >= set->mask * 3) return 0;
    *entry = (setentry){Py_NewRef(item), hash};
    set->fill++;
    set->used++;
    return 1;
}

#if OPH_FAST
int oph_set_find(PyObject *set, oph_word key) { return oph_search_set(set, key); }

static OPH_NOINLINE int oph_set_insert_slowly(oph_frame *f, PySetObject *set, PyObject *item, int is_scalar)
{
    Py_hash_t hash;
    setentry *entry = is_scalar ? NULL : oph_find_compound_in_set(set, oph_object_word(item), &hash);
    if (entry && oph_fill_set_entry(set, entry, item, hash)) return 0;
    if (f && !entry && !is_scalar) oph_push_frames(f);
    return PySet_Add((PyObject *)set, item);
}

int oph_set_insert(oph_frame *f, PyObject *object, PyObject *item)
{
    PySetObject *set = (PySetObject *)object;
    Py_hash_t hash = oph_scalar_hash(oph_object_word(item));
    setentry *entry = oph_probe_set(set, oph_object_word(item), NULL, hash, OPH_SCALAR_KEY);
    return entry && oph_fill_set_entry(set, entry, item, hash) ? 0 : oph_set_insert_slowly(f, set, item, entry != NULL);
}
#endif
#endif
