/* Reading and writing attributes, and loading methods. */

#if OPH_BODIES
/* oph_call_special, from a frame that need only be reserved. */
static PyObject *oph_call_special_from(oph_frame *f, PyObject *method, PyObject *self, PyObject *first, PyObject *second);

/* Names the attribute in an AttributeError, as `getattr` does, for the interpreter's suggestions. */
static OPH_COLD void oph_name_missing_attribute(PyObject *object, PyObject *name)
{
    if (!PyErr_ExceptionMatches(PyExc_AttributeError)) return;
    PyAttributeErrorObject *error = (PyAttributeErrorObject *)oph_take_error();
    if (!error->name && !error->obj) error->name = Py_NewRef(name), error->obj = Py_NewRef(object);
    oph_restore_error((PyObject *)error);
}
#endif

#if !OPH_FAST
/* Steals an attribute of `object`, which may be null, and returns what to call. The interpreter calls a builtin's method
   unbound, so that its errors name the class that defines it and not a subclass. Then this sets `*self`. */
static PyObject *oph_unbind_builtin_method(PyObject *callable, PyObject *object, PyObject *name, PyObject **self)
{
    *self = NULL;
    if (!callable || !PyCFunction_Check(callable) || ((PyCFunctionObject *)callable)->m_self != object ||
        Py_TYPE(object)->tp_getattro != PyObject_GenericGetAttr)
        return callable;
#if OPH_PYTHON(13)
    PyObject *member = _PyType_LookupRef(Py_TYPE(object), name);
#else
    PyObject *member = Py_XNewRef(_PyType_Lookup(Py_TYPE(object), name));
#endif
    if (member && Py_IS_TYPE(member, &PyMethodDescr_Type) && ((PyMethodDescrObject *)member)->d_method == ((PyCFunctionObject *)callable)->m_ml)
        return *self = Py_NewRef(object), Py_DECREF(callable), member;
    return Py_XDECREF(member), callable;
}
#endif

#if OPH_FAST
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

static OPH_NOINLINE int oph_set_attr_slowly(PyObject *object, oph_site *site, PyObject *value, unsigned taken)
{
    PyObject **place, *dict = NULL;
    if (oph_likely(Py_TYPE(object)->tp_setattro == PyObject_GenericSetAttr)) {
        oph_refresh_site(site, Py_TYPE(object));
        if ((place = oph_place_to_store(object, site)) || (place = oph_trailing_place_to_store(object, site)))
            return oph_store_attribute(place, object, value, taken);
        dict = Py_XNewRef(oph_dict_for_stores(object, site));
    }
    int status = dict ? oph_dict_put(dict, site->name, value) : PyObject_SetAttr(object, site->name, value);
    oph_xdecref(dict);
    oph_drop_taken(taken, 2, value);
    oph_drop_taken(taken, 0, object);
    return status;
}

int oph_set_attr(PyObject *object, oph_site *site, PyObject *value, unsigned taken)
{
    PyObject **place = oph_place_to_store(object, site);
    return place ? oph_store_attribute(place, object, value, taken) : oph_set_attr_slowly(object, site, value, taken);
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
    PyObject *callable = oph_unbind_builtin_method(oph_get_attr(f, object, site, 0), object, site->name, self);
    oph_drop_taken(taken, 0, object);
    return callable;
}

int oph_set_attr(PyObject *object, oph_site *site, PyObject *value, unsigned taken)
{
    int status = PyObject_SetAttr(object, site->name, value);
    oph_drop_taken(taken, 2, value);
    oph_drop_taken(taken, 0, object);
    return status;
}

#endif

PyObject *oph_bind_method(PyObject *callable, PyObject *self, unsigned taken)
{
    PyObject *method = self ? Py_TYPE(callable)->tp_descr_get(callable, self, (PyObject *)Py_TYPE(self)) : Py_NewRef(callable);
    oph_drop_all_taken((PyObject *[]){callable, self}, taken);
    return method;
}
