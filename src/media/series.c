/* The files are written in a hidden folder. That takes the name of a folder that is missing, and
 * otherwise its files are moved out, after those in their way have been moved in. */
#include "src/media/series.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/draft.h"
#include "src/base/memory.h"

enum { LONGEST_ADDITION = 128 }; /* to the path that was given, in any name made here */

typedef struct {
    char text[PATH_MAX];
} file_name;

typedef struct {
    int at; /* of the percent sign; negative if there is none */
    int length;
    int digits;
} number_place;

struct wf_series {
    file_name folder;
    file_name pattern;
    number_place number;
    bool owns_folder;   /* it was named, so the pattern is weft's own */
    bool is_new;        /* the folder is missing */
    file_name stage;    /* empty if there is none */
    int64_t count;      /* of the files that were begun */
    int64_t superseded; /* earlier files below this number may have been moved to the stage */
};

WF_PRINTF(1, 2) static file_name name_of(const char *format, ...)
{
    file_name name;
    va_list args;
    va_start(args, format);
    vsnprintf(name.text, sizeof name.text, format, args);
    va_end(args);
    return name;
}

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static file_name parent_of(const char *path)
{
    const int length = (int)(last_part(path) - path);
    return length ? name_of("%.*s", length, path) : name_of(".");
}

static number_place find_number(const char *name)
{
    number_place place = {-1};
    for (const char *c = strchr(name, '%'); c; c = strchr(c + 1, '%')) {
        if (c[1] == 'd' && place.digits == 0)
            place = (number_place){(int)(c - name), 2, 0};
        else if (c[1] == '0' && c[2] >= '1' && c[2] <= '9' && c[3] == 'd')
            place = (number_place){(int)(c - name), 4, c[2] - '0'};
    }
    return place;
}

bool wf_series_names_folder(const char *path)
{
    struct stat status;
    return (path[0] && !last_part(path)[0]) ||
           (stat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

bool wf_series_is_named_by(const char *path)
{
    return wf_series_names_folder(path) || find_number(last_part(path)).at >= 0;
}

static file_name numbered(const wf_series *s, const file_name *folder, int64_t index)
{
    const char *pattern = s->pattern.text;
    return name_of("%s/%.*s%0*" PRId64 "%s", folder->text, s->number.at, pattern, s->number.digits,
                   index, pattern + s->number.at + s->number.length);
}

static file_name set_aside(const wf_series *s, int64_t index)
{
    return name_of("%s/%" PRId64 ".old", s->stage.text, index);
}

static bool exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

static void read_path(wf_series *s, const char *path)
{
    s->owns_folder = wf_series_names_folder(path);
    s->pattern = name_of("%s", s->owns_folder ? "frame_%05d" WF_SERIES_EXTENSION : last_part(path));
    s->number = find_number(s->pattern.text);
    s->folder = s->owns_folder ? name_of("%s", path) : parent_of(path);
    for (size_t end = strlen(s->folder.text); end > 1 && s->folder.text[end - 1] == '/'; end--)
        s->folder.text[end - 1] = '\0';
    s->is_new = s->owns_folder && !exists(s->folder.text);
}

static bool make_stage(wf_series *s, wf_error *err)
{
    char *stage = wf_draft_folder((s->is_new ? s->folder : numbered(s, &s->folder, 0)).text, err);
    if (!stage)
        return false;
    s->stage = name_of("%s", stage);
    free(stage);
    return true;
}

wf_series *wf_series_begin(const char *path, wf_error *err)
{
    if (strlen(path) > PATH_MAX - LONGEST_ADDITION) {
        wf_error_set(err, WF_FAILED, "%s", strerror(ENAMETOOLONG));
        return NULL;
    }
    wf_series *s = wf_alloc_array(1, sizeof *s, err);
    if (!s)
        return NULL;
    read_path(s, path);
    if (make_stage(s, err))
        return s;
    free(s);
    return NULL;
}

bool wf_series_add(wf_series *series, const uint8_t *bytes, int64_t count, wf_error *err)
{
    const file_name name = numbered(series, &series->stage, series->count++);
    return wf_fill_file(name.text, &(wf_span){bytes, (size_t)count}, 1, err);
}

static bool move(const char *from, const char *to, wf_error *err)
{
    return rename(from, to) == 0 || wf_fail(err, "'%s': %s", last_part(to), strerror(errno));
}

/* Moves aside the earlier files that the new ones replace. */
static bool make_way(wf_series *s, wf_error *err)
{
    for (;; s->superseded++) {
        const file_name earlier = numbered(s, &s->folder, s->superseded);
        const bool is_beyond = s->superseded >= s->count;
        if (!exists(earlier.text)) {
            if (is_beyond)
                return true;
        } else if (wf_series_names_folder(earlier.text)) {
            return wf_fail(err, "'%s' is a folder; choose another name", last_part(earlier.text));
        } else if (is_beyond && !s->owns_folder) {
            return wf_fail(err,
                           "'%s' would pass for the next frame; remove the earlier frames, or "
                           "choose another name",
                           last_part(earlier.text));
        } else if (!move(earlier.text, set_aside(s, s->superseded).text, err)) {
            return false;
        }
    }
}

static bool move_out(wf_series *s, wf_error *err)
{
    int64_t moved = 0;
    bool ok = make_way(s, err);
    while (ok && moved < s->count) {
        ok = move(numbered(s, &s->stage, moved).text, numbered(s, &s->folder, moved).text, err);
        moved += ok;
    }
    for (int64_t i = 0; i < s->superseded; i++) {
        const file_name place = numbered(s, &s->folder, i);
        if (!ok && i < moved)
            unlink(place.text);
        if (ok)
            unlink(set_aside(s, i).text);
        else
            rename(set_aside(s, i).text, place.text); /* There may have been none. */
    }
    return ok;
}

bool wf_series_publish(wf_series *series, wf_error *err)
{
    if (series->count == 1 && series->number.digits == 0)
        return move(numbered(series, &series->stage, 0).text,
                    name_of("%s/%s", series->folder.text, series->pattern.text).text, err);
    if (!series->is_new)
        return move_out(series, err);
    if (!move(series->stage.text, series->folder.text, err))
        return false;
    series->stage.text[0] = '\0';
    return true;
}

void wf_series_free(wf_series *series)
{
    if (series && series->stage.text[0]) {
        for (int64_t i = 0; i < series->count; i++)
            unlink(numbered(series, &series->stage, i).text);
        rmdir(series->stage.text);
    }
    free(series);
}
