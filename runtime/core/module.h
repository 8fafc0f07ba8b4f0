/* One execution of a module's body, and what all extensions of this runtime version share. */

/* A collectable object, held by every function that the execution makes. */
struct oph_module {
    PyObject_HEAD
    /* A real function with these globals and builtins; see oph_describe_frame. */
    PyObject *placeholder_function;
    PyObject *globals;
    PyObject *builtins;
    /* What caches of globals are checked against; see globals.h. */
    uint64_t epoch;
    /* The names whose values fast bodies rely on, as a set; may be null. */
    PyObject *assumed_names;
    /* The dict of `math`, once a fast body relies on it. */
    PyObject *assumed_dict;
    /* A set of the functions and builtins that fast bodies rely on; may be null. */
    PyObject *pinned;
    oph_module *next_watched;
    /* Where the globals have `__name__`, and the epoch in which that was so; null if it is not known. */
    PyObject **name_place;
    uint64_t name_epoch;
};

#define OPH_WATCHED_CHAINS 251

/* Made by the first extension that is imported, and found by the others. */
typedef struct {
    PyTypeObject *module_type, *function_type;
    PyTypeObject *generator_type, *coroutine_type, *async_generator_type;
    PyTypeObject *coroutine_wrapper_type, *asend_type, *athrow_type;
    /* The dict watcher plus one, or 0 if there is none, and the modules that it serves, by the address of their globals. */
    int watcher;
    oph_module *watched[OPH_WATCHED_CHAINS];
    /* The builtins of the first of those, only for comparing, and whether any has others. */
    PyObject *builtins;
    int has_other_builtins;
    uint64_t clock;
    /* The exception table of every placeholder that stands in a frame, by which it is known; see cpython/code.c. */
    PyObject *code_mark;
    /* What the lookups of fast/misses.c give in place of an error. */
    PyObject *miss;
    oph_tool_tables tools;
    oph_spare_objects spares;
#if OPH_BODIES
    oph_shortcut_table shortcuts;
    /* What spares callers of a compiled class a tuple and a dict; see callables.c. It may be null. */
    vectorcallfunc class_vectorcall;
#endif
#if OPH_THREADED
    struct oph_ledger *(*thread_ledger)(void);
    /* For `watched` and each module's `assumed_names`, never kept over a safe point; and for all else that is learnt. */
    PyMutex watching, learning;
#endif
} oph_shared_state;

OPH_API oph_shared_state *oph_shared;
/* This extension's copies of the shared pointers that hot paths compare with. */
OPH_API PyTypeObject *oph_function_type, *oph_generator_type;

/* Runs `body`, which is ophid's own and has no source at run time, in the dict of `module`. */
OPH_API OPH_COLD int oph_execute_module(PyObject *module, oph_spec *body, const char *file_name);

/* A function of a module that has been executed, as its `def` would make it but for its defaults. */
OPH_API OPH_COLD PyObject *oph_function_of_module(PyObject *module, oph_spec *body, oph_spec *spec, PyObject *closure);
