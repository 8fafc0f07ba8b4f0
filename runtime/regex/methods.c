/* The methods of patterns and matches, as quick calls; see objects/quick_calls.c. A pattern gets its graph once it has been used often. */

#if OPH_FAST
/* The callback of a weak reference to a pattern. So the pattern leads to its graph, and takes that with it when it dies. */
typedef struct {
    PyObject_HEAD
    /* The two own each other until then. */
    PyObject *reference;
    oph_graph graph;
} oph_graph_keeper;

static PyObject *oph_outlive_pattern(PyObject *keeper, PyObject *args, PyObject *keywords)
{
    (void)args, (void)keywords;
    Py_CLEAR(((oph_graph_keeper *)keeper)->reference);
    Py_RETURN_NONE;
}

static void oph_free_graph_keeper(PyObject *keeper)
{
    oph_clear_graph(&((oph_graph_keeper *)keeper)->graph);
    PyObject_Free(keeper);
}

static PyTypeObject oph_graph_keeper_type = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "ophid.pattern_graph",
    .tp_basicsize = sizeof(oph_graph_keeper),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_dealloc = oph_free_graph_keeper,
    .tp_call = oph_outlive_pattern,
};

/* Counts a use of a pattern that has no graph, and makes that when it is due. Nothing is collected meanwhile. */
static OPH_NOINLINE void oph_note_use_of_pattern(oph_pattern *pattern, Py_ssize_t searched)
{
    enum { ENOUGH_USES = 32, CHARACTERS_PER_USE = 64, COUNTERS = 509 };
    static unsigned char uses[COUNTERS];
    unsigned char *count = &uses[(uintptr_t)pattern / 16 % COUNTERS];
    if ((*count += 1 + Py_MIN(searched / CHARACTERS_PER_USE, ENOUGH_USES)) < ENOUGH_USES) return;
    int was_collecting = PyGC_Disable();
    oph_graph_keeper *keeper = PyType_Ready(&oph_graph_keeper_type) < 0 ? NULL : (oph_graph_keeper *)PyType_GenericAlloc(&oph_graph_keeper_type, 0);
    if (keeper && (keeper->reference = PyWeakref_NewRef((PyObject *)pattern, (PyObject *)keeper))) oph_make_graph(&keeper->graph, pattern);
    else PyErr_Clear();
    Py_XDECREF(keeper);
    *count = 0;
    if (was_collecting) PyGC_Enable();
}

/* A pattern at work on a part of a subject. Both are borrowed. */
typedef struct {
    oph_pattern *pattern;
    const oph_graph *graph;
    PyObject *subject;
    Py_ssize_t start, end;
    /* Where the next search starts, and whether the last one found an empty match. */
    Py_ssize_t next;
    int must_advance;
} oph_scan;

#define oph_is_ready_text(object) (PyUnicode_Check(object) && (OPH_PYTHON(12) || PyUnicode_DATA(object)))

/* `args` are a subject and perhaps its bounds. Returns 0 if the call is left to `re`. */
OPH_INLINE int oph_start_scan(oph_scan *scan, PyObject *self, PyObject **args, Py_ssize_t count, int manner)
{
    oph_pattern *pattern = (oph_pattern *)self;
    if (!Py_IS_TYPE(self, oph_pattern_type) || count < 1 || count > 3) return 0;
    if (pattern->subject_kind == 0 ? !oph_is_ready_text(args[0]) : pattern->subject_kind != 1 || !PyBytes_CheckExact(args[0])) return 0;
    Py_ssize_t length = pattern->subject_kind ? oph_size(args[0]) : oph_text_length(args[0]);
    int64_t start = 0, end = length;
    if ((count > 1 && !oph_unbox_int(args[1], &start)) || (count > 2 && !oph_unbox_int(args[2], &end))) return 0;
    if (end > length) end = length;
    if (start < 0 || start > end) return 0;
    PyWeakReference *reference = pattern->weak_references;
    while (reference && !(reference->wr_callback && Py_IS_TYPE(reference->wr_callback, &oph_graph_keeper_type))) reference = reference->wr_next;
    if (!reference) return oph_note_use_of_pattern(pattern, manner == OPH_SEARCH ? end - start : 0), 0;
    *scan = (oph_scan){pattern, &((oph_graph_keeper *)reference->wr_callback)->graph, args[0], start, end, start, 0};
    return scan->graph->first && (manner != OPH_SEARCH || scan->graph->can_search);
}

