/* Where the instances of a class keep an attribute. A site holds what was learnt about the last class that it saw, and a
   table behind the sites serves those that see several. Nothing here runs unknown code. */

#if OPH_BODIES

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
#endif
