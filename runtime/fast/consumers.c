/* Builtins that consume an iterable, with a compiled generator driven directly. */

#if OPH_BODIES
static OPH_NOINLINE oph_word oph_finish_step(PySendResult outcome, PyObject *result)
{
    if (outcome == PYGEN_RETURN) Py_CLEAR(result);
    return oph_object_word(result);
}

#define oph_can_step(generator, ts, here) \
    ((generator)->status <= OPH_SUSPENDED && oph_recursion_remaining(ts) > 0 && !oph_entry_is_slow(ts, here))

/* Enters a generator that has no delegate, and runs its body for a consumer that takes words. */
OPH_INLINE PyObject *oph_resume_for_words(oph_generator *generator, PyThreadState *ts, oph_sink *sink)
{
    generator->frame.sent = generator->status == OPH_CREATED ? NULL : Py_NewRef(Py_None);
    oph_enter_generator(generator, ts);
    generator->yields_words = 1;
    generator->sink = sink;
    PyObject *result = generator->spec->body(&generator->frame);
    generator->yields_words = 0;
    generator->sink = NULL;
    return result;
}

/* For a generator that may be waiting for a delegate, or may not be fit to run. */
static OPH_NOINLINE oph_word oph_step_slowly(oph_generator *generator, PyThreadState *ts)
{
    oph_generator *inner = as_generator(generator->delegate);
    PyObject *result;
    PySendResult outcome;
    if (!inner || !oph_is_generator(generator->delegate) || inner->delegate || generator->spec->trace ||
        oph_recursion_remaining(ts) < 2 || !oph_can_step(generator, ts, &result) || inner->status != OPH_SUSPENDED) {
        outcome = oph_send_slowly(generator, Py_None, &result);
        return oph_finish_step(outcome, result);
    }
    oph_enter_generator(generator, ts);
    result = oph_resume_for_words(inner, ts, NULL);
    if (inner->frame.state == OPH_YIELDED) oph_leave_generator(inner, ts);
    else if (oph_settle_generator(inner, &result) != PYGEN_NEXT) {
        result = resume_body(generator, result);
        outcome = oph_settle_generator(generator, &result);
        return oph_finish_step(outcome, result);
    }
    oph_leave_generator(generator, ts);
    return oph_object_word(result);
}

static OPH_NOINLINE oph_word oph_settle_step(oph_generator *generator, PyObject *result)
{
    PySendResult outcome = oph_settle_generator(generator, &result);
    return oph_finish_step(outcome, result);
}

/* oph_send of None, for a consumer that takes words. `sink` may be null. */
static OPH_NOINLINE oph_word oph_step_generator(oph_frame *f, oph_generator *generator, oph_sink *sink)
{
    PyThreadState *ts = f->ts;
    if (oph_unlikely(generator->delegate || !oph_can_step(generator, ts, &ts))) return oph_step_slowly(generator, ts);
    PyObject *result = oph_resume_for_words(generator, ts, sink);
    if (oph_unlikely(generator->frame.state != OPH_YIELDED)) return oph_settle_step(generator, result);
    oph_leave_generator(generator, ts);
    return oph_object_word(result);
}

#if OPH_FAST
/* The next items of a `zip` of lists and tuples, as a spread; 0, with nothing changed, for any other case. */
static OPH_NOINLINE oph_word oph_next_of_zip(oph_zip_iterator *zip)
{
    PyObject **sources = oph_tuple_items(zip->iterators);
    if (zip->count < 1 || zip->count > OPH_MOST_WORDS) return 0;
    /* One iterator may be given twice, but then it is counted twice. */
    for (Py_ssize_t i = 0; i < zip->count; i++)
        if (!oph_has_next_item(sources[i]) || Py_REFCNT(sources[i]) > 1) return 0;
    for (Py_ssize_t i = 0; i < zip->count; i++) oph_spread_item(i, oph_object_word(oph_take_next_item(sources[i])));
    return oph_spread_tuple(zip->count);
}

/* For an `enumerate` that is far from the end of what a word holds. */
static OPH_NOINLINE oph_word oph_next_of_enumerate(oph_frame *f, oph_enumerate_iterator *counter)
{
    PyObject *source = counter->iterator;
    oph_word item = oph_is_generator(source) ? oph_settle_result(oph_step_generator(f, as_generator(source), NULL)) : oph_object_word(oph_next(f, source));
    if (!item) return 0;
    oph_spread_item(0, oph_small_word(counter->number++));
    oph_spread_item(1, item);
    return oph_spread_tuple(2);
}

