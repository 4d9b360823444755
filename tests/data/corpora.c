#include "tests/data/corpora.h"

#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

void corpus_write_bytes(const char *name, const void *bytes, int64_t count)
{
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++)
        mkdir(scratch_path(wf_format("%.*s", (int)(slash - name), name).text).text, 0700);
    const char *dot = strrchr(name, '.');
    gzFile file = gzopen(scratch_path(name).text, dot && wf_same(dot, ".gz") ? "wb1" : "wbT");
    require(file);
    assert_int_equal(gzwrite(file, bytes, (unsigned)count), count);
    assert_int_equal(gzclose(file), Z_OK);
}

void corpus_write(const char *name, const char *text)
{
    corpus_write_bytes(name, text, (int64_t)strlen(text));
}

int enter_scratch(void **state)
{
    (void)state;
    return chdir(scratch_path(".").text);
}

wf_dataset *corpus_open(const char *source, const char *content)
{
    wf_error err = {0};
    wf_dataset *data = wf_dataset_open(source, content, &err);
    assert_ok(data, err);
    return data;
}

wf_dataset *corpus_hold(const char *content, const char *text)
{
    wf_error err = {0};
    wf_dataset *data = wf_dataset_from_memory("held", content, text, (int64_t)strlen(text), &err);
    assert_ok(data, err);
    return data;
}

wf_error corpus_refusal(const char *source, const char *content)
{
    wf_error err = {0};
    if (wf_dataset_open(source, content, &err))
        test_fail("'%s' was accepted", source);
    return err;
}

wf_phrase corpus_listing(const wf_dataset *data, wf_split split)
{
    wf_lines sources = {0};
    wf_lines targets = {0};
    wf_error err = {0};
    assert_ok(wf_dataset_read(data, split, INT64_MAX, &sources, &targets, &err), err);
    wf_phrase listing = {""};
    for (int64_t i = 0; i < targets.count; i++)
        listing = wf_format("%s%s%s%s|", listing.text, i < sources.count ? sources.items[i] : "",
                            i < sources.count ? ">" : "", targets.items[i]);
    wf_lines_clear(&sources);
    wf_lines_clear(&targets);
    return listing;
}

void add_made_up_words(wf_text *text, wf_random *random, int64_t count)
{
    static const char *const syllables[] = {"ta", "ke", "mü", "ro", "s", "lin", "aa", "we"};
    for (int64_t word = 0; word < count; word++) {
        wf_text_add_bytes(text, " ", word > 0);
        for (int64_t left = 1 + wf_random_below(random, 4); left > 0; left--) {
            const char *syllable = syllables[wf_random_below(random, WF_COUNT(syllables))];
            wf_text_add_bytes(text, syllable, (int64_t)strlen(syllable));
        }
    }
}
