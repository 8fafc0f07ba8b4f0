/* The code object of a compiled function. It has the true names, flags and lines, but its instructions
   are a placeholder that raises AssertionError:

       COPY_FREE_VARS, MAKE_CELL...    by which `f_locals` knows cells from values
       RESUME 0, and the raise
       NOP...                          one for each line of OPH_AT
       RETURN_VALUE                    with no line
       YIELD_VALUE, RESUME 1...        for each line again, if it is traced and can suspend */

#include <opcode.h>

#if OPH_PYTHON(12)
#define new_code_object PyUnstable_Code_NewWithPosOnlyArgs
#else
#define new_code_object PyCode_NewWithPosOnlyArgs
#endif

#define code_instructions(code) ((oph_instruction *)(code)->co_code_adaptive)

enum { NO_LINE = -1, RESUME_CACHE_SIZE = OPH_PYTHON(15), SUSPENSION_SIZE = 2 + RESUME_CACHE_SIZE };

typedef struct {
    unsigned char *instructions, *locations;
    Py_ssize_t instructions_size, locations_size;
    int line;
} code_writer;

/* Writes one code unit and its entry in the table of locations; see InternalDocs/code_objects.md in CPython. */
static void write_code_unit(code_writer *writer, int opcode, int argument, int line)
{
    enum { ENTRY = 0x80, LINE_ONLY = 13 << 3, NOWHERE = 15 << 3, MORE = 64 };
    int delta = line - writer->line;
    unsigned rest = delta < 0 ? (unsigned)-delta << 1 | 1 : (unsigned)delta << 1;
    writer->instructions[writer->instructions_size++] = (unsigned char)opcode;
    writer->instructions[writer->instructions_size++] = (unsigned char)argument;
    writer->locations[writer->locations_size++] = ENTRY | (line == NO_LINE ? NOWHERE : LINE_ONLY);
    if (line == NO_LINE) return;
    for (; rest >= MORE; rest /= MORE) writer->locations[writer->locations_size++] = (unsigned char)(MORE | rest % MORE);
    writer->locations[writer->locations_size++] = (unsigned char)rest;
    writer->line = line;
}

static void write_instruction(code_writer *writer, int opcode, int argument, int line)
{
    for (int shift = 24; shift > 0; shift -= 8) {
        if (argument >> shift) write_code_unit(writer, EXTENDED_ARG, argument >> shift & 0xFF, line);
    }
    write_code_unit(writer, opcode, argument & 0xFF, line);
    if (opcode == RESUME && RESUME_CACHE_SIZE) write_code_unit(writer, CACHE, 0, line);
}

/* Writes a NOP or a suspension for each line of OPH_AT. */
static void write_lines(code_writer *writer, const oph_spec *spec, int opcode)
{
    oph_spec *const *child = spec->children;
    for (int i = -1, line = spec->first_line; i < spec->entry_count; i++) {
        if (i >= 0 && oph_is_child_entry(spec->lines[i])) {
            line = (*child++)->last_line;
            continue;
        }
        if (i >= 0) line += spec->lines[i];
        write_instruction(writer, opcode, opcode == YIELD_VALUE && PY_MINOR_VERSION == 12, line);
        if (opcode == YIELD_VALUE) write_instruction(writer, RESUME, 1, line);
    }
}

/* Returns the index of the first NOP. `tags` has the tag of each named local. */
static Py_ssize_t write_placeholder(code_writer *writer, const oph_spec *spec, const char *tags)
{
    int line = spec->first_line;
    Py_ssize_t first_nop;
    if (spec->free_count) write_instruction(writer, COPY_FREE_VARS, spec->free_count, NO_LINE);
    for (int i = 0; i < spec->named_count; i++) {
        if (tags[i] == 'l') write_instruction(writer, MAKE_CELL, i, NO_LINE);
    }
    write_instruction(writer, RESUME, 0, spec->kind == OPH_MODULE ? 0 : line);
#if OPH_PYTHON(14)
    write_instruction(writer, LOAD_COMMON_CONSTANT, 0, line);
#else
    write_instruction(writer, LOAD_ASSERTION_ERROR, 0, line);
#endif
    write_instruction(writer, RAISE_VARARGS, 1, line);
    first_nop = writer->instructions_size / 2;
    write_lines(writer, spec, NOP);
    write_instruction(writer, RETURN_VALUE, 0, NO_LINE);
    if (spec->trace && spec->kind > OPH_PLAIN) write_lines(writer, spec, YIELD_VALUE);
    return first_nop;
}

/* Tools tell a resume from a start, and a yield from a return, by the instruction that the frame stands at. */
#define start_instruction(spec) (code_instructions((spec)->code) + (spec)->code->_co_firsttraceable)
#define resume_instruction(spec, line) ((spec)->statics->lines + (spec)->line_count + 2 + (line) * SUSPENSION_SIZE)
#define suspended_instruction(spec, line) (resume_instruction(spec, line) - !OPH_PYTHON(13))

/* The line of OPH_AT that a NOP or a suspension stands for. */
static int line_of_instruction(const oph_spec *spec, const oph_instruction *instruction)
{
    int index = (int)(instruction - spec->statics->lines);
    return index < spec->line_count ? index : (index - spec->line_count - 1) / SUSPENSION_SIZE;
}

