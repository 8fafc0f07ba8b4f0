/* Boxing, with a few dead numbers kept for reuse. */

#if OPH_FAST && !defined(Py_REF_DEBUG)
#define OPH_SPARE_NUMBERS 512
#else
#define OPH_SPARE_NUMBERS 0
#endif

#if OPH_SPARE_NUMBERS
/* Each still has the one reference with which it died. */
static struct {
    int count;
    PyObject *objects[OPH_SPARE_NUMBERS];
} oph_spare_ints, oph_spare_floats;

/* By the number of digits, from two. */
#define OPH_LONGEST_SPARE_INT 24
static struct {
    size_t count;
    PyObject *objects[15];
} oph_spare_long_ints[OPH_LONGEST_SPARE_INT + 1];
#endif

PyLongObject *oph_zero;

#if OPH_SPARE_NUMBERS
/* With room for two digits, which are yet to be written. */
OPH_INLINE PyObject *oph_allocate_int(void)
{
    PyObject *number = PyObject_Malloc(sizeof(PyVarObject) + 2 * sizeof(digit));
    if (!number) return PyErr_NoMemory();
    memset(number, 0, sizeof *number);
    number->ob_refcnt = 1;
    oph_type(number) = &PyLong_Type;
    return number;
}

/* For any int but a small one, unless the allocator is watched. */
static OPH_NOINLINE PyObject *oph_box_other_int(int64_t value)
{
    uint64_t magnitude = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    int is_long = magnitude >> PyLong_SHIFT != 0;
    if (magnitude >> 2 * PyLong_SHIFT) return PyLong_FromLongLong(value);
    PyObject *number = is_long && oph_spare_long_ints[2].count ? oph_spare_long_ints[2].objects[--oph_spare_long_ints[2].count]
                       : !is_long && oph_spare_ints.count      ? oph_spare_ints.objects[--oph_spare_ints.count]
                                                               : oph_allocate_int();
    if (!number) return NULL;
    digit *digits = (digit *)((PyVarObject *)number + 1);
    oph_set_digit_count(number, 1 + is_long, value < 0);
    digits[is_long] = (digit)(magnitude >> PyLong_SHIFT);
    digits[0] = (digit)magnitude & PyLong_MASK;
    return number;
}
#endif

PyObject *oph_box_int(int64_t value)
{
#if OPH_SPARE_NUMBERS
    if (oph_is_small_int(value)) return Py_NewRef(oph_small_int(value));
    if (oph_allocator_is_watched()) return PyLong_FromLongLong(value);
    if (!oph_spare_ints.count || !oph_is_one_large_digit(value)) return oph_box_other_int(value);
    PyObject *number = oph_spare_ints.objects[--oph_spare_ints.count];
    oph_set_digit_count(number, 1, 0);
    oph_digits(number)[0] = (digit)value;
    return number;
#else
    return OPH_THREADED && oph_is_small_int(value) ? oph_small_int(value) : PyLong_FromLongLong(value);
#endif
}

#if OPH_FAST
/* The highest of the digits may be zeros. */
static PyObject *oph_int_of_digits(const digit *digits, Py_ssize_t count, int is_negative)
{
    PyObject *number = NULL;
    while (count > 0 && !digits[count - 1]) count--;
    if (count <= 1) return oph_box_int(count ? (is_negative ? -(int64_t)digits[0] : (int64_t)digits[0]) : 0);
#if OPH_SPARE_NUMBERS
    if (count <= OPH_LONGEST_SPARE_INT && oph_spare_long_ints[count].count && !oph_allocator_is_watched())
        number = oph_spare_long_ints[count].objects[--oph_spare_long_ints[count].count];
#endif
    if (!number && !(number = (PyObject *)PyObject_NewVar(PyLongObject, &PyLong_Type, count))) return NULL;
    oph_set_digit_count(number, count, is_negative);
    /* Two at a time, and the last two whether or not they have been copied. */
    char *place = (char *)number + PyLong_Type.tp_basicsize;
    for (Py_ssize_t i = 0; i < count - 2; i += 2) {
        memcpy(place + i * sizeof *digits, digits + i, 2 * sizeof *digits);
        OPH_KEEP_LOOP();
    }
    memcpy(place + (count - 2) * sizeof *digits, digits + count - 2, 2 * sizeof *digits);
    return number;
}
#endif

PyObject *oph_box_float(double value)
{
#if OPH_SPARE_NUMBERS
    if (oph_spare_floats.count) {
        PyObject *number = oph_spare_floats.objects[--oph_spare_floats.count];
        oph_float_value(number) = value;
        return number;
    }
#endif
    return PyFloat_FromDouble(value);
}

/* Keeps an object whose last reference is going, if it is a number and there is room. */
OPH_INLINE int oph_keep_number(PyObject *object)
{
#if OPH_SPARE_NUMBERS
    if (oph_is_float(object) && oph_spare_floats.count < OPH_SPARE_NUMBERS)
        oph_spare_floats.objects[oph_spare_floats.count++] = object;
    else if (!oph_is_int(object)) return 0;
    else if (oph_is_compact(object)) {
        if (oph_spare_ints.count == OPH_SPARE_NUMBERS) return 0;
        oph_spare_ints.objects[oph_spare_ints.count++] = object;
    } else {
        Py_ssize_t size = oph_digit_count(object);
        if (size > OPH_LONGEST_SPARE_INT || oph_spare_long_ints[size].count == Py_ARRAY_LENGTH(oph_spare_long_ints[size].objects)) return 0;
        oph_spare_long_ints[size].objects[oph_spare_long_ints[size].count++] = object;
    }
    object->ob_refcnt = 1;
    return 1;
#else
    return (void)object, 0;
#endif
}

/* Releases an exact int or float. */
OPH_INLINE void oph_release_number(PyObject *number)
{
    if (!oph_is_unshared(number) || !oph_keep_number(number)) Py_DECREF(number);
}
