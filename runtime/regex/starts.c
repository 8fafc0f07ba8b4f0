/* Works out with which characters each step of a graph can start, and makes the tables that the matcher reads. */

#if OPH_FAST
#define oph_includes(set, code) ((int)((set).words[(code) / 64] >> (code) % 64 & 1))
#define oph_include(set, code) ((set).words[(code) / 64] |= (uint64_t)1 << (code) % 64)
static const oph_characters oph_anything = {{UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, 3}};

static oph_characters oph_union(oph_characters a, oph_characters b)
{
    for (size_t i = 0; i < Py_ARRAY_LENGTH(a.words); i++) a.words[i] |= b.words[i];
    return a;
}

static oph_characters oph_intersection(oph_characters a, oph_characters b)
{
    for (size_t i = 0; i < Py_ARRAY_LENGTH(a.words); i++) a.words[i] &= b.words[i];
    return a;
}

/* The one character of Latin-1 that a set includes, or that it lacks; -1 if there are more or none. */
static int oph_lone_character(oph_characters set, int is_included)
{
    int lone = -1, count = 0;
    for (int code = 0; code < 256 && count < 2; code++)
        if (oph_includes(set, code) == is_included) lone = code, count++;
    return count == 1 ? lone : -1;
}

/* It includes the wide characters unless it is plain that they fail. */
static oph_characters oph_taken_by(const oph_step *step)
{
    oph_characters set = {{0}};
    const oph_sre_code *test = step->test;
    if (step->kind == OPH_STEP_LITERAL) oph_include(set, Py_MIN(step->value, OPH_WIDE_CHARACTER));
    else if (test && *test == OPH_SRE_LITERAL) oph_include(set, Py_MIN(test[1], OPH_WIDE_CHARACTER));
    else if (test) {
        for (Py_UCS4 code = 0; code < 256; code++)
            if (oph_sre_takes(test, code, 0)) oph_include(set, code);
        oph_include(set, OPH_WIDE_CHARACTER);
    }
    return set;
}

static oph_characters oph_starts_of(const oph_graph *graph, const oph_step *step, oph_characters taken, const oph_characters *starts)
{
    oph_characters none = {{0}}, next = step->next ? starts[step->next - graph->steps] : oph_anything,
                   other = step->other ? starts[step->other - graph->steps] : none;
    switch (step->kind) {
    case OPH_STEP_LITERAL: case OPH_STEP_SET: return taken;
    case OPH_STEP_RUN: case OPH_STEP_LAZY_RUN: return step->least ? taken : oph_union(taken, next);
    case OPH_STEP_FORK: case OPH_STEP_LOOP: case OPH_STEP_LAZY_LOOP: return oph_union(next, other);
    case OPH_STEP_SAME_TEXT: return oph_anything;
    case OPH_STEP_ATOMIC: return other;
    case OPH_STEP_FAIL: return none;
    case OPH_STEP_LOOK: return step->value || step->is_negated ? next : oph_intersection(next, other);
    case OPH_STEP_PEEK:
        for (int i = 0; i < 4 && step->is_negated; i++) taken.words[i] = ~taken.words[i];
        if (step->is_negated) taken.words[4] = oph_anything.words[4];
        return step->value ? next : oph_intersection(next, taken);
    case OPH_STEP_PLACE:
        if (step->value < OPH_AT_END || step->value > OPH_AT_TEXT_END) return next;
        oph_include(none, OPH_END_OF_SUBJECT);
        if (step->value != OPH_AT_TEXT_END) oph_include(none, '\n');
        return oph_intersection(next, none);
    default: return next;
    }
}

/* Null if there would be too many. */
static const uint8_t *oph_table_of(oph_graph *graph, oph_characters set)
{
    enum { MOST_TABLES = 1024 };
    oph_table *table = graph->tables;
    while (table && memcmp(&table->set, &set, sizeof set) != 0) table = table->earlier;
    if (table) return table->entries;
    if (++graph->table_count > MOST_TABLES || !(table = PyMem_RawMalloc(sizeof *table))) return NULL;
    table->earlier = graph->tables;
    table->set = set;
    for (int code = 0; code < OPH_TABLE_SIZE; code++) table->entries[code] = (uint8_t)oph_includes(set, code);
    return (graph->tables = table)->entries;
}

static void oph_fill_switch(const oph_graph *graph, oph_step *step, uint16_t *targets, const oph_characters *starts)
{
    step->table.targets = targets;
    for (int code = 0; code < OPH_TABLE_SIZE; code++) {
        const oph_step *target = step->next;
        while (target->kind == OPH_STEP_FORK && !oph_includes(starts[target->next - graph->steps], code)) target = target->other;
        /* A fork that leaves no choice can be passed too. */
        if (target->kind == OPH_STEP_FORK && !oph_includes(starts[target->other - graph->steps], code)) target = target->next;
        targets[code] = (uint16_t)(target - graph->steps);
    }
}

