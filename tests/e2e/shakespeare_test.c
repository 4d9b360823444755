/* The figure that docs/performance.md gives for moe_tiny. A trigram model gets 2.07. */
#include "tests/e2e/small_runs.h"

static void moe_tiny_learns_tiny_shakespeare(void **state)
{
    (void)state;
    const test_path text = data_path("tinyshakespeare/input.txt");
    weft_ok("train", "moe_tiny", "--data", text.text);
    assert_true(
        sql_number("SELECT value FROM metrics WHERE name = 'eval/loss' ORDER BY step DESC") < 1.8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {program_test(moe_tiny_learns_tiny_shakespeare)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
