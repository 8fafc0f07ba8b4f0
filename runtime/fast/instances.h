/* Fields and methods of ordinary instances, and instances made without calling their class.

   A site is an array of caches, picked by the low bits of the class's version. A cache's key has that version in its low
   half; an unused cache has all bits set, and so matches nothing. The functions that fill a cache are declared
   pure, so that the C compiler can share loads around them; that is safe because a key is read as one word. */

#if OPH_BODIES
/* Where gcc sees that an object may be None, it warns of reads that a check of the class rules out. */
#if OPH_GNU
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Warray-bounds"
#endif

#define oph_member(owner, site) oph_get_attr(f, owner, site, 0)
#define oph_cache_matches(key, type) ((uint32_t)(key) == (type)->tp_version_tag)
#define OPH_EMPTY_CACHE UINT64_MAX

/* The high half is the field's offset. */
typedef uint64_t oph_field_cache;

/* How a site expects its classes to keep their fields. It finds others too, but more slowly. */
enum { OPH_VALUES_LAYOUT, OPH_SLOTS_LAYOUT, OPH_TUPLE_LAYOUT };

/* Where a field is, if the site knows the object's class and the object still has its own values. */
OPH_INLINE PyObject **oph_cached_place(PyObject *object, const void *site, uint32_t mask, int layout)
{
    oph_field_cache cache = ((const oph_field_cache *)site)[oph_version(object) & mask];
    size_t offset = cache >> 32;
    if (oph_unlikely(!oph_cache_matches(cache, oph_type(object)))) return NULL;
    if (oph_unlikely(layout == OPH_VALUES_LAYOUT && !oph_has_values(object))) return NULL;
    if (oph_unlikely(layout == OPH_TUPLE_LAYOUT && offset >= (size_t)oph_size(object) * sizeof(PyObject *))) return NULL;
    void *fields = layout == OPH_VALUES_LAYOUT ? oph_values(object) : layout == OPH_TUPLE_LAYOUT ? oph_tuple_items(object) : (void *)object;
    PyObject **place = (PyObject **)((char *)fields + offset);
    if (!place) oph_unreachable();
    return place;
}

/* What a miss comes to. That is no cold path for instances that keep their fields in a dict. `site` may be null. */
OPH_API PyObject *oph_read_field(PyObject *object, void *site, uint32_t mask, PyObject *name, int layout);
OPH_API OPH_PURE OPH_COLD PyObject *oph_learn_field(PyObject *object, void *site, uint32_t mask, PyObject *const *name, int layout);
OPH_API PyObject **oph_make_field(PyObject *object, void *site, uint32_t mask, PyObject *const *name, int layout);

/* Borrowed; null if it is absent or takes unknown code to find. */
OPH_INLINE PyObject *oph_field_named(PyObject *object, void *site, uint32_t mask, PyObject *const *name, int layout)
{
    PyObject **place = oph_cached_place(object, site, mask, layout);
    return oph_likely(place && *place) ? *place : oph_learn_field(object, site, mask, name, layout);
}

/* On 3.13 the `__dict__` that shows an instance's values is tracked only once it is known to hold a container. */
#define oph_may_show_in_untracked_dict(object, layout) \
    (PY_MINOR_VERSION == 13 && (layout) == OPH_VALUES_LAYOUT && oph_unlikely(!oph_values_are_private(object)) && !oph_is_tracked(oph_managed_dict(object)))

OPH_INLINE PyObject **oph_filled_slot(PyObject **place)
{
    if (!*place) *place = Py_NewRef(Py_None);
    return place;
}

/* The place to store to. A field that was not set now holds None. */
OPH_INLINE PyObject **oph_field_place_named(PyObject *object, void *site, uint32_t mask, PyObject *const *name, int layout)
{
    PyObject **place = oph_cached_place(object, site, mask, layout);
    if (layout == OPH_SLOTS_LAYOUT && oph_likely(place)) return oph_filled_slot(place);
    return oph_likely(place && *place && !oph_may_show_in_untracked_dict(object, layout)) ? place : oph_make_field(object, site, mask, name, layout);
}

