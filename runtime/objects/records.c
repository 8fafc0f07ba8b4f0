/* Dataclasses, named tuples and enums. Their standard methods do so little that, once recognised, they need not be called. */

#if OPH_BODIES

#define OPH_MOST_COMPARED_FIELDS 8
/* In place of a number of fields: the hash is that of the first. */
#define OPH_HASHED_AS_FIELD (-2)

enum { OPH_TO_COMPARE, OPH_TO_HASH, OPH_TO_ORDER, OPH_PURPOSES };

/* What a dataclass compares and hashes. */
typedef struct {
    uint32_t version;
    /* 0 if its `__eq__` is anything else. */
    uint8_t count, is_hashed, has_slots, is_enum, is_ordered;
    /* For an enum: whether the first place is that of `_name_`, among the values. */
    uint8_t has_placed_name;
    uint16_t places[OPH_MOST_COMPARED_FIELDS];
    /* For each purpose, where the method has its code, and the code that was there. Where there is no interpreted
       method, that is null, and is its own place. */
    struct {
        PyObject **place, *code;
    } methods[OPH_PURPOSES];
} oph_record;

/* Whether code of the standard library is as it was written: it has this name and mentions only these, or this one. */
static int oph_code_is(PyCodeObject *code, const char *qualname, const char *first, const char *second)
{
    return PyUnicode_CompareWithASCIIString(code->co_qualname, qualname) == 0 && oph_size(code->co_names) == (second ? 2 : 1) &&
           PyUnicode_CompareWithASCIIString(oph_tuple_item(code->co_names, 0), first) == 0 &&
           (!second || PyUnicode_CompareWithASCIIString(oph_tuple_item(code->co_names, 1), second) == 0);
}

#define oph_code_of(function) ((function) && PyFunction_Check(function) ? (PyCodeObject *)PyFunction_GET_CODE(function) : NULL)

#if OPH_FAST
/* `member.value` or `member.name`, borrowed, if `descriptor` is the one of `Enum` for it; else null. */
static PyObject *oph_enum_attribute(PyObject *descriptor, PyObject *member)
{
    static PyObject *get_name, *getter_name;
    /* The code of `enum.property.__get__`, and of the two getters. These are owned. */
    static PyObject *known[3];
    PyTypeObject *type = Py_TYPE(descriptor);
    if (!(type->tp_flags & Py_TPFLAGS_HEAPTYPE) || strcmp(type->tp_name, "property") != 0) return NULL;
    if (!oph_intern(&get_name, "__get__") || !oph_intern(&getter_name, "fget")) return PyErr_Clear(), NULL;
    PyObject *get = oph_know_attribute(type, get_name)->found, *getter = oph_plain_attribute(descriptor, oph_know_attribute(type, getter_name));
    PyCodeObject *outer = oph_code_of(get), *inner = oph_code_of(getter);
    if (!outer || !inner) return NULL;
    if (!known[1] && oph_code_is(inner, "Enum.value", "_value_", NULL)) known[1] = Py_NewRef(inner);
    if (!known[2] && oph_code_is(inner, "Enum.name", "_name_", NULL)) known[2] = Py_NewRef(inner);
    if ((PyObject *)inner != known[1] && (PyObject *)inner != known[2]) return NULL;
    if (!known[0] && PyFunction_GET_GLOBALS(get) == PyFunction_GET_GLOBALS(getter)) known[0] = Py_NewRef(outer);
    if ((PyObject *)outer != known[0]) return NULL;
    return oph_plain_attribute(member, oph_know_attribute(Py_TYPE(member), oph_tuple_item(inner->co_names, 0)));
}
#endif

/* The code of a method that `dataclass` wrote; null for any other object. */
static PyCodeObject *oph_generated_code(PyObject *function)
{
    PyCodeObject *code = oph_code_of(function);
    const char *name = code && PyUnicode_IS_ASCII(code->co_qualname) ? PyUnicode_DATA(code->co_qualname) : "";
    return strncmp(name, "__create_fn__.", 14) == 0 && PyUnicode_CompareWithASCIIString(code->co_filename, "<string>") == 0 ? code : NULL;
}

