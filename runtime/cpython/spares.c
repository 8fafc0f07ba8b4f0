/* Makes and frees the commonest objects by way of the spares. Each is freed as its class would do it. */

#define oph_spares (&oph_shared->spares)
#define oph_has_room_among(list, most) (OPH_KEEPS_SPARES && (list)->count < (most) && !oph_allocator_is_watched())
#define oph_has_room(list) oph_has_room_among(list, 64)

/* An untracked object with one reference, and with its other fields as they were left; null if there is none. */
OPH_INLINE PyObject *oph_pop_spare(oph_spare_list *list, PyTypeObject *type)
{
#if OPH_KEEPS_SPARES
    PyObject *object = list->first;
    if (!object) return NULL;
    list->first = (PyObject *)oph_type(object);
    list->count--;
    oph_type(object) = type;
    object->ob_refcnt = 1;
    return object;
#else
    return (void)list, (void)type, NULL;
#endif
}

OPH_INLINE PyObject *oph_take_spare(oph_spare_list *list, PyTypeObject *type) { return oph_allocator_is_watched() ? NULL : oph_pop_spare(list, type); }

OPH_INLINE void oph_keep_spare(oph_spare_list *list, PyObject *object)
{
    oph_type(object) = (PyTypeObject *)list->first;
    list->first = object;
    list->count++;
}

OPH_INLINE PyObject *oph_tracked(PyObject *object) { return oph_track(object), object; }

/* ---- Making ---- */

PyObject *oph_blank_tuple(Py_ssize_t size)
{
    PyObject *tuple = size <= OPH_LONGEST_SPARE_TUPLE ? oph_take_spare(&oph_spares->tuples[size], &PyTuple_Type) : NULL;
    if (!tuple) return PyTuple_New(size);
#if OPH_PYTHON(14)
    ((PyTupleObject *)tuple)->ob_hash = -1;
#endif
    return tuple;
}

/* The collector would stop tracking any other tuple as soon as it met it. */
void oph_finish_tuple(PyObject *tuple)
{
    if (!OPH_KEEPS_SPARES || oph_is_tracked(tuple)) return;
    for (Py_ssize_t i = 0; i < oph_size(tuple); i++) {
        if (!PyType_IS_GC(oph_type(oph_tuple_items(tuple)[i]))) continue;
        oph_track(tuple);
        return;
    }
}

PyObject *oph_empty_list(void)
{
    PyObject *list = oph_take_spare(&oph_spares->lists, &PyList_Type);
    return list ? oph_tracked(list) : PyList_New(0);
}

PyObject *oph_empty_set(void)
{
    PyObject *set = oph_take_spare(&oph_spares->sets, &PySet_Type);
    return set ? oph_tracked(set) : PySet_New(NULL);
}

/* Before 3.14 a dict is tracked only once it holds a container. */
PyObject *oph_empty_dict(void)
{
    PyObject *dict = oph_take_spare(&oph_spares->dicts, &PyDict_Type);
    return !dict ? PyDict_New() : OPH_PYTHON(14) ? oph_tracked(dict) : dict;
}

/* ASCII text whose characters are yet to be written. */
OPH_INLINE PyObject *oph_blank_text(Py_ssize_t length)
{
    PyObject *text = length <= OPH_LONGEST_SPARE_TEXT ? oph_take_spare(&oph_spares->texts[length], &PyUnicode_Type) : NULL;
    return text ? (oph_known_hash(text) = -1, text) : PyUnicode_New(length, 127);
}

PyObject *oph_new_cell(PyObject *contents)
{
    PyObject *cell = oph_take_spare(&oph_spares->cells, &PyCell_Type);
    if (!cell) return PyCell_New(contents);
    ((PyCellObject *)cell)->ob_ref = Py_XNewRef(contents);
    return oph_tracked(cell);
}

static PyObject *oph_new_method(PyObject *function, PyObject *self)
{
    PyObject *method = oph_take_spare(&oph_spares->methods, &PyMethod_Type);
    if (!method) return PyMethod_New(function, self);
    ((PyMethodObject *)method)->im_func = Py_NewRef(function);
    ((PyMethodObject *)method)->im_self = Py_NewRef(self);
    return oph_tracked(method);
}

