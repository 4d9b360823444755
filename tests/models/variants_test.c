/* The transformer under combinations of its settings. All of them are built. The costlier checks
 * take a few, among which every two choices of different settings meet. */
#include <math.h>

#include "src/graph/build.h"
#include "tests/support/transformers.h"
#include "tests/support/trial.h"

enum { MOST_CHOICES = 4 };

static const char *const choices[][MOST_CHOICES] = {
    {"architecture=encoder_decoder, target_space_embedding=true", "architecture=decoder",
     "architecture=decoder, vocabulary=subwords, vocab_size=260"},
    {"norm_position=pre", "norm_position=post",
     "layer_preprocess_sequence=dn, layer_postprocess_sequence=nda"},
    {"norm_type=layer", "norm_type=rms"},
    {"positions=sinusoidal", "positions=learned", "positions=rotary"},
    {"activation=relu", "activation=gelu, use_bias=true", "activation=swiglu, initializer=scaled"},
    {"num_experts=0", "num_experts=3", "num_experts=4, layer_pattern=de, expert_d_ff=5"},
    {"tie_embeddings=true", "tie_embeddings=false"},
};

enum { AXES = WF_COUNT(choices) };

static const test_pair pairs[] = {{"abcde", "vw"}, {"ba", "zyxwvu"}, {"c", "xyz"}};

static int choice_count(int axis)
{
    int count = 1;
    while (count < MOST_CHOICES && choices[axis][count])
        count++;
    return count;
}

static int combination_count(void)
{
    int count = 1;
    for (int axis = 0; axis < AXES; axis++)
        count *= choice_count(axis);
    return count;
}

typedef struct {
    int picks[AXES];
    char overrides[512];
} variant;

static variant variant_of(int number)
{
    variant v = {.overrides = "dropout=0.1, attention_dropout=0.2, feed_forward_dropout=0.1"};
    for (int axis = 0; axis < AXES; axis++) {
        v.picks[axis] = number % choice_count(axis);
        number /= choice_count(axis);
        const size_t used = strlen(v.overrides);
        snprintf(v.overrides + used, sizeof v.overrides - used, ", %s",
                 choices[axis][v.picks[axis]]);
    }
    return v;
}

typedef bool meetings[AXES][MOST_CHOICES][AXES][MOST_CHOICES];

static int count_new_meetings(meetings met, const variant *v, bool mark)
{
    int count = 0;
    for (int a = 0; a < AXES; a++) {
        for (int b = 0; b < a; b++) {
            count += !met[a][v->picks[a]][b][v->picks[b]];
            met[a][v->picks[a]][b][v->picks[b]] |= mark;
        }
    }
    return count;
}

/* Each time, takes the variant in which most choices meet for the first time. */
static void for_covering_variants(void (*check)(const char *overrides))
{
    meetings met = {0};
    for (;;) {
        variant best = variant_of(0);
        for (int number = 1; number < combination_count(); number++) {
            const variant v = variant_of(number);
            if (count_new_meetings(met, &v, false) > count_new_meetings(met, &best, false))
                best = v;
        }
        if (count_new_meetings(met, &best, true) == 0)
            return;
        check(best.overrides);
    }
}

static void every_combination_builds(void **state)
{
    (void)state;
    for (int number = 0; number < combination_count(); number++) {
        wf_graph *g = tiny_transformer(variant_of(number).overrides, number % 5 > 0);
        assert_non_null(wf_graph_exported(g, number % 5 > 0 ? "loss" : "task_loss"));
        wf_graph_free(g);
    }
}

static void move_weight(wf_engine *engine, const wf_value *weight, const wf_tensor *direction,
                        double amount)
{
    wf_error err = {0};
    wf_tensor *value = wf_engine_get(engine, wf_value_name(weight), &err);
    assert_ok(value, err);
    double *elements = wf_tensor_edit(value);
    for (int64_t i = 0; i < wf_tensor_count(value); i++)
        elements[i] += amount * wf_tensor_get(direction, i);
    assert_ok(wf_engine_set(engine, wf_value_name(weight), value, &err), err);
    wf_tensor_unref(value);
}

typedef struct {
    wf_engine *engine;
    const wf_executable *loss;
    wf_bundle feeds;
} probe;

