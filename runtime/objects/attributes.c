/* Attributes and methods. A site holds what was learnt about the last class that it saw, and a table
   behind the sites serves those that see several. */

#if OPH_BODIES

/* oph_call_special, from a frame that need only be reserved. */
static PyObject *oph_call_special_from(oph_frame *f, PyObject *method, PyObject *self, PyObject *first, PyObject *second);

enum {
    OPH_UNCACHED,
    /* A member of `__slots__`, at offset `index`. */
    OPH_IN_SLOT,
    /* Item `index` of a named tuple. */
    OPH_IN_TUPLE,
    /* At `index` in the instance's values, unless it has none or that one is unset. */
    OPH_IN_VALUES,
    /* Not among the first `index` shared keys. */
    OPH_BESIDE_VALUES,
    /* The class does not share keys. Or it does, with the name at `index`, but `found` has to be looked at each time. */
    OPH_BESIDE_DICT,
    /* `found` is all there is: it overrides the instance, or that has no dict. */
    OPH_IN_CLASS,
    OPH_IN_MODULE,
    /* The object is a class, and its metaclass lacks the name. */
    OPH_OF_CLASS,
};

#define OPH_KNOWN_ATTRIBUTES 4096
static OPH_PER_THREAD oph_site oph_known_attributes[OPH_KNOWN_ATTRIBUTES];
#define oph_known_entry(type, name) (&oph_known_attributes[((type)->tp_version_tag * 37 ^ (uintptr_t)(name) >> 4) % OPH_KNOWN_ATTRIBUTES])

#if OPH_FAST
/* Whether a class finds attributes as `base` does, perhaps with a `__getattr__` for the rest. */
static int oph_looks_up_like(PyTypeObject *type, PyTypeObject *base)
{
    static PyObject *name;
    if (type->tp_getattro == base->tp_getattro) return 1;
    if (!(type->tp_flags & Py_TPFLAGS_HEAPTYPE) || !type->tp_getattro) return 0;
    if (!oph_intern(&name, "__getattribute__")) return PyErr_Clear(), 0;
    PyObject *own = oph_find_in_class(type, name);
    /* Builtin classes such as `dict` wrap the same function in descriptors of their own. */
    return own && Py_IS_TYPE(own, &PyWrapperDescr_Type) && ((PyWrapperDescrObject *)own)->d_wrapped == (void *)base->tp_getattro;
}
#endif

static int oph_classify_attribute(PyTypeObject *type, oph_site *site)
{
    PyObject *found = site->found;
    if (type == &PyModule_Type) return found ? OPH_UNCACHED : OPH_IN_MODULE;
    if (oph_looks_up_like(type, &PyType_Type)) return found ? OPH_UNCACHED : OPH_OF_CLASS;
    if (!oph_looks_up_like(type, &PyBaseObject_Type)) return OPH_UNCACHED;
    if (found && Py_IS_TYPE(found, &PyMemberDescr_Type)) {
        PyMemberDef *member = ((PyMemberDescrObject *)found)->d_member;
        if (member->type == T_OBJECT_EX && !member->flags && member->offset <= UINT16_MAX &&
            PyType_IsSubtype(type, PyDescr_TYPE(found))) {
            site->index = (uint16_t)member->offset;
            return OPH_IN_SLOT;
        }
    }
    Py_ssize_t item = found && PyType_FastSubclass(type, Py_TPFLAGS_TUPLE_SUBCLASS) ? oph_tuple_field_index(found) : -1;
    if (item >= 0 && item <= UINT16_MAX) return site->index = (uint16_t)item, OPH_IN_TUPLE;
    /* A descriptor that has only `__set__` leaves reading to the instance. */
    int guards_stores = found && Py_TYPE(found)->tp_descr_set;
    if (guards_stores && Py_TYPE(found)->tp_descr_get) return OPH_IN_CLASS;
    if (guards_stores && !OPH_FAST) return OPH_UNCACHED;
    if (!oph_instances_have_dict(type)) return guards_stores ? OPH_UNCACHED : OPH_IN_CLASS;
    if (!oph_layout_is_known(type)) return OPH_UNCACHED;
    oph_keys *keys = oph_shared_keys(type);
    if (!keys) return OPH_BESIDE_DICT;
#if OPH_THREADED
    Py_ssize_t count, index = oph_find_shared_key(keys, site->name, &count);
#else
    Py_ssize_t count = keys->entry_count, index = oph_find_text(keys, site->name);
#endif
    site->index = (uint16_t)(index < 0 ? count : index);
    if (index < 0) return guards_stores ? OPH_UNCACHED : OPH_BESIDE_VALUES;
    /* A mutable class could gain `__set__` without this one's version moving. */
    return guards_stores || (found && !(Py_TYPE(found)->tp_flags & Py_TPFLAGS_IMMUTABLETYPE)) ? OPH_BESIDE_DICT : OPH_IN_VALUES;
}