/* Whether an iterator is a `map` of a compiled function over one iterable. */
OPH_INLINE int oph_is_simple_map(PyObject *iterator)
{
    oph_map_iterator *map = (oph_map_iterator *)iterator;
    return Py_IS_TYPE(iterator, &PyMap_Type) && oph_is_function(map->function) && oph_size(map->iterators) == 1;
}

static OPH_NOINLINE oph_word oph_next_of_map(oph_frame *f, oph_map_iterator *map)
{
    PyObject *item = oph_next(f, oph_tuple_item(map->iterators, 0));
    if (!item) return 0;
    oph_word result = oph_poll(f) < 0 ? 0 : oph_settle_result(oph_native_1(oph_entry_of(map->function, 1), map->function, oph_object_word(item)));
    oph_decref(item);
    if (!result && PyErr_ExceptionMatches(PyExc_StopIteration)) PyErr_Clear();
    return result;
}

/* The next entry of a dict, with an item as a spread. */
static OPH_NOINLINE oph_word oph_next_of_dict(oph_frame *f, oph_dict_iterator *entries)
{
    int64_t position;
    if (!entries->dict || !oph_dict_seek(entries->dict, entries->position, entries->size, entries->left, &position) || position < 0)
        return oph_object_word(oph_next_of_any(f, (PyObject *)entries));
    entries->position = position + 1;
    entries->left--;
    if (!Py_IS_TYPE(entries, &PyDictIterItem_Type))
        return oph_object_word(Py_NewRef(oph_dict_entry(entries->dict, position, Py_IS_TYPE(entries, &PyDictIterValue_Type))));
    for (int side = 0; side < 2; side++) oph_spread_item(side, oph_object_word(Py_NewRef(oph_dict_entry(entries->dict, position, side))));
    return oph_spread_tuple(2);
}

static PyTypeObject *oph_islice_type;

static OPH_COLD void oph_learn_islice(PyTypeObject *type)
{
    int was_collecting = PyGC_Disable();
    oph_slice_iterator *sample = type->tp_basicsize == sizeof *sample ? (oph_slice_iterator *)PyObject_CallFunction((PyObject *)type, "()iii", 2, 9, 3) : NULL;
    if (sample && sample->next == 2 && sample->stop == 9 && sample->step == 3 && sample->count == 0 && Py_IS_TYPE(sample->iterator, &PyTupleIter_Type))
        oph_islice_type = (PyTypeObject *)Py_NewRef(type);
    Py_XDECREF(sample);
    PyErr_Clear();
    if (was_collecting) PyGC_Enable();
}

/* Whether an `islice` of a list or a tuple has an item to come, with none to skip before or after it. */
OPH_INLINE int oph_has_sliced_item(const oph_slice_iterator *slice)
{
    return slice->count == slice->next && slice->step == 1 && (size_t)slice->count < (size_t)slice->stop && slice->iterator && oph_has_next_item(slice->iterator);
}

static OPH_NOINLINE oph_word oph_next_word_of_any(oph_frame *f, PyObject *iterator)
{
    oph_word word;
    if (Py_IS_TYPE(iterator, &PyRangeIter_Type)) {
        oph_range_iterator *range = (oph_range_iterator *)iterator;
        if (oph_range_left(range) > 1 && oph_tag_int(oph_range_next(range), &word)) return oph_range_advance(range), word;
    }
    if (oph_is_simple_map(iterator)) return oph_next_of_map(f, (oph_map_iterator *)iterator);
    if (Py_IS_TYPE(iterator, &PyZip_Type) && (word = oph_next_of_zip((oph_zip_iterator *)iterator))) return word;
    if (Py_IS_TYPE(iterator, &PyEnum_Type) && oph_is_within(((oph_enumerate_iterator *)iterator)->number, PY_SSIZE_T_MAX / 4))
        return oph_next_of_enumerate(f, (oph_enumerate_iterator *)iterator);
    oph_notice_builtin_class(Py_TYPE(iterator));
    return oph_object_word(oph_next_of_any(f, iterator));
}

/* Each kind of iterator is a jump away, so that this needs no stack. */
oph_word oph_next_word(oph_frame *f, PyObject *iterator)
{
    oph_slice_iterator *slice = (oph_slice_iterator *)iterator;
    if (oph_is_generator(iterator)) return oph_step_generator(f, as_generator(iterator), NULL);
    if (oph_has_next_item(iterator)) return oph_object_word(oph_take_next_item(iterator));
    if (Py_IS_TYPE(iterator, &PyDictIterItem_Type) || Py_IS_TYPE(iterator, &PyDictIterKey_Type) || Py_IS_TYPE(iterator, &PyDictIterValue_Type))
        return oph_next_of_dict(f, (oph_dict_iterator *)iterator);
    if (Py_IS_TYPE(iterator, oph_islice_type) && oph_has_sliced_item(slice)) return slice->next = ++slice->count, oph_object_word(oph_take_next_item(slice->iterator));
    return oph_next_word_of_any(f, iterator);
}
#else
#define oph_is_simple_map(iterator) 0
#define oph_next_of_map(f, map) ((oph_word)0)
#endif

