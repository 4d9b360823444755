/* What K-FAC reads from a graph. One model is written in several ways, which must give the same
 * sums; and the Fisher's passes are checked against second derivatives. */
#include <math.h>

#include "src/graph/autodiff.h"
#include "src/graph/layers.h"
#include "src/graph/losses.h"
#include "src/graph/scan.h"
#include "src/graph/variables.h"
#include "src/optim/kfac/choice.h"
#include "src/optim/kfac/find.h"
#include "tests/support/graphs.h"
#include "tests/support/training.h"

enum { MOST_SUMS = 48 };

static const wf_dim batch = {"batch", 4};
static const wf_dim steps = {"time", 3};
static const wf_dim in = {"in", 2};
static const wf_dim out = {"out", 3};

static wf_value *given(wf_graph *g, const char *site, const wf_shape *shape)
{
    wf_tensor *t = seeded_tensor(WF_FLOAT64, shape, site);
    wf_value *x = wf_constant(g, t);
    wf_tensor_unref(t);
    return x;
}

/* Data differs from call to call, as a constant does not. */
static wf_value *data(wf_graph *g, const char *site, const wf_shape *shape)
{
    return wf_add(g, given(g, site, shape), wf_scale(g, wf_uniform(g, "nothing", WF_SCALAR), 0));
}

static wf_value *weight(wf_graph *g, const char *name, const wf_shape *shape)
{
    wf_value *known = wf_graph_variable(g, name);
    return known ? known : wf_variable(g, name, given(g, name, shape), true);
}

/* From `in` to `out`. Its variables are made in `outer`. */
static wf_value *dense(wf_graph *outer, wf_graph *g, const char *name, wf_value *x)
{
    wf_value *w = weight(outer, wf_format("%s/weight", name).text, WF_SHAPE(in, out));
    wf_value *b = weight(outer, wf_format("%s/bias", name).text, WF_SHAPE(out));
    return wf_add(g, wf_dot(g, x, w, WF_NAMES(in.name)), b);
}

static wf_value *at(wf_graph *g, wf_value *x, int64_t step)
{
    return wf_sum(g, wf_slice(g, x, steps.name, step, 1), WF_NAMES(steps.name));
}

/* Summed over all but the examples. */
static wf_value *mean_loss(wf_graph *g, wf_value *terms, int64_t examples)
{
    return wf_div(g, wf_sum(g, terms, NULL), wf_scalar(g, (double)examples));
}

typedef struct {
    int count;
    wf_tensor *tensors[MOST_SUMS];
} sums;

static const wf_kfac_model *find(wf_graph *g, wf_value *loss, wf_kfac_find_options options)
{
    const wf_kfac_model *model = wf_kfac_find(g, loss, &options);
    wf_error err;
    assert_ok(wf_graph_check(g, &err), err);
    return model;
}

/* Of all the blocks. Frees the graph. */
static sums measure_on(const char *mesh, const char *layout, wf_graph *g, wf_value *loss,
                       wf_kfac_find_options options)
{
    const wf_kfac_model *model = find(g, loss, options);
    const wf_block_values *measured = wf_kfac_measure(model);
    wf_error err;
    assert_ok(wf_graph_check(g, &err), err);
    wf_value *outputs[MOST_SUMS];
    sums all = {0};
    for (int i = 0; i < model->block_count; i++) {
        require(all.count + measured[i].count <= MOST_SUMS);
        for (int k = 0; k < measured[i].count; k++)
            outputs[all.count++] = measured[i].values[k];
    }
    const wf_request request = {g, outputs, all.count, .form = WF_OUTPUTS_WHOLE};
    compute_on(mesh, layout, &request, NULL, NULL, all.tensors);
    wf_graph_free(g);
    return all;
}

typedef wf_value *model_builder(wf_graph *g, int variant);

static sums measure(model_builder *build, int variant, wf_kfac_find_options options)
{
    wf_graph *g = new_graph(WF_FLOAT64);
    return measure_on("", "", g, build(g, variant), options);
}