OPH_INLINE int oph_site_is_current(const oph_site *site, PyTypeObject *type)
{
    return site->version == type->tp_version_tag &&
           (site->kind != OPH_BESIDE_VALUES || site->index == oph_shared_key_count(type));
}

#define oph_is_on_instance(known) ((known)->kind >= OPH_IN_VALUES && (known)->kind <= OPH_IN_CLASS)

/* Names the attribute in an AttributeError, as `getattr` does, for the interpreter's suggestions. */
static OPH_COLD void oph_name_missing_attribute(PyObject *object, PyObject *name)
{
    if (!PyErr_ExceptionMatches(PyExc_AttributeError)) return;
    PyAttributeErrorObject *error = (PyAttributeErrorObject *)oph_take_error();
    if (!error->name && !error->obj) error->name = Py_NewRef(name), error->obj = Py_NewRef(object);
    oph_restore_error((PyObject *)error);
}
#endif

#if OPH_FAST
static OPH_NOINLINE void oph_learn_attribute(PyTypeObject *type, oph_site *site)
{
    site->found = oph_find_in_class(type, site->name);
    if (oph_unlikely(!type->tp_version_tag)) oph_allow_another_version(type);
    site->version = type->tp_version_tag;
    site->kind = (uint8_t)(site->version ? oph_classify_attribute(type, site) : OPH_UNCACHED);
}

/* What `type` says about an interned name that never dies. The result is good until the next call. */
OPH_INLINE oph_site *oph_know_attribute(PyTypeObject *type, PyObject *name)
{
    oph_site *known = oph_known_entry(type, name);
    if (oph_unlikely(known->name != name || !known->version || !oph_site_is_current(known, type))) {
        known->name = name;
        oph_learn_attribute(type, known);
    }
    return known;
}

OPH_INLINE void oph_refresh_site(oph_site *site, PyTypeObject *type)
{
    if (!oph_site_is_current(site, type) || !site->version) *site = *oph_know_attribute(type, site->name);
}

static OPH_NOINLINE PyObject **oph_search_own_dict(PyObject *dict, oph_site *site)
{
    Py_ssize_t index = oph_find_text(oph_keys_of(dict), site->name);
    if (index < 0) return NULL;
    site->hint = (uint8_t)index;
    return oph_text_value_at(dict, index);
}

/* Where an instance's dict, whose keys are all str, has the site's name; null if it has no such key. */
OPH_INLINE PyObject **oph_place_in_own_dict(PyObject *dict, oph_site *site)
{
    oph_keys *keys = oph_keys_of(dict);
    if (site->hint < keys->entry_count && ((oph_text_entry *)oph_entries_of(keys))[site->hint].key == site->name)
        return oph_text_value_at(dict, site->hint);
    return oph_search_own_dict(dict, site);
}

/* Where an instance that keeps trailing values has the site's name; null if its class has no such key. */
static PyObject **oph_trailing_place(PyObject *object, oph_site *site)
{
    oph_keys *keys = oph_trailing_keys(Py_TYPE(object));
    if (site->hint >= keys->entry_count || ((oph_text_entry *)oph_entries_of(keys))[site->hint].key != site->name) {
        Py_ssize_t index = oph_find_text(keys, site->name);
        if (index < 0) return NULL;
        site->hint = (uint8_t)index;
    }
    return oph_trailing_values(object) + site->hint;
}

