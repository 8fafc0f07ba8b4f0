/* Calls of compiled functions, from compiled code and from outside.

   The ways to call all have the parameters of oph_call, so that choosing one is a jump. In `taken`, bit 0 hands over
   the callable and bit `i + 2` hands over `args[i]`. `count` includes the keyword arguments. */

#define OPH_CALL_PARAMETERS oph_frame *f, PyObject *callable, PyObject *kwnames, PyObject **args, Py_ssize_t count, uint64_t taken
#define OPH_CALL_ARGUMENTS f, callable, kwnames, args, count, taken
#define oph_keyword_count(kwnames) ((kwnames) ? PyTuple_GET_SIZE(kwnames) : 0)

OPH_INLINE PyObject *oph_end_call(PyObject *result, PyObject *callable, PyObject *const *args, uint64_t taken)
{
    oph_drop_all_taken(args, taken >> 2);
    oph_drop_taken(taken, 0, callable);
    return result;
}

/* Runs a generic body in a frame that was just pushed and whose parameters are set, and pops that. */
OPH_INLINE PyObject *oph_run_frame(oph_frame *f, PyThreadState *ts, oph_function *function, int parameter_count, PyObject *names)
{
    oph_spec *spec = function->spec;
    oph_start_frame(f, ts, function, spec, spec->statics->lines);
    if (names) f->py.f_locals = Py_NewRef(names);
    for (oph_slot *slot = oph_slots(f) + parameter_count, *end = oph_slots(f) + spec->slot_count; slot < end; slot += 4) {
        slot[0] = slot[1] = slot[2] = slot[3] = OPH_EMPTY_SLOT;
        OPH_KEEP_LOOP();
    }
    oph_copy_closure(f, spec);
    oph_link_frame(f, ts);
    char here;
    PyObject *result = oph_unlikely(oph_entry_is_slow(ts, &here)) && oph_enter_slowly(ts) < 0 ? NULL : spec->body(f);
    if (oph_unlikely(!result)) oph_note_error(f);
    oph_unlink_frame(f, ts);
    oph_close_frame(f, spec->slot_count);
    oph_pop_data(ts, f);
    return result;
}

/* Steals the parameters. */
static PyObject *oph_run_generic(PyThreadState *ts, oph_function *function, PyObject **parameters, int count)
{
    oph_frame *frame = oph_push_data(ts, function->spec->frame_size);
    if (oph_unlikely(!frame)) return oph_release_items(parameters, count), PyErr_NoMemory();
    for (int i = 0; i < count; i++) {
        oph_slots(frame)[i] = (oph_slot)parameters[i];
        OPH_KEEP_LOOP();
    }
    return oph_run_frame(frame, ts, function, count, NULL);
}

#if OPH_BODIES
#define oph_may_run_code_at_death(type) (PyType_IS_GC(type) || (type)->tp_finalize || (type)->tp_weaklistoffset)

/* A fast body borrows its arguments, so it cannot be the one to end the life of a parameter that it rebinds. */
OPH_INLINE int oph_prefers_native(oph_spec *spec, PyObject *const *parameters, uint64_t owned)
{
    if (!spec->native_arity) return 0;
    for (owned &= spec->rebound; oph_unlikely(owned); owned >>= 1, parameters++)
        if ((owned & 1) && Py_REFCNT(*parameters) == 1 && oph_may_run_code_at_death(Py_TYPE(*parameters))) return 0;
    return oph_is_worth_entering(spec);
}

