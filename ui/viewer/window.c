#include "ui/viewer/window.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

enum { MIN_WIDTH = 480, MIN_HEIGHT = 320, NOTICE_SECONDS = 8 };

#define LEAST_SHARE 0.7 /* of their size that charts need, since their writing does not shrink */

static bool fail_with_sdl(const char *doing, wf_error *err)
{
    return wf_fail(err, "cannot %s: %s", doing, SDL_GetError());
}

static bool start_sdl(wf_error *err)
{
    SDL_SetHint(SDL_HINT_NO_SIGNAL_HANDLERS, "1");
    SDL_SetHint(SDL_HINT_VIDEO_ALLOW_SCREENSAVER, "1");
    if (SDL_Init(SDL_INIT_VIDEO) != 0)
        return fail_with_sdl("reach the display", err);
    /* Left to itself, SDL falls back to a driver that shows nothing. */
    const char *driver = SDL_GetCurrentVideoDriver();
    const char *asked = SDL_getenv("SDL_VIDEODRIVER");
    const bool invisible = wf_same(driver, "dummy") || wf_same(driver, "offscreen");
    if (invisible && !(asked && asked[0]))
        return wf_fail(err, "the display does not answer");
    /* X11 takes pixels as they are; starting OpenGL for them would only delay the window. */
    if (invisible || wf_same(driver, "x11"))
        SDL_SetHint(SDL_HINT_FRAMEBUFFER_ACCELERATION, "0");
    return true;
}

static void set_title(wf_window *window, const char *title)
{
    window->title = wf_format("%.200s", title);
    SDL_SetWindowTitle(window->handle,
                       wf_format("weft%s%s", *title ? ": " : "", window->title.text).text);
}

bool wf_window_open(wf_window *window, const wf_figure *figure, const char *title, double now,
                    wf_error *err)
{
    *window = (wf_window){.figure = *figure,
                          .playhead = wf_playhead_start(figure->frames, figure->fps, now),
                          .stale = true};
    if (!start_sdl(err))
        return false;
    const int width = SDL_max(figure->width, MIN_WIDTH);
    const int height = SDL_max(figure->height + WF_BAR_HEIGHT, MIN_HEIGHT);
    SDL_Rect room = {0, 0, width, height};
    SDL_GetDisplayUsableBounds(0, &room);
    window->handle =
        SDL_CreateWindow("weft", SDL_WINDOWPOS_CENTERED, SDL_WINDOWPOS_CENTERED,
                         SDL_min(width, room.w), SDL_min(height, room.h), SDL_WINDOW_RESIZABLE);
    if (!window->handle)
        return fail_with_sdl("open a window", err);
    const double least = figure->locate ? LEAST_SHARE : 0;
    SDL_SetWindowMinimumSize(window->handle, (int)fmax(least * fmin(width, room.w), MIN_WIDTH),
                             (int)fmax(least * fmin(height, room.h), MIN_HEIGHT));
    set_title(window, title);
    return true;
}

void wf_window_close(wf_window *window)
{
    if (window->handle)
        SDL_DestroyWindow(window->handle);
    window->handle = NULL;
    wf_text_clear(&window->notice);
    SDL_Quit();
}

void wf_window_replace(wf_window *window, const wf_figure *figure, const char *title, double now)
{
    window->figure = *figure;
    wf_playhead_fit(&window->playhead, figure->frames, figure->fps, now);
    set_title(window, title);
    window->stale = true;
}

void wf_window_notify(wf_window *window, double now, const char *format, ...)
{
    char message[2 * PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    wf_text_clear(&window->notice);
    wf_text_add(&window->notice, "%s", message);
    window->notice_ends = now + NOTICE_SECONDS;
    window->stale = true;
}

wf_controls wf_window_controls(const wf_window *window)
{
    int width = 0;
    int height = 0;
    SDL_GetWindowSize(window->handle, &width, &height);
    return wf_controls_place((wf_box){0, 0, width, height}, &window->playhead);
}

bool wf_window_scrolls(const wf_window *window)
{
    const wf_figure *figure = &window->figure;
    return figure->locate && wf_window_controls(window).stage.height + WF_BAR_HEIGHT <
                                 floor(LEAST_SHARE * figure->height);
}

wf_box wf_window_page(const wf_window *window)
{
    const wf_box stage = wf_window_controls(window).stage;
    if (!wf_window_scrolls(window))
        return stage;
    const double height = window->figure.height;
    return (wf_box){0, -fmin(fmax(window->scroll, 0), height - stage.height), stage.width, height};
}

/* The screen's pixels may be of any format, so SDL converts them from Cairo's. */
static bool present(const wf_window *window, cairo_surface_t *picture, SDL_Surface *screen,
                    wf_error *err)
{
    cairo_surface_flush(picture);
    if (SDL_ConvertPixels(screen->w, screen->h, SDL_PIXELFORMAT_RGB888,
                          cairo_image_surface_get_data(picture),
                          cairo_image_surface_get_stride(picture), screen->format->format,
                          screen->pixels, screen->pitch) != 0)
        return fail_with_sdl("draw in the window", err);
    /* This fails only if the window has just been resized, and then an event follows. */
    SDL_UpdateWindowSurface(window->handle);
    return true;
}

static void draw_controls(const wf_window *window, cairo_t *cr, const wf_controls *controls)
{
    const bool zooms = window->figure.locate != NULL;
    const bool scrolls = wf_window_scrolls(window);
    if (scrolls)
        wf_draw_scroll_bar(cr, controls->stage, wf_window_page(window));
    if (window->legend)
        wf_draw_plain_bar(cr, controls->bar, window->legend);
    else
        wf_draw_bar(cr, controls, &window->playhead, zooms, scrolls);
    if (window->lists_keys)
        wf_draw_keys(cr, controls->stage, window->playhead.frames > 1, zooms, scrolls);
    if (window->notice.length > 0)
        wf_draw_notice(cr, controls->stage, wf_text_string(&window->notice));
}

static bool draw(const wf_window *window, wf_error *err)
{
    SDL_Surface *screen = SDL_GetWindowSurface(window->handle);
    if (!screen)
        return fail_with_sdl("draw in the window", err);
    cairo_surface_t *picture = cairo_image_surface_create(CAIRO_FORMAT_RGB24, screen->w, screen->h);
    cairo_t *cr = cairo_create(picture);
    const wf_controls controls = wf_window_controls(window);
    bool ok = wf_figure_draw(&window->figure, cr, wf_window_page(window), &window->view, err);
    draw_controls(window, cr, &controls);
    ok = ok && present(window, picture, screen, err);
    cairo_destroy(cr);
    cairo_surface_destroy(picture);
    return ok;
}

static bool is_minimized(const wf_window *window)
{
    return SDL_GetWindowFlags(window->handle) & SDL_WINDOW_MINIMIZED;
}

bool wf_window_update(wf_window *window, double now, wf_error *err)
{
    window->stale |= wf_playhead_advance(&window->playhead, now);
    window->view.frame = window->playhead.frame;
    if (window->notice.length > 0 && now >= window->notice_ends) {
        wf_text_clear(&window->notice);
        window->stale = true;
    }
    if (!window->stale || is_minimized(window))
        return true;
    window->stale = false;
    return draw(window, err);
}

double wf_window_rest(const wf_window *window, double now)
{
    if (is_minimized(window))
        return INFINITY;
    return fmin(wf_playhead_rest(&window->playhead, now),
                window->notice.length > 0 ? window->notice_ends - now : INFINITY);
}
