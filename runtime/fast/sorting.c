/* Sorts lists whose keys are numbers, str, or tuples that start with those. Such keys have one stable order, so any
   algorithm gives the list's own result. All else is left to the list's own sort, with the keys that are already made. */

#if OPH_FAST
/* `lead` orders two keys wherever it differs between them. Packed, since a sort is often a program's peak of memory. */
#pragma pack(push, 4)
typedef struct {
    uint64_t lead;
    uint32_t index;
} oph_sort_entry;
#pragma pack(pop)

#define OPH_SIGN_BIT ((uint64_t)1 << 63)
/* Longer lists would take too much memory here. */
#define OPH_LONGEST_PLAIN_SORT 65536

/* Sets the lead of a key whose first part must have the class `type`. Returns 0 if it has none. */
OPH_INLINE int oph_lead_of(PyObject *part, PyTypeObject *type, uint64_t *lead)
{
    int64_t integer;
    if (Py_TYPE(part) != type) return 0;
    if (oph_is_int(part)) return oph_unbox_int(part, &integer) && (*lead = (uint64_t)integer ^ OPH_SIGN_BIT, 1);
    if (oph_is_float(part)) {
        double value = oph_float_value(part) + 0.0;
        memcpy(lead, &value, sizeof value);
        *lead = *lead & OPH_SIGN_BIT ? ~*lead : *lead | OPH_SIGN_BIT;
        return !isnan(value);
    }
    if (!PyUnicode_CheckExact(part) || !oph_is_narrow_text(part)) return 0;
    const uint8_t *bytes = PyUnicode_1BYTE_DATA(part);
    *lead = 0;
    for (int i = 0; i < 8 && i < oph_text_length(part); i++) *lead |= (uint64_t)bytes[i] << (56 - 8 * i);
    return 1;
}

/* A small int needs only half of a lead. So where all the keys are tuples that start with one, and go on with another or with
   text, this gives the other half to that. */
static void oph_lead_by_two_parts(oph_sort_entry *entries, PyObject **keys, size_t count)
{
    PyTypeObject *type = oph_size(keys[0]) > 1 ? Py_TYPE(oph_tuple_item(keys[0], 1)) : NULL;
    for (size_t i = 0; i < count; i++) {
        PyObject *second = oph_size(keys[i]) > 1 ? oph_tuple_item(keys[i], 1) : Py_None;
        int fits = Py_IS_TYPE(second, type) && (oph_is_int(second) ? oph_is_compact(second) : PyUnicode_CheckExact(second) && oph_is_narrow_text(second));
        if (!fits || !oph_is_compact(oph_tuple_item(keys[i], 0))) return;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t lead = 0;
        oph_lead_of(oph_tuple_item(keys[entries[i].index], 1), type, &lead);
        entries[i].lead = (entries[i].lead << 32 ^ OPH_SIGN_BIT) | (type == &PyLong_Type ? (uint32_t)lead ^ OPH_SIGN_BIT >> 32 : lead >> 32);
    }
}

int oph_record_is_less(PyObject *left, PyObject *right)
{
    PyObject *fields[2][OPH_MOST_COMPARED_FIELDS];
    int count = oph_record_fields(left, OPH_TO_ORDER, fields[0]), order = OPH_LEVEL;
    if (count < 0 || oph_record_fields(right, OPH_TO_ORDER, fields[1]) < 0) return -1;
    for (int i = 0; i < count && order == OPH_LEVEL; i++) order = oph_plain_order(fields[0][i], fields[1][i], 1);
    return order == OPH_UNORDERED ? -1 : order == OPH_BEFORE;
}

typedef struct {
    /* Null if equal leads mean equal keys. */
    PyObject **keys;
    oph_sort_entry *spare;
    int is_unordered;
} oph_sorter;