/* The largest difference in a sum, over that sum's largest element. Releases both. */
static double distance(sums a, sums b)
{
    assert_int_equal(a.count, b.count);
    double worst = 0;
    for (int i = 0; i < a.count; i++) {
        assert_int_equal(wf_tensor_count(a.tensors[i]), wf_tensor_count(b.tensors[i]));
        double largest = 1e-30;
        double difference = 0;
        for (int64_t k = 0; k < wf_tensor_count(a.tensors[i]); k++) {
            const double x = wf_tensor_get(a.tensors[i], k);
            const double y = wf_tensor_get(b.tensors[i], k);
            require(isfinite(x) && isfinite(y));
            largest = fmax(largest, fabs(x));
            difference = fmax(difference, fabs(x - y));
        }
        worst = fmax(worst, difference / largest);
        wf_tensor_unref(a.tensors[i]);
        wf_tensor_unref(b.tensors[i]);
    }
    return worst;
}

static void assert_same(model_builder *build, int a, int b, wf_kfac_find_options options)
{
    assert_close(distance(measure(build, a, options), measure(build, b, options)), 0, 0, 1e-12);
}

/* Uses */

static const wf_kfac_find_options series = {"empirical", "*:kron_series_2"};

enum { NAMED, CALLED, SCANNED, TIME_MAJOR, BATCH_MAJOR, MISLABELLED };

static wf_value *folded(wf_graph *g, wf_value *x, bool time_major, const char *order)
{
    const wf_shape *parts = time_major ? WF_SHAPE(steps, batch) : WF_SHAPE(batch, steps);
    const wf_names names = wf_shape_names(parts);
    wf_kfac_choose(g, "layer", &(wf_kfac_choice){.num_uses = &steps.size, .order = order});
    x = wf_reshape(g, x, &names, WF_SHAPE({"row", batch.size * steps.size}));
    return wf_reshape(g, dense(g, g, "layer", x), WF_NAMES("row"), parts);
}

static wf_value *layer_over_time(wf_graph *g, int form)
{
    wf_value *x = data(g, "x", WF_SHAPE(batch, steps, in));
    wf_value *y = data(g, "y", WF_SHAPE(batch, steps, out));
    wf_value *z = NULL;
    if (form == CALLED) {
        wf_value *total = wf_scalar(g, 0);
        for (int t = 0; t < steps.size; t++)
            total = wf_add(g, total,
                           wf_normal_loss(g, dense(g, g, "layer", at(g, x, t)), at(g, y, t), 1));
        return mean_loss(g, total, batch.size);
    }
    if (form == SCANNED) {
        wf_scan *scan = wf_scan_begin(g, steps.name, false);
        wf_value *one = dense(g, wf_scan_body(scan), "layer", wf_scan_each(scan, x));
        wf_scan_end(scan, NULL, &one, 1, NULL, &z);
    } else if (form == NAMED) {
        z = dense(g, g, "layer", x);
    } else {
        z = folded(g, x, form == TIME_MAJOR, form == BATCH_MAJOR ? "batch_major" : "time_major");
    }
    return mean_loss(g, wf_normal_loss(g, z, y, 1), batch.size);
}

static void every_form_of_uses_gives_the_same_factors_and_lags(void **state)
{
    (void)state;
    for (int form = CALLED; form <= BATCH_MAJOR; form++)
        assert_same(layer_over_time, NAMED, form, series);
}

static void only_a_series_notices_a_wrong_order(void **state)
{
    (void)state;
    assert_same(layer_over_time, NAMED, MISLABELLED, (wf_kfac_find_options){"empirical"});
    assert_true(distance(measure(layer_over_time, NAMED, series),
                         measure(layer_over_time, MISLABELLED, series)) > 0.1);
}

enum { UNROLLED, LOSS_AFTER_SCAN, LOSS_IN_SCAN, TWO_SCANS_DEEP };

static wf_value *cell(wf_graph *outer, wf_graph *g, wf_value *h, wf_value *x)
{
    wf_value *s = wf_tanh(g, wf_add(g, dense(outer, g, "cell", h), x));
    s = wf_layer_norm(g, s, weight(outer, "norm/scale", WF_SHAPE(out)),
                      weight(outer, "norm/bias", WF_SHAPE(out)), out.name, 0.1);
    return wf_rename(g, wf_slice(g, s, out.name, 0, in.size), WF_NAMES(out.name),
                     WF_NAMES(in.name));
}

