/* How a generator, a coroutine or an asynchronous generator runs: send, throw, close and delegation. */

#define as_generator(object) ((oph_generator *)(object))
#define is_compiled_coroutine(object) Py_IS_TYPE(object, oph_shared->coroutine_type)
#define is_driven_directly(object) (oph_is_generator(object) || is_compiled_coroutine(object))

static const char *generator_noun(const oph_generator *generator)
{
    int kind = generator->spec->kind;
    return kind == OPH_GENERATOR ? "generator" : kind == OPH_COROUTINE ? "coroutine" : "async generator";
}

/* Where the running code is, as a tuple of (file, line, name) for `cr_origin`. */
static OPH_COLD PyObject *describe_origin(PyThreadState *ts)
{
    PyObject *entries = PyList_New(0);
    PyFrameObject *frame = PyThreadState_GetFrame(ts);
    while (entries && frame && PyList_GET_SIZE(entries) < ts->coroutine_origin_tracking_depth) {
        PyCodeObject *code = PyFrame_GetCode(frame);
        PyObject *entry = Py_BuildValue("OiO", code->co_filename, PyFrame_GetLineNumber(frame), code->co_name);
        if (!entry || PyList_Append(entries, entry) < 0) Py_CLEAR(entries);
        Py_XDECREF(entry);
        Py_DECREF(code);
        Py_SETREF(frame, PyFrame_GetBack(frame));
    }
    Py_XDECREF(frame);
    if (entries) Py_SETREF(entries, PyList_AsTuple(entries));
    return entries;
}

/* A generator whose parameters are unbound. Bind them, and then call oph_finish_generator. */
OPH_INLINE oph_generator *oph_blank_generator(PyThreadState *ts, oph_function *function)
{
    oph_spec *spec = function->spec;
    PyTypeObject *type = spec->kind == OPH_GENERATOR   ? oph_generator_type
                         : spec->kind == OPH_COROUTINE ? oph_shared->coroutine_type
                                                       : oph_shared->async_generator_type;
    int size = spec->slot_count + spec->word_count;
    oph_generator *generator = size > OPH_LARGEST_SPARE_GENERATOR ? NULL : as_generator(oph_take_spare(&oph_spares->generators[size], type));
    if (!generator && !(generator = PyObject_GC_NewVar(oph_generator, type, size))) return NULL;
    oph_frame *f = &generator->frame;
    generator->spec = spec;
    generator->delegate = generator->weak_references = generator->origin_or_finalizer = NULL;
    generator->handled.exc_value = generator->name = generator->qualname = generator->code = NULL;
    if (oph_unlikely((uintptr_t)function->name | (uintptr_t)function->qualname | (uintptr_t)function->code))
        generator->name = Py_XNewRef(function->name), generator->qualname = Py_XNewRef(function->qualname), generator->code = Py_XNewRef(function->code);
    generator->sink = NULL;
    generator->status = OPH_CREATED;
    generator->delegates_to_sequence = generator->yields_words = 0;
    generator->hooked = generator->exhausted = generator->awaited = 0;
    oph_empty_slots_before_start(f, spec->slot_count);
    oph_start_frame(f, ts, (oph_function *)Py_NewRef(function), spec, spec->statics->lines);
    f->sent = NULL;
    f->py.previous = NULL;
    oph_copy_closure(f, spec);
    return generator;
}

OPH_INLINE PyObject *oph_finish_generator(oph_generator *generator, PyThreadState *ts)
{
    oph_track(generator);
    if (oph_unlikely(ts->coroutine_origin_tracking_depth) && generator->spec->kind == OPH_COROUTINE &&
        !(generator->origin_or_finalizer = describe_origin(ts))) {
        Py_CLEAR(generator);
    }
    return (PyObject *)generator;
}

PyObject *oph_new_generator(PyThreadState *ts, oph_function *function, PyObject **parameters)
{
    int count = oph_parameter_count(function->spec);
    oph_generator *generator = oph_blank_generator(ts, function);
    if (!generator) return oph_release_items(parameters, count), NULL;
    for (int i = 0; i < count; i++) {
        oph_slots(&generator->frame)[i] = (oph_slot)parameters[i];
        OPH_KEEP_LOOP();
    }
    return oph_finish_generator(generator, ts);
}

