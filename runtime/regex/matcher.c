/* Walks the graph of a regular expression over a subject, with a stack of the choices left and of the changes to undo.

   It runs no unknown code and allocates nothing. It gives up if its stack is full, or if a signal or another thread has
   been waiting, and `re` then does the work. */

#if OPH_FAST
enum { OPH_NO_MATCH = -1, OPH_GAVE_UP = -2 };
enum { OPH_MATCH_START, OPH_MATCH_ALL, OPH_SEARCH };

typedef struct {
    const oph_graph *graph;
    const void *characters;
    /* The bytes of a character. */
    int width, manner;
    Py_ssize_t end;
    /* Where a match may not end, as an empty one has been found there; else -1. */
    Py_ssize_t spent;
    Py_ssize_t last_group;
    unsigned failures;
    /* These start with the bounds of a match. */
    Py_ssize_t registers[OPH_MOST_REGISTERS];
} oph_matcher;

/* With `detail` OPH_UNTRIED, a way to go on. Otherwise what `step` needs to take another length, or to undo its change. */
typedef struct {
    const oph_step *step;
    Py_ssize_t at, detail;
} oph_choice;

#define OPH_UNTRIED (-2)
#define OPH_MOST_CHOICES 8192
static oph_choice oph_choices[OPH_MOST_CHOICES];
/* Holds the last match, until anything else runs. */
static oph_matcher oph_the_matcher;

#define oph_character(at) (is_narrow ? ((const uint8_t *)characters)[at] : PyUnicode_READ(matcher->width, characters, at))
#define oph_entry(at) ((at) >= end ? OPH_END_OF_SUBJECT : is_narrow ? oph_character(at) : Py_MIN(oph_character(at), OPH_WIDE_CHARACTER))
#define oph_is_taken(at) (is_narrow || oph_character(at) < 256 ? step->table.takes[oph_character(at)] : oph_sre_takes(step->test, oph_character(at), 0))
#define oph_limit_of_run(at) (step->most == OPH_SRE_UNBOUNDED ? end : Py_MIN(end, (at) + step->most))
#define oph_undoes(choice) ((choice)->detail != OPH_UNTRIED && (choice)->step->kind >= OPH_STEP_BOUND)

OPH_INLINE void oph_undo(oph_matcher *matcher, const oph_choice *choice)
{
    Py_ssize_t *place = &matcher->registers[choice->step->value];
    *place = choice->at;
    *(choice->step->kind == OPH_STEP_BOUND ? &matcher->last_group : place + 1) = choice->detail;
}

OPH_INLINE int oph_is_at_place(const oph_matcher *matcher, int place, Py_ssize_t at, int is_narrow)
{
    const void *characters = matcher->characters;
    Py_ssize_t end = matcher->end;
    if (place == OPH_AT_START || place == OPH_AT_TEXT_START) return at == 0;
    if (place == OPH_AT_LINE_START) return at == 0 || oph_character(at - 1) == '\n';
    if (place == OPH_AT_TEXT_END) return at == end;
    if (place == OPH_AT_END || place == OPH_AT_LINE_END) return at == end || (oph_character(at) == '\n' && (place == OPH_AT_LINE_END || at + 1 == end));
    int is_ascii_only = place < OPH_AT_BOUNDARY, is_wanted = place == OPH_AT_BOUNDARY || place == OPH_AT_ASCII_BOUNDARY;
    int follows_word = at > 0 && oph_is_word_character(oph_character(at - 1), is_ascii_only);
    return (follows_word != (at < end && oph_is_word_character(oph_character(at), is_ascii_only))) == is_wanted;
}

static Py_ssize_t oph_walk_narrow(const oph_step *step, Py_ssize_t at, oph_choice **stack);
static Py_ssize_t oph_walk_wide(const oph_step *step, Py_ssize_t at, oph_choice **stack);

/* Matches `other` on its own, from so many characters back. If it matches, its changes stay but the choices that it had left do not. */
static OPH_NOINLINE Py_ssize_t oph_walk_apart(const oph_step *step, Py_ssize_t at, oph_choice **stack)
{
    oph_choice *top = *stack;
    Py_ssize_t outcome = at < step->value ? OPH_NO_MATCH : (oph_the_matcher.width == 1 ? oph_walk_narrow : oph_walk_wide)(step->other, at - step->value, &top);
    for (oph_choice *choice = *stack; choice < top; choice++)
        if (oph_undoes(choice)) *(*stack)++ = *choice;
    return outcome;
}

