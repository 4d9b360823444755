/* The examples' posteriors, through the real program, against long runs of Stan. */
#include <math.h>

#include "tests/support/program.h"

typedef struct {
    double mean;
    double sd;
    double mcse;
    double mcse_sd;
} moments;

static moments read_moments(json_t *row, const char *mcse_key)
{
    moments m;
    require(json_unpack(row, "{sFsFsFsF}", "mean", &m.mean, "sd", &m.sd, mcse_key, &m.mcse,
                        "mcse_sd", &m.mcse_sd) == 0);
    return m;
}

/* By the rules under "tolerance" in posteriors.json. */
static void check_parameter(const char *name, json_t *row, json_t *expected)
{
    const moments got = read_moments(row, "mcse");
    const moments want = read_moments(expected, "mcse_mean");
    const double mean_error = hypot(got.mcse, want.mcse);
    const double sd_error = hypot(got.mcse_sd, want.mcse_sd);
    print_message("%s: the mean is off by %.2f standard errors, and the sd by %.2f\n", name,
                  (got.mean - want.mean) / mean_error, (got.sd - want.sd) / sd_error);
    assert_close(got.mean, want.mean, 0, 4.5 * mean_error);
    assert_close(got.sd, want.sd, 0, 5 * sd_error);
    assert_true(reference_number(json_object_get(row, "ess_bulk")) >= 400);
    assert_true(reference_number(json_object_get(row, "rhat")) <= 1.02);
}

static json_t *expected_of(const json_t *file, const char *posterior)
{
    const json_t *cases = json_object_get(file, "cases");
    for (size_t i = 0; i < json_array_size(cases); i++)
        if (wf_same(json_string_value(json_object_get(json_array_get(cases, i), "name")),
                    posterior))
            return json_object_get(json_array_get(cases, i), "expect");
    test_fail("the reference has no posterior '%s'", posterior);
}

static void check_example(const char *example, const char *posterior)
{
    json_t *file =
        json_load_file(source_path("tests/reference/joint/posteriors.json").text, 0, NULL);
    weft_ok("run", source_path(example).text);
    json_t *run = program_json(weft_ok("show", "last", "--json"));
    const json_t *rows = json_object_get(json_object_get(run, "summary"), "rows");
    json_t *expected = expected_of(file, posterior);
    require(json_object_size(expected) > 0);
    const char *name;
    json_t *want;
    json_object_foreach(expected, name, want)
        check_parameter(name, json_object_get(rows, name), want);
    json_decref(run);
    json_decref(file);
}

static void eight_schools_matches_the_reference(void **state)
{
    (void)state;
    check_example("assets/examples/eight_schools.lua", "eight_schools-eight_schools_noncentered");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eight_schools_matches_the_reference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
