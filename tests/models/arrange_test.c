#include "src/models/arrange.h"
#include "src/models/family.h"
#include "tests/support/support.h"

#define LARGE "num_hidden_layers=6, hidden_size=768, num_heads=12, d_ff=3072, vocab_size=30000,"

static wf_phrase layout_of(const char *settings, wf_arrangement asked)
{
    wf_error err = {0};
    wf_config *config = wf_preset_config("classify", &err);
    assert_ok(config && wf_config_set(config, settings, &err) &&
                  wf_config_preset(config)->family->origin->settle(config, NULL, NULL, &err),
              err);
    const wf_arranger arranger = wf_model_arranger(config);
    wf_sharding sharding = {0};
    assert_ok(wf_arrange(&asked, &arranger, NULL, &sharding, &err), err);
    wf_config_free(config);
    return wf_layout_phrase(&sharding);
}

static void a_large_model_on_short_texts_has_its_weights_split(void **state)
{
    (void)state;
    assert_string_equal(layout_of(LARGE "length=64", (wf_arrangement){.cores = 4}).text,
                        "heads:model;d_ff:model;vocab:model");
}

static void otherwise_the_batch_is_split(void **state)
{
    (void)state;
    const wf_arrangement four = {.cores = 4};
    const wf_phrase layouts[] = {
        layout_of(LARGE "length=512", four),
        layout_of(LARGE "length=64, freeze=encoder", four),
        layout_of(LARGE "length=64", (wf_arrangement){.cores = 8}),
        layout_of(LARGE "length=64", (wf_arrangement){"data:4"}),
        layout_of("num_hidden_layers=1, hidden_size=32, num_heads=4, vocab_size=999, length=8",
                  four),
    };
    for (int i = 0; i < WF_COUNT(layouts); i++)
        assert_string_equal(layouts[i].text, "batch:data");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_model_on_short_texts_has_its_weights_split),
        cmocka_unit_test(otherwise_the_batch_is_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