/* The same for a store that nothing else need hear of. The place may be empty, and must then be filled. */
static PyObject **oph_trailing_place_to_store(PyObject *object, oph_site *site)
{
    int is_plain = site->kind == OPH_BESIDE_DICT && !(site->found && Py_TYPE(site->found)->tp_descr_set) && oph_keeps_trailing_values(object) &&
                   oph_values_are_private(object);
    PyObject **place = is_plain ? oph_trailing_place(object, site) : NULL;
    if (place && !*place) oph_note_new_value(oph_trailing_values(object), site->hint);
    return place;
}

/* The instance's own value, borrowed, for a current site. Sets `*unsure` if it takes a full search. */
OPH_INLINE PyObject *oph_own_attribute(PyObject *object, oph_site *site, int *unsure)
{
    if (site->kind == OPH_IN_CLASS) return NULL;
    if (site->kind != OPH_BESIDE_DICT || oph_shared_keys(Py_TYPE(object))) {
        if (oph_has_values(object)) return site->kind == OPH_BESIDE_VALUES ? NULL : oph_values(object)[site->index];
    }
    if (oph_keeps_trailing_values(object)) {
        PyObject **place = oph_trailing_place(object, site);
        return place ? *place : NULL;
    }
    PyObject *dict = oph_instance_dict(object);
    if (!dict) return NULL;
    /* With keys that are all str, the search runs no unknown code. */
    *unsure = oph_keys_of(dict)->kind == OPH_GENERAL_KEYS;
    PyObject **place = *unsure ? NULL : oph_place_in_own_dict(dict, site);
    return place ? *place : NULL;
}

/* The attribute, borrowed, for a current site; null if it is absent or takes unknown code to find. */
OPH_INLINE PyObject *oph_plain_attribute(PyObject *object, oph_site *known)
{
    int unsure = 0;
    if (known->kind == OPH_IN_SLOT) return *(PyObject **)((char *)object + known->index);
    if (known->kind == OPH_IN_TUPLE) return known->index < oph_size(object) ? oph_tuple_items(object)[known->index] : NULL;
    int is_bound = known->found && Py_TYPE(known->found)->tp_descr_get;
    if (!oph_is_on_instance(known) || (is_bound && Py_TYPE(known->found)->tp_descr_set)) return NULL;
    PyObject *own = oph_own_attribute(object, known, &unsure);
    return unsure ? NULL : own || is_bound ? own : known->found;
}

/* Borrowed; null if absent. The site's index remembers which entry it was. */
OPH_INLINE PyObject *oph_module_value(PyObject *dict, oph_site *site)
{
    if (!oph_is_namespace(dict)) return NULL;
    oph_keys *keys = oph_keys_of(dict);
    oph_text_entry *entries = oph_entries_of(keys);
    if (site->index < keys->entry_count && entries[site->index].key == site->name) return entries[site->index].value;
    Py_ssize_t index = oph_find_text(keys, site->name);
    site->index = (uint16_t)index;
    return index < 0 ? NULL : entries[index].value;
}

/* For a name that is given at run time, a site for each of a few classes. The first owns the name, so that no other str
   can come to have its address. */
enum { OPH_NAMES = 128, OPH_SITES_PER_NAME = 4 };
static oph_site oph_named_sites[OPH_NAMES][OPH_SITES_PER_NAME];

/* A name that has just been put together is no different from an equal one. */
static OPH_NOINLINE oph_site *oph_claim_named_sites(PyObject *name)
{
    enum { LONGEST_NAME = 100 };
    if (oph_text_length(name) > LONGEST_NAME) return NULL;
    oph_site *sites = oph_named_sites[(size_t)PyUnicode_Type.tp_hash(name) % OPH_NAMES];
    if (sites->name && oph_equal_texts(sites->name, name)) return sites;
    Py_XDECREF(sites->name);
    for (int i = 0; i < OPH_SITES_PER_NAME; i++) sites[i] = (oph_site){.name = name};
    return Py_INCREF(name), sites;
}

