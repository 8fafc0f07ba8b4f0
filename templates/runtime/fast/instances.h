/* Fields and methods of ordinary instances, and instances made without calling their class.

   A site is an array of ways, picked by the low bits of the class's version. A way's key has that version
   plus one in its low half, so that an unused way matches nothing. The functions that fill a way are declared
   pure, so that the C compiler can share loads around them; that is safe because a key is read as one word. */

#if OPH_FAST

#define oph_member(owner, site) oph_get_attr(f, owner, site, 0)
#define oph_class_of(object) ((PyObject *)oph_type(object))
#define oph_way_matches(key, type) ((uint32_t)(key) == (type)->tp_version_tag + 1)

/* The high half is the field's offset. */
typedef uint64_t oph_field_way;

/* How a site expects its classes to keep their fields. It finds others too, but more slowly. */
enum { OPH_VALUES_LAYOUT, OPH_SLOTS_LAYOUT, OPH_TUPLE_LAYOUT };

/* Where a field is, if the site knows the object's class and the object still has its own values. */
OPH_INLINE PyObject **oph_cached_place(PyObject *object, const void *site, uint32_t mask, int layout)
{
    oph_field_way way = ((const oph_field_way *)site)[oph_version(object) & mask];
    size_t offset = way >> 32;
    if (oph_unlikely(!oph_way_matches(way, oph_type(object)))) return NULL;
    if (oph_unlikely(layout == OPH_VALUES_LAYOUT && !oph_has_values(object))) return NULL;
    if (oph_unlikely(layout == OPH_TUPLE_LAYOUT && offset >= (size_t)oph_size(object) * sizeof(PyObject *))) return NULL;
    void *fields = layout == OPH_VALUES_LAYOUT ? oph_values(object) : layout == OPH_TUPLE_LAYOUT ? oph_tuple_items(object) : (void *)object;
    PyObject **place = (PyObject **)((char *)fields + offset);
    if (!place) oph_unreachable();
    return place;
}

OPH_API OPH_PURE OPH_COLD PyObject *oph_learn_field(PyObject *object, void *site, uint32_t mask, PyObject *const *name, int layout);
OPH_API PyObject **oph_make_field(PyObject *object, void *site, uint32_t mask, PyObject *const *name, int layout);

/* Borrowed; null if it is absent or takes foreign code to find. */
OPH_INLINE PyObject *oph_field_named(PyObject *object, void *site, uint32_t mask, PyObject *const *name, int layout)
{
    PyObject **place = oph_cached_place(object, site, mask, layout);
    return oph_likely(place && *place) ? *place : oph_learn_field(object, site, mask, name, layout);
}

/* The place to store to. A field that was not set now holds None. */
OPH_INLINE PyObject **oph_field_place_named(PyObject *object, void *site, uint32_t mask, PyObject *const *name, int layout)
{
    PyObject **place = oph_cached_place(object, site, mask, layout);
    return oph_likely(place && *place) ? place : oph_make_field(object, site, mask, name, layout);
}

/* A name goes by its address, so that only a miss loads it. */
#define oph_field(object, site, mask, name, layout) oph_field_named(object, site, mask, &(name), layout)
#define oph_field_place(object, site, mask, name, layout) oph_field_place_named(object, site, mask, &(name), layout)
#define oph_find_method(object, site, mask, name, count) oph_find_method_named(object, site, mask, &(name), count)
#define oph_expect_method(object, site, mask, name, ...) oph_expect_method_named(object, site, mask, &(name), __VA_ARGS__)

/* The high half of the key is 0 if no instance can hide the method, else one more than the number of
   shared keys, none of which does. */
typedef struct {
    uint64_t key;
    PyObject *function;
    /* A native entry; or what else an expected function depends on, its module or the class before it. */
    void *detail, *padding;
} oph_method_way;

#define oph_way_function(way) (((oph_method_way *)(way))->function)
#define oph_way_entry(way) (((oph_method_way *)(way))->detail)
#define oph_method_way_of(object, site, mask) ((oph_method_way *)(site) + (oph_version(object) & (mask)))

OPH_INLINE int oph_method_is_current(uint64_t key, PyObject *object)
{
    return oph_way_matches(key, oph_type(object)) &&
           (oph_unlikely(!(key >> 32)) || (oph_has_values(object) && (uint64_t)oph_shared_key_count(oph_type(object)) + 1 == key >> 32));
}

OPH_API OPH_COLD oph_method_way *oph_learn_method(PyObject *object, oph_method_way *way, PyObject *name, int count);
OPH_API OPH_PURE OPH_COLD PyObject *oph_learn_expected(PyObject *object, PyTypeObject *type, oph_method_way *way, PyObject *name,
                                                       oph_spec *spec, oph_module *module, int is_property);
OPH_API OPH_COLD PyObject *oph_learn_super(PyObject *object, oph_method_way *way, PyObject *name, PyObject *start,
                                           oph_spec *spec, oph_module *module);

