#include "tests/e2e/small_runs.h"

#include <stdlib.h>

int fresh_store(void **state)
{
    wf_text text = {0};
    for (int i = 0; i < 200; i++)
        wf_text_add(&text, "the quick brown fox jumps over the lazy dog\n");
    scratch_write("text.txt", wf_text_string(&text));
    wf_text_clear(&text);
    return remove_store(state);
}

double sql_number(const char *query)
{
    const char *titles_end = strchr(weft_ok("sql", query).out, '\n');
    require(titles_end);
    char *end = NULL;
    const double number = strtod(titles_end + 1, &end);
    if (end == titles_end + 1)
        test_fail("no number for %s", query);
    return number;
}

static const char *points_of(int run)
{
    const wf_phrase query =
        wf_format("SELECT name, step, value FROM metrics WHERE run = %d ORDER BY 1, 2", run);
    return weft_ok("sql", query.text).out;
}

static const char *checksums_of(int run)
{
    const wf_phrase query = wf_format(
        "SELECT name, checksum FROM tensors JOIN chunks ON tensor = id WHERE checkpoint ="
        " (SELECT id FROM checkpoints WHERE run = %d ORDER BY step DESC) ORDER BY name, start",
        run);
    return weft_ok("sql", query.text).out;
}

void assert_same_bits(int a, int b)
{
    const char *points = points_of(a);
    const char *checksums = checksums_of(a);
    require(strlen(points) > sizeof "name step value" &&
            strlen(checksums) > sizeof "name checksum");
    assert_string_equal(points, points_of(b));
    assert_string_equal(checksums, checksums_of(b));
}

void check_refused(program_result result, int status, const char *cause, const char *file, int line)
{
    check_status(result, status, file, line);
    const char *message = strstr(result.err, "weft: ");
    if (result.out[0] || !message || strchr(message, '\n') != strrchr(message, '\n'))
        test_fail_at(file, line, "expected one message and no result, but got: %s%s", result.out,
                     result.err);
    check_contains(message, cause, file, line);
}
