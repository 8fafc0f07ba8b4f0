/* Python's arithmetic on machine numbers. A guard fails wherever Python would raise or need a larger int. */

#if OPH_BODIES

#define oph_low_bits(value) ((uint64_t)(value))
#define oph_small_signed(value) ((int64_t)(value))
#define oph_to_double(value) ((double)(value))
#define oph_negate_float(value) (-(value))
#define oph_absolute_float(value) fabs(value)

OPH_INLINE int oph_add_int(int64_t a, int64_t b, int64_t *result) { return !oph_add_overflows(a, b, result); }

OPH_INLINE int oph_subtract_int(int64_t a, int64_t b, int64_t *result)
{
#if OPH_GNU
    return !__builtin_sub_overflow(a, b, result);
#else
    *result = oph_as_signed((uint64_t)a - (uint64_t)b);
    return ((a ^ b) & (a ^ *result)) >= 0;
#endif
}

OPH_INLINE int oph_multiply_int(int64_t a, int64_t b, int64_t *result)
{
#if OPH_GNU
    return !__builtin_mul_overflow(a, b, result);
#else
    *result = oph_as_signed((uint64_t)a * (uint64_t)b);
    return fabs((double)a * (double)b) < 9.2e18;
#endif
}

/* Operands are nearly always positive, and unsigned division is the cheaper. */
OPH_INLINE int oph_floor_divide_int(int64_t a, int64_t b, int64_t *result)
{
    if (oph_likely(a >= 0 && b > 0)) return *result = (int64_t)((uint64_t)a / (uint64_t)b), 1;
    *result = 0;
    return b != 0 && a != INT64_MIN && (*result = oph_floor_quotient(a, b), 1);
}

OPH_INLINE int oph_modulo_int(int64_t a, int64_t b, int64_t *result)
{
    if (oph_likely(a >= 0 && b > 0)) return *result = (int64_t)((uint64_t)a % (uint64_t)b), 1;
    *result = 0;
    return b != 0 && a != INT64_MIN && (*result = oph_floor_remainder(a, b), 1);
}

#define oph_wrap_product(a, b, c) ((uint64_t)(a) * (uint64_t)(b) + (uint64_t)(c))

/* `(a * b + c) % modulus`, for a positive modulus; -1 for any other. */
OPH_API OPH_PURE int64_t oph_wide_remainder(int64_t a, int64_t b, int64_t c, int64_t modulus);

OPH_INLINE int oph_modulo_product(int64_t a, int64_t b, int64_t c, int64_t modulus, int64_t *result)
{
    if (oph_likely(oph_multiply_int(a, b, result) && oph_add_int(*result, c, result))) return oph_modulo_int(*result, modulus, result);
    return (*result = oph_wide_remainder(a, b, c, modulus)) >= 0;
}

OPH_INLINE int oph_common_divisor(int64_t a, int64_t b, int64_t *result)
{
    uint64_t left = a < 0 ? 0 - (uint64_t)a : (uint64_t)a, right = b < 0 ? 0 - (uint64_t)b : (uint64_t)b;
    while (right) {
        uint64_t remainder = left % right;
        left = right;
        right = remainder;
    }
    return *result = (int64_t)(left & INT64_MAX), left <= INT64_MAX;
}

/* The root of the nearest double is at most one too large, and never too small. */
OPH_INLINE int oph_int_root(int64_t value, int64_t *result)
{
    uint64_t root = value > 0 ? (uint64_t)sqrt((double)value) : 0;
    *result = (int64_t)(root - (root * root > (uint64_t)value));
    return value >= 0;
}

OPH_INLINE int oph_power_int(int64_t base, int64_t exponent, int64_t *result)
{
    if (exponent == 2) return oph_multiply_int(base, base, result);
    for (*result = 1; exponent > 0; exponent >>= 1) {
        if ((exponent & 1) && !oph_multiply_int(*result, base, result)) return 0;
        if (exponent > 1 && !oph_multiply_int(base, base, &base)) return 0;
    }
    return exponent == 0;
}

OPH_INLINE int oph_shift_left_int(int64_t value, int64_t count, int64_t *result)
{
    *result = oph_as_signed((uint64_t)value << (count & 63));
    return (uint64_t)count < 64 && oph_floor_shift(*result, count & 63) == value;
}

OPH_INLINE int oph_shift_right_int(int64_t value, int64_t count, int64_t *result)
{
    *result = oph_floor_shift(value, (uint64_t)count < 63 ? count : 63);
    return count >= 0;
}

