#include "ui/viewer/controls.h"

#include <inttypes.h>
#include <math.h>

#include "src/base/memory.h"

enum {
    PAD = 12,
    LINE = 22,
    BUTTON_WIDTH = 40,
    COUNTER_WIDTH = 112,
    HINT_WIDTH = 60,
    KEYS_WIDTH = 440,
    KEY_COLUMN = 150,
    COLOR_TRACK = 0x4C5363,
};

#define TEXT_SIZE 13.0

wf_controls wf_controls_place(wf_box window, const wf_playhead *playhead)
{
    const double top = window.height - WF_BAR_HEIGHT;
    wf_controls controls = {
        .stage = {0, 0, window.width, top},
        .bar = {0, top, window.width, WF_BAR_HEIGHT},
        .hint = {window.width - HINT_WIDTH - PAD, top, HINT_WIDTH + PAD, WF_BAR_HEIGHT}};
    if (playhead->frames > 1) {
        const double room = window.width - BUTTON_WIDTH - COUNTER_WIDTH - HINT_WIDTH - 2 * PAD;
        controls.button = (wf_box){0, top, BUTTON_WIDTH, WF_BAR_HEIGHT};
        controls.slider = (wf_box){BUTTON_WIDTH + PAD, top, fmax(room, 1), WF_BAR_HEIGHT};
    }
    return controls;
}

int64_t wf_controls_frame_at(const wf_controls *controls, const wf_playhead *playhead, double x)
{
    const double share = fmin(fmax((x - controls->slider.x) / controls->slider.width, 0), 1);
    return llround(share * (double)(playhead->frames - 1));
}

/* What a click would do: a triangle to play, or two bars to pause. */
static void draw_button(cairo_t *cr, wf_box box, bool paused)
{
    enum { SIDE = 12 };
    const double left = box.x + (box.width - SIDE) / 2 + 2;
    const double top = box.y + (box.height - SIDE) / 2;
    if (paused) {
        wf_set_color(cr, WF_COLOR_INK, 1);
        cairo_move_to(cr, left, top);
        cairo_line_to(cr, left + SIDE, top + SIDE / 2.0);
        cairo_line_to(cr, left, top + SIDE);
        cairo_fill(cr);
        return;
    }
    wf_draw_box(cr, (wf_box){left, top, 4, SIDE}, WF_COLOR_INK);
    wf_draw_box(cr, (wf_box){left + SIDE - 4, top, 4, SIDE}, WF_COLOR_INK);
}

static void draw_slider(cairo_t *cr, wf_box box, const wf_playhead *playhead)
{
    const double played =
        round(box.width * (double)playhead->frame / (double)(playhead->frames - 1));
    const double middle = box.y + box.height / 2;
    wf_draw_box(cr, (wf_box){box.x, middle - 2, box.width, 4}, COLOR_TRACK);
    wf_draw_box(cr, (wf_box){box.x, middle - 2, played, 4}, WF_COLOR_PLAYED);
    wf_set_color(cr, WF_COLOR_INK, 1);
    cairo_new_path(cr);
    cairo_arc(cr, box.x + played, middle, 6, 0, 2 * M_PI);
    cairo_fill(cr);
}

static void draw_counter(cairo_t *cr, wf_box slider, const wf_playhead *playhead)
{
    const wf_phrase speed = playhead->speed == 1  ? (wf_phrase){0}
                            : playhead->speed > 1 ? wf_format("  ×%g", playhead->speed)
                                                  : wf_format("  ÷%g", 1 / playhead->speed);
    const wf_phrase counter =
        wf_format("%" PRId64 "/%" PRId64 "%s", playhead->frame + 1, playhead->frames, speed.text);
    const wf_box box = {slider.x + slider.width + PAD, slider.y, COUNTER_WIDTH, slider.height};
    wf_draw_text(cr, box, (wf_pen){TEXT_SIZE, WF_COLOR_INK}, counter.text);
}

void wf_draw_scroll_bar(cairo_t *cr, wf_box stage, wf_box page)
{
    enum { WIDTH = 6 };
    const double share = stage.height / page.height;
    const double left = stage.x + stage.width - WIDTH;
    wf_draw_box(cr, (wf_box){left, stage.y, WIDTH, stage.height}, WF_COLOR_BAR);
    wf_draw_box(cr, (wf_box){left, round(-page.y * share), WIDTH, round(stage.height * share)},
                WF_COLOR_PLAYED);
}

void wf_draw_plain_bar(cairo_t *cr, wf_box bar, const char *text)
{
    wf_draw_box(cr, bar, WF_COLOR_BAR);
    wf_draw_text(cr, (wf_box){bar.x + PAD, bar.y, bar.width - 2 * PAD, bar.height},
                 (wf_pen){TEXT_SIZE, WF_COLOR_FAINT}, text);
}