/* With `inner`, the cell is in a scan of one turn. */
static wf_value *turn(wf_graph *outer, wf_graph *g, wf_value *h, wf_value *x, bool inner)
{
    if (!inner)
        return cell(outer, g, h, x);
    wf_value *xs = wf_reshape(g, x, &(wf_names){0}, WF_SHAPE({"inner", 1}));
    wf_scan *scan = wf_scan_begin(g, "inner", false);
    h = wf_scan_carry(scan, h);
    h = cell(outer, wf_scan_body(scan), h, wf_scan_each(scan, xs));
    wf_scan_end(scan, &h, NULL, 0, &h, NULL);
    return h;
}

static wf_value *recurrent(wf_graph *g, int form)
{
    wf_value *xs = data(g, "x", WF_SHAPE(batch, steps, out));
    wf_value *ys = data(g, "y", WF_SHAPE(batch, steps, in));
    wf_value *h = data(g, "start", WF_SHAPE(batch, in));
    wf_value *terms = wf_scalar(g, 0);
    if (form == UNROLLED) {
        for (int t = 0; t < steps.size; t++) {
            h = cell(g, g, h, at(g, xs, t));
            terms = wf_add(g, terms, wf_bernoulli_loss(g, h, at(g, ys, t)));
        }
        return mean_loss(g, terms, batch.size);
    }
    wf_scan *scan = wf_scan_begin(g, steps.name, false);
    wf_graph *body = wf_scan_body(scan);
    h = wf_scan_carry(scan, h);
    h = turn(g, body, h, wf_scan_each(scan, xs), form == TWO_SCANS_DEEP);
    wf_value *emitted =
        form == LOSS_IN_SCAN ? wf_bernoulli_loss(body, h, wf_scan_each(scan, ys)) : h;
    wf_scan_end(scan, &h, &emitted, 1, &h, &terms);
    return mean_loss(g, form == LOSS_IN_SCAN ? terms : wf_bernoulli_loss(g, terms, ys), batch.size);
}

static void a_scan_gives_what_its_unrolled_turns_do(void **state)
{
    (void)state;
    assert_same(recurrent, UNROLLED, LOSS_AFTER_SCAN, series);
    assert_same(recurrent, UNROLLED, LOSS_IN_SCAN,
                (wf_kfac_find_options){"exact", "*:kron_series_1"});
    assert_same(recurrent, UNROLLED, TWO_SCANS_DEEP, (wf_kfac_find_options){"empirical"});
}

static void a_rebuilt_scan_keeps_the_loss_and_its_gradient(void **state)
{
    wf_graph *g = *state;
    wf_value *losses[2] = {recurrent(g, LOSS_IN_SCAN)};
    wf_graph_export(g, "loss", losses[0]);
    losses[1] = find(g, losses[0], series)->loss;
    assert_ptr_not_equal(losses[0], losses[1]);
    assert_ptr_equal(wf_graph_exported(g, "loss"), losses[1]);
    wf_value *w = weight(g, "cell/weight", WF_SHAPE(in, out));
    wf_tensor *results[2];
    for (int i = 0; i < 2; i++) {
        wf_value *gradient;
        wf_gradients(g, &losses[i], NULL, 1, &w, 1, &gradient);
        results[i] = compute_value(g, wf_mul(g, gradient, losses[i]));
    }
    assert_tensors_close(results[1], results[0], 1e-13, 0);
    wf_tensor_unref(results[0]);
    wf_tensor_unref(results[1]);
}

static void no_layout_changes_the_draws_or_the_lags(void **state)
{
    (void)state;
    static const char *const layouts[] = {"batch:a;out:b", "time:a;in:b"};
    const wf_kfac_find_options drawn = {"gradients", "*:kron_series_2"};
    for (int i = 0; i < 2 * WF_COUNT(layouts); i++) {
        model_builder *build = i % 2 ? recurrent : layer_over_time;
        const int form = i % 2 ? LOSS_AFTER_SCAN : NAMED;
        wf_graph *g = new_graph(WF_FLOAT64);
        const sums split = measure_on("a:3;b:2", layouts[i / 2], g, build(g, form), drawn);
        assert_close(distance(measure(build, form, drawn), split), 0, 0, 1e-12);
    }
}

