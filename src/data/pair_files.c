#include "src/data/pair_files.h"

#include <stdlib.h>

#include "src/base/names.h"
#include "src/data/pair_lines.h"

/* Two extensions or two numbers of columns; both are empty if none was given. */
typedef struct {
    wf_phrase from;
    wf_phrase to;
} direction;

/* Tables */

static bool is_table(const char *path)
{
    return wf_same(wf_path_extension(path).text, "tsv");
}

static bool parse_columns(const direction *d, wf_columns *columns)
{
    *columns = (wf_columns){0};
    return !*d->from.text || (wf_parse_integer(d->from.text, &columns->source) &&
                              wf_parse_integer(d->to.text, &columns->target) &&
                              columns->source > 0 && columns->target > 0);
}

static const char *source_extension(const direction *d)
{
    wf_columns columns;
    return parse_columns(d, &columns) ? "tsv" : d->from.text;
}

static bool add_table(wf_corpus *corpus, const char *path, const direction *d, wf_error *err)
{
    wf_columns columns;
    if (!parse_columns(d, &columns) && wf_path_exists(path))
        return wf_fail(err,
                       "the direction of '%s' is '%s-%s', but must be two columns, counted from "
                       "1, such as 2-1",
                       path, d->from.text, d->to.text);
    wf_spool rows = {0};
    const bool ok = wf_file_load(path, &rows, &corpus->warning, err) &&
                    wf_pairs_add_rows(corpus, path, wf_spool_whole(&rows), columns, err);
    wf_spool_clear(&rows);
    return ok;
}

/* Folders */

typedef struct {
    const char *path;
    wf_lines files;
    bool has_splits; /* the name of some file gives one */
} folder;

static wf_split split_of(const folder *f, const char *path)
{
    return f->has_splits ? wf_folder_split(f->path, path) : WF_SPLIT_TRAIN;
}

/* The extensions of its training files. */
static bool list_languages(const folder *f, wf_lines *languages, wf_error *err)
{
    for (int64_t i = 0; i < f->files.count; i++) {
        const wf_phrase extension = wf_path_extension(f->files.items[i]);
        bool wanted = *extension.text && split_of(f, f->files.items[i]) == WF_SPLIT_TRAIN;
        for (int64_t j = 0; wanted && j < languages->count; j++)
            wanted = !wf_same(languages->items[j], extension.text);
        if (wanted && !wf_lines_add(languages, extension.text, strlen(extension.text), err))
            return false;
    }
    return true;
}

/* Whether the two, in this order, are a source and a target by custom or by the folder's name. */
static bool leads(const char *name, const char *from, const char *to)
{
    static const char *const customs[][2] = {{"src", "tgt"}, {"src", "trg"}, {"source", "target"}};
    for (int i = 0; i < WF_COUNT(customs); i++)
        if (wf_same(from, customs[i][0]) && wf_same(to, customs[i][1]))
            return true;
    const char *first = wf_name_find_word(name, from);
    const char *second = wf_name_find_word(name, to);
    return first && second && first < second;
}

static bool guess_among(const folder *f, const wf_lines *languages, direction *d, wf_error *err)
{
    char *const *names = languages->items;
    for (int64_t i = 0; i < languages->count; i++)
        if (wf_same(names[i], "tsv"))
            return true;
    if (languages->count < 2)
        return wf_fail(err,
                       "the folder '%s' has no pairs to train on; it needs train.tsv, or two "
                       "files such as train.en and train.de",
                       f->path);
    for (int i = 0; languages->count == 2 && i < 2; i++)
        if (leads(wf_path_name(f->path), names[i], names[1 - i])) {
            *d = (direction){wf_format("%s", names[i]), wf_format("%s", names[1 - i])};
            return true;
        }
    return wf_fail(err, "say which way to translate, as in '%s:%s-%s' or '%s:%s-%s'", f->path,
                   names[0], names[1], f->path, names[1], names[0]);
}

/* Leaves it empty for a folder of tables. */
static bool guess_direction(const folder *f, direction *d, wf_error *err)
{
    wf_lines languages = {0};
    const bool ok = list_languages(f, &languages, err) && guess_among(f, &languages, d, err);
    wf_lines_clear(&languages);
    return ok;
}

/* The length of a path before its extension, which it must have. */
static size_t stem_length(const char *path)
{
    const size_t length = strlen(path);
    const size_t packed = length > 3 && wf_same(path + length - 3, ".gz") ? 3 : 0;
    return length - packed - strlen(wf_path_extension(path).text);
}

/* The first file that differs from `path` only in having this extension, or in being gzip. */
static const char *find_twin(const folder *f, const char *path, const char *extension)
{
    const size_t stem = stem_length(path);
    for (int64_t i = 0; i < f->files.count; i++) {
        const char *other = f->files.items[i];
        if (strncmp(other, path, stem) == 0 && stem_length(other) == stem &&
            wf_same(wf_path_extension(other).text, extension))
            return other;
    }
    return NULL;
}

