/* From a tokenizer's files to its tokens: its kind's own, the added ones and the special ones. */
#include <inttypes.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "src/base/names.h"
#include "src/data/tokenizers/kind.h"

static const wf_tokenizer_kind *const kinds[] = {&wf_wordpiece, &wf_byte_bpe, &wf_unigram};

/* Tokens */

/* The entry of an id, which gets the spelling unless it has it already; or NULL. */
static wf_entry *spell(wf_tokenizer *t, const char *spelling, int64_t length, int64_t id,
                       wf_error *err)
{
    if (id < 0 || id >= WF_MAX_VOCAB) {
        wf_error_set(err, WF_FAILED, "the id of '%.*s' is not a whole number from 0 to %d",
                     (int)length, spelling, WF_MAX_VOCAB - 1);
        return NULL;
    }
    char *copy = wf_arena_alloc(&t->arena, length + 1, 1, err);
    if (!copy ||
        !wf_reserve(&t->entries.items, &t->entries.capacity, id + 1, sizeof(wf_entry), err))
        return NULL;
    memcpy(copy, spelling, (size_t)length);
    t->entries.count = wf_max_i64(t->entries.count, id + 1);
    wf_entry *entry = &t->entries.items[id];
    if (entry->spelling && !wf_same(entry->spelling, copy)) {
        wf_error_set(err, WF_FAILED, "both '%s' and '%s' have the id %" PRId64, entry->spelling,
                     copy, id);
        return NULL;
    }
    entry->spelling = copy;
    return entry;
}

bool wf_tokenizer_add(wf_tokenizer *t, const char *spelling, int64_t length, int64_t id,
                      wf_error *err)
{
    int32_t node = WF_TRIE_ROOT;
    for (int64_t at = 0; at < length;) {
        int32_t code;
        const int64_t bytes = utf8proc_iterate((const uint8_t *)spelling + at, length - at, &code);
        if (bytes < 0)
            return wf_fail(err, "it is not UTF-8; the file is cut off, or in another encoding");
        if (!wf_trie_extend(&t->spellings, &node, code, err))
            return false;
        at += bytes;
    }
    return spell(t, spelling, length, id, err) &&
           wf_trie_mark(&t->spellings, node, (int32_t)id, err);
}

static int64_t id_in(const json_t *value)
{
    return json_is_integer(value) ? json_integer_value(value) : WF_NO_TOKEN;
}

bool wf_tokenizer_add_all(wf_tokenizer *t, json_t *vocab, wf_error *err)
{
    if (json_object_size(vocab) == 0)
        return wf_fail(err, "it has no vocabulary; expected an object of tokens and their ids");
    const char *spelling;
    const json_t *id;
    json_object_foreach(vocab, spelling, id)
    {
        if (!wf_tokenizer_add(t, spelling, (int64_t)strlen(spelling), id_in(id), err))
            return false;
    }
    return true;
}

int32_t wf_tokenizer_own_id(const wf_tokenizer *t, const char *spelling)
{
    return wf_trie_value(&t->spellings, wf_trie_walk(&t->spellings, WF_TRIE_ROOT, spelling));
}

int32_t wf_tokenizer_id(const wf_tokenizer *t, const char *spelling)
{
    int32_t id = wf_tokenizer_own_id(t, spelling);
    for (int64_t i = t->entries.count - 1; id == WF_NO_TOKEN && i >= 0; i--)
        if (t->entries.items[i].literal && wf_same(t->entries.items[i].spelling, spelling))
            id = (int32_t)i;
    return id;
}

/* Added tokens. Of two files that list one, the first to be read says how it matches. */

static bool add_literal(wf_tokenizer *t, const char *spelling, int64_t id, const json_t *how,
                        wf_error *err)
{
    if (!*spelling)
        return wf_fail(err, "an added token has no content");
    wf_entry *entry = spell(t, spelling, (int64_t)strlen(spelling), id, err);
    if (!entry || entry->literal)
        return entry != NULL;
    entry->literal = true;
    entry->special = wf_member_flag(how, "special", false);
    entry->normalized = wf_member_flag(how, "normalized", !entry->special);
    entry->single_word = wf_member_flag(how, "single_word", false);
    entry->lstrip = wf_member_flag(how, "lstrip", false);
    entry->rstrip = wf_member_flag(how, "rstrip", false);
    return true;
}

