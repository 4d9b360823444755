/* A real X display of the test's own (Xvfb), with a keyboard and a pointer (xdotool). It has no
 * window manager, and ends with the process. */
#ifndef WF_TESTS_SUPPORT_DISPLAY_H
#define WF_TESTS_SUPPORT_DISPLAY_H

#include "src/base/system.h"
#include "tests/support/pictures.h"
#include "tests/support/program.h"

/* Starts it at the first call. Gives "DISPLAY=:5", or NULL if Xvfb cannot be run. */
const char *display_variable(void);

/* Waits for the window whose title matches, puts it at the top left with this size, so that its
 * coordinates are the screen's, and gives it the keyboard. */
void display_take_window(const char *title, int width, int height);
void display_resize(int width, int height);

/* display_do("key", "space") and display_do("mousemove", "10", "20") are commands of xdotool. */
#define display_do(...) display_run(WORDS(__VA_ARGS__))
void display_run(const char *const *words);
void display_point(double x, double y);

/* The window's pixels now, which last until the next look. */
wf_frames display_look(void);
/* Whether to look again: it pauses a moment, and fails the test after a minute of trying. */
bool display_keep_trying(double start, const char *condition, const char *file, int line);

/* Looks until the condition, which may use the wf_frames `screen`, holds. */
#define display_await(condition)                                            \
    do {                                                                    \
        const double start = wf_seconds();                                  \
        wf_frames screen;                                                   \
        do                                                                  \
            screen = display_look();                                        \
        while (!((void)screen, (condition)) &&                              \
               display_keep_trying(start, #condition, __FILE__, __LINE__)); \
    } while (0)

#endif
