/* From a fast body to the generic one.

   An exit's description starts with `@` and the resume point, then `L` if the frame is reserved and `!` if an error is set.
   Each further part follows a space, and takes its words from `saved`:
     an object of descriptions.c, then `=` and its slot    h  a local whose home has its value, unless that was just set
     k K  a flag or an int, for a raw word                 l  the same, for one that is never deleted, and may stay there
     x  an owned word, which is released after all else */

#if OPH_BODIES

/* Building with -DOPH_LOG_EXITS shows which fast bodies are left, and how. */
#ifdef OPH_LOG_EXITS
#define oph_log_exit(spec, how) fprintf(stderr, "exit from %s: %s\n", PyUnicode_AsUTF8((spec)->code->co_qualname), how)
#else
#define oph_log_exit(spec, how) (void)0
#endif

/* Whether a debugger may have changed a variable: not if it still holds that number, which the fast body has the true box of. */
static int oph_may_be_changed(PyObject *copy, PyObject *value)
{
    if (!copy || !value) return 1;
    if (oph_is_float(copy) && oph_is_float(value)) return memcmp(&oph_float_value(copy), &oph_float_value(value), sizeof(double)) != 0;
    return !(oph_is_int(copy) && oph_is_int(value) && PyObject_RichCompareBool(copy, value, Py_EQ) == 1);
}

/* Fills the frame. Returns -1 if memory ran out, and some slots are left empty. */
static OPH_HOT int oph_run_exit(oph_frame *f, oph_cursor at)
{
    const oph_spec *spec = f->function->spec;
    int locals = spec->named_count - spec->free_count, released_count = 0, copy_count = 0, keeps_copies = f->variables == OPH_COPIED_WHILE_SUSPENDED;
    PyObject *released[OPH_MOST_DESCRIBED], *values[OPH_MOST_LOCALS];
    oph_home *homes = oph_homes_of(f), staying[OPH_MOST_LOCALS], has_staying = 0;
    oph_maker maker;
    /* On 3.11 an allocation may collect, and a finalizer could free a borrowed word that is yet to be read. */
    int was_collecting = !OPH_PYTHON(12) && PyGC_Disable();
    maker.remembered_count = maker.has_failed = 0;
    for (int i = 0; i < locals; i += 2) {
        values[i] = values[i + 1] = NULL, staying[i] = staying[i + 1] = 0;
        OPH_KEEP_LOOP();
    }
    while (oph_accept(&at, ' ')) {
        char letter = *at.next++;
        PyObject *made;
        int place;
        if (letter == 'h' || letter == 'l') {
            if (values[place = oph_read_number(&at)] || keeps_copies || maker.has_failed || !homes[place]) continue;
            if (letter == 'l' && !oph_is_object_word(homes[place])) has_staying = staying[place] = homes[place];
            else values[place] = oph_value_at_home(f, place);
            continue;
        }
        if ((letter == 'r' || letter == 'o') && *at.next == '=' && oph_is_object_word(at.word->word)) {
            made = at.word++->pointer;
            if (letter == 'r') Py_XINCREF(made);
        } else if (letter == 'x') {
            released[released_count++] = oph_take_word(at.word++->word);
            continue;
        } else if (letter == 'k' || letter == 'K') {
            place = oph_read_number(&at);
            if (letter == 'k') memcpy(oph_raw_word(f, place), &(int){(int)oph_read_int(&at)}, sizeof(int));
            else memcpy(oph_raw_word(f, place), at.word++, sizeof(oph_saved));
            continue;
        } else {
            maker.cursor = (oph_cursor){at.next - 1, at.word};
            made = oph_make_described(&maker);
            at = maker.cursor;
        }
        at.next++;
        if ((place = oph_read_number(&at)) < locals) values[place] = made;
        else oph_rebind(f, place, made);
    }
    /* Only now, since a home may point at what a slot holds. */
    f->variables = has_staying ? OPH_DEAD_ONES_IN_HOMES : OPH_IN_SLOTS;
    if (has_staying) memcpy(homes, staying, (size_t)locals * sizeof *homes);
    for (int i = 0; i < locals; i++) {
        oph_slot copy = OPH_SLOT(i);
        if (oph_unlikely(keeps_copies) && oph_may_be_changed(oph_slot_object(copy), values[i])) {
            values[copy_count++] = values[i];
            continue;
        }
        OPH_SPILL_OBJECT(i, values[i]);
        if (oph_unlikely(oph_slot_is_counted(copy))) values[copy_count++] = (PyObject *)copy;
    }
    if (was_collecting) PyGC_Enable();
    for (int i = 0; i < copy_count; i++) oph_xdecref(values[i]);
    for (int i = 0; i < released_count; i++) oph_xdecref(released[i]);
    return -maker.has_failed;
}

