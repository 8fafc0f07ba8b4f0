/* A *quick call* answers the common forms of a call of a function or method that is written in C. It is found by the
   function's definition, so that neither the name nor the class of the receiver need be known at translation. */

#if OPH_FAST
/* `self` may be any object. The frame need only be reserved. Returns OPH_DECLINED, with nothing done, for any other form of call. */
#define OPH_QUICK_CALL(name) static PyObject *oph_quick_##name(oph_frame *f, PyObject *self, PyObject **args, Py_ssize_t count)
#define OPH_DECLINED (oph_shared->miss)
typedef PyObject *(*oph_quick_call)(oph_frame *f, PyObject *self, PyObject **args, Py_ssize_t count);

/* A table of these ends in an empty one. */
typedef struct {
    const char *name;
    oph_quick_call call;
} oph_quick_row;

#define OPH_QUICK_ROW(owner, name) {#name, oph_quick_##owner##_##name}

/* A search goes on from its home to the first empty entry, so the table ends in more of those than there are rows. */
enum { OPH_QUICK_HOMES = 512, OPH_MOST_QUICK_CALLS = 64 };

static struct oph_quick_entry {
    const PyMethodDef *definition;
    oph_quick_call call;
} oph_quick_entries[OPH_QUICK_HOMES + OPH_MOST_QUICK_CALLS];

OPH_INLINE struct oph_quick_entry *oph_quick_entry_for(const PyMethodDef *definition)
{
    struct oph_quick_entry *entry = &oph_quick_entries[(uintptr_t)definition / sizeof *definition * 7 % OPH_QUICK_HOMES];
    while (entry->definition != definition && oph_unlikely(entry->definition)) entry++;
    return entry;
}

#define oph_has_quick_call(definition) (oph_quick_entry_for(definition)->call != NULL)

/* Returns 0, with nothing done, if the function has no quick call, or that declines. */
OPH_INLINE int oph_call_quickly(oph_frame *f, const PyMethodDef *definition, PyObject *self, PyObject **args, Py_ssize_t count, PyObject **result)
{
    oph_quick_call call = oph_quick_entry_for(definition)->call;
    return call && (*result = call(f, self, args, count)) != OPH_DECLINED;
}

static PyMethodDef *oph_find_definition(PyMethodDef *table, const char *name);

static OPH_COLD void oph_add_quick_calls(PyMethodDef *table, const oph_quick_row *rows)
{
    for (; rows->name; rows++) {
        const PyMethodDef *definition = oph_find_definition(table, rows->name);
        if (definition) *oph_quick_entry_for(definition) = (struct oph_quick_entry){definition, rows->call};
    }
}

/* The same for a function that is interpreted; see regex/functions.c. */
static PyObject *oph_call_interpreted_quickly(oph_frame *f, PyObject *function, PyObject **args, Py_ssize_t count);

/* The classes of modules that may never be imported are learnt when compiled code first meets them. */
static OPH_COLD void oph_meet_builtin_class(PyTypeObject *type);

OPH_INLINE void oph_notice_builtin_class(PyTypeObject *type)
{
    /* Only for comparing. */
    static const PyTypeObject *met[256];
    const PyTypeObject **place = &met[(uintptr_t)type / 32 % Py_ARRAY_LENGTH(met)];
    if (oph_unlikely(*place != type)) *place = type, oph_meet_builtin_class(type);
}
#else
#define oph_notice_builtin_class(type) (void)0
#define oph_has_quick_call(definition) 0
#define oph_call_quickly(f, definition, self, args, count, result) 0
#endif
