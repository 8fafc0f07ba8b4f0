/* Checks the structs that the runtime relies on against the live interpreter, which may be another release or build than
   the one whose headers were compiled in. Each check reads only memory that those before it have shown to be there. */

static int has_member(PyTypeObject *type, const char *name, size_t offset)
{
    PyMemberDef *member = type->tp_members;
    while (member && member->name && strcmp(member->name, name) != 0) member++;
    return member && member->name && (size_t)member->offset == offset;
}

static int has_getter(PyTypeObject *type, const char *name)
{
    PyGetSetDef *getter = type->tp_getset;
    while (getter && getter->name && strcmp(getter->name, name) != 0) getter++;
    return getter && getter->name;
}

static int knows_thread_state(PyThreadState *ts)
{
    uintptr_t chunk = (uintptr_t)ts->datastack_chunk, top = (uintptr_t)ts->datastack_top, limit = (uintptr_t)ts->datastack_limit;
    PyObject *dict = PyThreadState_GetDict();
#if OPH_PYTHON(12)
    int recursion_limit = ts->py_recursion_limit;
#else
    int recursion_limit = ts->recursion_limit;
#endif
    /* On 3.11 a thread learns of a new limit only when it reaches its own. */
    if (ts->interp != PyInterpreterState_Get() || ts->id != PyThreadState_GetID(ts) || ts->dict != dict ||
        (OPH_PYTHON(12) ? recursion_limit != Py_GetRecursionLimit() : recursion_limit <= 0) || oph_error_is_set(ts)) {
        return 0;
    }
    return chunk ? chunk < top && top <= limit && ts->datastack_chunk->size == limit - chunk : !top && !limit;
}

static int knows_frames(PyThreadState *ts)
{
    PyFrameObject *object = PyEval_GetFrame();
    oph_interpreter_frame *frame;
    PyCodeObject *code;
    int is_known;
    if ((size_t)PyFrame_Type.tp_basicsize != offsetof(PyFrameObject, _f_frame_data) + offsetof(oph_interpreter_frame, localsplus) ||
        !has_getter(&PyFrame_Type, "f_code") || !has_getter(&PyFrame_Type, "f_lasti") || !has_getter(&PyFrame_Type, "f_lineno") ||
        !has_member(&PyTraceBack_Type, "tb_lasti", offsetof(PyTracebackObject, tb_lasti))) {
        return 0;
    }
    if (!object) return 1;
    if ((frame = object->f_frame) != oph_current_frame(ts)) return 0;
    code = PyFrame_GetCode(object);
    is_known = frame->frame_obj == object && oph_frame_code(frame) == code && frame->f_globals == PyEval_GetGlobals() &&
               frame->owner <= FRAME_OWNED_BY_GENERATOR;
    Py_DECREF(code);
    return is_known;
}

static int knows_code_and_callables(void)
{
    return (size_t)PyCode_Type.tp_basicsize == offsetof(PyCodeObject, co_code_adaptive) &&
           has_member(&PyCode_Type, "co_consts", offsetof(PyCodeObject, co_consts)) &&
           has_member(&PyCode_Type, "co_flags", offsetof(PyCodeObject, co_flags)) &&
           has_member(&PyCode_Type, "co_exceptiontable", offsetof(PyCodeObject, co_exceptiontable)) &&
           has_member(&PyCode_Type, "co_linetable", offsetof(PyCodeObject, co_linetable)) &&
           (size_t)PyFunction_Type.tp_basicsize == sizeof(PyFunctionObject) &&
           has_member(&PyFunction_Type, "__builtins__", offsetof(PyFunctionObject, func_builtins)) &&
           (size_t)PyMethod_Type.tp_basicsize == sizeof(PyMethodObject) && (size_t)PyCell_Type.tp_basicsize == sizeof(PyCellObject) &&
           (size_t)PyType_Type.tp_basicsize == sizeof(PyHeapTypeObject) && has_member(&PyModule_Type, "__dict__", sizeof(PyObject)) &&
           has_member(&PyProperty_Type, "fget", sizeof(PyObject)) && has_member(&PyProperty_Type, "fset", sizeof(PyObject) + sizeof(void *)) &&
           has_member(&PyStaticMethod_Type, "__func__", sizeof(PyObject)) && has_member(&PyClassMethod_Type, "__func__", sizeof(PyObject));
}

