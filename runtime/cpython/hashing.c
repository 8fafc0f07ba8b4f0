/* Hashes and compares plain keys, those that need no unknown code for it: ints, str, bytes, objects that have only
   their identity, members of enums, and tuples and dataclasses of those. The hashes are the interpreter's.

   Each comes in several strengths, so that the commonest keys are dealt with inline. A hash is -1, and so is the outcome
   of a comparison, where that strength does not reach. */

#if OPH_BODIES
/* A scalar; a tuple of two small ints; a tuple of scalars; anything plain. */
enum { OPH_SCALAR_KEY, OPH_PAIR_KEY, OPH_FLAT_KEY, OPH_ANY_KEY };

#define OPH_HASH_MODULUS (((int64_t)1 << 61) - 1)
#define OPH_DEEPEST_KEY 8
#define oph_compares_like(object, base) (Py_TYPE(object)->tp_richcompare == (base).tp_richcompare)

/* The items of a spread, a tuple or a named one, as words; their number, or -1 for anything else. */
OPH_INLINE Py_ssize_t oph_key_items(oph_word key, const void **items)
{
    PyObject *object = (PyObject *)key;
    if (oph_is_spread(key)) return *items = oph_spread_of(key)->items, (Py_ssize_t)oph_spread_of(key)->count;
    if (!oph_is_object_word(key) || !(PyTuple_CheckExact(object) || (PyTuple_Check(object) && oph_compares_like(object, PyTuple_Type))))
        return *items = NULL, -1;
    return *items = oph_tuple_items(key), oph_size(key);
}

/* The value of an int that is tagged or compact, if it has at most 31 bits. */
OPH_INLINE int oph_short_int(oph_word word, int64_t *value)
{
    if (word & 1) return *value = oph_untag_int(word), *value == (int32_t)*value;
    return oph_is_object_word(word) && oph_is_compact_int((PyObject *)word) && (*value = oph_compact_value((PyObject *)word), 1);
}

OPH_INLINE int oph_read_pair(oph_word key, int64_t *pair)
{
    const void *items;
    pair[0] = pair[1] = 0;
    return oph_key_items(key, &items) == 2 && oph_short_int(oph_word_at(items, 0), &pair[0]) && oph_short_int(oph_word_at(items, 1), &pair[1]);
}

/* ---- Hashes ---- */

OPH_INLINE Py_hash_t oph_scalar_hash(oph_word key)
{
    PyObject *object = (PyObject *)key;
    int64_t value;
    if (key & 1) {
        value = oph_untag_int(key);
        if (oph_unlikely((uint64_t)(value + OPH_HASH_MODULUS - 1) >= 2 * OPH_HASH_MODULUS - 1)) return -1;
    } else if (!oph_is_object_word(key)) return -1;
    else if (oph_is_compact_int(object)) value = oph_compact_value(object);
    else if (PyUnicode_CheckExact(object)) return oph_known_hash(object);
    else return Py_TYPE(object)->tp_hash == PyBaseObject_Type.tp_hash ? oph_address_hash(object) : -1;
    return value == -1 ? -2 : value;
}

/* For a member of an enum, which is compared as a scalar is. */
OPH_INLINE Py_hash_t oph_enum_hash(oph_word key)
{
    PyObject *object = (PyObject *)key;
    if (!oph_is_object_word(key) || !(oph_type(object)->tp_flags & Py_TPFLAGS_HEAPTYPE)) return -1;
    if (oph_type(object)->tp_hash == PyLong_Type.tp_hash) return PyLong_Check(object) && oph_is_compact(object) ? oph_compact_value(object) : -1;
    return oph_type(object)->tp_hash == PyUnicode_Type.tp_hash && PyUnicode_Check(object) ? oph_known_hash(object) : oph_known_enum_hash(object);
}

static Py_hash_t oph_plain_hash(oph_word key, int depth);

/* A tuple's hash starts as this, takes in the hash of each item, and is finished with their number. */
#define OPH_TUPLE_SEED 2870177450012600261ULL

