/* MADE, ActNorm and the masked autoregressive flow. */
#include "src/graph/copy.h"
#include "src/graph/keep.h"
#include "src/graph/variables.h"
#include "src/nn/flows.h"
#include "src/prob/families.h"
#include "tests/reference/latent_cases.h"

static const char *const hidden_names[] = {"hidden1", "hidden2", "hidden3", "hidden4",
                                           "hidden5", "hidden6", "hidden7", "hidden8"};

static const json_t *item(const json_t *object, const char *key, int index)
{
    return json_array_get(json_object_get(object, key), (size_t)index);
}

static wf_made_spec spec_of(const graph_case *c, int64_t size)
{
    wf_made_spec spec = {{"d", size}};
    spec.depth = (int)json_array_size(json_object_get(c->given, "hidden_dims"));
    assert_true(spec.depth <= WF_COUNT(hidden_names));
    for (int i = 0; i < spec.depth; i++)
        spec.hidden[i] =
            (wf_dim){hidden_names[i], json_integer_value(item(c->given, "hidden_dims", i))};
    const char *order = json_string_value(json_object_get(c->given, "input_order"));
    wf_error err = {0};
    if (order) {
        assert_true(wf_order_parse(&spec.order, order, &err));
        return spec;
    }
    int64_t *ranks = wf_graph_alloc(c->g, size, sizeof *ranks);
    for (int i = 0; i < size; i++)
        ranks[i] = json_integer_value(item(c->given, "input_order", i));
    spec.order = (wf_order){WF_LISTED_ORDER, size, ranks};
    return spec;
}

static void expect_item(graph_case *c, wf_value *value, const char *key, int index)
{
    assert_non_null(value);
    const wf_names names = wf_shape_names(&value->shape);
    case_expect_tensor(c, value, reference_tensor(item(c->expect, key, index), WF_FLOAT64, &names));
}

static void build_masks(graph_case *c)
{
    const wf_made_spec spec = spec_of(c, (int64_t)reference_member(c->given, "input_dim"));
    const wf_made_masks made = wf_made_make_masks(c->g, "made", &spec);
    for (int i = 0; i <= spec.depth; i++) {
        expect_item(c, made.degrees[i], "degrees", i);
        expect_item(c, made.masks[i], "masks", i);
    }
    case_expect(c, wf_made_reaches(c->g, &spec, &made), "reaches", WF_NAMES("d", "d_out"));
}

void made_masks_match_exactly(void **state)
{
    (void)state;
    static case_sharding shardings[] = {
        {"a:2", "hidden1:a"}, {"a:3", "d:a"}, {"a:2;b:3", "hidden1:a;hidden2:b"}, {NULL}};
    check_graph_cases("latent/made_masks.json", build_masks, shardings);
}

/* The layer over standard normals, of which one example has all of `y` but its batch. */
static wf_value *log_prob(wf_graph *g, wf_dist layer, wf_value *y)
{
    wf_dist *base = wf_graph_alloc(g, 1, sizeof *base);
    wf_error err = {0};
    *base = wf_dist_of(g, "normal", wf_scalar(g, 0), wf_scalar(g, 1));
    base->over = wf_shape_without(&y->shape, WF_NAMES("batch"));
    layer.parts = base;
    layer.part_count = 1;
    assert_true(wf_dist_finish(g, base, &err) && wf_dist_finish(g, &layer, &err));
    return wf_dist_event_log_prob(g, &layer, y);
}

static wf_names names_of_batch(const json_t *lists)
{
    static const char *const middle[] = {"row", "column", "depth", "more"};
    wf_names names = {1, {"batch"}};
    for (lists = json_array_get(lists, 0); json_is_array(json_array_get(lists, 0));
         lists = json_array_get(lists, 0)) {
        assert_true(names.count <= WF_COUNT(middle));
        names.names[names.count] = middle[names.count - 1];
        names.count++;
    }
    names.names[names.count++] = "channel";
    return names;
}

/* The layer takes its start from data, which a constant is not. */
static wf_value *as_data(wf_graph *g, wf_value *x)
{
    return wf_add(g, x, wf_floor(g, wf_uniform(g, "nothing", WF_SCALAR)));
}

/* Copies the value with the starts in place of the weights, as they are after the first batch. */
static wf_value *once_started(wf_graph *g, wf_value *x)
{
    wf_copy copy = {g, g};
    wf_copy_bind(&copy, wf_graph_variable(g, "a/bias"), wf_graph_exported(g, "start/a/bias"));
    wf_copy_bind(&copy, wf_graph_variable(g, "a/log_scale"),
                 wf_graph_exported(g, "start/a/log_scale"));
    wf_copy_values(&copy, &x, 1, &x);
    wf_copy_finish(&copy);
    return x;
}

