/* What weft refuses of ops and distributions, and what their formulas can use. */
#include <stdlib.h>

#include "src/graph/autodiff.h"
#include "src/graph/build.h"
#include "src/plugins/adapter.h"
#include "src/plugins/formula.h"
#include "src/plugins/load.h"
#include "src/plugins/op.h"
#include "tests/plugins/built.h"
#include "tests/support/plugins.h"
#include "tests/support/trial.h"

static double first(const double *in)
{
    return in[0];
}

static const char *copy(const weft_call *call, const double *const *in, double *out)
{
    (void)call;
    *out = *in[0];
    return NULL;
}

static void unit_slope(const double *in, double *slopes)
{
    (void)in;
    slopes[0] = 1;
}

static weft_value *same(weft_graph *g, weft_value *const *in)
{
    (void)g;
    return in[0];
}

static void check_refusal(const weft_op *op, const weft_distribution *distribution,
                          const char *reason)
{
    wf_plugin plugin = {0};
    wf_error err = {0};
    const bool adapted =
        op ? wf_adapt_op(&plugin, op, &err) : wf_adapt_distribution(&plugin, distribution, &err);
    free(plugin.rows.items);
    wf_arena_clear(&plugin.memory);
    assert_contains(adapted ? "it was taken" : err.message, reason);
}

#define INPUTS(...) ((const weft_input[]){__VA_ARGS__, {0}})
#define ROW INPUTS({"x", .dims = "k"}), .kernel = copy
#define REFUSE_OP(reason, name, ...) \
    check_refusal(&(weft_op){sizeof(weft_op), name, "A.", "1", __VA_ARGS__}, NULL, reason)
#define REFUSE_DISTRIBUTION(reason, name, ...)                                                    \
    check_refusal(NULL, &(weft_distribution){sizeof(weft_distribution), name, "A.", __VA_ARGS__}, \
                  reason)

static void invalid_ops_are_refused(void **state)
{
    (void)state;
    REFUSE_OP("taken by a built-in op", "exp", INPUTS({"x"}), .function = first);
    REFUSE_OP("taken by a built-in op", "softmax", INPUTS({"x"}), .function = first);
    REFUSE_OP("taken by the op of the plugin", "sparsemax", INPUTS({"x"}), .function = first);
    REFUSE_OP("number of inputs is 0", "f", NULL, .function = first);
    REFUSE_OP("at most 5 inputs", "f", INPUTS({"a"}, {"b"}, {"c"}, {"d"}, {"e"}, {"f"}));
    REFUSE_OP("input 2: an earlier one", "f", INPUTS({"x"}, {"x"}));
    REFUSE_OP("its domain is 9", "f", INPUTS({"x", 9}));
    REFUSE_OP("has neither", "f", INPUTS({"x"}));
    REFUSE_OP("has both", "f", INPUTS({"x"}), .kernel = copy, .function = first);
    REFUSE_OP("slopes go only with", "f", INPUTS({"x"}), .kernel = copy, .slopes = unit_slope);
    REFUSE_OP("no dimensions", "f", INPUTS({"x", .dims = "k"}), .whole = "k", .function = first);
    REFUSE_OP("different lower-case", "f", INPUTS({"x", .dims = "kk"}));
    REFUSE_OP("at most 4 dimensions", "f", INPUTS({"x", .dims = "abcde"}));
    REFUSE_OP("'k' must be in just one", "f", ROW);
    REFUSE_OP("'k' must be in just one", "f", ROW, .whole = "k", .reduced = "k");
    REFUSE_OP("names \"kj\"", "f", ROW, .whole = "kj");
    REFUSE_OP("not mapped", "f", ROW, .mapped = "k");
    REFUSE_OP("not reduced", "f", ROW, .result = "k", .reduced = "k");
    REFUSE_OP("`shape` must size it", "f", ROW, .result = "n", .whole = "kn");
}

static void invalid_distributions_are_refused(void **state)
{
    (void)state;
    REFUSE_DISTRIBUTION("built-in distribution", "normal", .log_density = same, .quantile = same);
    REFUSE_DISTRIBUTION("its support is -1", "d", .support = -1);
    REFUSE_DISTRIBUTION("example, 0, is outside", "d", INPUTS({"scale", WEFT_POSITIVE}));
    REFUSE_DISTRIBUTION("at most 4 parameters", "d", INPUTS({"a"}, {"b"}, {"c"}, {"d"}, {"e"}));
    REFUSE_DISTRIBUTION("has dims", "d", INPUTS({"a", .dims = "k"}));
    REFUSE_DISTRIBUTION("none of its parameters", "d", INPUTS({"a"}), .high = "b");
    REFUSE_DISTRIBUTION("has neither", "d", .quantile = same);
    REFUSE_DISTRIBUTION("a formula needs none", "d", .log_density = same, .slopes = unit_slope);
    REFUSE_DISTRIBUTION("`draw` or `quantile`", "d", .log_density = same);
}

