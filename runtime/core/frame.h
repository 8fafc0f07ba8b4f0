/* The frame of a running function. It ends in one of the interpreter's own, which is linked into the
   thread's stack and holds the locals, so tracebacks, warnings, `locals()` and `super()` see what they
   would see in the interpreter. It lives on the thread's data stack, or in a generator. */

/* Why a body returned. */
enum { OPH_FINISHED, OPH_YIELDED, OPH_DELEGATED, OPH_LOOPING };

/* Where a frame's variables are; see fast/homes.h. */
enum { OPH_IN_SLOTS, OPH_IN_HOMES, OPH_ALSO_IN_SLOTS, OPH_COPIED_WHILE_SUSPENDED = 7, OPH_DEAD_ONES_IN_HOMES = 8 };

struct oph_frame {
    PyThreadState *ts;
    /* Null, but while the frame of a fast body is only reserved; see fast/frames.h. */
    oph_frame *caller;
    /* Kept alive by the caller, or by the generator. */
    oph_function *function;
    /* For oph_receive: a new reference, or null if an error was thrown in. */
    PyObject *sent;
    /* Where the body goes on; 0 is its start. */
    int resume;
    /* OPH_FINISHED when a body is entered. */
    unsigned char state;
    /* Whether the error that is on its way already has this frame in its traceback. */
    unsigned char reraised;
    /* Loop iterations left until a generic body returns to the fast one; 0 if there is none. */
    unsigned short reentry_delay;
    unsigned char variables;
    /* Which of its line's marks the traceback of that error gets. An op sets it only when it has failed. */
    unsigned char mark;
    oph_interpreter_frame py;
};

#define OPH_FRAME_SIZE(words) (offsetof(oph_frame, py.localsplus) + (size_t)(words) * sizeof(uint64_t))

/* The frame that is on top of the thread's stack, which must be a compiled one. */
#define oph_top_frame(ts) oph_frame_around(oph_current_frame(ts))
#define oph_frame_around(frame) ((oph_frame *)((char *)(frame) - offsetof(oph_frame, py)))

OPH_INLINE oph_slot *oph_slots(oph_frame *f) { return (oph_slot *)((char *)f + OPH_FRAME_SIZE(0)); }

/* For generated code, in which `f` is the frame and `k` the function's statics. */
#define OPH_SLOT(slot) (((oph_slot *)((char *)f + OPH_FRAME_SIZE(0)))[slot])
#define OPH_LOCAL(slot) oph_slot_object(OPH_SLOT(slot))
#define OPH_BIND(slot, object) (OPH_SLOT(slot) = (oph_slot)(object))
#define OPH_AT(line) (oph_frame_instruction(&f->py) = k->head.lines + (line))
#define OPH_SPILL_OBJECT(slot, object) (OPH_SLOT(slot) = (object) ? (oph_slot)(object) : OPH_EMPTY_SLOT)
#define OPH_RESTORE_OBJECT(slot, object) ((object) = OPH_LOCAL(slot), OPH_SLOT(slot) = OPH_EMPTY_SLOT)
#define OPH_SPILL_WORD(word, value) memcpy((char *)f + OPH_FRAME_SIZE(word), &(value), sizeof(value))
#define OPH_RESTORE_WORD(word, value) memcpy(&(value), (char *)f + OPH_FRAME_SIZE(word), sizeof(value))

/* Steals `value`, which may be null, and releases what the slot held. */
OPH_API void oph_rebind(oph_frame *f, int slot, PyObject *value);
/* Raises UnboundLocalError, or NameError for a free variable. */
OPH_API void oph_raise_unbound(oph_frame *f, int slot);
/* Adds the frame to the traceback of the error that is set, unless it was `reraised`; resets that and `mark`. */
OPH_API void oph_note_error(oph_frame *f);
/* The frame's object, made on first use. Borrowed; null on an error. */
OPH_API PyFrameObject *oph_frame_object(oph_frame *f);
OPH_API int oph_poll_slowly(PyThreadState *ts);
OPH_API PyObject *oph_receive(oph_frame *f);

#define oph_poll(f) (oph_unlikely(oph_interrupted((f)->ts)) ? oph_poll_slowly((f)->ts) : 0)
#define oph_failed(f) oph_error_is_set((f)->ts)

