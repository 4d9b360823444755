/* Errors: say what was found, what was expected and what to do. Callers add where. */
#ifndef WF_BASE_ERROR_H
#define WF_BASE_ERROR_H

#include <stdarg.h>
#include <stdbool.h>

#define WF_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define WF_COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

typedef enum {
    WF_OK,
    WF_FAILED,      /* the work could not be done */
    WF_BAD_USAGE,   /* a command was called wrongly */
    WF_INTERRUPTED, /* the user asked to stop */
} wf_status;

/* Start from {0}. The message is inline, so an error owns nothing and survives a longjmp. */
typedef struct {
    wf_status status;
    char message[1024];
} wf_error;

void wf_error_set(wf_error *err, wf_status status, const char *format, ...) WF_PRINTF(3, 4);
void wf_error_vset(wf_error *err, wf_status status, const char *format, va_list args)
    WF_PRINTF(3, 0);
/* Puts "<formatted>: " before the message. */
void wf_error_prefix(wf_error *err, const char *format, ...) WF_PRINTF(2, 3);
/* Adds the formatted text to the end of the message. */
void wf_error_append(wf_error *err, const char *format, ...) WF_PRINTF(2, 3);

static inline bool wf_false(void)
{
    return false;
}

/* Both set the error and yield false, in a way that static analysis can follow. */
#define wf_fail_as(err, status, ...) (wf_error_set(err, status, __VA_ARGS__), wf_false())
#define wf_fail(err, ...) wf_fail_as(err, WF_FAILED, __VA_ARGS__)

#endif
