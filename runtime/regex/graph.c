/* Turns the code of a regular expression into a graph of steps, each of which knows with what characters it can succeed.
   So the matcher tries only the ways that the next character allows, in the order in which `re` would try them all. */

#if OPH_FAST
/* A table has an entry for each character of Latin-1, one for all the others, and one for the end of the subject. */
enum { OPH_WIDE_CHARACTER = 256, OPH_END_OF_SUBJECT, OPH_TABLE_SIZE };

enum {
    /* Take the character `value`, or one that `takes` has. */
    OPH_STEP_LITERAL, OPH_STEP_SET,
    /* Take from `least` to `most` of those: as many as can be, or as few. */
    OPH_STEP_RUN, OPH_STEP_LAZY_RUN,
    /* Try `next`, and then `other`. A switch goes straight to the first of a chain of forks that can succeed. */
    OPH_STEP_FORK, OPH_STEP_SWITCH,
    /* Note the position as bound `value` of the groups. */
    OPH_STEP_BOUND,
    /* A loop that counts its rounds in register `value`, and has in the next where its last optional one started.
       `next` is its round, and `other` what follows it. */
    OPH_STEP_START_LOOP, OPH_STEP_LOOP, OPH_STEP_LAZY_LOOP, OPH_STEP_ROUND,
    /* Test the place of kind `value`; or whether `other`, or a set, matches that many characters back. */
    OPH_STEP_PLACE, OPH_STEP_LOOK, OPH_STEP_PEEK,
    /* Take what `other` first matches, for good. */
    OPH_STEP_ATOMIC,
    /* Take the text of the group whose bounds start at `value`. */
    OPH_STEP_SAME_TEXT,
    OPH_STEP_FAIL, OPH_STEP_SEEN, OPH_STEP_MATCHED,
    /* Only while the graph is built. */
    OPH_STEP_JOIN
};

typedef struct oph_step {
    uint8_t kind, is_negated;
    /* For a run: whether giving characters back never helps, in any subject or else in one of Latin-1. */
    uint8_t is_possessive, is_final;
    /* For a run, the one character of Latin-1 that stops it, or -1. */
    int32_t value;
    uint32_t least, most;
    struct oph_step *next, *other;
    /* The characters with which this step, and all that must follow it, can start. It is set where a choice needs it. */
    const uint8_t *starts;
    union {
        const uint8_t *takes;
        const uint16_t *targets;
    } table;
    /* The instruction that `takes` was made from, which decides about wide characters. */
    const oph_sre_code *test;
} oph_step;

typedef struct {
    uint64_t words[5];
} oph_characters;

/* A table, and the set that it was made from. Equal sets share one. */
typedef struct oph_table {
    struct oph_table *earlier;
    oph_characters set;
    uint8_t entries[OPH_TABLE_SIZE];
} oph_table;

typedef struct {
    /* Null if the pattern is left to `re`. */
    oph_step *first;
    oph_step *steps;
    oph_table *tables;
    uint16_t *targets;
    int step_count, table_count, register_count;
    /* What a search needs: the length of the shortest match, where one can start, and the only such character or -1. */
    Py_ssize_t shortest;
    const uint8_t *starts;
    const oph_sre_code *start_set;
    int only_start, is_anchored;
    /* `re` finds a long literal in linear time. */
    int can_search;
} oph_graph;

#define OPH_MOST_REGISTERS 1024

static void oph_clear_graph(oph_graph *graph)
{
    for (oph_table *table; (table = graph->tables); PyMem_RawFree(table)) graph->tables = table->earlier;
    PyMem_RawFree(graph->steps);
    PyMem_RawFree(graph->targets);
    *graph = (oph_graph){0};
}

/* ---- From code to steps ---- */

typedef struct {
    oph_graph *graph;
    /* Where the address of the next step goes. */
    oph_step **link;
    int depth;
} oph_graph_builder;

static oph_step *oph_new_step(oph_graph *graph, int kind, int32_t value)
{
    oph_step *step = &graph->steps[graph->step_count++];
    return step->kind = (uint8_t)kind, step->value = value, step;
}

static oph_step *oph_append_step(oph_graph_builder *builder, int kind, int32_t value)
{
    oph_step *step = *builder->link = oph_new_step(builder->graph, kind, value);
    return builder->link = &step->next, step;
}

/* This and the other `add` functions return 1 if what they add must take a character, 0 if it need not, and -1 if it is left to `re`. */
static int oph_add_steps(oph_graph_builder *builder, const oph_sre_code *code, const oph_sre_code *end);

