/* Operators on any objects. */

/* For ints of one digit, so nothing overflows. Returns 0 if the result is not such a simple matter. */
OPH_INLINE int oph_compute_ints(int operation, int64_t left, int64_t right, int64_t *result)
{
    switch (operation) {
    case OPH_ADD: *result = left + right; return 1;
    case OPH_SUBTRACT: *result = left - right; return 1;
    case OPH_MULTIPLY: *result = left * right; return 1;
    case OPH_BIT_AND: *result = left & right; return 1;
    case OPH_BIT_OR: *result = left | right; return 1;
    case OPH_BIT_XOR: *result = left ^ right; return 1;
    case OPH_FLOOR_DIVIDE: return right != 0 && (*result = oph_floor_quotient(left, right), 1);
    case OPH_MODULO: return right != 0 && (*result = oph_floor_remainder(left, right), 1);
    case OPH_SHIFT_LEFT: return (uint64_t)right < 32 && (*result = left * ((int64_t)1 << right), 1);
    case OPH_SHIFT_RIGHT: return (uint64_t)right < 64 && (*result = oph_floor_shift(left, right), 1);
    default: return 0;
    }
}

OPH_INLINE int oph_compute_floats(int operation, double left, double right, double *result)
{
    switch (operation) {
    case OPH_ADD: *result = left + right; return 1;
    case OPH_SUBTRACT: *result = left - right; return 1;
    case OPH_MULTIPLY: *result = left * right; return 1;
    case OPH_DIVIDE: return right != 0 && (*result = left / right, 1);
    default: return 0;
    }
}

/* The exact value of a float or of an int of one digit. */
OPH_INLINE int oph_small_number(PyObject *object, double *value)
{
    if (oph_is_float(object)) *value = oph_float_value(object);
    else if (oph_is_compact_int(object)) *value = (double)oph_compact_value(object);
    else return 0;
    return 1;
}

static OPH_NOINLINE PyObject *oph_int_result(int64_t value, PyObject *left, PyObject *right, unsigned taken)
{
    if (taken & 1) oph_release_number(left);
    if (taken & 2) oph_release_number(right);
    return oph_box_int(value);
}

static OPH_NOINLINE PyObject *oph_float_result(double value, PyObject *left, PyObject *right, unsigned taken)
{
    if (taken & 1) oph_release_number(left);
    if (taken & 2) oph_release_number(right);
    return oph_box_float(value);
}

static OPH_NOINLINE PyObject *oph_apply_operator(PyObject *left, PyObject *right, unsigned taken, binaryfunc apply)
{
    PyObject *result = apply(left, right);
    oph_drop_taken(taken, 0, left);
    oph_drop_taken(taken, 1, right);
    return result;
}

#if OPH_BODIES
/* Whether a builtin base may take an operation over when the class's method declines it. */
static int oph_has_builtin_arithmetic(PyObject *object)
{
    PySequenceMethods *sequence = Py_TYPE(object)->tp_as_sequence;
    if (Py_TYPE(object)->tp_new == PyBaseObject_Type.tp_new) return 0;
    return PyLong_Check(object) || PyFloat_Check(object) || (sequence && (sequence->sq_concat || sequence->sq_repeat));
}

/* Calls the compiled method of a plain instance, if the right operand can have no say. */
static OPH_NOINLINE PyObject *oph_apply_method(PyObject *left, PyObject *right, unsigned taken, binaryfunc apply, int operation)
{
    PyTypeObject *type = Py_TYPE(left);
    int is_alone = (Py_IS_TYPE(right, type) || oph_is_float(right) || oph_is_int(right)) && !oph_has_builtin_arithmetic(left);
    PyObject *method = is_alone ? oph_special_method(type, OPH_FIRST_OPERATOR + operation) : NULL;
    if (!method) return oph_apply_operator(left, right, taken, apply);
    PyObject *result = oph_call_special(method, left, right, NULL);
    if (result == Py_NotImplemented) {
        Py_DECREF(result);
        result = PyErr_Format(PyExc_TypeError, "unsupported operand type(s) for %c: '%.100s' and '%.100s'", "+-*/"[operation],
                              Py_TYPE(left)->tp_name, Py_TYPE(right)->tp_name);
    }
    return oph_drop_all_taken((PyObject *[]){left, right}, taken), result;
}
#else
#define oph_apply_method(left, right, taken, apply, operation) oph_apply_operator(left, right, taken, apply)
#endif