/* Null if the name is unfit. The site is good until the next call, and need not be current. */
OPH_INLINE oph_site *oph_site_named(PyTypeObject *type, PyObject *name)
{
    if (!PyUnicode_CheckExact(name)) return NULL;
    oph_site *sites = oph_named_sites[(size_t)oph_known_hash(name) % OPH_NAMES];
    return sites->name == name || (sites = oph_claim_named_sites(name)) ? &sites[type->tp_version_tag % OPH_SITES_PER_NAME] : NULL;
}

int oph_peek_attribute(PyObject *object, PyObject *name, PyObject **value)
{
    oph_site *known = oph_site_named(Py_TYPE(object), name);
    int unsure = 0;
    if (!known) return -1;
    if (!known->version || !oph_site_is_current(known, Py_TYPE(object))) oph_learn_attribute(Py_TYPE(object), known);
    if ((*value = oph_plain_attribute(object, known))) return 1;
    if (!oph_is_on_instance(known) || Py_TYPE(object)->tp_getattro != PyObject_GenericGetAttr) return -1;
    if ((*value = known->found)) return Py_TYPE(*value)->tp_flags & Py_TPFLAGS_METHOD_DESCRIPTOR ? 0 : -1;
    oph_own_attribute(object, known, &unsure);
    return unsure ? -1 : 1;
}

static PyObject *oph_enum_attribute(PyObject *descriptor, PyObject *member);

static PyObject *oph_bind_descriptor(PyObject *found, PyObject *object, PyObject *type)
{
    descrgetfunc get = Py_TYPE(found)->tp_descr_get;
    Py_INCREF(found);
    if (!get) return found;
    PyObject *value = get(found, object, type);
    Py_DECREF(found);
    return value;
}

/* A new reference to what a member of the object's class gives it. */
OPH_INLINE PyObject *oph_apply_member(oph_frame *f, PyObject *found, PyObject *object)
{
    PyObject *value;
    if (Py_IS_TYPE(found, &PyProperty_Type) && oph_property_getter(found)) return oph_call_with(f, oph_property_getter(found), object);
    if (Py_TYPE(found)->tp_flags & Py_TPFLAGS_HEAPTYPE && (value = oph_enum_attribute(found, object))) return Py_NewRef(value);
    return oph_bind_descriptor(found, object, (PyObject *)Py_TYPE(object));
}

/* A new reference, for a current site. If `unbound` is given, a method is not bound, and `*unbound` says so. */
static OPH_NOINLINE PyObject *oph_find_attribute(oph_frame *f, PyObject *object, oph_site *site, int *unbound)
{
    oph_push_frames(f);
    PyTypeObject *type = Py_TYPE(object);
    PyObject *value;
    int unsure = 0;
    PyObject *found = site->found;
    switch (site->kind) {
    case OPH_UNCACHED:
        return PyObject_GetAttr(object, site->name);
    case OPH_IN_SLOT:
        value = *(PyObject **)((char *)object + site->index);
        return value ? Py_NewRef(value) : PyObject_GetAttr(object, site->name);
    case OPH_IN_TUPLE:
        return site->index < oph_size(object) ? Py_NewRef(oph_tuple_items(object)[site->index]) : PyObject_GetAttr(object, site->name);
    case OPH_IN_MODULE:
        value = oph_module_value(oph_module_dict(object), site);
        return value && !oph_is_lazy_import(value) ? Py_NewRef(value) : PyObject_GetAttr(object, site->name);
    case OPH_OF_CLASS:
        found = oph_know_attribute((PyTypeObject *)object, site->name)->found;
        if (!found) return PyObject_GetAttr(object, site->name);
        if (Py_IS_TYPE(found, &PyStaticMethod_Type) && oph_wrapped_function(found)) return Py_NewRef(oph_wrapped_function(found));
        if (type->tp_getattro != PyType_Type.tp_getattro && Py_TYPE(found)->tp_descr_get) return PyObject_GetAttr(object, site->name);
        if (unbound && Py_IS_TYPE(found, &PyClassMethod_Type) && oph_wrapped_function(found) && oph_is_function(oph_wrapped_function(found)))
            return *unbound = 1, Py_NewRef(oph_wrapped_function(found));
        value = oph_bind_descriptor(found, NULL, object);
        break;
    default:
        value = oph_own_attribute(object, site, &unsure);
        if (unsure || (found && site->kind != OPH_IN_CLASS && Py_TYPE(found)->tp_descr_set && Py_TYPE(found)->tp_descr_get))
            return PyObject_GetAttr(object, site->name);
        if (value) return Py_NewRef(value);
        if (!found) return PyObject_GetAttr(object, site->name);
        if (unbound && Py_TYPE(found)->tp_flags & Py_TPFLAGS_METHOD_DESCRIPTOR) return *unbound = 1, Py_NewRef(found);
        /* A descriptor that fails must be followed by `__getattr__`. */
        if (type->tp_getattro != PyObject_GenericGetAttr && Py_TYPE(found)->tp_descr_get)
            return PyObject_GetAttr(object, site->name);
        value = oph_apply_member(f, found, object);
    }
    if (!value) oph_name_missing_attribute(object, site->name);
    return value;
}