/* ---- Sinks ---- */

OPH_INLINE void oph_add_to_sum(oph_sink *sink, double value, int is_int)
{
    sink->error = oph_sum_error(sink->error, sink->sum, value, 0, is_int);
    sink->sum += value;
}

/* An int among floats is added as a float: before 3.14 only if it fits a C long, and with its error lost. */
static OPH_NOINLINE int oph_add_int_to_sum(oph_sink *sink, oph_word word)
{
    int64_t integer;
    double value;
    if (oph_word_int(word, &integer) && integer == (long)integer) value = (double)integer;
    else if (!oph_is_object_word(word) || !PyLong_Check((PyObject *)word)) return 0;
    else if ((value = OPH_PYTHON(14) ? PyLong_AsDouble((PyObject *)word) : (double)PyLong_AsLong((PyObject *)word)) == -1 && PyErr_Occurred())
        return PyErr_Clear(), 0;
    oph_add_to_sum(sink, value, 1);
    return oph_release_word(word), 1;
}

static OPH_NOINLINE int oph_feed_sink_slowly(oph_sink *sink, oph_word word)
{
    int64_t integer;
    int flag;
    double value;
    switch (sink->kind) {
    case OPH_ADDS_INTS:
        if (oph_word_float(word, &value)) {
            sink->sum = (double)sink->total + value;
            sink->kind = OPH_ADDS_FLOATS;
            break;
        }
        if (oph_word_bool(word, &flag)) integer = flag;
        else if (!oph_word_int(word, &integer) || integer != (long)integer) return 0;
        if (!oph_add_int(sink->total, integer, &integer) || integer != (long)integer) return 0;
        sink->total = integer;
        break;
    case OPH_ADDS_FLOATS:
        if (!oph_word_float(word, &value)) return oph_add_int_to_sum(sink, word);
        oph_add_to_sum(sink, value, 0);
        break;
    case OPH_SKIPS:
        if ((PyObject *)word != sink->object) return 0;
        break;
    default:
        /* Growing may fail, which is left for the consumer to find again. */
        if (!oph_list_reserve(sink->object) || !(word = oph_object_word(oph_take_word(word)))) return PyErr_Clear(), 0;
        return oph_list_push(sink->object, (PyObject *)word), 1;
    }
    return oph_release_word(word), 1;
}

int oph_feed_sink(oph_sink *sink, oph_word word)
{
    int64_t total;
    if (sink->kind == OPH_ADDS_INTS && (word & 1) && oph_add_int(sink->total, oph_untag_int(word), &total) && total == (long)total)
        return sink->total = total, 1;
    return oph_feed_sink_slowly(sink, word);
}

/* Runs a generator or a simple `map` into a sink. Returns the first item that the sink leaves; null at the end, or on an error. */
static PyObject *oph_drain(oph_frame *f, PyObject *generator, oph_sink *sink)
{
    oph_word word;
    do word = oph_is_generator(generator) ? oph_settle_result(oph_step_generator(f, as_generator(generator), sink)) : oph_next_of_map(f, (oph_map_iterator *)generator);
    while (word && oph_feed_sink(sink, word));
    return oph_take_word(word);
}

/* ---- Fused loops ---- */

int oph_collect_in_list(PyObject *list, oph_word item)
{
    PyObject *object = oph_list_reserve(list) ? oph_box_word(item) : NULL;
    return object ? (oph_list_push(list, object), 1) : (PyErr_Clear(), 0);
}

int oph_collect_in_set(PyObject *set, oph_word item)
{
    PyObject *object = oph_box_word(item);
    int is_added = object && (oph_is_int(object) || PyUnicode_CheckExact(object)) && oph_set_insert(NULL, set, object) == 0;
    oph_xdecref(object);
    return is_added || (PyErr_Clear(), 0);
}

PyObject *oph_tuple_of_list(PyObject *list)
{
    Py_ssize_t size = oph_size(list);
    PyObject *tuple = oph_blank_tuple(size);
    if (!tuple || size == 0) return tuple;
    memcpy(oph_tuple_items(tuple), oph_list_items(list), (size_t)size * sizeof(PyObject *));
    oph_size(list) = 0;
    return oph_finish_tuple(tuple), tuple;
}

/* ---- The builtins ---- */

