/* Learning about classes for fast bodies. */

#if OPH_BODIES

/* The version under which to file what has been learnt of a class since it had the version `before`; 0 for none. */
#define oph_version_since(type, before) (OPH_THREADED && (type)->tp_version_tag != (before) ? 0 : OPH_THREADED ? (before) : (type)->tp_version_tag)

static void oph_fill_field_cache(PyTypeObject *type, void *site, uint32_t mask, const oph_site *known, int layout)
{
    static const uint8_t kinds[] = {OPH_IN_VALUES, OPH_IN_SLOT, OPH_IN_TUPLE};
    uint64_t offset = layout == OPH_SLOTS_LAYOUT ? known->index : known->index * sizeof(PyObject *);
    if (known->kind == kinds[layout]) ((oph_field_cache *)site)[type->tp_version_tag & mask] = offset << 32 | known->version;
}

static OPH_HOT PyObject *oph_read_field_slowly(PyObject *object, void *site, uint32_t mask, PyObject *name, int layout)
{
    oph_site *known = oph_know_attribute(Py_TYPE(object), name);
    if (site) oph_fill_field_cache(Py_TYPE(object), site, mask, known, layout);
    return oph_plain_attribute(object, known);
}

OPH_HOT PyObject *oph_read_field(PyObject *object, void *site, uint32_t mask, PyObject *name, int layout)
{
    const oph_site *known = oph_known_entry(Py_TYPE(object), name);
    PyObject *value = known->name == name && known->version == oph_version(object) ? oph_hinted_attribute(object, known) : NULL;
    return value ? value : oph_read_field_slowly(object, site, mask, name, layout);
}

PyObject *oph_learn_field(PyObject *object, void *site, uint32_t mask, PyObject *const *name, int layout)
{
    return oph_read_field(object, site, mask, *name, layout);
}

#if OPH_FAST
/* Gets a field ready for a store. One that is not set is given the value None. */
OPH_INLINE PyObject **oph_prepare_field(PyObject *object, PyObject **place, int layout)
{
    if (oph_may_show_in_untracked_dict(object, layout)) PyObject_GC_Track(oph_instance_dict(object));
    if (*place) return place;
    if (layout == OPH_VALUES_LAYOUT && !oph_values_are_private(object)) return NULL;
    if (layout == OPH_VALUES_LAYOUT) oph_note_new_value(oph_values(object), (size_t)(place - oph_values(object)));
    *place = Py_NewRef(Py_None);
    return place;
}

static OPH_NOINLINE PyObject **oph_make_field_slowly(PyObject *object, void *site, uint32_t mask, PyObject *const *name, int layout)
{
    PyObject **place = site ? oph_cached_place(object, site, mask, layout) : NULL, *dict;
    if (!place) {
        if (Py_TYPE(object)->tp_setattro != PyObject_GenericSetAttr) return NULL;
        oph_site *known = oph_know_attribute(Py_TYPE(object), *name);
        if (site) oph_fill_field_cache(Py_TYPE(object), site, mask, known, layout);
        layout = known->kind == OPH_IN_SLOT ? OPH_SLOTS_LAYOUT : OPH_VALUES_LAYOUT;
        if (layout == OPH_SLOTS_LAYOUT) place = (PyObject **)((char *)object + known->index);
        else if (known->kind == OPH_IN_VALUES && oph_has_values(object)) place = &oph_values(object)[known->index];
        else if ((place = oph_trailing_place_to_store(object, known))) return oph_filled_slot(place);
        else {
            /* The instance has a dict of its own, which must be one that the collector already tracks. */
            if (!(dict = oph_dict_for_stores(object, known)) || !oph_is_unwatched_dict(dict)) return NULL;
            place = oph_is_tracked(dict) ? oph_dict_find(dict, oph_object_word(*name)) : NULL;
            return place && *place ? place : NULL;
        }
    }
    return oph_prepare_field(object, place, layout);
}

/* `site` may be null. */
PyObject **oph_make_field(PyObject *object, void *site, uint32_t mask, PyObject *const *name, int layout)
{
    const oph_site *known = oph_known_entry(Py_TYPE(object), *name);
    if (known->kind != OPH_IN_SLOT || known->name != *name || known->version != oph_version(object) ||
        Py_TYPE(object)->tp_setattro != PyObject_GenericSetAttr || (site && layout == OPH_SLOTS_LAYOUT))
        return oph_make_field_slowly(object, site, mask, name, layout);
    return oph_filled_slot((PyObject **)((char *)object + known->index));
}
#endif

