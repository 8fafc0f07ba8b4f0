/* A second level behind the method caches of all sites. It serves a site that meets more classes than it has caches,
   and instances whose own dict must be searched, for which a cache has no key. */

#if OPH_FAST
/* What shows that an instance does not hide a member of its class. */
enum { OPH_NEVER_HIDDEN, OPH_NOT_IN_SHARED_KEYS, OPH_NOT_IN_OWN_DICT };

/* All that a site asks about a name, so that those which ask the same share their entries. */
typedef struct {
    const oph_spec *expected;
    uint8_t manner;
} oph_question;

#define oph_value_question(hiding) ((oph_question){NULL, (uint8_t)(hiding)})
#define oph_method_question(count, hiding) ((oph_question){NULL, (uint8_t)((count) << 2 | (hiding))})
#define oph_expecting_question(spec, wrapper, hiding) ((oph_question){spec, (uint8_t)((wrapper) << 2 | (hiding))})

typedef struct {
    oph_method_cache cache;
    PyObject *name;
    const oph_spec *expected;
    uint32_t version;
    uint16_t shared_key_count;
    uint8_t proof, manner;
} oph_overflow;

#define OPH_OVERFLOWS 1024
static oph_overflow oph_overflows[OPH_OVERFLOWS];
#define oph_overflow_of(question, object, name) (&oph_overflows[(oph_version(object) * 37 + ((uintptr_t)(name) >> 4) + (question).manner) % OPH_OVERFLOWS])
#define oph_keeps_values(object) (oph_shared_keys(Py_TYPE(object)) && oph_has_values(object))

OPH_INLINE int oph_is_still_unhidden(const oph_overflow *entry, PyObject *object, PyObject *name)
{
    if (entry->proof == OPH_NEVER_HIDDEN) return 1;
    if (entry->proof == OPH_NOT_IN_SHARED_KEYS) return oph_has_values(object) && oph_shared_key_count(Py_TYPE(object)) == entry->shared_key_count;
    if (oph_keeps_values(object)) return 0;
    if (oph_keeps_trailing_values(object)) return oph_find_text(oph_trailing_keys(Py_TYPE(object)), name) < 0;
    PyObject *dict = oph_instance_dict(object);
    return !dict || (oph_keys_of(dict)->kind != OPH_GENERAL_KEYS && oph_find_text(oph_keys_of(dict), name) < 0);
}

/* What `owner` would hold for this object; null if that has to be learnt. Read it at once. */
OPH_INLINE oph_method_cache *oph_recall_member(oph_method_cache *owner, oph_question question, PyObject *object, PyObject *name)
{
    static unsigned char hits;
    oph_overflow *entry = oph_overflow_of(question, object, name);
    if (entry->version != oph_version(object) || entry->name != name || entry->expected != question.expected || entry->manner != question.manner ||
        !oph_is_still_unhidden(entry, object, name))
        return NULL;
    /* The class that has the first level may have gone out of use. */
    if (oph_unlikely(++hits == 0 || owner->key == OPH_EMPTY_CACHE) && entry->cache.key != OPH_EMPTY_CACHE) *owner = entry->cache;
    return &entry->cache;
}

/* For a member that the object does not hide. */
static void oph_remember_member(oph_question question, PyObject *object, PyObject *name, oph_method_cache learnt)
{
    const oph_site *known = oph_know_attribute(Py_TYPE(object), name);
    int proof = known->kind == OPH_IN_CLASS ? OPH_NEVER_HIDDEN : oph_keeps_values(object) ? OPH_NOT_IN_SHARED_KEYS : OPH_NOT_IN_OWN_DICT;
    if (known->version && oph_is_on_instance(known) && (proof != OPH_NOT_IN_SHARED_KEYS || known->kind == OPH_BESIDE_VALUES))
        *oph_overflow_of(question, object, name) = (oph_overflow){learnt, name, question.expected, known->version, known->index, (uint8_t)proof, question.manner};
}
#else
#define oph_recall_member(owner, question, object, name) ((oph_method_cache *)NULL)
#define oph_remember_member(question, object, name, learnt) (void)0
#endif