OPH_INLINE int oph_sorts_before(oph_sorter *sorter, oph_sort_entry left, oph_sort_entry right)
{
    if (left.lead != right.lead || !sorter->keys) return left.lead < right.lead;
    int order = oph_plain_order(sorter->keys[left.index], sorter->keys[right.index], 0);
    sorter->is_unordered |= order == OPH_UNORDERED;
    return order == OPH_BEFORE;
}

static void oph_merge_sort(oph_sorter *sorter, oph_sort_entry *entries, size_t count)
{
    if (count <= 8) {
        for (size_t next = 1, at; next < count; next++) {
            oph_sort_entry entry = entries[next];
            for (at = next; at > 0 && oph_sorts_before(sorter, entry, entries[at - 1]); at--) entries[at] = entries[at - 1];
            entries[at] = entry;
        }
        return;
    }
    oph_sort_entry *left = sorter->spare, *left_end = left + count / 2, *right = entries + count / 2, *end = entries + count;
    oph_merge_sort(sorter, entries, count / 2);
    oph_merge_sort(sorter, right, count - count / 2);
    if (sorter->is_unordered || !oph_sorts_before(sorter, *right, right[-1])) return;
    memcpy(left, entries, count / 2 * sizeof *left);
    while (left < left_end && right < end) {
        int takes_right = oph_sorts_before(sorter, *right, *left);
        *entries++ = *(takes_right ? right : left);
        right += takes_right;
        left += !takes_right;
    }
    memcpy(entries, left, (size_t)(left_end - left) * sizeof *left);
}

/* Whether the keys appear to lie in long runs, rising or falling, which the list's own sort merges in linear time. */
static int oph_lies_in_runs(PyObject **keys, size_t count)
{
    enum { SAMPLES = 16, MOST_TURNS = 2 };
    int turns = 0;
    for (size_t i = 0; i < SAMPLES && turns <= MOST_TURNS; i++) {
        PyObject **three = keys + (count - 3) * i / SAMPLES;
        int first = oph_plain_order(three[0], three[1], 0), second = oph_plain_order(three[1], three[2], 0);
        turns += (first == OPH_BEFORE && second == OPH_AFTER) || (first == OPH_AFTER && second == OPH_BEFORE);
    }
    return turns <= MOST_TURNS;
}

/* Returns 0, with nothing changed, if the keys are not plain enough, or lie in runs. `keys` may be `items`. */
static int oph_sort_plainly(PyObject **items, PyObject **keys, size_t count, int reverses)
{
    enum { FEW = 64 };
    oph_sort_entry few[FEW + FEW / 2], *entries;
    if (count < 2) return 1;
    if (count > FEW && oph_lies_in_runs(keys, count)) return 0;
    PyTypeObject *tuple_type = oph_is_plain_tuple(keys[0]) && oph_size(keys[0]) ? Py_TYPE(keys[0]) : NULL;
    PyTypeObject *type = Py_TYPE(tuple_type ? oph_tuple_item(keys[0], 0) : keys[0]);
    if (count > OPH_LONGEST_PLAIN_SORT || !(entries = count <= FEW ? few : PyMem_New(oph_sort_entry, count + count / 2))) return 0;
    oph_sorter sorter = {tuple_type || type == &PyUnicode_Type ? keys : NULL, entries + count, 0};
    /* Equal items keep their order in reverse too, so that is a sort from the end, read from the end. */
    for (size_t i = 0; i < count && !sorter.is_unordered; i++) {
        uint64_t lead = 0;
        PyObject *part = keys[entries[i].index = (uint32_t)(reverses ? count - 1 - i : i)];
        if (tuple_type) part = Py_TYPE(part) == tuple_type && oph_size(part) ? oph_tuple_item(part, 0) : Py_None;
        sorter.is_unordered = !oph_lead_of(part, type, &lead);
        entries[i].lead = lead;
    }
    if (!sorter.is_unordered && tuple_type && type == &PyLong_Type) oph_lead_by_two_parts(entries, keys, count);
    if (!sorter.is_unordered) oph_merge_sort(&sorter, entries, count);
    if (!sorter.is_unordered) {
        for (size_t i = 0; i < count; i++) entries[i].lead = oph_object_word(items[entries[i].index]);
        for (size_t i = 0; i < count; i++) items[reverses ? count - 1 - i : i] = (PyObject *)entries[i].lead;
    }
    if (entries != few) PyMem_Free(entries);
    return !sorter.is_unordered;
}

