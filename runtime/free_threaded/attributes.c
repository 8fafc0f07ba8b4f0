/* Attributes and methods of objects that other threads may be changing. What is found here is held. */

#if OPH_THREADED

static OPH_NOINLINE void oph_learn_attribute(PyTypeObject *type, oph_site *site)
{
    site->version = oph_load(&type->tp_version_tag);
    site->found = oph_find_in_class(type, site->name);
    if (site->found == &oph_unknown_member) site->version = 0;
    site->kind = (uint8_t)(site->version ? oph_classify_attribute(type, site) : OPH_UNCACHED);
}

/* Whether a site is current, with its member held. A class gives up its version before it lets go of a member. */
OPH_INLINE int oph_site_holds(const oph_site *site, PyTypeObject *type)
{
    return site->version && oph_site_is_current(site, type) &&
           (!site->found || ((oph_is_steady(site->found) || oph_try_to_hold(site->found)) && oph_load(&type->tp_version_tag) == site->version));
}

/* The result is good until the next call. */
static OPH_NOINLINE oph_site *oph_know_attribute(PyTypeObject *type, PyObject *name)
{
    oph_site *known = oph_known_entry(type, name);
    if (oph_unlikely(known->name != name || !oph_site_holds(known, type))) {
        known->name = name;
        oph_learn_attribute(type, known);
    }
    return known;
}

OPH_INLINE void oph_refresh_site(oph_site *site, PyTypeObject *type)
{
    if (!oph_site_holds(site, type)) *site = *oph_know_attribute(type, site->name);
}

static OPH_NOINLINE PyObject *oph_attribute_in_dict(PyObject *object, PyObject *name, int *unsure)
{
    PyTypeObject *type = Py_TYPE(object);
    PyObject **place = type->tp_flags & Py_TPFLAGS_MANAGED_DICT ? &oph_managed_dict(object) : (PyObject **)((char *)object + type->tp_dictoffset);
    if (!oph_load(place)) return NULL;
    PyObject *dict = oph_borrow_from(object, place), *value = NULL;
    *unsure = !dict || !oph_copy_from_dict(dict, oph_object_word(name), &value);
    return *unsure ? NULL : value;
}

/* The instance's own value, for a current site. Sets `*unsure` if it takes the interpreter to tell. */
OPH_INLINE PyObject *oph_own_attribute(PyObject *object, oph_site *site, int *unsure)
{
    if (site->kind == OPH_IN_CLASS) return NULL;
    if ((site->kind != OPH_BESIDE_DICT || oph_shared_keys(Py_TYPE(object))) && oph_has_values(object)) {
        PyObject *value = site->kind == OPH_IN_VALUES ? oph_borrow_from(object, &oph_values(object)[site->index]) : NULL;
        /* Values are emptied after they have moved to a dict. */
        *unsure = !value && (site->kind == OPH_BESIDE_DICT || (site->kind == OPH_IN_VALUES && oph_load(&oph_values(object)[site->index])) ||
                             !oph_load(&oph_has_values(object)));
        return value;
    }
    return oph_attribute_in_dict(object, site->name, unsure);
}

/* For a current site; null if the attribute is absent or takes unknown code to find. */
OPH_INLINE PyObject *oph_plain_attribute(PyObject *object, oph_site *known)
{
    int unsure = 0;
    if (known->kind == OPH_IN_SLOT) return oph_borrow_from(object, (PyObject **)((char *)object + known->index));
    if (known->kind == OPH_IN_TUPLE) return known->index < oph_size(object) ? oph_borrow_tuple_item(object, known->index) : NULL;
    if (!oph_is_on_instance(known) || (known->found && Py_TYPE(known->found)->tp_descr_get)) return NULL;
    PyObject *own = oph_own_attribute(object, known, &unsure);
    return unsure ? NULL : own ? own : known->found;
}

/* There are no hints of where a dict has a name. */
#define oph_hinted_attribute(object, site) NULL

PyObject *oph_module_member(PyObject *module, oph_site *site)
{
    PyObject *value;
    return PyModule_CheckExact(module) && oph_copy_from_dict(oph_module_dict(module), oph_object_word(site->name), &value) ? value : NULL;
}

/* For a current site: whether the attribute is the class's member, and Python's lookup would do no more than bind that. */
OPH_INLINE int oph_is_unhidden(PyObject *object, oph_site *site)
{
    int unsure = 0;
    return site->found && oph_is_on_instance(site) && !oph_own_attribute(object, site, &unsure) && !unsure;
}