void wf_draw_bar(cairo_t *cr, const wf_controls *controls, const wf_playhead *playhead, bool zooms,
                 bool scrolls)
{
    const wf_box bar = controls->bar;
    wf_draw_box(cr, bar, WF_COLOR_BAR);
    wf_box line = {bar.x + PAD, bar.y, bar.width - 2 * PAD, bar.height};
    wf_draw_text(cr, line, (wf_pen){TEXT_SIZE, WF_COLOR_FAINT, WF_ANCHOR_RIGHT}, "?  keys");
    if (playhead->frames > 1) {
        draw_button(cr, controls->button, playhead->paused);
        draw_slider(cr, controls->slider, playhead);
        draw_counter(cr, controls->slider, playhead);
        return;
    }
    line.width -= HINT_WIDTH;
    wf_draw_text(cr, line, (wf_pen){TEXT_SIZE, WF_COLOR_FAINT},
                 scrolls ? "wheel  scroll      +  −  zoom      0  reset      s  save"
                 : zooms ? "wheel  zoom      drag  pan      0  reset      s  save"
                         : "s  save      q  close");
}

static void draw_card(cairo_t *cr, wf_box box)
{
    wf_draw_box(cr, box, WF_COLOR_BAR);
    wf_draw_border(cr, box, 1, 1, COLOR_TRACK);
}

/* The bytes of a line of at most `room`: to the end of a word, or else a whole character. */
static int line_length(const char *text, int room)
{
    if ((int)strlen(text) <= room)
        return (int)strlen(text);
    for (int length = room; length > room / 2; length--)
        if (strchr(" /-", text[length - 1]))
            return length;
    while (room > 1 && (text[room] & 0xC0) == 0x80)
        room--;
    return room;
}

void wf_draw_notice(cairo_t *cr, wf_box stage, const char *text)
{
    const double width = stage.width - 4 * PAD;
    const int room = (int)fmin(fmax(width / (0.62 * TEXT_SIZE), 8), 200);
    int lines = 0;
    for (const char *rest = text; *rest; rest += line_length(rest, room))
        lines++;
    const double height = lines * LINE + PAD;
    const wf_box card = {stage.x + PAD, stage.y + stage.height - height - PAD, width + 2 * PAD,
                         height};
    draw_card(cr, card);
    wf_box line = {card.x + PAD, card.y + PAD / 2.0, width, LINE};
    for (const char *rest = text; *rest; rest += line_length(rest, room)) {
        wf_draw_text(cr, line, (wf_pen){TEXT_SIZE, WF_COLOR_INK},
                     wf_format("%.*s", line_length(rest, room), rest).text);
        line.y += LINE;
    }
}

typedef enum { FOR_ALL, FOR_CLIPS, FOR_PLOTS, FOR_PAGES } audience;

static const struct {
    audience audience;
    const char *keys;
    const char *effect;
} key_list[] = {
    {FOR_CLIPS, "space", "pause or play"},
    {FOR_CLIPS, "←  →", "step by a frame, or with Shift by ten"},
    {FOR_CLIPS, "Home  End", "go to the first or last frame"},
    {FOR_CLIPS, "drag the bar", "scrub"},
    {FOR_CLIPS, "[  ]", "play slower or faster"},
    {FOR_PAGES, "wheel  ↑  ↓", "scroll; Ctrl with the wheel zooms"},
    {FOR_PLOTS, "wheel  +  −", "zoom the plot under the pointer"},
    {FOR_PLOTS, "drag", "pan"},
    {FOR_PLOTS, "0  double click", "show all again"},
    {FOR_PLOTS, "m  l", "switch smoothing, or a log scale"},
    {FOR_ALL, "s", "save what is on show as PNG"},
    {FOR_ALL, "S", "save it as SVG, or a clip as MP4"},
    {FOR_ALL, "?", "show or hide this list"},
    {FOR_ALL, "q  Esc", "close"},
};

void wf_draw_keys(cairo_t *cr, wf_box stage, bool plays, bool zooms, bool scrolls)
{
    const bool wanted[] = {
        [FOR_ALL] = true, [FOR_CLIPS] = plays, [FOR_PLOTS] = zooms, [FOR_PAGES] = scrolls};
    int lines = 0;
    for (int i = 0; i < WF_COUNT(key_list); i++)
        lines += wanted[key_list[i].audience];
    const double pitch = fmin(LINE + 4, floor((stage.height - 3 * PAD) / lines));
    const double height = lines * pitch + 2 * PAD;
    const wf_box card = {round(stage.x + (stage.width - KEYS_WIDTH) / 2),
                         round(stage.y + (stage.height - height) / 2), KEYS_WIDTH, height};
    wf_set_color(cr, 0, 0.5);
    cairo_rectangle(cr, stage.x, stage.y, stage.width, stage.height);
    cairo_fill(cr);
    draw_card(cr, card);
    double y = card.y + PAD;
    for (int i = 0; i < WF_COUNT(key_list); i++) {
        if (!wanted[key_list[i].audience])
            continue;
        wf_draw_text(cr, (wf_box){card.x, y, KEY_COLUMN - PAD, pitch},
                     (wf_pen){TEXT_SIZE, WF_COLOR_PLAYED, WF_ANCHOR_RIGHT, true}, key_list[i].keys);
        wf_draw_text(cr, (wf_box){card.x + KEY_COLUMN + PAD, y, KEYS_WIDTH - KEY_COLUMN, pitch},
                     (wf_pen){TEXT_SIZE, WF_COLOR_INK}, key_list[i].effect);
        y += pitch;
    }
}