static void build_actnorm(graph_case *c)
{
    wf_graph *g = c->g;
    const wf_names names = names_of_batch(json_object_get(c->given, "first_batch"));
    const wf_dist layer = {&wf_actnorm_family, .layer = {"a", {1, {{"channel"}}}}};
    wf_value *first = as_data(g, case_given(c, "first_batch", &names));
    const wf_shape example = wf_shape_without(&first->shape, WF_NAMES("batch"));
    const wf_names spanned = wf_shape_names(&example);
    const wf_flowing out = wf_reversible_pass(g, &layer, (wf_flowing){first}, &spanned);
    case_expect(c, wf_graph_exported(g, "start/a/bias"), "bias", WF_NAMES("channel"));
    case_expect(c, wf_graph_exported(g, "start/a/log_scale"), "log_scale", WF_NAMES("channel"));
    case_expect(c, once_started(g, out.value), "forward_of_first_batch", &names);
    case_expect(c, wf_mean(g, once_started(g, out.log_det), NULL), "forward_log_det", NULL);

    wf_value *y = case_given(c, "y", &names);
    case_expect(c, once_started(g, wf_reversible_reverse(g, &layer, y).value), "reverse_of_y",
                &names);
    case_expect(c, once_started(g, log_prob(g, layer, y)), "log_prob_of_y", WF_NAMES("batch"));
}

void actnorm_matches(void **state)
{
    (void)state;
    static case_sharding shardings[] = {
        {"a:2", "batch:a"}, {"a:3", "batch:a"}, {"a:2;b:2", "batch:a;channel:b"}, {NULL}};
    check_graph_cases("latent/actnorm.json", build_actnorm, shardings);
}

/* The file's last layer has the positions and the units in one dimension. */
static void put_weight(graph_case *c, const wf_value *variable, const json_t *lists)
{
    const bool is_matrix = json_is_array(json_array_get(lists, 0));
    wf_tensor *flat =
        reference_tensor(lists, WF_FLOAT32, is_matrix ? WF_NAMES("from", "to") : WF_NAMES("to"));
    wf_error err = {0};
    assert_int_equal(wf_tensor_count(flat), wf_shape_count(&variable->shape));
    wf_tensor *t = wf_tensor_new(WF_FLOAT32, &variable->shape, wf_tensor_data(flat), &err);
    assert_true(t && wf_bundle_put(&c->weights, wf_value_name(variable), t, &err));
    wf_tensor_unref(t);
    wf_tensor_unref(flat);
}

static void build_maf(graph_case *c)
{
    wf_graph *g = c->g;
    const wf_names *names = WF_NAMES("batch", "d");
    wf_value *y = case_given(c, "y", names);
    wf_maf_settings settings = {spec_of(c, wf_shape_size(&y->shape, "d"))};
    settings.made.activation = wf_relu;
    const wf_dist layer = {&wf_maf_family, .layer = {"m", {1, {{"d"}}}, .settings = &settings}};
    const wf_made_spec spec = wf_maf_made(&settings, settings.made.along);
    const wf_made made = wf_made_make(g, "m", &spec);
    for (int i = 0; i <= spec.depth; i++) {
        const wf_phrase name = wf_format("m/%s/weight", i < spec.depth ? hidden_names[i] : "out");
        put_weight(c, wf_graph_variable(g, name.text), item(c->given, "kernels", i));
        put_weight(c, made.biases[i], item(c->given, "biases", i));
    }
    wf_value *units = wf_made_apply(g, &made, y);
    const char *unit = spec.units.dims[0].name;
    for (int i = 0; i < 2; i++)
        case_expect(c, wf_sum(g, wf_slice(g, units, unit, i, 1), WF_NAMES(unit)),
                    i ? "log_scale" : "shift", names);
    case_expect(c, wf_reversible_reverse(g, &layer, y).value, "inverse_of_y", names);
    case_expect(c, log_prob(g, layer, y), "log_prob_of_y", WF_NAMES("batch"));
    case_expect(c, wf_reversible_forward(g, &layer, case_given(c, "z", names)).value,
                "forward_of_z", names);
}

void the_autoregressive_flow_matches(void **state)
{
    (void)state;
    static case_sharding shardings[] = {
        {"a:2", "batch:a"}, {"a:3", "d:a"}, {"a:2;b:2", "batch:a;hidden1:b"}, {NULL}};
    check_graph_cases("latent/maf.json", build_maf, shardings);
}