/* ---- Fields at places that are known at translation; see cpython/shared_keys.c. ---- */

/* Stands for the fields of an object that has them elsewhere, and so reads as unset. */
#define OPH_MOST_PLACED_FIELDS 24
OPH_API PyObject *oph_no_fields[OPH_MOST_PLACED_FIELDS];

#define oph_fields_in(object, layout) \
    ((layout) == OPH_VALUES_LAYOUT ? oph_values(object) : (layout) == OPH_TUPLE_LAYOUT ? oph_tuple_items(object) : (PyObject **)((object) + 1))

#define oph_has_fields(cache, object, names, layout) \
    (oph_cache_matches(cache, oph_type(object)) && ((layout) != OPH_VALUES_LAYOUT || oph_has_values(object)) && \
     ((layout) != OPH_TUPLE_LAYOUT || oph_size(object) >= oph_size(*(names))))

OPH_API OPH_PURE OPH_COLD void *oph_learn_fields(PyObject *object, oph_field_cache *cache, PyObject *const *names, int layout, int is_stored);

/* The array of an object's fields, which is good until unknown code runs. `names` is a tuple of those that the site
   uses, each at its index, with None in between. */
OPH_INLINE void *oph_fields_named(PyObject *object, void *site, uint32_t mask, PyObject *const *names, int layout, int is_stored)
{
    oph_field_cache *cache = (oph_field_cache *)site + (oph_version(object) & mask);
    if (oph_likely(oph_has_fields(*cache, object, names, layout))) return oph_fields_in(object, layout);
    return oph_learn_fields(object, cache, names, layout, is_stored);
}

OPH_API OPH_PURE OPH_COLD PyObject *oph_find_field(PyObject *object, PyObject *const *names, int index);
OPH_API PyObject **oph_add_field(PyObject *object, PyObject **fields, PyObject *const *names, int index, int layout);

/* These two are as the ones above. `is_atom` says that what will be stored holds no other object. */
OPH_INLINE PyObject *oph_field_at_named(PyObject *object, void *fields, PyObject *const *names, int index)
{
    PyObject *value = ((PyObject **)fields)[index];
    return oph_likely(value) ? value : oph_find_field(object, names, index);
}

OPH_INLINE PyObject **oph_field_place_at_named(PyObject *object, void *fields, PyObject *const *names, int index, int layout, int is_atom)
{
    PyObject **place = (PyObject **)fields + index;
    if (!place) oph_unreachable();
    return oph_likely(*place && (is_atom || !oph_may_show_in_untracked_dict(object, layout))) ? place : oph_add_field(object, fields, names, index, layout);
}

/* A name goes by its address, so that only a miss loads it. */
#define oph_fields(object, site, mask, names, ...) oph_fields_named(object, site, mask, &(names), __VA_ARGS__)
#define oph_field_at(object, fields, names, index) oph_field_at_named(object, fields, &(names), index)
#define oph_field_place_at(object, fields, names, ...) oph_field_place_at_named(object, fields, &(names), __VA_ARGS__)
#define oph_field(object, site, mask, name, layout) oph_field_named(object, site, mask, &(name), layout)
#define oph_field_place(object, site, mask, name, layout) oph_field_place_named(object, site, mask, &(name), layout)
#define oph_find_method(object, site, mask, name, ...) oph_find_method_named(object, site, mask, &(name), __VA_ARGS__)
#define oph_expect_method(object, site, mask, name, ...) oph_expect_method_named(object, site, mask, &(name), __VA_ARGS__)

/* What a site expects its function to be wrapped in. */
enum { OPH_BARE, OPH_GETTER, OPH_SETTER, OPH_STATIC_METHOD, OPH_CLASS_METHOD };

