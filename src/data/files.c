#include "src/data/files.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "src/base/names.h"
#include "src/data/encoding.h"
#include "src/media/folder.h"

/* Splits and lists */

/* The first rows are in the order of wf_split. */
static const struct {
    const char *name;
    wf_split split;
} split_names[] = {
    {"train", WF_SPLIT_TRAIN}, {"val", WF_SPLIT_EVAL},        {"test", WF_SPLIT_TEST},
    {"valid", WF_SPLIT_EVAL},  {"validation", WF_SPLIT_EVAL}, {"dev", WF_SPLIT_EVAL},
    {"eval", WF_SPLIT_EVAL},
};

bool wf_split_parse(const char *name, wf_split *split, wf_error *err)
{
    wf_suggestion suggestion = {.unknown = name};
    for (int i = 0; i < WF_COUNT(split_names); i++) {
        if (wf_same(split_names[i].name, name)) {
            *split = split_names[i].split;
            return true;
        }
        if (i < WF_SPLITS)
            wf_suggestion_offer(&suggestion, split_names[i].name);
    }
    wf_suggestion_fail(&suggestion, "split", err);
    return false;
}

const char *wf_split_name(wf_split split)
{
    return split_names[split].name;
}

bool wf_lines_add(wf_lines *lines, const char *bytes, size_t count, wf_error *err)
{
    char *copy = wf_alloc_array((int64_t)count + 1, 1, err);
    if (!copy || !wf_list_add(lines, copy, err)) {
        free(copy);
        return false;
    }
    memcpy(copy, bytes, count);
    return true;
}

static int by_number(const void *a, const void *b)
{
    return wf_compare_numbered(*(char *const *)a, *(char *const *)b);
}

void wf_lines_sort(wf_lines *lines)
{
    if (lines->count > 1)
        qsort(lines->items, (size_t)lines->count, sizeof *lines->items, by_number);
}

void wf_lines_clear(wf_lines *lines)
{
    for (int64_t i = 0; i < lines->count; i++)
        free(lines->items[i]);
    free(lines->items);
    *lines = (wf_lines){0};
}

/* Reading */

/* With no spool, it only goes as far as the text is the file's own bytes, and says if all is. */
static bool read_text(const char *path, wf_spool *spool, bool *verbatim, wf_error *warning,
                      wf_error *err)
{
    wf_text_file *file = wf_text_file_open(path, err);
    wf_text block = {0};
    bool ok = file != NULL;
    for (; ok && !wf_text_file_is_done(file) && (spool || wf_text_file_is_verbatim(file));
         block.length = 0)
        ok = wf_text_file_take(file, &block, err) &&
             (!spool || wf_spool_add(spool, block.bytes, block.length, err));
    *verbatim = ok && wf_text_file_is_verbatim(file);
    if (ok && warning && warning->status == WF_OK && wf_text_file_doubt(file).text[0])
        wf_error_set(warning, WF_FAILED, "'%s': %s", path, wf_text_file_doubt(file).text);
    wf_text_clear(&block);
    wf_text_file_close(file);
    if (!ok)
        wf_error_prefix(err, "cannot read the data '%s'", path);
    return ok;
}

