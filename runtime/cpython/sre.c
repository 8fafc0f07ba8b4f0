/* The patterns and matches of `re`, and the code that its compiler makes. That code has been validated. */

#if OPH_FAST
typedef uint32_t oph_sre_code;

typedef struct {
    PyObject_VAR_HEAD
    Py_ssize_t group_count;
    PyObject *group_numbers, *group_names, *text;
    int flags;
    PyWeakReference *weak_references;
    /* 1 for bytes, 0 for str. */
    int subject_kind;
    Py_ssize_t code_size;
    oph_sre_code code[1];
} oph_pattern;

typedef struct {
    PyObject_VAR_HEAD
    PyObject *subject, *spans;
    oph_pattern *pattern;
    Py_ssize_t start, end, last_group;
    /* This counts the whole match too. Each group has two bounds, which are -1 if it took no part. */
    Py_ssize_t group_count, bounds[1];
} oph_match;

enum {
    OPH_SRE_FAILURE, OPH_SRE_SUCCESS, OPH_SRE_ANY, OPH_SRE_ANY_ALL, OPH_SRE_ASSERT, OPH_SRE_ASSERT_NOT, OPH_SRE_AT, OPH_SRE_BRANCH,
    OPH_SRE_CATEGORY, OPH_SRE_CHARSET, OPH_SRE_BIGCHARSET, OPH_SRE_GROUPREF, OPH_SRE_IN = 13, OPH_SRE_INFO, OPH_SRE_LITERAL = 16,
    OPH_SRE_MARK, OPH_SRE_MAX_UNTIL, OPH_SRE_MIN_UNTIL, OPH_SRE_NOT_LITERAL, OPH_SRE_NEGATE, OPH_SRE_RANGE, OPH_SRE_REPEAT, OPH_SRE_REPEAT_ONE,
    OPH_SRE_MIN_REPEAT_ONE = 26, OPH_SRE_ATOMIC_GROUP, OPH_SRE_POSSESSIVE_REPEAT, OPH_SRE_POSSESSIVE_REPEAT_ONE,
    OPH_SRE_IN_IGNORE = 31, OPH_SRE_LITERAL_IGNORE,
    OPH_SRE_NOT_LITERAL_IGNORE, OPH_SRE_IN_UNI_IGNORE = 39, OPH_SRE_LITERAL_UNI_IGNORE, OPH_SRE_NOT_LITERAL_UNI_IGNORE,
    OPH_SRE_RANGE_UNI_IGNORE
};

/* What follows OPH_SRE_AT. */
enum {
    OPH_AT_START, OPH_AT_LINE_START, OPH_AT_TEXT_START, OPH_AT_ASCII_BOUNDARY, OPH_AT_NO_ASCII_BOUNDARY, OPH_AT_END, OPH_AT_LINE_END,
    OPH_AT_TEXT_END, OPH_AT_BOUNDARY = 10, OPH_AT_NO_BOUNDARY
};

/* What follows OPH_SRE_CATEGORY. One more stands for the opposite. */
enum { OPH_ASCII_DIGITS = 0, OPH_ASCII_SPACES = 2, OPH_ASCII_WORDS = 4, OPH_DIGITS = 10, OPH_SPACES = 12, OPH_WORDS = 14 };

/* The flags of OPH_SRE_INFO. */
enum { OPH_SRE_HAS_PREFIX = 1, OPH_SRE_HAS_CHARSET = 4 };
#define OPH_SRE_UNBOUNDED UINT32_MAX

/* Null until a pattern has been met, and for good if the module is not as described here. */
static PyTypeObject *oph_pattern_type, *oph_match_type;

static int oph_has_member_at(PyTypeObject *type, const char *name, size_t offset)
{
    const PyMemberDef *member = type->tp_members;
    while (member && member->name && strcmp(member->name, name) != 0) member++;
    return member && member->name && member->offset == (Py_ssize_t)offset;
}

/* `type` is an immutable class that is called `re.Pattern`. The state of its module starts with the two classes. */
static OPH_COLD int oph_learn_pattern_type(PyTypeObject *type)
{
    PyObject *module = ((PyHeapTypeObject *)type)->ht_module;
    PyTypeObject **classes = module && PyModule_CheckExact(module) ? PyModule_GetState(module) : NULL;
    PyObject *magic = classes ? PyDict_GetItemString(PyModule_GetDict(module), "MAGIC") : NULL;
    long version = magic && oph_is_compact_int(magic) ? (long)oph_compact_value(magic) : 0;
    if (version != 20220615 && version != 20221023 && version != 20230612) return 0;
    if (classes[0] != type || type->tp_basicsize != sizeof(oph_pattern) || type->tp_itemsize != sizeof(oph_sre_code) ||
        !oph_has_member_at(type, "groups", offsetof(oph_pattern, group_count)) || !oph_has_member_at(type, "flags", offsetof(oph_pattern, flags)) ||
        strcmp(classes[1]->tp_name, "re.Match") != 0 || classes[1]->tp_basicsize != sizeof(oph_match) ||
        !oph_has_member_at(classes[1], "string", offsetof(oph_match, subject)) || !oph_has_member_at(classes[1], "re", offsetof(oph_match, pattern)) ||
        !oph_has_member_at(classes[1], "endpos", offsetof(oph_match, end)))
        return 0;
    oph_pattern_type = (PyTypeObject *)Py_NewRef(type);
    oph_match_type = (PyTypeObject *)Py_NewRef(classes[1]);
    return 1;
}