/* The methods that the next functions find are pinned, and so need no counting.

   Any method, with the entry for a call with `count` words. */
OPH_INLINE oph_method_way *oph_find_method_named(PyObject *object, void *site, uint32_t mask, PyObject *const *name, int count)
{
    oph_method_way *way = oph_method_way_of(object, site, mask);
    return oph_likely(oph_method_is_current(way->key, object)) ? way : oph_learn_method(object, way, *name, count);
}

OPH_INLINE int oph_has_spec(PyObject *method, oph_spec *spec, oph_function *caller)
{
    return oph_is_function(method) && ((oph_function *)method)->spec == spec && ((oph_function *)method)->module == caller->module;
}

OPH_INLINE PyObject *oph_present(PyObject *object)
{
    if (!object) oph_unreachable();
    return object;
}

/* The method or the property's getter, borrowed, if it was made from `spec` in the module of `caller`. */
OPH_INLINE PyObject *oph_expect_method_named(PyObject *object, void *site, uint32_t mask, PyObject *const *name, oph_spec *spec,
                                       oph_function *caller, int is_property)
{
    oph_method_way *way = oph_method_way_of(object, site, mask);
    if (oph_likely(oph_method_is_current(way->key, object) && way->detail == caller->module)) return oph_present(way->function);
    return oph_learn_expected(object, oph_type(object), way, *name, spec, caller->module, is_property);
}

/* The same, for an instance that has not been allocated. */
OPH_INLINE PyObject *oph_expect_in_class(PyObject *class, void *site, PyObject *name, oph_spec *spec, oph_function *caller,
                                         int is_property)
{
    oph_method_way *way = site;
    if (oph_likely(oph_way_matches(way->key, (PyTypeObject *)class) && way->detail == caller->module)) return oph_present(way->function);
    return oph_learn_expected(NULL, (PyTypeObject *)class, way, name, spec, caller->module, is_property);
}

OPH_INLINE PyObject *oph_expect_super(PyObject *object, void *site, uint32_t mask, PyObject *name, PyObject *class_cell,
                                      oph_spec *spec, oph_function *caller)
{
    oph_method_way *way = oph_method_way_of(object, site, mask);
    PyObject *start = *oph_cell_place(class_cell);
    if (oph_likely(oph_way_matches(way->key, oph_type(object)) && way->detail == start)) return oph_present(way->function);
    return oph_learn_super(object, way, name, start, spec, caller->module);
}

OPH_API OPH_PURE OPH_COLD PyObject *oph_learn_class_value(PyObject *class, oph_method_way *way, PyObject *name);

/* A plain value of a class, such as a constant or the member of an enum, borrowed. The key has the versions of the
   class and of its metaclass. */
OPH_INLINE PyObject *oph_class_value(PyObject *class, void *site, PyObject *name)
{
    oph_method_way *way = site;
    uint64_t key = way->key;
    if (oph_likely(oph_way_matches(key, oph_type(class)) && key >> 32 == ((PyTypeObject *)class)->tp_version_tag &&
                   !oph_type(way->function)->tp_descr_get))
        return oph_present(way->function);
    return oph_learn_class_value(class, way, name);
}

/* A class whose instances are made by allocating them and setting their fields. */
typedef struct {
    PyTypeObject *type;
    uint32_t version;
    /* The version for which learning failed. */
    uint32_t refuted;
    const char *fields;
    /* A dataclass's `__init__` or a named tuple's `__new__`, for its defaults. Borrowed. */
    PyObject *initialiser;
    int has_slots, tuple_size;
    /* Offsets in the object, or else indices among its values. */
    uint16_t places[16];
} oph_class_site;

OPH_API OPH_COLD void oph_learn_class(oph_class_site *site, PyObject *class, const char *fields);

/* The first call only learns, and so fails. */
OPH_INLINE int oph_is_plain_class(oph_class_site *site, PyObject *class, const char *fields)
{
    if (oph_likely(class == (PyObject *)site->type && PyType_Check(class) && site->type->tp_version_tag == site->version)) return 1;
    oph_learn_class(site, class, fields);
    return 0;
}

OPH_INLINE PyObject *oph_field_default(oph_class_site *site, Py_ssize_t from_end)
{
    PyObject *defaults = ((PyFunctionObject *)site->initialiser)->func_defaults;
    return defaults && oph_size(defaults) >= from_end ? oph_tuple_items(defaults)[oph_size(defaults) - from_end] : NULL;
}

OPH_API PyObject *oph_new_instance(oph_class_site *site, PyObject *class);

/* Steals `value`. The fields of a new instance are set in order. */
OPH_INLINE void oph_init_field(const oph_class_site *site, PyObject *object, int index, PyObject *value)
{
    size_t place = site->places[index];
    if (site->has_slots) *(PyObject **)((char *)object + place) = value;
    else oph_values(object)[place] = value, oph_note_new_value(oph_values(object), place);
}

#endif
