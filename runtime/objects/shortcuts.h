/* Builtins whose common calls the runtime answers itself. They are known by their definitions in C, not by name. */

#if OPH_BODIES
enum {
    OPH_NO_SHORTCUT,
    OPH_ISINSTANCE,
    OPH_LENGTH,
    OPH_HASATTR,
    OPH_GETATTR,
    OPH_SETATTR,
    OPH_ANY,
    OPH_ALL,
    OPH_SUM,
    OPH_MIN,
    OPH_MAX,
    OPH_SORTED,
    OPH_LIST_SORT,
    OPH_TEXT_JOIN,
    OPH_TEXT_FORMAT,
    /* No shortcut, but a builtin that may read its caller's variables. */
    OPH_READS_VARIABLES,
};

#define OPH_MOST_BUILTINS 64

typedef struct {
    /* The table of the module `builtins`, and the shortcut for each of its rows. */
    PyMethodDef *builtins;
    unsigned char of_builtins[OPH_MOST_BUILTINS];
    PyMethodDef *list_sort, *text_join, *text_format;
} oph_shortcut_table;

#define oph_shortcut_of(definition) oph_shortcut_in(&oph_shared->shortcuts, definition)
#define oph_shortcut_of_method(definition) oph_method_shortcut_in(&oph_shared->shortcuts, definition)

OPH_INLINE int oph_method_shortcut_in(const oph_shortcut_table *table, const PyMethodDef *definition)
{
    return definition == table->text_join     ? OPH_TEXT_JOIN
           : definition == table->text_format ? OPH_TEXT_FORMAT
           : definition == table->list_sort   ? OPH_LIST_SORT
                                              : OPH_NO_SHORTCUT;
}

OPH_INLINE int oph_shortcut_in(const oph_shortcut_table *table, const PyMethodDef *definition)
{
    size_t row = ((uintptr_t)definition - (uintptr_t)table->builtins) / sizeof *definition;
    return row < OPH_MOST_BUILTINS ? table->of_builtins[row] : OPH_NO_SHORTCUT;
}

/* Returns 0, with nothing done, if the call is of another form. `count` includes the keyword arguments. */
OPH_API int oph_take_shortcut(oph_frame *f, int shortcut, PyObject *callable, PyObject **args, Py_ssize_t count, PyObject *kwnames,
                              PyObject **result);
#endif