/* ---- Fields at known places ---- */

PyObject *oph_no_fields[OPH_MOST_PLACED_FIELDS];

static int oph_has_fields_in_place(PyTypeObject *type, PyObject *names, int layout, int is_stored)
{
    static const uint8_t kinds[] = {OPH_IN_VALUES, OPH_IN_SLOT, OPH_IN_TUPLE};
    for (Py_ssize_t i = 0; i < oph_size(names); i++) {
        if (oph_tuple_item(names, i) == Py_None) continue;
        const oph_site *known = oph_know_attribute(type, oph_tuple_item(names, i));
        size_t index = layout == OPH_SLOTS_LAYOUT ? sizeof(PyObject) + (size_t)i * sizeof(PyObject *) : (size_t)i;
        if (known->kind != kinds[layout] || known->index != index) return 0;
    }
    return !is_stored || type->tp_setattro == PyObject_GenericSetAttr;
}

/* A second level behind the sites, for classes that share a cache. */
typedef struct {
    PyObject *names;
    uint32_t version;
    uint8_t manner, is_in_place;
} oph_known_layout;

#define OPH_KNOWN_LAYOUTS (OPH_THREADED ? 128 : 1024)
static OPH_PER_THREAD oph_known_layout oph_known_layouts[OPH_KNOWN_LAYOUTS];

static OPH_NOINLINE void oph_learn_layout(oph_known_layout *known, PyTypeObject *type, PyObject *names, int layout, int is_stored)
{
    uint32_t before = type->tp_version_tag;
    int is_in_place = oph_has_fields_in_place(type, names, layout, is_stored);
    uint32_t version = oph_version_since(type, before);
    *known = (oph_known_layout){version ? names : NULL, version, (uint8_t)(2 * layout + is_stored), version && is_in_place};
}

static OPH_HOT void *oph_recall_fields(PyObject *object, oph_field_cache *cache, PyObject *const *names, int layout, int is_stored)
{
    static OPH_PER_THREAD unsigned char misses;
    PyTypeObject *type = Py_TYPE(object);
    oph_known_layout *known = &oph_known_layouts[(type->tp_version_tag * 37 + ((uintptr_t)*names >> 4)) % OPH_KNOWN_LAYOUTS];
    if (known->names != *names || known->version != type->tp_version_tag || known->manner != 2 * layout + is_stored)
        oph_learn_layout(known, type, *names, layout, is_stored);
    if (!known->is_in_place) return oph_no_fields;
    /* Classes that share a cache do not turn each other out at every call. */
    if (*cache == OPH_EMPTY_CACHE || ++misses == 0) *cache = known->version;
    return oph_has_fields(known->version, object, names, layout) ? oph_fields_in(object, layout) : oph_no_fields;
}

void *oph_learn_fields(PyObject *object, oph_field_cache *cache, PyObject *const *names, int layout, int is_stored)
{
    return oph_recall_fields(object, cache, names, layout, is_stored);
}

PyObject *oph_find_field(PyObject *object, PyObject *const *names, int index)
{
    return oph_read_field(object, NULL, 0, oph_tuple_item(*names, index), 0);
}

#if OPH_FAST
/* The object may not have the layout, and `fields` may be another extension's oph_no_fields, which lies in no object. */
#define oph_is_fields_of(object, fields, layout) \
    (((layout) != OPH_VALUES_LAYOUT || OPH_PYTHON(13) || oph_shared_keys(Py_TYPE(object))) && (fields) == oph_fields_in(object, layout))

PyObject **oph_add_field(PyObject *object, PyObject **fields, PyObject *const *names, int index, int layout)
{
    if (oph_is_fields_of(object, fields, layout)) return oph_prepare_field(object, fields + index, layout);
    return oph_make_field(object, NULL, 0, &oph_tuple_item(*names, index), layout);
}
#endif

/* ---- Methods and values of classes ---- */