/* For a site that has the object's class. Borrowed; null unless the instance's own dict has it where the last one did. */
OPH_INLINE PyObject *oph_hinted_attribute(PyObject *object, const oph_site *site)
{
    if (site->kind != OPH_BESIDE_DICT || site->found) return NULL;
    PyObject *dict = oph_instance_dict(object);
    if (!dict || oph_keys_of(dict)->kind == OPH_GENERAL_KEYS || site->hint >= oph_keys_of(dict)->entry_count) return NULL;
    return ((oph_text_entry *)oph_entries_of(oph_keys_of(dict)))[site->hint].key == site->name ? *oph_text_value_at(dict, site->hint) : NULL;
}

/* The same, for a name of a module. */
OPH_INLINE PyObject *oph_hinted_member(PyObject *module, const oph_site *site)
{
    PyObject *dict = oph_module_dict(module);
    if (!oph_is_namespace(dict) || site->index >= oph_keys_of(dict)->entry_count) return NULL;
    oph_text_entry *entry = (oph_text_entry *)oph_entries_of(oph_keys_of(dict)) + site->index;
    return entry->key == site->name && !oph_is_lazy_import(entry->value) ? entry->value : NULL;
}

static OPH_NOINLINE PyObject *oph_search_module(PyObject *module, oph_site *site)
{
    PyObject *value = oph_module_value(oph_module_dict(module), site);
    return value && !oph_is_lazy_import(value) ? value : NULL;
}

PyObject *oph_module_member(PyObject *module, oph_site *site)
{
    if (!PyModule_CheckExact(module)) return NULL;
    PyObject *value = oph_hinted_member(module, site);
    return value ? value : oph_search_module(module, site);
}

static OPH_NOINLINE PyObject *oph_get_attr_slowly(oph_frame *f, PyObject *object, oph_site *site, unsigned taken)
{
    oph_refresh_site(site, Py_TYPE(object));
    PyObject *value = site->kind == OPH_IN_MODULE ? oph_module_value(oph_module_dict(object), site) : oph_plain_attribute(object, site);
    value = value && !oph_is_lazy_import(value) ? Py_NewRef(value) : oph_find_attribute(f, object, site, NULL);
    oph_drop_taken(taken, 0, object);
    return value;
}

static OPH_NOINLINE PyObject *oph_release_then(PyObject *released, PyObject *result)
{
    oph_decref(released);
    return result;
}

/* For a site that has the object's class. Borrowed; null unless the field is at a known place, and set. */
OPH_INLINE PyObject *oph_placed_attribute(PyObject *object, const oph_site *site)
{
    if (site->kind == OPH_IN_VALUES) return oph_has_values(object) ? oph_values(object)[site->index] : NULL;
    if (site->kind == OPH_IN_SLOT) return *(PyObject **)((char *)object + site->index);
    if (site->kind == OPH_IN_TUPLE) return site->index < oph_size(object) ? oph_tuple_items(object)[site->index] : NULL;
    return site->kind == OPH_IN_MODULE ? oph_hinted_member(object, site) : oph_hinted_attribute(object, site);
}

