/* Lookups that give a marker where they would raise an error that is about to be caught and dropped.
   They do that only if no code that they have run may have rebound the name of the error. */

#if OPH_BODIES

#define oph_new_miss() Py_NewRef(oph_shared->miss)

PyObject *oph_item_or_miss(oph_frame *f, PyObject *container, PyObject *index, int catches_keys, int catches_indices)
{
    PyObject **place = catches_keys && PyDict_CheckExact(container) ? oph_dict_find(container, oph_object_word(index)) : NULL;
    if (place) return *place ? Py_NewRef(*place) : oph_new_miss();
    if (catches_indices && oph_is_plain_sequence(container) && oph_is_compact_int(index) && oph_simple_index(index, oph_size(container)) < 0)
        return oph_new_miss();
    return oph_unpushed_get_item(f, container, index, 0);
}

PyObject *oph_attribute_or_miss(oph_frame *f, PyObject *object, oph_site *site)
{
#if OPH_THREADED
    if (oph_lacks_attribute(object, site)) return oph_new_miss();
#else
    const oph_site *known = oph_site_for(site, Py_TYPE(object));
    PyObject *value = known ? oph_placed_attribute(object, known) : NULL;
    if (value) return Py_NewRef(value);
    if (oph_peek_attribute(object, site->name, &value) > 0 && !value) return oph_new_miss();
#endif
    return oph_get_attr(f, object, site, 0);
}

PyObject *oph_getattr_or_miss(oph_frame *f, PyObject *callee, PyObject *object, PyObject *name)
{
    PyObject *value = NULL;
    if (oph_peek_for(OPH_GETATTR, callee, object, name, &value) <= 0) return oph_call_for_attribute(f, callee, object, name, NULL);
    return value ? Py_NewRef(value) : oph_new_miss();
}

PyObject *oph_next_or_miss(oph_frame *f, PyObject *iterator)
{
    PyObject *item;
#if OPH_THREADED
    if ((item = oph_next_item(iterator))) return item;
#else
    if (oph_has_next_item(iterator)) return oph_take_next_item(iterator);
#endif
    oph_push_frames(f);
    if (!PyIter_Check(iterator)) return PyErr_Format(PyExc_TypeError, "'%.200s' object is not an iterator", Py_TYPE(iterator)->tp_name);
    uint64_t epoch = oph_epoch(f->function->module);
    if ((item = Py_TYPE(iterator)->tp_iternext(iterator)) || oph_failed(f)) return item;
    return epoch == oph_epoch(f->function->module) ? oph_new_miss() : (PyErr_SetNone(PyExc_StopIteration), NULL);
}

#endif
