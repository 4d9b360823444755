#include "tests/support/training.h"

#include "src/graph/build.h"
#include "src/models/text_model.h"

typedef struct {
    wf_search_spec search;
    wf_error err;
} planned;

static planned plan(const char *overrides, bool translates)
{
    planned result = {0};
    wf_decode_options options = {0};
    wf_decode_plan made;
    if (wf_decode_options_set(&options, overrides, &result.err) &&
        wf_plan_decoding(&options, translates, translates ? WF_EOS : -1, &made, &result.err))
        result.search = made.search;
    else
        assert_int_equal(result.err.status, WF_BAD_USAGE);
    wf_decode_options_clear(&options);
    return result;
}

static void check_search(const char *overrides, bool translates, int64_t beam, double temperature)
{
    const planned p = plan(overrides, translates);
    assert_string_equal(p.err.message, "");
    assert_int_equal(p.search.beam, beam);
    assert_close(p.search.sampling.temperature, temperature, 0, 0);
}

static void language_models_sample_and_translations_do_not(void **state)
{
    (void)state;
    check_search("", false, 0, 0.8);
    check_search("temperature=0", false, 0, 0);
    check_search("beam=1", false, 0, 0);
    check_search("beam_size=4", false, 4, 0);
    check_search("", true, 4, 0);
    check_search("temperature=0", true, 0, 0);
    check_search(" top_k = 5, seed=2", true, 0, 0.8);
    check_search("beam=1,sampling_temp=2", true, 0, 2);
}

static void option_without_effect_is_an_error(void **state)
{
    (void)state;
    static const struct {
        const char *overrides;
        bool translates;
        const char *message;
    } cases[] = {
        {"beam=4,temperature=0.8", true, "temperature has no effect in beam search"},
        {"seed=0", true, "seed has no effect in beam search"},
        {"top_p=0.9,temperature=0", false, "top_p has no effect on greedy decoding"},
        {"alpha=0.6,beam=1", true, "alpha has no effect without beam search"},
        {"alpha=1,beam=2", false, "whose texts have no end"},
        {"extra_length=5", false, "no source"},
        {"extra_length=5,length=9", true, "with a length"},
        {"outputs=5", true, "5 outputs need a beam"},
        {"temperature=-1", false, "temperature"},
        {"baem=2", false, "beam"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        const planned p = plan(cases[i].overrides, cases[i].translates);
        assert_contains(p.err.message, cases[i].message);
    }
}

/* After each byte of "aé€" it writes the next, round and round. */
static wf_graph *cycle_model(void)
{
    static const unsigned char cycle[] = "aé€a";
    int32_t next[WF_BYTE_VALUES] = {0};
    for (const unsigned char *at = cycle; at[1]; at++)
        next[at[0]] = at[1];
    wf_error err = {0};
    wf_graph *g = wf_graph_new(WF_FLOAT32, &err);
    wf_tensor *table = wf_tensor_new(WF_INT32, WF_SHAPE({"byte", WF_BYTE_VALUES}), next, &err);
    assert_ok(g && table, err);
    wf_value *tokens = wf_input(g, "tokens", WF_INT32, WF_SHAPE({WF_BATCH, 2}, {"length", 3}));
    wf_value *following = wf_gather(g, wf_constant(g, table), tokens, "byte");
    wf_graph_export(g, "logits", wf_one_hot(g, following, (wf_dim){"vocab", WF_BYTE_VALUES}));
    wf_tensor_unref(table);
    return g;
}

static bool collect(void *pieces, const char *bytes, int64_t count, wf_error *err)
{
    (void)err;
    wf_text_add(pieces, "%.*s|", (int)count, bytes);
    return true;
}

static void text_is_streamed_in_whole_characters(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_text pieces = {0};
    wf_text_model m = {cycle_model(), wf_vocab_bytes(false, &err), wf_engine_new(NULL, 1, &err)};
    const wf_decode_plan greedy = {.search.eos = -1, .length = 8, .outputs = 1};
    const wf_decoding decoding = {
        m.engine,
        m.graph,
        m.vocab,
        greedy,
        (const char *[]){"longer than it sees: a"},
        1,
        .emit = collect,
        .context = &pieces,
    };
    wf_decoded decoded = {0};
    assert_ok(wf_decode(&decoding, &decoded, &err), err);
    assert_string_equal(wf_text_string(&pieces), "é|€|a|é|");
    assert_string_equal(wf_text_string(&decoded.outputs[0].items[0].text), "é€aé");
    wf_decoded_clear(&decoded);
    wf_text_clear(&pieces);
    wf_text_model_clear(&m);
}

static void trained_model_finishes_its_words(void **state)
{
    (void)state;
    training t = {0};
    assert_ok(train_small(&t, "learning_rate=0.01", (wf_train_options){150, .where.mesh = ""}),
              t.error);
    wf_text text = {0};
    assert_ok(wf_train_decode(&t.recipe, &t.checkpoint, "A fool greets his sh",
                              "length=6,temperature=0", &text, &t.error),
              t.error);
    assert_string_equal(wf_text_string(&text), "adow.\n");
    wf_text_clear(&text);
    training_clear(&t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(language_models_sample_and_translations_do_not),
        cmocka_unit_test(option_without_effect_is_an_error),
        cmocka_unit_test(text_is_streamed_in_whole_characters),
        cmocka_unit_test(trained_model_finishes_its_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
