/* Learning about classes for fast bodies, and reusing the memory of their instances. */

#if OPH_FAST

static void oph_fill_field_way(PyTypeObject *type, void *site, uint32_t mask, const oph_site *known, int layout)
{
    static const uint8_t kinds[] = {OPH_IN_VALUES, OPH_IN_SLOT, OPH_IN_TUPLE};
    uint64_t offset = layout == OPH_SLOTS_LAYOUT ? known->index : known->index * sizeof(PyObject *);
    if (known->kind == kinds[layout]) ((oph_field_way *)site)[type->tp_version_tag & mask] = offset << 32 | (known->version + 1);
}

PyObject *oph_learn_field(PyObject *object, void *site, uint32_t mask, PyObject *const *name, int layout)
{
    const oph_site *known = oph_know_attribute(Py_TYPE(object), *name);
    oph_fill_field_way(Py_TYPE(object), site, mask, known, layout);
    return oph_plain_attribute(object, known);
}

PyObject **oph_make_field(PyObject *object, void *site, uint32_t mask, PyObject *const *name, int layout)
{
    PyObject **place = oph_cached_place(object, site, mask, layout), *dict;
    if (!place) {
        if (Py_TYPE(object)->tp_setattro != PyObject_GenericSetAttr) return NULL;
        const oph_site *known = oph_know_attribute(Py_TYPE(object), *name);
        if (known->kind != OPH_IN_SLOT && known->kind != OPH_IN_VALUES) return NULL;
        oph_fill_field_way(Py_TYPE(object), site, mask, known, layout);
        layout = known->kind == OPH_IN_SLOT ? OPH_SLOTS_LAYOUT : OPH_VALUES_LAYOUT;
        if (layout == OPH_SLOTS_LAYOUT) place = (PyObject **)((char *)object + known->index);
        else if (oph_has_values(object)) place = &oph_values(object)[known->index];
        else {
            /* The instance has a dict of its own, which must be one that the collector already tracks. */
            if (!(dict = oph_instance_dict(object)) || !oph_is_unwatched_dict(dict)) return NULL;
            place = PyObject_GC_IsTracked(dict) ? oph_dict_find(dict, oph_object_word(*name)) : NULL;
            return place && *place ? place : NULL;
        }
    }
    if (*place) return place;
    if (layout == OPH_VALUES_LAYOUT && !oph_values_are_private(object)) return NULL;
    if (layout == OPH_VALUES_LAYOUT) oph_note_new_value(oph_values(object), (size_t)(place - oph_values(object)));
    *place = Py_NewRef(Py_None);
    return place;
}

PyObject *oph_learn_class_value(PyObject *class, oph_method_way *way, PyObject *name)
{
    const oph_site *known = oph_know_attribute(Py_TYPE(class), name);
    PyObject *found = known->kind == OPH_OF_CLASS ? oph_find_in_class((PyTypeObject *)class, name) : NULL;
    if (!found || Py_TYPE(found)->tp_descr_get) return NULL;
    uint64_t version = ((PyTypeObject *)class)->tp_version_tag;
    /* A way keeps its first value, since the C compiler may pair an old read of the key with a new one of that. */
    if (version && (!way->key || way->function == found)) *way = (oph_method_way){.key = version << 32 | (known->version + 1), .function = found};
    return found;
}

/* What the class has under the name, if the instance does not hide it. `*key` is set if a way can say so. */
static PyObject *oph_visible_member(PyObject *object, PyTypeObject *type, PyObject *name, uint64_t *key)
{
    const oph_site *known = oph_know_attribute(type, name);
    int unsure = 0;
    *key = 0;
    if (!oph_is_on_instance(known) || (object && (oph_own_attribute(object, known, &unsure) || unsure))) return NULL;
    if (!object || known->kind == OPH_IN_CLASS) *key = known->version + 1;
    else if (known->kind == OPH_BESIDE_VALUES) *key = (uint64_t)(known->index + 1) << 32 | (known->version + 1);
    return known->found;
}

static int oph_pin(oph_module *module, PyObject *object);

/* Prepares and pins a function, unless it is a nested one, of which there may be any number. Nothing is
   collected meanwhile, so that the caller's borrowed references stay good. */
static int oph_is_ready(PyObject *object)
{
    oph_function *function = (oph_function *)object;
    if (function->is_pinned || function->spec->code_flags & CO_NESTED) return function->is_pinned;
    int was_collecting = PyGC_Disable();
    function->is_pinned = oph_prepare(function->spec) == 0 && oph_pin(function->module, object);
    if (!function->is_pinned) PyErr_Clear();
    if (was_collecting) PyGC_Enable();
    return function->is_pinned;
}