OPH_INLINE uint64_t oph_mix_in(uint64_t hash, Py_hash_t lane)
{
    hash += (uint64_t)lane * 14029467366897019727ULL;
    return (hash << 31 | hash >> 33) * 11400714785074694791ULL;
}

OPH_INLINE Py_hash_t oph_finish_mix(uint64_t hash, Py_ssize_t count)
{
    hash += (uint64_t)count ^ OPH_TUPLE_SEED ^ 3527539;
    return hash == UINT64_MAX ? 1546275796 : oph_as_signed(hash);
}

OPH_INLINE Py_hash_t oph_pair_hash(const int64_t *pair)
{
    return oph_finish_mix(oph_mix_in(oph_mix_in(OPH_TUPLE_SEED, pair[0] - (pair[0] == -1)), pair[1] - (pair[1] == -1)), 2);
}

/* With a negative `depth`, the items must be scalars. */
OPH_INLINE Py_hash_t oph_hash_of_items(const void *items, Py_ssize_t count, int depth)
{
    uint64_t hash = OPH_TUPLE_SEED;
    for (Py_ssize_t i = 0; i < count; i++) {
        Py_hash_t lane = oph_scalar_hash(oph_word_at(items, i));
        PyObject *item = (PyObject *)oph_word_at(items, i);
        if (lane == -1 && oph_is_object_word(oph_word_at(items, i)) && PyUnicode_CheckExact(item)) lane = PyUnicode_Type.tp_hash(item);
        if (lane == -1 && (depth < 0 || (lane = oph_plain_hash(oph_word_at(items, i), depth)) == -1)) return -1;
        hash = oph_mix_in(hash, lane);
    }
    return oph_finish_mix(hash, count);
}

#define oph_hashes_like_tuple(key) (oph_is_spread(key) || oph_type(key)->tp_hash == PyTuple_Type.tp_hash)

/* The hash of a key that oph_key_items has taken apart. From 3.14 a tuple remembers it, so that a long one is read once. */
OPH_INLINE Py_hash_t oph_tuple_hash(oph_word key, const void *items, Py_ssize_t count, int depth)
{
#if OPH_PYTHON(14)
    if (!oph_is_spread(key)) {
        Py_hash_t *known = &((PyTupleObject *)key)->ob_hash;
        return *known != -1 ? *known : (*known = oph_hash_of_items(items, count, depth));
    }
#endif
    return (void)key, oph_hash_of_items(items, count, depth);
}

/* For a key that is not a scalar. */
static Py_hash_t oph_plain_hash(oph_word key, int depth)
{
    const void *items;
    PyObject *object = (PyObject *)key, *fields[OPH_MOST_COMPARED_FIELDS];
    Py_ssize_t count = oph_key_items(key, &items);
    if (key & 1) return oph_untag_int(key) % OPH_HASH_MODULUS == -1 ? -2 : oph_untag_int(key) % OPH_HASH_MODULUS;
    if (oph_is_object_word(key) && (count < 0 || !oph_hashes_like_tuple(key))) {
        hashfunc own = Py_TYPE(object)->tp_hash;
        if (own == PyUnicode_Type.tp_hash || own == PyLong_Type.tp_hash || own == PyBytes_Type.tp_hash || object == Py_None)
            return own(object);
        if ((count = oph_record_fields(object, OPH_TO_HASH, fields)) == OPH_HASHED_AS_FIELD)
            return PyUnicode_CheckExact(fields[0]) ? PyObject_Hash(fields[0]) : -1;
        return count < 0 || depth >= OPH_DEEPEST_KEY ? -1 : oph_hash_of_items(fields, count, depth + 1);
    }
    return count < 0 || depth >= OPH_DEEPEST_KEY ? -1 : oph_tuple_hash(key, items, count, depth + 1);
}