#if OPH_FAST
/* For a list or a tuple whose class has no `__iter__` of its own. */
OPH_INLINE PyObject *oph_new_sequence_iterator(PyObject *sequence)
{
    PyTypeObject *type = PyList_Check(sequence) ? &PyListIter_Type : &PyTupleIter_Type;
    PyObject *iterator = oph_take_spare(&oph_spares->iterators, type);
    if (!iterator) return Py_TYPE(sequence)->tp_iter(sequence);
    ((oph_sequence_iterator *)iterator)->index = 0;
    ((oph_sequence_iterator *)iterator)->sequence = Py_NewRef(sequence);
    return oph_tracked(iterator);
}

/* OPH_DECLINED if there is no spare. */
OPH_INLINE PyObject *oph_spare_view(PyObject *dict, PyTypeObject *type)
{
    PyObject *view = oph_take_spare(&oph_spares->views, type);
    return view ? (((oph_dict_view *)view)->dict = Py_NewRef(dict), oph_tracked(view)) : OPH_DECLINED;
}

/* An iterator over a list, a tuple, a dict or a view; OPH_DECLINED for any other object, or if there is no spare. */
static PyObject *oph_plain_iterator(PyObject *iterable)
{
    PyTypeObject *own = Py_TYPE(iterable);
    if (PyList_Check(iterable) ? own->tp_iter == PyList_Type.tp_iter : PyTuple_Check(iterable) && own->tp_iter == PyTuple_Type.tp_iter)
        return oph_new_sequence_iterator(iterable);
    PyTypeObject *type = own == &PyDictItems_Type                         ? &PyDictIterItem_Type
                         : own == &PyDict_Type || own == &PyDictKeys_Type ? &PyDictIterKey_Type
                         : own == &PyDictValues_Type                      ? &PyDictIterValue_Type
                                                                          : NULL;
    PyObject *dict = !type ? NULL : own == &PyDict_Type ? iterable : ((oph_dict_view *)iterable)->dict;
    oph_dict_iterator *entries =
        dict ? (oph_dict_iterator *)oph_take_spare(type == &PyDictIterItem_Type ? &oph_spares->item_iterators : &oph_spares->dict_iterators, type) : NULL;
    if (!entries) return OPH_DECLINED;
    entries->dict = Py_NewRef(dict);
    entries->size = entries->left = oph_dict_length(dict);
    entries->position = 0;
    return oph_tracked((PyObject *)entries);
}

/* ---- The items of lists. A list has the room that it would have had, since `__sizeof__` shows it. ---- */

#define OPH_FIRST_LIST_ROOM 4
#define oph_list_room_for(size) (((size) + ((size) >> 3) + 6) & ~(Py_ssize_t)3)

/* A spare needs room for its link. */
#define oph_may_be_spare_array(room) ((size_t)(room) - 2 <= OPH_LONGEST_SPARE_ARRAY - 2)

/* Null, with no error set, if memory runs out. */
OPH_INLINE PyObject **oph_new_array(Py_ssize_t room)
{
    void *items = oph_may_be_spare_array(room) ? oph_take_spare(&oph_spares->item_arrays[room], NULL) : NULL;
    return items ? items : PyMem_Malloc((size_t)room * sizeof(PyObject *));
}

OPH_INLINE void oph_free_array(PyObject **items, Py_ssize_t room)
{
    if (oph_may_be_spare_array(room) && oph_has_room(&oph_spares->item_arrays[room]))
        oph_keep_spare(&oph_spares->item_arrays[room], (PyObject *)items);
    else if (items) PyMem_Free(items);
}

/* A list with just enough room for `count` items. Set them all before anything can run. */
OPH_INLINE PyObject *oph_blank_list(Py_ssize_t count)
{
    PyListObject *list = (PyListObject *)oph_empty_list();
    if (!list || count == 0) return (PyObject *)list;
    if (!(list->ob_item = oph_new_array(count))) return oph_decref((PyObject *)list), PyErr_NoMemory();
    list->allocated = oph_size(list) = count;
    return (PyObject *)list;
}

