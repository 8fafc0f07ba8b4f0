/* The methods that `super` finds, without its proxy object. */

#if OPH_FAST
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
