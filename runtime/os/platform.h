/* Python.h, and compiler extensions behind plain fallbacks. */

#define PY_SSIZE_T_CLEAN
/* Older headers set this only for Microsoft's compiler. */
#if defined(__MINGW64__) && !defined(MS_WIN64)
#define MS_WIN64
#endif
#include <Python.h>
#include <frameobject.h>
#include <structmember.h>

#include <float.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if PY_VERSION_HEX < 0x030B0000 || PY_VERSION_HEX >= 0x03100000
#error "this release of ophid supports CPython 3.11 to 3.15"
#endif

#define OPH_PYTHON(minor) (PY_MINOR_VERSION >= (minor))

#if defined(__FAST_MATH__) || defined(_M_FP_FAST) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__) || \
    defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || defined(__NO_SIGNED_ZEROS__)
#error "compile without -ffast-math, -Ofast and their parts: they would change Python's arithmetic"
#endif

/* `a * b + c` must round twice, as it does in the interpreter. */
#if defined(__clang__)
#pragma STDC FP_CONTRACT OFF
#elif defined(_MSC_VER)
#pragma fp_contract(off)
#elif defined(__GNUC__) && defined(__FP_FAST_FMA)
#pragma GCC optimize("fp-contract=off")
#endif

#if defined(__GNUC__) && !defined(__TINYC__)
#define OPH_GNU 1
#define OPH_INLINE static inline __attribute__((always_inline, unused))
#define OPH_NOINLINE __attribute__((noinline))
#define OPH_COLD __attribute__((cold, noinline))
/* Without the GIL, a lookup has effects that must not be dropped, and results that must not be shared. */
#ifdef Py_GIL_DISABLED
#define OPH_PURE
#else
#define OPH_PURE __attribute__((pure))
#endif
/* Stops a short loop from becoming a call to memset or memcpy, which would be slower. */
#define OPH_KEEP_LOOP() __asm__ volatile("" ::: "memory")
#define OPH_HOT __attribute__((hot, noinline))
#define oph_likely(test) __builtin_expect(!!(test), 1)
#define oph_unlikely(test) __builtin_expect(!!(test), 0)
#define oph_unreachable() __builtin_unreachable()
#else
#define OPH_GNU 0
#ifdef _MSC_VER
#define OPH_INLINE static __forceinline
#define OPH_NOINLINE __declspec(noinline)
#else
#define OPH_INLINE static inline
#define OPH_NOINLINE
#endif
#define OPH_COLD OPH_NOINLINE
#define OPH_KEEP_LOOP() (void)0
#define OPH_HOT
#define OPH_PURE
#define oph_likely(test) (test)
#define oph_unlikely(test) (test)
#define oph_unreachable() abort()
#endif

/* Starts each statement under `--line-directives`. A debugger can stop only on a line that has an instruction of its own,
   and a statement of a fast body may be nothing but inlined functions. */
#if OPH_GNU
#define OPH_PLACE_TO_STOP() __asm__ volatile("nop")
#else
#define OPH_PLACE_TO_STOP() (void)0
#endif

/* A DLL exports only what it is told to. */
#if OPH_GNU && !defined(_WIN32)
#define OPH_API extern __attribute__((visibility("hidden")))
#else
#define OPH_API extern
#endif

#ifdef _MSC_VER
#define OPH_THREAD_LOCAL __declspec(thread)
#else
#define OPH_THREAD_LOCAL _Thread_local
#endif

/* Declares an array on the stack whose length is not constant, which Microsoft's compiler has no syntax for.
   It may last until the function returns, so never use this in a loop. `name` may be a pointer. */
#if OPH_GNU
#define OPH_STACK_ARRAY(type, name, length) type *const name = __builtin_alloca(sizeof(type) * (size_t)(length))
#elif defined(_MSC_VER)
#include <malloc.h>
#define OPH_STACK_ARRAY(type, name, length) type *const name = _alloca(sizeof(type) * (size_t)(length))
#else
#define OPH_STACK_ARRAY(type, name, length) type name[length]
#endif

/* Has the linker keep a function with others of its kind, so that the code which runs often lies close together. */
#if OPH_GNU && defined(__ELF__)
#define OPH_AMONG(kind) __attribute__((section(".text." kind)))
#else
#define OPH_AMONG(kind)
#endif

/* Marks a body that runs once, for which optimising costs far more time than it saves. */
#if defined(__clang__)
#define OPH_ONCE __attribute__((optnone, noinline)) OPH_AMONG("startup.once")
#elif OPH_GNU
#define OPH_ONCE __attribute__((optimize("O0"))) OPH_AMONG("startup.once")
#else
#define OPH_ONCE
#endif

/* Marks a fast body that is not OPH_LIGHT. From 12, gcc's -O2 would pack pairs of its numbers into vectors, which costs more than it saves. */
#if OPH_GNU && !defined(__clang__) && defined(__OPTIMIZE__) && __GNUC__ >= 12
#define OPH_THOROUGH __attribute__((optimize("no-tree-slp-vectorize")))
#else
#define OPH_THOROUGH
#endif

/* Marks a body that mostly calls the runtime, which gcc's -O1 compiles as well as -O2 in half the time.
   With the feedback of `ophid train`, it does not. */
#if OPH_GNU && !defined(__clang__) && defined(__OPTIMIZE__) && !defined(OPH_HAS_FEEDBACK)
#define OPH_LIGHT __attribute__((optimize("O1", "fp-contract=off")))
#else
#define OPH_LIGHT OPH_THOROUGH
#endif

/* Whether caches and borrowed references may rely on the GIL, and on 64-bit words. */
#if defined(Py_GIL_DISABLED) || SIZEOF_VOID_P != 8 || PyLong_SHIFT != 30
#define OPH_FAST 0
#else
#define OPH_FAST 1
#endif

/* Whether runtime/free_threaded stands in for the GIL. It relies on the locks and counts of one Python, and on the order in
   which one processor makes its reads and writes. */
#if defined(Py_GIL_DISABLED) && PY_MINOR_VERSION == 14 && !defined(Py_REF_DEBUG) && PyLong_SHIFT == 30 && SIZEOF_VOID_P == 8 && \
    defined(__x86_64__) && defined(__linux__) && (__GNUC__ >= 11 || __clang_major__ >= 14)
#define OPH_THREADED 1
#define OPH_PER_THREAD OPH_THREAD_LOCAL
#else
#define OPH_THREADED 0
#define OPH_PER_THREAD
#endif

/* Whether there are fast bodies. What is under this condition must be safe without the GIL. */
#define OPH_BODIES (OPH_FAST || OPH_THREADED)

/* These mark a generic body that runs only when the guards of its fast body fail. It is kept apart, and the second is compiled quickly. */
#if OPH_FAST && !defined(OPH_HAS_FEEDBACK)
#define OPH_SELDOM OPH_LIGHT OPH_AMONG("unlikely.fallback")
#else
#define OPH_SELDOM OPH_LIGHT
#endif
#if OPH_FAST && OPH_GNU && !defined(__clang__) && defined(__OPTIMIZE__)
#define OPH_FALLBACK __attribute__((cold, optimize("O0"))) OPH_AMONG("unlikely.fallback")
#else
#define OPH_FALLBACK OPH_SELDOM
#endif
