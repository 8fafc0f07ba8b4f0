/* From the generic body back to the fast one, at a loop header.

   A re-entry's description starts with `@` and the resume point, and leaves its words in `saved`. `s` names a slot that stays as
   it is, and `k` and `K` a raw word. `=` names a slot too, and what follows says what it must hold:
     C  of this exact class    r  an object that outlives the call    o  an object    O  an object or null    z  null
     the numbers and iterators of descriptions.c, each before its parts; `+` or `-` gives the step that a range must have */

#if OPH_BODIES

#define oph_raw_word(f, index) ((char *)(f) + OPH_FRAME_SIZE((f)->function->spec->slot_count + (index)))

typedef struct {
    oph_cursor cursor;
    /* The objects to which the fast body will need references. */
    PyObject **owned;
    int owned_count;
} oph_reentry;

static void oph_hand_back(oph_reentry *reentry, int64_t value) { reentry->cursor.word++->word = (uint64_t)value; }

static int oph_expect(oph_reentry *reentry, PyObject *object);

static int oph_expect_number(oph_reentry *reentry, char letter, PyObject *object)
{
    oph_saved *word = reentry->cursor.word++;
    int64_t integer = 0;
    int fits, flag;
    if (letter == 'f') return oph_unbox_float(object, &word->real);
    if (letter == 'u') return oph_unbox_uint(object, &word->word);
    if (letter == 'n') return oph_hand_back(reentry, oph_is_int(object)), oph_unbox_real(object, &word->real);
    if (letter == 'j') return oph_unbox_complex(object, &word->real) && (reentry->cursor.word++->real = oph_imaginary_part(), 1);
    if (letter == 'b') fits = oph_unbox_bool(object, &flag), integer = flag;
    else if (letter == 'c') fits = PyUnicode_CheckExact(object) && oph_only_char(object, &integer);
    else fits = oph_unbox_int(object, &integer);
    word->word = (uint64_t)integer;
    return fits;
}

static int oph_expect_range(oph_reentry *reentry, const oph_range_iterator *range)
{
    int sign = oph_accept(&reentry->cursor, '+') ? 1 : oph_accept(&reentry->cursor, '-') ? -1 : 0;
    int64_t next = oph_range_next(range), span, stop;
    if (sign && range->step != sign * oph_read_wide_number(&reentry->cursor)) return 0;
    if (!oph_multiply_int(oph_range_left(range), range->step, &span) || !oph_add_int(next, span, &stop)) return 0;
    oph_hand_back(reentry, next);
    oph_hand_back(reentry, stop);
    oph_hand_back(reentry, range->step);
    return oph_is_modest_range(next, stop, range->step);
}

/* An iterator that anything else could see must stay an object. */
static int oph_expect_iterator(oph_reentry *reentry, char letter, int number, PyObject *object)
{
    PyTypeObject *const table_iterators[] = {&PyDictIterKey_Type, &PyDictIterValue_Type, &PyDictIterItem_Type, &PySetIter_Type};
    if (Py_REFCNT(object) != 1) return 0;
    if (letter == 'R') return Py_IS_TYPE(object, &PyRangeIter_Type) && oph_expect_range(reentry, (oph_range_iterator *)object);
    if (letter == 'S' ? oph_is_sequence_iterator(object) : letter == 'V' && Py_IS_TYPE(object, &PyListRevIter_Type)) {
        oph_hand_back(reentry, ((oph_sequence_iterator *)object)->index);
        return oph_expect(reentry, ((oph_sequence_iterator *)object)->sequence);
    }
    if (letter == 'D' && Py_IS_TYPE(object, table_iterators[number])) {
        oph_dict_iterator *entries = (oph_dict_iterator *)object;
        oph_hand_back(reentry, entries->position);
        oph_hand_back(reentry, entries->size);
        oph_hand_back(reentry, oph_items_left(object));
        return oph_expect(reentry, entries->dict);
    }
    if (letter == 'E' && Py_IS_TYPE(object, &PyEnum_Type)) {
        oph_enumerate_iterator *counter = (oph_enumerate_iterator *)object;
        oph_hand_back(reentry, counter->number);
        return oph_is_modest_range(counter->number, 0, 2) && oph_expect(reentry, counter->iterator);
    }
    oph_zip_iterator *zip = (oph_zip_iterator *)object;
    if (letter != 'Z' || !Py_IS_TYPE(object, &PyZip_Type) || zip->is_strict || zip->count != number) return 0;
    for (int i = 0; i < number; i++)
        if (!oph_expect(reentry, PyTuple_GET_ITEM(zip->iterators, i))) return 0;
    return 1;
}

