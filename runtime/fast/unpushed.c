/* Generic operations for a fast body whose frame may be only reserved. Each pushes that only if it must. */

#if OPH_BODIES
int oph_unpushed_truth_of_other(oph_frame *f, PyObject *object, unsigned taken)
{
    int truth;
    if (!oph_known_truth(object, &truth)) return oph_push_frames(f), oph_truth(object, taken);
    oph_drop_taken(taken, 0, object);
    return truth;
}

OPH_INLINE void oph_drop_both_taken(unsigned taken, PyObject *first, PyObject *second)
{
    oph_drop_taken(taken, 0, first);
    oph_drop_taken(taken, 1, second);
}

static OPH_NOINLINE int oph_unpushed_test_others(oph_frame *f, PyObject *left, PyObject *right, int relation, unsigned taken)
{
    int holds = oph_compare_plainly(left, right, relation);
    if (holds < 0) return oph_push_frames(f), oph_test(left, right, relation, taken);
    return oph_drop_both_taken(taken, left, right), holds;
}

int oph_unpushed_test(oph_frame *f, PyObject *left, PyObject *right, int relation, unsigned taken)
{
    int holds = oph_compare_at_a_glance(left, right, relation);
    return holds < 0 ? oph_unpushed_test_others(f, left, right, relation, taken) : taken ? oph_end_test(left, right, holds, taken) : holds;
}

PyObject *oph_unpushed_compare(oph_frame *f, PyObject *left, PyObject *right, int relation, unsigned taken)
{
    int holds = oph_compare_plainly(left, right, relation);
    if (holds < 0) return oph_push_frames(f), oph_compare(left, right, relation, taken);
    return oph_drop_both_taken(taken, left, right), Py_NewRef(oph_bool(holds));
}

int oph_unpushed_contains(oph_frame *f, PyObject *item, PyObject *container, unsigned taken)
{
    PyObject **place = PyDict_CheckExact(container) ? oph_dict_find(container, oph_object_word(item)) : NULL;
    int found = place                              ? *place != NULL
                : PyAnySet_CheckExact(container)   ? oph_set_find(container, oph_object_word(item))
                : oph_is_plain_sequence(container) ? oph_sequence_find(container, oph_object_word(item))
                                                   : -1;
    if (found < 0) return oph_push_frames(f), oph_contains(item, container, taken);
    return oph_drop_both_taken(taken, item, container), found;
}

PyObject *oph_unpushed_get_item(oph_frame *f, PyObject *container, PyObject *index, unsigned taken)
{
    PyObject *item = NULL, *method, **place;
    Py_ssize_t position;
    if (PyDict_CheckExact(container)) item = (place = oph_dict_find(container, oph_object_word(index))) ? *place : NULL;
#if OPH_THREADED
    else if (PyList_CheckExact(container)) item = (position = oph_simple_index(index, oph_size(container))) >= 0 ? oph_borrow_item(container, position) : NULL;
#endif
    else if (oph_is_plain_sequence(container) && (position = oph_simple_index(index, oph_size(container))) >= 0) item = oph_sequence_item(container, position);
    if (item) Py_INCREF(item);
    else if ((method = oph_special_method(Py_TYPE(container), OPH_GETITEM))) item = oph_call_special_from(f, method, container, index, NULL);
    else return oph_push_frames(f), oph_get_item(container, index, taken);
    return oph_drop_both_taken(taken, container, index), item;
}

#if OPH_FAST
#define oph_peek_for(shortcut, callee, object, name, value) \
    (PyCFunction_CheckExact(callee) && oph_shortcut_of(((PyCFunctionObject *)(callee))->m_ml) == (shortcut) ? oph_peek_attribute(object, name, value) : -1)
#else
#define oph_peek_for(shortcut, callee, object, name, value) (-1)
#endif

static OPH_NOINLINE PyObject *oph_call_for_attribute(oph_frame *f, PyObject *callee, PyObject *object, PyObject *name, PyObject *fallback)
{
    PyObject *args[] = {NULL, object, name, fallback};
    return oph_call(f, Py_NewRef(callee), NULL, args + 1, fallback ? 3 : 2, 1);
}

PyObject *oph_unpushed_hasattr(oph_frame *f, PyObject *callee, PyObject *object, PyObject *name)
{
    PyObject *value = NULL;
    if (oph_peek_for(OPH_HASATTR, callee, object, name, &value) < 0) return oph_call_for_attribute(f, callee, object, name, NULL);
    return Py_NewRef(oph_bool(value));
}

PyObject *oph_unpushed_getattr_or(oph_frame *f, PyObject *callee, PyObject *object, PyObject *name, PyObject *fallback)
{
    PyObject *value = NULL;
    if (oph_peek_for(OPH_GETATTR, callee, object, name, &value) <= 0 || !(value || fallback)) return oph_call_for_attribute(f, callee, object, name, fallback);
    return Py_NewRef(value ? value : fallback);
}

#if OPH_FAST
int oph_unpushed_set_attr(oph_frame *f, PyObject *object, oph_site *site, PyObject *value, unsigned taken)
{
    PyObject **place = oph_place_to_store(object, site);
    return place ? oph_store_attribute(place, object, value, taken) : (oph_push_frames(f), oph_set_attr_slowly(object, site, value, taken));
}
#endif
#endif