/* Releases all that a generator needs in order to run. It is neither running nor closed. */
static void retire_generator(oph_generator *generator)
{
    generator->status = OPH_CLOSED;
    Py_CLEAR(generator->delegate);
    oph_close_frame(&generator->frame, generator->spec->slot_count);
    Py_CLEAR(generator->handled.exc_value);
    Py_CLEAR(generator->frame.function);
    oph_repay_loans();
}

/* Raises an error whose cause is the one that is set. */
static OPH_COLD void raise_from_current(PyObject *type, const char *format, ...)
{
    PyObject *cause = oph_take_error(), *error;
    va_list values;
    va_start(values, format);
    PyErr_FormatV(type, format, values);
    va_end(values);
    error = oph_take_error();
    PyException_SetCause(error, Py_NewRef(cause));
    PyException_SetContext(error, cause);
    oph_restore_error(error);
}

/* Ends an iteration with `value`, which is stolen. Returns null. */
static PyObject *raise_stop_iteration(PyObject *value)
{
    PyObject *error = value == Py_None ? PyObject_CallNoArgs(PyExc_StopIteration)
                                       : PyObject_CallOneArg(PyExc_StopIteration, value);
    Py_DECREF(value);
    if (error) PyErr_SetObject(PyExc_StopIteration, error);
    Py_XDECREF(error);
    return NULL;
}

/* What a method such as `throw` returned, in the terms of PyIter_Send. */
static PySendResult outcome_of_method(PyObject **result)
{
    PyObject *error, *value;
    if (*result) return PYGEN_NEXT;
    if (!PyErr_ExceptionMatches(PyExc_StopIteration)) return PYGEN_ERROR;
    error = oph_take_error();
    value = ((PyStopIterationObject *)error)->value;
    *result = Py_NewRef(value ? value : Py_None);
    Py_DECREF(error);
    return PYGEN_RETURN;
}

/* The reverse. */
static PyObject *result_of_method(PySendResult outcome, PyObject *result)
{
    return outcome == PYGEN_RETURN ? raise_stop_iteration(result) : result;
}

/* Runs the body of an entered generator with `sent`, which is stolen, or with the error that is set. */
static PyObject *resume_body(oph_generator *generator, PyObject *sent)
{
    generator->frame.sent = sent;
    generator->frame.state = OPH_FINISHED;
    Py_CLEAR(generator->delegate);
    return generator->spec->body(&generator->frame);
}

/* Returns whether the delegate has yielded `*result`. If not, that is what it has returned, or null. */
static int send_to_delegate(oph_generator *generator, PyObject *value, PyObject **result)
{
    PyObject *delegate = generator->delegate;
    PySendResult outcome = PYGEN_ERROR;
    if (is_driven_directly(delegate)) {
        outcome = oph_send_slowly(as_generator(delegate), value, result);
    } else if (OPH_PYTHON(15) && generator->delegates_to_sequence && value != Py_None) {
        *result = PyErr_Format(PyExc_AttributeError, "'%s' object has no attribute 'send'",
                               Py_IS_TYPE(delegate, &PyListIter_Type) ? "list" : "tuple");
    } else {
        outcome = PyIter_Send(delegate, value, result);
    }
    if (outcome != PYGEN_NEXT) return 0;
    if (is_traced(generator, OPH_CALLS) && trace_delegated_yield(&generator->frame, *result) < 0) Py_CLEAR(*result);
    return *result != NULL;
}

/* send_to_delegate, for the first time. A compiled one that has not started is all but called. */
OPH_INLINE int start_delegate(oph_generator *generator, PyObject **result)
{
    oph_generator *inner = as_generator(generator->delegate = *result);
    PyThreadState *ts = generator->frame.ts;
    if (!is_driven_directly(generator->delegate) || inner->status != OPH_CREATED || generator->spec->trace || oph_recursion_remaining(ts) <= 0 ||
        oph_entry_is_slow(ts, &ts))
        return send_to_delegate(generator, Py_None, result);
    oph_enter_generator(inner, ts);
    *result = inner->spec->body(&inner->frame);
    if (inner->frame.state != OPH_FINISHED || !*result) return oph_settle_generator(inner, result) == PYGEN_NEXT;
    oph_leave_generator(inner, ts);
    return retire_generator(inner), 0;
}

