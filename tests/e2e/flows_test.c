/* Flows through the program: the example, and what a run tells of its layers. */
#include <stdlib.h>

#include "tests/support/program.h"

/* The best normal distribution has 1.9 nats. */
static void the_example_learns_the_moons_with_both_optimizers(void **state)
{
    (void)state;
    static const char *const optimizers[] = {"adam", "kfac"};
    for (int i = 0; i < WF_COUNT(optimizers); i++) {
        const char *out =
            weft_ok("run", source_path("assets/examples/flow.lua").text, "150", optimizers[i]).out;
        const double nats = strtod(out, NULL);
        assert_true(nats > 0.7 && nats < 1.5);
        const char *mass = strstr(out, "holds ");
        require(mass);
        assert_close(strtod(mass + strlen("holds "), NULL), 0.98, 0.021, 0);
    }
    assert_true(scratch_exists("flow.png"));
    assert_contains(weft_ok("rerun", "1").out, "identical");
}

/* What a short run of the layer says, on data whose first feature is scaled by `first`. */
static const char *told_of(const char *layer, int first)
{
    const wf_phrase setting = wf_format("layer, first = %s, %d", layer, first);
    scratch_write("fit.lua",
                  "load(arg[1])()\n"
                  "local base = dist.normal(0, 1):over{d = 4}\n"
                  "local x = base:over{row = 40}:sample() * tensor({first, 1, 1, 1}, 'd')\n"
                  "train(nn.model(function(batch) return -layer(base):log_prob(batch.x) end),\n"
                  "  {x = x}, {steps = 1, examples = 'row'})\n");
    return weft_ok("run", "fit.lua", setting.text).err;
}

static void doubtful_layers_are_named_in_warnings(void **state)
{
    (void)state;
    assert_null(strstr(told_of("nn.flow('f', {layers = 1, hidden = {3}})", 1), "warning"));
    assert_contains(told_of("nn.maf('m', {hidden = {2}})", 1), "'m' has a hidden layer of width 2");
    assert_contains(told_of("nn.actnorm('a')", 1), "'a' is not initialised");
    assert_contains(told_of("nn.actnorm('a'):reversed()", 0), "'a' finds a 'd' that is constant");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_example_learns_the_moons_with_both_optimizers, remove_store),
        cmocka_unit_test_setup(doubtful_layers_are_named_in_warnings, remove_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