/* What a site expects could hide a method. It finds the methods of other classes too, but more slowly. */
enum { OPH_VALUES_MAY_HIDE, OPH_NOTHING_HIDES, OPH_EITHER_MAY_HIDE };
#define OPH_NOT_SHARED 0x80000000u
#define OPH_WITHOUT_DICT 0x40000000u
#define OPH_BESIDE_TRAILING_VALUES 0x20000000u

/* The high half of the key is OPH_NOT_SHARED if no instance can hide the method, and OPH_WITHOUT_DICT if none does that has yet to
   get a dict. Else it is the number of shared keys, none of which does, with OPH_BESIDE_TRAILING_VALUES where the values trail. */
typedef struct {
    uint64_t key;
    PyObject *function;
    /* A native entry; or for `super`, the class before the function's. */
    void *detail;
    /* That of a compiled function or else its digest, plus one if the instance has the spec's `owner_fields` in place. */
    uintptr_t spec;
} oph_method_cache;

#define oph_cached_function(cache) (((oph_method_cache *)(cache))->function)
#define oph_cached_spec(cache) ((void *)((oph_method_cache *)(cache))->spec)
#define oph_is_cache_of(cached_spec, spec, has_layout) ((uintptr_t)(cached_spec) == (uintptr_t)(spec) + (has_layout))
#define oph_values_of(object) oph_values(object)
#define oph_cached_entry(cache) (((oph_method_cache *)(cache))->detail)
#define oph_method_cache_of(object, site, mask) ((oph_method_cache *)(site) + (oph_version(object) & (mask)))

OPH_INLINE int oph_method_is_current(uint64_t key, PyObject *object, int hiding)
{
    if (!oph_cache_matches(key, oph_type(object))) return 0;
    if (hiding == OPH_NOTHING_HIDES || (hiding == OPH_EITHER_MAY_HIDE && oph_as_signed(key) < 0)) return 1;
    if (OPH_FAST && OPH_PYTHON(13) && hiding == OPH_EITHER_MAY_HIDE && key >> 32 == OPH_WITHOUT_DICT) return !oph_managed_dict(object);
    if (OPH_HAS_TRAILING_VALUES && hiding == OPH_EITHER_MAY_HIDE && key >> 32 >= OPH_BESIDE_TRAILING_VALUES)
        return oph_has_trailing_values(object) && OPH_BESIDE_TRAILING_VALUES + (uint64_t)oph_shared_key_count(oph_type(object)) == key >> 32;
    return oph_has_values(object) && (uint64_t)oph_shared_key_count(oph_type(object)) == key >> 32;
}

OPH_API OPH_COLD oph_method_cache *oph_learn_method(PyObject *object, oph_method_cache *cache, PyObject *name, int count, int hiding);
OPH_API OPH_PURE OPH_COLD PyObject *oph_learn_expected(PyObject *object, PyTypeObject *type, oph_method_cache *cache, PyObject *name,
                                                       oph_spec *spec, int wrapper, int hiding);
OPH_API OPH_COLD PyObject *oph_learn_super(PyObject *object, oph_method_cache *cache, PyObject *name, PyObject *start,
                                           oph_spec *spec);

/* The methods that the next functions find are pinned, and so need no counting.

   Any method, with the entry for a call with `count` words. */
OPH_INLINE oph_method_cache *oph_find_method_named(PyObject *object, void *site, uint32_t mask, PyObject *const *name, int count, int hiding)
{
    oph_method_cache *cache = oph_method_cache_of(object, site, mask);
    return oph_likely(oph_method_is_current(cache->key, object, hiding)) ? cache : oph_learn_method(object, cache, *name, count, hiding);
}

OPH_INLINE PyObject *oph_present(PyObject *object)
{
    if (!object) oph_unreachable();
    return object;
}

