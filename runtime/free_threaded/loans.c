/* The loans of a thread, and the work that its guards have put off because it may take a wait. */

#if OPH_THREADED

enum { OPH_LOAN_ROOM = 1024, OPH_ENOUGH_LOANS = 768, OPH_RECENT_LOANS = 128, OPH_MOST_ERRANDS = 8, OPH_SURPLUSES = 16 };

typedef struct oph_errand {
    void (*run)(const struct oph_errand *errand);
    /* On loan. */
    PyObject *object;
    void *site;
    const char *fields;
} oph_errand;

typedef struct oph_ledger {
    size_t count, room;
    /* `first_loans`, until they are full. */
    PyObject **loans;
    int errand_count;
    oph_errand errands[OPH_MOST_ERRANDS];
    /* Some of the loans, by address. A loop over what other threads own then counts each object once, not in every round. */
    PyObject *recent[OPH_RECENT_LOANS];
    /* References that the thread is done with, to objects on loan whose count is deferred. It takes these before it makes new
       ones, so that threads do not fight over the count of a class or a function. */
    struct oph_surplus {
        PyObject *object;
        size_t count;
    } surpluses[OPH_SURPLUSES];
    PyObject *first_loans[OPH_LOAN_ROOM];
} oph_ledger;

#define oph_recent_loan(ledger, object) (ledger)->recent[((uintptr_t)(object) >> 4 ^ (uintptr_t)(object) >> 11) % OPH_RECENT_LOANS]

#define oph_surplus_of(ledger, object) (&(ledger)->surpluses[((uintptr_t)(object) >> 4 ^ (uintptr_t)(object) >> 10) % OPH_SURPLUSES])

/* All extensions use the ledgers of the first, since one may return to another with loans outstanding. */
static oph_ledger *oph_own_ledger(void)
{
    static OPH_THREAD_LOCAL oph_ledger ledger;
    if (!ledger.loans) ledger.loans = ledger.first_loans, ledger.room = OPH_LOAN_ROOM;
    return &ledger;
}

OPH_INLINE oph_ledger *oph_thread_ledger(void)
{
    static OPH_THREAD_LOCAL oph_ledger *ledger;
    return oph_likely(ledger) ? ledger : (ledger = oph_shared->thread_ledger());
}

int oph_try_lock_again(PyMutex *mutex)
{
    enum { TRIES = 200 };
    for (int i = 0; i < TRIES; i++, __builtin_ia32_pause()) {
        uint8_t bits = oph_load(&mutex->_bits);
        if (!(bits & 1) && _Py_atomic_compare_exchange_uint8(&mutex->_bits, &bits, bits | 1)) return 1;
    }
    return 0;
}

/* Takes a lock whose holders never reach a safe point, and which nobody therefore sleeps on. */
static void oph_spin_lock(PyMutex *mutex)
{
    while (!oph_try_lock_again(mutex)) sched_yield();
}

static OPH_COLD int oph_grow_ledger(oph_ledger *ledger)
{
    PyObject **loans = malloc(2 * ledger->room * sizeof *loans);
    if (!loans) return 0;
    memcpy(loans, ledger->loans, ledger->count * sizeof *loans);
    if (ledger->loans != ledger->first_loans) free(ledger->loans);
    ledger->loans = loans;
    ledger->room *= 2;
    return 1;
}

/* Steals the reference. If memory runs out, it is never released. */
static void oph_enter_loan(oph_ledger *ledger, PyObject *object)
{
    /* Asks the thread to merge the counts that others have queued for it, which is always in order, and so ends in a poll. */
    const uintptr_t merge_request = 1 << 6;
    if (ledger->count >= OPH_ENOUGH_LOANS && !oph_interrupted(oph_thread_state()))
        _Py_atomic_or_uintptr(&oph_thread_state()->eval_breaker, merge_request);
    if (ledger->count < ledger->room || oph_grow_ledger(ledger)) ledger->loans[ledger->count++] = oph_recent_loan(ledger, object) = object;
}

int oph_try_to_hold(PyObject *object)
{
    if (oph_is_steady(object) || oph_load(&object->ob_gc_bits) & OPH_IS_DEFERRED) return 1;
    oph_ledger *ledger = oph_thread_ledger();
    if (oph_recent_loan(ledger, object) == object) return 1;
    if (oph_is_mine(object)) Py_INCREF(object);
    else {
        /* With no count and no flag it is dead, or its owner may free it without looking. */
        Py_ssize_t shared = oph_load(&object->ob_ref_shared);
        do if (shared == 0 || shared == OPH_IS_MERGED) return 0;
        while (!_Py_atomic_compare_exchange_ssize(&object->ob_ref_shared, &shared, shared + OPH_ONE_SHARED));
    }
    return oph_enter_loan(ledger, object), 1;
}

PyObject *oph_lend(PyObject *object)
{
    oph_ledger *ledger = oph_thread_ledger();
    if (oph_is_immortal(object) || oph_recent_loan(ledger, object) == object) return object;
    Py_INCREF(object);
    /* The flag spares the next reader the lock. */
    Py_ssize_t shared = oph_load(&object->ob_ref_shared);
    while (!oph_is_mine(object) && !(shared & OPH_SHARED_FLAGS) &&
           !_Py_atomic_compare_exchange_ssize(&object->ob_ref_shared, &shared, shared | OPH_MAY_BE_CLAIMED)) {}
    return oph_enter_loan(ledger, object), object;
}

