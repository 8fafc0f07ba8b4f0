/* Events for profilers, tracers and debuggers. Only generic bodies report them, through the macros that
   follow this part; a fast body leaves for the generic one where oph_is_watched.

   A module translated with `--trace` defines OPH_TRANSLATED_TRACE. -DOPHID_TRACE=N lowers that level. */

#ifndef OPH_TRANSLATED_TRACE
#define OPH_TRACE 0
#elif defined(OPHID_TRACE) && OPHID_TRACE < OPH_TRANSLATED_TRACE
#define OPH_TRACE OPHID_TRACE
#else
#define OPH_TRACE OPH_TRANSLATED_TRACE
#endif

/* Whether some tool may want an event of exactly this level from the function. */
OPH_INLINE int oph_is_watched(PyThreadState *ts, oph_spec *spec, int level)
{
    return level <= OPH_TRACE && oph_has_tools(ts, spec->code, level);
}

/* In place of a line of OPH_AT: the one that the frame is on, or for a branch the function's end. */
#define OPH_NO_LINE (-1)
