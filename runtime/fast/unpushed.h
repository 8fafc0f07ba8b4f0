/* Generic operations for a fast body whose frame may be only reserved. Each is like the one that lacks `unpushed_`. */

#if OPH_BODIES
OPH_API int oph_unpushed_truth_of_other(oph_frame *f, PyObject *object, unsigned taken);
OPH_API int oph_unpushed_test(oph_frame *f, PyObject *left, PyObject *right, int relation, unsigned taken);
OPH_API PyObject *oph_unpushed_compare(oph_frame *f, PyObject *left, PyObject *right, int relation, unsigned taken);
OPH_API int oph_unpushed_contains(oph_frame *f, PyObject *item, PyObject *container, unsigned taken);
OPH_API PyObject *oph_unpushed_get_item(oph_frame *f, PyObject *container, PyObject *index, unsigned taken);
OPH_API int oph_unpushed_set_attr(oph_frame *f, PyObject *object, oph_site *site, PyObject *value, unsigned taken);

/* Calls of `callee`, which is expected to be that builtin. */
OPH_API PyObject *oph_unpushed_hasattr(oph_frame *f, PyObject *callee, PyObject *object, PyObject *name);
OPH_API PyObject *oph_unpushed_getattr_or(oph_frame *f, PyObject *callee, PyObject *object, PyObject *name, PyObject *fallback);
#define oph_unpushed_getattr(f, callee, object, name) oph_unpushed_getattr_or(f, callee, object, name, NULL)

/* See misses.c. */
OPH_API PyObject *oph_item_or_miss(oph_frame *f, PyObject *container, PyObject *index, int catches_keys, int catches_indices);
OPH_API PyObject *oph_attribute_or_miss(oph_frame *f, PyObject *object, oph_site *site);
OPH_API PyObject *oph_getattr_or_miss(oph_frame *f, PyObject *callee, PyObject *object, PyObject *name);
OPH_API PyObject *oph_next_or_miss(oph_frame *f, PyObject *iterator);
#define oph_is_no_miss(result) ((result) != oph_shared->miss)

/* From 3.12 these three objects are immortal. */
#define oph_unpushed_truth(f, object, taken) \
    (!OPH_PYTHON(12) && (taken)                                  ? oph_unpushed_truth_of_other(f, object, taken) \
     : oph_same(object, Py_True)                                 ? 1 \
     : oph_same(object, Py_False) || oph_same(object, Py_None)   ? 0 \
                                                                 : oph_unpushed_truth_of_other(f, object, taken))
#else
#define oph_push_frames(f) (void)0
#endif