/* The site, or else the entry of the table, if either has the class. That may be out of date about shared keys. */
OPH_INLINE const oph_site *oph_site_for(const oph_site *site, PyTypeObject *type)
{
    if (oph_likely(site->version == type->tp_version_tag)) return site;
    const oph_site *known = oph_known_entry(type, site->name);
    return known->name == site->name && known->version == type->tp_version_tag && site->version ? known : NULL;
}

/* For a property or another member that no instance can hide, in a class without `__getattr__`. */
static OPH_NOINLINE PyObject *oph_get_member(oph_frame *f, PyObject *object, const oph_site *known, unsigned taken)
{
    PyObject *name = known->name, *found = known->found;
    PyObject *getter = Py_IS_TYPE(found, &PyProperty_Type) ? oph_property_getter(found) : NULL;
    PyObject *value = getter && oph_is_function(getter) ? oph_call_special_from(f, getter, object, NULL, NULL) : (oph_push_frames(f), oph_apply_member(f, found, object));
    if (!value) oph_name_missing_attribute(object, name);
    oph_drop_taken(taken, 0, object);
    return value;
}

PyObject *oph_get_attr(oph_frame *f, PyObject *object, oph_site *site, unsigned taken)
{
    const oph_site *known = oph_site_for(site, Py_TYPE(object));
    PyObject *value = known ? oph_placed_attribute(object, known) : NULL;
    if (!value && known && known->kind == OPH_IN_CLASS && known->found && Py_TYPE(object)->tp_getattro == PyObject_GenericGetAttr)
        return oph_get_member(f, object, known, taken);
    if (!value) return oph_get_attr_slowly(f, object, site, taken);
    Py_INCREF(value);
    return taken ? oph_release_then(object, value) : value;
}

/* For a site that has the object's class. */
OPH_INLINE int oph_is_unhidden_method(PyObject *object, const oph_site *site)
{
    return (site->kind == OPH_IN_CLASS ||
            (site->kind == OPH_BESIDE_VALUES && site->index == oph_shared_key_count(Py_TYPE(object)) && oph_has_values(object))) &&
           site->found && Py_TYPE(site->found)->tp_flags & Py_TPFLAGS_METHOD_DESCRIPTOR;
}

/* The same, where the instance may have a dict of its own, as one of a subclass of `list` does. */
OPH_INLINE int oph_is_method_beside_dict(PyObject *object, oph_site *site)
{
    int unsure = 0;
    return oph_is_on_instance(site) && site->found && Py_TYPE(site->found)->tp_flags & Py_TPFLAGS_METHOD_DESCRIPTOR &&
           !oph_own_attribute(object, site, &unsure) && !unsure;
}

static OPH_NOINLINE PyObject *oph_load_method_slowly(oph_frame *f, PyObject *object, oph_site *site, PyObject **self,
                                                     unsigned taken)
{
    int unbound = 0;
    oph_refresh_site(site, Py_TYPE(object));
    if (oph_is_unhidden_method(object, site) || oph_is_method_beside_dict(object, site)) return *self = taken ? object : Py_NewRef(object), Py_NewRef(site->found);
    PyObject *callable = oph_placed_attribute(object, site);
    callable = callable ? Py_NewRef(callable) : oph_find_attribute(f, object, site, &unbound);
    *self = unbound ? Py_NewRef(object) : NULL;
    oph_drop_taken(taken, 0, object);
    return callable;
}

PyObject *oph_load_method(oph_frame *f, PyObject *object, oph_site *site, PyObject **self, unsigned taken)
{
    const oph_site *known = oph_site_for(site, Py_TYPE(object));
    if (!known || !oph_is_unhidden_method(object, known)) return oph_load_method_slowly(f, object, site, self, taken);
    *self = taken ? object : Py_NewRef(object);
    return Py_NewRef(known->found);
}

/* For a current site: the dict that a store goes straight to, if the instance has one instead of values. */
OPH_INLINE PyObject *oph_dict_for_stores(PyObject *object, const oph_site *site)
{
    if (site->kind < OPH_IN_VALUES || site->kind > OPH_BESIDE_DICT || (site->found && Py_TYPE(site->found)->tp_descr_set)) return NULL;
    return oph_shared_keys(Py_TYPE(object)) && oph_has_values(object) ? NULL : oph_instance_dict(object);
}

