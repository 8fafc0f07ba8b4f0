/* Operators on any objects. Each tries small ints and floats first. */

#define OPH_DECLARE_OPERATOR(name) \
    OPH_API PyObject *oph_##name(PyObject *left, PyObject *right, unsigned taken); \
    OPH_API PyObject *oph_##name##_in_place(PyObject *left, PyObject *right, unsigned taken);
OPH_DECLARE_OPERATOR(add)
OPH_DECLARE_OPERATOR(subtract)
OPH_DECLARE_OPERATOR(multiply)
OPH_DECLARE_OPERATOR(matmul)
OPH_DECLARE_OPERATOR(divide)
OPH_DECLARE_OPERATOR(floor_divide)
OPH_DECLARE_OPERATOR(modulo)
OPH_DECLARE_OPERATOR(power)
OPH_DECLARE_OPERATOR(shift_left)
OPH_DECLARE_OPERATOR(shift_right)
OPH_DECLARE_OPERATOR(bit_and)
OPH_DECLARE_OPERATOR(bit_or)
OPH_DECLARE_OPERATOR(bit_xor)

OPH_API PyObject *oph_positive(PyObject *operand, unsigned taken);
OPH_API PyObject *oph_negate(PyObject *operand, unsigned taken);
OPH_API PyObject *oph_invert(PyObject *operand, unsigned taken);

/* `local += right` or `local + right`, which extends a str in place when the local has the only reference. The result
   is for the local, which may be left empty meanwhile. */
OPH_API PyObject *oph_add_to_local(oph_frame *f, int slot, PyObject *right, int is_in_place, unsigned taken);

OPH_API PyObject *oph_compare(PyObject *left, PyObject *right, int relation, unsigned taken);
OPH_API int oph_test(PyObject *left, PyObject *right, int relation, unsigned taken);
OPH_API int oph_truth(PyObject *object, unsigned taken);