/* Losses */

static wf_value *labels_for(wf_graph *g, const wf_shape *shape)
{
    return wf_cast(g, wf_floor(g, wf_scale(g, wf_abs(g, data(g, "y", shape)), 2.9)), WF_INT32);
}

enum { CATEGORICAL, SMOOTHED, SOFT, NORMAL, BERNOULLI, ALL_AT_ONCE };

static wf_value *terms_of(wf_graph *g, wf_value *z, int kind)
{
    const wf_shape rows = wf_shape_without(&z->shape, WF_NAMES(out.name));
    wf_value *targets = wf_softmax(g, data(g, "y", &z->shape), out.name);
    if (kind == CATEGORICAL || kind == SMOOTHED)
        return wf_smoothed_cross_entropy(g, z, labels_for(g, &rows), out.name, 0.1 * kind,
                                         kind == SMOOTHED ? 0 : WF_NO_LABEL);
    if (kind == SOFT)
        return wf_soft_cross_entropy(g, z, targets, out.name);
    return kind == NORMAL ? wf_normal_loss(g, z, targets, 0.7) : wf_bernoulli_loss(g, z, targets);
}

/* A linear model, so that its Fisher is its second derivative. Each example has a weight. */
static wf_value *linear_on(wf_graph *g, int kind, int64_t count)
{
    const wf_dim examples = {batch.name, count};
    wf_value *z = dense(g, g, "layer", data(g, "x", WF_SHAPE(examples, in)));
    wf_value *weights = wf_abs(g, data(g, "weights", WF_SHAPE(examples)));
    wf_value *total = wf_scalar(g, 0);
    for (int k = 0; k < ALL_AT_ONCE; k++)
        if (kind == k || kind == ALL_AT_ONCE)
            total = wf_add(
                g, total,
                wf_scale(g, mean_loss(g, wf_mul(g, terms_of(g, z, k), weights), count), k + 2));
    return total;
}

static wf_value *inner_product(wf_graph *g, wf_value *const *u, wf_value *const *v)
{
    return wf_add(g, wf_dot(g, u[0], v[0], NULL), wf_dot(g, u[1], v[1], NULL));
}

static double number(wf_graph *g, wf_value *x)
{
    wf_tensor *t = compute_value(g, x);
    const double value = wf_tensor_get(t, 0);
    wf_tensor_unref(t);
    return value;
}

/* The weight and the bias of linear_on, two directions, and the second derivative along both. */
typedef struct {
    wf_value *weights[2];
    wf_value *directions[4];
    double curvature;
} probe;

static probe probe_of(wf_graph *g, wf_value *loss)
{
    probe p = {
        {weight(g, "layer/weight", WF_SHAPE(in, out)), weight(g, "layer/bias", WF_SHAPE(out))}};
    for (int i = 0; i < 4; i++)
        p.directions[i] = given(g, wf_format("p%d", i).text, &p.weights[i % 2]->shape);
    wf_value *first[2];
    wf_value *second[2];
    wf_gradients(g, &loss, NULL, 1, p.weights, 2, first);
    wf_gradients(g, first, p.directions, 2, p.weights, 2, second);
    p.curvature = number(g, inner_product(g, second, p.directions + 2));
    return p;
}

static void fisher_products_are_second_derivatives_of_a_linear_model(void **state)
{
    (void)state;
    for (int kind = 0; kind <= ALL_AT_ONCE; kind++) {
        wf_graph *g = new_graph(WF_FLOAT64);
        wf_value *loss = linear_on(g, kind, 9);
        const probe p = probe_of(g, loss);
        wf_value *products[4];
        wf_kfac_fisher_products(find(g, loss, (wf_kfac_find_options){0}), p.weights, 2,
                                p.directions, 2, products);
        assert_true(fabs(p.curvature) > 1e-3);
        assert_close(number(g, products[1]), p.curvature, 1e-11, 0);
        wf_graph_free(g);
    }
}

