#include "src/data/encoding.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utf8proc.h>
#include <zlib.h>

#include "src/base/memory.h"
#include "src/base/system.h"

enum { BLOCK_BYTES = 64 << 10, LONGEST_CHARACTER = 4 };

struct wf_text_file {
    gzFile file;
    const char *wide; /* iconv's name for the encoding, if it is UTF-16 or UTF-32 */
    wf_text units;    /* of that, not yet converted */
    wf_text pending;  /* bytes whose lines have not been looked at */
    char ending;      /* what ends a line by itself, LF or CR; 0 until there is a sign of it */
    int64_t lines;    /* that have been given whole */
    int64_t guessed;  /* the first line that was not UTF-8, or 0 */
    bool changed;
    bool ended; /* no byte is left to read */
};

static bool fail_for_memory(wf_error *err)
{
    return wf_fail(err, "there is not enough memory");
}

static void drop_front(wf_text *text, int64_t count)
{
    text->length -= count;
    if (count > 0)
        memmove(text->bytes, text->bytes + count, (size_t)text->length + 1);
}

/* Adds UTF-8 to `out`, and returns how many bytes it took: fewer at a fault or a cut character. */
static int64_t convert(const char *encoding, char *bytes, int64_t count, wf_text *out)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return 0;
    size_t left = (size_t)count;
    for (bool more = true; more;) {
        char block[4096];
        char *to = block;
        size_t room = sizeof block;
        more = iconv(converter, &bytes, &left, &to, &room) == (size_t)-1 && errno == E2BIG;
        wf_text_add_bytes(out, block, to - block);
    }
    iconv_close(converter);
    return count - (int64_t)left;
}

/* The start */

typedef struct {
    const char *bytes;
    int64_t count;
} signature;

#define SIGNATURE(literal)           \
    {                                \
        literal, sizeof(literal) - 1 \
    }

static bool has_at(const wf_text *text, int64_t at, signature s)
{
    return text->length >= at + s.count && memcmp(text->bytes + at, s.bytes, (size_t)s.count) == 0;
}

static bool is_workbook(const wf_text *start)
{
    const size_t length = (size_t)start->length;
    return has_at(start, 0, (signature)SIGNATURE("PK\x03\x04")) &&
           (memmem(start->bytes, length, "xl/workbook", strlen("xl/workbook")) ||
            memmem(start->bytes, length, "xl/worksheets", strlen("xl/worksheets")) ||
            memmem(start->bytes, length, "document.spreadsheet", strlen("document.spreadsheet")));
}

static bool check_format(const wf_text *start, wf_error *err)
{
    static const struct {
        int at;
        signature signature;
        const char *what;
    } formats[] = {
        {0, SIGNATURE("PK\x03\x04"),
         "a zip archive or an Office document; unpack it with unzip, or save it as text or CSV"},
        {0, SIGNATURE("\xd0\xcf\x11\xe0"),
         "an Office document, such as .xls or .doc; save it as text or CSV"},
        {0, SIGNATURE("%PDF-"), "a PDF document; take its text out with pdftotext"},
        {0, SIGNATURE("PAR1\x15"), "a Parquet file; export it as CSV"},
        {0, SIGNATURE("$FL2"), "an SPSS file; export it as CSV"},
        {0, SIGNATURE("<stata_dta>"), "a Stata file; export it as CSV"},
        {0, SIGNATURE("\xfd\x37zXZ"), "compressed by xz; unpack it with unxz, or use gzip"},
        {0, SIGNATURE("\x28\xb5\x2f\xfd"),
         "compressed by zstd; unpack it with unzstd, or use gzip"},
        {0, SIGNATURE("BZh91AY&SY"), "compressed by bzip2; unpack it with bunzip2, or use gzip"},
        {0, SIGNATURE("\x1f\x8b\x08"), "compressed twice; unpack it once with gunzip"},
        {256, SIGNATURE("\0ustar"), "a tar archive; unpack it, and give the folder"},
    };
    if (is_workbook(start))
        return wf_fail(err, "it is a workbook, such as .xlsx or .ods; save the sheet as CSV");
    for (int i = 0; i < WF_COUNT(formats); i++)
        if (has_at(start, formats[i].at, formats[i].signature))
            return wf_fail(err, "it is %s", formats[i].what);
    return true;
}