static bool add_listed(wf_tokenizer *t, const json_t *list, wf_error *err)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *how = json_array_get(list, i);
        if (!add_literal(t, wf_member_string(how, "content", ""), id_in(json_object_get(how, "id")),
                         how, err))
            return false;
    }
    return true;
}

/* From id → token, as in tokenizer_config.json, or token → id, as in added_tokens.json. */
static bool add_mapped(wf_tokenizer *t, json_t *map, wf_error *err)
{
    const char *key;
    const json_t *value;
    json_object_foreach(map, key, value)
    {
        int64_t id = id_in(value);
        if (json_is_object(value) && !wf_parse_integer(key, &id))
            id = WF_NO_TOKEN;
        if (!add_literal(t, wf_member_string(value, "content", key), id, value, err))
            return false;
    }
    return true;
}

/* Special tokens */

static void make_special(wf_tokenizer *t, int32_t id)
{
    wf_entry *entry = &t->entries.items[id];
    entry->normalized = entry->normalized && entry->special;
    entry->literal = true;
    entry->special = true;
}

/* Sets `id` if `name` is a token's spelling, or an object with that as its content. */
static bool find_named(wf_tokenizer *t, const json_t *name, int32_t *id, wf_error *err)
{
    const char *spelling = wf_member_string(name, "content", json_string_value(name));
    if (!spelling || !*spelling)
        return true;
    *id = wf_tokenizer_id(t, spelling);
    if (*id == WF_NO_TOKEN)
        return wf_fail(err, "it names the special token '%s', which the vocabulary lacks",
                       spelling);
    make_special(t, *id);
    return true;
}

static bool name_specials(wf_tokenizer *t, const json_t *names, wf_error *err)
{
    for (int role = 0; role < WF_SPECIALS; role++) {
        const wf_phrase key = wf_format("%s_token", wf_special_name((wf_special)role));
        if (!find_named(t, json_object_get(names, key.text), &t->specials[role], err))
            return false;
    }
    const json_t *others = json_object_get(names, "additional_special_tokens");
    for (size_t i = 0; i < json_array_size(others); i++)
        if (!find_named(t, json_array_get(others, i), &(int32_t){0}, err))
            return false;
    return true;
}

static void default_specials(wf_tokenizer *t)
{
    for (int role = 0; role < WF_SPECIALS; role++) {
        if (t->specials[role] == WF_NO_TOKEN && t->kind->specials[role])
            t->specials[role] = wf_tokenizer_id(t, t->kind->specials[role]);
        if (t->specials[role] != WF_NO_TOKEN)
            make_special(t, t->specials[role]);
    }
}

static bool index_literal(wf_tokenizer *t, int32_t id, wf_chars work[3], wf_error *err)
{
    const wf_entry *entry = &t->entries.items[id];
    work[2].count = 0;
    if (!wf_chars_read(&work[2], entry->spelling, (int64_t)strlen(entry->spelling), false, err))
        return false;
    wf_stretch text = wf_chars_whole(&work[2]);
    if (entry->normalized && !wf_normalize(&t->normalizer, &text, work, err))
        return false;
    wf_links *trie = &t->literals[entry->normalized];
    int32_t node = WF_TRIE_ROOT;
    for (int64_t i = 0; i < text.count; i++)
        if (!wf_trie_extend(trie, &node, text.at[i].code, err))
            return false;
    return wf_trie_mark(trie, node, id, err);
}

static bool index_literals(wf_tokenizer *t, wf_error *err)
{
    wf_chars work[3] = {0};
    bool ok = true;
    for (int32_t id = 0; ok && id < t->entries.count; id++)
        ok = !t->entries.items[id].literal || index_literal(t, id, work, err);
    for (int i = 0; i < WF_COUNT(work); i++)
        free(work[i].items);
    return ok;
}

/* The whole */

static bool become(wf_tokenizer *t, const wf_tokenizer_kind *kind, wf_error *err)
{
    t->kind = kind;
    t->model = wf_alloc_array(1, kind->model_size, err);
    return t->model != NULL;
}

/* The first files of this format gave no type. */
static const char *model_type(const json_t *model)
{
    const json_t *vocab = json_object_get(model, "vocab");
    const wf_tokenizer_kind *shown = json_object_get(model, "merges") ? &wf_byte_bpe
                                     : json_is_array(vocab)           ? &wf_unigram
                                                                      : &wf_wordpiece;
    return wf_member_string(model, "type", vocab ? shown->type : "missing");
}