OPH_INLINE Py_hash_t oph_key_hash(oph_word key, int strength)
{
    const void *items;
    if (strength == OPH_FLAT_KEY) {
        Py_ssize_t count = oph_key_items(key, &items);
        return count >= 0 && oph_hashes_like_tuple(key) ? oph_tuple_hash(key, items, count, -1) : -1;
    }
    Py_hash_t hash = oph_scalar_hash(key);
    return hash == -1 && strength == OPH_ANY_KEY ? oph_plain_hash(key, 0) : hash;
}

/* ---- Equality as containers have it, where an object equals itself ---- */

OPH_INLINE int oph_scalar_equal(PyObject *stored, oph_word key)
{
    PyObject *object = (PyObject *)key;
    if (stored == object) return 1;
    if (key & 1) return oph_is_compact_int(stored) ? oph_compact_value(stored) == oph_untag_int(key) : -1;
    if (!oph_is_object_word(key) || oph_type(stored) != oph_type(object)) return -1;
    if (oph_is_int(stored))
        return oph_is_compact(stored) && oph_is_compact(object) ? oph_compact_value(stored) == oph_compact_value(object) : -1;
    return PyUnicode_CheckExact(stored) ? oph_same_short_text(stored, object) : -1;
}

OPH_INLINE int oph_same_bytes(PyObject *left, PyObject *right)
{
    const char *a = PyBytes_AS_STRING(left), *b = PyBytes_AS_STRING(right);
    Py_ssize_t length = oph_size(left);
    if (length != oph_size(right)) return 0;
    if (length >= 4 && length <= 8) OPH_RETURN_ENDS_EQUAL(uint32_t, a, b, length);
    return memcmp(a, b, (size_t)length) == 0;
}

static int oph_nested_equal(PyObject *stored, oph_word key, int depth);

/* With a negative `depth`, the items must be scalars. */
OPH_INLINE int oph_items_equal(PyObject *tuple, const void *items, Py_ssize_t count, int depth)
{
    for (Py_ssize_t i = 0; i < count && i < oph_size(tuple); i++) {
        int equal = oph_scalar_equal(oph_tuple_items(tuple)[i], oph_word_at(items, i));
        if (equal < 0 && depth >= 0) equal = oph_nested_equal(oph_tuple_items(tuple)[i], oph_word_at(items, i), depth);
        if (equal != 1) return equal;
    }
    return oph_size(tuple) == count;
}

#define oph_is_plain_tuple(object) (PyTuple_CheckExact(object) || (PyTuple_Check(object) && oph_compares_like(object, PyTuple_Type)))

/* Kinds of object that equal none of another such kind, and never hand a comparison on. 0 for the rest. */
OPH_INLINE int oph_plain_kind(PyObject *object)
{
    return oph_is_int(object) ? 1 : PyUnicode_CheckExact(object) ? 2 : oph_compares_like(object, PyBaseObject_Type) || object == Py_None ? 3 : 0;
}

#define oph_tells_its_class(object) (oph_special_member(Py_TYPE(object), OPH_CLASS_OF) == oph_special_member(&PyBaseObject_Type, OPH_CLASS_OF))

static int oph_nested_equal(PyObject *stored, oph_word key, int depth)
{
    PyObject *object = (PyObject *)key, *fields[2][OPH_MOST_COMPARED_FIELDS];
    const void *items;
    int64_t a, b;
    int kind = oph_plain_kind(stored), other = key & 1 ? 1 : oph_is_object_word(key) ? oph_plain_kind(object) : 0, equal = 1;
#if OPH_FAST
    if (kind == 1 && other == 1 && !(key & 1) && !oph_is_compact(stored)) return oph_order_ints(stored, object) == 0;
#endif
    if (kind == 1 && other == 1) return oph_unbox_int(stored, &a) && oph_word_int(key, &b) ? a == b : -1;
    if (kind && other) return kind == other && (stored == object || (kind == 2 && oph_same_text(stored, object)));
    if (depth > OPH_DEEPEST_KEY) return -1;
    Py_ssize_t count = oph_key_items(key, &items);
    if (count >= 0 && oph_is_plain_tuple(stored)) return oph_items_equal(stored, items, count, depth + 1);
    if (!oph_is_object_word(key)) return -1;
    if (PyBytes_CheckExact(stored) && PyBytes_CheckExact(object)) return oph_same_bytes(stored, object);
    if ((count = oph_record_fields(stored, OPH_TO_COMPARE, fields[0])) < 0 || oph_record_fields(object, OPH_TO_COMPARE, fields[1]) < 0) return -1;
    if (Py_TYPE(stored) != Py_TYPE(object)) return oph_tells_its_class(stored) && oph_tells_its_class(object) ? 0 : -1;
    /* Whether a field equals itself unasked depends on the version, so identity is not enough. */
    for (Py_ssize_t i = 0; i < count && equal == 1; i++) {
        PyObject *left = fields[0][i], *right = fields[1][i];
        equal = oph_is_compact_int(left) && oph_is_compact_int(right) ? oph_compact_value(left) == oph_compact_value(right)
                                                                      : oph_nested_equal(left, oph_object_word(right), depth + 1);
    }
    return equal;
}

