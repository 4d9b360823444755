/* Strategies and their options, from the shell and from Lua. */
#include "tests/e2e/small_runs.h"
#include "tests/support/mpirun.h"

#define SERVER "--distribution-strategy", "parameter_server", "--num_packs=2"

static void a_strategy_is_printed_stored_and_repeated(void **state)
{
    (void)state;
    assert_contains(weft_ok(TRAIN_SMALL, "--steps", "2", SERVER, "--num-gpus", "3").err,
                    "strategy parameter_server: mesh batch:3 and layout batch:batch");
    weft_ok("resume", "1", "--steps", "4", "--messages", "bfloat16");
    const char *shown = weft_ok("show", "1").out;
    assert_contains(shown, "with strategy=parameter_server,packs=2,updates=owned");
    assert_contains(shown, "with strategy=parameter_server,packs=2,messages=bfloat16,updates");
    assert_contains(weft_ok("rerun", "1").out, "is identical");
    assert_contains(weft("rerun", "1", "--messages", "float32", "--tolerance", "0").out,
                    "the likely reason is the options");
}

static void plan_shows_owners_and_packs_and_mistakes_are_bad_usage(void **state)
{
    (void)state;
    const char *plan = weft_ok("plan", "moe_tiny", SERVER, "--threads", "4").out;
    assert_contains(plan, "batch:4");
    assert_contains(strstr(plan, "Owners"), "batch=4");
    assert_contains(plan, "reduce-scatter over batch, in packs");
    assert_refused(weft(TRAIN_SMALL, "--workers", "2"), 2, "mpirun -n 2");
    assert_refused(weft(TRAIN_SMALL, "--threads", "2", "--num-gpus", "2"), 2, "twice");
}

static void in_lua_a_strategy_deals_out_chains(void **state)
{
    (void)state;
    assert_string_equal(weft_ok("-e",
                                "local m = joint.named{mu = dist.normal(3, 1)}\n"
                                "local a = infer(m, {warmup = 20, draws = 20, strategy = 'off'})\n"
                                "local b = infer(m, {warmup = 20, draws = 20, num_gpus = 4 / 2})\n"
                                "print(b.layout, a:summary().mu.mean == b:summary().mu.mean)")
                            .out,
                        "chain:chain\ttrue\n");
    assert_refused(weft("-e", "plan('moe_tiny', {threads = 2, num_gpus = 2})"), 1, "only one");
    assert_refused(weft("-e", "plan('moe_tiny', {packs = true})"), 1, "packs");
}

static void ranks_serve_parameters_as_threads_do_and_mirrored_stays_on_one(void **state)
{
    (void)state;
    skip_without_mpi();
    weft_ok(TRAIN_SMALL, "--steps", "3", SERVER, "--threads", "4");
    const program_result job =
        weft_ranks_ok(2, "-e",
                      "local cfg = config('moe_tiny', '" SMALL_MODEL "')\n"
                      "train(cfg, 'text.txt', {steps = 3, strategy = 'parameter_server', packs = "
                      "2, threads = 2})\n"
                      "train(cfg, 'text.txt', {steps = 1, strategy = 'mirrored', threads = 2})");
    assert_same_bits(1, 2);
    assert_contains(job.err, "mirrored stays on one of the 2 ranks");
    assert_int_equal(sql_number("SELECT ranks FROM stretches WHERE run = 2"), 2);
    assert_int_equal(sql_number("SELECT ranks FROM stretches WHERE run = 3"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        program_test(a_strategy_is_printed_stored_and_repeated),
        program_test(plan_shows_owners_and_packs_and_mistakes_are_bad_usage),
        program_test(in_lua_a_strategy_deals_out_chains),
        program_test(ranks_serve_parameters_as_threads_do_and_mirrored_stays_on_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
