/* A tokenizer's files: in a folder, in a recipe, and as text. It keeps them as they were. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "src/base/names.h"
#include "src/data/encoding.h"
#include "src/data/files.h"
#include "src/data/tokenizers/kind.h"

enum { VOCABULARIES = 3, LARGEST_FILE = 256 << 20 };

/* The first VOCABULARIES of them hold tokens. */
static const char *const names[] = {
    "tokenizer.json",
    "vocab.txt",
    "vocab.json",
    "merges.txt",
    "tokenizer_config.json",
    "added_tokens.json",
    "special_tokens_map.json",
};

/* A file is a uint8 tensor of its bytes and then a zero. */
static const wf_tensor *kept(const wf_bundle *tensors, const char *name)
{
    return wf_bundle_get(tensors, wf_format("vocabulary/%s", name).text);
}

static bool copy_files(const wf_bundle *from, wf_bundle *to, wf_error *err)
{
    for (int i = 0; i < WF_COUNT(names); i++) {
        const wf_phrase key = wf_format("vocabulary/%s", names[i]);
        wf_tensor *file = wf_bundle_get(from, key.text);
        if (!file)
            continue;
        const wf_shape *shape = wf_tensor_shape(file);
        if (wf_tensor_dtype(file) != WF_UINT8 || shape->rank != 1 || shape->dims[0].size < 1 ||
            ((const char *)wf_tensor_data(file))[shape->dims[0].size - 1] != 0)
            return wf_fail(err, "its %s is not text", names[i]);
        if (!wf_bundle_put(to, key.text, file, err))
            return false;
    }
    return true;
}

static wf_span text_of(const wf_tensor *file)
{
    return (wf_span){wf_tensor_data(file), (size_t)wf_tensor_shape(file)->dims[0].size - 1};
}

const char *wf_tokenizer_file(wf_tokenizer *t, const char *name, int64_t *length)
{
    const wf_tensor *file = kept(&t->files, name);
    if (!file)
        return NULL;
    t->blamed = name;
    if (length)
        *length = (int64_t)text_of(file).count;
    return text_of(file).bytes;
}

bool wf_tokenizer_json(wf_tokenizer *t, const char *name, json_t **object, wf_error *err)
{
    int64_t length;
    const char *text = wf_tokenizer_file(t, name, &length);
    if (!text)
        return true;
    json_error_t problem;
    *object = json_loadb(text, (size_t)length, 0, &problem);
    /* A tokenizer with no limit, as XLNet's is, has a model_max_length of 31 digits. */
    if (!*object && json_error_code(&problem) == json_error_numeric_overflow)
        *object = json_loadb(text, (size_t)length, JSON_DECODE_INT_AS_REAL, &problem);
    if (!*object && (json_error_code(&problem) == json_error_premature_end_of_input ||
                     length == 0 || (problem.position >= length && text[length - 1] != '}')))
        return wf_fail(err, "it is cut off after %s bytes; fetch it again",
                       wf_format_count(length).text);
    if (!*object)
        return wf_fail(err, "it is not JSON in UTF-8: line %d, column %d: %s", problem.line,
                       problem.column, problem.text);
    return json_is_object(*object) || wf_fail(err, "it is a list; expected a JSON object");
}

bool wf_tokenizer_lines(wf_tokenizer *t, const char *name, wf_line_taker *take, wf_error *err)
{
    int64_t length = 0;
    const char *text = wf_tokenizer_file(t, name, &length);
    if (length > 0 && memchr(text, 0, (size_t)length))
        return wf_fail(err, "it has zero bytes, as UTF-16 does; expected text in UTF-8");
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    for (int64_t at = 0, index = 0; at < length; index++) {
        const int64_t whole = (int64_t)strcspn(text + at, "\r\n");
        int64_t count = whole;
        while (count > 0 && isspace((unsigned char)text[at + count - 1]))
            count--;
        if (!take(t, text + at, count, index, err)) {
            wf_error_prefix(err, "line %" PRId64, index + 1);
            return false;
        }
        at += whole + (wf_starts_with(text + at + whole, "\r\n") ? 2 : 1);
    }
    return true;
}

/* Folders */

const char *wf_tokenizer_file_name(int index)
{
    return index < WF_COUNT(names) ? names[index] : NULL;
}

bool wf_folder_has_tokenizer(const char *folder)
{
    for (int i = 0; i < VOCABULARIES; i++)
        if (wf_folder_has(folder, names[i]))
            return true;
    return false;
}

/* The room for a file's bytes, which the bundle owns; or NULL. */
static char *add_file(wf_bundle *files, const char *name, int64_t size, wf_error *err)
{
    wf_tensor *file = wf_tensor_new(WF_UINT8, WF_SHAPE({"byte", size + 1}), NULL, err);
    if (!file)
        return NULL;
    char *bytes = wf_tensor_edit(file);
    bytes[size] = 0;
    const bool ok = wf_bundle_put(files, wf_format("vocabulary/%s", name).text, file, err);
    wf_tensor_unref(file);
    return ok ? bytes : NULL;
}

bool wf_tokenizer_keep(wf_bundle *files, const char *name, wf_span text, wf_error *err)
{
    char *bytes = add_file(files, name, (int64_t)text.count, err);
    if (bytes)
        memcpy(bytes, text.bytes, text.count);
    return bytes != NULL;
}

static bool keep_path(wf_bundle *files, const char *path, const char *name, wf_error *err)
{
    wf_spool spool = {0};
    bool ok = wf_file_load(path, &spool, NULL, err);
    if (ok && spool.size > LARGEST_FILE)
        ok = wf_fail(err, "'%s' has %s; a tokenizer's file may have %s", path,
                     wf_format_bytes(spool.size).text, wf_format_bytes(LARGEST_FILE).text);
    char *bytes = ok ? add_file(files, name, spool.size, err) : NULL;
    if (bytes)
        wf_spool_read(&spool, 0, spool.size, bytes);
    wf_spool_clear(&spool);
    return bytes != NULL;
}