/* A pair of files is added at the turn of its sources. A packed copy beside a file is not read. */
static bool add_member(wf_corpus *corpus, const folder *f, const char *path, const direction *d,
                       wf_error *err)
{
    wf_columns columns;
    if (parse_columns(d, &columns))
        return !is_table(path) || find_twin(f, path, "tsv") != path ||
               add_table(corpus, path, d, err);
    const wf_phrase extension = wf_path_extension(path);
    if (!wf_same(extension.text, d->from.text) && !wf_same(extension.text, d->to.text))
        return true;
    const char *sources = find_twin(f, path, d->from.text);
    const char *targets = find_twin(f, path, d->to.text);
    if (!sources || !targets)
        return wf_fail(err, "'%s' has no other side: there is no '%.*s%s'", path,
                       (int)stem_length(path), path, sources ? d->to.text : d->from.text);
    return path != sources || wf_pairs_add_aligned(corpus, sources, targets, err);
}

static bool add_splits(wf_corpus *corpus, const folder *f, const direction *d, wf_error *err)
{
    for (int split = 0; split < WF_SPLITS; split++) {
        for (int64_t i = 0; i < f->files.count; i++)
            if ((int)split_of(f, f->files.items[i]) == split &&
                !add_member(corpus, f, f->files.items[i], d, err))
                return false;
        wf_corpus_end_split(corpus, split);
    }
    return corpus->sizes[WF_SPLIT_TRAIN] > 0 ||
           wf_fail(err, "the folder '%s' has no file such as train.%s", f->path,
                   source_extension(d));
}

static void warn_of_strays(wf_corpus *corpus, const folder *f, const direction *d)
{
    for (int64_t i = 0; i < f->files.count && corpus->warning.status == WF_OK; i++) {
        const char *path = f->files.items[i];
        if (split_of(f, path) == WF_SPLITS &&
            wf_same(wf_path_extension(path).text, source_extension(d)))
            wf_error_set(&corpus->warning, WF_FAILED,
                         "'%s' is left out, as its name has none of the words train, val and test",
                         path);
    }
}

static bool add_folder(wf_corpus *corpus, const char *path, direction *d, wf_error *err)
{
    folder f = {path};
    bool ok = wf_folder_list(path, &f.files, err);
    for (int64_t i = 0; i < f.files.count; i++)
        f.has_splits |= wf_folder_split(path, f.files.items[i]) != WF_SPLITS;
    ok = ok && (*d->from.text || guess_direction(&f, d, err)) && add_splits(corpus, &f, d, err);
    warn_of_strays(corpus, &f, d);
    wf_lines_clear(&f.files);
    return ok;
}

/* Sources */

/* Cuts ":FROM-TO" off a source, unless that is part of a name. */
static bool cut_direction(char *source, direction *d, wf_error *err)
{
    char *colon = strrchr(source, ':');
    if (!colon || strpbrk(colon, "/,") || wf_path_exists(source))
        return true;
    *colon = '\0';
    const char *way = colon + 1;
    const char *dash = strchr(way, '-');
    if (dash)
        *d = (direction){wf_format("%.*s", (int)(dash - way), way), wf_format("%s", dash + 1)};
    return (*d->from.text && *d->to.text && !wf_same(d->from.text, d->to.text)) ||
           wf_fail(err, "the direction '%s' must name two different sides, as en-de or 2-1 does",
                   way);
}

static bool read_aligned(wf_corpus *corpus, char *source, char *comma, wf_text *absolute,
                         wf_error *err)
{
    *comma = '\0';
    wf_path_add_absolute(absolute, source);
    wf_text_add(absolute, ",");
    wf_path_add_absolute(absolute, comma + 1);
    const bool ok = wf_pairs_add_aligned(corpus, source, comma + 1, err);
    wf_corpus_end_split(corpus, WF_SPLIT_TRAIN);
    return ok;
}

static bool read_path(wf_corpus *corpus, const char *path, direction *d, wf_text *absolute,
                      wf_error *err)
{
    wf_path_add_absolute(absolute, path);
    if (wf_path_is_folder(path))
        return add_folder(corpus, wf_text_string(absolute), d, err);
    const bool ok = add_table(corpus, path, d, err);
    wf_corpus_end_split(corpus, WF_SPLIT_TRAIN);
    return ok;
}

/* `source` is cut up. */
static bool read_source(wf_corpus *corpus, char *source, wf_text *absolute, wf_error *err)
{
    direction d = {0};
    if (!cut_direction(source, &d, err))
        return false;
    char *comma = wf_source_comma(source);
    if (comma && *d.from.text)
        return wf_fail(err, "two files take no direction; name the sources first");
    if (comma)
        return read_aligned(corpus, source, comma, absolute, err);
    const bool ok = read_path(corpus, source, &d, absolute, err);
    if (*d.from.text)
        wf_text_add(absolute, ":%s-%s", d.from.text, d.to.text);
    return ok;
}

bool wf_pairs_read(wf_corpus *corpus, const char *source, wf_text *absolute, wf_error *err)
{
    char *copy = wf_copy_string(source, err);
    const bool ok = copy && read_source(corpus, copy, absolute, err);
    free(copy);
    return ok;
}

bool wf_pairs_parse(wf_corpus *corpus, const char *label, wf_passage rows, wf_error *err)
{
    const bool ok = wf_pairs_add_rows(corpus, label, rows, (wf_columns){0}, err);
    wf_corpus_end_split(corpus, WF_SPLIT_TRAIN);
    return ok;
}