PyObject *oph_borrow_slowly(PyObject *owner, PyObject **place)
{
    PyObject *value = oph_load(place);
    if (!value || (oph_try_to_hold(value) && oph_load(place) == value)) return value;
    if (!oph_try_lock(owner)) return NULL;
    /* Once a dict shows an instance's values, its lock is the one that guards them. */
    value = PyType_HasFeature(Py_TYPE(owner), Py_TPFLAGS_INLINE_VALUES) && !oph_values_are_private(owner) ? NULL : *place;
    if (value) oph_lend(value);
    return oph_unlock(owner), value;
}

void oph_incref_shared(PyObject *object)
{
    struct oph_surplus *surplus = oph_load(&object->ob_gc_bits) & OPH_IS_DEFERRED ? oph_surplus_of(oph_thread_ledger(), object) : NULL;
    if (surplus && surplus->object == object && surplus->count) surplus->count--;
    else _Py_atomic_add_ssize(&object->ob_ref_shared, OPH_ONE_SHARED);
}

/* Steals a reference to an object whose count is deferred, unless there is no room. The first becomes its loan. */
OPH_INLINE int oph_keep_surplus(PyObject *object)
{
    oph_ledger *ledger = oph_thread_ledger();
    struct oph_surplus *surplus = oph_surplus_of(ledger, object);
    if (surplus->object == object) return surplus->count++, 1;
    return !surplus->object && (oph_enter_loan(ledger, surplus->object = object), 1);
}

/* Handing a reference back to its owner may take a wait. A fast body lets go of numbers, text and unpacked tuples while it
   borrows other objects, so for those it is put off. */
void oph_decref_shared(PyObject *object)
{
    if (oph_load(&object->ob_gc_bits) & OPH_IS_DEFERRED && oph_keep_surplus(object)) return;
    Py_ssize_t shared = oph_load(&object->ob_ref_shared);
    while (shared >= OPH_ONE_SHARED && shared != OPH_ONE_SHARED + OPH_IS_MERGED)
        if (_Py_atomic_compare_exchange_ssize(&object->ob_ref_shared, &shared, shared - OPH_ONE_SHARED)) return;
    int is_atom = oph_is_int(object) || oph_is_float(object) || PyComplex_CheckExact(object) || PyUnicode_CheckExact(object) || PyBytes_CheckExact(object);
    if (is_atom ? (shared & OPH_SHARED_FLAGS) != OPH_IS_MERGED : PyTuple_CheckExact(object)) oph_enter_loan(oph_thread_ledger(), object);
    else Py_DECREF(object);
}

/* For a guard that must fail for now. `errand.object` is held. If there is no room, the guard will ask again. */
static OPH_COLD void oph_put_off(oph_errand errand)
{
    oph_ledger *ledger = oph_thread_ledger();
    if (ledger->errand_count == OPH_MOST_ERRANDS) return;
    ledger->errands[ledger->errand_count++] = errand;
    oph_enter_loan(ledger, Py_NewRef(errand.object));
}

static OPH_COLD void oph_run_errands(oph_ledger *ledger)
{
    PyObject *error = oph_take_error();
    PyMutex_Lock(&oph_shared->learning);
    while (ledger->errand_count) {
        oph_errand errand = ledger->errands[--ledger->errand_count];
        errand.run(&errand);
        PyErr_Clear();
    }
    PyMutex_Unlock(&oph_shared->learning);
    oph_restore_error(error);
}

/* A finalizer may take loans of its own, and repay the rest. */
static OPH_NOINLINE void oph_empty_ledger(oph_ledger *ledger)
{
    while (ledger->count) {
        if (ledger->errand_count) oph_run_errands(ledger);
        PyObject *object = ledger->loans[--ledger->count];
        struct oph_surplus *surplus = oph_surplus_of(ledger, object);
        oph_recent_loan(ledger, object) = NULL;
        if (surplus->object == object)
            for (surplus->object = NULL; surplus->count; surplus->count--) Py_DECREF(object);
        Py_DECREF(object);
    }
    if (ledger->loans == ledger->first_loans) return;
    free(ledger->loans);
    ledger->loans = ledger->first_loans;
    ledger->room = OPH_LOAN_ROOM;
}

void oph_repay_loans(void)
{
    oph_ledger *ledger = oph_thread_ledger();
    if (oph_unlikely(ledger->count)) oph_empty_ledger(ledger);
}

oph_statics *oph_copy_statics(oph_statics *own, const oph_statics *model, size_t size) { return memcpy(own, model, size); }

/* Makes a constant immortal, as the interpreter's are, so that threads do not fight over its count. */
static void oph_make_lasting(PyObject **place)
{
    if (PyUnicode_CheckExact(*place)) PyUnicode_InternInPlace(place);
    if (oph_is_immortal(*place) || PyUnicode_CheckExact(*place)) return;
    for (Py_ssize_t i = 0; PyTuple_CheckExact(*place) && i < oph_size(*place); i++) oph_make_lasting(&oph_tuple_items(*place)[i]);
    _Py_SetImmortal(*place);
}

/* Leaves it to the collector to free an object, which is thereby held by every thread. It may be null. */
static void oph_defer_death(PyObject *object)
{
    if (!object || oph_is_immortal(object) || !PyObject_IS_GC(object)) return;
    if (!PyObject_GC_IsTracked(object)) PyObject_GC_Track(object);
    PyUnstable_Object_EnableDeferredRefcount(object);
}

#else
#define oph_make_lasting(place) (void)0
#define oph_defer_death(object) (void)0
#endif
