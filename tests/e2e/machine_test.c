/* What weft brings to a machine, and asks of it: the version, doctor, the man page, completion. */
#include <glob.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include "src/base/system.h"
#include "tests/e2e/small_runs.h"
#include "tests/support/mpirun.h"

static program_result weft_with(const char *variable, const char *const *words)
{
    return program_run(&(program_options){.variable = variable}, words);
}

/* Checks the part's status and the program's, and returns the report as it was printed. */
static const char *diagnose(const char *variable, const char *part, const char *expected)
{
    const program_result result = weft_with(variable, WORDS("doctor", part, "--json"));
    json_t *report = program_json(result);
    const char *status = NULL;
    json_t *remedy = NULL;
    int ok = 0;
    require(json_unpack(report, "{sb s[{ss so}!]}", "ok", &ok, "parts", "status", &status, "remedy",
                        &remedy) == 0);
    assert_string_equal(status, expected);
    assert_int_equal(json_is_null(remedy), wf_same(expected, "ok"));
    assert_int_equal(ok, !wf_same(expected, "broken"));
    assert_status(result, ok ? 0 : 1);
    json_decref(report);
    return result.out;
}

static bool scratch_has(const char *pattern)
{
    glob_t found;
    const bool any = glob(scratch_path(pattern).text, 0, NULL, &found) == 0;
    globfree(&found);
    return any;
}

static void version_names_the_kernels_in_use_and_the_libraries(void **state)
{
    (void)state;
    const char *text = assert_status(weft_with("WEFT_KERNELS=plain", WORDS("--version")), 0).out;
    assert_true(wf_starts_with(text, wf_format("weft %s\n", wf_version()).text));
    assert_contains(text, " plain, of:");
    assert_contains(text, sqlite3_libversion());
    assert_contains(text, "OpenBLAS 0.");
    assert_contains(weft_with("WEFT_COMPANIONS=/nowhere", WORDS("--version")).out,
                    "FFmpeg      not available");
}

static void doctor_passes_what_works_and_leaves_no_file(void **state)
{
    (void)state;
    diagnose(NULL, "kernels", "ok");
    diagnose(NULL, "blas", "ok");
    diagnose(NULL, "store", "ok");
    diagnose("SDL_VIDEODRIVER=dummy", "display", "ok");
    assert_contains(diagnose(NULL, "plugins", "ok"), "moving_shapes");
    assert_contains(weft_ok("doctor", "fonts").out, "drew with");
    assert_contains(assert_status(weft_with("TMPDIR=.", WORDS("doctor", "codecs")), 0).out,
                    "read back .mp4");
    assert_false(scratch_has("weft*"));
    assert_refused(weft("doctor", "font"), 2, "did you mean 'fonts'?");
}

static void doctor_fails_only_for_what_is_broken(void **state)
{
    (void)state;
    diagnose("SDL_VIDEODRIVER=", "display", "missing");
    diagnose("SDL_VIDEODRIVER=none_such", "display", "broken");
    diagnose("WEFT_DB=no/folder.db", "store", "broken");
    const char *before = scratch_read("text.txt");
    assert_contains(diagnose("WEFT_DB=text.txt", "store", "broken"), "not a weft store");
    assert_string_equal(scratch_read("text.txt"), before);
    scratch_write("fonts.conf", "<fontconfig><cachedir>fonts</cachedir></fontconfig>\n");
    diagnose(wf_format("FONTCONFIG_FILE=%s", scratch_path("fonts.conf").text).text, "fonts",
             "broken");

    const program_result all = weft_with("WEFT_COMPANIONS=/nowhere", WORDS("doctor"));
    assert_status(all, 1);
    assert_contains(all.out, "mpi      missing");
    assert_contains(all.out, "cost    videos cannot be read or written");
    assert_contains(all.err, "broken: plugins, codecs");
}

static void doctor_starts_ranks_and_quotes_a_launcher_that_fails(void **state)
{
    (void)state;
    skip_without_mpi();
    diagnose("PATH=/nowhere", "mpi", "missing");
    scratch_write("mpirun", "#!/bin/sh\necho -----\necho No slots\nexit 1\n");
    require(chmod(scratch_path("mpirun").text, 0700) == 0);
    assert_contains(diagnose("PATH=.", "mpi", "broken"), "two ranks: No slots");
    /* Open MPI leaks. */
    assert_contains(diagnose("ASAN_OPTIONS=detect_leaks=0", "mpi", "ok"), "joined 2 ranks");
}

static void man_page_has_every_command_and_escapes_what_roff_would_change(void **state)
{
    (void)state;
    const char *page = weft_ok("manual").out;
    assert_true(wf_starts_with(page, ".TH WEFT 1"));
    for (const char *name = weft_ok("complete", "weft ").out; *name;) {
        const int length = (int)strcspn(name, "\n");
        assert_contains(
            page, wf_format(".SS \\&weft %s%.*s", *name == '-' ? "\\" : "", length, name).text);
        name += length + 1;
    }
    assert_contains(page, ".SS \\&:who");
    assert_contains(page, ".B \\&\\-\\-steps N\n");
    assert_null(strchr(page, '\''));
}

/* What bash would put in place of `word`, which is the end of the line as Readline cuts it. */
static const char *tab(const char *line, const char *word)
{
    const char *script = "source \"$3\"; compopt() { echo nospace; }\n"
                         "COMP_LINE=$1 COMP_POINT=${#1}; _weft \"$0\" \"$2\"\n"
                         "printf '%s\\n' \"${COMPREPLY[@]}\"";
    const program_options options = {.launcher = WORDS("/usr/bin/env", "bash", "-c", script)};
    const test_path completion = source_path("assets/system/weft.bash");
    return assert_status(program_run(&options, WORDS(line, word, completion.text)), 0).out;
}

static void bash_completes_commands_flags_settings_paths_and_runs(void **state)
{
    (void)state;
    assert_string_equal(tab("weft --db x.db doc", "doc"), "doctor\n");
    assert_string_equal(tab("weft wh", "wh"), "\n"); /* It works only at the prompt. */
    assert_string_equal(tab("weft train moe_tiny --hpa", "--hpa"), "--hparams\n");
    assert_string_equal(tab("weft train moe_tiny --hparams=d_ff=8,num_exp", "8,num_exp"),
                        "nospace\n8,num_experts=\n");
    scratch_write("my old notes.txt", "");
    assert_string_equal(tab("weft train --data my\\ o", "my\\ o"), "my\\ old\\ notes.txt\n");
    assert_string_equal(tab("weft train --data 'my o", "my o"), "my old notes.txt\n");
    weft_ok("new", "--db", "other.db", "mine");
    assert_string_equal(tab("weft show --db other.db mi", "mi"), "mine\n");
    assert_string_equal(tab("weft show mi", "mi"), "\n");
    assert_false(scratch_exists("weft.db"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        program_test(version_names_the_kernels_in_use_and_the_libraries),
        program_test(doctor_passes_what_works_and_leaves_no_file),
        program_test(doctor_fails_only_for_what_is_broken),
        program_test(doctor_starts_ranks_and_quotes_a_launcher_that_fails),
        program_test(man_page_has_every_command_and_escapes_what_roff_would_change),
        program_test(bash_completes_commands_flags_settings_paths_and_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
