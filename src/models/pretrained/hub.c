#include "src/models/pretrained/hub.h"

#include <stdio.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/base/names.h"
#include "src/base/text.h"
#include "src/data/files.h"

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
/* The client passes over those that a model does not have. */
#define FILES                                                                                  \
    "config.json model.safetensors tokenizer.json tokenizer_config.json vocab.txt vocab.json " \
    "merges.txt"

static const char *after_word(const char *text)
{
    return *text == '.' || *text == '-' ? text : text + strspn(text, WORD);
}

/* The length of "org/name" or "name", before any "@revision"; 0 if it is no such thing. */
static int repository_length(const char *name)
{
    const char *last = name;
    const char *end = after_word(last);
    if (end > last && *end == '/') {
        last = end + 1;
        end = after_word(last);
    }
    const bool revised = *end == '@' && end[1] && !*after_word(end + 1);
    return end > last && (!*end || revised) ? (int)(end - name) : 0;
}

static void add_expanded(wf_text *path, const char *folder)
{
    const char *home = getenv("HOME");
    if (home && wf_starts_with(folder, "~/"))
        wf_text_add(path, "%s%s", home, folder + 1);
    else
        wf_text_add(path, "%s", folder);
}

static void add_cache(wf_text *path)
{
    static const struct {
        const char *variable;
        const char *below;
    } places[] = {
        {"HF_HUB_CACHE", ""},
        {"HUGGINGFACE_HUB_CACHE", ""},
        {"HF_HOME", "/hub"},
        {"XDG_CACHE_HOME", "/huggingface/hub"},
    };
    for (int i = 0; i < WF_COUNT(places); i++) {
        const char *value = getenv(places[i].variable);
        if (value && *value) {
            add_expanded(path, value);
            wf_text_add(path, "%s", places[i].below);
            return;
        }
    }
    add_expanded(path, "~/.cache/huggingface/hub");
}

/* A branch or a tag is a file that names a commit. Any other revision is a commit itself. */
static void add_snapshot(wf_text *path, const char *revision)
{
    wf_text ref = {0};
    wf_text_add(&ref, "%s/refs/%s", wf_text_string(path), revision);
    FILE *file = fopen(wf_text_string(&ref), "re");
    char commit[65];
    const bool named = file && fscanf(file, "%64[0-9a-f]", commit) == 1;
    wf_text_add(path, "/snapshots/%s", named ? commit : revision);
    if (file)
        (void)fclose(file);
    wf_text_clear(&ref);
}

void wf_hub_advise(const char *name, wf_error *err)
{
    const int length = repository_length(name);
    if (length == 0 || wf_path_is_folder(name))
        return;
    wf_error_append(err, "; to download it, run\n  hf download %.*s " FILES, length, name);
    if (name[length])
        wf_error_append(err, " --revision %s", name + length + 1);
    wf_error_append(err, "\n(`pip install huggingface_hub` gives that command)");
}

static void add_cached_model(wf_text *path, const char *name, int length)
{
    wf_text_add(path, "/models--");
    for (int i = 0; i < length; i++)
        wf_text_add_bytes(path, name[i] == '/' ? "--" : &name[i], name[i] == '/' ? 2 : 1);
    add_snapshot(path, name[length] ? name + length + 1 : "main");
}

char *wf_hub_find(const char *name, wf_error *err)
{
    wf_text path = {0};
    add_expanded(&path, name);
    if (wf_path_is_folder(wf_text_string(&path)))
        return wf_text_take(&path, err);
    const bool is_file = wf_path_exists(wf_text_string(&path));
    wf_text_clear(&path);
    const int length = repository_length(name);
    if (is_file || length == 0) {
        wf_error_set(err, WF_FAILED,
                     "'%s' is %s; give the folder that has the model's config.json, or a name "
                     "such as google-bert/bert-base-uncased",
                     name, is_file ? "a file" : "no folder");
        return NULL;
    }
    add_cache(&path);
    const int cache_length = (int)path.length;
    add_cached_model(&path, name, length);
    if (path.failed || wf_path_is_folder(wf_text_string(&path)))
        return wf_text_take(&path, err);
    wf_error_set(err, WF_FAILED, "'%s' is no folder, and is not in the Hugging Face cache at %.*s",
                 name, cache_length, wf_text_string(&path));
    wf_hub_advise(name, err);
    wf_text_clear(&path);
    return NULL;
}
