#include "tests/support/display.h"

#include <X11/XWDFile.h>
#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define SCREEN "1600x1200x24"

enum { SCREEN_WIDTH = 1600, SCREEN_HEIGHT = 1200, PATIENCE_SECONDS = 60, MOST_WORDS = 16 };

static struct {
    pid_t server;
    wf_phrase variable;
    wf_phrase window; /* its id */
    int width;
    int height;
} display;

/* Starts a program that ends with this process, and gives the first line that it prints. */
static pid_t start_for_line(const char *const *words, wf_phrase *line)
{
    int ends[2];
    require(pipe2(ends, O_CLOEXEC) == 0);
    const pid_t pid = fork();
    require(pid >= 0);
    if (pid == 0) {
        char *arguments[MOST_WORDS + 1] = {0};
        for (int i = 0; i < MOST_WORDS && words[i]; i++)
            arguments[i] = strdup(words[i]);
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        if (display.variable.text[0])
            putenv(display.variable.text);
        dup2(ends[1], STDOUT_FILENO);
        execvp(words[0], arguments);
        perror(words[0]);
        _exit(EXIT_FAILURE);
    }
    close(ends[1]);
    *line = (wf_phrase){0};
    char c = 0;
    for (size_t i = 0; i + 1 < sizeof line->text && read(ends[0], &c, 1) == 1 && c != '\n'; i++)
        line->text[i] = c;
    close(ends[0]);
    return pid;
}

static void stop_server(void)
{
    kill(display.server, SIGTERM);
    waitpid(display.server, NULL, 0);
}

const char *display_variable(void)
{
    if (!display.server) {
        wf_phrase number;
        display.server =
            start_for_line(WORDS("Xvfb", "-displayfd", "1", "-screen", "0", SCREEN, "-nolisten",
                                 "tcp", "-noreset", "-nocursor", "-fbdir", scratch_path("").text),
                           &number);
        atexit(stop_server);
        if (number.text[0])
            display.variable = wf_format("DISPLAY=:%s", number.text);
    }
    return display.variable.text[0] ? display.variable.text : NULL;
}

static bool succeeds(const char *const *words, wf_phrase *line)
{
    const char *command[MOST_WORDS + 1] = {"xdotool"};
    for (int i = 0; i + 1 < MOST_WORDS && words[i]; i++)
        command[i + 1] = words[i];
    int status = 0;
    require(waitpid(start_for_line(command, line), &status, 0) > 0);
    return status == 0;
}

void display_run(const char *const *words)
{
    wf_phrase ignored;
    if (!succeeds(words, &ignored))
        test_fail("xdotool %s failed", words[0]);
}

void display_point(double x, double y)
{
    display_do("mousemove", wf_format("%.0f", x).text, wf_format("%.0f", y).text);
}

void display_resize(int width, int height)
{
    display.width = width;
    display.height = height;
    display_do("windowsize", display.window.text, wf_format("%d", width).text,
               wf_format("%d", height).text, "windowmove", display.window.text, "0", "0");
}

void display_take_window(const char *title, int width, int height)
{
    const double start = wf_seconds();
    while (!succeeds(WORDS("search", "--onlyvisible", "--name", title), &display.window))
        display_keep_trying(start, title, __FILE__, __LINE__);
    display_point(SCREEN_WIDTH - 1, SCREEN_HEIGHT - 1);
    display_resize(width, height);
    display_do("windowfocus", display.window.text);
}

/* Xvfb keeps the screen in an XWD file: a big-endian header, a colour map, and then the pixels. */
wf_frames display_look(void)
{
    static uint8_t rgb[SCREEN_HEIGHT * SCREEN_WIDTH * 3];
    const int file = open(scratch_path("Xvfb_screen0").text, O_RDONLY | O_CLOEXEC);
    XWDFileHeader header;
    require(file >= 0 && read(file, &header, sizeof header) == sizeof header);
    const off_t start =
        (off_t)ntohl(header.header_size) + (off_t)ntohl(header.ncolors) * sz_XWDColor;
    uint8_t *out = rgb;
    for (off_t y = 0; y < display.height; y++) {
        uint32_t row[SCREEN_WIDTH];
        require(pread(file, row, sizeof row, start + y * ntohl(header.bytes_per_line)) ==
                sizeof row);
        for (int x = 0; x < display.width; x++) {
            *out++ = (uint8_t)(row[x] >> 16);
            *out++ = (uint8_t)(row[x] >> 8);
            *out++ = (uint8_t)row[x];
        }
    }
    close(file);
    return (wf_frames){rgb, 1, display.height, display.width, 3};
}

bool display_keep_trying(double start, const char *condition, const char *file, int line)
{
    if (wf_seconds() - start > PATIENCE_SECONDS)
        test_fail_at(file, line, "the display never came to: %s", condition);
    usleep(20000);
    return true;
}
