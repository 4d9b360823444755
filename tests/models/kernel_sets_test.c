/* Whole models learn alike on every kernel set that this CPU can run. */
#include "src/kernels/kernels.h"
#include "tests/support/training.h"

/* No size is a multiple of a vector or a tile, and each is larger than one. */
#define SMALL                                                                             \
    "num_hidden_layers=1, hidden_size=74, num_heads=2, d_ff=83, length=37, batch_size=3," \
    "eval_examples=3,"

enum { STEPS = 3 };

static training train_on(const char *set, const wf_config *config)
{
    training t = {0};
    assert_ok(wf_kernel_set_select(set, &t.error), t.error);
    assert_ok(training_start(&t, config, NULL, (wf_train_options){STEPS, .seed = 5}), t.error);
    return t;
}

static void check_metric(const training *got, const training *want, const char *name, int64_t step,
                         double tolerance)
{
    assert_close(training_metric(got, name, step), training_metric(want, name, step), tolerance, 0);
}

static void check_sets_agree(const char *preset, const char *overrides, double tolerance)
{
    wf_config *config = preset_config(preset, overrides);
    training plain = train_on("plain", config);
    for (const wf_kernel_set *const *set = wf_kernel_sets(); set[1]; set++) {
        if ((*set)->bfloat16 && set != wf_kernel_sets()) /* It would repeat another set. */
            continue;
        print_message("%s\n", (*set)->name);
        training t = train_on((*set)->name, config);
        for (int64_t step = 1; step <= STEPS; step++) {
            check_metric(&t, &plain, "loss", step, tolerance);
            check_metric(&t, &plain, "grad_norm", step, tolerance);
        }
        check_metric(&t, &plain, "eval/loss", STEPS, tolerance);
        training_clear(&t);
    }
    training_clear(&plain);
    wf_config_free(config);
}

static void a_dense_model_learns_as_on_plain_loops(void **state)
{
    (void)state;
    check_sets_agree("bench_dense", SMALL "dropout=0.1", 1e-4);
}

static void a_model_with_experts_learns_as_on_plain_loops(void **state)
{
    (void)state;
    check_sets_agree("bench_moe", SMALL "num_experts=5", 1e-4);
}

static void in_float64_the_sets_differ_only_in_the_last_digits(void **state)
{
    (void)state;
    check_sets_agree("bench_moe", SMALL "num_experts=5, precision=float64", 1e-11);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dense_model_learns_as_on_plain_loops),
        cmocka_unit_test(a_model_with_experts_learns_as_on_plain_loops),
        cmocka_unit_test(in_float64_the_sets_differ_only_in_the_last_digits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
