/* From `weft plugin new` to a fit, against an installed weft that is not where it was meant to be.
 */
#include <math.h>

#include "tests/support/program.h"

#define ROOT "$PWD/my 100%"

/* Runs in the scratch folder, with nothing of the build in its environment. */
static program_result shell(const char *script)
{
    const program_options options = {
        .launcher = WORDS("/usr/bin/env", "-u", "WEFT_COMPANIONS", "/bin/sh", "-ec", script)};
    return assert_status(program_run(&options, WORDS(WF_MESON, WF_BUILD, WF_PKGCONFIG)), 0);
}

static void the_skeleton_builds_outside_the_tree_and_fits_sharded(void **state)
{
    (void)state;
    if (WF_SANITIZED) /* Nearly all of its time is meson's and the compiler's. */
        skip();
    shell("\"$1\" install -C \"$2\" --no-rebuild --quiet --destdir \"" ROOT "\" >&2\n"
          "export PKG_CONFIG_PATH=\"" ROOT "$3\"\n"
          "ln -s \"$(find \"" ROOT "\" -path '*/bin/weft')\" weft\n"
          "./weft plugin new wind\n"
          "\"$1\" setup wind/build wind --werror >&2\n"
          "WEFT_PLUGIN_PATH=/stale \"$1\" test -C wind/build --print-errorlogs >&2\n"
          "grep -q '^Ok: *2' wind/build/meson-logs/testlog.txt\n");
    assert_contains(shell("./weft help sparsemax").out, "my 100%");

    /* Under an inverse gamma prior, the posterior of the squared scale is one too. */
    scratch_write("fit.lua",
                  "local y = dist.wind_rayleigh(3):over{day = 101}:sample{seed = 2}\n"
                  "local m = joint.coroutine(function()\n"
                  "  local v = sample('v', dist.inverse_gamma(3, 4))\n"
                  "  sample('y', dist.wind_rayleigh(v:sqrt()):over{day = 101})\n"
                  "end)\n"
                  "local options = {chains = 2, warmup = 300, draws = 1000, seed = 1,\n"
                  "                 mesh = 'data:2', layout = 'day:data'}\n"
                  "local v = infer(m:given{y = y}, options):summary().v\n"
                  "print(json.encode{mean = v.mean, sd = v.sd, mcse = v.mcse, rhat = v.rhat,\n"
                  "                  squares = y:square():sum():item()})\n");
    json_t *fit = program_json(shell("./weft run --plugin wind/build/wind.so fit.lua"));
    const double shape = 3 + 101;
    const double mean = (4 + reference_member(fit, "squares") / 2) / (shape - 1);
    assert_close(mean, 9, 0.3, 0);
    assert_close(reference_member(fit, "mean"), mean, 0, 4 * reference_member(fit, "mcse"));
    assert_close(reference_member(fit, "sd"), mean / sqrt(shape - 2), 0.1, 0);
    assert_close(reference_member(fit, "rhat"), 1, 0.02, 0);
    json_decref(fit);
    assert_contains(shell("./weft show last").out, "day:data");
}

static void a_bad_name_or_an_existing_folder_is_refused(void **state)
{
    (void)state;
    const char *const bad[] = {"My ops", "../up", "9lives",
                               "a_name_so_long_that_no_ending_would_fit_after_it_"};
    for (int i = 0; i < WF_COUNT(bad); i++)
        assert_contains(assert_status(weft("plugin", "new", bad[i]), 2).err, "lower-case letter");
    assert_contains(assert_status(weft("plugin", "new", "catch"), 1).err, "taken by the plugin");
    assert_contains(assert_status(weft("plugin", "new", "test"), 1).err, "meson cannot");
    assert_contains(assert_status(weft("plugin", "make", "mine"), 2).err, "plugin new NAME");
    assert_false(scratch_exists("catch") || scratch_exists("test") || scratch_exists("mine"));
    weft_ok("plugin", "new", "mine");
    scratch_write("mine/mine.c", "edited");
    assert_contains(assert_status(weft("plugin", "new", "mine"), 1).err, "exists already");
    assert_string_equal(scratch_read("mine/mine.c"), "edited");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_name_or_an_existing_folder_is_refused),
        cmocka_unit_test(the_skeleton_builds_outside_the_tree_and_fits_sharded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
