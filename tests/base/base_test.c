#include "tests/support/support.h"

#include <math.h>

#include "src/base/memory.h"
#include "src/base/random.h"
#include "src/base/registry.h"

static void prefix_says_where_and_keeps_the_status(void **state)
{
    (void)state;
    wf_error err = {0};
    assert_false(wf_fail_as(&err, WF_BAD_USAGE, "found %d", 4));
    wf_error_prefix(&err, "reading '%s'", "w");
    assert_string_equal(err.message, "reading 'w': found 4");
    assert_int_equal(err.status, WF_BAD_USAGE);
}

static void allocation_that_overflows_is_an_error(void **state)
{
    (void)state;
    wf_error err = {0};
    assert_null(wf_alloc_array(INT64_MAX / 2, 16, &err));
    assert_contains(err.message, "out of memory");
}

static void unknown_name_suggests_the_nearest_or_lists_all(void **state)
{
    (void)state;
    static const char *const rows[] = {"num_experts", "hidden_size", "dropout"};
    static wf_registry registry = {.what = "setting"};
    wf_registry_add_all(&registry, rows, WF_COUNT(rows), sizeof *rows);
    wf_error err = {0};

    assert_ptr_equal(wf_registry_find(&registry, "dropout", &err), &rows[2]);
    assert_null(wf_registry_find(&registry, "hiddne_size", &err));
    assert_string_equal(err.message, "unknown setting 'hiddne_size'; did you mean 'hidden_size'?");
    assert_null(wf_registry_find(&registry, "experts", &err));
    assert_contains(err.message, "did you mean 'num_experts'?");
    assert_null(wf_registry_find(&registry, "zzz", &err));
    assert_contains(err.message, "the choices are num_experts, hidden_size, dropout");
    assert_false(wf_registry_add(&registry, &rows[0], &err));
}

static void numbers_are_written_for_people_and_read_back_exactly(void **state)
{
    (void)state;
    assert_string_equal(wf_format_count(-1002003).text, "-1,002,003");
    assert_string_equal(wf_format_bytes(3 << 19).text, "1.5 MiB");
    assert_string_equal(wf_format_seconds(185).text, "3m05s");
    assert_string_equal(wf_format_real(0.1).text, "0.1");
    assert_string_equal(wf_format_real(0.1 + 0.2).text, "0.30000000000000004");
    assert_string_equal(wf_format_real(-NAN).text, "nan");
    int64_t whole = 0;
    assert_false(wf_parse_integer("1.0", &whole));
    assert_false(wf_parse_integer("99999999999999999999", &whole));
}

/* The first known-answer vector of Philox 4x64-10. Stored runs rely on these bits. */
static void random_bits_are_philox(void **state)
{
    (void)state;
    wf_random random = wf_random_start((wf_key){0}, 0, 0);
    assert_int_equal(wf_random_bits(&random), UINT64_C(0x16554d9eca36314c));
    assert_int_equal(wf_random_bits(&random), UINT64_C(0xdb20fe9d672d0fdc));
}

static void normal_draws_have_the_moments_of_a_normal(void **state)
{
    (void)state;
    enum { DRAWS = 100000 };
    double moments[5] = {0};
    for (uint64_t i = 0; i < DRAWS; i++) {
        wf_random random = wf_random_start((wf_key){.seed = 1}, wf_random_site("z"), i);
        const double z = wf_random_normal(&random);
        for (int power = 1; power <= 4; power++)
            moments[power] += pow(z, power) / DRAWS;
    }
    assert_close(moments[1], 0, 0, 0.015);
    assert_close(moments[2], 1, 0, 0.02);
    assert_close(moments[4], 3, 0, 0.15);
}

static void reals_become_bytes_as_each_would_alone(void **state)
{
    (void)state;
    static const float reals[] = {-INFINITY, -3,     -0.0F,  0.5F, 0.51F, 1.5F,     2.5F,
                                  127.49F,   254.5F, 255.5F, 300,  3e9F,  INFINITY, NAN};
    uint8_t bytes[WF_COUNT(reals)];
    wf_elements_convert(WF_COUNT(reals), WF_UINT8, bytes, WF_FLOAT32, reals);
    for (int i = 0; i < WF_COUNT(reals); i++) {
        uint8_t alone;
        wf_element_set(WF_UINT8, &alone, 0, reals[i]);
        assert_int_equal(bytes[i], alone);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prefix_says_where_and_keeps_the_status),
        cmocka_unit_test(allocation_that_overflows_is_an_error),
        cmocka_unit_test(unknown_name_suggests_the_nearest_or_lists_all),
        cmocka_unit_test(numbers_are_written_for_people_and_read_back_exactly),
        cmocka_unit_test(reals_become_bytes_as_each_would_alone),
        cmocka_unit_test(random_bits_are_philox),
        cmocka_unit_test(normal_draws_have_the_moments_of_a_normal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
