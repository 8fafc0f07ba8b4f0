/* Boxing, with a few dead numbers kept for reuse. */

#if OPH_FAST && !defined(Py_REF_DEBUG) && PyLong_SHIFT == 30
#define OPH_SPARE_NUMBERS 64
#else
#define OPH_SPARE_NUMBERS 0
#endif

#if OPH_SPARE_NUMBERS
/* Each still has the one reference with which it died. */
static struct {
    int count;
    PyObject *objects[OPH_SPARE_NUMBERS];
} oph_spare_ints, oph_spare_floats;
#endif

PyObject *oph_box_int(int64_t value)
{
#if OPH_SPARE_NUMBERS
    /* Small ints are singletons, and a spare has room for one digit. */
    if (oph_spare_ints.count && (uint64_t)(value - 1025) < (1 << 30) - 1025) {
        PyObject *number = oph_spare_ints.objects[--oph_spare_ints.count];
        oph_set_digit_count(number, 1, 0);
        oph_digits(number)[0] = (digit)value;
        return number;
    }
#endif
    return PyLong_FromLongLong(value);
}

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

/* Releases an exact int or float. */
OPH_INLINE void oph_release_number(PyObject *number)
{
#if OPH_SPARE_NUMBERS
    if (Py_REFCNT(number) == 1) {
        if (oph_is_float(number) && oph_spare_floats.count < OPH_SPARE_NUMBERS) {
            oph_spare_floats.objects[oph_spare_floats.count++] = number;
            return;
        }
        if (oph_is_compact_int(number) && oph_spare_ints.count < OPH_SPARE_NUMBERS) {
            oph_spare_ints.objects[oph_spare_ints.count++] = number;
            return;
        }
    }
#endif
    Py_DECREF(number);
}