/* What the class has under the name, if the instance does not hide it. `*key` is set if a cache of that kind can say so. */
static PyObject *oph_visible_member(PyObject *object, PyTypeObject *type, PyObject *name, int hiding, uint64_t *key)
{
    oph_site *known = oph_know_attribute(type, name);
    int unsure = 0;
    *key = OPH_EMPTY_CACHE;
    if (!oph_is_on_instance(known) || (object && (oph_own_attribute(object, known, &unsure) || unsure))) return NULL;
    if (!object || (known->kind == OPH_IN_CLASS && hiding != OPH_VALUES_MAY_HIDE)) *key = (uint64_t)OPH_NOT_SHARED << 32 | known->version;
    else if (known->kind == OPH_BESIDE_VALUES && hiding != OPH_NOTHING_HIDES) *key = (uint64_t)known->index << 32 | known->version;
#if OPH_FAST
    else if (known->kind == OPH_BESIDE_DICT && hiding == OPH_EITHER_MAY_HIDE && oph_has_late_dict(type)) *key = (uint64_t)OPH_WITHOUT_DICT << 32 | known->version;
    else if (known->kind == OPH_BESIDE_DICT && hiding == OPH_EITHER_MAY_HIDE && oph_trailing_keys(type) && oph_find_text(oph_trailing_keys(type), name) < 0)
        *key = (OPH_BESIDE_TRAILING_VALUES + (uint64_t)oph_shared_key_count(type)) << 32 | known->version;
#endif
    return known->found;
}

static int oph_pin(oph_module *module, PyObject *object);

#if OPH_FAST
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

/* The same for a function of a module that is not compiled, which is kept for good. Only so many are. */
static int oph_pin_interpreted(PyObject *function)
{
    static PyObject *pinned;
    if (((PyCodeObject *)PyFunction_GET_CODE(function))->co_flags & CO_NESTED) return 0;
    int was_collecting = PyGC_Disable();
    int is_pinned = (pinned || (pinned = PySet_New(NULL))) && (PySet_GET_SIZE(pinned) < 4096 ? PySet_Add(pinned, function) == 0 : PySet_Contains(pinned, function) > 0);
    if (!is_pinned) PyErr_Clear();
    if (was_collecting) PyGC_Enable();
    return is_pinned;
}
#else
static int oph_is_ready(PyObject *object);
static int oph_pin_interpreted(PyObject *function);
#endif

static OPH_NOINLINE oph_method_cache *oph_learn_method_anew(PyObject *object, oph_method_cache *cache, PyObject *name, int count, int hiding)
{
    uint64_t key;
    PyObject *found = oph_visible_member(object, Py_TYPE(object), name, hiding, &key);
    oph_native entry = oph_boxing_entries[count];
    oph_spec *spec = NULL;
    if (!found) return NULL;
    if (Py_IS_TYPE(found, &PyMethodDescr_Type)) {
        /* A builtin class keeps its methods for good. */
        if (!(PyDescr_TYPE(found)->tp_flags & Py_TPFLAGS_IMMUTABLETYPE) || !PyObject_TypeCheck(object, PyDescr_TYPE(found))) return NULL;
        oph_notice_builtin_class(PyDescr_TYPE(found));
        if (count <= OPH_MOST_BUILTIN_WORDS && !oph_shortcut_of_method(((PyMethodDescrObject *)found)->d_method))
            entry = oph_builtin_entries[count - 1];
    }
    else if (oph_is_function(found) && oph_is_ready(found)) {
        spec = ((oph_function *)found)->spec;
        if (spec->positional == count && oph_parameter_count(spec) == count)
            entry = spec->native_arity ? spec->native : oph_direct_entries[count];
    }
    else if (!PyFunction_Check(found) || !oph_pin_interpreted(found)) return NULL;
    uintptr_t identity = spec && spec->digest ? (uintptr_t)spec->digest : (uintptr_t)spec;
    int has_layout = spec && spec->owner_fields && hiding == OPH_VALUES_MAY_HIDE && key != OPH_EMPTY_CACHE && oph_has_values(object) &&
                     oph_has_fields_in_place(Py_TYPE(object), spec->owner_fields, OPH_VALUES_LAYOUT, 1);
    *cache = (oph_method_cache){.key = key, .function = found, .detail = (void *)entry, .spec = identity + (uintptr_t)has_layout};
    oph_remember_member(oph_method_question(count, hiding), object, name, *cache);
    return cache;
}