/* Whether looking for the attribute is sure to fail, and to run nothing. */
static int oph_lacks_attribute(PyObject *object, oph_site *site)
{
    int unsure = 0;
    oph_refresh_site(site, Py_TYPE(object));
    return !site->found && oph_is_on_instance(site) && Py_TYPE(object)->tp_getattro == PyObject_GenericGetAttr &&
           !oph_own_attribute(object, site, &unsure) && !unsure;
}

/* A new reference, for a current site. */
static OPH_NOINLINE PyObject *oph_find_attribute(oph_frame *f, PyObject *object, oph_site *site)
{
    PyObject *value = site->kind == OPH_IN_MODULE ? oph_module_member(object, site) : oph_plain_attribute(object, site);
    if (value) return Py_NewRef(value);
    if (site->kind == OPH_OF_CLASS && (value = oph_know_attribute((PyTypeObject *)object, site->name)->found) && !Py_TYPE(value)->tp_descr_get)
        return Py_NewRef(value);
    oph_push_frames(f);
    if (site->kind != OPH_IN_CLASS || !site->found || !Py_IS_TYPE(site->found, &PyProperty_Type) || !oph_property_getter(site->found) ||
        Py_TYPE(object)->tp_getattro != PyObject_GenericGetAttr)
        return PyObject_GetAttr(object, site->name);
    if (!(value = oph_call_with(f, oph_property_getter(site->found), object))) oph_name_missing_attribute(object, site->name);
    return value;
}

PyObject *oph_get_attr(oph_frame *f, PyObject *object, oph_site *site, unsigned taken)
{
    oph_refresh_site(site, Py_TYPE(object));
    PyObject *value = site->kind == OPH_IN_VALUES && oph_has_values(object) ? oph_borrow_from(object, &oph_values(object)[site->index]) : NULL;
    value = value ? Py_NewRef(value) : oph_find_attribute(f, object, site);
    oph_drop_taken(taken, 0, object);
    return value;
}

PyObject *oph_load_method(oph_frame *f, PyObject *object, oph_site *site, PyObject **self, unsigned taken)
{
    oph_refresh_site(site, Py_TYPE(object));
    if (oph_is_unhidden(object, site) && Py_TYPE(site->found)->tp_flags & Py_TPFLAGS_METHOD_DESCRIPTOR)
        return *self = taken ? object : Py_NewRef(object), Py_NewRef(site->found);
    PyObject *callable = oph_unbind_builtin_method(oph_find_attribute(f, object, site), object, site->name, self);
    oph_drop_taken(taken, 0, object);
    return callable;
}

/* For a current site: the place of a field, with the object locked; null if a store takes the interpreter. */
OPH_INLINE PyObject **oph_lock_known_field(PyObject *object, const oph_site *site)
{
    if (Py_TYPE(object)->tp_setattro != PyObject_GenericSetAttr) return NULL;
    if (site->kind == OPH_IN_SLOT) return oph_lock_field(object, (PyObject **)((char *)object + site->index), OPH_SLOTS_LAYOUT);
    return site->kind == OPH_IN_VALUES ? oph_lock_field(object, &oph_values(object)[site->index], OPH_VALUES_LAYOUT) : NULL;
}

static void oph_fill_field_cache(PyTypeObject *type, void *site, uint32_t mask, const oph_site *known, int layout);

PyObject **oph_make_field(PyObject *object, void *site, uint32_t mask, PyObject *const *name, int layout)
{
    oph_site *known = oph_know_attribute(Py_TYPE(object), *name);
    if (site && Py_TYPE(object)->tp_setattro == PyObject_GenericSetAttr) oph_fill_field_cache(Py_TYPE(object), site, mask, known, layout);
    return oph_lock_known_field(object, known);
}

/* `f` may be null if the frame is pushed. */
int oph_unpushed_set_attr(oph_frame *f, PyObject *object, oph_site *site, PyObject *value, unsigned taken)
{
    int status = 0;
    oph_refresh_site(site, Py_TYPE(object));
    PyObject **place = oph_lock_known_field(object, site);
    if (place) oph_xdecref(oph_exchange_and_unlock(object, place, taken & 4 ? value : Py_NewRef(value)));
    else {
        if (f) oph_push_frames(f);
        status = PyObject_SetAttr(object, site->name, value);
        oph_drop_taken(taken, 2, value);
    }
    oph_drop_taken(taken, 0, object);
    return status;
}

int oph_set_attr(PyObject *object, oph_site *site, PyObject *value, unsigned taken) { return oph_unpushed_set_attr(NULL, object, site, value, taken); }

#endif
