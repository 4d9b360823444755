#include "tests/support/hub.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/draft.h"

#define HUB "cache/huggingface/hub"
#define COMMIT "0123456789abcdef0123456789abcdef01234567"

static test_path in_model(const char *model, const char *relative)
{
    return scratch_path(wf_format(HUB "/models--%s/%s", model, relative).text);
}

static void make_folder(test_path path)
{
    require(mkdir(path.text, 0700) == 0 || errno == EEXIST);
}

static void add_model(const char *model, const char *tiny)
{
    make_folder(in_model(model, ""));
    make_folder(in_model(model, "refs"));
    make_folder(in_model(model, "snapshots"));
    wf_error err = {0};
    assert_ok(wf_write_file(in_model(model, "refs/main").text, COMMIT, strlen(COMMIT), &err), err);
    const test_path folder = source_path(wf_format("tests/reference/encoders/%s", tiny).text);
    require(symlink(folder.text, in_model(model, "snapshots/" COMMIT).text) == 0 ||
            errno == EEXIST);
}

test_path use_tiny_hub(void)
{
    make_folder(scratch_path("cache"));
    make_folder(scratch_path("cache/huggingface"));
    make_folder(scratch_path(HUB));
    add_model("google-bert--bert-base-uncased", "bert_tiny");
    add_model("distilbert--distilgpt2", "gpt2_tiny");
    add_model("distilbert--distilbert-base-uncased-finetuned-sst-2-english",
              "distilbert_tiny_classifier");
    add_model("distilbert--distilbert-base-cased-distilled-squad", "distilbert_tiny_qa");
    require(setenv("HF_HUB_CACHE", scratch_path(HUB).text, 1) == 0);
    return scratch_path(HUB);
}