/* This and its like are apart from the functions that sites call, as those are cold and so compiled for size. */
static OPH_HOT oph_method_cache *oph_recall_method(PyObject *object, oph_method_cache *cache, PyObject *name, int count, int hiding)
{
    oph_method_cache *recalled = oph_recall_member(cache, oph_method_question(count, hiding), object, name);
    return recalled ? recalled : oph_learn_method_anew(object, cache, name, count, hiding);
}

oph_method_cache *oph_learn_method(PyObject *object, oph_method_cache *cache, PyObject *name, int count, int hiding)
{
    return oph_recall_method(object, cache, name, count, hiding);
}

static int oph_is_made_from(PyObject *found, oph_spec *spec)
{
    return found && oph_is_function(found) && oph_is_spec(((oph_function *)found)->spec, spec) && oph_is_ready(found);
}

/* The function inside a member of a class; null if the member is not wrapped like that. */
static PyObject *oph_unwrap(PyObject *member, PyTypeObject *type, int wrapper)
{
    if (!member || wrapper == OPH_BARE) return member;
    if (wrapper >= OPH_STATIC_METHOD)
        return Py_IS_TYPE(member, wrapper == OPH_STATIC_METHOD ? &PyStaticMethod_Type : &PyClassMethod_Type) ? oph_wrapped_function(member) : NULL;
    if (!Py_IS_TYPE(member, &PyProperty_Type)) return NULL;
    if (wrapper == OPH_SETTER) return type->tp_setattro == PyObject_GenericSetAttr ? oph_property_setter(member) : NULL;
    /* A getter that fails must be followed by `__getattr__`. */
    return type->tp_getattro == PyObject_GenericGetAttr ? oph_property_getter(member) : NULL;
}

/* With no spec it wants a plain value. */
PyObject *oph_learn_class_value(PyObject *class, oph_method_cache *cache, PyObject *name, oph_spec *spec, int wrapper)
{
    oph_site known = *oph_know_attribute(Py_TYPE(class), name);
    uint32_t before = ((PyTypeObject *)class)->tp_version_tag;
    PyObject *found = known.kind == OPH_OF_CLASS ? oph_unwrap(oph_find_in_class((PyTypeObject *)class, name), NULL, wrapper) : NULL;
    if (!found || (spec ? !oph_is_made_from(found, spec) : Py_TYPE(found)->tp_descr_get != NULL)) return NULL;
    uint64_t version = oph_version_since((PyTypeObject *)class, before);
    /* A cache keeps its first value, since the C compiler may pair an old read of the key with a new one of that. */
    if (version && (cache->key == OPH_EMPTY_CACHE || cache->function == found))
        *cache = (oph_method_cache){.key = version << 32 | known.version, .function = found};
    return found;
}

PyObject *oph_learn_initialiser(PyObject *class, oph_method_cache *cache, oph_spec *spec)
{
    PyTypeObject *type = (PyTypeObject *)class;
    if (!PyType_Check(class)) return NULL;
    uint32_t of_metaclass = oph_know_attribute(Py_TYPE(class), oph_special_names[OPH_CALL])->version;
    oph_site known = *oph_know_attribute(type, oph_special_names[OPH_INIT]);
    if (!oph_is_called_plainly(type) || !oph_is_made_from(known.found, spec)) return NULL;
    if (of_metaclass && known.version) *cache = (oph_method_cache){.key = (uint64_t)known.version << 32 | of_metaclass, .function = known.found};
    return known.found;
}

static OPH_NOINLINE PyObject *oph_learn_value_anew(PyObject *object, oph_method_cache *cache, PyObject *name, int hiding)
{
    oph_method_cache learnt = {0};
    learnt.function = oph_visible_member(object, Py_TYPE(object), name, hiding, &learnt.key);
    if (learnt.function) oph_remember_member(oph_value_question(hiding), object, name, learnt);
    if (learnt.function && learnt.key != OPH_EMPTY_CACHE) *cache = learnt;
    return oph_read_field(object, NULL, 0, name, 0);
}

static OPH_HOT PyObject *oph_recall_value(PyObject *object, oph_method_cache *cache, PyObject *name, int hiding)
{
    oph_method_cache *recalled = oph_recall_member(cache, oph_value_question(hiding), object, name);
    return recalled && !oph_type(recalled->function)->tp_descr_get ? recalled->function : oph_learn_value_anew(object, cache, name, hiding);
}