OPH_INLINE int oph_absolute_int(int64_t value, int64_t *result)
{
    *result = oph_as_signed(value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
    return value != INT64_MIN;
}

OPH_INLINE int oph_floor_divide_uint(uint64_t a, uint64_t b, uint64_t *result) { return *result = b ? a / b : 0, b != 0; }

OPH_INLINE int oph_modulo_uint(uint64_t a, uint64_t b, uint64_t *result) { return *result = b ? a % b : 0, b != 0; }

OPH_INLINE uint64_t oph_shift_right_uint(uint64_t value, uint64_t count) { return count < 64 ? value >> count : 0; }

OPH_INLINE int oph_wrap_shift_left(uint64_t value, int64_t count, uint64_t *result)
{
    return *result = value << (count & 63), (uint64_t)count < 64;
}

OPH_INLINE int oph_signed(uint64_t value, int64_t *result) { return (*result = oph_as_signed(value)) >= 0; }

OPH_INLINE int oph_unsigned(int64_t value, uint64_t *result) { return *result = (uint64_t)value, value >= 0; }

/* ---- A "real" is a double with a flag that says that it stands for an int. ---- */

OPH_INLINE int oph_real_int(double value, int is_int, int64_t *result) { return *result = is_int ? (int64_t)value : 0, is_int; }

/* Checks a result that was computed in doubles. An int is exact below 2**53, and is never -0. */
OPH_INLINE int oph_settle_real(double value, int is_int, double *result)
{
    if (!is_int) return *result = value, 1;
    *result = value + 0.0;
    return fabs(value) < 9007199254740992.0;
}

/* These return NaN where Python might raise. They are out of line so that the C compiler cannot fold or
   rewrite them, which could round differently from the library that the interpreter calls. */
OPH_API OPH_PURE double oph_checked_power(double base, double exponent);
OPH_API OPH_PURE double oph_checked_int_power(double base, double exponent);
OPH_API OPH_PURE double oph_checked_remainder(double a, double b);
OPH_API OPH_PURE double oph_checked_quotient(double a, double b);

#define oph_is_finite_result(result, value) (fabs(*(result) = (value)) <= 1.7976931348623157e308)

OPH_INLINE int oph_divide_float(double a, double b, double *result)
{
    *result = 0;
    return oph_likely(b != 0) && (*result = a / b, 1);
}

#define oph_floor_divide_float(a, b, result) oph_is_finite_result(result, oph_checked_quotient(a, b))
#define oph_modulo_float(a, b, result) oph_is_finite_result(result, oph_checked_remainder(a, b))

/* Ints are much the quicker to divide. */
#define OPH_REAL_DIVISION(name) \
    OPH_INLINE int oph_##name##_real(double a, double b, int is_int, double *result) \
    { \
        int64_t integer; \
        if (!is_int) return oph_##name##_float(a, b, result); \
        int succeeded = oph_##name##_int((int64_t)a, (int64_t)b, &integer); \
        return *result = (double)integer, succeeded; \
    }
OPH_REAL_DIVISION(floor_divide)
OPH_REAL_DIVISION(modulo)

/* Whether `pow(value, 2)` must be `value * value`. glibc's errs by at most 0.54 of the last place, so the two agree
   unless the exact square is within a sixteenth of a place of halfway between two doubles. */
OPH_INLINE int oph_squares_alike(double value)
{
#ifdef __GLIBC__
    const uint64_t one = (uint64_t)1 << 52, root_of_two = 0x16A09E667F3BCD;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t mantissa = (bits & (one - 1)) | one, dropped = mantissa * mantissa << (mantissa < root_of_two ? 12 : 11);
    return (dropped >> 60) - 7 > 1 && (bits >> 52 & 0x7FF) - 600 < 850;
#else
    return (void)value, 0;
#endif
}

OPH_INLINE int oph_power_float(double a, double b, double *result)
{
    if (b == 2 && oph_squares_alike(a)) return *result = a * a, 1;
    return oph_is_finite_result(result, oph_checked_power(a, b));
}

#define oph_power_real(a, b, is_int, result) \
    ((is_int) ? oph_is_finite_result(result, oph_checked_int_power(a, b)) : oph_power_float(a, b, result))

/* The rounding error that `sum` keeps, by Neumaier's method: that of adding a float from 3.12, and an int too from 3.14. */
OPH_INLINE double oph_sum_error(double error, double sum, double value, int sum_is_int, int value_is_int)
{
    double next = sum + value;
    if (sum_is_int || !(value_is_int ? OPH_PYTHON(14) : OPH_PYTHON(12))) return error;
    return error + (fabs(sum) >= fabs(value) ? (sum - next) + value : (value - next) + sum);
}

/* The same as a guard. `sum` stops keeping the error at an int beyond a C long, which a real can hold only on Windows. */
OPH_INLINE int oph_next_sum_error(double error, double sum, double value, int sum_is_int, int value_is_int, double *result)
{
    *result = oph_sum_error(error, sum, value, sum_is_int, value_is_int);
    return sizeof(long) == 8 || !((sum_is_int && fabs(sum) > INT32_MAX) || (value_is_int && fabs(value) > INT32_MAX));
}

OPH_INLINE double oph_end_sum(double sum, double error) { return error != 0 && isfinite(error) ? sum + error : sum; }

OPH_INLINE int oph_truncate(double value, int64_t *result)
{
    int fits = fabs(value) < 9.2e18;
    *result = fits ? (int64_t)value : 0;
    return fits;
}

OPH_INLINE int oph_floor(double value, int64_t *result) { return oph_truncate(value, result) && (*result -= (double)*result > value, 1); }

OPH_INLINE int oph_ceiling(double value, int64_t *result) { return oph_truncate(value, result) && (*result += (double)*result < value, 1); }

/* A half goes to the even neighbour. */
OPH_INLINE int oph_round(double value, int64_t *result)
{
    if (!oph_truncate(value, result)) return 0;
    double excess = fabs(value - (double)*result);
    if (excess > 0.5 || (excess == 0.5 && (*result & 1))) *result += value < 0 ? -1 : 1;
    return 1;
}

OPH_INLINE int oph_is_nan(double value, int *result) { return *result = isnan(value) != 0, 1; }

OPH_INLINE int oph_is_infinite(double value, int *result) { return *result = isinf(value) != 0, 1; }

OPH_INLINE int oph_is_finite(double value, int *result) { return *result = isfinite(value) != 0, 1; }

/* ---- `math`. A result that is not finite is left to the real function, which may raise. ---- */

/* For a value that is not negative. gcc may call the library even so, in case that sets `errno`, and save every register first. */
OPH_INLINE double oph_square_root(double value)
{
#if OPH_GNU && defined(__x86_64__) && defined(__SSE2__) && !defined(__AVX__)
    __asm__("sqrtsd %0, %0" : "+x"(value));
    return value;
#elif OPH_GNU && defined(__aarch64__)
    __asm__("fsqrt %d0, %d0" : "+w"(value));
    return value;
#else
    return sqrt(value);
#endif
}

OPH_INLINE int oph_math_sqrt(double value, double *result)
{
    *result = 0;
    return oph_likely(value >= 0) && (*result = oph_square_root(value), 1);
}

OPH_INLINE int oph_math_fabs(double value, double *result) { return *result = fabs(value), 1; }

OPH_INLINE int oph_math_copysign(double value, double sign, double *result) { return *result = copysign(value, sign), 1; }

OPH_INLINE int oph_math_radians(double value, double *result) { return *result = value * (Py_MATH_PI / 180.0), 1; }

OPH_INLINE int oph_math_degrees(double value, double *result) { return *result = value * (180.0 / Py_MATH_PI), 1; }

#define OPH_UNARY_MATH(X) X(exp) X(log) X(log2) X(log10) X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) X(sinh) X(cosh) X(tanh)
#define OPH_BINARY_MATH(X) X(atan2) X(pow) X(fmod)

#define OPH_DECLARE_UNARY_MATH(name) \
    OPH_API OPH_PURE double oph_library_##name(double value); \
    OPH_INLINE int oph_math_##name(double value, double *result) { return oph_is_finite_result(result, oph_library_##name(value)); }
#define OPH_DECLARE_BINARY_MATH(name) \
    OPH_API OPH_PURE double oph_library_##name(double a, double b); \
    OPH_INLINE int oph_math_##name(double a, double b, double *result) { return oph_is_finite_result(result, oph_library_##name(a, b)); }
OPH_UNARY_MATH(OPH_DECLARE_UNARY_MATH)
OPH_BINARY_MATH(OPH_DECLARE_BINARY_MATH)

#endif