#if OPH_FAST
/* `array += bytes`. */
static PyObject *oph_extend_bytearray(PyObject *array, PyObject *bytes)
{
    Py_ssize_t size = oph_size(array), more = oph_size(bytes);
    if (!oph_bytearray_has_room(array, more)) return PyNumber_InPlaceAdd(array, bytes);
    /* Both end in a NUL. */
    memcpy(((PyByteArrayObject *)array)->ob_start + size, PyBytes_AS_STRING(bytes), (size_t)more + 1);
    oph_size(array) = size + more;
    return Py_NewRef(array);
}
#endif

OPH_INLINE binaryfunc oph_int_operator(int operation)
{
    const PyNumberMethods *ints = PyLong_Type.tp_as_number;
    const binaryfunc *const operators[] = {&ints->nb_add, &ints->nb_subtract, &ints->nb_multiply, &ints->nb_true_divide, &ints->nb_floor_divide,
                                           &ints->nb_remainder, &ints->nb_lshift, &ints->nb_rshift, &ints->nb_and, &ints->nb_or, &ints->nb_xor};
    return *operators[operation];
}

#define OPH_INT_OPERATORS(OPERATOR) \
    OPERATOR(OPH_ADD) OPERATOR(OPH_SUBTRACT) OPERATOR(OPH_MULTIPLY) OPERATOR(OPH_DIVIDE) OPERATOR(OPH_FLOOR_DIVIDE) OPERATOR(OPH_MODULO) \
    OPERATOR(OPH_SHIFT_LEFT) OPERATOR(OPH_SHIFT_RIGHT) OPERATOR(OPH_BIT_AND) OPERATOR(OPH_BIT_OR) OPERATOR(OPH_BIT_XOR)

#define OPH_DEFINE_INT_OPERATOR(operation) \
    static OPH_NOINLINE PyObject *oph_ints_##operation(PyObject *left, PyObject *right, unsigned taken) \
    { \
        PyObject *result = NULL; \
        return oph_compute_long_ints(operation, left, right, taken, &result) ? result : oph_apply_operator(left, right, taken, oph_int_operator(operation)); \
    }
OPH_INT_OPERATORS(OPH_DEFINE_INT_OPERATOR)

/* For any two exact ints. */
OPH_INLINE PyObject *oph_operate_on_ints(int operation, PyObject *left, PyObject *right, unsigned taken)
{
#define OPH_CHOOSE_INT_OPERATOR(other) operation == other ? oph_ints_##other(left, right, taken) :
    return OPH_INT_OPERATORS(OPH_CHOOSE_INT_OPERATOR) NULL;
}

OPH_INLINE PyObject *oph_operate(int is_in_place, int operation, PyObject *left, PyObject *right, unsigned taken, binaryfunc apply)
{
    int64_t integer;
    double a, b, real;
    PyObject *text = NULL;
    if (operation != OPH_DIVIDE && oph_is_compact_int(left) && oph_is_compact_int(right)) {
        if (oph_compute_ints(operation, oph_compact_value(left), oph_compact_value(right), &integer))
            return oph_int_result(integer, left, right, taken);
        if (operation == OPH_SHIFT_LEFT) return oph_operate_on_ints(operation, left, right, taken);
    }
    else if (operation <= OPH_DIVIDE && oph_small_number(left, &a) && oph_small_number(right, &b) &&
             oph_compute_floats(operation, a, b, &real)) {
        return oph_float_result(real, left, right, taken);
    }
    else if (operation != OPH_OTHER_OPERATOR && oph_is_int(left) && oph_is_int(right)) {
        return oph_operate_on_ints(operation, left, right, taken);
    }
    else if (operation == OPH_ADD && PyUnicode_CheckExact(left) && PyUnicode_CheckExact(right)) {
        apply = oph_join_texts;
    }
    else if (operation == OPH_MODULO && PyUnicode_CheckExact(left) && oph_interpolate_simply(left, right, &text)) {
        return oph_drop_all_taken((PyObject *[]){left, right}, taken), text;
    }
#if OPH_FAST
    else if (operation == OPH_ADD && is_in_place && PyByteArray_CheckExact(left) && PyBytes_CheckExact(right)) {
        apply = oph_extend_bytearray;
    }
    else if (operation <= OPH_DIVIDE && (oph_is_numpy_number(left) || oph_is_numpy_number(right))) {
        return oph_apply_to_scalars(left, right, taken, apply, "+-*/"[operation & 3]);
    }
#endif
    else if (operation <= OPH_DIVIDE && !is_in_place && !(Py_TYPE(left)->tp_flags & Py_TPFLAGS_IMMUTABLETYPE)) {
        return oph_apply_method(left, right, taken, apply, operation);
    }
    return oph_apply_operator(left, right, taken, apply);
}