PyObject *oph_learn_inherited_value(PyObject *object, oph_method_cache *cache, PyObject *name, int hiding)
{
    return oph_recall_value(object, cache, name, hiding);
}

static OPH_NOINLINE PyObject *oph_learn_expected_anew(PyObject *object, PyTypeObject *type, oph_method_cache *cache, PyObject *name, oph_spec *spec,
                                                      int wrapper, int hiding)
{
    oph_method_cache learnt = {0};
    learnt.function = oph_unwrap(oph_visible_member(object, type, name, hiding, &learnt.key), type, wrapper);
    if (!oph_is_made_from(learnt.function, spec)) return NULL;
    if (object) oph_remember_member(oph_expecting_question(spec, wrapper, hiding), object, name, learnt);
    if (learnt.key != OPH_EMPTY_CACHE) *cache = learnt;
    return learnt.function;
}

static OPH_HOT PyObject *oph_recall_expected(PyObject *object, PyTypeObject *type, oph_method_cache *cache, PyObject *name, oph_spec *spec, int wrapper,
                                             int hiding)
{
    oph_method_cache *recalled = object ? oph_recall_member(cache, oph_expecting_question(spec, wrapper, hiding), object, name) : NULL;
    return recalled ? recalled->function : oph_learn_expected_anew(object, type, cache, name, spec, wrapper, hiding);
}

PyObject *oph_learn_expected(PyObject *object, PyTypeObject *type, oph_method_cache *cache, PyObject *name, oph_spec *spec, int wrapper, int hiding)
{
    return oph_recall_expected(object, type, cache, name, spec, wrapper, hiding);
}

PyObject *oph_learn_super(PyObject *object, oph_method_cache *cache, PyObject *name, PyObject *start, oph_spec *spec)
{
    PyTypeObject *type = Py_TYPE(object);
    uint32_t version = oph_know_attribute(type, name)->version;
    PyObject *found = start && !PyType_Check(object) ? oph_find_in_super(type, start, name) : NULL;
    if (!oph_is_made_from(found, spec)) return NULL;
    if (version) *cache = (oph_method_cache){.key = version, .function = found, .detail = start};
    return found;
}

/* ---- Instances that are made without calling their class ---- */

static int oph_is_plain_instance(PyObject *object)
{
    return Py_TYPE(object)->tp_flags & Py_TPFLAGS_HEAPTYPE && oph_is_plain_type(Py_TYPE(object)) && !oph_weak_references(object);
}

static int oph_note_code(oph_class_site *site)
{
    site->code = PyFunction_GET_CODE(site->initialiser);
    return oph_keep_code(site->type, site->initialiser);
}

/* Returns 1 if `site` now describes the class, 0 if it may later, and -1 if this version never will. */
static int oph_describe_fields(oph_class_site *site, PyObject *names, char manner)
{
    PyTypeObject *type = site->type;
    if (type->tp_getattro != PyObject_GenericGetAttr) return -1;
    if (manner == 't') {
        site->has_slots = 1;
        site->tuple_size = (int)PyList_GET_SIZE(names);
        for (int i = 0; i < site->tuple_size; i++) {
            PyObject *getter = oph_find_in_class(type, PyList_GET_ITEM(names, i));
            if (!getter || oph_tuple_field_index(getter) != i) return -1;
            site->places[i] = (uint8_t)(offsetof(PyTupleObject, ob_item) / sizeof(PyObject *) + i);
        }
        return (site->initialiser = oph_named_tuple_maker(type, names)) && oph_note_code(site) ? 1 : -1;
    }
    site->initialiser = oph_special_member(type, OPH_INIT);
    if (!oph_is_plain_type(type) || !oph_is_called_plainly(type) || (manner != 'f' && type->tp_setattro != PyObject_GenericSetAttr) ||
        (manner != 'p' && !(oph_sets_fields_only(site, names, manner == 'f') && oph_note_code(site))))
        return -1;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(names); i++) {
        uint16_t place;
        int is_slot = oph_locate_field(type, PyList_GET_ITEM(names, i), &place);
        /* A field joins the shared keys when it is first set. */
        if (is_slot < 0) return oph_shared_keys(type) && oph_shared_key_count(type) < PyList_GET_SIZE(names) ? 0 : -1;
        if ((i > 0 && is_slot != site->has_slots) || place / sizeof(PyObject *) > UINT8_MAX) return -1;
        site->places[i] = (uint8_t)(is_slot ? place / sizeof(PyObject *) : place);
        site->has_slots = is_slot;
    }
    return 1;
}