static int code_flags_of(const oph_spec *spec, PyObject *doc)
{
    enum { HAS_DOCSTRING = 0x4000000, METHOD = 0x8000000 }; /* from 3.14 */
    int flags = spec->code_flags | (spec->star ? CO_VARARGS : 0) | (spec->double_star ? CO_VARKEYWORDS : 0);
    if (spec->kind >= OPH_PLAIN) flags |= CO_OPTIMIZED | CO_NEWLOCALS | (doc != Py_None ? HAS_DOCSTRING : 0);
    if (spec->kind == OPH_GENERATOR) flags |= CO_GENERATOR;
    if (spec->kind == OPH_COROUTINE) flags |= CO_COROUTINE;
    if (spec->kind == OPH_ASYNC_GENERATOR) flags |= CO_ASYNC_GENERATOR;
    return OPH_PYTHON(14) ? flags : flags & ~(HAS_DOCSTRING | METHOD);
}

/* The names with the given tag. Parameters count as plain locals, even if they are cells too. */
static PyObject *locals_tagged(const oph_spec *spec, PyObject *names, const char *tags, char tag)
{
    PyObject *list = PyList_New(0), *tuple;
    for (int i = 0; list && i < spec->named_count; i++) {
        int wanted = tags[i] == tag || (tag == 'v' && i < oph_parameter_count(spec));
        if (wanted && PyList_Append(list, PyTuple_GET_ITEM(names, i)) < 0) Py_CLEAR(list);
    }
    tuple = list ? PyList_AsTuple(list) : NULL;
    Py_XDECREF(list);
    return tuple;
}

/* The last constant is the address of the spec, by which a copy of the code is recognised. */
static PyCodeObject *new_placeholder(const oph_spec *spec, PyObject *name, PyObject *qualname, PyObject *doc,
                                     PyObject *names, const char *tags, Py_ssize_t *first_nop)
{
    enum { LONGEST_LOCATION = 7 };
    size_t most_units = 16 + 4 * (size_t)spec->named_count + (1 + SUSPENSION_SIZE) * (size_t)spec->line_count;
    code_writer writer = {NULL, NULL, 0, 0, spec->first_line};
    PyObject *parts, **part;
    PyCodeObject *code;
    if (!(writer.instructions = PyMem_Malloc(most_units * (2 + LONGEST_LOCATION)))) {
        return (PyCodeObject *)PyErr_NoMemory();
    }
    writer.locations = writer.instructions + most_units * 2;
    *first_nop = write_placeholder(&writer, spec, tags);
    parts = Py_BuildValue("y#(ON)()NNNy#y", writer.instructions, writer.instructions_size, doc,
                          PyLong_FromVoidPtr((void *)spec), locals_tagged(spec, names, tags, 'v'),
                          locals_tagged(spec, names, tags, 'r'), locals_tagged(spec, names, tags, 'l'),
                          writer.locations, writer.locations_size, "");
    PyMem_Free(writer.instructions);
    if (!parts) return NULL;
    part = PySequence_Fast_ITEMS(parts);
    code = new_code_object(spec->positional, spec->positional_only, spec->keyword_only, (int)PyTuple_GET_SIZE(part[3]), 1,
                           code_flags_of(spec, doc), part[0], part[1], part[2], part[3], part[4], part[5],
                           *spec->file_name, name, qualname, spec->first_line, part[6], part[7]);
    Py_DECREF(parts);
    return code;
}

static int is_placeholder(PyCodeObject *code)
{
    PyObject *bytes = PyCode_GetCode(code), *constants = code->co_consts;
    const unsigned char *after_resume;
    int raises_at_once = 0;
    if (!bytes) PyErr_Clear();
    else if (PyBytes_GET_SIZE(bytes) >= 2 * (code->_co_firsttraceable + RESUME_CACHE_SIZE + 4)) {
        after_resume = (unsigned char *)PyBytes_AS_STRING(bytes) + 2 * (code->_co_firsttraceable + RESUME_CACHE_SIZE + 1);
        raises_at_once = after_resume[2] == RAISE_VARARGS && after_resume[4] == NOP;
    }
    Py_XDECREF(bytes);
    return raises_at_once && PyTuple_GET_SIZE(constants) >= 2 && PyLong_CheckExact(PyTuple_GET_ITEM(constants, 1));
}

/* Whether `code` is the spec's code object, or was made from it by `replace`. */
static int is_placeholder_of(PyCodeObject *code, const oph_spec *spec)
{
    PyObject *constants = code->co_consts, *own = spec->code->co_consts;
    if (!is_placeholder(code)) return 0;
    return code->co_nlocalsplus == spec->code->co_nlocalsplus && Py_SIZE(code) >= Py_SIZE(spec->code) &&
           PyObject_RichCompareBool(PyTuple_GET_ITEM(constants, 1), PyTuple_GET_ITEM(own, 1), Py_EQ) == 1;
}

/* Whether an interpreted frame is asking for the iterator of a `yield from`. */
static int is_starting_yield_from(oph_interpreter_frame *frame)
{
    const unsigned char *instruction = (const unsigned char *)oph_frame_instruction(frame);
#ifdef GET_YIELD_FROM_ITER
    return instruction[0] == GET_YIELD_FROM_ITER;
#else
    return instruction[0] == GET_ITER && instruction[1] != 0;
#endif
}