/* Where a class keeps a plain field: 1 and its offset for a slot, 0 and its index for a value, else -1. */
static int oph_locate_field(PyTypeObject *type, PyObject *name, uint16_t *place)
{
    oph_site known = {.name = name};
    PyObject_Hash(name);
    oph_learn_attribute(type, &known);
    *place = known.index;
    if (known.kind == OPH_BESIDE_DICT && known.found && Py_TYPE(known.found)->tp_descr_set) return -1;
    /* A default whose class is mutable leaves the kind open, though the index is known. */
    if (known.kind == OPH_IN_VALUES || (known.kind == OPH_BESIDE_DICT && oph_shared_keys(type))) return 0;
    return known.kind == OPH_IN_SLOT ? 1 : -1;
}

#if OPH_FAST
/* The number of fields, if `method` is the comparison of this name that `dataclass` writes; else 0. Its names are
   `__class__`, the fields and `NotImplemented`. A field that is called like either shows in the number of reads. */
static Py_ssize_t oph_compared_field_count(PyObject *method, const char *name)
{
    PyCodeObject *code = oph_generated_code(method);
    if (!code || PyUnicode_CompareWithASCIIString(code->co_name, name) != 0) return 0;
    Py_ssize_t count = oph_size(code->co_names) - 2;
    int ends_well = count > 0 && PyUnicode_CompareWithASCIIString(oph_tuple_item(code->co_names, count + 1), "NotImplemented") == 0;
    return ends_well && oph_count_attribute_reads(code) == 2 * (count + 1) ? count : 0;
}

/* Whether `method` is the `__hash__` that `dataclass` writes for so many fields. Its names are `hash` and the fields. */
static int oph_hashes_fields(PyObject *method, Py_ssize_t count)
{
    PyCodeObject *code = oph_generated_code(method);
    return code && PyUnicode_CompareWithASCIIString(code->co_name, "__hash__") == 0 && oph_size(code->co_names) == count + 1 &&
           oph_count_attribute_reads(code) == count && !PyDict_GetItemString(PyFunction_GET_GLOBALS(method), "hash");
}

static OPH_COLD void oph_learn_record(oph_record *record, PyTypeObject *type)
{
    static PyObject *hash_name;
    *record = (oph_record){0};
    if (!oph_intern(&hash_name, "__hash__")) {
        PyErr_Clear();
        return;
    }
    PyObject *eq = oph_special_member(type, Py_EQ), *hash = oph_find_in_class(type, hash_name), *less = oph_special_member(type, Py_LT);
    PyObject *const methods[OPH_PURPOSES] = {eq, hash, less};
    for (int i = 0; i < OPH_PURPOSES; i++) {
        record->methods[i].place = oph_code_of(methods[i]) ? &((PyFunctionObject *)methods[i])->func_code : &record->methods[i].code;
        record->methods[i].code = *record->methods[i].place;
    }
    Py_ssize_t count = oph_compared_field_count(eq, "__eq__");
    record->version = type->tp_version_tag;
    record->is_enum = oph_code_of(hash) && oph_code_is(oph_code_of(hash), "Enum.__hash__", "hash", "_name_") &&
                      !PyDict_GetItemString(PyFunction_GET_GLOBALS(hash), "hash") && oph_keep_code(type, hash);
    if (record->is_enum) {
        const oph_site *name = oph_know_attribute(type, oph_tuple_item(oph_code_of(hash)->co_names, 1));
        record->places[0] = name->index;
        record->has_placed_name = record->version && name->kind == OPH_IN_VALUES && !name->found && count < 1;
    }
    if (count < 1 || count > OPH_MOST_COMPARED_FIELDS || type->tp_getattro != PyObject_GenericGetAttr) return;
    int is_hashed = oph_hashes_fields(hash, count), is_ordered = oph_compared_field_count(less, "__lt__") == count;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *name = oph_tuple_item(oph_code_of(eq)->co_names, i + 1);
        int is_slot = oph_locate_field(type, name, &record->places[i]);
        if (is_slot < 0 || (i > 0 && is_slot != record->has_slots)) return;
        record->has_slots = (uint8_t)is_slot;
        is_hashed = is_hashed && oph_tuple_item(oph_code_of(hash)->co_names, i + 1) == name;
        is_ordered = is_ordered && oph_tuple_item(oph_code_of(less)->co_names, i + 1) == name;
    }
    record->count = record->version && oph_keep_code(type, eq) ? (uint8_t)count : 0;
    record->is_hashed = is_hashed && oph_keep_code(type, hash);
    record->is_ordered = is_ordered && oph_keep_code(type, less);
}