PySendResult oph_settle_generator(oph_generator *generator, PyObject **result)
{
    oph_frame *f = &generator->frame;
    while (f->state == OPH_DELEGATED) {
        if (start_delegate(generator, result)) break;
        *result = resume_body(generator, *result);
    }
    if (!*result) oph_note_error(f);
    oph_leave_generator(generator, f->ts);
    if (f->state != OPH_FINISHED) return oph_repay_loans(), PYGEN_NEXT;
    if (!*result && PyErr_ExceptionMatches(PyExc_StopIteration)) {
        raise_from_current(PyExc_RuntimeError, "%s raised StopIteration", generator_noun(generator));
    } else if (!*result && generator->spec->kind == OPH_ASYNC_GENERATOR && PyErr_ExceptionMatches(PyExc_StopAsyncIteration)) {
        raise_from_current(PyExc_RuntimeError, "async generator raised StopAsyncIteration");
    }
    retire_generator(generator);
    return *result ? PYGEN_RETURN : PYGEN_ERROR;
}

/* Raises the error that is set at the place where an entered generator stands. */
static PySendResult raise_in_body(oph_generator *generator, PyObject **result)
{
    *result = generator->frame.resume ? resume_body(generator, NULL) : NULL;
    return oph_settle_generator(generator, result);
}

/* For a generator that is running or closed. A closed one lets an error that is thrown in pass. */
static OPH_COLD PySendResult refuse_to_resume(oph_generator *generator, int throwing, PyObject **result)
{
    *result = NULL;
    if (generator->status == OPH_RUNNING) {
        PyErr_Format(PyExc_ValueError, "%s already executing", generator_noun(generator));
    } else if (generator->spec->kind == OPH_COROUTINE) {
        PyErr_SetString(PyExc_RuntimeError, "cannot reuse already awaited coroutine");
    } else if (!throwing) {
        *result = Py_NewRef(Py_None);
    }
    return *result ? PYGEN_RETURN : PYGEN_ERROR;
}

/* Sends to an entered generator, and leaves it. */
OPH_INLINE PySendResult step_entered(oph_generator *generator, PyThreadState *ts, int starts, PyObject *value, PyObject **result)
{
    if (oph_unlikely(oph_entry_is_slow(ts, &ts))) {
        /* A signal is left to the innermost of a chain of delegates. */
        int status = generator->delegate && oph_recursion_remaining(ts) >= 0 ? oph_check_stack() : oph_enter_slowly(ts);
        if (status < 0) return raise_in_body(generator, result);
    }
    if (!generator->delegate) {
        *result = resume_body(generator, starts ? NULL : Py_NewRef(value));
    } else if (is_traced(generator, OPH_CALLS) && trace_delegated_resume(&generator->frame) < 0) {
        *result = resume_body(generator, NULL);
    } else if (send_to_delegate(generator, value, result)) {
        oph_leave_generator(generator, ts);
        return PYGEN_NEXT;
    } else {
        *result = resume_body(generator, *result);
    }
    return oph_settle_generator(generator, result);
}

#define passes_straight_on(generator) \
    ((generator)->delegate && !(generator)->spec->trace && is_driven_directly((generator)->delegate) && \
     as_generator((generator)->delegate)->status == OPH_SUSPENDED)

PySendResult oph_send_slowly(oph_generator *generator, PyObject *value, PyObject **result)
{
    PyThreadState *ts = oph_thread_state();
    int starts = generator->status == OPH_CREATED;
    if (generator->status >= OPH_RUNNING) return refuse_to_resume(generator, 0, result);
    if (starts && value != Py_None) {
        *result = PyErr_Format(PyExc_TypeError, "can't send non-None value to a just-started %s", generator_noun(generator));
        return PYGEN_ERROR;
    }
    /* A chain of delegates is walked in a loop. The way back is the thread's stack of handled exceptions. */
    oph_generator *inner = generator;
    oph_enter_generator(inner, ts);
    while (passes_straight_on(inner) && oph_recursion_remaining(ts) >= 0) oph_enter_generator(inner = as_generator(inner->delegate), ts);
    PySendResult outcome = step_entered(inner, ts, starts, value, result);
    while (inner != generator) {
        inner = as_generator((char *)ts->exc_info - offsetof(oph_generator, handled));
        if (outcome == PYGEN_NEXT) oph_leave_generator(inner, ts);
        else *result = resume_body(inner, *result), outcome = oph_settle_generator(inner, result);
    }
    return outcome;
}