/* Calls the native entry of a prepared function with an array of words, or of objects. */
OPH_INLINE oph_word oph_enter_native(oph_frame *f, oph_function *function, const void *words, Py_ssize_t count)
{
#define W(index) oph_word_at(words, index)
    oph_native entry = function->spec->native;
    switch (count) {
    case 0: return oph_native_0(entry, function);
    case 1: return oph_native_1(entry, function, W(0));
    case 2: return oph_native_2(entry, function, W(0), W(1));
    case 3: return oph_native_3(entry, function, W(0), W(1), W(2));
    case 4: return oph_native_4(entry, function, W(0), W(1), W(2), W(3));
    case 5: return oph_native_5(entry, function, W(0), W(1), W(2), W(3), W(4));
    case 6: return oph_native_6(entry, function, W(0), W(1), W(2), W(3), W(4), W(5));
    case 7: return oph_native_7(entry, function, W(0), W(1), W(2), W(3), W(4), W(5), W(6));
    case 8: return oph_native_8(entry, function, W(0), W(1), W(2), W(3), W(4), W(5), W(6), W(7));
    default: return OPH_ENTRY(entry, oph_function *, const void *)(f, function, words);
    }
#undef W
}

/* There is an argument for each parameter. It polls, as the caller may be a loop in C and the callee may make no frame. */
static OPH_NOINLINE PyObject *oph_call_any_native(OPH_CALL_PARAMETERS)
{
    (void)kwnames;
    if (oph_unlikely(oph_interrupted(f->ts)) && (oph_push_frames(f), oph_poll_slowly(f->ts)) < 0) return oph_end_call(NULL, callable, args, taken);
    return oph_end_call(oph_take_word(oph_enter_native(f, (oph_function *)callable, args, count)), callable, args, taken);
}

/* The same for each small number of arguments, without a loop. */
#define OPH_DEFINE_NATIVE_CALL(number) \
    static PyObject *oph_call_native_##number(OPH_CALL_PARAMETERS) \
    { \
        oph_word result = oph_enter_native(f, (oph_function *)callable, args, number); \
        PyObject *object = oph_likely(oph_is_object_word(result)) ? (PyObject *)result : oph_box_tagged(result); \
        (void)kwnames, (void)count; \
        if (number > 0) oph_drop_taken(taken, 2, args[0]); \
        if (number > 1) oph_drop_taken(taken, 3, args[1]); \
        if (number > 2) oph_drop_taken(taken, 4, args[2]); \
        if (number > 3) oph_drop_taken(taken, 5, args[3]); \
        oph_drop_taken(taken, 0, callable); \
        return object; \
    }
OPH_DEFINE_NATIVE_CALL(0)
OPH_DEFINE_NATIVE_CALL(1)
OPH_DEFINE_NATIVE_CALL(2)
OPH_DEFINE_NATIVE_CALL(3)
OPH_DEFINE_NATIVE_CALL(4)

OPH_INLINE PyObject *oph_call_native(OPH_CALL_PARAMETERS)
{
    static PyObject *(*const calls[])(OPH_CALL_PARAMETERS) = {oph_call_native_0, oph_call_native_1, oph_call_native_2, oph_call_native_3, oph_call_native_4};
    return ((size_t)count >= Py_ARRAY_LENGTH(calls) || oph_unlikely(oph_interrupted(f->ts)) ? oph_call_any_native : calls[count])(OPH_CALL_ARGUMENTS);
}

/* Calls the native entry of a function that has only positional parameters, with `count` words and the defaults for the others.
   `words` has room for them all. The defaults are held as a whole, since the call may replace them. */
OPH_INLINE oph_word oph_enter_with_defaults(oph_frame *f, oph_function *function, oph_word *words, Py_ssize_t count)
{
    PyObject *defaults = Py_NewRef(function->defaults), **end = oph_tuple_items(defaults) + oph_size(defaults);
    Py_ssize_t total = function->spec->positional;
    for (Py_ssize_t i = count; i < total; i++) {
        words[i] = oph_object_word(end[i - total]);
        OPH_KEEP_LOOP();
    }
    oph_word result = oph_enter_native(f, function, words, total);
    /* A finalizer must not find a tuple that is spread. */
    if (oph_unlikely(Py_REFCNT(defaults) == 1)) result = oph_settle_result(result);
    return oph_decref(defaults), result;
}

