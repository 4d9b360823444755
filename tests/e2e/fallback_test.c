/* A run in bfloat16 that moves between kernels with it and without, as between two CPUs. */
#include <stdlib.h>

#include "tests/e2e/small_runs.h"

#define SETTINGS (SMALL_MODEL ",precision=bfloat16")
#define TRAIN "train", "moe_tiny", "--data", "text.txt", "--mesh", "data:2", "--hparams", SETTINGS
#define WARNING "so products are in float32"

#define weft_on(kernels, ...) \
    program_run(&(program_options){.variable = "WEFT_KERNELS=" kernels}, WORDS(__VA_ARGS__))
#define with_bfloat16(...) assert_status(weft_on("portable_emulated_bf16", __VA_ARGS__), 0)
#define without_bfloat16(...) assert_status(weft_on("portable", __VA_ARGS__), 0)

static int warnings_in(program_result result)
{
    int count = 0;
    for (const char *at = strstr(result.err, WARNING); at; at = strstr(at + 1, WARNING))
        count++;
    return count;
}

static void without_the_instructions_it_says_so_once_and_is_float32(void **state)
{
    (void)state;
    assert_int_equal(warnings_in(without_bfloat16(TRAIN, "--steps", "3")), 1);
    assert_int_equal(warnings_in(without_bfloat16(TRAIN_SMALL, "--mesh", "data:2", "--steps", "3")),
                     0);
    assert_same_bits(1, 2);
    assert_contains(weft_ok("show", "1").out,
                    "products in float32, since those kernels have no bfloat16");
    const char *twice = "for _ = 1, 2 do runs(1):decode('a', {length = 3}) end";
    assert_int_equal(warnings_in(without_bfloat16("-e", twice)), 1);
    assert_int_equal(warnings_in(without_bfloat16("profile", "1", "--steps", "1")), 1);
}

static void plan_gives_the_precision_that_would_be_used(void **state)
{
    (void)state;
    program_result result = without_bfloat16("plan", "moe_tiny", "--hparams", SETTINGS);
    assert_contains(result.out, "products in float32");
    assert_int_equal(warnings_in(result), 1);
    result = with_bfloat16("plan", "moe_tiny", "--hparams", SETTINGS);
    assert_contains(result.out, "products in bfloat16");
    assert_int_equal(warnings_in(result), 0);
}

static void a_run_repeats_to_the_bit_and_explains_itself_on_other_kernels(void **state)
{
    (void)state;
    assert_int_equal(warnings_in(with_bfloat16(TRAIN, "--steps", "3")), 0);
    assert_contains(with_bfloat16("rerun", "1").out, "run 1 is identical");
    const char *report = weft_on("portable", "rerun", "1", "--tolerance", "0").out;
    assert_contains(report, "differs at step 1");
    assert_contains(report, "products in 'float32', not 'bfloat16'");

    const program_result resumed = without_bfloat16("resume", "1", "--steps", "5");
    assert_contains(resumed.err, "its products were in bfloat16, and are in float32 from here on");
    json_t *shown = program_json(weft_ok("show", "1", "--json"));
    static const char *const used[] = {"bfloat16", "float32"};
    for (size_t i = 0; i < 2; i++) {
        const json_t *stretch = json_array_get(json_object_get(shown, "stretches"), i);
        assert_string_equal(json_string_value(json_object_get(stretch, "precision")), used[i]);
    }
    json_decref(shown);
}

static double score_of(program_result result)
{
    const char *score = strstr(result.out, "\"score\"");
    require(score);
    return strtod(strchr(score, ':') + 1, NULL);
}

static void decoding_rounds_too(void **state)
{
    (void)state;
#define DECODE "decode", "1", "--prompt", "a", "--beam", "2", "--length", "4", "--json"
    with_bfloat16(TRAIN, "--steps", "3");
    const double rounded = score_of(with_bfloat16(DECODE));
    const double exact = score_of(without_bfloat16(DECODE));
    assert_true(rounded != exact);
    assert_close(rounded, exact, 1e-2, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        program_test(without_the_instructions_it_says_so_once_and_is_float32),
        program_test(plan_gives_the_precision_that_would_be_used),
        program_test(a_run_repeats_to_the_bit_and_explains_itself_on_other_kernels),
        program_test(decoding_rounds_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