/* Throws the error that is set into the body itself, past any delegate. */
static PySendResult throw_into_body(oph_generator *generator, PyObject **result)
{
    PyObject *handled = generator->handled.exc_value;
    if (generator->status >= OPH_RUNNING) return refuse_to_resume(generator, 1, result);
    oph_enter_generator(generator, oph_thread_state());
    if (handled && handled != Py_None) {
        /* Raising it anew makes what the body is handling its context. */
#if OPH_PYTHON(12)
        PyObject *error = oph_take_error();
#else
        /* On 3.11 that loses the frames that the error has passed since it was last caught. */
        PyObject *type, *error, *traceback;
        PyErr_Fetch(&type, &error, &traceback);
        PyErr_NormalizeException(&type, &error, &traceback);
        Py_DECREF(type);
        Py_XDECREF(traceback);
#endif
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
        Py_DECREF(error);
    }
    if (is_traced(generator, OPH_CALLS)) trace_throw_in(generator);
    return raise_in_body(generator, result);
}

/* Sets the error that the arguments of `throw` describe, or returns -1 if they describe none. */
static int set_thrown_error(PyObject *const *args, Py_ssize_t count)
{
    PyObject *type = args[0], *value = count > 1 ? args[1] : Py_None;
    PyObject *traceback = count > 2 && args[2] != Py_None ? args[2] : NULL;
    if (traceback && !PyTraceBack_Check(traceback)) {
        PyErr_SetString(PyExc_TypeError, "throw() third argument must be a traceback object");
    } else if (PyExceptionClass_Check(type)) {
        Py_INCREF(type);
        Py_INCREF(value);
        Py_XINCREF(traceback);
        PyErr_NormalizeException(&type, &value, &traceback);
        PyErr_Restore(type, value, traceback);
        return 0;
    } else if (!PyExceptionInstance_Check(type)) {
        PyErr_Format(PyExc_TypeError, "exceptions must be classes or instances deriving from BaseException, not %s",
                     Py_TYPE(type)->tp_name);
    } else if (value != Py_None) {
        PyErr_SetString(PyExc_TypeError, "instance exception may not have a separate value");
    } else {
        PyErr_Restore(Py_NewRef(Py_TYPE(type)), Py_NewRef(type), traceback ? Py_NewRef(traceback) : PyException_GetTraceback(type));
        return 0;
    }
    return -1;
}

static PyObject *close_generator(PyObject *self, PyObject *unused);

/* Closes what a suspended generator is waiting for. */
static int close_delegate(oph_generator *generator)
{
    static PyObject *close_name;
    PyObject *delegate = generator->delegate, *method = NULL, *result;
    generator->status = OPH_RUNNING;
    if (oph_check_stack() < 0 || !oph_intern(&close_name, "close")) {
        result = NULL;
    } else if (is_driven_directly(delegate)) {
        result = close_generator(delegate, NULL);
    } else {
        if (lookup_optional_attribute(delegate, close_name, &method) < 0) report_unraisable("closing generator", delegate);
        result = method ? PyObject_CallNoArgs(method) : Py_NewRef(Py_None);
    }
    Py_XDECREF(method);
    Py_XDECREF(result);
    generator->status = OPH_SUSPENDED;
    return result ? 0 : -1;
}

static PySendResult throw_into_generator(oph_generator *generator, PyObject *const *args, Py_ssize_t count,
                                         int exit_closes, PyObject **result);