/* `fields` is `plain:`, `dataclass:`, `frozen:` or `tuple:`, the name of the class, and those of the fields. */
static int oph_describe_class(oph_class_site *site, PyTypeObject *type, const char *fields)
{
    oph_class_site described = {.type = type, .fields = fields};
    uint32_t before = type->tp_version_tag;
    PyObject *text = PyUnicode_FromString(strchr(fields, ' ') + 1), *names = text ? PyUnicode_Split(text, NULL, -1) : NULL;
    for (Py_ssize_t i = 0; names && i < PyList_GET_SIZE(names); i++) PyUnicode_InternInPlace(oph_list_place(names, i));
    int outcome = names ? oph_describe_fields(&described, names, *fields) : 0;
    Py_XDECREF(text);
    Py_XDECREF(names);
    described.version = oph_version_since(type, before);
    if (outcome != 1 || !described.version) return outcome;
    if (!(described.weak_type = PyWeakref_NewRef((PyObject *)type, NULL))) return 0;
    if (site->version != UINT32_MAX) Py_DECREF(site->weak_type);
    *site = described;
    if (!described.tuple_size) oph_open_pool(type);
    return 1;
}

#if OPH_FAST
void oph_learn_class(oph_class_site *site, PyObject *class, const char *fields)
{
    static unsigned misses;
    PyTypeObject *type = (PyTypeObject *)class;
    if (!PyType_Check(class) || (site->refuted && site->refuted == type->tp_version_tag)) return;
    /* Learning is slow, and a site may meet several classes, or one that keeps changing. */
    if (site->version != UINT32_MAX && ++misses % 16 != 0) return;
    /* The caller's borrowed references must outlast the allocations. */
    int was_collecting = PyGC_Disable();
    if (oph_describe_class(site, type, fields) < 0) site->refuted = type->tp_version_tag;
    if (was_collecting) PyGC_Enable();
}
#endif

/* Points a site back at a class that it has once described, for an instance that was called for then. Whatever has
   been done to the class since, its fields lie where they did. No guard will trust the site before it learns again. */
static OPH_COLD int oph_recall_class(oph_class_site *site, PyTypeObject *type)
{
    oph_class_site recalled = {.type = type, .version = UINT32_MAX, .fields = site->fields};
    int count = 0, is_tuple = *site->fields == 't';
    for (const char *name = strchr(site->fields, ' '); name; name = strchr(name, ' ')) {
        size_t length = strcspn(++name, " ");
        Py_ssize_t offset = is_tuple ? (Py_ssize_t)(offsetof(PyTupleObject, ob_item) + count * sizeof(PyObject *)) : oph_slot_offset(type, name, length);
        Py_ssize_t place = offset >= 0 ? offset / (Py_ssize_t)sizeof(PyObject *) : oph_shared_key_index(type, name, length);
        if (place < 0) return PyErr_NoMemory(), -1;
        recalled.has_slots = offset >= 0;
        recalled.places[count++] = (uint8_t)place;
    }
    recalled.tuple_size = is_tuple ? count : 0;
    if (site->version != UINT32_MAX) Py_DECREF(site->weak_type);
    *site = recalled;
    return 0;
}

/* Whether a class that may have died is alive, and the site's. */
static int oph_site_has_class(const oph_class_site *site, const void *class)
{
    return site->version != UINT32_MAX && ((PyWeakReference *)site->weak_type)->wr_object == class && Py_REFCNT((PyObject *)class) > 0;
}

PyObject *oph_new_instance(oph_class_site *site, PyObject *class, int count)
{
    PyTypeObject *type = (PyTypeObject *)class;
    /* The site may have met another class since the guard; on 3.11, even in a finalizer that the allocation runs. */
    if (oph_unlikely(site->type != type) && oph_recall_class(site, type) < 0) return NULL;
    PyObject *object = site->tuple_size ? oph_blank_named_tuple(type, site->tuple_size) : oph_blank_instance(type);
    if (!OPH_PYTHON(12) && oph_unlikely(site->type != type) && oph_recall_class(site, type) < 0) Py_CLEAR(object);
    if (object && !site->has_slots) oph_note_first_values(oph_values(object), site->places, count);
    return object;
}
#endif