/* Each alternative starts with its size, and ends in a jump of two words. */
static int oph_add_alternatives(oph_graph_builder *builder, const oph_sre_code **code)
{
    const oph_sre_code *part = *code + 1, *second = part + *part;
    int takes = 1;
    if (!*part) return -1;
    if (*second && second[*second]) oph_append_step(builder, OPH_STEP_SWITCH, 0);
    oph_step *join = oph_new_step(builder->graph, OPH_STEP_JOIN, 0);
    for (; *part; part += *part) {
        oph_step *fork = part[*part] ? oph_append_step(builder, OPH_STEP_FORK, 0) : NULL;
        int outcome = oph_add_steps(builder, part + 1, part + *part - 2);
        if (outcome < 0) return -1;
        takes &= outcome;
        *builder->link = join;
        builder->link = fork ? &fork->other : &join->next;
    }
    return *code = part + 1, takes;
}

/* `add` makes the steps that are matched on their own. */
static int oph_add_atomic(oph_graph_builder *builder, const oph_sre_code *code, const oph_sre_code *end,
                          int (*add)(oph_graph_builder *, const oph_sre_code *, const oph_sre_code *))
{
    /* Earlier releases of `re` differ among themselves on what these leave in the groups. */
    if (Py_Version < 0x030D0100) return -1;
    oph_step *atomic = oph_append_step(builder, OPH_STEP_ATOMIC, 0);
    builder->link = &atomic->other;
    int takes = add(builder, code, end);
    if (takes >= 0) oph_append_step(builder, OPH_STEP_SEEN, 0);
    return builder->link = &atomic->next, takes;
}

/* Each round of a possessive loop is atomic too. */
static int oph_add_loop(oph_graph_builder *builder, const oph_sre_code *code, const oph_sre_code *until)
{
    oph_graph *graph = builder->graph;
    uint32_t least = code[2], most = code[3];
    int is_lazy = *until == OPH_SRE_MIN_UNTIL;
    oph_step **entry = builder->link, *choice = oph_new_step(graph, OPH_STEP_FORK, 0);
    builder->link = &choice->next;
    int takes = *code == OPH_SRE_REPEAT ? oph_add_steps(builder, code + 4, until) : oph_add_atomic(builder, code + 4, until, oph_add_steps);
    if (takes < 0) return -1;
    oph_step *after = oph_new_step(graph, OPH_STEP_JOIN, 0), *round;
    int is_optional = least == 0 && most == 1;
    *builder->link = is_optional ? after : choice;
    round = choice->next;
    builder->link = entry;
    if (is_optional || (takes && least <= 1 && most == OPH_SRE_UNBOUNDED)) {
        choice->next = is_lazy ? after : round;
        choice->other = is_lazy ? round : after;
        *entry = least ? round : choice;
    } else {
        int32_t counter = graph->register_count;
        graph->register_count += 2;
        oph_append_step(builder, OPH_STEP_START_LOOP, counter)->next = choice;
        *choice = (oph_step){.kind = is_lazy ? OPH_STEP_LAZY_LOOP : OPH_STEP_LOOP, .value = counter, .least = least, .most = most,
                             .next = oph_new_step(graph, OPH_STEP_ROUND, counter), .other = after};
        choice->next->least = least;
        choice->next->next = round;
    }
    builder->link = &after->next;
    return takes && least;
}

static int oph_add_look(oph_graph_builder *builder, const oph_sre_code *code)
{
    const oph_sre_code *body = code + 3, *end = code + code[1];
    int is_single = body < end && oph_sre_takes(body, 0, 1) >= 0 && body + oph_sre_test_size(body) == end;
    if (code[2] > INT32_MAX) return -1;
    oph_step *look = oph_append_step(builder, is_single ? OPH_STEP_PEEK : OPH_STEP_LOOK, (int32_t)code[2]);
    look->is_negated = *code == OPH_SRE_ASSERT_NOT;
    if (is_single) return look->test = body, 0;
    builder->link = &look->other;
    if (oph_add_steps(builder, body, end) < 0) return -1;
    oph_append_step(builder, OPH_STEP_SEEN, 0);
    return builder->link = &look->next, 0;
}