static OPH_NOINLINE int oph_set_attr_slowly(PyObject *object, oph_site *site, PyObject *value, unsigned taken)
{
    PyObject **place = NULL, *dict = NULL;
    int status = 0;
    if (oph_likely(Py_TYPE(object)->tp_setattro == PyObject_GenericSetAttr)) {
        oph_refresh_site(site, Py_TYPE(object));
        if (site->kind == OPH_IN_SLOT) place = (PyObject **)((char *)object + site->index);
        else if (site->kind == OPH_IN_VALUES && oph_has_values(object) && oph_values_are_private(object)) {
            place = &oph_values(object)[site->index];
            if (!*place) oph_note_new_value(oph_values(object), site->index);
        } else if (!(place = oph_trailing_place_to_store(object, site))) dict = oph_dict_for_stores(object, site);
    }
    if (place) {
        PyObject *old = *place;
        *place = taken & 4 ? value : Py_NewRef(value);
        oph_xdecref(old);
    } else {
        Py_XINCREF(dict);
        status = dict ? oph_dict_put(dict, site->name, value) : PyObject_SetAttr(object, site->name, value);
        oph_xdecref(dict);
        oph_drop_taken(taken, 2, value);
    }
    oph_drop_taken(taken, 0, object);
    return status;
}

/* Where a store goes straight to; null if that takes more. The place may be empty, and must then be filled. */
OPH_INLINE PyObject **oph_place_to_store(PyObject *object, const oph_site *site)
{
    const oph_site *known = oph_site_for(site, Py_TYPE(object));
    if (!known || Py_TYPE(object)->tp_setattro != PyObject_GenericSetAttr) return NULL;
    if (known->kind == OPH_IN_SLOT) return (PyObject **)((char *)object + known->index);
    if (known->kind != OPH_IN_VALUES || !oph_has_values(object) || !oph_values_are_private(object)) return NULL;
    if (!oph_values(object)[known->index]) oph_note_new_value(oph_values(object), known->index);
    return &oph_values(object)[known->index];
}

static OPH_NOINLINE int oph_release_after_store(PyObject *old, PyObject *object, unsigned taken)
{
    oph_xdecref(old);
    oph_drop_taken(taken, 0, object);
    return 0;
}

OPH_INLINE int oph_store_attribute(PyObject **place, PyObject *object, PyObject *value, unsigned taken)
{
    PyObject *old = oph_exchange(place, taken & 4 ? value : Py_NewRef(value));
    return old || taken & 1 ? oph_release_after_store(old, object, taken) : 0;
}

int oph_set_attr(PyObject *object, oph_site *site, PyObject *value, unsigned taken)
{
    PyObject **place = oph_place_to_store(object, site);
    return place ? oph_store_attribute(place, object, value, taken) : oph_set_attr_slowly(object, site, value, taken);
}

/* What follows `start` in the order of `type`'s bases and has the name. Borrowed; null if unsure. */
static PyObject *oph_find_in_super(PyTypeObject *type, PyObject *start, PyObject *name)
{
    PyObject *order = type->tp_mro;
    Py_ssize_t i = 0, count = order ? PyTuple_GET_SIZE(order) : 0;
    while (i < count && PyTuple_GET_ITEM(order, i) != start) i++;
    while (++i < count) {
        PyTypeObject *base = (PyTypeObject *)PyTuple_GET_ITEM(order, i);
#if OPH_PYTHON(12)
        PyObject *dict = PyType_GetDict(base);
        Py_XDECREF(dict);
#else
        PyObject *dict = base->tp_dict;
#endif
        if (!dict || !oph_is_namespace(dict)) return NULL;
        PyObject **place = oph_place_of_name(dict, name);
        if (place) return *place;
    }
    return NULL;
}

/* The same through a site, whose index says where `start` was among the bases. */
static PyObject *oph_recall_in_super(PyTypeObject *type, PyObject *start, oph_site *site)
{
    PyObject *order = type->tp_mro;
    if (site->version && site->version == type->tp_version_tag && oph_tuple_items(order)[site->index] == start) return site->found;
    site->version = 0;
    site->found = oph_find_in_super(type, start, site->name);
    for (site->index = 0; site->found && site->index < UINT16_MAX; site->index++)
        if (oph_tuple_items(order)[site->index] == start) return site->version = type->tp_version_tag, site->found;
    return site->found;
}

