/* Pushes the frames of fast bodies after the fact. */

#if OPH_BODIES
void oph_push_reserved_frames(oph_frame *f)
{
    PyThreadState *ts = f->ts;
    oph_interpreter_frame *below = oph_current_frame(ts);
    oph_current_frame(ts) = &f->py;
    for (oph_frame *caller = f->caller;; f = caller, caller = f->caller) {
        const oph_spec *spec = f->function->spec;
        unsigned char mark = f->mark;
        oph_instruction *instruction = oph_frame_instruction(&f->py);
        oph_empty_slots_before_start(f, spec->named_count);
        oph_start_frame(f, ts, f->function, spec, instruction);
        f->variables = OPH_IN_HOMES;
        f->mark = mark;
        oph_borrow_closure(f, spec);
        if (!caller->caller) break;
        f->py.previous = &caller->py;
    }
    f->py.previous = below;
}

void oph_detach_fast_frame(oph_frame *f)
{
    const oph_spec *spec = f->function->spec;
    oph_copy_closure(f, spec);
    oph_close_frame(f, spec->named_count);
}
#endif