/* Built plugins rely on these names, so none may ever go. */
static void formulas_know_every_documented_op(void **state)
{
    (void)state;
    const struct {
        int count;
        const char *dims;
        const char *names;
    } groups[] = {
        {1, NULL,
         "neg abs sign floor square sqrt exp expm1 log log1p log1mexp sin cos tan atan tanh "
         "sigmoid "
         "log_sigmoid logit softplus relu erf lgamma digamma normal_cdf log_normal_cdf "
         "normal_quantile stop_gradient "},
        {2, NULL, "add sub mul div pow maximum minimum xlogy logaddexp log_beta gt ge eq "},
        {3, NULL, "where "},
        {1, "k", "sum mean max min logsumexp size softmax cumsum reverse sparsemax "},
    };
    wf_graph *g = new_graph(WF_FLOAT32);
    wf_formula formula = wf_formula_begin(g, WF_FLOAT32, "k", WF_NAMES("class"));
    weft_value *x = wf_lend_value(wf_example_input(g, WF_SHAPE({"class", 3})));
    weft_value *const in[] = {x, formula.face.number(&formula.face, 2), x};
    for (int i = 0; i < WF_COUNT(groups); i++) {
        for (const char *at = groups[i].names; *at; at = strchr(at, ' ') + 1) {
            const wf_phrase name = wf_format("%.*s", (int)strcspn(at, " "), at);
            const wf_value *y = (wf_value *)formula.face.apply(&formula.face, name.text, in,
                                                               groups[i].count, groups[i].dims);
            if (!y || y->dtype != WF_FLOAT32)
                test_fail("%s gives no float32", name.text);
        }
    }
    wf_graph_free(g);
}

static void check_mistake(const char *op, int count, const char *dims, const char *reason)
{
    wf_graph *g = new_graph(WF_FLOAT64);
    wf_formula formula = wf_formula_begin(g, WF_FLOAT64, "kj", WF_NAMES("class", "other"));
    weft_value *const in[] = {wf_lend_value(wf_example_input(g, WF_SHAPE({"class", 3}))), NULL};
    weft_value *y = formula.face.apply(&formula.face, op, in, count, dims);
    assert_null(wf_formula_end(&formula, weft_unary(&formula.face, "exp", y), "mean", "d"));
    wf_error err = {0};
    assert_false(wf_graph_check(g, &err));
    assert_contains(err.message, "the mean of 'd': ");
    assert_contains(err.message, reason);
    wf_graph_free(g);
}

static void a_mistake_in_a_formula_is_named(void **state)
{
    (void)state;
    check_mistake("scan", 1, NULL, "unknown op 'scan'");
    check_mistake(NULL, 1, NULL, "unknown op ''");
    check_mistake("add", 1, NULL, "'add' takes 2 operands and 0 dimensions, but got 1 and 0");
    check_mistake("add", 2, NULL, "operand 2 of 'add' is NULL");
    check_mistake("sum", 1, NULL, "'sum' takes 1 operand and 1 dimension");
    check_mistake("sum", 1, "z", "the dimensions are \"kj\"");
    check_mistake("sum", 1, "j", "'other'");
}

/* The second derivative of f(x, 2, x, x) at 3. */
static wf_value *curvature(wf_graph *g, const char *name)
{
    wf_error err = {0};
    const wf_op *op = wf_registry_find(wf_ops(), name, &err);
    assert_ok(op, err);
    wf_value *x = wf_scalar(g, 3);
    wf_value *const in[] = {x, wf_scalar(g, 2), x, x};
    wf_value *y = wf_plugin_op_apply(g, wf_plugin_op_of(op), in, &(wf_names){0});
    for (int order = 0; order < 2; order++) {
        wf_value *gradient = NULL;
        wf_gradients(g, &y, NULL, 1, &x, 1, &gradient);
        y = gradient;
    }
    return y;
}

static void only_a_formula_has_a_second_derivative(void **state)
{
    (void)state;
    wf_error err = {0};
    assert_ok(wf_plugin_load(BUILT("maths"), &err), err);
    wf_graph *g = new_graph(WF_FLOAT64);
    wf_value *y = curvature(g, "minor"); /* x x - 2 x */
    wf_tensor *t = NULL;
    assert_ok(wf_evaluate(&(wf_request){g, &y, 1}, NULL, NULL, (wf_key){0}, &t, &err), err);
    assert_close(wf_tensor_get(t, 0), 2, 0, 0);
    wf_tensor_unref(t);
    assert_null(curvature(g, "length"));
    assert_false(wf_graph_check(g, &err));
    assert_contains(err.message, "'length' has no second derivative");
    wf_graph_free(g);
}

int main(void)
{
    load_bundled_plugins();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(invalid_ops_are_refused),
        cmocka_unit_test(invalid_distributions_are_refused),
        cmocka_unit_test(formulas_know_every_documented_op),
        cmocka_unit_test(a_mistake_in_a_formula_is_named),
        cmocka_unit_test(only_a_formula_has_a_second_derivative),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