/* The function behind a member, borrowed, if it was made from `spec`. */
OPH_INLINE PyObject *oph_expect_method_named(PyObject *object, void *site, uint32_t mask, PyObject *const *name, oph_spec *spec, int wrapper, int hiding)
{
    oph_method_cache *cache = oph_method_cache_of(object, site, mask);
    if (oph_likely(oph_method_is_current(cache->key, object, hiding))) return oph_present(cache->function);
    return oph_learn_expected(object, oph_type(object), cache, *name, spec, wrapper, hiding);
}

/* The same, for an instance that has not been allocated. */
OPH_INLINE PyObject *oph_expect_in_class(PyObject *class, void *site, PyObject *name, oph_spec *spec,
                                         int wrapper)
{
    oph_method_cache *cache = site;
    if (oph_likely(oph_cache_matches(cache->key, (PyTypeObject *)class))) return oph_present(cache->function);
    return oph_learn_expected(NULL, (PyTypeObject *)class, cache, name, spec, wrapper, OPH_NOTHING_HIDES);
}

OPH_INLINE PyObject *oph_expect_super(PyObject *object, void *site, uint32_t mask, PyObject *name, PyObject *start,
                                      oph_spec *spec)
{
    oph_method_cache *cache = oph_method_cache_of(object, site, mask);
    if (oph_likely(oph_cache_matches(cache->key, oph_type(object)) && cache->detail == start)) return oph_present(cache->function);
    return oph_learn_super(object, cache, name, start, spec);
}

OPH_API OPH_PURE OPH_COLD PyObject *oph_learn_class_value(PyObject *class, oph_method_cache *cache, PyObject *name, oph_spec *spec, int wrapper);

/* The key has the versions of the class and of its metaclass. */
#define oph_is_cache_of_class(key, class) (oph_cache_matches(key, oph_type(class)) && (key) >> 32 == ((PyTypeObject *)(class))->tp_version_tag)

/* A plain value of a class, such as a constant or the member of an enum, borrowed. */
OPH_INLINE PyObject *oph_class_value(PyObject *class, void *site, PyObject *name)
{
    oph_method_cache *cache = site;
    if (oph_likely(oph_is_cache_of_class(cache->key, class) && !oph_type(cache->function)->tp_descr_get)) return oph_present(cache->function);
    return oph_learn_class_value(class, cache, name, NULL, OPH_BARE);
}

/* oph_expect_method, for a receiver that is the class itself. */
OPH_INLINE PyObject *oph_expect_of_class(PyObject *class, void *site, PyObject *name, oph_spec *spec, int wrapper)
{
    oph_method_cache *cache = site;
    return oph_likely(oph_is_cache_of_class(cache->key, class)) ? oph_present(cache->function) : oph_learn_class_value(class, cache, name, spec, wrapper);
}

OPH_API OPH_COLD PyObject *oph_learn_initialiser(PyObject *class, oph_method_cache *cache, oph_spec *spec);

/* The `__init__` of a class, borrowed, if it was made from `spec`, and calling the class does no more than allocate and run it. */
OPH_INLINE PyObject *oph_expect_initialiser(PyObject *class, void *site, oph_spec *spec)
{
    oph_method_cache *cache = site;
    return oph_likely(oph_is_cache_of_class(cache->key, class)) ? oph_present(cache->function) : oph_learn_initialiser(class, cache, spec);
}

OPH_API OPH_COLD PyObject *oph_learn_inherited_value(PyObject *object, oph_method_cache *cache, PyObject *name, int hiding);

/* An attribute that an instance is expected to have from its class, borrowed. */
OPH_INLINE PyObject *oph_inherited_value(PyObject *object, void *site, uint32_t mask, PyObject *name, int hiding)
{
    oph_method_cache *cache = oph_method_cache_of(object, site, mask);
    if (oph_likely(oph_method_is_current(cache->key, object, hiding) && !oph_type(cache->function)->tp_descr_get)) return oph_present(cache->function);
    return oph_learn_inherited_value(object, cache, name, hiding);
}

#define oph_is_class(object) PyType_Check(object)

