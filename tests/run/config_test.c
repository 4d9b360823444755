#include "tests/support/support.h"

#include "src/run/run.h"

static bool is_fancy(const wf_config *config)
{
    return wf_config_boolean(config, "fancy");
}

static bool check_label(const char *value, wf_error *err)
{
    return !strchr(value, '!') || wf_fail(err, "no shouting");
}

static const wf_condition when_fancy = {is_fancy, "fancy is true"};

static const wf_setting rows[] = {
    {"hidden_size", WF_SETTING_INTEGER, "8", "", 1, 4096, .aliases = WF_WORDS("d_model")},
    {"rate", WF_SETTING_REAL, "0.5", "", 0, 1},
    {"fancy", WF_SETTING_BOOLEAN, "false", ""},
    {"optimizer", WF_SETTING_CHOICE, "adam", "", .choices = WF_WORDS("adam", "sgd")},
    {"label", WF_SETTING_STRING, "", "", .check = check_label, .needs = &when_fancy},
    {"sizes", WF_SETTING_INTEGERS, "[1,2]", "", 1, 100},
    {"rates", WF_SETTING_REALS, "[]", "", 0, 1},
};

static const wf_settings table = {"model", rows, WF_COUNT(rows)};

static int make_config(void **state)
{
    wf_error err = {0};
    *state = wf_config_new("toy", (const wf_settings *[]){&table}, 1, "hidden_size=16", &err);
    return *state ? 0 : -1;
}

static int free_config(void **state)
{
    wf_config_free(*state);
    return 0;
}

static void overrides_take_each_type_with_aliases_and_spaces(void **state)
{
    wf_config *config = *state;
    wf_error err = {0};
    const char *overrides = " d_model = 32, rate=1,fancy=True, optimizer=SGD, label=a:2;b=2,";
    assert_ok(wf_config_set(config, overrides, &err), err);
    assert_int_equal(wf_config_integer(config, "hidden_size"), 32);
    assert_close(wf_config_real(config, "rate"), 1, 0, 0);
    assert_true(wf_config_boolean(config, "fancy"));
    assert_true(wf_config_is(config, "optimizer", "sgd"));
    assert_string_equal(wf_config_string(config, "label"), "a:2;b=2");
}

static void lists_are_set_whole_or_by_element(void **state)
{
    wf_config *config = *state;
    wf_error err = {0};
    assert_ok(wf_config_set(config, "rates=[0.5 1, 1e-3], sizes[1]=7, sizes[2]=9", &err), err);
    const wf_numbers rates = wf_config_list(config, "rates");
    assert_int_equal(rates.count, 3);
    assert_close(rates.items[2], 1e-3, 0, 0);
    assert_string_equal(wf_config_text(config, wf_config_find(config, "sizes", &err)).text,
                        "[1,7,9]");
    assert_ok(wf_config_set(config, "sizes=[ ]", &err), err);
    assert_int_equal(wf_config_list(config, "sizes").count, 0);
}

static void bad_override_is_explained_and_changes_nothing(void **state)
{
    static const char *const cases[][2] = {
        {"hiden_size=4", "unknown setting 'hiden_size'; did you mean 'hidden_size'?"},
        {"zebra=4", "the choices are hidden_size, rate"},
        {"hidden_size=1.0", "hidden_size must be a whole number from 1 to 4,096"},
        {"hidden_size=0", "but is given '0'"},
        {"hidden_size=[4,8]", "hidden_size takes one value"},
        {"hidden_size[0]=4", "hidden_size is not a list"},
        {"sizes=4", "sizes must be a list in brackets"},
        {"sizes=[1.0]", "whole numbers from 1 to 100"},
        {"sizes=[1,2]x", "but is given '[1,2]x'"},
        {"sizes=[1,2", "but is given '[1,2'"},
        {"sizes[3]=1", "the index 3 is out of range"},
        {"sizes[-1]=1", "is not of the form name[index]"},
        {"sizes[0]=1,sizes[0]=2", "sizes is given twice"},
        {"sizes=[1],sizes[0]=2", "sizes is given twice"},
        {",fancy=1", "a comma has no setting before it"},
        {"hidden_size=4,d_model=4", "hidden_size is given twice"},
        {"hidden_size", "'hidden_size' is not of the form name=value"},
        {"fancy=maybe", "fancy must be true or false"},
        {"optimizer=adma", "unknown optimizer 'adma'; the choices are adam, sgd"},
        {"label=hey!", "label: no shouting"},
    };
    wf_config *config = *state;
    for (int i = 0; i < WF_COUNT(cases); i++) {
        wf_error err = {0};
        assert_false(wf_config_set(config, wf_format("rate=0.25,%s", cases[i][0]).text, &err));
        assert_contains(err.message, cases[i][1]);
        assert_close(wf_config_real(config, "rate"), 0.5, 0, 0);
    }
    wf_error err = {0};
    assert_false(wf_config_assign(config, "rate", "nan", &err));
}