#elif !OPH_THREADED

PyObject *oph_get_attr(oph_frame *f, PyObject *object, oph_site *site, unsigned taken)
{
    PyObject *value = PyObject_GetAttr(object, site->name);
    (void)f;
    oph_drop_taken(taken, 0, object);
    return value;
}

PyObject *oph_load_method(oph_frame *f, PyObject *object, oph_site *site, PyObject **self, unsigned taken)
{
    PyObject *method = oph_get_attr(f, object, site, taken);
    *self = NULL;
#ifndef Py_GIL_DISABLED
    /* The interpreter calls a builtin's method unbound, so its errors name the class that defines it, not a subclass. */
    if (!method || !PyCFunction_Check(method) || ((PyCFunctionObject *)method)->m_self != object) return method;
    PyObject *found = Py_TYPE(object)->tp_getattro == PyObject_GenericGetAttr ? _PyType_Lookup(Py_TYPE(object), site->name) : NULL;
    if (found && Py_IS_TYPE(found, &PyMethodDescr_Type) && ((PyMethodDescrObject *)found)->d_method == ((PyCFunctionObject *)method)->m_ml) {
        *self = Py_NewRef(object);
        Py_SETREF(method, Py_NewRef(found));
    }
#endif
    return method;
}

int oph_set_attr(PyObject *object, oph_site *site, PyObject *value, unsigned taken)
{
    int status = PyObject_SetAttr(object, site->name, value);
    oph_drop_taken(taken, 2, value);
    oph_drop_taken(taken, 0, object);
    return status;
}

#endif

/* `args` are `super` and what it is given. `start` is the class among them, and may be null if `is_bare`. */
static PyObject *oph_load_from_super(PyObject **args, PyObject *start, int is_bare, oph_site *site, PyObject **self, unsigned taken)
{
    PyObject *callable = NULL, *object = args[2];
    int is_builtin = args[0] == (PyObject *)&PySuper_Type && object && start && PyType_Check(start);
    *self = NULL;
#if OPH_BODIES
    PyObject *found = is_builtin && !PyType_Check(object) ? oph_recall_in_super(Py_TYPE(object), start, site) : NULL;
    if (found && Py_TYPE(found)->tp_flags & Py_TPFLAGS_METHOD_DESCRIPTOR) *self = Py_NewRef(object), callable = Py_NewRef(found);
#endif
    if (!callable) {
        /* The real `super` finds its arguments in the frame, unless a fast body keeps them elsewhere. */
        PyObject *proxy = is_bare && !is_builtin ? PyObject_CallNoArgs(args[0]) : PyObject_CallFunctionObjArgs(args[0], start, object, NULL);
        callable = proxy ? PyObject_GetAttr(proxy, site->name) : NULL;
        Py_XDECREF(proxy);
    }
    oph_drop_all_taken(args, taken);
    return callable;
}

PyObject *oph_load_super_method(oph_frame *f, PyObject *super, PyObject *class_cell, PyObject *object, oph_site *site, PyObject **self,
                                unsigned taken)
{
    return (void)f, oph_load_from_super((PyObject *[]){super, class_cell, object}, PyCell_GET(class_cell), 1, site, self, taken);
}

PyObject *oph_load_named_super_method(oph_frame *f, PyObject *super, PyObject *class, PyObject *object, oph_site *site, PyObject **self,
                                      unsigned taken)
{
    return (void)f, oph_load_from_super((PyObject *[]){super, class, object}, class, 0, site, self, taken);
}

PyObject *oph_bind_method(PyObject *callable, PyObject *self, unsigned taken)
{
    PyObject *method = self ? Py_TYPE(callable)->tp_descr_get(callable, self, (PyObject *)Py_TYPE(self)) : Py_NewRef(callable);
    oph_drop_all_taken((PyObject *[]){callable, self}, taken);
    return method;
}
