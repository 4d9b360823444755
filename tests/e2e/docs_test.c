/* The manual: its links, and the reference that the program writes. */
#include <ctype.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/support/program.h"

/* For free(). */
static char *read_page(const char *path)
{
    FILE *file = fopen(path, "r");
    require(file != NULL);
    char *text = NULL;
    size_t size = 0;
    require(getdelim(&text, &size, '\0', file) > 0);
    fclose(file);
    return text;
}

/* The next line that is outside any fenced block, or NULL. It cuts the text up. */
static char *next_prose(char **rest)
{
    bool fenced = false;
    for (char *line; (line = strsep(rest, "\n"));) {
        if (wf_starts_with(line + strspn(line, " "), "```"))
            fenced = !fenced;
        else if (!fenced)
            return line;
    }
    return NULL;
}

/* GitHub keeps a heading's letters, digits, hyphens and underscores, and joins its words. */
static bool heading_is(const char *heading, const char *anchor)
{
    for (heading += strspn(heading, "# "); *heading; heading++) {
        const int c = *heading == ' ' ? '-' : tolower((unsigned char)*heading);
        if ((isalnum(c) || c == '-' || c == '_') && c != *anchor++)
            return false;
    }
    return *anchor == '\0';
}

static bool has_heading(const char *path, const char *anchor)
{
    char *text = read_page(path);
    char *rest = text;
    const char *line = next_prose(&rest);
    while (line && !(line[0] == '#' && heading_is(line, anchor)))
        line = next_prose(&rest);
    const bool found = line != NULL;
    free(text);
    return found;
}

static bool resolves(const char *page, const char *link)
{
    const int file_length = (int)strcspn(link, "#");
    test_path target;
    if (file_length == 0)
        snprintf(target.text, sizeof target.text, "%s", page);
    else
        snprintf(target.text, sizeof target.text, "%.*s/%.*s", (int)(strrchr(page, '/') - page),
                 page, file_length, link);
    return access(target.text, F_OK) == 0 &&
           (!link[file_length] || has_heading(target.text, link + file_length + 1));
}

/* Adds a line to `broken` for each relative link that leads nowhere, and returns how many links
 * there were in all. */
static int check_links(const char *page, wf_text *broken)
{
    char *text = read_page(page);
    int count = 0;
    bool in_code = false;
    for (char *rest = text, *line; (line = next_prose(&rest));) {
        in_code = in_code && *line;
        for (const char *c = line; *c; c++) {
            in_code ^= *c == '`';
            if (in_code || !wf_starts_with(c, "]("))
                continue;
            const wf_phrase link = wf_format("%.*s", (int)strcspn(c + 2, ")"), c + 2);
            count++;
            if (!strstr(link.text, "://") && !resolves(page, link.text))
                wf_text_add(broken, "%s: %s\n", strrchr(page, '/') + 1, link.text);
        }
    }
    free(text);
    return count;
}

/* The pattern's folder is not itself a pattern, whatever its name. */
static void assert_links_resolve(const char *folder, const char *pattern)
{
    require(chdir(folder) == 0);
    glob_t pages;
    require(glob(pattern, GLOB_BRACE, NULL, &pages) == 0);
    wf_text broken = {0};
    int count = 0;
    for (size_t i = 0; i < pages.gl_pathc; i++)
        count += check_links(pages.gl_pathv[i], &broken);
    globfree(&pages);
    assert_string_equal(wf_text_string(&broken), "");
    assert_true(count > 100);
    wf_text_clear(&broken);
}

static void a_link_to_no_file_or_to_no_heading_is_noticed(void **state)
{
    (void)state;
    scratch_write("a.md", "# One `x`, two\n```\n# code\n[a](fenced.md)\n```\n`[a](code.md)` "
                          "[a](#one-x-two) [a](#code) [a](b.md) [a](a.md#one) [a](a.md)\n");
    wf_text broken = {0};
    assert_int_equal(check_links(scratch_path("a.md").text, &broken), 5);
    assert_string_equal(wf_text_string(&broken), "a.md: #code\na.md: b.md\na.md: a.md#one\n");
    wf_text_clear(&broken);
}

static void the_reference_has_commands_functions_presets_and_settings(void **state)
{
    (void)state;
    weft_ok("help", "--to", "all help");
    assert_contains(scratch_read("all help/commands.md"), "| `--from best\\|STEP` | the checkp");
    assert_contains(scratch_read("all help/lua.md"), "#### `x:at{dim = position}`");
    assert_contains(scratch_read("all help/presets.md"), "| `moe_tiny` |");
    assert_contains(scratch_read("all help/settings.md"), "| `moe_k` | `2` | Experts that");
    assert_contains(assert_status(weft("help", "train", "--to", "one"), 2).err, "leave out");
    assert_contains(assert_status(weft("help", "--to", "no/such"), 1).err, "'no/such'");
    assert_links_resolve(scratch_path("all help").text, "./*.md");
}

static void the_kept_reference_is_what_the_program_writes(void **state)
{
    (void)state;
    const program_options bundled_only = {.variable = "WEFT_PLUGIN_PATH="};
    assert_status(program_run(&bundled_only, WORDS("help", "--to", "fresh")), 0);
    for (const char *const *name = WORDS("commands", "lua", "presets", "settings"); *name; name++) {
        char *kept = read_page(source_path(wf_format("docs/reference/%s.md", *name).text).text);
        const bool same = wf_same(kept, scratch_read(wf_format("fresh/%s.md", *name).text));
        free(kept);
        if (!same)
            test_fail("docs/reference/%s.md is out of date; run ./dev reference", *name);
    }
}

static void every_link_of_the_manual_resolves(void **state)
{
    (void)state;
    assert_links_resolve(source_path("").text, "./{README.md,docs/*.md,docs/*/*.md}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_link_to_no_file_or_to_no_heading_is_noticed),
        cmocka_unit_test(the_reference_has_commands_functions_presets_and_settings),
        cmocka_unit_test(the_kept_reference_is_what_the_program_writes),
        cmocka_unit_test(every_link_of_the_manual_resolves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
