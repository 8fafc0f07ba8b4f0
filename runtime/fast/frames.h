/* A fast body's frame, and its assumptions.

   The macros stand in a fast body, where `caller`, `ts`, `function`, `f`, `k` and `saved` exist.

   The frame is made in two steps, and only on the paths that need it. Before a native call or a loop it is *reserved*: it
   takes its room on the thread's data stack, counts towards the recursion limit, and notes its caller, its line and the
   homes of its variables (homes.h). Only when unknown code is about to run is it *pushed* on the thread's stack of frames,
   together with those of its callers that are still only reserved. */

#if OPH_BODIES

#define oph_holds(condition) (condition)
#define oph_is_unwatched(spec, level) (!oph_is_watched(ts, spec, level))
#define oph_is_unwatched_too(spec, level) (!oph_is_watched_alone(ts, spec, level))

/* The entry checks this, so that reserving cannot fail, and never starts a chunk of the data stack. */
#define oph_can_reserve() (oph_recursion_remaining(ts) > 0 && !oph_entry_is_slow(ts, saved) && oph_has_room_for_data(ts, oph_frame_size))
#if defined(OPHID_ALL_FRAMES) && OPHID_ALL_FRAMES /* for samplers; see docs/profiling.md */
#define oph_reserve() oph_push_frames(f = oph_reserve_frame(caller, ts, function, k->head.lines, oph_frame_size))
#else
#define oph_reserve() (f = oph_reserve_frame(caller, ts, function, k->head.lines, oph_frame_size))
#endif
#define oph_push() oph_push_frames(f)
#define oph_close() (oph_close_fast_frame(f, ts), f = caller)
/* A frame that nobody has looked at may end after one call, and be reserved anew for the next. */
#define oph_frame_is_unseen() (oph_likely(f->caller) || !oph_was_seen(f))
#define oph_give_back() (oph_end_unseen_frame(f, ts), f = caller)

#if defined(__TINYC__) && !OPH_PYTHON(13)
/* The generic body must find the countdown about to run out too. */
#define oph_nothing_is_pending() (!oph_interrupted(ts) || (oph_countdown--, 0))
#else
#define oph_nothing_is_pending() (!oph_interrupted(ts))
#endif

OPH_INLINE oph_frame *oph_reserve_frame(oph_frame *caller, PyThreadState *ts, oph_function *function, oph_instruction *instruction, size_t size)
{
    oph_frame *f = (oph_frame *)ts->datastack_top;
    ts->datastack_top = (PyObject **)((char *)f + size);
    f->ts = ts;
    f->caller = caller;
    f->function = function;
    f->variables = OPH_IN_HOMES;
    f->mark = 0;
    oph_frame_instruction(&f->py) = instruction;
    oph_recursion_remaining(ts)--;
    return f;
}

OPH_API void oph_push_reserved_frames(oph_frame *f);

/* Makes the thread's stack of frames right, up to `f`. */
OPH_INLINE void oph_push_frames(oph_frame *f)
{
    if (f->caller) oph_push_reserved_frames(f);
}

/* The interpreter expects a cell in the slot of each free variable. A fast body's frame borrows them from the function. */
OPH_INLINE void oph_borrow_closure(oph_frame *f, const oph_spec *spec)
{
    for (int i = 0; oph_unlikely(i < spec->free_count); i++)
        OPH_BIND(spec->named_count - spec->free_count + i, oph_tuple_items(f->function->closure)[i]);
}

OPH_API OPH_COLD void oph_detach_fast_frame(oph_frame *f);

/* For a frame that is pushed. */
#define oph_was_seen(f) ((uintptr_t)(f)->py.frame_obj | (uintptr_t)(f)->py.f_locals | ((f)->variables & OPH_ALSO_IN_SLOTS))

OPH_INLINE void oph_end_unseen_frame(oph_frame *f, PyThreadState *ts)
{
    oph_recursion_remaining(ts)++;
    if (!f->caller) oph_current_frame(ts) = f->py.previous;
    ts->datastack_top = (PyObject **)f;
}

