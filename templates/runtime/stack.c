/* Compiled calls nest on the C stack, so entering one checks for room there as well as the recursion limit. */

#if defined(_WIN32)
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#else
#include <pthread.h>
#endif
#if defined(__linux__)
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#endif

#ifdef Py_GIL_DISABLED
_Thread_local uintptr_t oph_stack_window;
#else
uintptr_t oph_stack_window;
#endif

/* For each thread, the lowest address of its stack and the lowest that a compiled call may start at. */
static Py_tss_t stack_end_key = Py_tss_NEEDS_INIT, stack_floor_key = Py_tss_NEEDS_INIT;

/* The first part of the main thread's stack, which surely has room below it. Linux measures that stack by
   reading every mapping of the process, which would add to the import of each module. */
static uintptr_t shallow_start, shallow_size;

static void find_shallow_stack(void)
{
#if defined(__linux__)
    enum { SIZE = 1 << 20 };
    struct rlimit limit;
    uintptr_t top = getauxval(AT_EXECFN); /* the kernel puts the program's name at the top */
    if (top < SIZE || getrlimit(RLIMIT_STACK, &limit) || limit.rlim_cur < 4 * SIZE) return;
    shallow_start = top - SIZE;
    shallow_size = SIZE;
#endif
}

static int prepare_stack_checks(void)
{
    find_shallow_stack();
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
static uintptr_t remember_stack(uintptr_t end, size_t size)
{
    enum { LARGEST_RESERVE = 256 * 1024 };
    uintptr_t floor = end + Py_MIN(size / 4, (size_t)LARGEST_RESERVE);
    PyThread_tss_set(&stack_end_key, (void *)end);
    PyThread_tss_set(&stack_floor_key, (void *)floor);
    return floor;
}

static uintptr_t stack_floor(uintptr_t here)
{
    enum { ASSUMED_SIZE = 512 * 1024 };
    uintptr_t floor = (uintptr_t)PyThread_tss_get(&stack_floor_key), end = 0;
    size_t size;
    if (floor) return floor;
    size = measure_stack(&end);
    return size ? remember_stack(end, size) : remember_stack(here - ASSUMED_SIZE, ASSUMED_SIZE);
}

/* Doubles the main thread's stack, for a program that has raised the recursion limit. Linux grows that
   stack on demand, and never shrinks it, so the process's limit is raised only for a moment. */
static int grow_stack(void)
{
#if defined(__linux__) && OPH_CAN_MOVE_STACK
    enum { LARGEST_SIZE = 1 << 30, SLACK = 1 << 20 };
    struct rlimit limit, raised;
    uintptr_t lowest = 0, end = (uintptr_t)PyThread_tss_get(&stack_end_key);
    size_t size;
    int has_grown;
    if (syscall(SYS_gettid) != getpid() || getrlimit(RLIMIT_STACK, &limit) || !(size = measure_stack(&lowest))) return 0;
    size = 2 * (lowest + size - end);
    end -= size / 2;
    raised = limit;
    raised.rlim_cur = size + SLACK;
    if (size > LARGEST_SIZE || setrlimit(RLIMIT_STACK, &raised)) return 0;
    /* The kernel writes to the new end, which fails, rather than crashes, where the stack cannot reach. */
    has_grown = measure_stack(&lowest) && lowest < end && getrlimit(RLIMIT_STACK, (struct rlimit *)end) == 0;
    setrlimit(RLIMIT_STACK, &limit);
    if (!has_grown || announce_stack(end, size) < 0) return 0;
    remember_stack(end, size);
    return 1;
#else
    return 0;
#endif
}

int oph_check_stack(void)
{
    char marker;
    uintptr_t here = (uintptr_t)&marker;
    if (here - shallow_start < shallow_size) {
        oph_stack_window = here - OPH_STACK_WINDOW / 2;
        return 0;
    }
    if (here < stack_floor(here)) {
        /* Below the end lies some other stack, such as a fiber's, of which nothing is known. */
        if (here < (uintptr_t)PyThread_tss_get(&stack_end_key)) return 0;
        if (!grow_stack()) {
            PyErr_SetString(PyExc_RecursionError, "maximum recursion depth exceeded");
            return -1;
        }
    }
    oph_stack_window = Py_MAX(here - OPH_STACK_WINDOW / 2, stack_floor(here));
    return 0;
}

int oph_enter_slowly(PyThreadState *ts)
{
    if (oph_recursion_remaining(ts) < 0 && check_recursion_limit(ts) < 0) return -1;
    if (oph_check_stack() < 0) return -1;
    return oph_interrupted(ts) ? oph_poll_slowly(ts) : 0;
}