/* The object for the match that the matcher holds. */
static PyObject *oph_new_match(const oph_scan *scan)
{
    Py_ssize_t group_count = scan->pattern->group_count + 1;
    /* On 3.11 an allocation may collect, and a finalizer may use the matcher. */
    int was_collecting = !OPH_PYTHON(12) && PyGC_Disable();
    oph_match *match = PyObject_GC_NewVar(oph_match, oph_match_type, 2 * group_count);
    if (was_collecting) PyGC_Enable();
    if (!match) return NULL;
    match->subject = Py_NewRef(scan->subject);
    match->pattern = (oph_pattern *)Py_NewRef(scan->pattern);
    match->spans = NULL;
    match->start = scan->start;
    match->end = scan->end;
    match->last_group = oph_the_matcher.last_group;
    match->group_count = group_count;
    memcpy(match->bounds, oph_the_matcher.registers, 2 * (size_t)group_count * sizeof *match->bounds);
    return oph_tracked((PyObject *)match);
}

static PyObject *oph_match_once(PyObject *self, PyObject **args, Py_ssize_t count, int manner)
{
    oph_scan scan;
    if (!oph_start_scan(&scan, self, args, count, manner)) return OPH_DECLINED;
    int outcome = oph_run_matcher(scan.graph, scan.subject, scan.start, scan.end, manner, 0);
    return outcome < 0 ? OPH_DECLINED : outcome ? oph_new_match(&scan) : Py_NewRef(Py_None);
}

OPH_QUICK_CALL(pattern_match) { return (void)f, oph_match_once(self, args, count, OPH_MATCH_START); }
OPH_QUICK_CALL(pattern_fullmatch) { return (void)f, oph_match_once(self, args, count, OPH_MATCH_ALL); }
OPH_QUICK_CALL(pattern_search) { return (void)f, oph_match_once(self, args, count, OPH_SEARCH); }

/* ---- One match after another ---- */

/* Has `re` find what the matcher gave up on. A new scanner first finds the empty match again, if there was one. */
static OPH_COLD int oph_search_slowly(oph_frame *f, const oph_scan *scan)
{
    if (f) oph_push_frames(f);
    PyObject *scanner = PyObject_CallMethod((PyObject *)scan->pattern, "scanner", "Onn", scan->subject, scan->next, scan->end), *found = NULL;
    for (int i = 0; scanner && i <= scan->must_advance && (i == 0 || found); i++) Py_XSETREF(found, PyObject_CallMethod(scanner, "search", NULL));
    Py_XDECREF(scanner);
    if (!found) return -1;
    int is_found = found != Py_None;
    if (is_found) {
        oph_the_matcher.last_group = ((oph_match *)found)->last_group;
        memcpy(oph_the_matcher.registers, ((oph_match *)found)->bounds, (size_t)oph_size(found) * sizeof(Py_ssize_t));
    }
    return Py_DECREF(found), is_found;
}

/* Returns 1 with the next match in the matcher, 0 if there is none, or -1 on an error. `f` may be null. */
static int oph_advance_scan(oph_frame *f, oph_scan *scan)
{
    int outcome = oph_run_matcher(scan->graph, scan->subject, scan->next, scan->end, OPH_SEARCH, scan->must_advance);
    if (outcome == OPH_GAVE_UP) outcome = oph_search_slowly(f, scan);
    if (outcome > 0) scan->next = oph_the_matcher.registers[1], scan->must_advance = scan->next == oph_the_matcher.registers[0];
    return outcome;
}

/* What the iterator of `finditer` calls. It owns its pattern and its subject, which can be part of no cycle. */
typedef struct {
    PyObject_HEAD
    vectorcallfunc call;
    oph_scan scan;
} oph_scanner;

static PyObject *oph_call_scanner(PyObject *self, PyObject *const *args, size_t count, PyObject *kwnames)
{
    oph_scan *scan = &((oph_scanner *)self)->scan;
    /* Whatever runs in a slow search may exhaust the iterator, which then lets go of this. */
    Py_INCREF(self);
    int outcome = oph_advance_scan(NULL, scan);
    PyObject *result = outcome < 0 ? NULL : outcome ? oph_new_match(scan) : Py_NewRef(Py_None);
    (void)args, (void)count, (void)kwnames;
    return Py_DECREF(self), result;
}

static void oph_free_scanner(PyObject *self)
{
    oph_decref(((oph_scanner *)self)->scan.subject);
    oph_decref((PyObject *)((oph_scanner *)self)->scan.pattern);
    PyObject_Free(self);
}

static PyTypeObject oph_scanner_type = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "ophid.scanner",
    .tp_basicsize = sizeof(oph_scanner),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_dealloc = oph_free_scanner,
    .tp_vectorcall_offset = offsetof(oph_scanner, call),
    .tp_call = PyVectorcall_Call,
};