/* With one example, A (x) G is no approximation. */
static void the_exact_block_of_one_example_is_its_fisher(void **state)
{
    wf_graph *g = *state;
    wf_value *loss = linear_on(g, ALL_AT_ONCE, 1);
    const probe p = probe_of(g, loss);
    const wf_kfac_model *model = find(g, loss, (wf_kfac_find_options){"exact"});
    const wf_block_vector product =
        wf_block_multiply(g, model->blocks, wf_kfac_measure(model), wf_scalar(g, 0),
                          (wf_block_vector){p.directions[0], p.directions[1]});
    wf_value *const parts[] = {product.weight, product.bias};
    assert_close(number(g, inner_product(g, parts, p.directions + 2)), p.curvature, 1e-11, 0);
}

static wf_value *linear_on_many(wf_graph *g, int kind)
{
    return linear_on(g, kind, 4000);
}

static void drawn_estimates_come_near_the_exact_one(void **state)
{
    (void)state;
    static const char *const modes[] = {"gradients", "curvature_prop"};
    static const int kinds[] = {SMOOTHED, NORMAL, BERNOULLI, ALL_AT_ONCE};
    for (int i = 0; i < WF_COUNT(modes) * WF_COUNT(kinds); i++) {
        const sums exact = measure(linear_on_many, kinds[i / 2], (wf_kfac_find_options){"exact"});
        const sums drawn =
            measure(linear_on_many, kinds[i / 2], (wf_kfac_find_options){modes[i % 2]});
        const double error = distance(exact, drawn);
        assert_true(error > 1e-6 && error < 0.08);
    }
}

enum { PLAIN, PENALISED, BY_HAND, RENAMED, SCALED };

/* Each has the same squared error of one layer. */
static wf_value *regression(wf_graph *g, int variant)
{
    wf_value *x = data(g, "x", WF_SHAPE(batch, in));
    wf_value *y = data(g, "y", WF_SHAPE(batch, out));
    wf_value *w = weight(g, "layer/weight", WF_SHAPE(in, out));
    if (variant == RENAMED) {
        w = wf_move_last(g, wf_rename(g, w, WF_NAMES(in.name), WF_NAMES("other")), "other");
        x = wf_rename(g, x, WF_NAMES(in.name), WF_NAMES("other"));
    } else if (variant == SCALED) {
        w = wf_mul(g, wf_scale(g, w, 4), wf_gt(g, wf_range(g, out), wf_scalar(g, -1)));
        x = wf_scale(g, x, 0.25);
    }
    wf_value *z = wf_dot(g, x, w, NULL);
    wf_value *terms =
        variant == BY_HAND ? wf_square(g, wf_sub(g, z, y)) : wf_normal_loss(g, z, y, 0.5);
    wf_value *loss = wf_mean(g, wf_sum(g, terms, WF_NAMES(out.name)), NULL);
    if (variant != PENALISED)
        return loss;
    return wf_add(g, loss,
                  wf_add(g, wf_sum(g, wf_square(g, w), NULL), wf_mean(g, wf_abs(g, z), NULL)));
}

static void penalties_and_auxiliary_losses_stay_out_of_the_fisher(void **state)
{
    (void)state;
    assert_same(regression, PLAIN, PENALISED, (wf_kfac_find_options){0});
}

static void a_weight_is_followed_through_names_masks_and_gains(void **state)
{
    (void)state;
    assert_same(regression, PLAIN, RENAMED, (wf_kfac_find_options){"exact"});
    assert_same(regression, PLAIN, SCALED, (wf_kfac_find_options){"exact"});
}

static void an_unknown_loss_is_estimated_from_the_data_with_a_notice(void **state)
{
    wf_graph *g = *state;
    const sums known = measure(regression, PLAIN, (wf_kfac_find_options){"empirical"});
    assert_close(distance(known, measure(regression, BY_HAND, (wf_kfac_find_options){0})), 0, 0,
                 1e-12);
    const wf_kfac_model *model = find(g, regression(g, BY_HAND), (wf_kfac_find_options){0});
    assert_string_equal(model->estimation, "empirical");
    assert_contains(model->notice, "'empirical'");
}

/* Padding */

enum { UNPADDED, WEIGHTLESS, IGNORED };