/* Takes the array from a list whose items are gone. */
OPH_INLINE void oph_strip_list(PyListObject *list)
{
    oph_free_array(list->ob_item, list->allocated);
    list->ob_item = NULL;
    list->allocated = oph_size(list) = 0;
}

int oph_grow_list(PyObject *object)
{
    PyListObject *list = (PyListObject *)object;
    Py_ssize_t room = oph_list_room_for(oph_size(list) + 1);
    int is_short = room <= OPH_LONGEST_SPARE_ARRAY;
    PyObject **items = is_short ? oph_new_array(room) : PyMem_Realloc(list->ob_item, (size_t)room * sizeof *items);
    if (!items) return PyErr_NoMemory(), 0;
    if (is_short && list->ob_item) {
        for (Py_ssize_t i = 0; i < oph_size(list); i++) {
            items[i] = list->ob_item[i];
            OPH_KEEP_LOOP();
        }
        oph_free_array(list->ob_item, list->allocated);
    }
    list->ob_item = items;
    list->allocated = room;
    return 1;
}

#endif

#if OPH_BODIES
/* ---- Plain instances: those of a class that adds to `object` nothing but fields. ---- */

static int oph_is_plain_type(PyTypeObject *type)
{
    if (type->tp_finalize || type->tp_del || type->tp_itemsize || type->tp_alloc != PyType_GenericAlloc || !PyType_IS_GC(type))
        return 0;
    destructor of_classes = type->tp_dealloc;
    while (type->tp_flags & Py_TPFLAGS_HEAPTYPE && type->tp_dealloc == of_classes && !(type->tp_flags & Py_TPFLAGS_IMMUTABLETYPE))
        type = type->tp_base;
    /* From 3.12 `Generic` is written in C, and adds nothing. */
    return type == &PyBaseObject_Type || strcmp(type->tp_name, "typing.Generic") == 0;
}

#endif

#if OPH_FAST
#define oph_pool_of(type) (&oph_spares->pools[(type)->tp_version_tag % OPH_POOLS])

static OPH_COLD void oph_drain_pool(oph_pool *pool)
{
    for (PyObject *object; (object = oph_pop_spare(&pool->spares, NULL)); oph_spares->instance_count--) {
        /* Before 3.13 the values are a block of their own, which says how far its start lies before them. */
        uint8_t *values = OPH_PYTHON(13) || pool->slot_count ? NULL : (uint8_t *)oph_values(object);
        if (values) PyMem_Free(values - values[-1]);
        PyObject_Free((char *)object - pool->header_size);
    }
}

/* Whether the instances of a class keep all but their slots in a dict of their own, which they get only when they need it. */
#if OPH_PYTHON(13)
#define oph_has_late_dict(type) (((type)->tp_flags & (Py_TPFLAGS_MANAGED_DICT | Py_TPFLAGS_INLINE_VALUES)) == Py_TPFLAGS_MANAGED_DICT)
#else
#define oph_has_late_dict(type) 0
#endif

/* The number of slots for the pool of a class; -1 if its instances are not simple enough. */
static Py_ssize_t oph_pooled_slot_count(PyTypeObject *type)
{
    Py_ssize_t count = 0;
    if (!oph_is_plain_type(type)) return -1;
    for (PyTypeObject *base = type; base->tp_flags & Py_TPFLAGS_HEAPTYPE; base = base->tp_base) count += Py_SIZE(base);
    if (!count) return oph_shared_keys(type) ? 0 : -1;
    /* The slots must be all that follows the header. */
    int has_only_slots = (!oph_instances_have_dict(type) || oph_has_late_dict(type)) && (size_t)type->tp_basicsize == sizeof(PyObject) + (size_t)count * sizeof(PyObject *);
    return has_only_slots && count <= UINT16_MAX ? count : -1;
}

/* Gives the class its pool, if it can have one. */
static OPH_NOINLINE void oph_open_pool(PyTypeObject *type)
{
    oph_pool *pool = oph_pool_of(type);
    if (!OPH_KEEPS_SPARES || !type->tp_version_tag || pool->version == type->tp_version_tag || pool->refused == type->tp_version_tag) return;
    Py_ssize_t slot_count = oph_pooled_slot_count(type);
    if (slot_count < 0) {
        pool->refused = type->tp_version_tag;
        return;
    }
    oph_drain_pool(pool);
    pool->version = type->tp_version_tag;
    pool->slot_count = (uint16_t)slot_count;
    pool->header_size = oph_header_size(type);
}