static bool read_file(const char *path, bool alone, wf_spool *spool, wf_error *warning,
                      wf_error *err)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return wf_fail(err, "cannot open the data '%s': %s; give the path of a file or a folder",
                       path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return wf_fail(err, "the data '%s' is %s; give a file, which a run can read again", path,
                       S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
    bool verbatim = false;
    if (alone && status.st_size > WF_SPOOL_HELD && !read_text(path, NULL, &verbatim, NULL, err))
        return false;
    return verbatim ? wf_spool_adopt(spool, path, err)
                    : read_text(path, spool, &verbatim, warning, err);
}

bool wf_file_append(const char *path, wf_spool *spool, wf_error *warning, wf_error *err)
{
    return read_file(path, false, spool, warning, err);
}

bool wf_file_load(const char *path, wf_spool *spool, wf_error *warning, wf_error *err)
{
    return read_file(path, true, spool, warning, err);
}

/* Paths */

bool wf_path_exists(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0;
}

char *wf_source_comma(char *source)
{
    if (wf_path_exists(source))
        return NULL;
    for (char *comma = strchr(source, ','); comma; comma = strchr(comma + 1, ',')) {
        *comma = '\0';
        const bool found = wf_path_exists(source);
        *comma = ',';
        if (found)
            return comma;
    }
    return strchr(source, ',');
}

bool wf_source_exists(const char *source)
{
    for (const char *mark = source; (mark = strpbrk(mark, ",:")); mark++) {
        char *first = strndup(source, (size_t)(mark - source));
        const bool found =
            first && wf_path_exists(first) && (*mark == ':' || wf_path_exists(mark + 1));
        free(first);
        if (found)
            return true;
    }
    return wf_path_exists(source);
}

char *wf_path_in(const char *folder, const char *name, wf_error *err)
{
    wf_text path = {0};
    wf_text_add(&path, "%s%s%s", folder, wf_ends_with(folder, "/") ? "" : "/", name);
    return wf_text_take(&path, err);
}

bool wf_folder_has(const char *folder, const char *name)
{
    char *path = wf_path_in(folder, name, &(wf_error){0});
    const bool has = path && wf_path_exists(path);
    free(path);
    return has;
}

bool wf_path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool wf_path_make_folder(const char *path, wf_error *err)
{
    return mkdir(path, 0777) == 0 || errno == EEXIST ||
           wf_fail(err, "cannot make the folder '%s': %s", path, strerror(errno));
}

bool wf_folder_is_empty(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    const struct dirent *entry = readdir(folder);
    while (entry && (wf_same(entry->d_name, ".") || wf_same(entry->d_name, "..")))
        entry = readdir(folder);
    const bool is_empty = !entry;
    closedir(folder);
    return is_empty;
}

void wf_path_add_absolute(wf_text *text, const char *path)
{
    char *absolute = realpath(path, NULL);
    wf_text_add(text, "%s", absolute ? absolute : path);
    free(absolute);
}

const char *wf_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

wf_phrase wf_path_stem(const char *path)
{
    const char *name = wf_path_name(path);
    const char *dot = strrchr(name, '.');
    return wf_format("%.*s", (int)(dot && dot > name ? dot - name : (int64_t)strlen(name)), name);
}

wf_phrase wf_path_extension(const char *path)
{
    wf_phrase name = wf_format("%s", wf_path_name(path));
    char *dot = strrchr(name.text, '.');
    if (dot && wf_same(dot, ".gz")) {
        *dot = '\0';
        dot = strrchr(name.text, '.');
    }
    return wf_format("%s", dot ? dot + 1 : "");
}

const char *wf_name_find_word(const char *name, const char *word)
{
    const size_t length = strlen(word);
    for (const char *at = name; *at; at++)
        if ((at == name || !isalpha((unsigned char)at[-1])) && strncasecmp(at, word, length) == 0 &&
            !isalpha((unsigned char)at[length]))
            return at;
    return NULL;
}

/* Folders */

static bool is_note(const char *name)
{
    static const char *const notes[] = {"README", "LICENSE", "LICENCE", "COPYING", "NOTICE"};
    for (int i = 0; i < WF_COUNT(notes); i++)
        if (wf_starts_with(name, notes[i]))
            return true;
    return wf_same(name, "SOURCE.md");
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool list_entry(FTS *tree, FTSENT *entry, wf_lines *paths, wf_error *err)
{
    if (entry->fts_level > 0 && (entry->fts_name[0] == '.' || is_note(entry->fts_name))) {
        fts_set(tree, entry, FTS_SKIP);
        return true;
    }
    if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
        return wf_fail(err, "cannot read the data '%s': %s", entry->fts_path,
                       strerror(entry->fts_errno));
    return entry->fts_info != FTS_F ||
           wf_lines_add(paths, entry->fts_path, strlen(entry->fts_path), err);
}

bool wf_folder_list(const char *folder, wf_lines *paths, wf_error *err)
{
    char *root = wf_copy_string(folder, err);
    if (!root)
        return false;
    FTS *tree = fts_open((char *[]){root, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    bool ok = tree || wf_fail(err, "cannot read the folder '%s': %s", folder, strerror(errno));
    for (FTSENT *entry; ok && (entry = fts_read(tree));)
        ok = list_entry(tree, entry, paths, err);
    if (tree)
        fts_close(tree);
    free(root);
    return ok && (paths->count > 0 || wf_fail(err, "the folder '%s' has no files of data", folder));
}

wf_split wf_folder_split(const char *folder, const char *path)
{
    const char *first = NULL;
    wf_split split = WF_SPLITS;
    for (int i = 0; i < WF_COUNT(split_names); i++) {
        const char *word = wf_name_find_word(path + strlen(folder), split_names[i].name);
        if (word && (!first || word < first)) {
            first = word;
            split = split_names[i].split;
        }
    }
    return split;
}
