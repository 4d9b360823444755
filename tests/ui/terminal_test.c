/* What a stream can show, and sparklines. */
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tests/support/support.h"
#include "ui/plot/terminal.h"

static void only_a_terminal_has_colours_and_a_size(void **state)
{
    (void)state;
    const int screen = posix_openpt(O_RDWR | O_NOCTTY);
    int ends[2];
    require(screen >= 0 && pipe(ends) == 0);
    require(ioctl(screen, TIOCSWINSZ, &(struct winsize){.ws_row = 9, .ws_col = 33}) == 0);
    setenv("TERM", "xterm", true);
    setenv("COLORTERM", "truecolor", true);
    unsetenv("NO_COLOR");
    assert_int_equal(wf_terminal_of(screen).colors, WF_TRUE_COLORS);
    assert_int_equal(wf_terminal_of(screen).columns, 33);
    assert_int_equal(wf_terminal_of(ends[1]).columns, 80);
    assert_string_equal(wf_style_code(ends[1], WF_STYLE_ERROR), "");
    unsetenv("COLORTERM");
    assert_int_equal(wf_terminal_of(screen).colors, WF_256_COLORS);
    setenv("NO_COLOR", "1", true);
    assert_int_equal(wf_terminal_of(screen).colors, WF_NO_COLORS);
    assert_true(wf_terminal_of(screen).redraws);
    setenv("TERM", "dumb", true);
    assert_false(wf_terminal_of(screen).redraws);
    close(screen);
    close(ends[0]);
    close(ends[1]);
}

static void the_most_binding_locale_decides_on_unicode(void **state)
{
    (void)state;
    unsetenv("LC_ALL");
    unsetenv("LC_CTYPE");
    setenv("LANG", "xx_XX.utf8", true);
    assert_true(wf_terminal_of(STDOUT_FILENO).unicode);
    setenv("LC_ALL", "C", true);
    assert_false(wf_terminal_of(STDOUT_FILENO).unicode);
}

static wf_phrase spark(bool unicode, const double *values, int64_t count, int cells)
{
    wf_text text = {0};
    wf_text_add_sparkline(&text, &(wf_terminal){.unicode = unicode}, values, count, cells);
    const wf_phrase line = wf_format("%s", wf_text_string(&text));
    wf_text_clear(&text);
    return line;
}

static void a_sparkline_follows_the_means(void **state)
{
    (void)state;
    assert_string_equal(spark(true, (double[]){0, 2, 5, 5, 7, 9}, 6, 3).text, "▁▅█");
    assert_string_equal(spark(false, (double[]){-1e308, NAN, 1e308}, 3, 9).text, "_!#");
    assert_string_equal(spark(false, (double[]){3, 3}, 2, 9).text, "__");
    assert_string_equal(spark(false, NULL, 0, 9).text, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_terminal_has_colours_and_a_size),
        cmocka_unit_test(the_most_binding_locale_decides_on_unicode),
        cmocka_unit_test(a_sparkline_follows_the_means),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
