/* The topic `joint`. Each reference file has its test in a file of the same name. */
#include "tests/reference/joint_cases.h"

const json_t *member(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    if (!value)
        test_fail("the reference has no '%s' here", key);
    return value;
}

double number(const json_t *object, const char *key)
{
    return reference_number(member(object, key));
}

bool is_kind(const json_t *c, const char *kind)
{
    return wf_same(json_string_value(member(c, "kind")), kind);
}

tolerance tolerance_of(const json_t *object)
{
    return (tolerance){number(object, "rel"), number(object, "abs")};
}

void run_cases(const char *path, bool (*check)(const json_t *c, const json_t *tolerances))
{
    json_t *file = reference_read(path);
    const json_t *cases = member(file, "cases");
    size_t checked = 0;
    for (size_t i = 0; i < json_array_size(cases); i++)
        checked += check(json_array_get(cases, i), member(file, "tolerance"));
    print_message("%s: checked %zu of %zu cases\n", path, checked, json_array_size(cases));
    assert_true(checked > 0);
    json_decref(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sharded_joints_match_on_one_to_four_devices),
        cmocka_unit_test(densities_and_gradients_of_the_families_match),
        cmocka_unit_test(convergence_diagnostics_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
