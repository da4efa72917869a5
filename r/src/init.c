/* Registers the functions of crates/cohortde-r, and raises their errors. R does that by a jump,
 * which must start here and not in Rust. */

#include <stdint.h>

#include <R_ext/Rdynload.h>
#include <Rinternals.h>

/* savvy sets the lowest bit of a message, or of the token of a jump that it has held back. */
static SEXP checked(SEXP result) {
    if (!((uintptr_t)result & 1)) return result;
    SEXP cause = (SEXP)((uintptr_t)result - 1);
    if (TYPEOF(cause) == CHARSXP) Rf_errorcall(R_NilValue, "%s", CHAR(cause));
    R_ContinueUnwind(cause);
}

#define WRAP(name, parameters, arguments) \
    SEXP savvy_##name##__ffi parameters;  \
    static SEXP call_##name parameters { return checked(savvy_##name##__ffi arguments); }

WRAP(option_names, (void), ())
WRAP(inspect, (SEXP a), (a))
WRAP(simulate, (SEXP a, SEXP b, SEXP c), (a, b, c))
WRAP(summarize, (SEXP a, SEXP b, SEXP c, SEXP d), (a, b, c, d))
WRAP(denoise, (SEXP a, SEXP b, SEXP c, SEXP d), (a, b, c, d))
WRAP(run, (SEXP a, SEXP b, SEXP c, SEXP d), (a, b, c, d))

#define ENTRY(name, count) {#name, (DL_FUNC)&call_##name, count}

static const R_CallMethodDef entries[] = {
    ENTRY(option_names, 0), ENTRY(inspect, 1), ENTRY(simulate, 3), ENTRY(summarize, 4),
    ENTRY(denoise, 4),      ENTRY(run, 4),     {NULL, NULL, 0},
};

void R_init_cohortde(DllInfo *dll) {
    R_registerRoutines(dll, NULL, entries, NULL, NULL);
    R_useDynamicSymbols(dll, FALSE);
}
