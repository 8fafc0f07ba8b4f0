/* Finding the class of deques, and changing their chains of blocks. */

#if OPH_BODIES

PyTypeObject *oph_deque_class;

int oph_learn_deque_class(PyTypeObject *type)
{
    if (!(type->tp_flags & Py_TPFLAGS_IMMUTABLETYPE) || type->tp_basicsize != sizeof(oph_deque) ||
        type->tp_weaklistoffset != offsetof(oph_deque, weak_references) || strcmp(type->tp_name, "collections.deque") != 0)
        return 0;
    if (!oph_deque_class) oph_deque_class = (PyTypeObject *)Py_NewRef(type);
    return type == oph_deque_class;
}

int oph_add_spare_block(oph_deque *deque)
{
    if (!deque->spare_count && (deque->spares[0] = PyMem_Malloc(sizeof(oph_deque_block)))) deque->spare_count = 1;
    return deque->spare_count != 0;
}

#define oph_next_block(block, end) (*((end) == OPH_RIGHT_END ? &(block)->right : &(block)->left))

void oph_enter_spare_block(oph_deque *deque, _Bool end)
{
    oph_deque_block *block = deque->spares[--deque->spare_count];
    oph_next_block(block, end) = NULL;
    oph_next_block(block, !end) = deque->blocks[end];
    oph_next_block(deque->blocks[end], end) = block;
    deque->blocks[end] = block;
    deque->indices[end] = oph_outermost_index(!end);
}

void oph_leave_block(oph_deque *deque, _Bool end)
{
    oph_deque_block *block = deque->blocks[end];
    /* The only block stays, and is filled again from its middle. */
    if (!oph_size(deque)) {
        deque->indices[OPH_RIGHT_END] = (deque->indices[OPH_LEFT_END] = OPH_DEQUE_BLOCK_ITEMS / 2) - 1;
        return;
    }
    deque->blocks[end] = oph_next_block(block, !end);
    deque->indices[end] = oph_outermost_index(end);
    oph_next_block(deque->blocks[end], end) = NULL;
    if (deque->spare_count < OPH_MOST_SPARE_BLOCKS) deque->spares[deque->spare_count++] = block;
    else PyMem_Free(block);
}

#endif
