/* The insides of the interpreter's iterators, which fast bodies take apart and put together. */

#if OPH_BODIES

/* Of a list, also reversed; and of a tuple, a str, bytes or a bytearray. */
typedef struct {
    PyObject_HEAD
    Py_ssize_t index;
    PyObject *sequence;
} oph_sequence_iterator;

typedef struct {
    PyObject_HEAD
#if !OPH_PYTHON(12)
    long index;
#endif
    long start, step, length;
} oph_range_iterator;

#if OPH_PYTHON(12)
#define oph_range_next(range) ((range)->start)
#define oph_range_left(range) ((range)->length)
#define oph_range_advance(range) ((range)->start += (range)->step, (range)->length--)
#else
#define oph_range_next(range) ((long)((unsigned long)(range)->start + (unsigned long)(range)->index * (unsigned long)(range)->step))
#define oph_range_left(range) ((range)->length - (range)->index)
#define oph_range_advance(range) ((range)->index++)
#endif

typedef struct {
    PyObject_HEAD
    PyObject *dict;
    Py_ssize_t size, position;
    PyObject *spare_pair;
    Py_ssize_t left;
} oph_dict_iterator;

typedef struct {
    PyObject_HEAD
    PyObject *dict;
} oph_dict_view;

typedef struct {
    PyObject_HEAD
    PyObject *set;
    Py_ssize_t size, position, left;
} oph_set_iterator;

/* It starts as that of a dict does. */
#define oph_items_left(iterator) \
    (*(Py_IS_TYPE(iterator, &PySetIter_Type) ? &((oph_set_iterator *)(iterator))->left : &((oph_dict_iterator *)(iterator))->left))

typedef struct {
    PyObject_HEAD
    Py_ssize_t number;
    PyObject *iterator, *spare_pair, *large_number;
} oph_enumerate_iterator;

typedef struct {
    PyObject_HEAD
    Py_ssize_t count;
    PyObject *iterators, *spare_tuple;
    int is_strict;
} oph_zip_iterator;

typedef struct {
    PyObject_HEAD
    PyObject *iterators, *function;
} oph_map_iterator;

/* An `islice`. It has taken `count` items, gives the one numbered `next`, and has -1 for a `stop` that is open. */
typedef struct {
    PyObject_HEAD
    PyObject *iterator;
    Py_ssize_t next, stop, step, count;
} oph_slice_iterator;

/* Whether an iterator is that of a list or a tuple, with an item to come. */
OPH_INLINE int oph_has_next_item(PyObject *iterator)
{
    oph_sequence_iterator *items = (oph_sequence_iterator *)iterator;
    return (Py_IS_TYPE(iterator, &PyListIter_Type) || Py_IS_TYPE(iterator, &PyTupleIter_Type)) && items->sequence &&
           oph_is_within(items->index, oph_size(items->sequence));
}

OPH_INLINE PyObject *oph_take_next_item(PyObject *iterator)
{
    oph_sequence_iterator *items = (oph_sequence_iterator *)iterator;
    int is_of_list = Py_IS_TYPE(iterator, &PyListIter_Type);
    return Py_NewRef((is_of_list ? oph_list_items(items->sequence) : oph_tuple_items(items->sequence))[items->index++]);
}

static int oph_is_sequence_iterator(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    return type == &PyListIter_Type || type == &PyTupleIter_Type || type == &PyUnicodeIter_Type || type == &PyBytesIter_Type ||
           type == &PyByteArrayIter_Type ||
           (!(type->tp_flags & Py_TPFLAGS_HEAPTYPE) && strcmp(type->tp_name, "str_ascii_iterator") == 0);
}

#endif