static int oph_add_run(oph_graph_builder *builder, const oph_sre_code *code)
{
    if (oph_sre_takes(code + 4, 0, 1) < 0 || 4 + oph_sre_test_size(code + 4) != code[1]) return -1;
    oph_step *run = oph_append_step(builder, *code == OPH_SRE_MIN_REPEAT_ONE ? OPH_STEP_LAZY_RUN : OPH_STEP_RUN, -1);
    run->least = code[2];
    run->most = code[3];
    run->test = code + 4;
    run->is_possessive = *code == OPH_SRE_POSSESSIVE_REPEAT_ONE || run->least == run->most;
    return run->least > 0;
}

static int oph_add_steps(oph_graph_builder *builder, const oph_sre_code *code, const oph_sre_code *end)
{
    enum { DEEPEST = 32 };
    int takes = 0, outcome = ++builder->depth > DEEPEST ? -1 : 0;
    for (; outcome >= 0 && code < end; takes |= outcome) {
        const oph_sre_code *at = code;
        outcome = 0;
        switch (*at) {
        case OPH_SRE_BRANCH: outcome = oph_add_alternatives(builder, &code); break;
        case OPH_SRE_REPEAT: outcome = oph_add_loop(builder, at, at + 1 + at[1]), code += 2 + at[1]; break;
        case OPH_SRE_POSSESSIVE_REPEAT: outcome = oph_add_atomic(builder, at, at + 1 + at[1], oph_add_loop), code += 2 + at[1]; break;
        case OPH_SRE_ATOMIC_GROUP: outcome = oph_add_atomic(builder, at + 2, at + at[1], oph_add_steps), code += 1 + at[1]; break;
        case OPH_SRE_ASSERT: case OPH_SRE_ASSERT_NOT: outcome = oph_add_look(builder, at), code += 1 + at[1]; break;
        case OPH_SRE_REPEAT_ONE: case OPH_SRE_MIN_REPEAT_ONE: case OPH_SRE_POSSESSIVE_REPEAT_ONE:
            outcome = oph_add_run(builder, at), code += 1 + at[1];
            break;
        case OPH_SRE_MARK: oph_append_step(builder, OPH_STEP_BOUND, (int32_t)at[1] + 2), code += 2; break;
        case OPH_SRE_GROUPREF: oph_append_step(builder, OPH_STEP_SAME_TEXT, 2 * (int32_t)at[1] + 2), code += 2; break;
        case OPH_SRE_FAILURE: oph_append_step(builder, OPH_STEP_FAIL, 0), code++; break;
        case OPH_SRE_AT:
            if (at[1] > OPH_AT_TEXT_END && at[1] != OPH_AT_BOUNDARY && at[1] != OPH_AT_NO_BOUNDARY) return -1;
            oph_append_step(builder, OPH_STEP_PLACE, (int32_t)at[1]), code += 2;
            break;
        case OPH_SRE_LITERAL: oph_append_step(builder, OPH_STEP_LITERAL, (int32_t)at[1]), outcome = 1, code += 2; break;
        default:
            if (oph_sre_takes(at, 0, 1) < 0) return -1;
            oph_append_step(builder, OPH_STEP_SET, 0)->test = at, outcome = 1, code += oph_sre_test_size(at);
        }
    }
    builder->depth--;
    return outcome < 0 ? -1 : takes;
}

static oph_step *oph_past_joins(oph_step *step)
{
    while (step && step->kind == OPH_STEP_JOIN) step = step->next;
    return step;
}

/* Returns 0 if the pattern is left to `re`. */
static int oph_make_steps(oph_graph *graph, const oph_pattern *pattern, size_t room)
{
    const oph_sre_code *code = pattern->code, *end = code + pattern->code_size - 1;
    oph_graph_builder builder = {graph, &graph->first, 0};
    oph_clear_graph(graph);
    graph->register_count = 2 * (int)Py_MIN(pattern->group_count, OPH_MOST_REGISTERS) + 2;
    if (*code != OPH_SRE_INFO || !(graph->steps = PyMem_RawCalloc(room, sizeof(oph_step))) || oph_add_steps(&builder, code + 1 + code[1], end) < 0) return 0;
    oph_append_step(&builder, OPH_STEP_MATCHED, 0);
    for (oph_step *step = graph->steps; step < graph->steps + graph->step_count; step++)
        step->next = oph_past_joins(step->next), step->other = oph_past_joins(step->other);
    graph->first = oph_past_joins(graph->first);
    return graph->register_count <= OPH_MOST_REGISTERS && graph->step_count <= UINT16_MAX;
}
#endif