/* ---- Tests of one character. Each gives -1 for what it does not know, such as all that depends on the locale. ---- */

OPH_INLINE int oph_is_word_character(Py_UCS4 code, int is_ascii_only)
{
    if (code < 128) return (code | 32) - 'a' < 26 || code - '0' < 10 || code == '_';
    return !is_ascii_only && Py_UNICODE_ISALNUM(code);
}

static int oph_is_in_category(oph_sre_code category, Py_UCS4 code)
{
    int is_opposite = category & 1;
    switch (category - is_opposite) {
    case OPH_ASCII_DIGITS: return (code - '0' < 10) != is_opposite;
    case OPH_ASCII_SPACES: return (code == ' ' || code - '\t' < 5) != is_opposite;
    case OPH_ASCII_WORDS: return oph_is_word_character(code, 1) != is_opposite;
    case OPH_DIGITS: return (Py_UNICODE_ISDECIMAL(code) != 0) != is_opposite;
    case OPH_SPACES: return (Py_UNICODE_ISSPACE(code) != 0) != is_opposite;
    case OPH_WORDS: return oph_is_word_character(code, 0) != is_opposite;
    default: return -1;
    }
}

#define oph_has_bit(words, index) ((int)((words)[(index) / 32] >> (index) % 32 & 1))

/* With `reads_all` it goes past the first part that has the character, so as to meet any that it does not know. */
static int oph_is_in_sre_set(const oph_sre_code *part, Py_UCS4 code, int reads_all)
{
    enum { BITMAP = 256 / 32, BLOCK_INDEX = 256 / sizeof(oph_sre_code) };
    int is_negated = *part == OPH_SRE_NEGATE, is_found = 0;
    for (part += is_negated; *part != OPH_SRE_FAILURE && (reads_all || !is_found);) {
        int has, size = 2;
        if (*part == OPH_SRE_LITERAL) has = code == part[1];
        else if (*part == OPH_SRE_CATEGORY) has = oph_is_in_category(part[1], code);
        else if (*part == OPH_SRE_CHARSET) has = code < 256 && oph_has_bit(part + 1, code), size = 1 + BITMAP;
        else if (*part == OPH_SRE_RANGE || *part == OPH_SRE_RANGE_UNI_IGNORE) {
            Py_UCS4 other = *part == OPH_SRE_RANGE ? code : Py_UNICODE_TOUPPER(code);
            has = (part[1] <= code && code <= part[2]) || (part[1] <= other && other <= part[2]), size = 3;
        } else if (*part == OPH_SRE_BIGCHARSET) {
            has = code < 0x10000 && oph_has_bit(part + 2 + BLOCK_INDEX + ((const uint8_t *)(part + 2))[code / 256] * BITMAP, code % 256);
            size = 2 + BLOCK_INDEX + (int)part[1] * BITMAP;
        } else has = -1;
        if (has < 0) return -1;
        is_found |= has;
        part += size;
    }
    return is_found != is_negated;
}

/* Whether an instruction that takes one character takes this one. */
static int oph_sre_takes(const oph_sre_code *test, Py_UCS4 code, int reads_all)
{
    if (*test >= OPH_SRE_IN_UNI_IGNORE) code = Py_UNICODE_TOLOWER(code);
    else if (*test >= OPH_SRE_IN_IGNORE && code - 'A' < 26) code |= 32;
    switch (*test) {
    case OPH_SRE_ANY: return code != '\n';
    case OPH_SRE_ANY_ALL: return 1;
    case OPH_SRE_LITERAL: case OPH_SRE_LITERAL_IGNORE: case OPH_SRE_LITERAL_UNI_IGNORE: return code == test[1];
    case OPH_SRE_NOT_LITERAL: case OPH_SRE_NOT_LITERAL_IGNORE: case OPH_SRE_NOT_LITERAL_UNI_IGNORE: return code != test[1];
    case OPH_SRE_IN: case OPH_SRE_IN_IGNORE: case OPH_SRE_IN_UNI_IGNORE: return oph_is_in_sre_set(test + 2, code, reads_all);
    default: return -1;
    }
}

/* The number of words in such an instruction. */
static size_t oph_sre_test_size(const oph_sre_code *test)
{
    if (*test == OPH_SRE_ANY || *test == OPH_SRE_ANY_ALL) return 1;
    return *test == OPH_SRE_IN || *test == OPH_SRE_IN_IGNORE || *test == OPH_SRE_IN_UNI_IGNORE ? 1 + test[1] : 2;
}
#endif
