/* The two strings, and how devices are numbered and grouped. */
#include <stdlib.h>

#include "tests/support/trial.h"

static void assert_spelt(const char *mesh, const char *layout, const char *plain)
{
    wf_error err = {0};
    const wf_sharding sharding = sharding_of(mesh, layout);
    char *text = layout ? wf_layout_text(&sharding, &err) : wf_mesh_text(&sharding, &err);
    assert_string_equal(text, plain);
    free(text);
}

static void assert_unreadable(const char *mesh, const char *layout, const char *message)
{
    wf_error err = {0};
    wf_sharding sharding;
    assert_false(wf_sharding_parse(&sharding, mesh, layout, &err));
    assert_contains(err.message, message);
}

static void any_separator_serves_and_repeated_rules_collapse(void **state)
{
    (void)state;
    assert_spelt("a:2, b:4.c:1", NULL, "a:2;b:4;c:1");
    assert_spelt(" a:2;;", NULL, "a:2");
    assert_spelt("", NULL, "");
    assert_spelt("batch:2", "batch:batch d_ff:absent,batch:batch", "batch:batch;d_ff:absent");
}

static void a_bad_mesh_names_the_token_at_fault(void **state)
{
    (void)state;
    assert_unreadable("b:2;a", NULL, "'a' should be axis:devices");
    assert_unreadable("a:2:3", NULL, "'a:2:3'");
    assert_unreadable("a: 2", NULL, "'a:' should be");
    assert_unreadable("a:2.5", NULL, "'5'");
    assert_unreadable(":2", NULL, "':2'");
    assert_unreadable("a:0", NULL, "'a:0' needs a whole number");
    assert_unreadable("a:-1", NULL, "'a:-1'");
    assert_unreadable("a:2;a:4", NULL, "'a' twice");
    assert_unreadable("a:99999999999;b:99999999999", NULL, "at most");
}

static void a_dimension_goes_on_one_axis_of_the_mesh_in_use(void **state)
{
    (void)state;
    assert_unreadable("a:2;b:2", "batch:a;batch:b", "'batch' over both 'a' and 'b'");
    const wf_sharding smaller = sharding_of("b:2", "batch:a;batch:b");
    assert_int_equal(wf_axis_of(&smaller, "batch"), 0);
    assert_int_equal(wf_axis_of(&smaller, "heads"), -1);
}

static void devices_and_groups_are_numbered_row_major(void **state)
{
    (void)state;
    const wf_sharding sharding = sharding_of("model:4;batch:8", NULL);
    assert_int_equal(wf_device_count(&sharding), 32);
    assert_int_equal(wf_coordinate(&sharding, 13, 0), 1);
    assert_int_equal(wf_coordinate(&sharding, 13, 1), 5);
    const wf_membership along_model = wf_membership_of(&sharding, 13, 1U << 0);
    assert_memory_equal(&along_model, (&(wf_membership){5, 1, 4}), sizeof along_model);
}

static void uneven_stripes_cover_the_dimension(void **state)
{
    (void)state;
    const int64_t bounds[] = {0, 21, 42, 63, 85};
    for (int i = 0; i < WF_COUNT(bounds); i++)
        assert_int_equal(wf_stripe_start(85, 4, i), bounds[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_separator_serves_and_repeated_rules_collapse),
        cmocka_unit_test(a_bad_mesh_names_the_token_at_fault),
        cmocka_unit_test(a_dimension_goes_on_one_axis_of_the_mesh_in_use),
        cmocka_unit_test(devices_and_groups_are_numbered_row_major),
        cmocka_unit_test(uneven_stripes_cover_the_dimension),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