static oph_record oph_records[64];
#define oph_record_of(type) (&oph_records[(type)->tp_version_tag % Py_ARRAY_LENGTH(oph_records)])

/* The hash of a member of an enum whose class has been met before; else -1. */
OPH_INLINE Py_hash_t oph_known_enum_hash(PyObject *object)
{
    const oph_record *record = oph_record_of(Py_TYPE(object));
    if (record->version != oph_version(object) || !record->has_placed_name || *record->methods[OPH_TO_HASH].place != record->methods[OPH_TO_HASH].code) return -1;
    PyObject *name = oph_has_values(object) ? oph_values(object)[record->places[0]] : NULL;
    return name && PyUnicode_CheckExact(name) ? oph_known_hash(name) : -1;
}

/* Borrows the fields that an instance of a dataclass compares. Returns their number, or -1 for any other object. */
OPH_INLINE int oph_record_fields(PyObject *object, int purpose, PyObject **fields)
{
    PyTypeObject *type = Py_TYPE(object);
    oph_record *record = oph_record_of(type);
    if (!(type->tp_flags & Py_TPFLAGS_HEAPTYPE) || !type->tp_version_tag) return -1;
    /* Giving a method new code leaves the version of its class as it is. */
    if (record->version != type->tp_version_tag || *record->methods[purpose].place != record->methods[purpose].code) oph_learn_record(record, type);
    if (record->is_enum && purpose == OPH_TO_HASH) {
        static PyObject *name;
        if (!oph_intern(&name, "_name_")) return PyErr_Clear(), -1;
        return (fields[0] = oph_plain_attribute(object, oph_know_attribute(type, name))) ? OPH_HASHED_AS_FIELD : -1;
    }
    if (!record->count || (purpose == OPH_TO_HASH && !record->is_hashed) || (purpose == OPH_TO_ORDER && !record->is_ordered) ||
        !(record->has_slots || oph_has_values(object))) return -1;
    const char *start = record->has_slots ? (char *)object : (char *)oph_values(object);
    int count = record->count, scale = record->has_slots ? 1 : sizeof(PyObject *);
    for (int i = 0; i < count; i++)
        if (!(fields[i] = *(PyObject *const *)(start + record->places[i] * scale))) return -1;
    return count;
}
#else
#define oph_known_enum_hash(object) (-1)
#define oph_record_fields(object, purpose, fields) ((fields)[0] = NULL, -1)
#endif

static int oph_has_parameters(PyCodeObject *code, PyObject *names)
{
    Py_ssize_t count = PyList_GET_SIZE(names);
    if (code->co_argcount != count + 1 || code->co_nlocalsplus != count + 1 + code->co_nfreevars) return 0;
    for (Py_ssize_t i = 0; i < count; i++)
        if (PyUnicode_Compare(oph_local_name(code, (int)i + 1), PyList_GET_ITEM(names, i)) != 0) return 0;
    return 1;
}

/* Notes what a free variable of a dataclass's `__init__` is for. Returns 0 if that is unknown. The variables have names
   such as `_dflt_items` before 3.12, and `__dataclass_dflt_items__` since. */
