/* Annotations, and the formats in which `annotationlib` asks for them. */

enum { VALUE_FORMAT = 1, FAKE_GLOBALS_FORMAT, FORWARDREF_FORMAT, STRING_FORMAT };

/* A dict of the texts whose indices are in `executed`, or of all if that is null. */
static PyObject *dict_of_texts(PyObject *texts, PyObject *executed)
{
    PyObject *dict = PyDict_New();
    for (Py_ssize_t i = 0; dict && i < PyTuple_GET_SIZE(texts); i += 2) {
        PyObject *index = executed ? PyLong_FromSsize_t(i / 2) : NULL;
        int status = !executed ? 1 : index ? PySequence_Contains(executed, index) : -1;
        if (status > 0) status = PyDict_SetItem(dict, PyTuple_GET_ITEM(texts, i), PyTuple_GET_ITEM(texts, i + 1));
        if (status < 0) Py_CLEAR(dict);
        oph_release(index);
    }
    return dict;
}

static PyObject *call_for_values(PyObject *annotate) { return PyObject_CallFunction(annotate, "i", VALUE_FORMAT); }

#if OPH_PYTHON(14)
static PyObject *annotate_with_texts(PyObject *texts, PyObject *format)
{
    (void)format;
    return dict_of_texts(texts, NULL);
}

PyObject *oph_prepare_annotations(PyObject *source)
{
    static PyMethodDef definition = {"__annotate__", annotate_with_texts, METH_O, NULL};
    if (PyTuple_CheckExact(source)) Py_SETREF(source, PyCFunction_New(&definition, source));
    return source;
}
#else
/* The interpreter evaluates annotations in the frame of the definition, so no other may show in a traceback. */
static void drop_newest_traceback_entry(void)
{
    PyObject *error = oph_take_error(), *traceback = PyException_GetTraceback(error);
    PyObject *older = traceback ? (PyObject *)((PyTracebackObject *)traceback)->tb_next : NULL;
    PyException_SetTraceback(error, older ? older : Py_None);
    oph_release(traceback);
    oph_restore_error(error);
}

PyObject *oph_prepare_annotations(PyObject *source)
{
    PyObject *dict = PyTuple_CheckExact(source) ? dict_of_texts(source, NULL) : call_for_values(source);
    if (!dict) drop_newest_traceback_entry();
    Py_DECREF(source);
    return dict;
}
#endif

int oph_store_annotation(oph_frame *f, PyObject *name, PyObject *value)
{
    PyObject *annotations = load_special_name(f, "__annotations__");
    int status = annotations ? PyObject_SetItem(annotations, name, value) : -1;
    oph_release(annotations);
    Py_DECREF(value);
    return status;
}

/* The cells of a function's closure, by name. */
static PyObject *cells_by_name(oph_function *function)
{
    PyObject *names = PyCode_GetFreevars(function->spec->code), *cells = names ? PyDict_New() : NULL;
    for (Py_ssize_t i = 0; cells && i < PyTuple_GET_SIZE(names); i++) {
        if (PyDict_SetItem(cells, PyTuple_GET_ITEM(names, i), PyTuple_GET_ITEM(function->closure, i)) < 0) Py_CLEAR(cells);
    }
    oph_release(names);
    return cells;
}

/* What `annotationlib` makes of one annotation, with forward references for the names that are not yet bound. */
static PyObject *forward_reference(oph_frame *f, PyObject *text)
{
    PyObject *library = PyImport_ImportModule("annotationlib"), *cells = library ? cells_by_name(f->function) : NULL;
    PyObject *reference = cells ? PyObject_CallMethod(library, "ForwardRef", "O", text) : NULL;
    PyObject *evaluate = NULL, *keywords = NULL, *result = NULL;
    if (reference && PyObject_SetAttrString(reference, "__globals__", f->py.f_globals) == 0 &&
        (!PyDict_GET_SIZE(cells) || PyObject_SetAttrString(reference, "__cell__", cells) == 0) &&
        (evaluate = PyObject_GetAttrString(reference, "evaluate"))) {
        PyObject *cell = PyDict_GetItemString(cells, "__classdict__"), *names = cell ? PyCell_GET(cell) : NULL;
        keywords = Py_BuildValue("{sOsN}", "locals", names ? names : Py_None, "format",
                                 PyObject_CallMethod(library, "Format", "i", FORWARDREF_FORMAT));
        if (keywords) result = PyObject_VectorcallDict(evaluate, NULL, 0, keywords);
    }
    oph_release(keywords);
    oph_release(evaluate);
    oph_release(reference);
    oph_release(cells);
    oph_release(library);
    return result;
}

static PyObject *forward_references(oph_frame *f, PyObject *texts, PyObject *executed)
{
    PyObject *name, *text, *result = call_for_values((PyObject *)f->function);
    Py_ssize_t position = 0;
    if (result || !PyErr_ExceptionMatches(PyExc_Exception)) return result;
    PyErr_Clear();
    if (PyUnicode_Check(texts)) return forward_reference(f, texts);
    result = dict_of_texts(texts, executed);
    while (result && PyDict_Next(result, &position, &name, &text)) {
        PyObject *value = forward_reference(f, text);
        if (!value || oph_dict_insert(result, name, value, 4) < 0) Py_CLEAR(result);
    }
    return result;
}

PyObject *oph_describe_annotations(oph_frame *f, PyObject *format, PyObject *texts, PyObject *executed)
{
    long code = PyLong_AsLong(format);
    if (code == FORWARDREF_FORMAT) return forward_references(f, texts, executed);
    if (code == STRING_FORMAT) return PyUnicode_Check(texts) ? Py_NewRef(texts) : dict_of_texts(texts, executed);
    if (code > STRING_FORMAT) PyErr_SetNone(PyExc_NotImplementedError);
    return NULL;
}
