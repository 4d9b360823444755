#include "src/base/error.h"

#include <stdio.h>
#include <string.h>

void wf_error_vset(wf_error *err, wf_status status, const char *format, va_list args)
{
    wf_error fresh = {.status = status}; /* The arguments may point into the old message. */
    vsnprintf(fresh.message, sizeof fresh.message, format, args);
    *err = fresh;
}

void wf_error_set(wf_error *err, wf_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    wf_error_vset(err, status, format, args);
    va_end(args);
}

void wf_error_prefix(wf_error *err, const char *format, ...)
{
    const wf_error cause = *err;
    va_list args;
    va_start(args, format);
    wf_error_vset(err, cause.status, format, args);
    va_end(args);
    wf_error_append(err, ": %s", cause.message);
}

void wf_error_append(wf_error *err, const char *format, ...)
{
    const size_t used = strlen(err->message);
    va_list args;
    va_start(args, format);
    vsnprintf(err->message + used, sizeof err->message - used, format, args);
    va_end(args);
}