/* `pair` is null unless the key is one, and then has its values. */
OPH_INLINE int oph_key_equal(PyObject *stored, oph_word key, const int64_t *pair, int strength)
{
    const void *items;
    int64_t other[2];
    if (strength == OPH_PAIR_KEY)
        return oph_object_word(stored) == key ? 1 : oph_read_pair(oph_object_word(stored), other) ? other[0] == pair[0] && other[1] == pair[1] : -1;
    if (strength == OPH_FLAT_KEY) {
        if (oph_object_word(stored) == key) return 1;
        Py_ssize_t count = oph_key_items(key, &items);
        return oph_is_plain_tuple(stored) ? oph_items_equal(stored, items, count, -1) : -1;
    }
    int equal = oph_scalar_equal(stored, key);
    return equal < 0 && strength == OPH_ANY_KEY ? oph_nested_equal(stored, key, 0) : equal;
}

int oph_plain_equal(PyObject *left, oph_word right) { return oph_nested_equal(left, right, 0); }

OPH_INLINE int oph_search_sequence(PyObject *sequence, oph_word key)
{
    PyObject **items = PySequence_Fast_ITEMS(sequence);
    int found = 0;
    for (Py_ssize_t i = 0; i < oph_size(sequence) && !found; i++) found = oph_key_equal(items[i], key, NULL, OPH_ANY_KEY);
    return found;
}

#if OPH_FAST
int oph_sequence_find(PyObject *sequence, oph_word key) { return oph_search_sequence(sequence, key); }

/* ---- Order ---- */

static int oph_plain_order(PyObject *left, PyObject *right, int depth)
{
    if (left == right) return OPH_LEVEL;
    if (Py_TYPE(left) != Py_TYPE(right)) return OPH_UNORDERED;
    if (oph_is_int(left)) {
        int64_t order = oph_is_compact(left) && oph_is_compact(right) ? oph_compact_value(left) - oph_compact_value(right) : oph_order_ints(left, right);
        return OPH_LEVEL + (order > 0) - (order < 0);
    }
    if (PyUnicode_CheckExact(left)) return OPH_LEVEL + PyUnicode_Compare(left, right);
    if (oph_is_float(left)) {
        double x = oph_float_value(left), y = oph_float_value(right);
        return x < y ? OPH_BEFORE : x > y ? OPH_AFTER : x == y ? OPH_LEVEL : OPH_UNORDERED;
    }
    if (!oph_is_plain_tuple(left) || depth > OPH_DEEPEST_KEY) return OPH_UNORDERED;
    for (Py_ssize_t i = 0; i < oph_size(left) && i < oph_size(right); i++) {
        PyObject *first = oph_tuple_item(left, i), *second = oph_tuple_item(right, i);
        int order = first == second ? OPH_LEVEL : oph_plain_order(first, second, depth + 1);
        if (order != OPH_LEVEL) return order;
    }
    return OPH_LEVEL + (oph_size(left) > oph_size(right)) - (oph_size(left) < oph_size(right));
}
#endif
#endif