/* `method` is the delegate's `throw`, or null if it is driven directly. */
static PySendResult throw_into_delegate(oph_generator *generator, PyObject *method, PyObject *const *args,
                                        Py_ssize_t count, int exit_closes, PyObject **result)
{
    PyThreadState *ts = oph_thread_state();
    PyObject *delegate = generator->delegate;
    PySendResult outcome = PYGEN_ERROR;
    *result = NULL;
    oph_enter_generator(generator, ts);
    ts->exc_info = generator->handled.previous_item;
    if (oph_check_stack() < 0) {
        outcome = PYGEN_ERROR;
    } else if (!method) {
        outcome = throw_into_generator(as_generator(delegate), args, count, exit_closes, result);
    } else if (count > 1 && (PyGen_CheckExact(delegate) || PyCoro_CheckExact(delegate))) {
        /* These would warn a second time about the form with several arguments. */
        PyObject *error = set_thrown_error(args, count) < 0 ? NULL : oph_take_error();
        if (error) *result = PyObject_CallOneArg(method, error);
        Py_XDECREF(error);
    } else {
        *result = PyObject_Vectorcall(method, args, (size_t)count, NULL);
    }
    if (outcome == PYGEN_ERROR) outcome = outcome_of_method(result);
    oph_leave_generator(generator, ts);
    if (outcome == PYGEN_NEXT) return outcome;
    if (outcome == PYGEN_ERROR) return throw_into_body(generator, result);
    oph_enter_generator(generator, ts);
    if (is_traced(generator, OPH_CALLS) && trace_delegated_resume(&generator->frame) < 0) Py_CLEAR(*result);
    *result = resume_body(generator, *result);
    return oph_settle_generator(generator, result);
}

/* `args` are those of `throw`. With `exit_closes`, GeneratorExit closes a delegate rather than entering it. */
static PySendResult throw_into_generator(oph_generator *generator, PyObject *const *args, Py_ssize_t count,
                                         int exit_closes, PyObject **result)
{
    static PyObject *throw_name;
    PyObject *delegate = generator->status == OPH_SUSPENDED ? generator->delegate : NULL, *method = NULL;
    *result = NULL;
    if (delegate && exit_closes && PyErr_GivenExceptionMatches(args[0], PyExc_GeneratorExit)) {
        if (close_delegate(generator) < 0) return throw_into_body(generator, result);
    } else if (delegate && is_driven_directly(delegate)) {
        return throw_into_delegate(generator, NULL, args, count, exit_closes, result);
    } else if (delegate) {
        int found = -1;
        generator->status = OPH_RUNNING;
        if (oph_intern(&throw_name, "throw")) found = lookup_optional_attribute(delegate, throw_name, &method);
        generator->status = OPH_SUSPENDED;
        if (found < 0) return PYGEN_ERROR;
        if (found) {
            PySendResult outcome = throw_into_delegate(generator, method, args, count, exit_closes, result);
            Py_DECREF(method);
            return outcome;
        }
    }
    return set_thrown_error(args, count) < 0 ? PYGEN_ERROR : throw_into_body(generator, result);
}

/* Whether nothing would notice GeneratorExit, so that the body need not run. */
static int closes_quietly(oph_generator *generator)
{
    int point = generator->frame.resume;
    if (generator->status >= OPH_RUNNING || generator->delegate) return 0;
    if (is_traced(generator, OPH_CALLS)) return point == 0 && OPH_PYTHON(12);
    return point == 0 || !generator->spec->guards_a_yield;
}

static PyObject *close_generator(PyObject *self, PyObject *unused)
{
    oph_generator *generator = as_generator(self);
    PyObject *result;
    (void)unused;
    if (closes_quietly(generator)) retire_generator(generator);
    if (generator->status == OPH_CLOSED) Py_RETURN_NONE;
    if (generator->status == OPH_RUNNING || !generator->delegate || close_delegate(generator) == 0) {
        PyErr_SetNone(PyExc_GeneratorExit);
    }
    switch (throw_into_body(generator, &result)) {
    case PYGEN_NEXT:
        Py_DECREF(result);
        return PyErr_Format(PyExc_RuntimeError, "%s ignored GeneratorExit", generator_noun(generator));
    case PYGEN_RETURN:
        if (!OPH_PYTHON(13)) Py_SETREF(result, Py_NewRef(Py_None));
        return result;
    default:
        if (!PyErr_ExceptionMatches(PyExc_GeneratorExit)) return NULL;
        PyErr_Clear();
        Py_RETURN_NONE;
    }
}
