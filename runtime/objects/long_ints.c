/* Arithmetic on ints of a few hundred bits, whose cost in the interpreter is mostly allocation and bookkeeping. A result is worked out
   on the stack, and then copied into a spare of its size. */

enum { OPH_ADD, OPH_SUBTRACT, OPH_MULTIPLY, OPH_DIVIDE, OPH_FLOOR_DIVIDE, OPH_MODULO, OPH_SHIFT_LEFT,
       OPH_SHIFT_RIGHT, OPH_BIT_AND, OPH_BIT_OR, OPH_BIT_XOR, OPH_OTHER_OPERATOR };

#if OPH_FAST
/* An operand may have this many digits. A column of their products still fits 64 bits. */
#define OPH_MOST_DIGITS 15

typedef struct {
    const digit *digits;
    Py_ssize_t count;
    int is_negative;
} oph_long_int;

OPH_INLINE oph_long_int oph_long_int_of(PyObject *number) { return (oph_long_int){oph_digits(number), oph_digit_count(number), oph_sign(number) < 0}; }

/* Negative, zero or positive as the first is less, equal or greater, but for their signs. */
OPH_INLINE int64_t oph_order_magnitudes(oph_long_int a, oph_long_int b)
{
    Py_ssize_t at = a.count;
    if (at != b.count) return at - b.count;
    while (at > 0 && a.digits[at - 1] == b.digits[at - 1]) at--;
    return at ? (int64_t)a.digits[at - 1] - b.digits[at - 1] : 0;
}

/* The same with their signs, for ints of any size. */
static int64_t oph_order_ints(PyObject *left, PyObject *right)
{
    int64_t sign = oph_sign(left);
    return sign != oph_sign(right) ? sign - oph_sign(right) : sign * oph_order_magnitudes(oph_long_int_of(left), oph_long_int_of(right));
}

static int64_t oph_bit_length(PyObject *number)
{
    Py_ssize_t count = oph_digit_count(number);
    if (!count) return 0;
    /* The exponent of the top digit, as a double. */
    return (count - 1) * PyLong_SHIFT + (int64_t)(oph_bits_of_double(oph_digits(number)[count - 1]) >> 52) - 1022;
}

/* Each of the following fills `result`, and returns the number of its digits, or -1 if it leaves the work to the interpreter. */

OPH_INLINE Py_ssize_t oph_add_digits(oph_long_int a, oph_long_int b, digit *result, int *is_negative)
{
    int subtracts = a.is_negative != b.is_negative;
    if (subtracts ? oph_order_magnitudes(a, b) < 0 : a.count < b.count) {
        oph_long_int lesser = a;
        a = b, b = lesser;
    }
    int64_t carry = 0, factor = subtracts ? -1 : 1;
    Py_ssize_t i = 0;
    for (; i < b.count; i++, carry = oph_floor_shift(carry, PyLong_SHIFT)) result[i] = (digit)(carry += a.digits[i] + factor * b.digits[i]) & PyLong_MASK;
    for (; i < a.count; i++, carry = oph_floor_shift(carry, PyLong_SHIFT)) result[i] = (digit)(carry += a.digits[i]) & PyLong_MASK;
    result[i] = (digit)carry;
    return *is_negative = a.is_negative, i + 1;
}

OPH_INLINE Py_ssize_t oph_multiply_digits(oph_long_int a, oph_long_int b, digit *result)
{
    uint64_t sum = 0;
    for (Py_ssize_t column = 0; column < a.count + b.count; column++, sum >>= PyLong_SHIFT) {
        Py_ssize_t first = Py_MAX(0, column - b.count + 1), last = Py_MIN(column, a.count - 1);
        for (Py_ssize_t i = first; i <= last; i++) sum += (uint64_t)a.digits[i] * b.digits[column - i];
        result[column] = (digit)sum & PyLong_MASK;
    }
    return a.count + b.count;
}

OPH_INLINE Py_ssize_t oph_shift_digits_left(oph_long_int a, uint32_t bits, digit *result)
{
    Py_ssize_t whole = bits / PyLong_SHIFT;
    uint64_t carry = 0;
    if (whole >= OPH_MOST_DIGITS) return -1;
    memset(result, 0, (OPH_MOST_DIGITS + 1) * sizeof *result);
    for (Py_ssize_t i = 0; i < a.count; i++, carry >>= PyLong_SHIFT)
        result[whole + i] = (digit)(carry |= (uint64_t)a.digits[i] << bits % PyLong_SHIFT) & PyLong_MASK;
    result[whole + a.count] = (digit)carry;
    return whole + a.count + 1;
}