oph_method_way *oph_learn_method(PyObject *object, oph_method_way *way, PyObject *name, int count)
{
    uint64_t key;
    PyObject *found = oph_visible_member(object, Py_TYPE(object), name, &key);
    oph_native entry = oph_boxing_entries[count];
    if (!found) return NULL;
    if (Py_IS_TYPE(found, &PyMethodDescr_Type)) {
        /* A builtin class keeps its methods for good. */
        if (!(PyDescr_TYPE(found)->tp_flags & Py_TPFLAGS_IMMUTABLETYPE) || !PyObject_TypeCheck(object, PyDescr_TYPE(found))) return NULL;
        if (count <= OPH_MOST_BUILTIN_WORDS) entry = oph_builtin_entries[count - 1];
    }
    else if (oph_is_function(found) && oph_is_ready(found)) {
        oph_spec *spec = ((oph_function *)found)->spec;
        if (spec->native_arity == count + 1 && spec->positional == count) entry = spec->native;
    }
    else return NULL;
    *way = (oph_method_way){.key = key, .function = found, .detail = (void *)entry};
    return way;
}

static int oph_is_made_from(PyObject *found, oph_spec *spec, oph_module *module)
{
    return found && oph_is_function(found) && ((oph_function *)found)->spec == spec && ((oph_function *)found)->module == module &&
           oph_is_ready(found);
}

PyObject *oph_learn_expected(PyObject *object, PyTypeObject *type, oph_method_way *way, PyObject *name, oph_spec *spec,
                             oph_module *module, int is_property)
{
    uint64_t key;
    PyObject *found = oph_visible_member(object, type, name, &key);
    if (is_property) {
        /* A getter that fails must be followed by `__getattr__`. */
        int is_plain = found && Py_IS_TYPE(found, &PyProperty_Type) && type->tp_getattro == PyObject_GenericGetAttr;
        found = is_plain ? oph_property_getter(found) : NULL;
    }
    if (!oph_is_made_from(found, spec, module)) return NULL;
    if (key) *way = (oph_method_way){.key = key, .function = found, .detail = module};
    return found;
}

PyObject *oph_learn_super(PyObject *object, oph_method_way *way, PyObject *name, PyObject *start, oph_spec *spec, oph_module *module)
{
    PyTypeObject *type = Py_TYPE(object);
    uint32_t version = oph_know_attribute(type, name)->version;
    PyObject *found = start && !PyType_Check(object) ? oph_find_in_super(type, start, name) : NULL;
    if (!oph_is_made_from(found, spec, module)) return NULL;
    if (version) *way = (oph_method_way){.key = version + 1, .function = found, .detail = start};
    return found;
}

/* ---- Plain instances: those of a class that adds to `object` nothing but fields. ---- */

static int oph_is_plain_type(PyTypeObject *type)
{
    if (type->tp_finalize || type->tp_del || type->tp_itemsize || type->tp_alloc != PyType_GenericAlloc || !PyType_IS_GC(type)) return 0;
    destructor of_classes = type->tp_dealloc;
    while (type->tp_flags & Py_TPFLAGS_HEAPTYPE && type->tp_dealloc == of_classes && !(type->tp_flags & Py_TPFLAGS_IMMUTABLETYPE))
        type = type->tp_base;
    /* From 3.12 `Generic` is written in C, and adds nothing. */
    return type == &PyBaseObject_Type || strcmp(type->tp_name, "typing.Generic") == 0;
}

static int oph_is_plain_instance(PyObject *object)
{
    return Py_TYPE(object)->tp_flags & Py_TPFLAGS_HEAPTYPE && oph_is_plain_type(Py_TYPE(object)) && !oph_weak_references(object);
}

#ifdef Py_REF_DEBUG
#define OPH_POOL_SIZE 0
#else
#define OPH_POOL_SIZE 256
#endif

/* Dead instances of one class, emptied and untracked. They do not keep the class alive; a version is never reused. */
typedef struct {
    uint32_t version;
    int count, slot_count;
    PyObject *first;
} oph_pool;

static oph_pool oph_pools[32];
#define oph_pool_of(type) (&oph_pools[(type)->tp_version_tag % 32])

static void oph_open_pool(PyTypeObject *type, int has_slots)
{
    oph_pool *pool = oph_pool_of(type);
    int slot_count = 0;
    for (PyTypeObject *base = type; base->tp_flags & Py_TPFLAGS_HEAPTYPE; base = base->tp_base) slot_count += (int)Py_SIZE(base);
    /* The slots must be all that follows the header, or there must be none. */
    int is_simple = has_slots ? !oph_instances_have_dict(type) && type->tp_basicsize == (Py_ssize_t)(sizeof(PyObject) + slot_count * sizeof(PyObject *))
                              : slot_count == 0;
    if (OPH_POOL_SIZE && is_simple && pool->count == 0) *pool = (oph_pool){type->tp_version_tag, 0, slot_count, NULL};
}