static void json_value_must_have_the_type_of_the_setting(void **state)
{
    wf_config *config = *state;
    wf_error err = {0};
    json_t *values = json_pack("[f, i, f, s]", 64.0, 1, 2.5, "64");
    assert_ok(wf_config_assign_json(config, "hidden_size", json_array_get(values, 0), &err), err);
    assert_ok(wf_config_assign_json(config, "rate", json_array_get(values, 1), &err), err);
    assert_false(wf_config_assign_json(config, "hidden_size", json_array_get(values, 2), &err));
    assert_false(wf_config_assign_json(config, "hidden_size", json_array_get(values, 3), &err));
    assert_contains(err.message, "but is given a string");
    assert_int_equal(wf_config_integer(config, "hidden_size"), 64);
    json_decref(values);
}

static void saved_settings_load_to_the_same_bits(void **state)
{
    wf_config *config = *state;
    wf_error err = {0};
    wf_config *other = wf_config_copy(config, &err);
    assert_ok(wf_config_set(config, "rate=0.30000000000000004,fancy=1,label=x,rates=[0.1]", &err),
              err);
    json_t *saved = wf_config_save(config, &err);
    assert_ok(saved && other && wf_config_load(other, saved, &err), err);
    assert_close(wf_config_real(other, "rate"), 0.1 + 0.2, 0, 0);
    for (int i = 0; i < wf_config_count(config); i++)
        assert_string_equal(wf_config_text(other, i).text, wf_config_text(config, i).text);
    json_decref(saved);
    wf_config_free(other);
}

static void keep_note(void *context, bool warning, const char *text)
{
    wf_text_add(context, "%s%s", warning ? "warning: " : "", text);
}

static void change_without_effect_is_warned_of(void **state)
{
    wf_config *config = *state;
    wf_error err = {0};
    wf_text notes = {0};
    const wf_watcher watcher = {&notes, NULL, keep_note};
    assert_false(wf_config_changed(config, wf_config_find(config, "hidden_size", &err)));
    wf_warn_of_idle_settings(&watcher, config);
    assert_ok(wf_config_set(config, "label=x", &err), err);
    wf_warn_of_idle_settings(&watcher, config);
    assert_ok(wf_config_set(config, "fancy=true", &err), err);
    wf_warn_of_idle_settings(&watcher, config);
    assert_string_equal(wf_text_string(&notes),
                        "warning: label=x has no effect unless fancy is true");
    wf_text_clear(&notes);
}

#define config_test(name) cmocka_unit_test_setup_teardown(name, make_config, free_config)

int main(void)
{
    const struct CMUnitTest tests[] = {
        config_test(overrides_take_each_type_with_aliases_and_spaces),
        config_test(lists_are_set_whole_or_by_element),
        config_test(bad_override_is_explained_and_changes_nothing),
        config_test(json_value_must_have_the_type_of_the_setting),
        config_test(saved_settings_load_to_the_same_bits),
        config_test(change_without_effect_is_warned_of),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