#define oph_has_enough_defaults(function, count) ((function)->defaults && oph_size((function)->defaults) >= (function)->spec->positional - (count))
#else
#define oph_prefers_native(spec, parameters, owned) 0
#define oph_call_native(...) NULL
#endif

/* There is an argument for each parameter. */
static OPH_NOINLINE PyObject *oph_call_generic(OPH_CALL_PARAMETERS)
{
    oph_function *function = (oph_function *)callable;
    oph_push_frames(f);
    oph_frame *frame = oph_push_data(f->ts, function->spec->frame_size);
    if (oph_unlikely(!frame)) return oph_end_call(PyErr_NoMemory(), callable, args, taken);
    for (Py_ssize_t i = 0; i < count; i++) oph_slots(frame)[i] = (oph_slot)(i < 32 && taken >> i & 4 ? args[i] : Py_NewRef(args[i]));
    (void)kwnames;
    return oph_end_call(oph_run_frame(frame, f->ts, function, (int)count, NULL), callable, args, taken & 1);
}

/* Any call of a compiled function: keywords, defaults, stars, generators, and the first call of all. */
static OPH_NOINLINE PyObject *oph_call_binding(OPH_CALL_PARAMETERS)
{
    oph_function *function = (oph_function *)callable;
    oph_spec *spec = function->spec;
    int total = oph_parameter_count(spec);
    OPH_STACK_ARRAY(PyObject *, parameters, total + 1);
    PyObject *result = NULL;
    oph_push_frames(f);
    int is_bound = (OPH_BODIES && spec->code) || oph_prepare(spec) == 0;
    if (is_bound && !kwnames && count == total && count == spec->positional) {
        for (int i = 0; i < total; i++) parameters[i] = Py_NewRef(args[i]);
    } else is_bound = is_bound && oph_bind_arguments(function, args, count - oph_keyword_count(kwnames), kwnames, parameters) == 0;
    oph_drop_all_taken(args, taken >> 2);
    if (!is_bound) result = NULL;
    else if (spec->kind > OPH_PLAIN) result = oph_new_generator(f->ts, function, parameters);
    else if (oph_prefers_native(spec, parameters, UINT64_MAX))
        return oph_call_native(f, callable, NULL, parameters, total, (taken & 1) | (((uint64_t)4 << total) - 4));
    else result = oph_run_generic(f->ts, function, parameters, total);
    return oph_end_call(result, callable, args, taken & 1);
}

/* For a call that leaves out only positional parameters. Their defaults are counted, as the call may replace them. */
static OPH_NOINLINE PyObject *oph_call_with_counted_defaults(OPH_CALL_PARAMETERS)
{
    enum { MOST_PARAMETERS = 12 };
    PyObject *parameters[MOST_PARAMETERS], *defaults = ((oph_function *)callable)->defaults;
    oph_spec *spec = ((oph_function *)callable)->spec;
    Py_ssize_t total = spec->positional;
    if (total > MOST_PARAMETERS || !defaults || oph_size(defaults) < total - count) return oph_call_binding(OPH_CALL_ARGUMENTS);
    for (Py_ssize_t i = 0; i < total; i++) parameters[i] = i < count ? args[i] : Py_NewRef(oph_tuple_items(defaults)[oph_size(defaults) - total + i]);
    taken |= ((uint64_t)4 << total) - ((uint64_t)4 << count);
    if (oph_prefers_native(spec, parameters, taken >> 2)) return oph_call_native(f, callable, kwnames, parameters, total, taken);
    return oph_call_generic(f, callable, kwnames, parameters, total, taken);
}

