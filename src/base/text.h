/* Building text, and reading and writing numbers as text. */
#ifndef WF_BASE_TEXT_H
#define WF_BASE_TEXT_H

#include <stddef.h>
#include <stdint.h>

#include "src/base/error.h"

/* A growing string. Start from {0}. Running out of memory is remembered until wf_text_take. */
typedef struct {
    char *bytes;
    int64_t length;
    int64_t capacity;
    bool failed;
} wf_text;

void wf_text_add(wf_text *text, const char *format, ...) WF_PRINTF(2, 3);
void wf_text_add_bytes(wf_text *text, const void *bytes, int64_t count);
/* A CSV field of any origin. One that a spreadsheet would take for a formula gets an apostrophe. */
void wf_text_add_csv(wf_text *text, const char *field);
/* Borrowed until the next change; "" for empty text. */
const char *wf_text_string(const wf_text *text);
/* Hands over the string, for free(), and leaves `text` empty. NULL if any addition failed. */
char *wf_text_take(wf_text *text, wf_error *err);
void wf_text_clear(wf_text *text);

/* A short string returned by value, so `wf_format_bytes(n).text` can be a printf argument. */
typedef struct {
    char text[256];
} wf_phrase;

wf_phrase wf_format(const char *format, ...) WF_PRINTF(1, 2);
wf_phrase wf_format_bytes(int64_t bytes);     /* "1.5 MiB" */
wf_phrase wf_format_count(int64_t count);     /* "1,234,567" */
wf_phrase wf_format_seconds(double seconds);  /* "0.4s", "12s", "3m05s", "2h10m" */
wf_phrase wf_format_duration(double seconds); /* to three digits: "1.25 s", "15.4 ms", "609 µs" */
/* The shortest text that reads back as the same number; "nan", "inf" or "-inf" otherwise. */
wf_phrase wf_format_real(double value);

/* Both accept only a whole string that is one number. */
bool wf_parse_integer(const char *text, int64_t *value);
bool wf_parse_real(const char *text, double *value);

#endif
