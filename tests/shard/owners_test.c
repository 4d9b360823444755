/* Work that cannot be cut into stripes is dealt to owners whole. */
#include "src/engine/plan.h"
#include "src/graph/linalg.h"
#include "tests/support/graphs.h"

static double flops_of(const json_t *plan, size_t device)
{
    const json_t *row = json_array_get(json_object_get(plan, "devices"), device);
    return json_number_value(json_object_get(row, "flops"));
}

static json_t *plan_on(const wf_request *request, const char *mesh)
{
    wf_error err = {0};
    const wf_sharding sharding = sharding_of(mesh, "");
    json_t *plan = wf_plan(request, &sharding, &err);
    assert_ok(plan, err);
    return plan;
}

static void each_factorisation_runs_on_one_device(void **state)
{
    (void)state;
    enum { SIZE = 16, MATRICES = 4 };
    wf_graph *g = new_graph(WF_FLOAT64);
    wf_value *factors[MATRICES];
    for (int i = 0; i < MATRICES; i++) {
        const wf_phrase name = wf_format("matrix%d", i);
        wf_value *x = wf_input(g, name.text, WF_FLOAT64, WF_SHAPE({"i", SIZE}, {"j", SIZE}));
        const wf_mark mark = {WF_MARK_OWNED, name.text, SIZE * SIZE * SIZE};
        factors[i] = wf_cholesky(g, wf_marked(g, x, mark), "i", "j");
    }
    const wf_request request = {g, factors, MATRICES};
    json_t *alone = plan_on(&request, "");
    json_t *dealt = plan_on(&request, "a:2;b:2");
    assert_true(flops_of(alone, 0) > 0);
    for (size_t device = 0; device < MATRICES; device++)
        assert_close(flops_of(dealt, device), flops_of(alone, 0) / MATRICES, 1e-12, 0);
    json_decref(dealt);
    json_decref(alone);
    wf_graph_free(g);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_factorisation_runs_on_one_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