OPH_QUICK_CALL(pattern_finditer)
{
    oph_scan scan;
    (void)f;
    if (!oph_start_scan(&scan, self, args, count, OPH_SEARCH) || PyObject_IS_GC(scan.subject) || PyObject_IS_GC(scan.pattern->text)) return OPH_DECLINED;
    oph_scanner *scanner = oph_scanner_type.tp_flags & Py_TPFLAGS_READY || PyType_Ready(&oph_scanner_type) == 0 ? PyObject_New(oph_scanner, &oph_scanner_type) : NULL;
    if (!scanner) return NULL;
    scanner->call = oph_call_scanner;
    scanner->scan = scan;
    Py_INCREF(scan.subject);
    Py_INCREF(self);
    PyObject *iterator = PyCallIter_New((PyObject *)scanner, Py_None);
    return Py_DECREF(scanner), iterator;
}

/* The text of a group, by its two bounds; `missing` if it took no part, or else the empty text. */
OPH_INLINE PyObject *oph_text_of_group(PyObject *subject, const Py_ssize_t *bounds, PyObject *missing)
{
    if (bounds[0] < 0 && missing) return Py_NewRef(missing);
    Py_ssize_t start = Py_MAX(bounds[0], 0), stop = Py_MAX(bounds[1], 0);
    return PyUnicode_Check(subject) ? oph_part_of_text(subject, start, stop) : oph_slice_sequence(subject, start, stop);
}

/* `bounds` are those of the first of `count` groups, and may be the matcher's. */
static PyObject *oph_texts_of_groups(PyObject *subject, const Py_ssize_t *bounds, Py_ssize_t count, PyObject *missing)
{
    OPH_STACK_ARRAY(PyObject *, texts, count + 1);
    for (Py_ssize_t i = 0; i < count; i++)
        if (!(texts[i] = oph_text_of_group(subject, bounds + 2 * i, missing))) return oph_release_items(texts, i), NULL;
    return oph_new_tuple(texts, count);
}

/* Steals `item`, which is null after an error. */
static int oph_add_piece(PyObject *list, PyObject *item) { return item ? oph_list_append(list, item) : -1; }

/* A loop over the matches in a long subject must let signals in. */
#define oph_poll_in_scan(f) (oph_unlikely(oph_interrupted((f)->ts)) ? oph_push_frames(f), PyErr_CheckSignals() : 0)

OPH_QUICK_CALL(pattern_findall)
{
    oph_scan scan;
    if (!oph_start_scan(&scan, self, args, count, OPH_SEARCH)) return OPH_DECLINED;
    PyObject *list = oph_empty_list();
    Py_ssize_t groups = scan.pattern->group_count, *bounds = oph_the_matcher.registers + (groups ? 2 : 0);
    int status = list ? 0 : -1;
    while (status == 0 && (status = oph_poll_in_scan(f)) == 0 && (status = oph_advance_scan(f, &scan)) > 0)
        status = oph_add_piece(list, groups > 1 ? oph_texts_of_groups(scan.subject, bounds, groups, NULL) : oph_text_of_group(scan.subject, bounds, NULL));
    if (status < 0) Py_CLEAR(list);
    return list;
}

OPH_QUICK_CALL(pattern_split)
{
    oph_scan scan;
    if (count != 1 || !oph_start_scan(&scan, self, args, 1, OPH_SEARCH)) return OPH_DECLINED;
    PyObject *list = oph_empty_list();
    Py_ssize_t between[2] = {0, 0}, *bounds = oph_the_matcher.registers;
    int status = list ? 0 : -1;
    while (status == 0 && (status = oph_poll_in_scan(f)) == 0 && (status = oph_advance_scan(f, &scan)) > 0) {
        between[1] = bounds[0];
        status = oph_add_piece(list, oph_text_of_group(scan.subject, between, NULL));
        for (Py_ssize_t group = 1; status == 0 && group <= scan.pattern->group_count; group++)
            status = oph_add_piece(list, oph_text_of_group(scan.subject, bounds + 2 * group, Py_None));
        between[0] = scan.next;
    }
    between[1] = scan.end;
    if (status < 0 || oph_add_piece(list, oph_text_of_group(scan.subject, between, NULL)) < 0) Py_CLEAR(list);
    return list;
}

/* Adds what takes the place of the matcher's match. A function that gives None leaves a gap. */
static int oph_add_replacement(oph_frame *f, PyObject *pieces, const oph_scan *scan, PyObject *replacement)
{
    if (PyUnicode_CheckExact(replacement)) return oph_list_append(pieces, Py_NewRef(replacement));
    PyObject *match = oph_new_match(scan), *piece = match ? oph_call_with(f, replacement, match) : NULL;
    oph_xdecref(match);
    return piece == Py_None ? (Py_DECREF(piece), 0) : oph_add_piece(pieces, piece);
}

