/* Sinkhorn, digits and the VQ bottleneck. */
#include "src/nn/digits.h"
#include "src/nn/sinkhorn.h"
#include "tests/reference/latent_cases.h"

static int64_t whole(const graph_case *c, const char *key)
{
    return (int64_t)reference_member(c->given, key);
}

static void build_sinkhorn(graph_case *c)
{
    const json_t *first_row = json_array_get(json_object_get(c->given, "logits"), 0);
    const bool stacked = json_is_array(json_array_get(first_row, 0));
    const wf_names names = stacked ? *WF_NAMES("batch", "row", "col") : *WF_NAMES("row", "col");
    wf_value *balanced =
        wf_sinkhorn(c->g, case_given(c, "logits", &names), "row", "col", whole(c, "n_iters"));
    case_expect_tensor(c, balanced, reference_tensor(c->expect, WF_FLOAT64, &names));
}

void sinkhorn_matches(void **state)
{
    (void)state;
    static case_sharding shardings[] = {
        {"a:2", "row:a"}, {"a:3", "col:a"}, {"a:2;b:2", "row:a;col:b"}, {NULL}};
    check_graph_cases("latent/sinkhorn.json", build_sinkhorn, shardings);
}

static void build_digits(graph_case *c)
{
    wf_tensor *values =
        reference_tensor(json_object_get(c->given, "values"), WF_INT32, WF_NAMES("i"));
    wf_value *digits = wf_int_to_bit(c->g, wf_constant(c->g, values),
                                     (wf_dim){"digit", whole(c, "num_digits")}, whole(c, "base"));
    case_expect(c, digits, "digits", WF_NAMES("i", "digit"));
    case_expect(c, wf_bit_to_int(c->g, digits, "digit", whole(c, "base")), "back", WF_NAMES("i"));
    wf_tensor_unref(values);
}

void digits_match_exactly(void **state)
{
    (void)state;
    static case_sharding shardings[] = {{"a:2", "i:a"}, {"a:3", "digit:a"}, {NULL}};
    check_graph_cases("latent/int_bits.json", build_digits, shardings);
}