/* Returns 1 if `site` now describes the class, 0 if it may later, and -1 if this version never will. */
static int oph_describe_fields(oph_class_site *site, PyObject *names, char manner)
{
    static PyObject *init_name;
    PyTypeObject *type = site->type;
    if (type->tp_getattro != PyObject_GenericGetAttr) return -1;
    if (manner == 't') {
        site->has_slots = 1;
        site->tuple_size = (int)PyList_GET_SIZE(names);
        for (int i = 0; i < site->tuple_size; i++) {
            PyObject *getter = oph_find_in_class(type, PyList_GET_ITEM(names, i));
            if (!getter || oph_tuple_field_index(getter) != i) return -1;
            site->places[i] = (uint16_t)(offsetof(PyTupleObject, ob_item) + i * sizeof(PyObject *));
        }
        return (site->initialiser = oph_named_tuple_maker(type, names)) ? 1 : -1;
    }
    if (!oph_intern(&init_name, "__init__")) return 0;
    site->initialiser = oph_find_in_class(type, init_name);
    if (!oph_is_plain_type(type) || !oph_is_called_plainly(type) || (manner != 'f' && type->tp_setattro != PyObject_GenericSetAttr) ||
        (manner != 'p' && !oph_sets_fields_only(site->initialiser, names, manner == 'f')))
        return -1;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(names); i++) {
        int is_slot = oph_locate_field(type, PyList_GET_ITEM(names, i), &site->places[i]);
        /* A field joins the shared keys when it is first set. */
        if (is_slot < 0) return oph_shared_keys(type) && oph_shared_key_count(type) < PyList_GET_SIZE(names) ? 0 : -1;
        if (i > 0 && is_slot != site->has_slots) return -1;
        site->has_slots = is_slot;
    }
    return 1;
}

/* `fields` is `plain:`, `dataclass:`, `frozen:` or `tuple:`, the name of the class, and those of the fields. */
static int oph_describe_class(oph_class_site *site, PyTypeObject *type, const char *fields)
{
    oph_class_site described = {.type = type, .fields = fields};
    PyObject *text = PyUnicode_FromString(strchr(fields, ' ') + 1), *names = text ? PyUnicode_Split(text, NULL, -1) : NULL;
    for (Py_ssize_t i = 0; names && i < PyList_GET_SIZE(names); i++) PyUnicode_InternInPlace(oph_list_place(names, i));
    int outcome = names ? oph_describe_fields(&described, names, *fields) : 0;
    Py_XDECREF(text);
    Py_XDECREF(names);
    described.version = type->tp_version_tag;
    if (outcome != 1 || !described.version) return outcome;
    *site = described;
    if (!described.tuple_size) oph_open_pool(type, described.has_slots);
    return 1;
}

void oph_learn_class(oph_class_site *site, PyObject *class, const char *fields)
{
    PyTypeObject *type = (PyTypeObject *)class;
    if (!PyType_Check(class) || (site->refuted && site->refuted == type->tp_version_tag)) return;
    /* The caller's borrowed references must outlast the allocations. */
    int was_collecting = PyGC_Disable();
    if (oph_describe_class(site, type, fields) < 0) site->refuted = type->tp_version_tag;
    if (was_collecting) PyGC_Enable();
}

PyObject *oph_new_instance(oph_class_site *site, PyObject *class)
{
    PyTypeObject *type = (PyTypeObject *)class;
    oph_pool *pool = oph_pool_of(type);
    PyObject *object;
    /* Another execution of the module may have used the site since the guard. */
    if (oph_unlikely(site->type != type)) oph_learn_class(site, class, site->fields);
    if (oph_unlikely(site->type != type)) return PyErr_NoMemory();
    if (site->tuple_size) return oph_blank_named_tuple(type, site->tuple_size);
    if (pool->count && pool->version == type->tp_version_tag) {
        object = pool->first;
        pool->first = (PyObject *)oph_type(object);
        pool->count--;
        oph_type(object) = (PyTypeObject *)Py_NewRef(class);
        object->ob_refcnt = 1;
        PyObject_GC_Track(object);
        return object;
    }
    return OPH_PYTHON(13) ? PyType_GenericAlloc(type, 0) : oph_blank_instance(type);
}

/* Empties an instance into its class's pool. Returns 0, with nothing done, if it needs a proper end. */
OPH_INLINE int oph_recycle(PyObject *object, oph_pool *pool)
{
    enum { DEEPEST = 40 };
    static int depth;
    PyTypeObject *type = Py_TYPE(object);
    uint32_t version = pool->version;
    int count = pool->slot_count;
    PyObject **fields = (PyObject **)(object + 1);
    if (pool->count >= OPH_POOL_SIZE || depth >= DEEPEST || oph_weak_references(object) || oph_was_finalized(object)) return 0;
    if (!count) {
        if (!oph_has_values(object) || !oph_values_are_private(object)) return 0;
        fields = oph_values(object);
        count = (int)oph_shared_key_count(type);
        oph_forget_values(fields);
    }
    PyObject_GC_UnTrack(object);
    depth++;
    for (int i = 0; i < count; i++) oph_let_go_if_any(oph_exchange(&fields[i], NULL));
    depth--;
    /* A finalizer of a field may have given the pool to another class. */
    if (oph_unlikely(pool->version != version)) return _Py_Dealloc(object), 1;
    oph_type(object) = (PyTypeObject *)pool->first;
    pool->first = object;
    pool->count++;
    Py_DECREF(type);
    return 1;
}

void oph_free(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    oph_pool *pool = oph_pool_of(type);
    if (oph_keep_number(object)) return;
    if (pool->version != type->tp_version_tag || !pool->version || !oph_recycle(object, pool)) _Py_Dealloc(object);
}

#endif