#if OPH_FAST
static OPH_NOINLINE PyObject *oph_call_with_defaults(OPH_CALL_PARAMETERS)
{
    oph_function *function = (oph_function *)callable;
    oph_word words[OPH_MOST_WORDS];
    if (function->spec->positional > OPH_MOST_WORDS || !oph_has_enough_defaults(function, count) || oph_unlikely(oph_interrupted(f->ts)) ||
        !oph_prefers_native(function->spec, args, taken >> 2))
        return oph_call_with_counted_defaults(OPH_CALL_ARGUMENTS);
    for (Py_ssize_t i = 0; i < count; i++) {
        words[i] = oph_object_word(args[i]);
        OPH_KEEP_LOOP();
    }
    return oph_end_call(oph_take_word(oph_enter_with_defaults(f, function, words, count)), callable, args, taken);
}
#else
#define oph_call_with_defaults oph_call_with_counted_defaults
#endif

#if OPH_FAST
/* For a call without keywords of a plain function with stars, such as a decorator's wrapper. */
static OPH_NOINLINE PyObject *oph_call_into_stars(OPH_CALL_PARAMETERS)
{
    enum { MOST_ARGUMENTS = 16 };
    oph_spec *spec = ((oph_function *)callable)->spec;
    Py_ssize_t placed = spec->positional, total = placed;
    if (kwnames || spec->keyword_only || count < placed || count > (spec->star ? MOST_ARGUMENTS : Py_MIN(placed, MOST_ARGUMENTS)))
        return oph_call_binding(OPH_CALL_ARGUMENTS);
    PyObject *parameters[MOST_ARGUMENTS + 2], *named = spec->double_star ? oph_empty_dict() : NULL, *rest = NULL;
    if ((spec->double_star && !named) || (spec->star && !(rest = oph_blank_tuple(count - placed))))
        return oph_xdecref(named), oph_end_call(NULL, callable, args, taken);
    for (Py_ssize_t i = 0; i < count; i++) {
        if (i < placed) parameters[i] = args[i];
        else oph_tuple_items(rest)[i - placed] = taken >> i & 4 ? args[i] : Py_NewRef(args[i]);
    }
    if (count > placed) oph_finish_tuple(rest);
    if (rest) parameters[total++] = rest;
    if (named) parameters[total++] = named;
    taken = (taken & (((uint64_t)4 << placed) - 1)) | (((uint64_t)4 << total) - ((uint64_t)4 << placed));
    if (oph_prefers_native(spec, parameters, taken >> 2)) return oph_call_native(f, callable, NULL, parameters, total, taken);
    return oph_call_generic(f, callable, NULL, parameters, total, taken);
}

/* For a call with keywords, or of a function that wants some. It only moves arguments to their places, and leaves
   generators and all that is at fault to oph_call_binding. */
static OPH_NOINLINE PyObject *oph_call_by_name(OPH_CALL_PARAMETERS)
{
    enum { MOST_PARAMETERS = 24 };
    oph_function *function = (oph_function *)callable;
    oph_spec *spec = function->spec;
    PyObject *parameters[MOST_PARAMETERS];
    Py_ssize_t positional = count - oph_keyword_count(kwnames), total = spec->positional + spec->keyword_only;
    if (!spec->code || spec->kind != OPH_PLAIN) return oph_call_binding(OPH_CALL_ARGUMENTS);
    if (spec->star || spec->double_star) return oph_call_into_stars(OPH_CALL_ARGUMENTS);
    if (total > MOST_PARAMETERS || count > total || positional > spec->positional) return oph_call_binding(OPH_CALL_ARGUMENTS);
    PyObject **names = &oph_local_name(spec->code, 0), *defaults = function->defaults;
    uint64_t owned = taken & (((uint64_t)4 << positional) - 1), defaulted = 0;
    Py_ssize_t named = 0, required = spec->positional - (defaults ? oph_size(defaults) : 0);
    for (Py_ssize_t i = 0; i < positional; i++) {
        parameters[i] = args[i];
        OPH_KEEP_LOOP();
    }
    for (Py_ssize_t i = positional; i < total; i++) {
        Py_ssize_t given = i < spec->positional_only || named == count - positional ? count : positional;
        while (given < count && oph_tuple_items(kwnames)[given - positional] != names[i]) given++;
        if (given < count) {
            parameters[i] = args[given];
            owned |= (taken >> given & 4) << i;
            named++;
            continue;
        }
        if (i < spec->positional) parameters[i] = i < required ? NULL : oph_tuple_items(defaults)[i - required];
        else parameters[i] = oph_keyword_default(callable, names[i]);
        if (!parameters[i]) return oph_call_binding(OPH_CALL_ARGUMENTS);
        defaulted |= (uint64_t)4 << i;
    }
    if (named != count - positional) return oph_call_binding(OPH_CALL_ARGUMENTS);
    for (Py_ssize_t i = positional; defaulted >> 2 >> i; i++)
        if (defaulted >> i & 4) Py_INCREF(parameters[i]);
    owned |= defaulted;
    if (oph_prefers_native(spec, parameters, owned >> 2)) return oph_call_native(f, callable, NULL, parameters, total, owned);
    return oph_call_generic(f, callable, NULL, parameters, total, owned);
}
#else
#define oph_call_by_name oph_call_binding
#endif