/* For a str, with a function or a text that has no backslash. */
OPH_QUICK_CALL(pattern_sub)
{
    oph_scan scan;
    int64_t most = 0;
    if (count < 2 || count > 3 || (count == 3 && (!oph_unbox_int(args[2], &most) || most < 0)) || !PyUnicode_Check(args[1]) ||
        !(PyUnicode_CheckExact(args[0]) ? !oph_text_has_char(args[0], '\\') : PyCallable_Check(args[0])) || !oph_start_scan(&scan, self, args + 1, 1, OPH_SEARCH))
        return OPH_DECLINED;
    PyObject *pieces = oph_empty_list(), *result = NULL;
    Py_ssize_t copied = 0;
    int status = pieces ? 0 : -1;
    for (int64_t done = 0; status == 0 && (!most || done < most) && (status = oph_poll_in_scan(f)) == 0 && (status = oph_advance_scan(f, &scan)) > 0; done++) {
        Py_ssize_t start = oph_the_matcher.registers[0];
        status = copied < start ? oph_add_piece(pieces, oph_part_of_text(scan.subject, copied, start)) : 0;
        if (status == 0) status = oph_add_replacement(f, pieces, &scan, args[0]);
        copied = scan.next;
    }
    if (status == 0 && copied < scan.end) status = oph_add_piece(pieces, oph_part_of_text(scan.subject, copied, scan.end));
    PyObject *nothing = status == 0 ? PyUnicode_New(0, 0) : NULL;
    if (nothing) result = oph_join_sequence(nothing, pieces), Py_DECREF(nothing);
    return oph_xdecref(pieces), result;
}

/* ---- Matches ---- */

#define oph_has_plain_subject(self) \
    (Py_IS_TYPE(self, oph_match_type) && (PyUnicode_Check(((oph_match *)(self))->subject) || PyBytes_CheckExact(((oph_match *)(self))->subject)))

/* The bounds of the group that a call names by number, by name or not at all; null for any other call. */
OPH_INLINE const Py_ssize_t *oph_bounds_of_group(PyObject *self, PyObject **args, Py_ssize_t count)
{
    oph_match *match = (oph_match *)self;
    if (!oph_has_plain_subject(self) || count > 1) return NULL;
    if (count == 0) return match->bounds;
    PyObject *number = args[0], *names = match->pattern->group_numbers, **place;
    if (PyUnicode_CheckExact(number) && names && PyDict_CheckExact(names)) number = (place = oph_dict_find(names, oph_object_word(number))) ? *place : NULL;
    return number && oph_is_compact_int(number) && oph_is_within(oph_compact_value(number), match->group_count) ? match->bounds + 2 * oph_compact_value(number) : NULL;
}

#define OPH_GROUP_CALL(name, result) \
    OPH_QUICK_CALL(match_##name) \
    { \
        const Py_ssize_t *bounds = oph_bounds_of_group(self, args, count); \
        return (void)f, bounds ? (result) : OPH_DECLINED; \
    }
OPH_GROUP_CALL(group, oph_text_of_group(((oph_match *)self)->subject, bounds, Py_None))
OPH_GROUP_CALL(start, oph_int_object(0, bounds[0]))
OPH_GROUP_CALL(end, oph_int_object(0, bounds[1]))

OPH_QUICK_CALL(match_groups)
{
    oph_match *match = (oph_match *)self;
    (void)f, (void)args;
    if (!oph_has_plain_subject(self) || count || match->group_count > OPH_MOST_REGISTERS / 2) return OPH_DECLINED;
    return oph_texts_of_groups(match->subject, match->bounds + 2, match->group_count - 1, Py_None);
}

static OPH_COLD void oph_learn_regular_expressions(PyTypeObject *type)
{
    static const oph_quick_row of_patterns[] = {
        OPH_QUICK_ROW(pattern, match), OPH_QUICK_ROW(pattern, fullmatch), OPH_QUICK_ROW(pattern, search), OPH_QUICK_ROW(pattern, finditer),
        OPH_QUICK_ROW(pattern, findall), OPH_QUICK_ROW(pattern, split), OPH_QUICK_ROW(pattern, sub), {"prefixmatch", oph_quick_pattern_match}, {0},
    };
    static const oph_quick_row of_matches[] = {OPH_QUICK_ROW(match, group), OPH_QUICK_ROW(match, start), OPH_QUICK_ROW(match, end), OPH_QUICK_ROW(match, groups), {0}};
    if (!oph_learn_pattern_type(type)) return;
    oph_add_quick_calls(oph_pattern_type->tp_methods, of_patterns);
    oph_add_quick_calls(oph_match_type->tp_methods, of_matches);
}
#endif