static void take_mark(wf_text_file *f)
{
    static const struct {
        signature mark;
        const char *wide;
    } marks[] = {
        {SIGNATURE("\xef\xbb\xbf"), NULL},       {SIGNATURE("\xff\xfe\0\0"), "UTF-32LE"},
        {SIGNATURE("\0\0\xfe\xff"), "UTF-32BE"}, {SIGNATURE("\xff\xfe"), "UTF-16LE"},
        {SIGNATURE("\xfe\xff"), "UTF-16BE"},
    };
    for (int i = 0; i < WF_COUNT(marks); i++) {
        if (has_at(&f->units, 0, marks[i].mark)) {
            drop_front(&f->units, marks[i].mark.count);
            f->wide = marks[i].wide;
            f->changed = true;
            return;
        }
    }
}

/* Blocks */

static bool read_block(wf_text_file *f, wf_error *err)
{
    char block[BLOCK_BYTES];
    const int count = wf_interrupt_requested() ? 0 : gzread(f->file, block, sizeof block);
    const int cause = errno;
    if (wf_interrupt_requested())
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    int status;
    gzerror(f->file, &status);
    if (status == Z_ERRNO)
        return wf_fail(err, "%s", strerror(cause));
    if (status != Z_OK)
        return wf_fail(err, "its gzip data is %s; fetch or pack it again",
                       status == Z_BUF_ERROR ? "cut short" : "damaged");
    f->ended = count < BLOCK_BYTES;
    f->changed |= !gzdirect(f->file);
    wf_text_add_bytes(&f->units, block, count);
    return !f->units.failed || fail_for_memory(err);
}

/* Moves what has been read to `pending`. */
static bool narrow(wf_text_file *f, wf_error *err)
{
    int64_t taken = f->units.length;
    if (f->wide)
        taken = convert(f->wide, f->units.bytes, taken, &f->pending);
    else
        wf_text_add_bytes(&f->pending, wf_text_string(&f->units), taken);
    drop_front(&f->units, taken);
    if (f->units.length >= (f->ended ? 1 : LONGEST_CHARACTER))
        return wf_fail(err, "it starts as %s, but is damaged or cut short; save it again", f->wide);
    return !f->pending.failed || fail_for_memory(err);
}

/* Lines */

static bool is_utf8(const char *line, int64_t count)
{
    const uint8_t *bytes = (const uint8_t *)line;
    for (int64_t at = 0; at < count;) {
        int32_t code;
        const int64_t length =
            bytes[at] < 0x80 ? 1 : utf8proc_iterate(bytes + at, count - at, &code);
        if (length < 0)
            return false;
        at += length;
    }
    return true;
}

static bool add_line(wf_text_file *f, char *line, int64_t count, wf_text *text, wf_error *err)
{
    if (memchr(line, '\0', (size_t)count))
        return wf_fail(err,
                       "line %" PRId64 " has a zero byte, as binary files and unmarked UTF-16 do; "
                       "save it as text in UTF-8",
                       f->lines + 1);
    if (is_utf8(line, count)) {
        wf_text_add_bytes(text, line, count);
        return true;
    }
    f->changed = true;
    f->guessed = f->guessed ? f->guessed : f->lines + 1;
    return convert("WINDOWS-1252", line, count, text) == count ||
           wf_fail(err,
                   "line %" PRId64 " is neither UTF-8 nor Windows-1252; save it as UTF-8, or drop "
                   "stray bytes with iconv -c -f utf-8 -t utf-8",
                   f->lines + 1);
}

/* Old Macs end lines with CR. Elsewhere one by itself is part of its line, and breaking the line
 * there would put two aligned files out of step. */
static char find_ending(const wf_text *start)
{
    int64_t returns = 0;
    int64_t feeds = 0;
    for (int64_t i = 0; i < start->length; i++) {
        const char next = start->bytes[i + 1];
        returns += start->bytes[i] == '\r' && next != '\n' && next != '\r';
        feeds += start->bytes[i] == '\n';
    }
    if (returns > feeds)
        return '\r';
    return feeds > 0 ? '\n' : '\0';
}

/* How much of an unfinished line to give now. A short one waits, to be judged whole. A long one
 * keeps only its last character, which may be cut. */
static int64_t ready_part(const wf_text_file *f, const char *line, int64_t count)
{
    if (f->ended || count < BLOCK_BYTES)
        return f->ended ? count : 0;
    int64_t ready = count - 1;
    while (ready > count - LONGEST_CHARACTER && (line[ready] & 0xc0) == 0x80)
        ready--;
    return ready;
}