static OPH_NOINLINE PyObject *oph_allocate_instance(PyTypeObject *type)
{
    static PyObject *no_arguments;
    if (!oph_pool_of(type)->spares.first) oph_open_pool(type);
    if (OPH_PYTHON(13)) return type->tp_alloc(type, 0);
    if (!no_arguments && !(no_arguments = PyTuple_New(0))) return NULL;
    return PyBaseObject_Type.tp_new(type, no_arguments, NULL);
}

/* `object.__new__(type)`, for a class that is not abstract. */
OPH_INLINE PyObject *oph_blank_instance(PyTypeObject *type)
{
    oph_pool *pool = oph_pool_of(type);
    PyObject *object = pool->version == type->tp_version_tag ? oph_take_spare(&pool->spares, type) : NULL;
    if (!object) return oph_allocate_instance(type);
    Py_INCREF(type);
    oph_spares->instance_count--;
    return oph_tracked(object);
}
#else
#define oph_blank_list(count) PyList_New(count)
#define oph_blank_instance(type) (type)->tp_alloc(type, 0)
#define oph_open_pool(type) (void)0
#endif

/* ---- Dicts whose keys are literal text. A copy of an earlier one spares the hashing, and the growing. ---- */

#if OPH_KEEPS_SPARES
#define oph_text_entries(dict) ((oph_text_entry *)oph_entries_of(oph_keys_of(dict)))

/* The keys of `items`, with no values; null unless they are distinct and interned. */
static OPH_COLD PyObject *oph_make_model_dict(PyObject **items, Py_ssize_t size)
{
    PyObject *model = PyDict_New();
    for (Py_ssize_t i = 0; model && i < size; i++)
        if (!PyUnicode_CheckExact(items[2 * i]) || !PyUnicode_CHECK_INTERNED(items[2 * i]) || PyDict_SetItem(model, items[2 * i], Py_None) < 0 ||
            oph_dict_length(model) <= i)
            Py_CLEAR(model);
    return PyErr_Clear(), model;
}

/* Steals keys and values in turn, or returns 0 with nothing done. */
static int oph_copy_model_dict(PyObject **items, Py_ssize_t size, PyObject **result)
{
    enum { MODELS = 64, FEWEST_KEYS = 3, MISSES_PER_MODEL = 32 };
    static PyObject *models[MODELS];
    static unsigned char misses[MODELS];
    if (size < FEWEST_KEYS) return 0;
    size_t index = ((uintptr_t)items[0] / 16 * 31 + (uintptr_t)items[2 * size - 2] / 16 + (size_t)size) % MODELS;
    PyObject *model = models[index];
    int fits = model && oph_dict_length(model) == size, holds_containers = 0;
    for (Py_ssize_t i = 0; fits && i < size; i++) fits = oph_text_entries(model)[i].key == items[2 * i];
    if (!fits) {
        if (++misses[index] % MISSES_PER_MODEL == 0 && (model = oph_make_model_dict(items, size))) Py_XSETREF(models[index], model);
        return 0;
    }
    Py_INCREF(model);
    *result = PyDict_Copy(model);
    Py_DECREF(model);
    for (Py_ssize_t i = 0; i < size; i++) {
        holds_containers |= oph_may_be_tracked(items[2 * i + 1]);
        oph_decref(items[2 * i]);
        oph_decref(*result ? oph_exchange(&oph_text_entries(*result)[i].value, items[2 * i + 1]) : items[2 * i + 1]);
    }
    if (*result && holds_containers && !oph_is_tracked(*result)) oph_track(*result);
    return 1;
}
#else
#define oph_copy_model_dict(items, size, result) 0
#endif

/* ---- Freeing. Each of these returns 0 if the object still needs a proper end. ---- */