static double loss_of(const probe *p)
{
    wf_error err = {0};
    wf_tensor *loss = NULL;
    assert_ok(wf_engine_call(p->engine, p->loss, &p->feeds, (wf_key){1, 1}, &loss, &err), err);
    const double value = wf_tensor_get(loss, 0);
    wf_tensor_unref(loss);
    return value;
}

static void check_slope(const probe *p, const wf_value *weight, const wf_tensor *gradient,
                        const char *overrides)
{
    const double step = 1e-6;
    wf_tensor *direction = seeded_tensor(WF_FLOAT64, &weight->shape, "direction");
    double claimed = 0;
    for (int64_t i = 0; i < wf_tensor_count(direction); i++)
        claimed += wf_tensor_get(gradient, i) * wf_tensor_get(direction, i);
    move_weight(p->engine, weight, direction, step);
    const double above = loss_of(p);
    move_weight(p->engine, weight, direction, -2 * step);
    const double slope = (above - loss_of(p)) / (2 * step);
    move_weight(p->engine, weight, direction, step);
    if (!(fabs(slope - claimed) <= 1e-7 + 1e-6 * fabs(slope)))
        test_fail("%s: the slope of %s is %.12g, but its gradient says %.12g", overrides,
                  wf_value_name(weight), slope, claimed);
    wf_tensor_unref(direction);
}

static void check_differences(const char *overrides)
{
    wf_error err = {0};
    differentiated d = differentiate(tiny_transformer(overrides, true));
    const wf_sharding one = sharding_of("", "");
    probe p = {wf_engine_new(&one, 1, &err), .feeds = pair_feeds(d.g, pairs)};
    assert_ok(p.engine, err);
    p.loss = wf_engine_load(p.engine, &(wf_request){d.g, d.outputs, 1}, &err);
    const wf_executable *all =
        wf_engine_load(p.engine, &(wf_request){d.g, d.outputs, 1 + d.weight_count}, &err);
    assert_ok(p.loss && all && wf_engine_initialize(p.engine, d.g, 1, &err), err);
    for (int i = 0; i < d.weight_count; i++) { /* so that no bias is 0, and no scale 1 */
        wf_tensor *noise =
            seeded_tensor(WF_FLOAT64, &d.weights[i]->shape, wf_value_name(d.weights[i]));
        move_weight(p.engine, d.weights[i], noise, 0.2);
        wf_tensor_unref(noise);
    }
    assert_ok(wf_engine_call(p.engine, all, &p.feeds, (wf_key){1, 1}, d.values, &err), err);
    for (int i = 0; i < d.weight_count; i++)
        check_slope(&p, d.weights[i], d.values[1 + i], overrides);
    wf_bundle_clear(&p.feeds);
    wf_engine_free(p.engine);
    differentiated_clear(&d);
}

static void each_weights_gradient_matches_finite_differences(void **state)
{
    (void)state;
    for_covering_variants(check_differences);
}

static void check_layouts(const char *overrides)
{
    static const char *const layouts[][2] = {
        {"data:2", "batch:data"},
        {"model:2", "heads:model;d_ff:model;vocab:model"},
        {"data:2;model:3", "batch:data;heads:model;d_ff:model;vocab:model"},
        {"data:2", "length:data"},
        {"model:3", "d_model:model"},
    };
    differentiated want = differentiate(tiny_transformer(overrides, true));
    differentiated got = differentiate(tiny_transformer(overrides, true));
    compute_gradients(&want, "", "", NULL, pairs);
    for (int i = 0; i < WF_COUNT(layouts); i++) {
        compute_gradients(&got, layouts[i][0], layouts[i][1], NULL, pairs);
        assert_same_gradients(&got, &want, wf_format("%s, %s", layouts[i][1], overrides).text);
    }
    differentiated_clear(&got);
    differentiated_clear(&want);
}

static void layouts_give_the_same_gradients_with_dropout_on(void **state)
{
    (void)state;
    for_covering_variants(check_layouts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_combination_builds),
        cmocka_unit_test(each_weights_gradient_matches_finite_differences),
        cmocka_unit_test(layouts_give_the_same_gradients_with_dropout_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
