#include "src/data/text_files.h"

#include <string.h>
#include <zlib.h>

#include "src/data/encoding.h"

/* By the rule of grep and git, a zero byte near its start; but UTF-16 has those too. */
static bool is_binary(const char *path)
{
    char start[4096];
    gzFile file = gzopen(path, "rbe");
    const int count = file ? gzread(file, start, sizeof start) : 0;
    if (file)
        gzclose(file);
    if (count <= 0 || !memchr(start, 0, (size_t)count))
        return false;
    wf_text text = {0};
    const bool is_text = wf_text_file_peek(path, &text);
    wf_text_clear(&text);
    return !is_text;
}

/* So that the last word of one file does not run into the first of the next. */
static bool end_line(wf_spool *text, wf_error *err)
{
    char last = '\n';
    if (text->size > 0)
        wf_spool_read(text, text->size - 1, 1, &last);
    return last == '\n' || wf_spool_add(text, "\n", 1, err);
}

static bool names_splits(const char *folder, const wf_lines *files)
{
    bool named[WF_SPLITS + 1] = {false};
    for (int64_t i = 0; i < files->count; i++)
        named[wf_folder_split(folder, files->items[i])] = true;
    return named[WF_SPLIT_TRAIN] && (named[WF_SPLIT_EVAL] || named[WF_SPLIT_TEST]);
}

static void leave_out(wf_corpus *corpus, const char *path, const char *reason, int64_t *count)
{
    if (++*count == 1)
        wf_error_set(&corpus->warning, WF_FAILED, "'%s' is left out, as %s", path, reason);
}

static bool add_files(wf_corpus *corpus, const char *folder, const wf_lines *files, wf_error *err)
{
    const bool by_name = names_splits(folder, files);
    int64_t left_out = 0;
    for (int split = 0; split <= WF_SPLITS; split++) {
        for (int64_t i = 0; i < files->count; i++) {
            const char *path = files->items[i];
            if ((int)(by_name ? wf_folder_split(folder, path) : WF_SPLIT_TRAIN) != split)
                continue;
            if (split == WF_SPLITS)
                leave_out(corpus, path, "its name gives no split", &left_out);
            else if (is_binary(path))
                leave_out(corpus, path, "it is not text", &left_out);
            else if (!wf_file_append(path, &corpus->text, &corpus->warning, err) ||
                     !end_line(&corpus->text, err) ||
                     !wf_list_add(&corpus->file_ends, corpus->text.size, err))
                return false;
        }
        if (split < WF_SPLITS)
            wf_corpus_end_split(corpus, split);
    }
    if (left_out > 1)
        wf_error_append(&corpus->warning, "; %s files are left out in all",
                        wf_format_count(left_out).text);
    return true;
}

static bool add_folder(wf_corpus *corpus, const char *folder, wf_error *err)
{
    wf_lines files = {0};
    const bool ok = wf_folder_list(folder, &files, err) && add_files(corpus, folder, &files, err);
    wf_lines_clear(&files);
    return ok && (corpus->sizes[WF_SPLIT_TRAIN] > 0 ||
                  wf_fail(err, "the folder '%s' has no text to train on", folder));
}

bool wf_running_text_read(wf_corpus *corpus, const char *path, wf_text *absolute, wf_error *err)
{
    wf_path_add_absolute(absolute, path);
    if (wf_path_is_folder(path))
        return add_folder(corpus, wf_text_string(absolute), err);
    if (!wf_path_exists(path) && wf_source_exists(path))
        return wf_fail(err,
                       "the data '%s' is pairs, but running text is wanted; for pairs use a model "
                       "with an encoder, such as translate_tiny",
                       path);
    if (!wf_file_load(path, &corpus->text, &corpus->warning, err))
        return false;
    wf_corpus_end_split(corpus, WF_SPLIT_TRAIN);
    return corpus->text.size > 0 ||
           wf_fail(err, "the data '%s' is empty; give a file with some text in it", path);
}

bool wf_running_text_parse(wf_corpus *corpus, const char *label, wf_passage text, wf_error *err)
{
    bool ok = text.size > 0 || wf_fail(err, "the data '%s' is empty; give some text", label);
    wf_text block = {0};
    for (; ok && text.size > 0; block.length = 0)
        ok = wf_passage_take(&text, &block, err) &&
             wf_spool_add(&corpus->text, block.bytes, block.length, err);
    wf_text_clear(&block);
    wf_corpus_end_split(corpus, WF_SPLIT_TRAIN);
    return ok;
}