#if OPH_KEEPS_SPARES
OPH_INLINE int oph_recycle_instance(PyObject *object)
{
    /* The collector counts new memory, so a structure that is built again from spares does not set it off. */
    enum { MOST_INSTANCES = 8192 };
    PyTypeObject *type = Py_TYPE(object);
    oph_pool *pool = oph_pool_of(type);
    uint32_t version = pool->version;
    PyObject **field = (PyObject **)(object + 1), **end = field + pool->slot_count;
    if (version != type->tp_version_tag || !version || oph_weak_references(object) || oph_was_finalized(object)) return 0;
    if (oph_allocator_is_watched() || (oph_spares->instance_count >= MOST_INSTANCES && !oph_has_room(&pool->spares))) return 0;
    if (field == end) {
        if (!oph_has_values(object) || !oph_values_are_private(object)) return 0;
        field = oph_values(object);
        end = field + oph_shared_key_count(type);
        oph_forget_values(field);
    } else if (oph_has_late_dict(type) && oph_managed_dict(object)) return 0;
    oph_untrack(object);
    for (; field < end; field++) oph_xdecref(oph_exchange(field, NULL));
    /* A finalizer of a field may have given the pool to another class. */
    if (oph_unlikely(pool->version != version)) return _Py_Dealloc(object), 1;
    oph_keep_spare(&pool->spares, object);
    oph_spares->instance_count++;
    Py_DECREF(type);
    return 1;
}

OPH_INLINE int oph_recycle_tuple(PyObject *tuple)
{
    Py_ssize_t size = oph_size(tuple);
    /* Pairs and triples come and go in great numbers, as keys and as entries. */
    if (size > OPH_LONGEST_SPARE_TUPLE || !oph_has_room_among(&oph_spares->tuples[size], size <= 3 ? 1024 : 64)) return 0;
    if (oph_is_tracked(tuple)) oph_untrack(tuple);
    for (Py_ssize_t i = size; i-- > 0;) oph_xdecref(oph_tuple_items(tuple)[i]);
    return oph_keep_spare(&oph_spares->tuples[size], tuple), 1;
}

OPH_INLINE int oph_recycle_list(PyObject *list)
{
    if (oph_allocator_is_watched()) return 0;
    oph_untrack(list);
    for (Py_ssize_t i = oph_size(list); i-- > 0;) oph_xdecref(oph_list_items(list)[i]);
    oph_strip_list((PyListObject *)list);
    return oph_has_room(&oph_spares->lists) && (oph_keep_spare(&oph_spares->lists, list), 1);
}

OPH_INLINE int oph_recycle_set(PyObject *object)
{
    PySetObject *set = (PySetObject *)object;
    if (set->weakreflist || !oph_has_room(&oph_spares->sets)) return 0;
    oph_untrack(object);
    int is_left_clean = set->table == set->smalltable && set->fill == set->used;
    /* The entry of a removed item has the hash -1. */
    setentry *entry = set->table;
    for (Py_ssize_t left = set->used; left; entry++)
        if (entry->key && entry->hash != -1) left--, entry->hash = 0, oph_decref(oph_exchange(&entry->key, NULL));
    if (set->table != set->smalltable) PyMem_Free(set->table);
    if (!is_left_clean) memset(set->smalltable, 0, sizeof set->smalltable);
    set->table = set->smalltable;
    set->mask = PySet_MINSIZE - 1;
    set->fill = set->used = set->finger = 0;
    return oph_keep_spare(&oph_spares->sets, object), 1;
}

/* Past a certain depth the interpreter takes over, which frees a long chain without recursion. */
#define OPH_DEEPEST_FREE 40

/* For an object that holds nothing but `first` and `second`, which may be null. */
static OPH_NOINLINE void oph_free_holder(PyObject *object, oph_spare_list *list, PyObject *first, PyObject *second)
{
    if (!oph_has_room(list) || oph_spares->depth >= OPH_DEEPEST_FREE) {
        _Py_Dealloc(object);
        return;
    }
    oph_untrack(object);
    oph_keep_spare(list, object);
    oph_spares->depth++;
    oph_xdecref(first);
    oph_xdecref(second);
    oph_spares->depth--;
}

