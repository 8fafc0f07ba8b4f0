/* Direct calls of special methods, with the checks that the slots make of their results. */

#if OPH_BODIES
static PyObject *oph_special_names[OPH_SPECIAL_NAME_COUNT];

static int oph_intern_special_names(void)
{
    static const char texts[OPH_SPECIAL_NAME_COUNT][18] = {
        "__lt__", "__le__", "__eq__", "__ne__", "__gt__", "__ge__", "__init__", "__call__", "__len__",
        "__getitem__", "__setitem__", "__contains__", "__next__", "__enter__", "__exit__", "__class__", "__instancecheck__",
        "__new__", "__iter__", "__add__", "__sub__", "__mul__", "__truediv__",
    };
    for (int i = 0; i < OPH_SPECIAL_NAME_COUNT; i++)
        if (!oph_intern(&oph_special_names[i], texts[i])) return -1;
    return 0;
}

PyObject *oph_special_member(PyTypeObject *type, int which) { return oph_know_attribute(type, oph_special_names[which])->found; }

PyObject *oph_call_special(PyObject *method, PyObject *self, PyObject *first, PyObject *second)
{
    OPH_ROOT_FRAME(root);
    return oph_call_special_from(&root, method, self, first, second);
}

int oph_inherits(PyObject *object, PyTypeObject *base, int which)
{
    PyMappingMethods *own = Py_TYPE(object)->tp_as_mapping, *plain = base->tp_as_mapping;
    if (which == OPH_GETITEM ? own->mp_subscript == plain->mp_subscript : which == OPH_SETITEM && own->mp_ass_subscript == plain->mp_ass_subscript) return 1;
    /* The slots of a subclass go by way of the methods, even where those are the base's. */
    PyObject *found = Py_TYPE(object)->tp_flags & Py_TPFLAGS_HEAPTYPE ? oph_special_member(Py_TYPE(object), which) : NULL;
    return found && Py_IS_TYPE(found, &PyMethodDescr_Type) && PyDescr_TYPE(found) == base && PyDescr_NAME(found) == oph_special_names[which];
}

/* What follows when the left operand, of the same class as the right, has answered `NotImplemented`. */
static OPH_COLD PyObject *oph_compare_reflected(PyObject *left, PyObject *right, int relation)
{
    static const int reflections[] = {Py_GT, Py_GE, Py_EQ, Py_NE, Py_LT, Py_LE};
    static const char symbols[][3] = {"<", "<=", "==", "!=", ">", ">="};
    richcmpfunc compare = Py_TYPE(right)->tp_richcompare;
    PyObject *result = compare ? compare(right, left, reflections[relation]) : Py_NewRef(Py_NotImplemented);
    if (result != Py_NotImplemented) return result;
    Py_DECREF(result);
    if (relation == Py_EQ || relation == Py_NE) return oph_bool_object((left == right) == (relation == Py_EQ));
    return PyErr_Format(PyExc_TypeError, "'%s' not supported between instances of '%.100s' and '%.100s'", symbols[relation],
                        Py_TYPE(left)->tp_name, Py_TYPE(right)->tp_name);
}

PyObject *oph_rich_compare(PyObject *left, PyObject *right, int relation)
{
    PyObject *method = Py_TYPE(left) == Py_TYPE(right) ? oph_special_method(Py_TYPE(left), relation) : NULL;
    int is_less = !method && relation == Py_LT && Py_TYPE(left) == Py_TYPE(right) ? oph_record_is_less(left, right) : -1;
    if (is_less >= 0) return oph_bool_object(is_less);
    if (!method) return PyObject_RichCompare(left, right, relation);
    PyObject *result = oph_call_special(method, left, right, NULL);
    if (result != Py_NotImplemented) return result;
    Py_DECREF(result);
    return oph_compare_reflected(left, right, relation);
}

static OPH_NOINLINE int64_t oph_length_by_method(PyObject *object)
{
    PyObject *method = oph_special_method(Py_TYPE(object), OPH_LEN), *result;
    Py_ssize_t length = -1;
    if (!method) return PyObject_Size(object);
    if ((result = oph_call_special(method, object, NULL, NULL)) && !oph_is_int(result)) Py_SETREF(result, PyNumber_Index(result));
    if (!result) return -1;
    if (oph_sign(result) < 0) PyErr_SetString(PyExc_ValueError, "__len__() should return >= 0");
    else length = oph_is_compact(result) ? oph_compact_value(result) : PyNumber_AsSsize_t(result, PyExc_OverflowError);
    oph_decref(result);
    return length;
}

int64_t oph_length(PyObject *object)
{
    if (PyList_CheckExact(object) || PyTuple_CheckExact(object)) return oph_size(object);
    if (PyUnicode_CheckExact(object)) return oph_text_length(object);
    if (OPH_FAST && PyList_Check(object) && Py_TYPE(object)->tp_as_sequence->sq_length == PyList_Type.tp_as_sequence->sq_length) return oph_size(object);
    return Py_TYPE(object)->tp_flags & Py_TPFLAGS_HEAPTYPE ? oph_length_by_method(object) : PyObject_Size(object);
}
#else
#define oph_intern_special_names() 0
#endif