/* Whether a class's `__match_args__` starts with the names in a tuple. */
OPH_INLINE int oph_starts_with_names(PyObject *match_args, PyObject *names, int count)
{
    if (!PyTuple_CheckExact(match_args) || oph_size(match_args) < count) return 0;
    while (count > 0 && oph_tuple_item(match_args, count - 1) == oph_tuple_item(names, count - 1)) count--;
    return count == 0;
}

#define OPH_MOST_MADE_FIELDS 16

/* A class whose instances are made by allocating them and setting their fields. */
typedef struct {
    PyTypeObject *type;
    /* A weak reference to it, unless the version has all bits set. */
    PyObject *weak_type;
    uint32_t version;
    /* The version for which learning failed. */
    uint32_t refuted;
    const char *fields;
    /* A dataclass's `__init__` or a named tuple's `__new__`, for its defaults. Borrowed. */
    PyObject *initialiser;
    /* The code that it had, which the class keeps; null for a class with an `__init__` of its own. */
    PyObject *code;
    /* The default that stands for a field's factory; may be null. Borrowed. */
    PyObject *factory_mark;
    /* For each field, one more than the index of its factory in the initialiser's closure, or 0. */
    uint8_t factories[OPH_MOST_MADE_FIELDS];
    int has_slots, tuple_size;
    /* For each field, its index among the values, or else among the words of the object. */
    uint8_t places[OPH_MOST_MADE_FIELDS];
} oph_class_site;

OPH_API OPH_COLD void oph_learn_class(oph_class_site *site, PyObject *class, const char *fields);

#define oph_has_code(function, code) (((PyFunctionObject *)(function))->func_code == (code))

/* The first call only learns, and so fails. */
OPH_INLINE int oph_is_plain_class(oph_class_site *site, PyObject *class, const char *fields)
{
    if (oph_likely(class == (PyObject *)site->type && PyType_Check(class) && site->type->tp_version_tag == site->version &&
                   (*fields == 'p' || oph_has_code(site->initialiser, site->code))))
        return 1;
    oph_learn_class(site, class, fields);
    return 0;
}

/* Counted from the last field, which is 1. Borrowed; null if there is none. */
OPH_INLINE PyObject *oph_written_default(oph_class_site *site, Py_ssize_t from_end)
{
    PyObject *defaults = ((PyFunctionObject *)site->initialiser)->func_defaults;
    return defaults && oph_size(defaults) >= from_end ? oph_tuple_items(defaults)[oph_size(defaults) - from_end] : NULL;
}

#define oph_is_field_value(site, value) ((value) != ((oph_class_site *)(site))->factory_mark)

OPH_INLINE PyObject *oph_field_default(oph_class_site *site, Py_ssize_t from_end)
{
    PyObject *value = oph_written_default(site, from_end);
    return oph_is_field_value(site, value) ? value : NULL;
}

/* Whether a field that is given no argument is made by calling `class`. */
OPH_INLINE int oph_has_factory(oph_class_site *site, int index, Py_ssize_t from_end, PyTypeObject *class)
{
    PyObject *closure = ((PyFunctionObject *)site->initialiser)->func_closure;
    return site->factories[index] && oph_written_default(site, from_end) == site->factory_mark &&
           *oph_cell_place(oph_tuple_item(closure, site->factories[index] - 1)) == (PyObject *)class;
}

/* For a class that the site has once described. Set the first `count` fields before anything can run. */
OPH_API PyObject *oph_new_instance(oph_class_site *site, PyObject *class, int count);
#define oph_new_fields(site, object) (((oph_class_site *)(site))->has_slots ? (PyObject **)(object) : oph_values(object))
/* Steals `value`. */
#define oph_init_field(site, fields, index, value) (((PyObject **)(fields))[((oph_class_site *)(site))->places[index]] = (value))

#if OPH_GNU
#pragma GCC diagnostic pop
#endif
#endif
