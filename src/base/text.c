#include "src/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/memory.h"

static bool make_room(wf_text *text, int64_t extra)
{
    wf_error ignored;
    if (!text->failed)
        text->failed =
            !wf_reserve(&text->bytes, &text->capacity, text->length + extra + 1, 1, &ignored);
    return !text->failed;
}

void wf_text_add(wf_text *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const int extra = vsnprintf(NULL, 0, format, args);
    va_end(args);
    if (extra < 0 || !make_room(text, extra))
        return;
    va_start(args, format);
    vsnprintf(text->bytes + text->length, (size_t)extra + 1, format, args);
    va_end(args);
    text->length += extra;
}

void wf_text_add_bytes(wf_text *text, const void *bytes, int64_t count)
{
    if (count == 0 || !make_room(text, count))
        return;
    memcpy(text->bytes + text->length, bytes, (size_t)count);
    text->length += count;
    text->bytes[text->length] = '\0';
}

/* Some spreadsheets skip leading blanks, or part fields at semicolons and tabs. */
void wf_text_add_csv(wf_text *text, const char *field)
{
    const char *quote = strpbrk(field, "\",;\t\r\n") ? "\"" : "";
    const bool formula = strspn(field + strspn(field, " \n"), "=+-@\t\r") > 0;
    wf_text_add(text, "%s%s", quote, formula ? "'" : "");
    for (const char *c = field; *c; c++)
        wf_text_add(text, *c == '"' ? "\"%c" : "%c", *c);
    wf_text_add(text, "%s", quote);
}

const char *wf_text_string(const wf_text *text)
{
    return text->bytes ? text->bytes : "";
}

char *wf_text_take(wf_text *text, wf_error *err)
{
    if (!make_room(text, 0)) {
        wf_text_clear(text);
        wf_error_set(err, WF_FAILED, "out of memory while building text");
        return NULL;
    }
    char *bytes = text->bytes;
    *text = (wf_text){0};
    return bytes;
}

void wf_text_clear(wf_text *text)
{
    free(text->bytes);
    *text = (wf_text){0};
}

wf_phrase wf_format(const char *format, ...)
{
    wf_phrase phrase;
    va_list args;
    va_start(args, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, args);
    va_end(args);
    return phrase;
}

wf_phrase wf_format_bytes(int64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB"};
    if (bytes < 1024)
        return wf_format("%" PRId64 " B", bytes);
    double amount = (double)bytes / 1024;
    int unit = 0;
    while (amount >= 1024 && unit + 1 < WF_COUNT(units)) {
        amount /= 1024;
        unit++;
    }
    return wf_format("%.1f %s", amount, units[unit]);
}

wf_phrase wf_format_count(int64_t count)
{
    if (count > -1000 && count < 1000)
        return wf_format("%" PRId64, count);
    return wf_format("%s,%03d", wf_format_count(count / 1000).text, abs((int)(count % 1000)));
}

wf_phrase wf_format_seconds(double seconds)
{
    if (!(seconds >= 9.95 && seconds < 1e12))
        return wf_format("%.1fs", seconds);
    const int64_t whole = llround(seconds);
    if (whole < 60)
        return wf_format("%" PRId64 "s", whole);
    if (whole < 3600)
        return wf_format("%" PRId64 "m%02" PRId64 "s", whole / 60, whole % 60);
    return wf_format("%" PRId64 "h%02" PRId64 "m", whole / 3600, whole / 60 % 60);
}

wf_phrase wf_format_duration(double seconds)
{
    const double x = seconds * (seconds >= 1 ? 1 : seconds >= 1e-3 ? 1e3 : 1e6);
    return wf_format("%.*f %s",
                     x >= 100  ? 0
                     : x >= 10 ? 1
                               : 2,
                     x,
                     seconds >= 1      ? "s"
                     : seconds >= 1e-3 ? "ms"
                                       : "µs");
}

wf_phrase wf_format_real(double value)
{
    if (isnan(value))
        return wf_format("nan");
    for (int digits = 15; digits < 17; digits++) {
        const wf_phrase phrase = wf_format("%.*g", digits, value);
        if (strtod(phrase.text, NULL) == value)
            return phrase;
    }
    return wf_format("%.17g", value);
}

bool wf_parse_integer(const char *text, int64_t *value)
{
    char *end = NULL;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return end != text && *end == '\0' && errno == 0 && !isspace((unsigned char)*text);
}

bool wf_parse_real(const char *text, double *value)
{
    char *end = NULL;
    *value = strtod(text, &end);
    return end != text && *end == '\0' && !isspace((unsigned char)*text);
}