/* `taken` and `starts` have an empty set for each step. Returns 0 if the pattern is left to `re`. */
static int oph_make_tables(oph_graph *graph, oph_characters *taken, oph_characters *starts)
{
    oph_step *steps = graph->steps;
    int switches = 0;
    for (int i = 0; i < graph->step_count; i++) taken[i] = oph_taken_by(&steps[i]), switches += steps[i].kind == OPH_STEP_SWITCH;
    for (int has_grown = 1; has_grown;) {
        has_grown = 0;
        for (int i = graph->step_count; i-- > 0;) {
            oph_characters set = oph_starts_of(graph, &steps[i], taken[i], starts);
            has_grown |= memcmp(&set, &starts[i], sizeof set) != 0;
            starts[i] = set;
        }
    }
    uint16_t *targets = graph->targets = PyMem_RawMalloc((size_t)switches * OPH_TABLE_SIZE * sizeof *targets);
    if (!targets) return 0;
    for (int i = 0; i < graph->step_count; i++) {
        oph_step *step = &steps[i];
        int is_run = step->kind == OPH_STEP_RUN || step->kind == OPH_STEP_LAZY_RUN;
        int is_choice = step->kind == OPH_STEP_FORK || step->kind == OPH_STEP_LOOP || step->kind == OPH_STEP_LAZY_LOOP;
        if (step->kind == OPH_STEP_SWITCH) oph_fill_switch(graph, step, targets, starts), targets += OPH_TABLE_SIZE;
        if (step->test && !(step->table.takes = oph_table_of(graph, taken[i]))) return 0;
        if ((is_run || is_choice) && !(step->next->starts = oph_table_of(graph, starts[step->next - steps]))) return 0;
        if (is_choice && !(step->other->starts = oph_table_of(graph, starts[step->other - steps]))) return 0;
        if (is_run) {
            oph_characters both = oph_intersection(taken[i], starts[step->next - steps]);
            step->is_final = step->is_possessive || !(both.words[0] | both.words[1] | both.words[2] | both.words[3]);
            step->value = oph_lone_character(taken[i], 0);
        }
    }
    return 1;
}

/* `info` is the instruction that the code starts with. A search of `re` trusts its set, even where flags in the pattern belie it. */
static int oph_prepare_searches(oph_graph *graph, const oph_sre_code *info, oph_characters starts)
{
    enum { LONGEST_PREFIX = 32 };
    const oph_step *first = graph->first;
    graph->shortest = info[3];
    graph->can_search = !(info[2] & OPH_SRE_HAS_PREFIX) || info[5] <= LONGEST_PREFIX;
    if (info[2] & OPH_SRE_HAS_CHARSET) {
        oph_characters allowed = {{0}};
        if (oph_is_in_sre_set(graph->start_set = info + 5, 0, 1) < 0) return 0;
        for (Py_UCS4 code = 0; code <= OPH_WIDE_CHARACTER; code++)
            if (code == OPH_WIDE_CHARACTER || oph_is_in_sre_set(graph->start_set, code, 0)) oph_include(allowed, code);
        starts = oph_intersection(starts, allowed);
    }
    while (first->kind == OPH_STEP_BOUND) first = first->next;
    graph->is_anchored = first->kind == OPH_STEP_PLACE && (first->value == OPH_AT_START || first->value == OPH_AT_TEXT_START);
    graph->only_start = oph_lone_character(starts, 1);
    return (graph->starts = oph_table_of(graph, starts)) != NULL;
}

/* Leaves the graph empty if the pattern is left to `re`. The graph points into the pattern's code. */
static OPH_COLD void oph_make_graph(oph_graph *graph, const oph_pattern *pattern)
{
    enum { LONGEST_CODE = 200000 };
    oph_characters *sets = NULL;
    /* No word of code makes more than two steps. The first attempt only counts them. */
    int is_made = pattern->code_size <= LONGEST_CODE && oph_make_steps(graph, pattern, 2 * (size_t)pattern->code_size) &&
                  oph_make_steps(graph, pattern, (size_t)graph->step_count) && (sets = PyMem_RawCalloc(2 * (size_t)graph->step_count, sizeof *sets)) &&
                  oph_make_tables(graph, sets + graph->step_count, sets) && oph_prepare_searches(graph, pattern->code, sets[graph->first - graph->steps]);
    PyMem_RawFree(sets);
    if (!is_made) oph_clear_graph(graph);
}
#endif