/* Returns where the match ends, and then leaves in `*stack` the new top. After a failure the registers are as they were. */
OPH_INLINE Py_ssize_t oph_walk(const oph_step *step, Py_ssize_t at, oph_choice **stack, int is_narrow)
{
    enum { FAILURES_BETWEEN_POLLS = 1024 };
    oph_matcher *const matcher = &oph_the_matcher;
    const void *const characters = matcher->characters;
    const Py_ssize_t end = matcher->end;
    oph_choice *top = *stack;
    Py_ssize_t bound, *place;
    size_t entry;
#define OPH_REMEMBER(...) \
    do { \
        if (oph_unlikely(top == oph_choices + OPH_MOST_CHOICES)) return OPH_GAVE_UP; \
        *top++ = (oph_choice){__VA_ARGS__}; \
    } while (0)
#define OPH_GO_ON_IF(condition) \
    if (!(condition)) break; \
    step = step->next; \
    continue
    for (;;) {
        switch (step->kind) {
        case OPH_STEP_LITERAL: OPH_GO_ON_IF(at < end && oph_character(at) == (Py_UCS4)step->value && ++at);
        case OPH_STEP_SET: OPH_GO_ON_IF(at < end && oph_is_taken(at) && ++at);
        case OPH_STEP_RUN: {
            Py_ssize_t limit = oph_limit_of_run(at);
            if ((bound = at + step->least) > limit) break;
            if (is_narrow && step->value >= 0) {
                const char *stop = memchr((const char *)characters + at, step->value, (size_t)(limit - at));
                at = stop ? stop - (const char *)characters : limit;
            } else if (*step->test == OPH_SRE_ANY_ALL) at = limit;
            else while (at < limit && oph_is_taken(at)) at++;
            if (is_narrow ? step->is_final : step->is_possessive) {
                OPH_GO_ON_IF(at >= bound);
            }
        }
        shorten:
            while (at >= bound && !step->next->starts[oph_entry(at)]) at--;
            if (at > bound) OPH_REMEMBER(step, at, bound);
            OPH_GO_ON_IF(at >= bound);
        case OPH_STEP_LAZY_RUN: {
            Py_ssize_t least = at + step->least;
            if (least > (bound = oph_limit_of_run(at))) break;
            if (*step->test == OPH_SRE_ANY_ALL) at = least;
            while (at < least && oph_is_taken(at)) at++;
            if (at < least) break;
        }
        lengthen:
            while (!step->next->starts[oph_entry(at)] && at < bound && oph_is_taken(at)) at++;
            if (at < bound && oph_is_taken(at)) OPH_REMEMBER(step, at, bound);
            OPH_GO_ON_IF(step->next->starts[oph_entry(at)]);
        case OPH_STEP_SWITCH: step = matcher->graph->steps + step->table.targets[oph_entry(at)]; continue;
        case OPH_STEP_FORK:
            entry = (size_t)oph_entry(at);
            if (!step->next->starts[entry]) {
                step = step->other;
                continue;
            }
            if (step->other->starts[entry]) OPH_REMEMBER(step->other, at, OPH_UNTRIED);
            step = step->next;
            continue;
        case OPH_STEP_BOUND:
            OPH_REMEMBER(step, matcher->registers[step->value], matcher->last_group);
            matcher->registers[step->value] = at;
            if (step->value & 1) matcher->last_group = step->value >> 1;
            step = step->next;
            continue;
        case OPH_STEP_START_LOOP:
        case OPH_STEP_ROUND:
            place = &matcher->registers[step->value];
            OPH_REMEMBER(step, place[0], place[1]);
            if (step->kind == OPH_STEP_START_LOOP) place[0] = 0, place[1] = -1;
            else if (place[0]++ >= step->least) place[1] = at;
            step = step->next;
            continue;
        case OPH_STEP_LOOP:
        case OPH_STEP_LAZY_LOOP: {
            place = &matcher->registers[step->value];
            entry = (size_t)oph_entry(at);
            int may_end = place[0] >= step->least, is_lazy = step->kind == OPH_STEP_LAZY_LOOP;
            /* An optional round that took nothing is the last. */
            int may_repeat = !may_end || (place[0] < step->most && at != place[1] && step->next->starts[entry]);
            may_end = may_end && step->other->starts[entry];
            if (may_end && may_repeat) OPH_REMEMBER(is_lazy ? step->next : step->other, at, OPH_UNTRIED);
            if (!may_end && !may_repeat) break;
            step = may_repeat && !(may_end && is_lazy) ? step->next : step->other;
            continue;
        }
        case OPH_STEP_PLACE: OPH_GO_ON_IF(oph_is_at_place(matcher, step->value, at, is_narrow));
        case OPH_STEP_PEEK: OPH_GO_ON_IF(((size_t)(at - step->value) < (size_t)end && oph_is_taken(at - step->value)) != step->is_negated);
        case OPH_STEP_LOOK:
        case OPH_STEP_ATOMIC: {
            oph_choice *after = top;
            if ((bound = oph_walk_apart(step, at, &after)) == OPH_GAVE_UP) return OPH_GAVE_UP;
            top = after;
            if (step->kind == OPH_STEP_ATOMIC) at = bound;
            OPH_GO_ON_IF((bound >= 0) != step->is_negated);
        }
        case OPH_STEP_SAME_TEXT:
            place = &matcher->registers[step->value];
            if (place[0] < 0 || (bound = place[1] - place[0]) < 0 || bound > end - at) break;
            at += bound;
            OPH_GO_ON_IF(memcmp((const char *)characters + place[0] * matcher->width, (const char *)characters + (at - bound) * matcher->width,
                                (size_t)(bound * matcher->width)) == 0);
        case OPH_STEP_MATCHED:
            if (at == matcher->spent || (matcher->manner == OPH_MATCH_ALL && at != end)) break;
            return at;
        case OPH_STEP_SEEN: return *stack = top, at;
        case OPH_STEP_FAIL: break;
        default: oph_unreachable();
        }
        if (oph_unlikely(++matcher->failures % FAILURES_BETWEEN_POLLS == 0) && oph_interrupted(oph_thread_state())) return OPH_GAVE_UP;
        for (;; oph_undo(matcher, top)) {
            if (top == *stack) return OPH_NO_MATCH;
            if (top--, !oph_undoes(top)) break;
        }
        step = top->step, at = top->at, bound = top->detail;
        if (bound == OPH_UNTRIED) continue;
        if (step->kind == OPH_STEP_RUN) {
            at--;
            goto shorten;
        }
        at++;
        goto lengthen;
    }
#undef OPH_REMEMBER
#undef OPH_GO_ON_IF
}