/* What the headers say. This is quick, so every extension asks, as each may have been built against others. */
static int knows_declared_layouts(void)
{
    PyThreadState *ts = PyThreadState_Get();
    return knows_thread_state(ts) && knows_interpreter_state(ts->interp) && knows_frames(ts) && knows_code_and_callables();
}

#if OPH_BODIES
/* The objects that are looked into. */
enum { WIDE_INT, LEAST_SMALL_INT, LARGEST_SMALL_INT, TEXT, PAIR, LIST, DICT };

static int knows_numbers_and_hashes(PyObject *const *samples)
{
    const int64_t pair[] = {3, -1};
    return oph_digit_count(samples[WIDE_INT]) == 2 && oph_sign(samples[WIDE_INT]) == -1 && oph_digits(samples[WIDE_INT])[0] == 7 &&
           samples[LEAST_SMALL_INT] == oph_small_int(-5) && samples[LARGEST_SMALL_INT] == oph_small_int(OPH_LARGEST_SMALL_INT) &&
           PyObject_Hash(samples[TEXT]) == oph_known_hash(samples[TEXT]) && PyObject_Hash(samples[PAIR]) == oph_pair_hash(pair) &&
           PyBaseObject_Type.tp_hash(samples[LIST]) == oph_address_hash(samples[LIST]) && oph_is_tracked(samples[LIST]) &&
#if OPH_THREADED
           oph_is_unique(samples[LIST]) && oph_array_room(oph_list_items(samples[LIST])) == ((PyListObject *)samples[LIST])->allocated &&
#endif
           !oph_was_finalized(samples[LIST]);
}

static int knows_dicts(PyObject *dict, PyObject *name, PyObject *value)
{
    oph_keys *keys;
    PyObject **place;
    if ((size_t)PyDict_Type.tp_basicsize != sizeof(PyDictObject) || (size_t)PySet_Type.tp_basicsize != sizeof(PySetObject) ||
        PyDict_SetItem(dict, name, value) < 0) {
        return 0;
    }
    keys = oph_keys_of(dict);
    if (keys->references != 1 || keys->log2_size != 3 || keys->log2_index_bytes != 3 || keys->usable != 4 || keys->entry_count != 1) return 0;
    return oph_is_namespace(dict) && ((oph_text_entry *)oph_entries_of(keys))->key == name && (place = oph_place_of_name(dict, name)) &&
           *place == value;
}

/* An iterator over `iterable`, which is stolen, after one step; null if it is smaller than `size`. */
static void *started_iterator(PyObject *iterable, size_t size)
{
    PyObject *iterator = iterable ? PyObject_GetIter(iterable) : NULL;
    if (iterator && (size_t)Py_TYPE(iterator)->tp_basicsize < size) Py_CLEAR(iterator);
    if (iterator) Py_XDECREF(PyIter_Next(iterator));
    Py_XDECREF(iterable);
    return iterator;
}