/* Fills in all of a frame but its slots. The function is prepared. */
OPH_INLINE void oph_start_frame(oph_frame *f, PyThreadState *ts, oph_function *function, const oph_spec *spec,
                                oph_instruction *instruction)
{
    oph_module *module = function->module;
    f->ts = ts;
    f->caller = NULL;
    f->function = function;
    f->resume = 0;
    f->state = OPH_FINISHED;
    f->reraised = 0;
    f->reentry_delay = 0;
    f->variables = OPH_IN_SLOTS;
    f->mark = 0;
    oph_describe_frame(&f->py, spec->code, module->placeholder_function, module->globals, module->builtins, instruction);
}

/* Stands for the caller of a call that comes from outside compiled code. */
#define OPH_ROOT_FRAME(name) oph_frame name; name.ts = oph_thread_state(), name.caller = NULL

/* A stretch of some thread's C stack that is known to have room below it. */
#define OPH_STACK_WINDOW (128 * 1024)
#ifdef Py_GIL_DISABLED
OPH_API OPH_THREAD_LOCAL uintptr_t oph_stack_window;
#else
OPH_API uintptr_t oph_stack_window;
#endif

/* Raises RecursionError if the C stack is nearly used up; else moves the window to the caller. */
OPH_API int oph_check_stack(void);
/* Checks the recursion limit and the C stack, and polls. */
OPH_API int oph_enter_slowly(PyThreadState *ts);

OPH_INLINE void oph_link_frame(oph_frame *f, PyThreadState *ts)
{
    f->py.previous = oph_current_frame(ts);
    oph_current_frame(ts) = &f->py;
    oph_recursion_remaining(ts)--;
}

/* Whether a frame that was just linked needs oph_enter_slowly. `here` is an address on the C stack. */
OPH_INLINE int oph_entry_is_slow(PyThreadState *ts, void *here)
{
    return oph_recursion_remaining(ts) < 0 || (uintptr_t)here - oph_stack_window > OPH_STACK_WINDOW ||
           oph_interrupted(ts);
}

OPH_INLINE void oph_unlink_frame(oph_frame *f, PyThreadState *ts)
{
    oph_current_frame(ts) = f->py.previous;
    oph_recursion_remaining(ts)++;
}

/* For an unlinked frame that has a `frame_obj` or `f_locals`: releases both. If the frame object is
   still in use it takes over the named locals, and their slots are left empty. Keeps a pending error. */
OPH_API void oph_detach_frame(oph_frame *f);

/* Releases everything that an unlinked frame holds; from 3.14, as the interpreter does, the last slot first. */
OPH_INLINE void oph_close_frame(oph_frame *f, int slot_count)
{
    oph_slot *slots = oph_slots(f);
    if (oph_unlikely(f->py.frame_obj || f->py.f_locals)) oph_detach_frame(f);
    for (int i = 0; i < slot_count; i++) {
        oph_slot slot = slots[OPH_PYTHON(14) ? slot_count - 1 - i : i];
        if (oph_slot_is_counted(slot)) oph_decref((PyObject *)slot);
    }
}

OPH_INLINE void oph_copy_closure(oph_frame *f, const oph_spec *spec)
{
    oph_slot *slots = oph_slots(f);
    for (int i = 0; i < spec->free_count; i++) {
        PyObject *cell = PyTuple_GET_ITEM(f->function->closure, i);
        slots[spec->named_count - spec->free_count + i] = (oph_slot)Py_NewRef(cell);
    }
}

OPH_INLINE void oph_empty_slots_from(oph_frame *f, int first, int end)
{
    for (int i = first; i < end; i++) {
        OPH_SLOT(i) = OPH_EMPTY_SLOT;
        OPH_KEEP_LOOP();
    }
}

/* Empties the first slots, four at a time. What lies beyond them may be in use, so the last round spills over the frame's
   last fields instead. Fill those in afterwards. */
OPH_INLINE void oph_empty_slots_before_start(oph_frame *f, int count)
{
    for (oph_slot *end = oph_slots(f) + count; end > oph_slots(f); end -= 4) {
        memcpy(end - 4, (const oph_slot[]){OPH_EMPTY_SLOT, OPH_EMPTY_SLOT, OPH_EMPTY_SLOT, OPH_EMPTY_SLOT}, 4 * sizeof *end);
        OPH_KEEP_LOOP();
    }
}

/* Empties the slots after the parameters, and copies in the closure. */
OPH_INLINE void oph_start_locals(oph_frame *f, const oph_spec *spec, int parameter_count)
{
    oph_empty_slots_from(f, parameter_count, spec->slot_count);
    oph_copy_closure(f, spec);
}
