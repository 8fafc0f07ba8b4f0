/* Makes objects from the descriptions that `src/passes/pack_exits.rs` writes, for exits and for homes.

   An instruction is a letter, perhaps with a number. It takes its words from an array, in order, and works on a stack:
     z  null           r  a borrowed word           o  an owned word
     b i u f n j c  a bool, int, unsigned, float, real, complex or character; after `m`, an owned word that may be its box
     B  an empty list, dict or set    Q  a cell    T  a tuple    a  a method, by class and name
     I  an instance of the class below its fields, by a site    W  the same of a class that may have died, which is a word
     R  a range    S V D  an iterator over a sequence, backwards, or over a dict or set    E  enumerate    Z  zip
     d  remember the top    g  push what was remembered */

#if OPH_BODIES

typedef struct {
    const char *next;
    oph_saved *word;
} oph_cursor;

OPH_INLINE int64_t oph_read_wide_number(oph_cursor *cursor)
{
    const char *next = cursor->next;
    int64_t number = 0;
    for (unsigned digit; (digit = (unsigned)(*next - '0')) < 10; next++) number = number * 10 + digit;
    return cursor->next = next, number;
}

#define oph_read_number(cursor) ((int)oph_read_wide_number(cursor))

OPH_INLINE int oph_accept(oph_cursor *cursor, char letter) { return *cursor->next == letter && cursor->next++; }

#define oph_read_int(cursor) oph_as_signed((cursor)->word++->word)

static PyObject *oph_make_number(char letter, oph_word box, oph_cursor *cursor)
{
    oph_saved word = *cursor->word++;
    switch (letter) {
    case 'b': return Py_NewRef(oph_bool(word.word));
    case 'i': return oph_int_object(box, oph_as_signed(word.word));
    case 'u': return oph_uint_object(box, word.word);
    case 'f': return oph_float_object(box, word.real);
    case 'j': return oph_complex_object(box, word.real, cursor->word++->real);
    case 'c': return oph_char_object(box, (int64_t)word.word);
    default: return oph_real_object(box, word.real, (int)oph_read_int(cursor));
    }
}

/* Steals `iterable`. */
static PyObject *oph_iterator_over(PyObject *iterable) { return iterable ? oph_get_iter(iterable, 1) : NULL; }

static PyObject *oph_make_instance(oph_class_site *site, PyObject *class, PyObject **fields, int count)
{
    PyObject *made = oph_new_instance(site, class, count);
    for (int i = 0; made && i < count; i++) oph_init_field(site, oph_new_fields(site, made), i, Py_NewRef(fields[i]));
    return made;
}

/* Borrows the parts, of which only a cell's may be null. */
static PyObject *oph_make_compound(char letter, int number, PyObject **parts, const oph_saved *words)
{
    static const char *const views[] = {"keys", "values", "items"};
    PyObject *made;
    switch (letter) {
    case 'T':
        for (int i = 0; i < number; i++) Py_INCREF(parts[i]);
        return oph_new_tuple(parts, number);
    case 'I':
        return oph_make_instance(words[0].pointer, parts[0], parts + 1, number);
    case 'W':
        return oph_site_has_class(words[0].pointer, words[1].pointer) ? oph_make_instance(words[0].pointer, words[1].pointer, parts, number) : NULL;
    case 'Q':
        return oph_new_cell(parts[0]);
    case 'B':
        return number == 0 ? oph_empty_list() : number == 1 ? oph_empty_dict() : oph_empty_set();
    case 'a':
        return oph_method_of(words[0].pointer, words[1].pointer);
    case 'R':
        return oph_iterator_over(PyObject_CallFunction((PyObject *)&PyRange_Type, "LLL", (long long)oph_as_signed(words[0].word),
                                                       (long long)oph_as_signed(words[1].word), (long long)oph_as_signed(words[2].word)));
    case 'E':
        return PyObject_CallFunction((PyObject *)&PyEnum_Type, "OL", parts[0], (long long)oph_as_signed(words[0].word));
    case 'Z':
        return PyObject_Vectorcall((PyObject *)&PyZip_Type, parts, (size_t)number, NULL);
    case 'D':
        if ((made = oph_iterator_over(PySet_CheckExact(parts[0]) ? Py_NewRef(parts[0]) : PyObject_CallMethod(parts[0], views[number], NULL)))) {
            oph_dict_iterator *entries = (oph_dict_iterator *)made;
            entries->position = (Py_ssize_t)words[0].word;
            entries->size = (Py_ssize_t)words[1].word;
            oph_items_left(made) = (Py_ssize_t)words[2].word;
        }
        return made;
    default:
        made = letter == 'S' ? PyObject_GetIter(parts[0]) : PyObject_CallOneArg((PyObject *)&PyReversed_Type, parts[0]);
        if (made) ((oph_sequence_iterator *)made)->index = (Py_ssize_t)oph_as_signed(words[0].word);
        return made;
    }
}

/* A function that would need more has no fast body; see `src/specialize/mod.rs`. */
enum { OPH_MOST_LOCALS = 128, OPH_MOST_DESCRIBED = 256 };

typedef struct {
    oph_cursor cursor;
    /* Borrowed from what has been made. */
    PyObject *remembered[OPH_MOST_DESCRIBED];
    int remembered_count;
    /* Set once memory has run out. Owned words are still consumed. */
    int has_failed;
} oph_maker;

/* Runs the instructions of one object. Returns a new reference, or null. */
static OPH_HOT PyObject *oph_make_described(oph_maker *maker)
{
    oph_cursor *cursor = &maker->cursor;
    PyObject *stack[OPH_MOST_DESCRIBED], **top = stack;
    oph_word box = 0;
    *top = NULL;
    while (*cursor->next != '=' && *cursor->next != ';') {
        char letter = *cursor->next++;
        int number = oph_read_number(cursor), part_count = 1, word_count = 1;
        PyObject *made = NULL;
        switch (letter) {
        case 'z': *top++ = NULL; continue;
        case 'm': box = cursor->word++->word; continue;
        case 'd': maker->remembered[maker->remembered_count++] = top[-1]; continue;
        case 'g': *top++ = maker->has_failed ? NULL : Py_XNewRef(maker->remembered[number]); continue;
        case 'r': case 'o':
            box = cursor->word++->word;
            *top++ = made = !box ? NULL : letter == 'r' ? oph_box_word(box) : oph_take_word(box);
            maker->has_failed |= box && !made;
            box = 0;
            continue;
        case 'b': case 'i': case 'u': case 'f': case 'n': case 'j': case 'c':
            maker->has_failed |= !(*top++ = oph_make_number(letter, box, cursor));
            box = 0;
            continue;
        case 'T': case 'Z': part_count = number, word_count = 0; break;
        case 'I': part_count = number + 1; break;
        case 'W': part_count = number, word_count = 2; break;
        case 'Q': word_count = 0; break;
        case 'B': part_count = word_count = 0; break;
        case 'a': part_count = 0, word_count = 2; break;
        case 'R': part_count = 0, word_count = 3; break;
        case 'D': word_count = 3; break;
        }
        top -= part_count;
        if (!maker->has_failed && !(made = oph_make_compound(letter, number, top, cursor->word))) maker->has_failed = 1;
        for (int i = 0; i < part_count; i++) Py_XDECREF(top[i]);
        cursor->word += word_count;
        *top++ = made;
    }
    return stack[0];
}

#endif
