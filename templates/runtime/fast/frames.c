/* Links the frames of fast bodies after the fact. */

#if OPH_FAST
void oph_link_open_frames(oph_frame *f)
{
    PyThreadState *ts = f->ts;
    oph_interpreter_frame **link = &oph_current_frame(ts), *outer = *link;
    for (oph_frame *caller; (caller = f->caller); f = caller) {
        const oph_spec *spec = f->function->spec;
        volatile oph_slot *slots = oph_slots(f); /* volatile: a call to memset would be slower */
        oph_start_frame(f, ts, f->function, spec, oph_frame_instruction(&f->py));
        for (int i = spec->named_count; i-- > 0;) slots[i] = OPH_EMPTY_SLOT;
        *link = &f->py;
        link = &f->py.previous;
    }
    *link = outer;
}

void oph_detach_fast_frame(oph_frame *f) { oph_detach_frame(f); }
#endif
