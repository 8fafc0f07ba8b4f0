/* The `class` statement, and the bodies of classes and modules. */

/* Each name is interned once, in the member that it spells. */
static struct {
    PyObject *name, *module, *qualname, *firstlineno, *type_params, *annotations, *doc;
    PyObject *static_attributes, *classdictcell, *classcell, *build_class;
} special_names;
#define special_name(word) oph_intern(&special_names.word, "__" #word "__")

/* Steals `value`. It and `name` are null after an error. */
static int store_special_name(oph_frame *f, PyObject *name, PyObject *value)
{
    int status = name && value ? PyObject_SetItem(f->py.f_locals, name, value) : -1;
    oph_release(value);
    return status;
}

static PyObject *load_special_name(oph_frame *f, PyObject *name)
{
    oph_global_site site = {.name = name};
    PyObject *value = name ? look_up_in_namespace(f, NULL, name) : NULL;
    return value || oph_failed(f) ? value : oph_load_global_slowly(f, &site);
}

static int store_annotations_and_docstring(oph_frame *f, int wants_annotations)
{
    PyObject *name, *found;
    if (wants_annotations) {
        if (!(name = special_name(annotations))) return -1;
        if ((found = look_up_in_namespace(f, NULL, name))) Py_DECREF(found);
        else if (oph_failed(f) || store_special_name(f, name, PyDict_New()) < 0) return -1;
    }
    found = read_spec_part(f->function->spec, SPEC_DOC);
    if (found != Py_None) return store_special_name(f, special_name(doc), found);
    Py_DECREF(found);
    return 0;
}

int oph_begin_module(oph_frame *f, int wants_annotations)
{
    long level = optimization_level();
    if (level < 0) return -1;
    oph_debug_flag = level == 0;
    return store_annotations_and_docstring(f, wants_annotations);
}

int oph_begin_class(oph_frame *f, PyObject *type_params, PyObject *namespace_cell, int wants_annotations)
{
    oph_spec *spec = f->function->spec;
    if (namespace_cell) PyCell_Set(namespace_cell, f->py.f_locals);
    if (!special_name(module) ||
        store_special_name(f, special_names.module, load_special_name(f, special_name(name))) < 0 ||
        store_special_name(f, special_name(qualname), Py_NewRef(spec->code->co_qualname)) < 0 ||
        (OPH_PYTHON(13) && store_special_name(f, special_name(firstlineno), PyLong_FromLong(spec->first_line)) < 0) ||
        (type_params && store_special_name(f, special_name(type_params), Py_NewRef(type_params)) < 0)) {
        return -1;
    }
    return store_annotations_and_docstring(f, wants_annotations);
}

PyObject *oph_end_class(oph_frame *f, PyObject *static_attributes, PyObject *class_cell, PyObject *namespace_cell,
                        int shared_since)
{
    if (OPH_PYTHON(13) && store_special_name(f, special_name(static_attributes), Py_NewRef(static_attributes)) < 0) {
        return NULL;
    }
    if (shared_since && OPH_PYTHON(shared_since)) {
        PyObject *cell = namespace_cell ? Py_NewRef(namespace_cell) : PyCell_New(f->py.f_locals);
        if (store_special_name(f, special_name(classdictcell), cell) < 0) return NULL;
    }
    if (class_cell && store_special_name(f, special_name(classcell), Py_NewRef(class_cell)) < 0) return NULL;
    return Py_NewRef(class_cell ? class_cell : Py_None);
}

/* Appends what `base` stands for in a class statement. Returns 1 if that is not just itself. */
static int append_base(PyObject *list, PyObject *base, PyObject *bases)
{
    static PyObject *name;
    PyObject *method = NULL, *entries;
    int status = -1;
    if (!oph_intern(&name, "__mro_entries__")) return -1;
    if (!PyType_Check(base) && lookup_optional_attribute(base, name, &method) < 0) return -1;
    if (!method) return PyList_Append(list, base);
    entries = PyObject_CallOneArg(method, bases);
    Py_DECREF(method);
    if (!entries) return -1;
    if (!PyTuple_Check(entries)) PyErr_SetString(PyExc_TypeError, "__mro_entries__ must return a tuple");
    else if (oph_list_extend(list, entries) == 0) status = 1;
    Py_DECREF(entries);
    return status;
}

/* Returns `bases` itself if none of them stands for others. */
static PyObject *resolve_bases(PyObject *bases)
{
    PyObject *list = PyList_New(0);
    int changed = 0;
    if (!list) return NULL;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(bases) && changed >= 0; i++) {
        changed |= append_base(list, PyTuple_GET_ITEM(bases, i), bases);
    }
    if (changed > 0) return oph_list_to_tuple(list);
    Py_DECREF(list);
    return changed < 0 ? NULL : Py_NewRef(bases);
}

/* Removes `metaclass` from the keywords. */
static PyObject *choose_metaclass(PyObject *bases, PyObject *keywords)
{
    PyObject *chosen = keywords ? Py_XNewRef(PyDict_GetItemString(keywords, "metaclass")) : NULL;
    if (!chosen) chosen = Py_NewRef(PyTuple_GET_SIZE(bases) ? Py_TYPE(PyTuple_GET_ITEM(bases, 0)) : &PyType_Type);
    else if (PyDict_DelItemString(keywords, "metaclass") < 0) Py_CLEAR(chosen);
    for (Py_ssize_t i = 0; chosen && PyType_Check(chosen) && i < PyTuple_GET_SIZE(bases); i++) {
        PyTypeObject *rival = Py_TYPE(PyTuple_GET_ITEM(bases, i));
        if (PyType_IsSubtype((PyTypeObject *)chosen, rival)) continue;
        if (PyType_IsSubtype(rival, (PyTypeObject *)chosen)) {
            Py_SETREF(chosen, Py_NewRef(rival));
            continue;
        }
        Py_CLEAR(chosen);
        PyErr_SetString(PyExc_TypeError, "metaclass conflict: the metaclass of a derived class must be a "
                                         "(non-strict) subclass of the metaclasses of all its bases");
    }
    return chosen;
}