static int knows_iterators(PyObject *list, PyObject *dict)
{
    PyObject *set = PySet_New(list);
    oph_sequence_iterator *items = started_iterator(Py_NewRef(list), sizeof *items);
    oph_dict_iterator *entries = started_iterator(Py_NewRef(dict), sizeof *entries);
    oph_set_iterator *members = started_iterator(Py_XNewRef(set), sizeof *members);
    oph_range_iterator *range = started_iterator(PyObject_CallFunction((PyObject *)&PyRange_Type, "iii", 2, 17, 3), sizeof *range);
    oph_enumerate_iterator *counter = items ? started_iterator(PyObject_CallFunction((PyObject *)&PyEnum_Type, "Oi", items, 8), sizeof *counter) : NULL;
    oph_zip_iterator *zip = started_iterator(PyObject_CallFunction((PyObject *)&PyZip_Type, "OO", list, list), sizeof *zip);
    oph_map_iterator *map = started_iterator(PyObject_CallFunction((PyObject *)&PyMap_Type, "OO", &PyBool_Type, list), sizeof *map);
    PyObject *made[] = {(PyObject *)map, set, (PyObject *)items, (PyObject *)entries, (PyObject *)members, (PyObject *)range, (PyObject *)counter, (PyObject *)zip};
    int is_known = items && items->index == 2 && items->sequence == list &&
                   entries && entries->dict == dict && entries->size == 1 && entries->position == 1 && entries->left == 0 &&
                   members && members->set == set && members->size == 3 && members->left == 2 &&
                   range && oph_range_next(range) == 5 && range->step == 3 && oph_range_left(range) == 4 &&
                   counter && counter->number == 9 && counter->iterator == (PyObject *)items &&
                   zip && zip->count == 2 && !zip->is_strict && map && map->function == (PyObject *)&PyBool_Type;
    for (size_t i = 0; i < Py_ARRAY_LENGTH(made); i++) Py_XDECREF(made[i]);
    return is_known;
}

static int knows_instances(PyObject *name, PyObject *value)
{
    PyObject *class = PyObject_CallFunction((PyObject *)&PyType_Type, "O(){}", name), *instance = class ? PyObject_CallNoArgs(class) : NULL;
    oph_keys *keys = instance && PyObject_SetAttr(instance, name, value) == 0 ? oph_shared_keys((PyTypeObject *)class) : NULL;
    int is_known = keys && keys->entry_count == 1 && oph_has_values(instance) && oph_values_are_private(instance) &&
                   oph_values(instance)[0] == value && *oph_value_count(oph_values(instance)) == 1;
    Py_XDECREF(instance);
    /* A class is part of cycles, and would linger in `object.__subclasses__()`. */
    if (class) PyType_Type.tp_clear(class);
    Py_XDECREF(class);
    return is_known;
}

static int knows_trailing_values(PyObject *name, PyObject *value)
{
    if (!OPH_HAS_TRAILING_VALUES) return 1;
    PyObject *class = PyObject_CallFunction((PyObject *)&PyType_Type, "O(O){}", name, &PyList_Type), *instance = class ? PyObject_CallNoArgs(class) : NULL;
    int is_known = instance && PyObject_SetAttr(instance, name, value) == 0 &&
                   (!oph_trailing_keys((PyTypeObject *)class) || (oph_has_trailing_values(instance) && oph_trailing_values(instance)[0] == value));
    Py_XDECREF(instance);
    if (class) PyType_Type.tp_clear(class);
    Py_XDECREF(class);
    return is_known;
}

/* What the runtime has copied from the interpreter's sources, which the first extension checks for all. */
static int knows_private_layouts(void)
{
    PyObject *tuple = Py_BuildValue("LiiN(ii)[iii]{}", -(1LL << 40) - 7, -5, OPH_LARGEST_SMALL_INT, PyUnicode_InternFromString("ophid"), 3, -1, 1, 2, 3);
    PyObject *const *samples = tuple ? oph_tuple_items(tuple) : NULL;
    int is_known = tuple && knows_numbers_and_hashes(samples) && knows_dicts(samples[DICT], samples[TEXT], samples[LIST]) &&
                   knows_iterators(samples[LIST], samples[DICT]) && knows_instances(samples[TEXT], samples[LIST]) &&
                   knows_trailing_values(samples[TEXT], samples[LIST]) &&
                   has_member(&PyRange_Type, "start", sizeof(PyObject)) && has_member(&PyRange_Type, "step", sizeof(PyObject) + 2 * sizeof(void *)) &&
                   oph_find_youngest();
    Py_XDECREF(tuple);
    return is_known;
}
#else
#define knows_private_layouts() 1
#endif