static bool read_json(wf_tokenizer *t, const json_t *root, wf_error *err)
{
    const char *type = model_type(json_object_get(root, "model"));
    for (int i = 0; i < WF_COUNT(kinds); i++)
        if (wf_same(type, kinds[i]->type))
            return become(t, kinds[i], err) && kinds[i]->read_json(t, root, err) &&
                   wf_normalizer_read(&t->normalizer, json_object_get(root, "normalizer"),
                                      t->config, err) &&
                   add_listed(t, json_object_get(root, "added_tokens"), err);
    return wf_fail(err, "its model is %s; expected WordPiece, BPE or Unigram", type);
}

static bool read_files(wf_tokenizer *t, wf_error *err)
{
    for (int i = 0; i < WF_COUNT(kinds); i++) {
        const char *const *files = kinds[i]->files;
        if (!files[0] || !wf_tokenizer_file(t, files[0], NULL))
            continue;
        if (files[1] && !wf_tokenizer_file(t, files[1], NULL))
            return wf_fail(err, "it needs %s beside it", files[1]);
        return become(t, kinds[i], err) && kinds[i]->read_files(t, err);
    }
    return wf_fail(err, "there is no vocabulary");
}

/* New references, or NULL for a file that is not there. */
typedef struct {
    json_t *config;
    json_t *root;
    json_t *added;
    json_t *names;
} documents;

static bool read_config(wf_tokenizer *t, documents *d, wf_error *err)
{
    static const char *const flags[] = {"do_lower_case", "strip_accents", "tokenize_chinese_chars",
                                        "add_prefix_space"};
    if (!wf_tokenizer_json(t, "tokenizer_config.json", &d->config, err))
        return false;
    t->config = d->config;
    for (int i = 0; i < WF_COUNT(flags); i++) {
        const json_t *flag = json_object_get(d->config, flags[i]);
        if (flag && !json_is_null(flag) && !json_is_boolean(flag))
            return wf_fail(err, "%s must be true or false, without quotes", flags[i]);
    }
    return true;
}

static bool blame(wf_tokenizer *t, const char *name)
{
    t->blamed = name;
    return true;
}

static bool read_documents(wf_tokenizer *t, documents *d, wf_error *err)
{
    if (!read_config(t, d, err) || !wf_tokenizer_json(t, "tokenizer.json", &d->root, err) ||
        !(d->root ? read_json(t, d->root, err) : read_files(t, err)))
        return false;
    const char *source = t->blamed;
    if (!(blame(t, "tokenizer_config.json") &&
          add_mapped(t, json_object_get(d->config, "added_tokens_decoder"), err) &&
          wf_tokenizer_json(t, "added_tokens.json", &d->added, err) &&
          add_mapped(t, d->added, err) &&
          wf_tokenizer_json(t, "special_tokens_map.json", &d->names, err) &&
          name_specials(t, d->names, err) && blame(t, "tokenizer_config.json") &&
          name_specials(t, d->config, err)))
        return false;
    default_specials(t);
    return blame(t, source) && (!t->kind->check || t->kind->check(t, err)) &&
           wf_tokenizer_read_frames(t, json_object_get(d->root, "post_processor"), err) &&
           index_literals(t, err);
}

bool wf_tokenizer_read(wf_tokenizer *t, wf_error *err)
{
    for (int role = 0; role < WF_SPECIALS; role++)
        t->specials[role] = WF_NO_TOKEN;
    documents d = {0};
    const bool ok = read_documents(t, &d, err);
    t->config = NULL;
    json_decref(d.config);
    json_decref(d.root);
    json_decref(d.added);
    json_decref(d.names);
    return ok;
}

void wf_tokenizer_free(wf_tokenizer *t)
{
    if (!t)
        return;
    if (t->model && t->kind->release)
        t->kind->release(t->model);
    free(t->model);
    wf_bundle_clear(&t->files);
    wf_arena_clear(&t->arena);
    free(t->entries.items);
    free(t->spellings.slots);
    free(t->literals[0].slots);
    free(t->literals[1].slots);
    wf_normalizer_clear(&t->normalizer);
    free(t);
}