static PyObject *oph_number_power(PyObject *base, PyObject *exponent) { return PyNumber_Power(base, exponent, Py_None); }

static PyObject *oph_number_power_in_place(PyObject *base, PyObject *exponent)
{
    return PyNumber_InPlacePower(base, exponent, Py_None);
}

#define OPH_DEFINE_OPERATOR(name, operation, plain, in_place) \
    PyObject *oph_##name(PyObject *left, PyObject *right, unsigned taken) \
    { \
        return oph_operate(0, operation, left, right, taken, plain); \
    } \
    PyObject *oph_##name##_in_place(PyObject *left, PyObject *right, unsigned taken) \
    { \
        return oph_operate(1, operation, left, right, taken, in_place); \
    }

OPH_DEFINE_OPERATOR(add, OPH_ADD, PyNumber_Add, PyNumber_InPlaceAdd)
OPH_DEFINE_OPERATOR(subtract, OPH_SUBTRACT, PyNumber_Subtract, PyNumber_InPlaceSubtract)
OPH_DEFINE_OPERATOR(multiply, OPH_MULTIPLY, PyNumber_Multiply, PyNumber_InPlaceMultiply)
OPH_DEFINE_OPERATOR(matmul, OPH_OTHER_OPERATOR, PyNumber_MatrixMultiply, PyNumber_InPlaceMatrixMultiply)
OPH_DEFINE_OPERATOR(divide, OPH_DIVIDE, PyNumber_TrueDivide, PyNumber_InPlaceTrueDivide)
OPH_DEFINE_OPERATOR(floor_divide, OPH_FLOOR_DIVIDE, PyNumber_FloorDivide, PyNumber_InPlaceFloorDivide)
OPH_DEFINE_OPERATOR(modulo, OPH_MODULO, PyNumber_Remainder, PyNumber_InPlaceRemainder)
OPH_DEFINE_OPERATOR(power, OPH_OTHER_OPERATOR, oph_number_power, oph_number_power_in_place)
OPH_DEFINE_OPERATOR(shift_left, OPH_SHIFT_LEFT, PyNumber_Lshift, PyNumber_InPlaceLshift)
OPH_DEFINE_OPERATOR(shift_right, OPH_SHIFT_RIGHT, PyNumber_Rshift, PyNumber_InPlaceRshift)
OPH_DEFINE_OPERATOR(bit_and, OPH_BIT_AND, PyNumber_And, PyNumber_InPlaceAnd)
OPH_DEFINE_OPERATOR(bit_or, OPH_BIT_OR, PyNumber_Or, PyNumber_InPlaceOr)
OPH_DEFINE_OPERATOR(bit_xor, OPH_BIT_XOR, PyNumber_Xor, PyNumber_InPlaceXor)

static PyObject *oph_apply_unary(PyObject *operand, unsigned taken, unaryfunc apply)
{
    PyObject *result = apply(operand);
    oph_drop_taken(taken, 0, operand);
    return result;
}

PyObject *oph_positive(PyObject *operand, unsigned taken) { return oph_apply_unary(operand, taken, PyNumber_Positive); }

PyObject *oph_invert(PyObject *operand, unsigned taken)
{
#if OPH_FAST
    if (oph_is_int(operand)) return oph_subtract(oph_small_int(-1), operand, taken << 1);
#endif
    return oph_apply_unary(operand, taken, PyNumber_Invert);
}

PyObject *oph_negate(PyObject *operand, unsigned taken)
{
    if (oph_is_compact_int(operand)) return oph_int_result(-oph_compact_value(operand), operand, NULL, taken & 1);
    if (oph_is_float(operand)) return oph_float_result(-oph_float_value(operand), operand, NULL, taken & 1);
#if OPH_FAST
    if (oph_is_int(operand)) return oph_operate_on_ints(OPH_SUBTRACT, oph_small_int(0), operand, taken << 1);
#endif
    return oph_apply_unary(operand, taken, PyNumber_Negative);
}