static int64_t oph_nanoseconds(void)
{
#if OPH_PYTHON(13)
    PyTime_t now;
    return PyTime_PerfCounterRaw(&now), now;
#else
    return _PyTime_GetPerfCounter();
#endif
}

/* Counts a call that the fast body did not see through. If half of them fail, it is passed over for a while. */
static void oph_note_miss(oph_spec *spec)
{
    spec->score = Py_MIN(spec->score, -OPH_LEAST_SCORE) - 2;
    if (spec->score < OPH_LEAST_SCORE) spec->score = 100 * OPH_LEAST_SCORE;
}

/* The loop iterations to spend in the generic body. Changing bodies costs about as much as ten of them,
   so the wait doubles whenever a return to the fast body has failed. */
static unsigned short oph_longer_delay(oph_spec *spec)
{
    enum { LONGEST_WAIT = 1024 };
    return (unsigned short)(spec->reentry_delay = Py_MIN(2 * spec->reentry_delay + 1, LONGEST_WAIT));
}

/* The same at an exit. A re-entry that did not last has failed; while none is tried, the wait slowly shrinks. */
static unsigned short oph_delay_after_exit(oph_spec *spec)
{
    enum { LASTING_NANOSECONDS = 1500 };
    int64_t returned_at = spec->returned_at;
    spec->returned_at = 0;
    if (returned_at && oph_nanoseconds() - returned_at <= LASTING_NANOSECONDS) return oph_longer_delay(spec);
    return (unsigned short)(spec->reentry_delay = returned_at ? 1 : Py_MAX(spec->reentry_delay - spec->reentry_delay / 16 - 1, 1));
}

/* Pushes the frame, and gets it ready for the generic body. Returns -1 if memory ran out. */
static int oph_start_exit(oph_frame *f, int resume, oph_cursor cursor)
{
    const oph_spec *spec = f->function->spec;
    PyObject *error = oph_failed(f) ? oph_take_error() : NULL;
    if (!oph_accept(&cursor, '!')) Py_CLEAR(error);
    if (spec->kind == OPH_PLAIN) {
        oph_push_frames(f);
        oph_start_locals(f, spec, spec->named_count);
    }
    f->resume = resume;
    if (oph_run_exit(f, cursor) < 0) return Py_XDECREF(error), PyErr_NoMemory(), -1;
    if (error) oph_restore_error(error);
    return 0;
}

/* oph_reserve_frame without its promise of room. */
static oph_frame *oph_reserve_late(oph_frame *caller, oph_function *function)
{
    oph_frame *f = oph_push_data(caller->ts, function->spec->frame_size);
    if (!f) return PyErr_NoMemory(), NULL;
    caller->ts->datastack_top = (PyObject **)f;
    return oph_reserve_frame(caller, caller->ts, function, function->spec->statics->lines, function->spec->frame_size);
}