static PyObject *prepare_namespace(PyObject *metaclass, PyObject *class_name, PyObject *bases, PyObject *keywords)
{
    static PyObject *name;
    PyObject *prepare, *names, *args[] = {class_name, bases};
    if (!oph_intern(&name, "__prepare__") || lookup_optional_attribute(metaclass, name, &prepare) < 0) return NULL;
    if (!prepare) return PyDict_New();
    names = PyObject_VectorcallDict(prepare, args, 2, keywords);
    Py_DECREF(prepare);
    if (names && !PyMapping_Check(names)) {
        PyErr_Format(PyExc_TypeError, "%.200s.__prepare__() must return a mapping, not %.200s",
                     PyType_Check(metaclass) ? ((PyTypeObject *)metaclass)->tp_name : "<metaclass>",
                     Py_TYPE(names)->tp_name);
        Py_CLEAR(names);
    }
    return names;
}

static int check_class_cell(PyObject *cell, PyObject *name, PyObject *made)
{
    PyObject *held = PyCell_GET(cell);
    if (held == made) return 0;
    if (held) PyErr_Format(PyExc_TypeError, "__class__ set to %.200R defining %.200R as %.200R", held, name, made);
    else {
        PyErr_Format(PyExc_RuntimeError,
                     "__class__ not set defining %.200R as %.200R. Was __classcell__ propagated to type.__new__?", name,
                     made);
    }
    return -1;
}

/* What the code of a relay calls. The body takes the place of the relay's frame, whose namespace it fills. */
static PyObject *run_body_for_relay(PyObject *unused, PyObject *body)
{
    PyThreadState *ts = oph_thread_state();
    oph_interpreter_frame *relay = oph_current_frame(ts);
    PyObject *names = relay && relay->f_locals ? relay->f_locals : NULL, *cell;
    (void)unused;
    if (!names || !oph_is_function(body)) return PyErr_Format(PyExc_TypeError, "the body of a class needs a namespace");
    oph_current_frame(ts) = relay->previous;
    cell = oph_run_in_namespace((oph_function *)body, names);
    oph_current_frame(ts) = relay;
    return cell;
}

/* For a program that has replaced `__build_class__`. The original accepts only an interpreted function, so it gets a relay. */
static PyObject *build_class_through(PyObject *builder, oph_function *body, PyObject *bases, PyObject *keywords)
{
    static PyMethodDef definition = {"run_class_body", run_body_for_relay, METH_O, NULL};
    PyObject *run = oph_prepare(body->spec) < 0 ? NULL : PyCFunction_New(&definition, NULL), *made = NULL;
    PyCodeObject *code = run ? new_relay_code(body->spec, run, (PyObject *)body) : NULL;
    PyObject *args = code ? Py_BuildValue("NO", PyFunction_New((PyObject *)code, body->module->globals), code->co_name) : NULL;
    if (args) Py_SETREF(args, PySequence_Concat(args, bases));
    if (args) made = PyObject_Call(builder, args, keywords);
    oph_release(args);
    oph_release((PyObject *)code);
    oph_release(run);
    return made;
}

static PyObject *build_class(oph_function *function, PyObject *written_bases, PyObject *keywords)
{
    PyObject *name, *bases = NULL, *metaclass = NULL, *names = NULL, *cell = NULL, *made = NULL;
    if ((name = read_spec_part(function->spec, SPEC_NAME)) && (bases = resolve_bases(written_bases)) &&
        (metaclass = choose_metaclass(bases, keywords)) &&
        (names = prepare_namespace(metaclass, name, bases, keywords)) &&
        (cell = oph_run_in_namespace(function, names)) &&
        (bases == written_bases || PyMapping_SetItemString(names, "__orig_bases__", written_bases) == 0)) {
        PyObject *args[] = {name, bases, names};
        made = PyObject_VectorcallDict(metaclass, args, 3, keywords);
        if (made && PyType_Check(made) && PyCell_Check(cell) && check_class_cell(cell, name, made) < 0) Py_CLEAR(made);
    }
    oph_release(cell);
    oph_release(names);
    oph_release(metaclass);
    oph_release(bases);
    oph_release(name);
    return made;
}

static int is_original_builder(PyObject *builder)
{
    return PyCFunction_CheckExact(builder) && strcmp(((PyCFunctionObject *)builder)->m_ml->ml_name, "__build_class__") == 0;
}

PyObject *oph_build_class(PyObject *body, PyObject *bases, PyObject *keywords, unsigned taken)
{
    oph_function *function = (oph_function *)body;
    PyObject *builder = special_name(build_class) ? oph_look_up_global(function->module->builtins, special_names.build_class) : NULL;
    PyObject *made = NULL;
    if (builder) made = is_original_builder(builder) ? build_class(function, bases, keywords) : build_class_through(builder, function, bases, keywords);
    else if (!PyErr_Occurred()) PyErr_SetString(PyExc_NameError, "__build_class__ not found");
#if OPH_FAST
    if (made) oph_ease_construction(made);
#endif
    oph_release(builder);
    oph_drop_taken(taken, 0, body);
    oph_drop_taken(taken, 1, bases);
    oph_drop_taken(taken, 2, keywords);
    return made;
}