PyObject *oph_extend_text(PyObject *left, PyObject *right)
{
    Py_ssize_t length = PyUnicode_GET_LENGTH(left), more = PyUnicode_GET_LENGTH(right);
    /* Copying into a spare is quicker than resizing. */
    int fits_a_spare = OPH_KEEPS_SPARES && length <= OPH_LONGEST_SPARE_TEXT - more && PyUnicode_IS_COMPACT_ASCII(left);
    if (fits_a_spare || (OPH_THREADED ? !oph_is_unshared(left) : Py_REFCNT(left) != 1) || left == right || !length || !more || more > PY_SSIZE_T_MAX - length ||
        PyUnicode_MAX_CHAR_VALUE(right) > PyUnicode_MAX_CHAR_VALUE(left)) {
        PyObject *joined = oph_join_texts(left, right);
        if (joined) oph_decref(left);
        return joined;
    }
    /* Unlike PyUnicode_Append, this leaves the text as it was if memory runs out. */
    if (PyUnicode_Resize(&left, length + more) < 0) return NULL;
    size_t width = PyUnicode_KIND(left);
    if (width == PyUnicode_KIND(right)) memcpy((char *)PyUnicode_DATA(left) + (size_t)length * width, PyUnicode_DATA(right), (size_t)more * width);
    else PyUnicode_CopyCharacters(left, length, right, 0, more);
    return left;
}

PyObject *oph_add_to_local(oph_frame *f, PyObject *left, PyObject *right, int slot, int is_in_place, int is_reported, unsigned taken)
{
    if (!PyUnicode_CheckExact(left) || !PyUnicode_CheckExact(right) || left != OPH_LOCAL(slot) || !oph_slot_is_counted(OPH_SLOT(slot)) ||
        (is_reported && oph_has_tools(f->ts, f->function->spec->code, OPH_LINES)))
        return is_in_place ? oph_add_in_place(left, right, taken) : oph_add(left, right, taken);
    oph_drop_taken(taken, 0, left);
    PyObject *text = oph_extend_text(left, right);
    if (text) OPH_SLOT(slot) = OPH_EMPTY_SLOT;
    oph_drop_taken(taken, 1, right);
    return text;
}

PyObject *oph_add_over(PyObject *left, PyObject *right, int is_in_place, PyObject **rest)
{
    int is_text = PyUnicode_CheckExact(left) && PyUnicode_CheckExact(right);
    *rest = is_text ? NULL : left;
    return is_text ? oph_extend_text(left, right) : is_in_place ? oph_add_in_place(left, right, 0) : oph_add(left, right, 0);
}

/* `relation` is one of Py_LT to Py_GE. Each has a bit for less, equal, greater and unordered. */
OPH_INLINE int oph_relation_holds(int relation, int less, int equal, int greater)
{
    static const unsigned char outcomes[] = {1, 1 | 2, 2, 1 | 4 | 8, 4, 2 | 4};
    return outcomes[relation] >> (3 - 3 * less - 2 * equal - greater) & 1;
}

OPH_INLINE int oph_compare_compact(PyObject *left, PyObject *right, int relation)
{
    int64_t difference = oph_compact_value(left) - oph_compact_value(right);
    return oph_relation_holds(relation, difference < 0, difference == 0, difference > 0);
}

/* The outcome for operands that need no call, else -1. */
OPH_INLINE int oph_compare_simply(PyObject *left, PyObject *right, int relation)
{
    double a, b;
    if (oph_is_compact_int(left) && oph_is_compact_int(right)) return oph_compare_compact(left, right, relation);
#if OPH_BODIES
    if (PyUnicode_CheckExact(left) && PyUnicode_CheckExact(right) && (relation == Py_EQ || relation == Py_NE))
        return oph_equal_texts(left, right) == (relation == Py_EQ);
#endif
    if (oph_small_number(left, &a) && oph_small_number(right, &b)) return oph_relation_holds(relation, a < b, a == b, a > b);
#if OPH_FAST
    if (oph_is_int(left) && oph_is_int(right)) {
        int64_t order = oph_order_ints(left, right);
        return oph_relation_holds(relation, order < 0, order == 0, order > 0);
    }
#endif
    return -1;
}

#define oph_negates_equality(object) \
    (!(Py_TYPE(object)->tp_flags & Py_TPFLAGS_HEAPTYPE) || oph_special_member(Py_TYPE(object), Py_NE) == oph_special_member(&PyBaseObject_Type, Py_NE))

#if OPH_FAST
enum { OPH_BEFORE, OPH_LEVEL, OPH_AFTER, OPH_UNORDERED };

