/* The examples' posteriors, through the real program. With the argument `public` they run in full
 * on posteriordb's data, against long runs of Stan. */
#include <math.h>

#include "tests/support/program.h"

typedef struct {
    const char *file;
    const char *posterior;
} example;

static example examples[] = {
    {"ark", "arK-arK"},
    {"diamonds", "diamonds-diamonds"},
    {"eight_schools", "eight_schools-eight_schools_noncentered"},
    {"garch", "garch-garch11"},
    {"gauss_mix", "low_dim_gauss_mix-low_dim_gauss_mix"},
    {"gp_poisson", "gp_pois_regr-gp_pois_regr"},
    {"hmm", "hmm_example-hmm_example"},
    {"kidiq", "kidiq-kidscore_momiq"},
    {"mesquite", "mesquite-logmesquite"},
    {"radon", "radon_all-radon_variable_intercept_noncentered"},
    {"regression", "sblrc-blr"},
};

static json_t *reference;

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
    const double ess = reference_number(json_object_get(row, "ess_bulk"));
    print_message("%s: the mean is off by %.2f standard errors, and the sd by %.2f; ESS %.0f\n",
                  name, (got.mean - want.mean) / mean_error, (got.sd - want.sd) / sd_error, ess);
    assert_close(got.mean, want.mean, 0, 4.5 * mean_error);
    assert_close(got.sd, want.sd, 0, 5 * sd_error);
    assert_true(ess >= 400);
    assert_true(reference_number(json_object_get(row, "rhat")) <= 1.02);
}

static json_t *case_of(const char *posterior)
{
    const json_t *cases = json_object_get(reference, "cases");
    for (size_t i = 0; i < json_array_size(cases); i++)
        if (wf_same(json_string_value(json_object_get(json_array_get(cases, i), "name")),
                    posterior))
            return json_array_get(cases, i);
    test_fail("the reference has no posterior '%s'", posterior);
}

static test_path path_of(const example *e)
{
    return source_path(wf_format("assets/examples/posteriors/%s.lua", e->file).text);
}

static void check_last_run(const char *posterior)
{
    json_t *run = program_json(weft_ok("show", "last", "--json"));
    const json_t *rows = json_object_get(json_object_get(run, "summary"), "rows");
    json_t *expected = json_object_get(case_of(posterior), "expect");
    require(json_object_size(expected) > 0);
    const char *name;
    json_t *want;
    json_object_foreach(expected, name, want)
        check_parameter(name, json_object_get(rows, name), want);
    json_decref(run);
}

static void matches_the_reference(void **state)
{
    const example *e = *state;
    const test_path data =
        data_path(json_string_value(json_object_get(case_of(e->posterior), "data")));
    weft_ok("run", path_of(e).text, data.text);
    check_last_run(e->posterior);
}

static void the_built_in_eight_schools_matches_the_reference(void **state)
{
    (void)state;
    weft_ok("run", source_path("assets/examples/eight_schools.lua").text);
    check_last_run("eight_schools-eight_schools_noncentered");
}

static void every_posterior_has_an_example_that_says_what_data_it_needs(void **state)
{
    (void)state;
    assert_int_equal(json_array_size(json_object_get(reference, "cases")), WF_COUNT(examples));
    for (int i = 0; i < WF_COUNT(examples); i++) {
        const program_result result = weft("run", path_of(&examples[i]).text);
        assert_int_not_equal(result.status, 0);
        assert_contains(result.err, wf_format("weft run %s.lua DATA.json", examples[i].file).text);
        const char *data =
            json_string_value(json_object_get(case_of(examples[i].posterior), "data"));
        assert_contains(result.err, strchr(data, '/') + 1);
    }
}

/* Writes one file with the fields of all the examples, and runs one of them on it, briefly. */
static const char on_made_up_data[] =
    "local example, n = arg[1], positions{n = 30}\n"
    "local d = {K = 2, J = 3, sigma1 = 1, x = n, k = n % 4, county_idx = n % 3 + 1}\n"
    "for i, name in ipairs{'y', 'Y', 'sigma', 'kid_score', 'mom_iq', 'log_radon', 'weight',\n"
    "    'floor_measure', 'diam1', 'diam2', 'canopy_height', 'total_height', 'density', 'group'} "
    "do\n"
    "  d[name] = 2 + (i * n * n):sin()\n"
    "end\n"
    "d.X = (n * positions{k = 3}):cos()\n"
    "io.open('data.json', 'w'):write(json.encode(d)):close()\n"
    "local infer_in_full = infer\n"
    "function infer(model)\n"
    "  return infer_in_full(model, {chains = 1, warmup = 40, draws = 20, max_depth = 5})\n"
    "end\n"
    "arg = {'data.json'}\n"
    "dofile(example)\n";

static void every_example_reports_the_references_parameters_on_made_up_data(void **state)
{
    (void)state;
    scratch_write("made_up.lua", on_made_up_data);
    for (int i = 0; i < WF_COUNT(examples); i++) {
        const char *summary = weft_ok("run", "made_up.lua", path_of(&examples[i]).text).out;
        const char *name;
        json_t *want;
        json_object_foreach(json_object_get(case_of(examples[i].posterior), "expect"), name, want)
        {
            if (!strchr(name, '[') || strstr(name, "[1]"))
                assert_contains(summary, wf_format("\n%s ", name).text);
        }
    }
}

static int read_reference(void **state)
{
    (void)state;
    reference = json_load_file(source_path("tests/reference/joint/posteriors.json").text, 0, NULL);
    return reference ? 0 : -1;
}

static int free_reference(void **state)
{
    (void)state;
    json_decref(reference);
    return 0;
}

static int run_on_public_data(void)
{
    struct CMUnitTest tests[WF_COUNT(examples)];
    wf_phrase names[WF_COUNT(examples)];
    for (int i = 0; i < WF_COUNT(examples); i++) {
        names[i] = wf_format("%s_matches_the_reference", examples[i].file);
        tests[i] = (struct CMUnitTest){names[i].text, matches_the_reference,
                                       .initial_state = &examples[i]};
    }
    return cmocka_run_group_tests(tests, read_reference, free_reference);
}

int main(int count, char **words)
{
    if (count > 1 && wf_same(words[1], "public"))
        return run_on_public_data();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_built_in_eight_schools_matches_the_reference),
        cmocka_unit_test(every_posterior_has_an_example_that_says_what_data_it_needs),
        cmocka_unit_test(every_example_reports_the_references_parameters_on_made_up_data),
    };
    return cmocka_run_group_tests(tests, read_reference, free_reference);
}
