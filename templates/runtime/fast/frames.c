/* Links the frames of fast bodies after the fact. */

#if OPH_FAST
void oph_link_open_frames(oph_frame *f)
{
    PyThreadState *ts = f->ts;
    oph_interpreter_frame **link = &oph_current_frame(ts), *outer = *link;
    for (oph_frame *caller; (caller = f->caller); f = caller) {
        const oph_spec *spec = f->function->spec;
        oph_start_frame(f, ts, f->function, spec, oph_frame_instruction(&f->py));
        oph_empty_slots_from(f, 0, spec->named_count);
        *link = &f->py;
        link = &f->py.previous;
    }
    *link = outer;
}

void oph_detach_fast_frame(oph_frame *f) { oph_detach_frame(f); }
#endif