static Py_ssize_t oph_walk_narrow(const oph_step *step, Py_ssize_t at, oph_choice **stack) { return oph_walk(step, at, stack, 1); }
static Py_ssize_t oph_walk_wide(const oph_step *step, Py_ssize_t at, oph_choice **stack) { return oph_walk(step, at, stack, 0); }

/* Tries each start from `at` that the first character allows. Returns 1 with the match in the registers, 0 or OPH_GAVE_UP. */
OPH_INLINE int oph_try_starts(Py_ssize_t at, int is_narrow)
{
    oph_matcher *const matcher = &oph_the_matcher;
    const oph_graph *graph = matcher->graph;
    const void *const characters = matcher->characters;
    int is_search = matcher->manner == OPH_SEARCH;
    Py_ssize_t end = matcher->end, last = end - graph->shortest;
    if (!is_search || graph->is_anchored) last = Py_MIN(last, at);
    for (int is_clear = 0; at <= last; at++) {
        if (is_search) {
            if (is_narrow && graph->only_start >= 0 && at < last) {
                const char *found = memchr((const char *)characters + at, graph->only_start, (size_t)(last - at));
                at = found ? found - (const char *)characters : last;
            } else while (at < last && !graph->starts[is_narrow ? oph_character(at) : oph_entry(at)]) at++;
            size_t entry = (size_t)oph_entry(at);
            if (!graph->starts[entry] || (entry == OPH_WIDE_CHARACTER && graph->start_set && !oph_is_in_sre_set(graph->start_set, oph_character(at), 0)))
                continue;
        }
        if (!is_clear) {
            memset(matcher->registers, 0xFF, (size_t)graph->register_count * sizeof *matcher->registers);
            matcher->last_group = -1;
            is_clear = 1;
        }
        oph_choice *stack = oph_choices;
        Py_ssize_t outcome = is_narrow ? oph_walk_narrow(graph->first, at, &stack) : oph_walk_wide(graph->first, at, &stack);
        if (outcome >= 0) return matcher->registers[0] = at, matcher->registers[1] = outcome, 1;
        if (outcome == OPH_GAVE_UP) return OPH_GAVE_UP;
    }
    return 0;
}

/* `subject` is a str or bytes, and `start` is no greater than `end`. With `must_advance`, no match may be empty at `start`. */
static int oph_run_matcher(const oph_graph *graph, PyObject *subject, Py_ssize_t start, Py_ssize_t end, int manner, int must_advance)
{
    oph_matcher *matcher = &oph_the_matcher;
    /* Versions of `re` disagree on the boundaries of an empty subject. */
    if (end == 0 && graph->shortest == 0) return OPH_GAVE_UP;
    matcher->graph = graph;
    matcher->characters = PyUnicode_Check(subject) ? PyUnicode_DATA(subject) : PyBytes_AS_STRING(subject);
    matcher->width = PyUnicode_Check(subject) ? PyUnicode_KIND(subject) : 1;
    matcher->manner = manner;
    matcher->end = end;
    matcher->spent = must_advance ? start : -1;
    return matcher->width == 1 ? oph_try_starts(start, 1) : oph_try_starts(start, 0);
}
#endif