/* Embedding, layer and loss. Padding is a third step, which the first variant lacks. */
static wf_value *tagger(wf_graph *g, int padding)
{
    wf_value *ids = labels_for(g, WF_SHAPE(batch, steps));
    wf_value *real = wf_broadcast(g, wf_gt(g, wf_scalar(g, 2), wf_range(g, steps)), &ids->shape);
    wf_value *labels =
        wf_cast(g, wf_mul(g, real, wf_offset(g, wf_gt(g, ids, wf_scalar(g, 0)), 1)), WF_INT32);
    if (padding == UNPADDED) {
        ids = wf_slice(g, ids, steps.name, 0, 2);
        labels = wf_slice(g, labels, steps.name, 0, 2);
    }
    wf_value *x = wf_gather(g, weight(g, "table/weight", WF_SHAPE({"id", 3}, in)), ids, "id");
    wf_value *terms = wf_smoothed_cross_entropy(g, dense(g, g, "layer", x), labels, out.name, 0,
                                                padding == IGNORED ? 0 : WF_NO_LABEL);
    if (padding == WEIGHTLESS)
        terms = wf_mul(g, terms, real);
    return wf_div(g, wf_sum(g, terms, NULL), wf_sum(g, real, NULL));
}

static void padding_gives_no_rows(void **state)
{
    (void)state;
    assert_same(tagger, UNPADDED, WEIGHTLESS, (wf_kfac_find_options){"exact"});
    assert_same(tagger, UNPADDED, IGNORED, series);
}

/* Only the last step has a loss, but it reads the others. */
static wf_value *prompted(wf_graph *g, int masked)
{
    wf_value *x = data(g, "x", WF_SHAPE(batch, steps, in));
    wf_value *z = wf_cumsum(g, dense(g, g, "layer", x), steps.name, false);
    wf_value *y = data(g, "y", WF_SHAPE(batch, out));
    wf_value *is_last = wf_eq(g, wf_range(g, steps), wf_scalar(g, 2));
    wf_value *terms = masked ? wf_mul(g, wf_normal_loss(g, z, y, 1), is_last)
                             : wf_normal_loss(g, at(g, z, 2), y, 1);
    return mean_loss(g, terms, batch.size);
}

static void a_prompt_without_a_loss_keeps_its_rows(void **state)
{
    (void)state;
    assert_same(prompted, false, true, series);
}

/* The positions are looked up once for all examples, or for each. */
static wf_value *positioned(wf_graph *g, int for_each)
{
    wf_value *ids = wf_range(g, steps);
    if (for_each)
        ids = wf_broadcast(g, ids, WF_SHAPE(batch, steps));
    wf_value *table = weight(g, "positions/weight", WF_SHAPE({"id", 3}, out));
    wf_value *z =
        wf_add(g, data(g, "x", WF_SHAPE(batch, steps, out)), wf_gather(g, table, ids, "id"));
    return wf_mean(g, terms_of(g, z, CATEGORICAL), NULL);
}

static void a_position_table_has_a_row_for_each_example(void **state)
{
    (void)state;
    assert_same(positioned, false, true, (wf_kfac_find_options){"empirical"});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_of_uses_gives_the_same_factors_and_lags),
        cmocka_unit_test(only_a_series_notices_a_wrong_order),
        cmocka_unit_test(a_scan_gives_what_its_unrolled_turns_do),
        GRAPH_TEST(a_rebuilt_scan_keeps_the_loss_and_its_gradient),
        cmocka_unit_test(no_layout_changes_the_draws_or_the_lags),
        cmocka_unit_test(fisher_products_are_second_derivatives_of_a_linear_model),
        GRAPH_TEST(the_exact_block_of_one_example_is_its_fisher),
        cmocka_unit_test(drawn_estimates_come_near_the_exact_one),
        cmocka_unit_test(penalties_and_auxiliary_losses_stay_out_of_the_fisher),
        cmocka_unit_test(a_weight_is_followed_through_names_masks_and_gains),
        GRAPH_TEST(an_unknown_loss_is_estimated_from_the_data_with_a_notice),
        cmocka_unit_test(padding_gives_no_rows),
        cmocka_unit_test(a_prompt_without_a_loss_keeps_its_rows),
        cmocka_unit_test(a_position_table_has_a_row_for_each_example),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
