/* Special methods that are compiled functions are called directly, rather than through the slots of their class. */

#if OPH_BODIES
/* The comparisons come first, in the order of Py_LT to Py_GE. */
enum {
    OPH_INIT = Py_GE + 1,
    OPH_CALL,
    OPH_LEN,
    OPH_GETITEM,
    OPH_SETITEM,
    OPH_CONTAINS,
    OPH_NEXT,
    OPH_ENTER,
    OPH_EXIT,
    OPH_CLASS_OF,
    OPH_INSTANCECHECK,
    OPH_NEW,
    OPH_ITER,
    /* In the order of OPH_ADD to OPH_DIVIDE. */
    OPH_FIRST_OPERATOR,
    OPH_SPECIAL_NAME_COUNT = OPH_FIRST_OPERATOR + 4
};

/* What a class has under one of those names. Borrowed; may be null. */
OPH_API PyObject *oph_special_member(PyTypeObject *type, int which);

/* The same if it is a compiled function, and otherwise null. */
OPH_INLINE PyObject *oph_special_method(PyTypeObject *type, int which)
{
    PyObject *found = type->tp_flags & Py_TPFLAGS_HEAPTYPE ? oph_special_member(type, which) : NULL;
    return found && oph_is_function(found) ? found : NULL;
}

/* Borrows everything. The arguments after `self` end at the first that is null. */
OPH_API PyObject *oph_call_special(PyObject *method, PyObject *self, PyObject *first, PyObject *second);

/* Whether an instance of a subclass of `list` or `dict` has that class's `__getitem__`, `__setitem__` or `__contains__`. */
OPH_API int oph_inherits(PyObject *object, PyTypeObject *base, int which);
#define oph_acts_like_dict(object, which) (PyDict_CheckExact(object) || (PyDict_Check(object) && oph_inherits(object, &PyDict_Type, which)))
#define oph_indexes_like_dict(object) oph_acts_like_dict(object, OPH_GETITEM)
#define oph_stores_like_dict(object) oph_acts_like_dict(object, OPH_SETITEM)
#define oph_searches_like_dict(object) oph_acts_like_dict(object, OPH_CONTAINS)

/* `left < right` for instances of one ordered dataclass with plain fields; -1 for anything else. */
#if OPH_FAST
OPH_API int oph_record_is_less(PyObject *left, PyObject *right);
#else
#define oph_record_is_less(left, right) (-1)
#endif
OPH_API PyObject *oph_rich_compare(PyObject *left, PyObject *right, int relation);
OPH_API int64_t oph_length(PyObject *object);
#else
#define oph_rich_compare PyObject_RichCompare
#endif
