/* What the formats share in opening a set. */
#include "src/data/pictures/format.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#include "src/base/system.h"

bool wf_lines_format(wf_lines *lines, wf_error *err, const char *format, ...)
{
    wf_error line;
    va_list args;
    va_start(args, format);
    wf_error_vset(&line, WF_FAILED, format, args);
    va_end(args);
    return wf_lines_add(lines, line.message, strlen(line.message), err);
}

const char *wf_set_keep_path(wf_picture_set *set, const char *path, size_t length, wf_error *err)
{
    wf_lines *paths = &set->paths;
    return wf_lines_add(paths, path, length, err) ? paths->items[paths->count - 1] : NULL;
}

void wf_set_hash(wf_picture_set *set, const void *bytes, size_t count)
{
    set->digest = XXH3_64bits_withSeed(bytes, count, set->digest);
}

bool wf_set_hash_file(wf_picture_set *set, const char *path, wf_error *err)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return wf_fail(err, "cannot open '%s': %s", path, strerror(errno));
    char block[WF_BLOCK_BYTES];
    size_t count = sizeof block;
    while (count == sizeof block && !wf_interrupt_requested()) {
        count = fread(block, 1, sizeof block, file);
        wf_set_hash(set, block, count);
        set->bytes += (int64_t)count;
    }
    const bool ok = !ferror(file) || wf_fail(err, "cannot read '%s': %s", path, strerror(errno));
    fclose(file);
    return ok && (!wf_interrupt_requested() || wf_fail_as(err, WF_INTERRUPTED, "interrupted"));
}

bool wf_set_add_file(wf_picture_set *set, wf_picture_file file, wf_error *err)
{
    const int32_t place[] = {(int32_t)file.split, file.label};
    wf_set_hash(set, place, sizeof place);
    return wf_list_add(&set->files, file, err);
}

/* Blank lines, a byte order mark and spaces around a name are passed over. */
static bool read_names(const char *path, wf_lines *names, wf_error *err)
{
    wf_spool file = {0};
    wf_text text = {0};
    bool ok = wf_file_append(path, &file, NULL, err);
    for (wf_passage rest = wf_spool_whole(&file); ok && rest.size > 0;)
        ok = wf_passage_take(&rest, &text, err);
    const char *line = wf_text_string(&text);
    while (ok && *(line += strspn(line, " \t\r\n"))) {
        size_t length = strcspn(line, "\r\n");
        while (line[length - 1] == ' ' || line[length - 1] == '\t')
            length--;
        ok = wf_lines_add(names, line, length, err);
        line += length;
    }
    wf_text_clear(&text);
    wf_spool_clear(&file);
    return ok;
}

static bool read_classes(wf_picture_set *set, int64_t count, const char *path, wf_error *err)
{
    return read_names(path, &set->classes, err) &&
           (set->classes.count >= count ||
            wf_fail(err,
                    "'%s' names %" PRId64 " classes, but there are %" PRId64 "; give each a line",
                    path, set->classes.count, count));
}

bool wf_set_name_classes(wf_picture_set *set, int64_t count, const char *path,
                         const char *const *names, wf_error *err)
{
    set->fields |= WF_HAS_LABEL;
    bool ok = true;
    for (; ok && *names && set->classes.count == 0; names++) {
        wf_text beside = {0};
        wf_text_add(&beside, "%.*s%s", (int)(wf_path_name(path) - path), path, *names);
        if (wf_path_exists(wf_text_string(&beside)))
            ok = read_classes(set, count, wf_text_string(&beside), err);
        wf_text_clear(&beside);
    }
    while (ok && set->classes.count < count)
        ok = wf_lines_format(&set->classes, err, "%" PRId64, set->classes.count);
    return ok;
}

wf_phrase wf_picture_size_text(const wf_frames *size)
{
    return wf_format("%" PRId64 "x%" PRId64 " %s", size->width, size->height,
                     size->channels == 1 ? "grey" : "RGB");
}
