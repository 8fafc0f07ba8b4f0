/* Learning about classes for fast bodies, and reusing the memory of their instances. */

#if OPH_FAST

static void oph_fill_field_way(PyTypeObject *type, void *site, uint32_t mask, const oph_site *known)
{
    uint64_t offset = known->kind == OPH_IN_SLOT ? known->index : OPH_VALUES_OFFSET + known->index * sizeof(PyObject *);
    if (known->kind == OPH_IN_SLOT || known->kind == OPH_IN_VALUES)
        ((oph_field_way *)site)[type->tp_version_tag & mask] = offset << 33 | (uint64_t)(known->kind == OPH_IN_SLOT) << 32 | (known->version + 1);
}

#define oph_is_on_instance(known) ((known)->kind >= OPH_IN_VALUES && (known)->kind <= OPH_IN_CLASS)

PyObject *oph_learn_field(PyObject *object, void *site, uint32_t mask, PyObject *name)
{
    const oph_site *known = oph_know_attribute(Py_TYPE(object), name);
    int unsure = 0;
    oph_fill_field_way(Py_TYPE(object), site, mask, known);
    if (known->kind == OPH_IN_SLOT) return *(PyObject **)((char *)object + known->index);
    if (!oph_is_on_instance(known) || (known->found && Py_TYPE(known->found)->tp_descr_get)) return NULL;
    PyObject *own = oph_own_attribute(object, known, &unsure);
    return unsure ? NULL : own ? own : known->found;
}

PyObject **oph_make_field(PyObject *object, void *site, uint32_t mask, PyObject *name)
{
    PyObject **place = oph_cached_place(object, site, mask), *dict;
    int is_slot = ((oph_field_way *)site)[oph_version(object) & mask] >> 32 & 1;
    if (!place) {
        if (Py_TYPE(object)->tp_setattro != PyObject_GenericSetAttr) return NULL;
        const oph_site *known = oph_know_attribute(Py_TYPE(object), name);
        oph_fill_field_way(Py_TYPE(object), site, mask, known);
        is_slot = known->kind == OPH_IN_SLOT;
        if (!(place = oph_cached_place(object, site, mask))) {
            /* The instance has a dict of its own, which must be one that the collector already tracks. */
            if (known->kind != OPH_IN_VALUES || !(dict = oph_instance_dict(object)) || !oph_is_unwatched_dict(dict)) return NULL;
            place = PyObject_GC_IsTracked(dict) ? oph_dict_find(dict, oph_object_word(name)) : NULL;
            return place && *place ? place : NULL;
        }
    }
    if (*place) return place;
    if (!is_slot && !oph_values_are_private(object)) return NULL;
    if (!is_slot) oph_note_new_value(oph_values(object), (size_t)(place - oph_values(object)));
    *place = Py_NewRef(Py_None);
    return place;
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

/* Prepares a function without collecting, so that the caller's borrowed references stay good. */
static int oph_is_ready(PyObject *function)
{
    oph_spec *spec = ((oph_function *)function)->spec;
    if (spec->code) return 1;
    int was_collecting = PyGC_Disable();
    if (oph_prepare(spec) < 0) PyErr_Clear();
    if (was_collecting) PyGC_Enable();
    return spec->code != NULL;
}

oph_method_way *oph_learn_method(PyObject *object, oph_method_way *way, PyObject *name, int count)
{
    uint64_t key;
    PyObject *found = oph_visible_member(object, Py_TYPE(object), name, &key);
    if (!found || !(Py_TYPE(found)->tp_flags & Py_TPFLAGS_METHOD_DESCRIPTOR) || (oph_is_function(found) && !oph_is_ready(found))) return NULL;
    oph_spec *spec = oph_is_function(found) ? ((oph_function *)found)->spec : NULL;
    int is_native = spec && spec->native_arity == count + 1 && spec->positional == count;
    *way = (oph_method_way){key, found, (void *)(is_native ? spec->native : oph_boxing_entries[count])};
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
    if (key) *way = (oph_method_way){key, found, module};
    return found;
}

PyObject *oph_learn_super(PyObject *object, oph_method_way *way, PyObject *name, PyObject *start, oph_spec *spec, oph_module *module)
{
    PyTypeObject *type = Py_TYPE(object);
    uint32_t version = oph_know_attribute(type, name)->version;
    PyObject *found = start && !PyType_Check(object) ? oph_find_in_super(type, start, name) : NULL;
    if (!oph_is_made_from(found, spec, module)) return NULL;
    if (version) *way = (oph_method_way){version + 1, found, start};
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

/* Whether `__init__` is the one that `dataclass` writes when it has nothing to do but set these fields. */
static int oph_sets_fields_only(PyObject *function, PyObject *names, int is_frozen)
{
    if (!function || !PyFunction_Check(function)) return 0;
    PyCodeObject *code = (PyCodeObject *)PyFunction_GET_CODE(function);
    Py_ssize_t count = PyList_GET_SIZE(names), used = PyTuple_GET_SIZE(code->co_names);
    if (PyUnicode_CompareWithASCIIString(code->co_filename, "<string>") != 0 || code->co_argcount != count + 1 ||
        code->co_nlocalsplus != count + 1 + is_frozen || code->co_nfreevars != is_frozen || used != (is_frozen ? 1 : count))
        return 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *name = PyList_GET_ITEM(names, i);
        if (PyUnicode_Compare(oph_local_name(code, (int)i + 1), name) != 0) return 0;
        if (!is_frozen && PyUnicode_Compare(PyTuple_GET_ITEM(code->co_names, i), name) != 0) return 0;
    }
    return 1;
}

/* `fields` is `plain:`, `dataclass:` or `frozen:`, the name of the class, and those of the fields.
   Returns 1 if the site now describes the class, 0 if it may later, and -1 if this version never will. */
static int oph_describe_class(oph_class_site *site, PyTypeObject *type, const char *fields)
{
    static PyObject *init_name;
    oph_class_site described = {.type = type, .fields = fields};
    PyObject *text = PyUnicode_FromString(strchr(fields, ' ') + 1), *names = text ? PyUnicode_Split(text, NULL, -1) : NULL;
    int outcome = names && oph_intern(&init_name, "__init__");
    if (outcome) {
        described.initialiser = oph_find_in_class(type, init_name);
        if (!oph_is_plain_type(type) || !oph_is_called_plainly(type) || type->tp_getattro != PyObject_GenericGetAttr ||
            (*fields != 'f' && type->tp_setattro != PyObject_GenericSetAttr) ||
            (*fields != 'p' && !oph_sets_fields_only(described.initialiser, names, *fields == 'f')))
            outcome = -1;
    }
    for (Py_ssize_t i = 0; outcome == 1 && i < PyList_GET_SIZE(names); i++) {
        oph_site known = {.name = PyList_GET_ITEM(names, i)};
        PyObject_Hash(known.name);
        oph_learn_attribute(type, &known);
        /* A default that a mutable class made leaves the kind open, but the index is known. */
        int is_value = known.kind == OPH_IN_VALUES || (known.kind == OPH_BESIDE_DICT && oph_shared_keys(type));
        if (i == 0) described.has_slots = known.kind == OPH_IN_SLOT;
        if (described.has_slots ? known.kind != OPH_IN_SLOT : !is_value) outcome = known.kind == OPH_BESIDE_VALUES ? 0 : -1;
        described.places[i] = known.index;
    }
    Py_XDECREF(text);
    Py_XDECREF(names);
    described.version = type->tp_version_tag;
    if (outcome == 1 && described.version) *site = described, oph_open_pool(type, described.has_slots);
    return outcome;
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
