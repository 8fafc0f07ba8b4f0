/* Reads the homes of a frame. */

#if OPH_BODIES
/* A new reference to what a local holds; null, with no error set, if it is unbound or cannot be made. */
static PyObject *oph_value_at_home(oph_frame *f, int local)
{
    oph_home *homes = oph_homes_of(f), home = homes[local];
    PyObject *value;
    if (oph_is_mark(home)) {
        oph_maker maker;
        maker.cursor.next = f->function->spec->home_descriptions + oph_mark_description(home);
        maker.cursor.word = (oph_saved *)(homes + oph_mark_words(home));
        maker.remembered_count = maker.has_failed = 0;
        value = oph_make_described(&maker);
    }
    else value = home ? oph_box_word(home) : NULL;
    if (home && !value) PyErr_Clear();
    return value;
}

/* Only a frame that has an object has been seen. In any other, the slot had what a re-entry left there. */
void oph_replace_copy(oph_frame *f, int local)
{
    oph_home home = oph_homes_of(f)[local];
    oph_rebind(f, local, f->py.frame_obj && oph_is_object_word(home) ? Py_XNewRef((PyObject *)(uintptr_t)home) : NULL);
}

/* This is no cold path where errors are common, as a traceback keeps its frames. */
static OPH_HOT void oph_fill_slots_from_homes(oph_frame *f)
{
    const oph_spec *spec = f->function->spec;
    const oph_home *homes = oph_homes_of(f);
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    int was_collecting = !OPH_PYTHON(12) && PyGC_Disable();
    int is_suspended = spec->kind > OPH_PLAIN && oph_generator_of(f)->status == OPH_SUSPENDED;
    int is_generic = f->variables == OPH_DEAD_ONES_IN_HOMES;
    f->variables = is_generic ? OPH_IN_SLOTS : is_suspended ? OPH_COPIED_WHILE_SUSPENDED : OPH_IN_HOMES | OPH_ALSO_IN_SLOTS;
    for (int i = 0; i < spec->named_count - spec->free_count; i++)
        if (OPH_LOCAL(i) ? !is_generic : homes[i] != 0) oph_rebind(f, i, oph_value_at_home(f, i));
    if (was_collecting) PyGC_Enable();
    PyErr_Restore(type, error, traceback);
}

void oph_copy_homes(oph_frame *f)
{
    if (f->variables != OPH_IN_SLOTS && f->variables != OPH_COPIED_WHILE_SUSPENDED) oph_fill_slots_from_homes(f);
}
#endif