/* This is apart from the function that fast bodies call, as that is cold and so compiled for size. */
static OPH_HOT int oph_run_generic_body(oph_frame *f, oph_frame *caller, oph_function *function, oph_saved *saved, const char *exit,
                                        const char *reentries)
{
    oph_spec *spec = function->spec;
    PyObject *result = NULL, *arguments[OPH_MOST_PARAMETERS];
    int status = 0;
    /* With no exit, a generator goes on where its generic body was suspended. */
    if (exit) {
        oph_cursor cursor = {exit + 1, saved};
        int resume = oph_read_number(&cursor);
        unsigned short reentry_delay = reentries ? oph_delay_after_exit(spec) : 0;
        oph_log_exit(spec, exit);
        if (!oph_accept(&cursor, 'L') && !(f = oph_reserve_late(caller, function))) return (int)(saved[0].word = 0);
        status = oph_start_exit(f, resume, cursor);
        f->reentry_delay = reentry_delay;
        oph_repay_loans();
    }
    if (reentries) memset(arguments, 0, sizeof arguments);
    for (int i = 0; reentries && i < spec->native_arity - 1; i++) arguments[i] = OPH_LOCAL(i);
    /* A generator has no entry that could decline and check its assumptions, and may have no loop that would. */
    if (exit && !reentries && spec->kind != OPH_PLAIN && !oph_failed(caller)) oph_recheck_assumptions(function);
    while (status == 0) {
        result = spec->generic(f);
        if (f->state != OPH_LOOPING) break;
        f->state = OPH_FINISHED;
        int reentry = oph_find_reentry(f, saved, reentries, arguments);
        if (reentry) return spec->returned_at = oph_nanoseconds(), reentry;
        oph_log_exit(spec, "no re-entry");
        f->reentry_delay = oph_longer_delay(spec);
    }
    if (spec->kind == OPH_PLAIN) {
        if (!result) oph_note_error(f);
        oph_unlink_frame(f, f->ts);
        oph_close_frame(f, spec->slot_count);
        oph_pop_data(f->ts, f);
        if (!reentries) oph_note_miss(spec);
    }
    saved[0].word = oph_object_word(result);
    return 0;
}

int oph_leave_fast_body(oph_frame *f, oph_frame *caller, oph_function *function, oph_saved *saved, const char *exit, const char *reentries)
{
    return oph_run_generic_body(f, caller, function, saved, exit, reentries);
}

/* Calls a native entry again, once the data stack has room for its frame. */
static oph_word oph_enter_in_new_chunk(oph_frame *caller, oph_function *function, const oph_word *words, int count)
{
    void *start = oph_push_data_slowly(caller->ts, sizeof(void *));
    if (!start) return PyErr_NoMemory(), 0;
    oph_word result = oph_enter_native(caller, function, words, count);
    oph_pop_data_slowly(caller->ts, start);
    return result;
}

oph_word oph_fall_back_at_entry(oph_frame *caller, oph_function *function, oph_saved *saved, int objects)
{
    PyThreadState *ts = caller->ts;
    oph_spec *spec = function->spec;
    int count = spec->native_arity - 1, may_succeed = spec->assumptions && !oph_assumptions_hold(function, spec);
    PyObject *parameters[OPH_MOST_PARAMETERS];
    oph_word words[OPH_MOST_PARAMETERS] = {0};
    for (int i = 0; i < count; i++) {
        words[i] = saved[i].word;
        may_succeed |= objects >> i & !oph_is_object_word(words[i]);
    }
    oph_push_frames(caller);
    if (!oph_has_room_for_data(ts, spec->frame_size)) return oph_enter_in_new_chunk(caller, function, words, count);
    if (oph_recursion_remaining(ts) > 0 && oph_entry_is_slow(ts, saved)) {
        if (oph_enter_slowly(ts) < 0) return 0;
        may_succeed |= !oph_entry_is_slow(ts, saved);
    }
    oph_log_exit(spec, "fell back at entry");
    if (oph_box_words(words, count, parameters) < 0) return 0;
    oph_repay_loans();
    if (may_succeed && oph_recheck_assumptions(function))
        return oph_object_word(oph_call_native(caller, (PyObject *)function, NULL, parameters, count, (4u << count) - 4));
    oph_note_miss(spec);
    return oph_object_word(oph_run_generic(ts, function, parameters, count));
}
#endif