static int oph_expect(oph_reentry *reentry, PyObject *object)
{
    PyTypeObject *const exact_classes[] = {&PyList_Type, &PyTuple_Type, &PyUnicode_Type, &PyBytes_Type,
                                           &PyByteArray_Type, &PyDict_Type, &PySet_Type, oph_deque_class, OPH_NONE_TYPE};
    oph_cursor *cursor = &reentry->cursor;
    if (oph_accept(cursor, 'C')) {
        size_t number = (size_t)oph_read_number(cursor);
        if (object && !(number < Py_ARRAY_LENGTH(exact_classes) ? Py_IS_TYPE(object, exact_classes[number]) : oph_is_plain_sequence(object))) return 0;
    }
    char letter = *cursor->next++;
    if (letter == 'z') return !object;
    if (!object && letter != 'O') return 0;
    if (strchr("roOm", letter)) {
        cursor->word++->pointer = object;
        if (letter != 'r') reentry->owned[reentry->owned_count++] = object;
        if (letter != 'm') return 1;
        letter = *cursor->next++;
    }
    if (strchr("biufnjc", letter)) return oph_expect_number(reentry, letter, object);
    return oph_expect_iterator(reentry, letter, oph_read_number(cursor), object);
}

/* Visits with the depth that is left. Nonzero if somebody could tell when the object dies. */
static int oph_death_shows(PyObject *object, void *depth)
{
    PyTypeObject *type = Py_TYPE(object);
    if (PyType_Check(object) || oph_is_int(object) || oph_is_float(object) || PyBool_Check(object) || object == Py_None ||
        PyComplex_CheckExact(object))
        return 0;
    if (PyUnicode_CheckExact(object) || PyBytes_CheckExact(object)) return oph_is_unshared(object) && PyObject_Size(object) > 1;
    if (!depth || type->tp_finalize || !(PyTuple_CheckExact(object) || oph_is_plain_instance(object))) return 1;
    return type->tp_traverse(object, oph_death_shows, (void *)((uintptr_t)depth - 1));
}

/* Takes the variables out of the frame if they fit the description. The caller keeps the `arguments` alive, but not what
   a debugger may have put in their places. */
static int oph_take_reentry(oph_frame *f, oph_cursor cursor, PyObject *const *arguments)
{
    oph_spec *spec = f->function->spec;
    PyObject *owned[OPH_MOST_DESCRIBED];
    oph_reentry reentry = {cursor, owned, 0};
    enum { UNNAMED, TAKEN, STAYS };
    unsigned char fates[2 * OPH_MOST_DESCRIBED];
    int is_generator = spec->kind != OPH_PLAIN;
    memset(fates, UNNAMED, (size_t)spec->slot_count);
    memset(fates + spec->named_count - spec->free_count, is_generator ? STAYS : TAKEN, (size_t)spec->free_count);
    while (oph_accept(&reentry.cursor, ' ')) {
        char letter = *reentry.cursor.next++;
        int place = oph_read_number(&reentry.cursor), flag;
        if (letter == 'k') memcpy(&flag, oph_raw_word(f, place), sizeof flag), oph_hand_back(&reentry, flag);
        else if (letter == 'K') memcpy(reentry.cursor.word++, oph_raw_word(f, place), sizeof(oph_saved));
        else if (letter == 's' && OPH_LOCAL(place)) fates[place] = STAYS;
        else if (letter == 's') return 0;
        else if (!oph_expect(&reentry, OPH_LOCAL(place))) return 0;
        else if (!is_generator && reentry.cursor.next[-1] == 'r' && OPH_LOCAL(place) != arguments[place]) return 0;
        else fates[place] = TAKEN;
    }
    /* The fast body is done with the rest, which it took for numbers and their like. They stay in their slots, for the homes. */
    for (int i = 0; i < spec->slot_count; i++)
        if (fates[i] == UNNAMED && OPH_LOCAL(i) && oph_death_shows(OPH_LOCAL(i), (void *)3)) return 0;
    for (int i = 0; i < reentry.owned_count; i++) Py_XINCREF(owned[i]);
    int has_dead_in_homes = f->variables == OPH_DEAD_ONES_IN_HOMES;
    f->variables = OPH_IN_HOMES;
    for (int i = 0; i < spec->slot_count; i++) {
        int has_home = i < spec->named_count - spec->free_count;
        if (has_home && has_dead_in_homes && !OPH_LOCAL(i)) continue;
        if (fates[i] == TAKEN || (fates[i] == UNNAMED && !has_home)) oph_rebind(f, i, NULL);
        else if (fates[i] == UNNAMED && OPH_LOCAL(i)) f->variables |= OPH_ALSO_IN_SLOTS;
        if (has_home) oph_homes_of(f)[i] = oph_object_word(OPH_LOCAL(i));
    }
    if (!is_generator) oph_borrow_closure(f, spec);
    return 1;
}

/* The number of the re-entry from the generic body's resume point, if it could be taken; else 0. */
static int oph_find_reentry(oph_frame *f, oph_saved *saved, const char *reentries, PyObject *const *arguments)
{
    oph_spec *spec = f->function->spec;
    if (spec->trace == OPH_LINES && oph_has_tools(f->ts, spec->statics->shown, OPH_LINES)) return 0;
    if (!oph_recheck_assumptions(f->function)) return 0;
    for (int number = 1;; number++, reentries = strchr(reentries, ';') + 1) {
        oph_cursor cursor = {reentries + 1, saved};
        if (oph_read_number(&cursor) == f->resume) return oph_take_reentry(f, cursor, arguments) ? number : 0;
    }
}

#endif
