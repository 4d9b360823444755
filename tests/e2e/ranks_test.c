/* Runs on real ranks give what they give in one process. The models are in ranks.lua. That the
 * second rank took part is shown by Open MPI's own count of the bytes that it sent. */
#include <stdlib.h>

#include "tests/e2e/small_runs.h"
#include "tests/support/mpirun.h"

#define MODEL(...) "run", source_path("tests/e2e/ranks.lua").text, __VA_ARGS__
#define counted_ok(...) assert_status(run_counted(WORDS(__VA_ARGS__)), 0)

static program_result run_counted(const char *const *words)
{
    const mpirun_options options = {.counts = true};
    return mpirun_wait(mpirun_start(2, &options, words));
}

/* The runs have the same points, and values that are this close, or relatively so above 1. */
static void assert_close_metrics(int a, int b, double tolerance)
{
    const wf_phrase pairs = wf_format(
        "FROM metrics a JOIN metrics b USING (name, step) WHERE a.run = %d AND b.run = %d", a, b);
    const double count = sql_number(wf_format("SELECT count(*) %s", pairs.text).text);
    assert_true(count ==
                sql_number(wf_format("SELECT count(*) FROM metrics WHERE run = %d", b).text));
    const wf_phrase worst =
        wf_format("SELECT max(abs(a.value - b.value) / max(abs(b.value), 1)) %s", pairs.text);
    assert_close(sql_number(worst.text), 0, 0, tolerance);
}

static void assert_every_device_worked(int run, int devices)
{
    const wf_phrase query = wf_format("SELECT count(DISTINCT item) FROM readings WHERE run = %d "
                                      "AND name = 'time/arithmetic' AND value > 0",
                                      run);
    assert_int_equal(sql_number(query.text), devices);
}

/* Run 1 is on 2 ranks of 2 threads, run 2 on 4 threads, and run 3 on one device. */
static void check_model(const char *model, int64_t least_bytes, double rounding)
{
    counted_ok(MODEL(model));
    assert_in_range(mpirun_bytes_sent(1), least_bytes, INT64_MAX);
    assert_every_device_worked(1, 4);
    weft_ok(MODEL(model));
    weft_ok(MODEL(model, "mesh="));
    assert_same_bits(1, 2);
    assert_close_metrics(1, 3, rounding);
    assert_contains(weft_ranks_ok(2, "rerun", "1").out, "is identical");
}

enum { STEPS = 8 };

/* At each step, half the gradient of the embedding and of the head, at the least. */
static void experts_match_threads_and_one_device(void **state)
{
    (void)state;
    check_model("experts", sizeof(float) * STEPS * 256 * 32, 1e-4);
}

/* The same of the weights of the feed-forward block. */
static void images_match_threads_and_one_device(void **state)
{
    (void)state;
    check_model("images", sizeof(float) * STEPS * 16 * 32, 1e-4);
}

/* Its 23 elements of z and theta in each of 12 draws, and of the 2 chains' positions and scales. */
static void a_sharded_posterior_matches_threads_and_one_device(void **state)
{
    (void)state;
    check_model("posterior", sizeof(double) * 23 * (2 * 12 + 2 * 2), 1e-8);
}

/* Rank 1 has half the chains, and no use for the draws of the others. */
static void chains_are_dealt_over_the_ranks_and_their_draws_travel_once(void **state)
{
    (void)state;
    const int64_t draws = sizeof(double) * 2 * 400 * (2 + 2 * 45);
    counted_ok("-e", "local nothing");
    const int64_t at_start = mpirun_bytes_sent(0); /* when the ranks time their link */
    assert_contains(counted_ok(MODEL("chains")).err, "layout chain:data");
    assert_in_range(mpirun_bytes_sent(1), draws, draws + draws / 4);
    assert_in_range(mpirun_bytes_sent(0) - at_start, 1, draws / 4);
    weft_ok(MODEL("chains", "mesh="));
    assert_same_bits(1, 2);
}

/* Run 1 moves from ranks to one process, run 2 the other way, and run 3 is unbroken. */
static void checkpoints_move_between_ranks_and_one_process(void **state)
{
    (void)state;
    weft_ranks_ok(2, MODEL("experts", "steps=4"));
    weft_ok("resume", "1", "--steps", "8", "--mesh", "model:2", "--layout", "experts:model");
    weft_ok(MODEL("experts", "steps=4", "mesh="));
    counted_ok("resume", "2", "--steps", "8", "--mesh", "data:2;model:2", "--layout",
               "batch:model;experts:data");
    assert_every_device_worked(2, 4);
    assert_true(mpirun_bytes_sent(1) > (int64_t)sizeof(float) * 2 * 32 * 16);
    weft_ok(MODEL("experts", "mesh="));
    assert_close_metrics(1, 3, 1e-4);
    assert_close_metrics(2, 3, 1e-4);
}

/* Three ranks cut one of the two teams in half. */
static void a_posterior_goes_on_to_the_same_draws_on_other_ranks_or_none(void **state)
{
    (void)state;
    weft_ranks_ok(2, MODEL("posterior", "mesh=chains:2;data:2", "draws=2"));
    weft_ok("resume", "1", "--steps", "14");
    weft_ranks_ok(3, "resume", "1", "--steps", "16");
    weft_ok(MODEL("posterior", "mesh=chains:2;data:2"));
    assert_same_bits(1, 2);
}

/* Their bits depend on the ranks, so a rerun in one process allows for rounding. */
static void each_all_reduce_gives_the_same_answer_over_tcp(void **state)
{
    (void)state;
    static const char *const algorithms[] = {"native", "ring", "hierarchical"};
    const mpirun_options over_tcp = {.tcp = true};
    weft_ok(MODEL("experts", "steps=4", "mesh="));
    for (int i = 0; i < WF_COUNT(algorithms); i++) {
        const wf_phrase option = wf_format("all_reduce_alg=%s", algorithms[i]);
        const program job =
            mpirun_start(3, &over_tcp, WORDS(MODEL("experts", "steps=4", option.text)));
        assert_status(mpirun_wait(job), 0);
        assert_close_metrics(2 + i, 1, 1e-4);
        assert_contains(weft_ok("rerun", "last").out, "the number of ranks '1', not '3'");
    }
    assert_contains(weft_ranks_ok(3, "rerun", "3").out, "checkpoint at step 4\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        program_test(experts_match_threads_and_one_device),
        program_test(images_match_threads_and_one_device),
        program_test(a_sharded_posterior_matches_threads_and_one_device),
        program_test(chains_are_dealt_over_the_ranks_and_their_draws_travel_once),
        program_test(checkpoints_move_between_ranks_and_one_process),
        program_test(a_posterior_goes_on_to_the_same_draws_on_other_ranks_or_none),
        program_test(each_all_reduce_gives_the_same_answer_over_tcp),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