/* For a frame that is reserved, and may be pushed. */
OPH_INLINE void oph_close_fast_frame(oph_frame *f, PyThreadState *ts)
{
    oph_recursion_remaining(ts)++;
    if (!f->caller) {
        oph_current_frame(ts) = f->py.previous;
        if (oph_unlikely(oph_was_seen(f))) oph_detach_fast_frame(f);
    }
    ts->datastack_top = (PyObject **)f;
}

/* What a fast body's assumptions are checked against. On 3.11 no watcher tells of changes to `math`. */
#if OPH_PYTHON(12)
#define oph_assumed_epoch(module) oph_epoch(module)
#else
OPH_INLINE uint64_t oph_assumed_epoch(const oph_module *module)
{
    return oph_epoch(module) + (module->assumed_dict ? ((PyDictObject *)module->assumed_dict)->ma_version_tag << 18 : 0);
}
#endif

#define oph_shares_module(callee) (((oph_function *)(callee))->module == function->module)
#if OPH_THREADED
#define oph_assumptions_hold(function, spec) ((spec)->own_statics()->checked_epoch == oph_assumed_epoch((function)->module))
#else
#define oph_assumptions_hold(function, spec) ((spec)->checked_epoch == oph_assumed_epoch((function)->module))
#endif
#define oph_assumed(index) k->assumed[index]

OPH_INLINE PyObject *oph_global_at(void *place)
{
    PyObject *value = *(PyObject **)place;
    return value && oph_is_lazy_import(value) ? NULL : value;
}

#define oph_closure_cell(owner, index) oph_tuple_items(((oph_function *)(owner))->closure)[index]

/* A positional default, counted from the last, which is 1. Borrowed; null if there is none. */
OPH_INLINE PyObject *oph_default(PyObject *callee, Py_ssize_t from_end)
{
    PyObject *defaults = ((oph_function *)callee)->defaults;
    return defaults && oph_size(defaults) >= from_end ? oph_tuple_items(defaults)[oph_size(defaults) - from_end] : NULL;
}

/* The same for a parameter that can only be named. */
OPH_INLINE PyObject *oph_keyword_default(PyObject *callee, PyObject *name)
{
    PyObject *defaults = ((oph_function *)callee)->kwdefaults, **place = defaults ? oph_dict_find(defaults, oph_object_word(name)) : NULL;
    return place ? *place : NULL;
}

/* ---- Generators ---- */

#define oph_is_starting() (f->resume == 0)
#define oph_take_local(slot) oph_exchange_slot(&OPH_SLOT(slot))
#define oph_keep(slot, keeper) OPH_BIND(keeper, Py_NewRef(OPH_LOCAL(slot)))
#define oph_take_sent() oph_exchange(&f->sent, NULL)
#define oph_generator_of(f) ((oph_generator *)((char *)(f) - offsetof(oph_generator, frame)))
#define oph_yield_word(word) (oph_generator_of(f)->yields_words ? (word) : oph_object_word(oph_take_word(word)))

/* Steals the word if the generator's consumer has a sink that takes it. */
OPH_API int oph_feed_sink(oph_sink *sink, oph_word word);
#define oph_is_consumed(word) (oph_generator_of(f)->sink && oph_feed_sink(oph_generator_of(f)->sink, word))
/* Only tells the verifier that the word has gone. */
#define oph_was_consumed(word) (void)0

OPH_INLINE PyObject *oph_exchange_slot(oph_slot *slot)
{
    PyObject *object = oph_slot_object(*slot);
    if (!oph_slot_is_counted(*slot)) Py_XINCREF(object);
    *slot = OPH_EMPTY_SLOT;
    return object;
}

/* oph_next, with a number left unboxed or a tuple spread where its source has it so. */
OPH_API oph_word oph_next_word(oph_frame *f, PyObject *iterator);

#endif
