/* Compiled calls nest on the C stack, so entering one checks for room there as well as the recursion limit. */

#if defined(_WIN32)
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#else
#include <pthread.h>
#endif

#ifdef Py_GIL_DISABLED
_Thread_local uintptr_t oph_stack_window;
#else
uintptr_t oph_stack_window;
#endif

/* For each thread, the lowest address of its stack and the lowest that a compiled call may start at. */
static Py_tss_t stack_end_key = Py_tss_NEEDS_INIT, stack_floor_key = Py_tss_NEEDS_INIT;

static int create_stack_keys(void)
{
    if (!PyThread_tss_create(&stack_end_key) && !PyThread_tss_create(&stack_floor_key)) return 0;
    PyErr_NoMemory();
    return -1;
}

/* Returns the size of this thread's stack, or 0 if the system does not tell. */
static size_t measure_stack(uintptr_t *end)
{
    size_t size = 0;
#if defined(_WIN32)
    ULONG_PTR low, high;
    GetCurrentThreadStackLimits(&low, &high);
    *end = low;
    size = high - low;
#elif defined(__APPLE__)
    size = pthread_get_stacksize_np(pthread_self());
    *end = (uintptr_t)pthread_get_stackaddr_np(pthread_self()) - size;
#elif defined(__linux__)
    pthread_attr_t attributes;
    void *low = NULL;
    if (pthread_getattr_np(pthread_self(), &attributes)) return 0;
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    *end = (uintptr_t)low;
#else
    (void)end;
#endif
    return size;
}

/* Leaves a reserve for what the deepest function calls, and for handling the error. */
static uintptr_t stack_floor(uintptr_t here)
{
    enum { LARGEST_RESERVE = 256 * 1024, ASSUMED_SIZE = 512 * 1024 };
    uintptr_t floor = (uintptr_t)PyThread_tss_get(&stack_floor_key), end = 0;
    size_t size;
    if (floor) return floor;
    if (!(size = measure_stack(&end))) end = here - (size = ASSUMED_SIZE);
    floor = end + Py_MIN(size / 4, (size_t)LARGEST_RESERVE);
    PyThread_tss_set(&stack_end_key, (void *)end);
    PyThread_tss_set(&stack_floor_key, (void *)floor);
    return floor;
}

int oph_check_stack(void)
{
    char marker;
    uintptr_t here = (uintptr_t)&marker, floor = stack_floor(here);
    if (here >= floor) {
        oph_stack_window = Py_MAX(here - OPH_STACK_WINDOW / 2, floor);
        return 0;
    }
    /* Below the end lies some other stack, such as a fiber's, of which nothing is known. */
    if (here < (uintptr_t)PyThread_tss_get(&stack_end_key)) return 0;
    PyErr_SetString(PyExc_RecursionError, "maximum recursion depth exceeded");
    return -1;
}

int oph_enter_slowly(PyThreadState *ts)
{
    if (oph_recursion_remaining(ts) < 0 && check_recursion_limit(ts) < 0) return -1;
    if (oph_check_stack() < 0) return -1;
    return oph_interrupted(ts) ? oph_poll_slowly(ts) : 0;
}