/* How two numbers, str or tuples of those compare, where an object is level with itself. */
static int oph_plain_order(PyObject *left, PyObject *right, int depth);
#endif

/* The same, with the order of tuples, and their equality and that of dataclasses and of objects that have only their identity. */
OPH_INLINE int oph_compare_plainly(PyObject *left, PyObject *right, int relation)
{
    int outcome = oph_compare_simply(left, right, relation);
#if OPH_BODIES
    if (outcome < 0 && oph_compares_as_int(left) && oph_compares_as_int(right)) return oph_compare_compact(left, right, relation);
    if (outcome < 0 && (relation == Py_EQ || (relation == Py_NE && oph_negates_equality(left) && oph_negates_equality(right))) &&
        (outcome = oph_plain_equal(left, oph_object_word(right))) >= 0)
        outcome = outcome == (relation == Py_EQ);
#endif
#if OPH_FAST
    if (outcome < 0 && relation != Py_EQ && relation != Py_NE && PyTuple_CheckExact(left) && PyTuple_CheckExact(right)) {
        int order = oph_plain_order(left, right, 0);
        if (order != OPH_UNORDERED) return oph_relation_holds(relation, order == OPH_BEFORE, order == OPH_LEVEL, order == OPH_AFTER);
    }
#endif
    return outcome;
}

PyObject *oph_compare(PyObject *left, PyObject *right, int relation, unsigned taken)
{
    int simple = oph_compare_plainly(left, right, relation);
    PyObject *result = simple < 0 ? oph_rich_compare(left, right, relation) : Py_NewRef(simple ? Py_True : Py_False);
    oph_drop_taken(taken, 0, left);
    oph_drop_taken(taken, 1, right);
    return result;
}

static OPH_NOINLINE int oph_test_others(PyObject *left, PyObject *right, int relation, unsigned taken)
{
    int simple = oph_compare_plainly(left, right, relation);
    PyObject *result = simple < 0 ? oph_rich_compare(left, right, relation) : NULL;
    oph_drop_taken(taken, 0, left);
    oph_drop_taken(taken, 1, right);
    return result ? oph_truth(result, 1) : simple;
}

static OPH_NOINLINE int oph_end_test(PyObject *left, PyObject *right, int holds, unsigned taken)
{
    oph_drop_taken(taken, 0, left);
    oph_drop_taken(taken, 1, right);
    return holds;
}

/* The outcome for small ints, and for interned text that is tested for equality; else -1. It calls nothing. */
OPH_INLINE int oph_compare_at_a_glance(PyObject *left, PyObject *right, int relation)
{
    if (oph_is_compact_int(left) && oph_is_compact_int(right)) return oph_compare_compact(left, right, relation);
    if (!OPH_FAST || !PyUnicode_CheckExact(left) || !PyUnicode_CheckExact(right) || (relation != Py_EQ && relation != Py_NE)) return -1;
    if (left == right) return relation == Py_EQ;
    int differs = PyUnicode_GET_LENGTH(left) != PyUnicode_GET_LENGTH(right) || (PyUnicode_CHECK_INTERNED(left) && PyUnicode_CHECK_INTERNED(right));
    return differs ? relation == Py_NE : -1;
}

int oph_test(PyObject *left, PyObject *right, int relation, unsigned taken)
{
    int holds = oph_compare_at_a_glance(left, right, relation);
    return holds < 0 ? oph_test_others(left, right, relation, taken) : taken ? oph_end_test(left, right, holds, taken) : holds;
}

static OPH_NOINLINE int oph_truth_of_other(PyObject *object, unsigned taken)
{
    int truth;
    if (PyList_CheckExact(object) || PyTuple_CheckExact(object)) truth = Py_SIZE(object) != 0;
    else if (PyUnicode_CheckExact(object)) truth = PyUnicode_GET_LENGTH(object) != 0;
    else if (oph_is_int(object)) truth = oph_digit_count(object) != 0;
    else truth = PyObject_IsTrue(object);
    oph_drop_taken(taken, 0, object);
    return truth;
}

int oph_truth(PyObject *object, unsigned taken)
{
    if (!taken && oph_is_int(object)) return oph_digit_count(object) != 0;
    if (object != Py_True && object != Py_False && object != Py_None) return oph_truth_of_other(object, taken);
    /* From 3.12 these are immortal. */
    if (!OPH_PYTHON(12)) oph_drop_taken(taken, 0, object);
    return object == Py_True;
}