static int oph_note_free_variable(oph_class_site *site, PyObject *names, PyObject *variable, int index)
{
    const char *text = PyUnicode_IS_ASCII(variable) ? PyUnicode_DATA(variable) : "", *field = strstr(text, "_dflt_");
    if (!field && strstr(text, "_HAS_DEFAULT_FACTORY"))
        return (site->factory_mark = PyCell_GET(oph_tuple_item(PyFunction_GET_CLOSURE(site->initialiser), index))) != NULL;
    for (Py_ssize_t i = 0; field && i < PyList_GET_SIZE(names); i++) {
        PyObject *name = PyList_GET_ITEM(names, i);
        size_t length = (size_t)PyUnicode_GET_LENGTH(name);
        if (PyUnicode_IS_ASCII(name) && strncmp(field + 6, PyUnicode_DATA(name), length) == 0 && strcmp(field + 6 + length, field == text ? "" : "__") == 0)
            return site->factories[i] = (uint8_t)(index + 1), 1;
    }
    return strcmp(text, "__dataclass_builtins_object__") == 0;
}

/* Whether the site's initialiser is the one that `dataclass` writes when it has nothing to do but set these fields. */
static int oph_sets_fields_only(oph_class_site *site, PyObject *names, int is_frozen)
{
    PyCodeObject *code = oph_generated_code(site->initialiser);
    Py_ssize_t count = PyList_GET_SIZE(names);
    if (!code || PyUnicode_CompareWithASCIIString(code->co_name, "__init__") != 0) return 0;
    if (!oph_has_parameters(code, names) || PyTuple_GET_SIZE(code->co_names) != (is_frozen ? 1 : count)) return 0;
    if (is_frozen && PyUnicode_CompareWithASCIIString(oph_tuple_item(code->co_names, 0), "__setattr__") != 0) return 0;
    for (int i = 0; i < code->co_nfreevars; i++)
        if (!oph_note_free_variable(site, names, oph_local_name(code, count + 1 + i), i)) return 0;
    /* An `InitVar` is a parameter that is not stored. */
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *name = PyList_GET_ITEM(names, i);
        if (is_frozen ? PySequence_Contains(code->co_consts, name) != 1 : PyUnicode_Compare(PyTuple_GET_ITEM(code->co_names, i), name) != 0) return 0;
    }
    return 1;
}

/* Whether a function is the `__new__` that `namedtuple` writes: a lambda, evaluated among globals of its own. */
static int oph_only_makes_tuple(PyObject *function)
{
    PyCodeObject *code = oph_code_of(function);
    if (!code || !oph_code_is(code, "<lambda>", "_tuple_new", NULL) || PyFunction_GET_CLOSURE(function) ||
        PyUnicode_CompareWithASCIIString(code->co_filename, "<string>") != 0)
        return 0;
    PyObject *globals = PyFunction_GET_GLOBALS(function);
    PyObject *name = PyDict_GetItemString(globals, "__name__"), *maker = PyDict_GetItemString(globals, "_tuple_new");
    return name && PyUnicode_CheckExact(name) && strncmp(PyUnicode_DATA(name), "namedtuple_", 11) == 0 && maker &&
           PyCFunction_CheckExact(maker) && PyCFunction_GET_SELF(maker) == (PyObject *)&PyTuple_Type &&
           code->co_argcount > 0 && PyUnicode_CompareWithASCIIString(oph_local_name(code, 0), "_cls") == 0;
}

/* The `__new__` of a named tuple with these fields, if calling the class does nothing else. Borrowed. */
static PyObject *oph_named_tuple_maker(PyTypeObject *type, PyObject *names)
{
    static PyObject *new_name;
    if (!PyType_FastSubclass(type, Py_TPFLAGS_TUPLE_SUBCLASS) || Py_TYPE(type)->tp_call != PyType_Type.tp_call ||
        type->tp_init != PyTuple_Type.tp_init || oph_instances_have_dict(type) || type->tp_finalize || !oph_intern(&new_name, "__new__"))
        return NULL;
    PyObject *wrapper = oph_find_in_class(type, new_name);
    PyObject *maker = wrapper && Py_IS_TYPE(wrapper, &PyStaticMethod_Type) ? oph_wrapped_function(wrapper) : NULL;
    return oph_only_makes_tuple(maker) && oph_has_parameters(oph_code_of(maker), names) ? maker : NULL;
}

#endif
