/* Dead objects that are kept for reuse, which spares both the allocator and the general code of their classes.
   A spare is emptied and untracked, so nothing can find it. Debug builds keep none, so that their counts add up,
   and spares are neither kept nor reused while the allocator is watched. */

#if OPH_FAST && !defined(Py_REF_DEBUG)
#define OPH_KEEPS_SPARES 1
#else
#define OPH_KEEPS_SPARES 0
#endif

/* Linked through the second word, where a live object has its class. */
typedef struct {
    PyObject *first;
    int count;
} oph_spare_list;

/* The spare instances of one class. They do not keep the class alive; a version is never reused. */
typedef struct {
    oph_spare_list spares;
    uint32_t version;
    /* The number of `__slots__`, or 0 if the fields are values; and the bytes that precede an instance. */
    uint16_t slot_count, header_size;
    /* The version of the last class that was found unfit for it. */
    uint64_t refused;
} oph_pool;

#define OPH_LONGEST_SPARE_TUPLE 10
#define OPH_LONGEST_SPARE_ARRAY 16
#define OPH_LARGEST_SPARE_GENERATOR 48
#define OPH_LONGEST_SPARE_TEXT 32
#define OPH_POOLS 256

/* All extensions share these, since what one makes another often frees. */
typedef struct {
    /* How many calls of oph_free are under way, and the instances in all pools together. */
    int depth, instance_count;
    oph_spare_list lists, sets, dicts, cells, methods, iterators, functions, steps;
    /* The views of dicts, the iterators over their keys or values, and those over their items, each with its pair. */
    oph_spare_list views, dict_iterators, item_iterators;
    /* By size. */
    oph_spare_list tuples[OPH_LONGEST_SPARE_TUPLE + 1], generators[OPH_LARGEST_SPARE_GENERATOR + 1];
    oph_spare_list item_arrays[OPH_LONGEST_SPARE_ARRAY + 1], texts[OPH_LONGEST_SPARE_TEXT + 1];
    /* See cpython/collector.h. */
    void *youngest;
    oph_pool pools[OPH_POOLS];
} oph_spare_objects;

/* Frees an object whose count has reached zero. */
OPH_API void oph_free(PyObject *object);

/* Py_DECREF, but through oph_free. */
OPH_INLINE void oph_decref(PyObject *object)
{
#if OPH_KEEPS_SPARES
    if (!oph_is_immortal(object) && oph_unlikely(oph_decrement(object) == 0)) oph_free(object);
#elif OPH_THREADED
    if (oph_is_immortal(object)) return;
    if (oph_unlikely(!oph_is_mine(object))) oph_decref_shared(object);
    else if (oph_unlikely(--object->ob_ref_local == 0)) _Py_MergeZeroLocalRefcount(object);
#else
    Py_DECREF(object);
#endif
}

OPH_INLINE void oph_xdecref(PyObject *object)
{
    if (object) oph_decref(object);
}

/* These return null only when memory runs out. The first three are empty. */
OPH_API PyObject *oph_empty_list(void);
OPH_API PyObject *oph_empty_set(void);
OPH_API PyObject *oph_empty_dict(void);
/* `contents` is borrowed, and may be null. */
OPH_API PyObject *oph_new_cell(PyObject *contents);
/* Set every item before anything can run. Unless all are numbers or text, then call oph_finish_tuple. */
OPH_API PyObject *oph_blank_tuple(Py_ssize_t size);
OPH_API void oph_finish_tuple(PyObject *tuple);
/* Makes room in a full list for one more item. Returns 0 if memory runs out. */
OPH_API int oph_grow_list(PyObject *list);