static bool add_lines(wf_text_file *f, wf_text *text, wf_error *err)
{
    if (!f->ending)
        f->ending = find_ending(&f->pending);
    const int ending = f->ending == '\r' ? '\r' : '\n';
    char *line = f->pending.bytes;
    const char *const end = line + f->pending.length;
    for (char *stop; (stop = memchr(line, ending, (size_t)(end - line))); line = stop + 1) {
        int64_t count = stop - line;
        while (count > 0 && line[count - 1] == '\r')
            count--;
        f->changed |= line[count] != '\n';
        if (!add_line(f, line, count, text, err))
            return false;
        wf_text_add_bytes(text, "\n", 1);
        f->lines++;
    }
    const int64_t ready = ready_part(f, line, end - line);
    if (!add_line(f, line, ready, text, err))
        return false;
    drop_front(&f->pending, line + ready - f->pending.bytes);
    return !text->failed || fail_for_memory(err);
}

/* Files */

static gzFile open_input(void)
{
    const int copy = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    gzFile file = copy >= 0 ? gzdopen(copy, "rb") : NULL;
    if (!file && copy >= 0)
        close(copy);
    return file;
}

wf_text_file *wf_text_file_open(const char *path, wf_error *err)
{
    wf_text_file *f = wf_alloc_array(1, sizeof *f, err);
    if (!f)
        return NULL;
    f->file = path ? gzopen(path, "rbe") : open_input();
    if (!f->file)
        wf_error_set(err, errno == EINTR ? WF_INTERRUPTED : WF_FAILED, "%s", strerror(errno));
    if (!f->file || !read_block(f, err) || !check_format(&f->units, err)) {
        wf_text_file_close(f);
        return NULL;
    }
    take_mark(f);
    return f;
}

void wf_text_file_close(wf_text_file *f)
{
    if (!f)
        return;
    if (f->file)
        gzclose(f->file);
    wf_text_clear(&f->units);
    wf_text_clear(&f->pending);
    free(f);
}

bool wf_text_file_take(wf_text_file *f, wf_text *text, wf_error *err)
{
    const bool needs_block = !f->ended && f->units.length < LONGEST_CHARACTER;
    return (!needs_block || read_block(f, err)) && narrow(f, err) &&
           (f->pending.length == 0 || add_lines(f, text, err));
}

bool wf_text_file_is_done(const wf_text_file *f)
{
    return f->ended && f->units.length == 0 && f->pending.length == 0;
}

bool wf_text_file_is_verbatim(const wf_text_file *f)
{
    return !f->changed;
}

wf_phrase wf_text_file_doubt(const wf_text_file *f)
{
    if (!f->guessed)
        return (wf_phrase){""};
    return wf_format("line %" PRId64 " is not UTF-8, so such lines are read as Windows-1252; if "
                     "letters look wrong, save it as UTF-8",
                     f->guessed);
}

bool wf_text_file_read(const char *path, wf_text *text, wf_error *err)
{
    wf_text_file *f = wf_text_file_open(path, err);
    bool ok = f != NULL;
    while (ok && !wf_text_file_is_done(f))
        ok = wf_text_file_take(f, text, err);
    wf_text_file_close(f);
    if (!ok && path)
        wf_error_prefix(err, "cannot read '%s'", path);
    else if (!ok)
        wf_error_prefix(err, "cannot read standard input");
    return ok;
}

bool wf_text_file_peek(const char *path, wf_text *text)
{
    wf_error ignored = {0};
    wf_text_file *f = wf_text_file_open(path, &ignored);
    bool ok = f != NULL;
    while (ok && text->length == 0 && !wf_text_file_is_done(f))
        ok = wf_text_file_take(f, text, &ignored);
    wf_text_file_close(f);
    return ok;
}

json_t *wf_text_file_json(const char *path, wf_error *err)
{
    wf_text text = {0};
    json_t *document = NULL;
    if (wf_text_file_read(path, &text, err)) {
        json_error_t fault;
        document = json_loads(wf_text_string(&text), 0, &fault);
        if (!document)
            wf_error_set(err, WF_FAILED, "%s:%d: %s", path, fault.line, fault.text);
    }
    wf_text_clear(&text);
    return document;
}
