#include "ui/commands/playback.h"

#include <math.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include "src/base/system.h"
#include "src/run/changes.h"
#include "ui/commands/output.h"
#include "ui/commands/screen.h"
#include "ui/plot/print.h"
#include "ui/viewer/playhead.h"

#define LONGEST_REST 0.1 /* after which a new size or an interrupt is noticed */

enum { MOST_CELLS = 200, STATE_COLUMNS = 16 };

typedef struct {
    wf_replay *replay;
    wf_playhead playhead;
    bool keyboard;
    bool ended;
} playback;

/* The footer */

static void add_timeline(wf_text *out, const playback *p, int columns)
{
    const int last = (int)wf_max_i64(wf_min_i64(columns - STATE_COLUMNS, MOST_CELLS), 4) - 1;
    const json_t *changes = wf_replay_records(p->replay)->changes;
    const int64_t step = wf_replay_step(p->replay, p->playhead.frame);
    const long at = lround(last * wf_replay_share(p->replay, step));
    char cells[MOST_CELLS + 1] = {0};
    for (int i = 0; i <= last; i++)
        cells[i] = i < at ? '=' : '-';
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const int64_t changed = wf_change_step(json_array_get(changes, i));
        cells[lround(last * wf_replay_share(p->replay, changed))] = '|';
    }
    cells[at] = 'O';
    wf_text_add(out, "%s %s x%g", cells, p->playhead.paused ? "paused" : "playing",
                p->playhead.speed);
}

static bool redraw(const playback *p, const wf_terminal *terminal, wf_error *err)
{
    const char *keys = p->keyboard
                           ? "space pause   arrows step   0-9 Home End jump   [ ] speed   q quit"
                           : "Ctrl-C stops it";
    wf_text caption = {0};
    wf_text footer = {0};
    wf_text_add_inline(&caption, wf_replay_caption(p->replay, p->playhead.frame).text);
    wf_print_fitting(&footer, terminal, wf_text_string(&caption), terminal->columns - 1);
    wf_text_add(&footer, "\n");
    add_timeline(&footer, p, terminal->columns - 1);
    wf_text_add(&footer, "\n");
    wf_print_fitting(&footer, terminal, keys, terminal->columns - 1);
    const wf_plot *plot = wf_replay_plot(p->replay, p->playhead.frame, err);
    const bool ok = plot && wf_screen_redraw(plot, wf_text_string(&footer), err);
    wf_text_clear(&caption);
    wf_text_clear(&footer);
    return ok;
}

/* Keys */

/* The next byte, or 0 if none comes in time. The end of input is Ctrl-D. */
static char next_byte(const playback *p, double seconds)
{
    struct pollfd input = {p->keyboard ? STDIN_FILENO : -1, POLLIN};
    char byte = 0;
    if (poll(&input, 1, (int)ceil(1000 * seconds)) > 0 && read(STDIN_FILENO, &byte, 1) != 1)
        return CEOF;
    return byte;
}

static void seek(wf_playhead *playhead, int64_t frame)
{
    wf_playhead_seek(playhead, wf_max_i64(wf_min_i64(frame, playhead->frames - 1), 0));
}

/* What follows Esc: "[C" is right, "[1;2C" the same with Shift, and "[H" or "[1~" is Home. */
static void handle_sequence(playback *p)
{
    wf_playhead *playhead = &p->playhead;
    p->ended = next_byte(p, LONGEST_REST) == 0; /* Esc alone */
    if (p->ended)
        return;
    const char first = next_byte(p, LONGEST_REST);
    char last = first;
    while (last >= '0' && last <= ';')
        last = next_byte(p, LONGEST_REST);
    const int stride = first == last ? 1 : 10;
    if (last == 'C' || last == 'D')
        seek(playhead, playhead->frame + (last == 'C' ? stride : -stride));
    else if (last == 'H' || (last == '~' && (first == '1' || first == '7')))
        seek(playhead, 0);
    else if (last == 'F' || (last == '~' && (first == '4' || first == '8')))
        seek(playhead, playhead->frames);
}

static void handle_key(playback *p, char key)
{
    wf_playhead *playhead = &p->playhead;
    if (key == ' ')
        wf_playhead_toggle(playhead, wf_seconds());
    else if (key == '[' || key == ']')
        wf_playhead_hasten(playhead, key == ']' ? 2 : 0.5, wf_seconds());
    else if (key >= '0' && key <= '9')
        seek(playhead, playhead->frames * (key - '0') / 10);
    else if (key == '\033')
        handle_sequence(p);
    else if (key == 'q' || key == CEOF)
        p->ended = true;
}

/* Keys come at once and unechoed. Ctrl-C still interrupts, but Ctrl-Z would leave the shell so. */
static bool take_keyboard(struct termios *before)
{
    if (tcgetpgrp(STDIN_FILENO) != getpgrp() || tcgetattr(STDIN_FILENO, before) != 0)
        return false;
    struct termios mode = *before;
    mode.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    mode.c_cc[VMIN] = 1;
    mode.c_cc[VTIME] = 0;
    mode.c_cc[VSUSP] = _POSIX_VDISABLE;
    return tcsetattr(STDIN_FILENO, TCSANOW, &mode) == 0;
}

/* Playing */

static bool play(playback *p, wf_error *err)
{
    wf_terminal drawn = {0};
    bool stale = true;
    while (!p->ended && !wf_interrupt_requested()) {
        const wf_terminal terminal = wf_terminal_of(STDOUT_FILENO);
        stale |= terminal.columns != drawn.columns || terminal.rows != drawn.rows;
        if (stale && !redraw(p, &terminal, err))
            return false;
        drawn = terminal;
        const char key =
            next_byte(p, fmin(wf_playhead_rest(&p->playhead, wf_seconds()), LONGEST_REST));
        handle_key(p, key);
        const double now = wf_seconds();
        p->ended |= wf_playhead_has_looped(&p->playhead, now);
        stale = wf_playhead_advance(&p->playhead, now) || key != 0;
    }
    return true;
}

bool wf_play_in_terminal(wf_replay *replay, wf_error *err)
{
    const wf_figure figure = wf_replay_figure(replay);
    struct termios before;
    playback p = {replay, wf_playhead_start(figure.frames, figure.fps, wf_seconds()),
                  take_keyboard(&before)};
    const bool ok = wf_screen_take(err) && play(&p, err);
    if (p.keyboard)
        tcsetattr(STDIN_FILENO, TCSANOW, &before);
    return wf_screen_release(ok, err);
}
