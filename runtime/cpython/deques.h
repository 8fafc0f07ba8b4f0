/* The ends of an exact `collections.deque`, which keeps its items in a chain of blocks. */

#if OPH_BODIES

enum { OPH_LEFT_END, OPH_RIGHT_END };
enum { OPH_DEQUE_BLOCK_ITEMS = 64, OPH_MOST_SPARE_BLOCKS = 16 };

typedef struct oph_deque_block {
    struct oph_deque_block *left;
    PyObject *items[OPH_DEQUE_BLOCK_ITEMS];
    struct oph_deque_block *right;
} oph_deque_block;

typedef struct {
    PyObject_VAR_HEAD
    /* Where the item at each end lies. With no items, the left index is one more than the right. */
    oph_deque_block *blocks[2];
    Py_ssize_t indices[2];
    /* By which its iterators notice a change. */
    size_t changes;
    /* All bits are set if there is no `maxlen`. */
    size_t most_items;
    Py_ssize_t spare_count;
    oph_deque_block *spares[OPH_MOST_SPARE_BLOCKS];
    PyObject *weak_references;
} oph_deque;

#define oph_as_deque(object) ((oph_deque *)(object))
#define oph_outward(end) ((end) == OPH_RIGHT_END ? 1 : -1)
#define oph_outermost_index(end) ((end) == OPH_RIGHT_END ? OPH_DEQUE_BLOCK_ITEMS - 1 : 0)
#define oph_item_at_end(deque, end) (deque)->blocks[end]->items[(deque)->indices[end]]

#if OPH_THREADED
#define oph_try_lock_deque oph_try_lock
#define oph_unlock_deque oph_unlock
#else
#define oph_try_lock_deque(object) 1
#define oph_unlock_deque(object) (void)0
#endif

OPH_API PyTypeObject *oph_deque_class;
/* Whether a class is that one, which this finds the first time. */
OPH_API OPH_PURE OPH_COLD int oph_learn_deque_class(PyTypeObject *type);
#define oph_is_deque(object) (oph_likely(oph_has_class(object, oph_deque_class)) || oph_learn_deque_class(oph_type(object)))

OPH_API int oph_add_spare_block(oph_deque *deque);
/* These move an end that has left its block: outward into a spare, or inward. */
OPH_API void oph_enter_spare_block(oph_deque *deque, _Bool end);
OPH_API void oph_leave_block(oph_deque *deque, _Bool end);

/* Gets an end ready for oph_deque_push, which must follow. It sets no error. */
OPH_INLINE int oph_deque_reserve(PyObject *object, _Bool end)
{
    oph_deque *deque = oph_as_deque(object);
    if (!oph_try_lock_deque(object)) return 0;
    return oph_likely(deque->indices[end] != oph_outermost_index(end)) || oph_add_spare_block(deque) || (oph_unlock_deque(object), 0);
}

OPH_INLINE PyObject *oph_remove_end(oph_deque *deque, _Bool end)
{
    PyObject *item = oph_item_at_end(deque, end);
    oph_size(deque)--;
    if (oph_unlikely(!oph_is_within(deque->indices[end] -= oph_outward(end), OPH_DEQUE_BLOCK_ITEMS))) oph_leave_block(deque, end);
    return item;
}

/* Steals the item. Returns the one that a full deque lets go of, or null. */
OPH_INLINE PyObject *oph_deque_push(PyObject *object, _Bool end, PyObject *item)
{
    oph_deque *deque = oph_as_deque(object);
    if (oph_unlikely(!oph_is_within(deque->indices[end] += oph_outward(end), OPH_DEQUE_BLOCK_ITEMS))) oph_enter_spare_block(deque, end);
    oph_item_at_end(deque, end) = item;
    deque->changes++;
    PyObject *dropped = (size_t)++oph_size(deque) > deque->most_items ? oph_remove_end(deque, !end) : NULL;
    return oph_unlock_deque(object), dropped;
}

/* Null, with no error set, if there is no item. */
OPH_INLINE PyObject *oph_deque_take(PyObject *object, _Bool end)
{
    oph_deque *deque = oph_as_deque(object);
    if (!oph_try_lock_deque(object)) return NULL;
    PyObject *item = oph_likely(oph_size(deque)) ? (deque->changes++, oph_remove_end(deque, end)) : NULL;
    return oph_unlock_deque(object), item;
}

#define oph_deque_pop(object) oph_deque_take(object, OPH_RIGHT_END)
#define oph_deque_popleft(object) oph_deque_take(object, OPH_LEFT_END)

OPH_INLINE int oph_deque_truth(PyObject *object, int *truth)
{
    return oph_likely(oph_has_class(object, oph_deque_class)) ? (*truth = oph_size(object) != 0, 1) : oph_known_truth(object, truth);
}

#endif
