#include "ui/commands/output.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utf8proc.h>

#include "src/base/system.h"

/* Returns the bytes that the first character takes. A byte that is not UTF-8 gives the code -1. */
static int64_t next_character(const char *bytes, int64_t length, int32_t *code)
{
    const int64_t taken = utf8proc_iterate((const utf8proc_uint8_t *)bytes, length, code);
    if (taken > 0)
        return taken;
    *code = -1;
    return 1;
}

/* Control codes, and the marks that reverse the text after them. */
static bool steers_terminal(int32_t code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x202a && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static void add_escape(wf_text *out, unsigned char byte)
{
    if (byte == '\n')
        wf_text_add(out, "\\n");
    else if (byte == '\r')
        wf_text_add(out, "\\r");
    else if (byte == '\t')
        wf_text_add(out, "\\t");
    else
        wf_text_add(out, "\\x%02x", byte);
}

static void add_escaped(wf_text *out, const char *bytes, int64_t length, bool keep_lines)
{
    for (int64_t at = 0; at < length;) {
        int32_t code = 0;
        const int64_t taken = next_character(bytes + at, length - at, &code);
        const bool layout = code == '\n' || code == '\t' ||
                            (code == '\r' && at + 1 < length && bytes[at + 1] == '\n');
        if (!steers_terminal(code) || (keep_lines && layout))
            wf_text_add_bytes(out, bytes + at, taken);
        else
            for (int64_t i = 0; i < taken; i++)
                add_escape(out, (unsigned char)bytes[at + i]);
        at += taken;
    }
}

void wf_text_add_safe(wf_text *out, const char *bytes, int64_t length)
{
    add_escaped(out, bytes, length, true);
}

void wf_text_add_line(wf_text *out, const char *bytes, int64_t length)
{
    add_escaped(out, bytes, length, false);
}

void wf_text_add_inline(wf_text *out, const char *string)
{
    wf_text_add_line(out, string, (int64_t)strlen(string));
}

void wf_text_add_styled(wf_text *out, wf_style style, const char *string)
{
    wf_text_add(out, "%s%s%s", wf_style_code(STDOUT_FILENO, style), string,
                wf_style_code(STDOUT_FILENO, WF_STYLE_PLAIN));
}

int64_t wf_text_columns(const char *string)
{
    const int64_t length = (int64_t)strlen(string);
    int64_t columns = 0;
    for (int64_t at = 0; at < length;) {
        int32_t code = 0;
        at += next_character(string + at, length - at, &code);
        columns += code < 0 ? 1 : utf8proc_charwidth(code);
    }
    return columns;
}

bool wf_print(wf_text *text, wf_error *err)
{
    const size_t length = (size_t)text->length;
    char *bytes = wf_text_take(text, err);
    if (!bytes)
        return false;
    const bool written = fwrite(bytes, 1, length, stdout) == length && fflush(stdout) == 0;
    const int cause = errno;
    free(bytes);
    if (written)
        return true;
    if (wf_interrupt_requested())
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    return wf_fail(err, "cannot write to standard output: %s", strerror(cause));
}

bool wf_streams_are_joined(void)
{
    struct stat results;
    struct stat notes;
    return fstat(STDOUT_FILENO, &results) == 0 && fstat(STDERR_FILENO, &notes) == 0 &&
           results.st_dev == notes.st_dev && results.st_ino == notes.st_ino;
}

static int add_piece(const char *bytes, size_t count, void *text)
{
    wf_text_add_bytes(text, bytes, (int64_t)count);
    return 0;
}

void wf_text_add_json(wf_text *out, json_t *value, size_t flags)
{
    flags |= JSON_ENCODE_ANY | JSON_ENSURE_ASCII;
    if (!value || json_dump_callback(value, add_piece, out, flags) != 0)
        out->failed = true;
    json_decref(value);
}

bool wf_print_json(json_t *document, wf_error *err)
{
    wf_text out = {0};
    wf_text_add_json(&out, document, JSON_INDENT(2));
    wf_text_add(&out, "\n");
    return wf_print(&out, err);
}

/* Adds the note's label in its style, if it has one, and returns the label's length. */
static int add_label(wf_text *out, const char *note)
{
    static const char *const labels[] = {
        [WF_STYLE_WARNING] = "warning:", [WF_STYLE_ERROR] = "error:"};
    for (int style = WF_STYLE_WARNING; style <= WF_STYLE_ERROR; style++) {
        if (strncmp(note, labels[style], strlen(labels[style])) == 0) {
            wf_text_add(out, "%s%s%s", wf_style_code(STDERR_FILENO, (wf_style)style), labels[style],
                        wf_style_code(STDERR_FILENO, WF_STYLE_PLAIN));
            return (int)strlen(labels[style]);
        }
    }
    return 0;
}

void wf_print_note(const char *format, ...)
{
    char *line = NULL;
    va_list args;
    va_start(args, format);
    const int length = vasprintf(&line, format, args);
    va_end(args);
    if (length < 0)
        return;
    wf_text safe = {0};
    const int labelled = add_label(&safe, line);
    wf_text_add_safe(&safe, line + labelled, length - labelled);
    fflush(stdout); /* Keeps the order where both streams go to one place. */
    fprintf(stderr, "%s\n", wf_text_string(&safe));
    wf_text_clear(&safe);
    free(line);
}

json_t *wf_json_text(const char *bytes, int64_t length)
{
    wf_text valid = {0};
    for (int64_t at = 0; at < length;) {
        int32_t code = 0;
        const int64_t taken = next_character(bytes + at, length - at, &code);
        if (code < 0)
            wf_text_add(&valid, "\xef\xbf\xbd");
        else
            wf_text_add_bytes(&valid, bytes + at, taken);
        at += taken;
    }
    json_t *string =
        valid.failed ? NULL : json_stringn(wf_text_string(&valid), (size_t)valid.length);
    wf_text_clear(&valid);
    return string;
}

json_t *wf_json_optional(const char *string)
{
    return string && string[0] ? wf_json_text(string, (int64_t)strlen(string)) : json_null();
}

bool wf_json_put(json_t *object, const char *key, json_t *value)
{
    json_t *valid = wf_json_text(key, (int64_t)strlen(key));
    const bool ok = json_object_set_new(object, json_string_value(valid), value) == 0;
    json_decref(valid);
    return ok;
}

const char *wf_json_string(const json_t *object, const char *key)
{
    const char *string = json_string_value(json_object_get(object, key));
    return string ? string : "";
}

double wf_json_real(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

int64_t wf_json_integer(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_integer(value) ? json_integer_value(value) : llround(json_number_value(value));
}

wf_phrase wf_fold_numbers(const char *name)
{
    wf_phrase folded = {0};
    for (size_t length = 0; *name && length + 1 < sizeof folded.text; length++) {
        const size_t digits = strspn(name, "0123456789");
        folded.text[length] = (char)(digits ? '*' : *name);
        name += digits ? digits : 1;
    }
    return folded;
}