static PyObject *oph_next_key(PyObject *keys, PyObject *item) { return (void)item, PyIter_Next(keys); }

/* The list's own sort, which asks for the key of each item once, in order. `keys` may be null. */
static int oph_sort_generally(PyObject *list, PyObject *keys, int reverses)
{
    static PyMethodDef next_key = {"key", oph_next_key, METH_O, NULL};
    static PyObject *names, *sort_name;
    if (!oph_intern(&sort_name, "sort") || (!names && !(names = Py_BuildValue("ss", "key", "reverse")))) return -1;
    PyObject *iterator = keys ? PyObject_GetIter(keys) : NULL, *result = NULL;
    PyObject *args[] = {list, !keys ? Py_NewRef(Py_None) : iterator ? PyCFunction_New(&next_key, iterator) : NULL, oph_bool(reverses)};
    if (args[1]) result = PyObject_VectorcallMethod(sort_name, args, 1, names);
    oph_release(args[1]);
    oph_release(iterator);
    oph_release(result);
    return result ? 0 : -1;
}

/* For an exact list that no other code can see. */
static int oph_sort_private(oph_frame *f, PyObject *list, PyObject *key_function, int reverses)
{
    Py_ssize_t count = oph_size(list);
    PyObject *keys = key_function ? PyList_New(count) : NULL;
    int status = key_function && !keys ? -1 : 0;
    if (keys) oph_size(keys) = 0;
    for (Py_ssize_t i = 0; keys && status == 0 && i < count; i++) {
        PyObject *key = oph_call_with(f, key_function, oph_list_item(list, i));
        status = key ? oph_list_append(keys, key) : -1;
    }
    if (status == 0 && !oph_sort_plainly(oph_list_items(list), oph_list_items(keys ? keys : list), (size_t)count, reverses))
        status = oph_sort_generally(list, keys, reverses);
    /* The list's own sort lets go of the first key first. */
    for (Py_ssize_t i = 0; keys && i < oph_size(keys); i++) oph_decref(oph_exchange(oph_list_place(keys, i), Py_NewRef(Py_None)));
    oph_release(keys);
    return status;
}

static PyObject *oph_sorted(oph_frame *f, PyObject *iterable, PyObject *key_function, int reverses)
{
    PyObject *list = oph_is_generator(iterable) ? oph_collect(f, iterable) : PySequence_List(iterable);
    if (list && oph_sort_private(f, list, key_function, reverses) < 0) Py_CLEAR(list);
    return list;
}

static void oph_swap_items(PyListObject *a, PyListObject *b)
{
    PyListObject held = *a;
    oph_size(a) = oph_size(b), a->ob_item = b->ob_item, a->allocated = b->allocated;
    oph_size(b) = held.ob_base.ob_size, b->ob_item = held.ob_item, b->allocated = held.allocated;
}

/* `list.sort`. Meanwhile the list is empty, with a negative room by which a change to it shows. */
static PyObject *oph_sort_list(oph_frame *f, PyObject *list, PyObject *key_function, int reverses)
{
    PyListObject *items = (PyListObject *)oph_empty_list();
    if (!items) return NULL;
    oph_swap_items(items, (PyListObject *)list);
    ((PyListObject *)list)->allocated = -1;
    int status = oph_sort_private(f, (PyObject *)items, key_function, reverses);
    oph_swap_items(items, (PyListObject *)list);
    if (items->allocated == -1) items->allocated = 0;
    else if (status == 0) PyErr_SetString(PyExc_ValueError, "list modified during sort"), status = -1;
    oph_release((PyObject *)items);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}
#endif
