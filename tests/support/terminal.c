#include "tests/support/terminal.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum { PATIENCE_MILLISECONDS = 60 * 1000 };

terminal *terminal_open(void)
{
    return terminal_open_with(200, "NO_COLOR=1");
}

terminal *terminal_open_with(int columns, const char *variable)
{
    static terminal t;
    t = (terminal){.keyboard = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)};
    require(t.keyboard >= 0 && grantpt(t.keyboard) == 0 && unlockpt(t.keyboard) == 0);
    const char *path = ptsname(t.keyboard);
    require(path);
    t.device = open(path, O_RDWR | O_NOCTTY | O_CLOEXEC);
    require(t.device >= 0);
    require(ioctl(t.device, TIOCSWINSZ,
                  &(struct winsize){.ws_row = 40, .ws_col = (unsigned short)columns}) == 0);
    setenv("TERM", "xterm", true);
    setenv("LC_ALL", "C.UTF-8", true);
    setenv("NO_COLOR", "1", true);
    unsetenv("VISUAL");
    setenv("INPUTRC", "/dev/null", true);
    setenv("WEFT_HISTORY", scratch_path("history").text, true);
    t.running = program_start(&(program_options){.variable = variable, .terminal = path},
                              (const char *const[]){NULL});
    terminal_expect(&t, "weft> ");
    return &t;
}

void terminal_type(terminal *t, const char *keys)
{
    require(write(t->keyboard, keys, strlen(keys)) == (ssize_t)strlen(keys));
}

static bool read_more(terminal *t)
{
    char bytes[4096];
    struct pollfd output = {.fd = t->keyboard, .events = POLLIN};
    const ssize_t count =
        poll(&output, 1, PATIENCE_MILLISECONDS) > 0 ? read(t->keyboard, bytes, sizeof bytes) : 0;
    for (ssize_t i = 0; i < count; i++) {
        require(t->length + 1 < sizeof t->screen);
        if (bytes[i] != '\r')
            t->screen[t->length++] = bytes[i];
    }
    return count > 0;
}

const char *terminal_expect(terminal *t, const char *text)
{
    char *const from = t->screen + t->seen;
    char *found = NULL;
    while (!(found = strstr(from, text))) {
        if (!read_more(t))
            test_fail("'%s' never came after: %s", text, from);
    }
    t->seen = (size_t)(found - t->screen) + strlen(text);
    *found = '\0';
    return from;
}

const char *terminal_enter(terminal *t, const char *keys)
{
    terminal_type(t, keys);
    terminal_type(t, "\r");
    terminal_expect(t, "\033[?2004l"); /* Readline ends bracketed paste as it takes the line. */
    return terminal_expect(t, "\033[?2004hweft> ");
}

bool terminal_is_plain(const terminal *t)
{
    struct termios settings;
    require(tcgetattr(t->device, &settings) == 0);
    return (settings.c_lflag & (ICANON | ECHO)) == (ICANON | ECHO);
}

int terminal_close(terminal *t)
{
    const int status = program_wait(t->running).status;
    require(terminal_is_plain(t));
    close(t->device);
    close(t->keyboard);
    return status;
}
