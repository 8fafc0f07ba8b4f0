/* `heapq.heappush` and `heappop`, with tuples and numbers compared in place. The items end up in the order
   that the module's own algorithm gives them. */

#if OPH_FAST

#define OPH_TIE 2

/* Whether one item of a tuple is less than another, or OPH_TIE if they are equal; -1 if that takes unknown code. */
static OPH_NOINLINE int oph_order_of_items(PyObject *a, PyObject *b)
{
    int is_equal = oph_compare_simply(a, b, Py_EQ);
    return is_equal < 0 ? -1 : is_equal ? OPH_TIE : oph_compare_simply(a, b, Py_LT);
}

/* `left < right` where that needs no unknown code, else -1. */
OPH_INLINE int oph_plainly_less(PyObject *left, PyObject *right)
{
    if (!PyTuple_CheckExact(left) || !PyTuple_CheckExact(right)) return oph_compare_simply(left, right, Py_LT);
    for (Py_ssize_t i = 0; i < oph_size(left) && i < oph_size(right); i++) {
        PyObject *a = oph_tuple_item(left, i), *b = oph_tuple_item(right, i);
        if (a == b) continue;
        if (oph_is_float(a) && oph_is_float(b)) {
            if (oph_float_value(a) != oph_float_value(b)) return oph_float_value(a) < oph_float_value(b);
        } else if (oph_is_compact_int(a) && oph_is_compact_int(b)) {
            if (oph_compact_value(a) != oph_compact_value(b)) return oph_compact_value(a) < oph_compact_value(b);
        } else {
            int is_less = oph_order_of_items(a, b);
            if (is_less != OPH_TIE) return is_less;
        }
    }
    return oph_size(left) < oph_size(right);
}

static OPH_NOINLINE int oph_less_in_heap(PyObject *heap, PyObject *left, PyObject *right)
{
    Py_ssize_t size = oph_size(heap);
    Py_INCREF(left);
    Py_INCREF(right);
    int is_less = oph_test(left, right, Py_LT, 0);
    Py_DECREF(left);
    Py_DECREF(right);
    if (is_less < 0 || oph_size(heap) == size) return is_less;
    PyErr_SetString(PyExc_RuntimeError, "list changed size during iteration");
    return -1;
}

OPH_INLINE int oph_heap_less(PyObject *heap, Py_ssize_t left, Py_ssize_t right)
{
    int is_less = oph_plainly_less(oph_list_item(heap, left), oph_list_item(heap, right));
    return oph_likely(is_less >= 0) ? is_less : oph_less_in_heap(heap, oph_list_item(heap, left), oph_list_item(heap, right));
}

OPH_INLINE void oph_heap_swap(PyObject *heap, Py_ssize_t a, Py_ssize_t b)
{
    oph_list_item(heap, a) = oph_exchange(oph_list_place(heap, b), oph_list_item(heap, a));
}

static int oph_heap_raise(PyObject *heap, Py_ssize_t position)
{
    for (Py_ssize_t parent; position > 0; position = parent) {
        int is_less = oph_heap_less(heap, position, parent = (position - 1) / 2);
        if (is_less <= 0) return is_less;
        oph_heap_swap(heap, position, parent);
    }
    return 0;
}

/* Moves the first item to a leaf, by way of the lesser children, and then back up to its place. */
static int oph_heap_sink(PyObject *heap)
{
    Py_ssize_t position = 0, size = oph_size(heap);
    for (Py_ssize_t child = 1; child < size; position = child, child = 2 * child + 1) {
        int is_less = child + 1 < size ? oph_heap_less(heap, child, child + 1) : 1;
        if (is_less < 0) return -1;
        oph_heap_swap(heap, position, child += !is_less);
    }
    return oph_heap_raise(heap, position);
}

OPH_INLINE int oph_is_heap_function(PyObject *callable, PyMethodDef **known, const char *name)
{
    if (!PyCFunction_CheckExact(callable)) return 0;
    if (!*known && oph_is_library_object(callable, name)) *known = ((PyCFunctionObject *)callable)->m_ml;
    return ((PyCFunctionObject *)callable)->m_ml == *known;
}

PyObject *oph_heap_push(PyObject *callable, PyObject *heap, PyObject *item)
{
    static PyMethodDef *known;
    if (!PyList_CheckExact(heap) || !oph_is_heap_function(callable, &known, "_heapq.heappush"))
        return PyObject_CallFunctionObjArgs(callable, heap, item, NULL);
    return oph_list_append(heap, Py_NewRef(item)) < 0 || oph_heap_raise(heap, oph_size(heap) - 1) < 0 ? NULL : Py_NewRef(Py_None);
}

PyObject *oph_heap_pop(PyObject *callable, PyObject *heap)
{
    static PyMethodDef *known;
    if (!PyList_CheckExact(heap) || !oph_size(heap) || !oph_is_heap_function(callable, &known, "_heapq.heappop"))
        return PyObject_CallOneArg(callable, heap);
    PyObject *least = oph_list_pop(heap);
    if (!least || !oph_size(heap)) return least;
    least = oph_exchange(oph_list_place(heap, 0), least);
    if (oph_heap_sink(heap) < 0) Py_CLEAR(least);
    return least;
}

#endif