static bool keep_file(wf_bundle *files, const char *folder, const char *name, wf_error *err)
{
    char *path = wf_path_in(folder, name, err);
    const bool ok = path && keep_path(files, path, name, err);
    free(path);
    return ok;
}

static bool keep_files(wf_bundle *files, const char *folder, wf_error *err)
{
    if (!wf_path_exists(folder))
        return wf_fail(err, "there is no folder '%s'", folder);
    if (!wf_path_is_folder(folder))
        return wf_fail(err, "'%s' is a file; give the folder that it is in", folder);
    if (!wf_folder_has_tokenizer(folder))
        return wf_fail(
            err, "'%s' has no tokenizer.json, vocab.txt or vocab.json%s", folder,
            wf_folder_has(folder, "spiece.model")
                ? "; spiece.model is not read, so fetch the model's tokenizer.json, or make it in "
                  "transformers: AutoTokenizer.from_pretrained(folder).save_pretrained(folder)"
                : "");
    for (int i = 0; i < WF_COUNT(names); i++)
        if (wf_folder_has(folder, names[i]) && !keep_file(files, folder, names[i], err))
            return false;
    return true;
}

/* Nothing in vocab.txt says where it should end. A model may have more ids than tokens, but then
 * its file ends with a whole line. */
static bool check_ending(wf_tokenizer *t, const char *folder, wf_error *err)
{
    int64_t length;
    const char *text = wf_tokenizer_file(t, "vocab.txt", &length);
    if (!text || kept(&t->files, "tokenizer.json") || text[length - 1] == '\n')
        return true;
    char *path = wf_path_in(
        folder, wf_folder_has(folder, "config.json") ? "config.json" : "bert_config.json", err);
    if (!path)
        return false;
    json_t *config = wf_text_file_json(path, &(wf_error){0});
    const int64_t expected = json_integer_value(json_object_get(config, "vocab_size"));
    json_decref(config);
    free(path);
    return t->entries.count >= expected ||
           wf_fail(err, "it is cut off after %s of the model's %s tokens; fetch it again",
                   wf_format_count(t->entries.count).text, wf_format_count(expected).text);
}

wf_vocab *wf_vocab_open(const char *folder, wf_error *err)
{
    wf_tokenizer *t = wf_alloc_array(1, sizeof *t, err);
    if (t && keep_files(&t->files, folder, err) && wf_tokenizer_read(t, err) &&
        check_ending(t, folder, err))
        return wf_vocab_around(t, err);
    if (t && t->blamed)
        wf_error_prefix(err, "'%s%s%s'", folder, wf_ends_with(folder, "/") ? "" : "/", t->blamed);
    wf_tokenizer_free(t);
    return NULL;
}

/* With no config to say so, capitals outside "[PAD]" and its like show that a list is cased. */
static bool keep_casing(wf_bundle *files, wf_error *err)
{
    const wf_tensor *list = kept(files, "vocab.txt");
    bool cased = false;
    bool bracketed = false;
    for (const char *at = list ? text_of(list).bytes : ""; *at && !cased; at++) {
        bracketed = *at != '\n' && (bracketed || *at == '[');
        cased = !bracketed && *at >= 'A' && *at <= 'Z';
    }
    const wf_phrase config = wf_format("{\"do_lower_case\": %s}\n", cased ? "false" : "true");
    return !list || wf_tokenizer_keep(files, "tokenizer_config.json",
                                      (wf_span){config.text, strlen(config.text)}, err);
}

wf_vocab *wf_vocab_open_file(const char *path, wf_error *err)
{
    const bool is_json = wf_same(wf_path_extension(path).text, "json");
    wf_tokenizer *t = wf_alloc_array(1, sizeof *t, err);
    if (t && keep_path(&t->files, path, is_json ? "tokenizer.json" : "vocab.txt", err) &&
        keep_casing(&t->files, err) && wf_tokenizer_read(t, err))
        return wf_vocab_around(t, err);
    if (t && t->blamed)
        wf_error_prefix(err, "'%s'", path);
    wf_tokenizer_free(t);
    return NULL;
}

bool wf_vocab_write(const wf_vocab *vocab, const char *folder, wf_error *err)
{
    bool ok = true;
    for (int i = 0; ok && i < WF_COUNT(names); i++) {
        const wf_tensor *file = kept(&wf_vocab_tokenizer(vocab)->files, names[i]);
        if (!file)
            continue;
        char *path = wf_path_in(folder, names[i], err);
        ok = path && wf_write_file(path, text_of(file).bytes, text_of(file).count, err);
        free(path);
    }
    return ok;
}

/* Recipes */

bool wf_tokenizer_save(const wf_tokenizer *t, wf_bundle *tensors, wf_error *err)
{
    return copy_files(&t->files, tensors, err);
}

bool wf_tokenizer_is_saved(const wf_bundle *tensors)
{
    for (int i = 0; i < VOCABULARIES; i++)
        if (kept(tensors, names[i]))
            return true;
    return false;
}

wf_vocab *wf_tokenizer_load(const wf_bundle *tensors, wf_error *err)
{
    wf_tokenizer *t = wf_alloc_array(1, sizeof *t, err);
    if (t && copy_files(tensors, &t->files, err) && wf_tokenizer_read(t, err))
        return wf_vocab_around(t, err);
    if (t && t->blamed)
        wf_error_prefix(err, "%s", t->blamed);
    wf_tokenizer_free(t);
    return NULL;
}
