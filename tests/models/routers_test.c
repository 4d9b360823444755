/* Routers in a transformer that trains. */
#include "tests/support/training.h"

#include <math.h>

#include "src/decode/rewrite.h"
#include "src/models/expert_settings.h"

static wf_train_options for_steps(int64_t steps)
{
    return (wf_train_options){steps, .where.mesh = "data:1", .where.layout = "batch:data",
                              .seed = 3};
}

static wf_phrase with_router(const wf_router *router, const char *more)
{
    return wf_format("router=%s, %s", router->name, more);
}

static void the_setting_offers_the_routers_of_the_table(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_config *config = small_config("");
    const wf_setting *setting = wf_config_setting(config, wf_config_find(config, "router", &err));
    for (const char *const *choice = setting->choices; *choice; choice++)
        assert_non_null(wf_router_named(*choice));
    for (int i = 0; wf_router_at(i); i++) {
        assert_ok(wf_config_assign(config, "gating_type", wf_router_at(i)->name, &err), err);
        assert_ptr_equal(wf_config_router(config), wf_router_at(i));
    }
    wf_config_free(config);
}

static void every_router_learns_and_reports_without_a_warning(void **state)
{
    (void)state;
    for (int i = 0; wf_router_at(i); i++) {
        training t = {0};
        assert_ok(train_small(&t, with_router(wf_router_at(i), "").text, for_steps(30)), t.error);
        assert_true(training_metric(&t, "eval/loss", 30) <
                    training_metric(&t, "cross_entropy", 1) - 1);
        assert_int_equal(training_metric_count(&t, "load_cv2/layer1"), 30);
        assert_in_range(training_metric(&t, "dropped/layer1", 30) * 100, 0, 60);
        assert_in_range(training_metric(&t, "entropy/layer1", 30) * 100, 1, log(8) * 100);
        if (strstr(wf_text_string(&t.notes), "warning"))
            test_fail("%s: %s", wf_router_at(i)->name, wf_text_string(&t.notes));
        training_clear(&t);
    }
}

static void the_loss_is_the_sum_of_its_logged_parts(void **state)
{
    (void)state;
    training t = {0};
    assert_ok(train_small(&t, "router=topk, z_loss_coef=0.5, num_hidden_layers=1", for_steps(3)),
              t.error);
    const double balance = training_metric(&t, "importance_loss/layer0", 3) +
                           training_metric(&t, "load_loss/layer0", 3);
    assert_close(training_metric(&t, "balance_loss", 3), balance, 1e-6, 0);
    assert_close(training_metric(&t, "loss", 3),
                 training_metric(&t, "cross_entropy", 3) + 0.01 * balance +
                     0.5 * training_metric(&t, "z_loss/layer0", 3),
                 1e-6, 0);
    training_clear(&t);
}

enum { ROWS = 8, LENGTH = 12, KEPT = 5 };

/* Only the first KEPT tokens of the last row do not depend on `variety`. */
static wf_tensor *logits_of(wf_graph *g, int variety)
{
    wf_error err = {0};
    int32_t tokens[ROWS * LENGTH];
    for (int i = 0; i < ROWS * LENGTH; i++)
        tokens[i] = 'a' + (i / LENGTH == ROWS - 1 && i % LENGTH < KEPT ? i % 2 : i * variety % 26);
    wf_tensor *t =
        wf_tensor_new(WF_INT32, WF_SHAPE({"batch", ROWS}, {"length", LENGTH}), tokens, &err);
    wf_bundle feeds = {0};
    assert_ok(t && wf_bundle_put(&feeds, "tokens", t, &err), err);
    wf_value *logits = wf_graph_exported(g, "logits");
    wf_tensor *got = NULL;
    compute_on("", "", &(wf_request){g, &logits, 1}, NULL, &feeds, &got);
    wf_bundle_clear(&feeds);
    wf_tensor_unref(t);
    return got;
}

/* How far those tokens' logits move when all the others change. */
static double influence_of_others(const char *overrides, bool trains)
{
    wf_error err = {0};
    wf_config *config = small_config(overrides);
    wf_graph *g = wf_model_build(config, trains, &err);
    assert_ok(g, err);
    wf_tensor *a = logits_of(g, 0);
    wf_tensor *b = logits_of(g, 7);
    const int64_t vocab = wf_tensor_count(a) / ROWS / LENGTH;
    double largest = 0;
    for (int64_t i = 0; i < KEPT * vocab; i++) {
        const int64_t at = vocab * (ROWS - 1) * LENGTH + i;
        largest = fmax(largest, fabs(wf_tensor_get(a, at) - wf_tensor_get(b, at)));
    }
    wf_tensor_unref(a);
    wf_tensor_unref(b);
    wf_graph_free(g);
    wf_config_free(config);
    return largest;
}

