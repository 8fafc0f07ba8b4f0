/* What stands in for the GIL; docs/free-threading.md has the argument.

   A *safe point* is wherever this thread may be detached, so that another may collect: a poll, unknown code, or a wait for
   a lock. A reference may be borrowed until the next one if its object is *held*: no other thread can free it before then.
   Whatever a fast body may call while it borrows must therefore never wait. It tries a lock, and gives up. */

#if OPH_THREADED

#include <sched.h>
PyAPI_FUNC(void) _Py_SetImmortal(PyObject *object);

#define oph_load(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define oph_publish(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)

/* Of `ob_gc_bits`: other threads may read its storage without its lock; only the collector frees it. */
enum { OPH_IS_SHARED = 1 << 4, OPH_IS_DEFERRED = 1 << 6 };
/* Of `ob_ref_shared`, whose count starts at OPH_ONE_SHARED. */
enum { OPH_MAY_BE_CLAIMED = 1, OPH_IS_MERGED = 3, OPH_SHARED_FLAGS = 3, OPH_ONE_SHARED = 4 };

#define oph_is_mine(object) (__atomic_load_n(&(object)->ob_tid, __ATOMIC_RELAXED) == (uintptr_t)__builtin_thread_pointer())

/* Whether an object is held as it is. One whose references are all counted by this thread dies only by this thread's doing.
   It may have been freed since this primitive read its address, and is then nobody's. */
OPH_INLINE int oph_is_steady(PyObject *object)
{
    return oph_likely(oph_is_mine(object) && (size_t)oph_load(&object->ob_ref_shared) < OPH_ONE_SHARED) || oph_is_immortal(object);
}

/* Whether the one reference that the caller has, or that lies in what it has locked, is all there is. */
OPH_INLINE int oph_is_unique(PyObject *object) { return oph_is_mine(object) && object->ob_ref_local == 1 && oph_load(&object->ob_ref_shared) == 0; }

/* ---- Locks ---- */

OPH_API int oph_try_lock_again(PyMutex *mutex);

OPH_INLINE int oph_try_lock(PyObject *object)
{
    uint8_t unlocked = 0;
    return oph_likely(_Py_atomic_compare_exchange_uint8(&object->ob_mutex._bits, &unlocked, 1)) || oph_try_lock_again(&object->ob_mutex);
}

#define oph_unlock(object) PyMutex_Unlock(&(object)->ob_mutex)

/* Whether the array of a list or the keys of a dict stay readable until the next safe point, even if they are replaced. */
#define oph_has_lasting_storage(object) (oph_likely(oph_is_mine(object)) || oph_load(&(object)->ob_gc_bits) & OPH_IS_SHARED)
/* Makes that so, for a container that is locked. */
#define oph_share_storage(object) (void)(oph_has_lasting_storage(object) || __atomic_or_fetch(&(object)->ob_gc_bits, OPH_IS_SHARED, __ATOMIC_RELEASE))

/* ---- Loans: references that the thread keeps until a safe point, so that their objects are held ---- */

/* Holds an object whose address was just read without a lock; 0 if that takes the lock. Its memory may have come to be
   another object's, so check afterwards that the place still has it. */
OPH_API int oph_try_to_hold(PyObject *object);
/* Takes a loan of an object that cannot die meanwhile. Returns it. */
OPH_API PyObject *oph_lend(PyObject *object);
#define oph_hold(object) (oph_is_steady(object) ? (object) : oph_lend(object))
/* At a safe point: ends the loans, and does what guards had to put off. Keeps a pending error. */
OPH_API void oph_repay_loans(void);

OPH_API PyObject *oph_borrow_slowly(PyObject *owner, PyObject **place);

/* What a cell or a field holds, held; null if it is empty, or if that would take a wait. */
OPH_INLINE PyObject *oph_borrow_from(PyObject *owner, PyObject **place)
{
    PyObject *value = oph_load(place);
    return !value || oph_is_steady(value) ? value : oph_borrow_slowly(owner, place);
}

/* For an object that is mortal, and another thread's. */
OPH_API void oph_incref_shared(PyObject *object);
OPH_API void oph_decref_shared(PyObject *object);

OPH_INLINE PyObject *oph_increment(PyObject *object)
{
    if (oph_is_immortal(object)) return object;
    if (oph_likely(oph_is_mine(object))) Py_INCREF(object);
    else oph_incref_shared(object);
    return object;
}

#undef Py_INCREF
#undef Py_NewRef
#define Py_NewRef(object) oph_increment((PyObject *)(object))
#define Py_INCREF(object) (void)Py_NewRef(object)

#else
#define oph_repay_loans() (void)0
#endif