/* A negative int is rounded down, so its magnitude grows by one if any bit was lost. */
OPH_INLINE Py_ssize_t oph_shift_digits_right(oph_long_int a, uint32_t bits, digit *result)
{
    Py_ssize_t whole = bits / PyLong_SHIFT, count = a.count - whole;
    unsigned rest = bits % PyLong_SHIFT;
    if (count <= 0) return result[0] = (digit)a.is_negative, 1;
    uint64_t window = a.digits[whole] >> rest;
    if (a.is_negative) {
        digit lost = a.digits[whole] & ((1u << rest) - 1);
        for (Py_ssize_t i = 0; i < whole; i++) lost |= a.digits[i];
        window += lost != 0;
    }
    for (Py_ssize_t i = 1; i < count; i++, window >>= PyLong_SHIFT)
        result[i - 1] = (digit)(window += (uint64_t)a.digits[whole + i] << (PyLong_SHIFT - rest)) & PyLong_MASK;
    result[count - 1] = (digit)window & PyLong_MASK;
    result[count] = (digit)(window >> PyLong_SHIFT);
    return count + 1;
}

/* `&`, where at most one operand is negative. That is masked with the complement of its magnitude less one. */
OPH_INLINE Py_ssize_t oph_mask_digits(oph_long_int a, oph_long_int b, digit *result)
{
    if (a.is_negative || (!b.is_negative && a.count > b.count)) {
        oph_long_int other = a;
        a = b, b = other;
    }
    if (a.is_negative) return -1;
    digit borrow = 1;
    for (Py_ssize_t i = 0; i < a.count; i++) {
        digit mask = i < b.count ? b.digits[i] : 0;
        if (b.is_negative) mask -= borrow, borrow = mask >> 31, mask = ~mask;
        result[i] = a.digits[i] & mask;
    }
    return a.count;
}

/* `|` or `^`. */
OPH_INLINE Py_ssize_t oph_merge_digits(oph_long_int a, oph_long_int b, int is_exclusive, digit *result)
{
    Py_ssize_t count = Py_MAX(a.count, b.count);
    if (a.is_negative || b.is_negative) return -1;
    for (Py_ssize_t i = 0; i < count; i++) {
        digit left = i < a.count ? a.digits[i] : 0, right = i < b.count ? b.digits[i] : 0;
        result[i] = is_exclusive ? left ^ right : left | right;
    }
    return count;
}

/* `//` or `%`, by one digit. */
OPH_INLINE Py_ssize_t oph_divide_digits(oph_long_int a, oph_long_int b, int wants_remainder, digit *result)
{
    uint64_t remainder = 0;
    if (b.count != 1 || b.is_negative) return -1;
    for (Py_ssize_t i = a.count; i-- > 0; remainder %= b.digits[0]) result[i] = (digit)((remainder = remainder << PyLong_SHIFT | a.digits[i]) / b.digits[0]);
    if (wants_remainder) return result[0] = (digit)(a.is_negative && remainder ? b.digits[0] - remainder : remainder), 1;
    Py_ssize_t at = 0;
    result[a.count] = 0;
    /* It is rounded down. */
    while (a.is_negative && remainder && !(result[at] = (result[at] + 1) & PyLong_MASK)) at++;
    return a.count + 1;
}

/* For two exact ints. Returns 0, with nothing done, if it leaves them to the interpreter. */
OPH_INLINE int oph_compute_long_ints(int operation, PyObject *left, PyObject *right, unsigned taken, PyObject **outcome)
{
    digit result[2 * OPH_MOST_DIGITS + 2];
    oph_long_int a = oph_long_int_of(left), b = oph_long_int_of(right);
    Py_ssize_t count = -1;
    int is_negative = 0, is_shift_count = b.count == 1 && !b.is_negative;
    if (a.count > (operation == OPH_SHIFT_RIGHT ? 2 : 1) * OPH_MOST_DIGITS || b.count > OPH_MOST_DIGITS) return 0;
    switch (operation) {
    case OPH_SUBTRACT: b.is_negative ^= 1, count = oph_add_digits(a, b, result, &is_negative); break;
    case OPH_ADD: count = oph_add_digits(a, b, result, &is_negative); break;
    case OPH_MULTIPLY: count = oph_multiply_digits(a, b, result), is_negative = a.is_negative != b.is_negative; break;
    case OPH_FLOOR_DIVIDE: count = oph_divide_digits(a, b, 0, result), is_negative = a.is_negative; break;
    case OPH_MODULO: count = oph_divide_digits(a, b, 1, result); break;
    case OPH_SHIFT_LEFT: count = is_shift_count ? oph_shift_digits_left(a, b.digits[0], result) : -1, is_negative = a.is_negative; break;
    case OPH_SHIFT_RIGHT: count = is_shift_count ? oph_shift_digits_right(a, b.digits[0], result) : -1, is_negative = a.is_negative; break;
    case OPH_BIT_AND: count = oph_mask_digits(a, b, result); break;
    case OPH_BIT_OR: case OPH_BIT_XOR: count = oph_merge_digits(a, b, operation == OPH_BIT_XOR, result); break;
    }
    if (count < 0) return 0;
    oph_drop_taken(taken, 0, left);
    oph_drop_taken(taken, 1, right);
    return *outcome = oph_int_of_digits(result, count, is_negative), 1;
}
#else
#define oph_compute_long_ints(operation, left, right, taken, outcome) 0
#endif