static void in_evaluation_no_later_token_or_other_row_changes_a_logit(void **state)
{
    (void)state;
    for (int i = 0; wf_router_at(i); i++) {
        const wf_phrase tight =
            with_router(wf_router_at(i), "precision=float64, capacity_factor=0.9");
        assert_close(influence_of_others(tight.text, false), 0, 0, 1e-12);
    }
    assert_true(influence_of_others("router=expert_choice", true) > 1e-3);
    assert_true(influence_of_others("router=switch, capacity_factor=0.9", true) > 1e-3);
}

static void every_router_with_shared_experts_can_be_rewritten_for_decoding(void **state)
{
    (void)state;
    for (int i = 0; wf_router_at(i); i++) {
        wf_error err = {0};
        wf_config *config = small_config(with_router(wf_router_at(i), "shared_experts=2").text);
        wf_graph *model = wf_model_build(config, false, &err);
        wf_graph *start = model ? wf_start_graph(model, 2, KEPT, &err) : NULL;
        assert_ok(start, err);
        wf_graph_free(start);
        wf_graph_free(model);
        wf_config_free(config);
    }
}

static void router_state_is_checkpointed_and_resumes_to_the_bit(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"router=loss_free, bias_rate=0.05", "layer1/experts/router/balance"},
        {"router=expert_choice", "layer1/experts/router/threshold"},
        {"router=vq, ema=true, vq_decay=0.5", "layer1/experts/router/code_sums"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        training whole = {0};
        training parts = {0};
        assert_ok(train_small(&whole, cases[i][0], for_steps(8)), whole.error);
        assert_ok(train_small(&parts, cases[i][0], for_steps(4)), parts.error);
        const wf_tensor *want = wf_bundle_get(&whole.checkpoint, cases[i][1]);
        const wf_tensor *early = wf_bundle_get(&parts.checkpoint, cases[i][1]);
        require(want && early);
        assert_true(memcmp(wf_tensor_data(want), wf_tensor_data(early),
                           (size_t)wf_tensor_bytes(want)) != 0);
        assert_ok(training_resume(&parts, 8), parts.error);
        assert_tensors_close(wf_bundle_get(&parts.checkpoint, cases[i][1]), want, 0, 0);
        assert_close(training_metric(&parts, "eval/loss", 8),
                     training_metric(&whole, "eval/loss", 8), 0, 0);
        training_clear(&whole);
        training_clear(&parts);
    }
}

static double final_imbalance(const char *overrides)
{
    training t = {0};
    double sum = 0;
    assert_ok(train_small(&t, overrides, for_steps(40)), t.error);
    for (int step = 31; step <= 40; step++)
        sum += training_metric(&t, "load_cv2/layer1", step);
    training_clear(&t);
    return sum;
}

static void the_bias_evens_the_load_without_a_loss(void **state)
{
    (void)state;
    assert_true(final_imbalance("router=loss_free, bias_rate=0.02") <
                final_imbalance("router=loss_free, bias_rate=0") / 2);
}

static void trouble_is_named_with_its_remedy(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"router=switch, moe_loss_coef=0, learning_rate=0.3",
         "have collapsed: a few of them get nearly all the tokens; raise moe_loss_coef"},
        {"moe_k=1", "no gradient from the task's loss; set moe_k=2, or router=switch"},
        {"router=vq, moe_loss_coef=0", "the router of layer0 gets no gradient"},
        {"router=switch, moe_k=3", "moe_k=3 has no effect unless"},
        {"router=switch, moe_k=2", "moe_k=2 has no effect unless"}, /* as the preset has it */
        {"router=loss_free, z_loss_coef=0.1", "z_loss_coef=0.1 has no effect unless"},
        {"soft_em=true", "soft_em=true has no effect unless router is vq"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        training t = {0};
        assert_ok(train_small(&t, cases[i][0], for_steps(i == 0 ? 80 : 2)), t.error);
        assert_contains(wf_text_string(&t.notes), cases[i][1]);
        training_clear(&t);
    }
}

static void settings_that_cannot_go_together_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"router=top2, num_experts=1", "router=top2 sends each token to 2 experts"},
        {"router=vq, residual_centroids=true", "set moe_k=1"},
        {"router=vq, random_top_k=9", "random_top_k is 9, but can be at most num_experts, 8"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        training t = {0};
        assert_false(train_small(&t, cases[i][0], for_steps(1)));
        assert_contains(t.error.message, cases[i][1]);
        training_clear(&t);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_setting_offers_the_routers_of_the_table),
        cmocka_unit_test(every_router_learns_and_reports_without_a_warning),
        cmocka_unit_test(the_loss_is_the_sum_of_its_logged_parts),
        cmocka_unit_test(in_evaluation_no_later_token_or_other_row_changes_a_logit),
        cmocka_unit_test(every_router_with_shared_experts_can_be_rewritten_for_decoding),
        cmocka_unit_test(router_state_is_checkpointed_and_resumes_to_the_bit),
        cmocka_unit_test(the_bias_evens_the_load_without_a_loss),
        cmocka_unit_test(trouble_is_named_with_its_remedy),
        cmocka_unit_test(settings_that_cannot_go_together_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