PyObject *oph_collect(oph_frame *f, PyObject *generator)
{
    oph_sink sink = {.kind = OPH_COLLECTS, .object = oph_empty_list()};
    PyObject *item;
    while (sink.object && (item = oph_drain(f, generator, &sink)))
        if (oph_list_append(sink.object, item) < 0) break;
    if (oph_failed(f)) Py_CLEAR(sink.object);
    return sink.object;
}

int oph_any_is(oph_frame *f, PyObject *iterable, int truth)
{
    oph_sink sink = {.kind = OPH_SKIPS, .object = oph_bool(!truth)};
    PyObject *iterator = oph_get_iter(iterable, 0), *item;
    int found = !truth;
    if (!iterator) return -1;
    while (found == !truth && (item = oph_is_generator(iterator) ? oph_drain(f, iterator, &sink) : oph_next(f, iterator)))
        found = oph_truth(item, 1);
    oph_decref(iterator);
    return oph_failed(f) ? -1 : found == truth;
}

/* Returns 0 unless a list or a tuple has only small ints, or only floats. */
static int oph_sum_alike(PyObject *sequence, oph_sink *sink)
{
    PyObject **next = PySequence_Fast_ITEMS(sequence), **end = next + oph_size(sequence);
    if (next < end && oph_is_float(*next)) {
        *sink = (oph_sink){.kind = OPH_ADDS_FLOATS, .sum = 0 + oph_float_value(*next++)};
        while (next < end && oph_is_float(*next)) oph_add_to_sum(sink, oph_float_value(*next++), 0);
        return next == end;
    }
    int64_t total = 0;
    while (next < end && oph_is_compact_int(*next) && oph_add_int(total, oph_compact_value(*next), &total)) next++;
    *sink = (oph_sink){.kind = OPH_ADDS_INTS, .total = total};
    return next == end;
}

#define oph_total_of(sink) ((sink).kind == OPH_ADDS_INTS ? oph_int_word(0, (sink).total) : oph_float_word(0, oph_end_sum((sink).sum, (sink).error)))

oph_word oph_sum(oph_frame *f, PyObject *builtin, PyObject *iterable)
{
    oph_sink sink = {.kind = OPH_ADDS_INTS};
    if (OPH_FAST && oph_is_plain_sequence(iterable) && oph_sum_alike(iterable, &sink)) return oph_total_of(sink);
    if (!oph_is_generator(iterable) && !oph_is_simple_map(iterable)) return oph_object_word(PyObject_CallOneArg(builtin, iterable));
    PyObject *item = oph_drain(f, iterable, &sink), *sum;
    if (oph_failed(f)) return 0;
    oph_word total = oph_total_of(sink);
    if (!item) return total;
    if (!(sum = oph_take_word(total))) return Py_DECREF(item), 0;
    sum = oph_add(sum, item, 3);
    /* The builtin goes from ints to floats to complex numbers to anything, and never back. */
    if (sum && (PyComplex_CheckExact(sum) || (oph_is_float(sum) && sink.kind == OPH_ADDS_INTS)))
        Py_SETREF(sum, PyObject_CallFunctionObjArgs(builtin, iterable, sum, NULL));
    else while (sum && (item = oph_next(f, iterable))) sum = oph_add(sum, item, 3);
    if (oph_failed(f)) Py_CLEAR(sum);
    return oph_object_word(sum);
}

#if OPH_FAST
/* `min` or `max` of an array of floats and small ints, borrowed; null for any other. */
static PyObject *oph_extreme_number(PyObject **items, Py_ssize_t count, int relation)
{
    PyObject *best = NULL;
    double value, best_value = 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!oph_small_number(items[i], &value)) return NULL;
        if (!best || (relation == Py_LT ? value < best_value : value > best_value)) best = items[i], best_value = value;
    }
    return best;
}

/* `min` or `max`, of which the item with the least or greatest key comes first. Null with no error if there is none. */
static PyObject *oph_extreme(oph_frame *f, PyObject *iterable, PyObject *key_function, int relation)
{
    PyObject *iterator = oph_get_iter(iterable, 0), *best = NULL, *best_key = NULL, *item;
    if (!iterator) return NULL;
    while ((item = oph_next(f, iterator))) {
        PyObject *key = key_function ? oph_call_with(f, key_function, item) : Py_NewRef(item);
        int wins = !key ? -1 : !best ? 1 : oph_test(key, best_key, relation, 0);
        oph_xdecref(wins > 0 ? oph_exchange(&best_key, key) : key);
        oph_xdecref(wins > 0 ? oph_exchange(&best, item) : item);
        if (wins < 0) break;
    }
    oph_xdecref(best_key);
    if (oph_failed(f)) Py_CLEAR(best);
    oph_decref(iterator);
    return best;
}
#endif
#endif
