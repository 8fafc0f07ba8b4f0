/* Methods of an exact str that run nothing, called without a frame. Those that can fail leave no error, and the generic
   body then tries again. */

#if OPH_BODIES
static PyMethodDef *oph_find_definition(PyMethodDef *table, const char *name);

OPH_INLINE int oph_apply_text_method(PyMethodDef **known, const char *name, PyObject *text, PyObject *argument, PyObject **result)
{
    if (oph_unlikely(!*known) && !(*known = oph_find_definition(PyUnicode_Type.tp_methods, name))) return 0;
    PyMethodDef *method = *known;
    if (method->ml_flags == METH_FASTCALL)
        *result = ((PyObject * (*)(PyObject *, PyObject *const *, Py_ssize_t))(void (*)(void)) method->ml_meth)(text, &argument, argument != NULL);
    else if (method->ml_flags == (argument ? METH_O : METH_NOARGS)) *result = method->ml_meth(text, argument);
    else return 0;
    return *result || (PyErr_Clear(), 0);
}

#define OPH_DEFINE_TEXT_METHOD(name) \
    int oph_text_##name##_with(PyObject *text, PyObject *argument, PyObject **result) \
    { \
        static OPH_PER_THREAD PyMethodDef *known; \
        return oph_apply_text_method(&known, #name, text, argument, result); \
    }
OPH_TEXT_METHODS(OPH_DEFINE_TEXT_METHOD)

/* Most calls of `replace` find nothing, and give the text itself. */
OPH_INLINE int oph_surely_lacks(PyObject *text, PyObject *part)
{
    int64_t first = oph_text_length(part) ? oph_text_item(part, 0) : 256;
    return first < 256 && oph_is_narrow_text(text) && !memchr(oph_narrow_bytes(text), (int)first, (size_t)oph_text_length(text));
}

int oph_text_replace(PyObject *text, PyObject *old, PyObject *replacement, PyObject **result)
{
    if (oph_surely_lacks(text, old)) return *result = Py_NewRef(text), 1;
    return (*result = PyUnicode_Replace(text, old, replacement, -1)) || (PyErr_Clear(), 0);
}
#endif