OPH_INLINE PyObject *oph_call_function(OPH_CALL_PARAMETERS)
{
    oph_spec *spec = ((oph_function *)callable)->spec;
    if (kwnames || spec->plain_arity <= count) return oph_call_by_name(OPH_CALL_ARGUMENTS);
    if (spec->plain_arity > count + 1) return oph_call_with_defaults(OPH_CALL_ARGUMENTS);
    return oph_prefers_native(spec, args, taken >> 2) ? oph_call_native(OPH_CALL_ARGUMENTS) : oph_call_generic(OPH_CALL_ARGUMENTS);
}

#if OPH_BODIES
/* Calls a compiled function that may be borrowed from something that the call changes. It borrows the arguments, of which
   there is a constant number. */
OPH_INLINE PyObject *oph_call_borrowed(oph_frame *f, PyObject *function, PyObject **args, int count)
{
    oph_spec *spec = ((oph_function *)function)->spec;
    Py_INCREF(function);
    if (spec->plain_arity != count + 1 || !spec->native_arity || oph_unlikely(oph_interrupted(f->ts)) || !oph_is_worth_entering(spec))
        return oph_call(f, function, NULL, args, count, 1);
    PyObject *result = oph_take_word(oph_enter_native(f, (oph_function *)function, args, count));
    return oph_decref(function), result;
}

static PyObject *oph_call_special_from(oph_frame *f, PyObject *method, PyObject *self, PyObject *first, PyObject *second)
{
    PyObject *args[] = {NULL, self, first, second};
    return !first ? oph_call_borrowed(f, method, args + 1, 1) : !second ? oph_call_borrowed(f, method, args + 1, 2) : oph_call_borrowed(f, method, args + 1, 3);
}
#endif

PyObject *oph_function_vectorcall(PyObject *function, PyObject *const *args, size_t count, PyObject *kwnames)
{
    OPH_ROOT_FRAME(root);
    /* The caller's reference may be borrowed from something that the call changes. */
    PyObject *result = oph_call_function(&root, Py_NewRef(function), kwnames, (PyObject **)args, PyVectorcall_NARGS(count) + oph_keyword_count(kwnames), 1);
    return oph_repay_loans(), result;
}

PyObject *oph_run_in_namespace(oph_function *function, PyObject *names)
{
    PyThreadState *ts = oph_thread_state();
    if (oph_prepare(function->spec) < 0) return NULL;
    oph_frame *frame = oph_push_data(ts, function->spec->frame_size);
    PyObject *result = frame ? oph_run_frame(frame, ts, function, 0, names) : PyErr_NoMemory();
    return oph_repay_loans(), result;
}