/* The interpreter's own steps leave the last item in the pair. */
OPH_INLINE int oph_has_blank_pair(PyObject *iterator)
{
    PyObject *pair = ((oph_dict_iterator *)iterator)->spare_pair;
    return pair && Py_REFCNT(pair) == 1 && oph_tuple_items(pair)[0] == Py_None && oph_tuple_items(pair)[1] == Py_None;
}

/* Only one that has never had an entry, and so has no keys of its own. On 3.11 each dict needs a new version. */
OPH_INLINE int oph_recycle_dict(PyObject *dict)
{
    if (!OPH_PYTHON(12) || oph_keys_of(dict)->log2_size || ((PyDictObject *)dict)->ma_values || oph_watchers_of(dict)) return 0;
    return oph_has_room(&oph_spares->dicts) && (oph_is_tracked(dict) ? oph_untrack(dict) : (void)0, oph_keep_spare(&oph_spares->dicts, dict), 1);
}

OPH_INLINE int oph_recycle_text(PyObject *text)
{
    size_t length = (size_t)oph_text_length(text);
    if (length - 2 > OPH_LONGEST_SPARE_TEXT - 2 || !PyUnicode_IS_COMPACT_ASCII(text) || PyUnicode_CHECK_INTERNED(text)) return 0;
#if !OPH_PYTHON(12)
    if (((PyASCIIObject *)text)->wstr) return 0;
#endif
    return oph_has_room(&oph_spares->texts[length]) && (oph_keep_spare(&oph_spares->texts[length], text), 1);
}

#define OPH_DEFINE_FREE(kind) \
    static OPH_NOINLINE void oph_free_##kind(PyObject *object) \
    { \
        int is_done = oph_spares->depth++ < OPH_DEEPEST_FREE && oph_recycle_##kind(object); \
        oph_spares->depth--; \
        if (!is_done) _Py_Dealloc(object); \
    }
OPH_DEFINE_FREE(instance)
OPH_DEFINE_FREE(tuple)
OPH_DEFINE_FREE(list)
OPH_DEFINE_FREE(set)

static OPH_NOINLINE void oph_free_rarer(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    PyMethodObject *method = (PyMethodObject *)object;
    if (type == oph_generator_type) type->tp_dealloc(object);
    else if (type == &PyMethod_Type && !method->im_weakreflist) oph_free_holder(object, &oph_spares->methods, method->im_func, method->im_self);
    else if (type == &PyListIter_Type || type == &PyTupleIter_Type)
        oph_free_holder(object, &oph_spares->iterators, ((oph_sequence_iterator *)object)->sequence, NULL);
    else if (type == &PyCell_Type) oph_free_holder(object, &oph_spares->cells, PyCell_GET(object), NULL);
    else if (type == &PyDictIterKey_Type || type == &PyDictIterValue_Type)
        oph_free_holder(object, &oph_spares->dict_iterators, ((oph_dict_iterator *)object)->dict, NULL);
    else if (type == &PyDictIterItem_Type && oph_has_blank_pair(object))
        oph_free_holder(object, &oph_spares->item_iterators, ((oph_dict_iterator *)object)->dict, NULL);
    else if (type == &PyDictItems_Type || type == &PyDictKeys_Type || type == &PyDictValues_Type)
        oph_free_holder(object, &oph_spares->views, ((oph_dict_view *)object)->dict, NULL);
    else if (type == &PySet_Type) oph_free_set(object);
    else _Py_Dealloc(object);
}

void oph_free(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    if (!PyType_IS_GC(type)) {
        if (type == &PyUnicode_Type ? oph_recycle_text(object) : oph_keep_number(object)) return;
        if (type == &PyLong_Type && !oph_allocator_is_watched()) PyObject_Free(object);
        else _Py_Dealloc(object);
    } else if (type->tp_flags & Py_TPFLAGS_HEAPTYPE) oph_free_instance(object);
    else if (type == &PyTuple_Type) oph_free_tuple(object);
    else if (type == &PyList_Type) oph_free_list(object);
    else if (type != &PyDict_Type) oph_free_rarer(object);
    else if (!oph_recycle_dict(object)) _Py_Dealloc(object);
}
#else
void oph_free(PyObject *object) { _Py_Dealloc(object); }
#endif
