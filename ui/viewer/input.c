/* What keys and the pointer do to a window. */
#include <math.h>
#include <stdlib.h>

#include "ui/viewer/save.h"
#include "ui/viewer/window.h"

#define ZOOM_STEP 1.25
#define SCROLL_STEP 60.0

/* A picture has the window's size and zoom, and a film the size that suits it. */
static void save(wf_window *window, const char *extension, double now)
{
    const wf_box page = wf_window_page(window);
    wf_figure figure = window->figure;
    if (wf_figure_path_is_still(extension)) {
        figure.width = (int)page.width;
        figure.height = (int)page.height;
    }
    wf_viewpoint view = window->view;
    view.frame = window->playhead.frame;
    view.pointing = false;
    wf_error err = {0};
    char *path = wf_figure_save(&figure, &view, window->title.text, extension, &err);
    wf_window_notify(window, now, "%s%s", path ? "saved " : "", path ? path : err.message);
    free(path);
}

static bool points_at_panel(const wf_window *window)
{
    const wf_figure *figure = &window->figure;
    const wf_viewpoint *view = &window->view;
    wf_box area;
    return view->pointing && figure->locate &&
           figure->locate(figure->subject, wf_window_page(window), view, view->pointer_x,
                          view->pointer_y, &area) >= 0;
}

/* About the pointer, or else about the middle. */
static void zoom(wf_window *window, double steps)
{
    const wf_box stage = wf_window_controls(window).stage;
    wf_viewpoint *view = &window->view;
    wf_figure_zoom(&window->figure, wf_window_page(window), view,
                   view->pointing ? view->pointer_x : stage.width / 2,
                   view->pointing ? view->pointer_y : stage.height / 2, pow(ZOOM_STEP, steps));
    window->stale = true;
}

static void scroll(wf_window *window, double pixels)
{
    window->scroll = pixels - wf_window_page(window).y;
    window->stale = true;
}

/* Characters come as text, since which keys make '?' and '+' depends on the keyboard. */
static void handle_character(wf_window *window, char character, double now)
{
    switch (character) {
    case ' ':
        wf_playhead_toggle(&window->playhead, now);
        break;
    case '[':
    case ']':
        wf_playhead_hasten(&window->playhead, character == ']' ? 2 : 0.5, now);
        break;
    case '+':
    case '=':
    case '-':
        zoom(window, character == '-' ? -2 : 2);
        break;
    case '0':
        wf_viewpoint_reset(&window->view);
        break;
    case 'm':
        window->view.toggle_smoothing = !window->view.toggle_smoothing;
        break;
    case 'l':
        window->view.toggle_log = !window->view.toggle_log;
        break;
    case 's':
        save(window, ".png", now);
        break;
    case 'S':
        save(window, window->playhead.frames > 1 ? ".mp4" : ".svg", now);
        break;
    case '?':
        window->lists_keys = !window->lists_keys;
        break;
    case 'q':
        window->closed = true;
        break;
    default:
        break;
    }
}

static void handle_key(wf_window *window, SDL_Keysym key)
{
    wf_playhead *playhead = &window->playhead;
    const int stride = key.mod & KMOD_SHIFT ? 10 : 1;
    const double screenful = wf_window_controls(window).stage.height - SCROLL_STEP;
    switch (key.sym) {
    case SDLK_LEFT:
        wf_playhead_seek(playhead, playhead->frame - stride);
        break;
    case SDLK_RIGHT:
        wf_playhead_seek(playhead, playhead->frame + stride);
        break;
    case SDLK_UP:
    case SDLK_DOWN:
        scroll(window, key.sym == SDLK_UP ? -SCROLL_STEP : SCROLL_STEP);
        break;
    case SDLK_PAGEUP:
    case SDLK_PAGEDOWN:
        scroll(window, key.sym == SDLK_PAGEUP ? -screenful : screenful);
        break;
    case SDLK_HOME:
        wf_playhead_seek(playhead, 0);
        break;
    case SDLK_END:
        wf_playhead_seek(playhead, -1);
        break;
    case SDLK_ESCAPE:
        window->closed = !window->lists_keys;
        window->lists_keys = false;
        break;
    default:
        break;
    }
}

static void move_pointer(wf_window *window, int x, int y)
{
    const wf_controls controls = wf_window_controls(window);
    wf_viewpoint *view = &window->view;
    window->stale |= window->drag != WF_DRAG_NOTHING || points_at_panel(window);
    if (window->drag == WF_DRAG_SLIDER)
        wf_playhead_seek(&window->playhead, wf_controls_frame_at(&controls, &window->playhead, x));
    if (window->drag == WF_DRAG_PANEL)
        wf_figure_pan(&window->figure, wf_window_page(window), view, window->grip.x, window->grip.y,
                      x - view->pointer_x, y - view->pointer_y);
    view->pointing = true;
    view->pointer_x = x;
    view->pointer_y = y;
    window->stale |= points_at_panel(window);
}

static void press_button(wf_window *window, const SDL_MouseButtonEvent *press, double now)
{
    const wf_controls controls = wf_window_controls(window);
    const bool plays = window->playhead.frames > 1;
    move_pointer(window, press->x, press->y);
    window->grip = (SDL_Point){press->x, press->y};
    window->stale = true;
    if (window->lists_keys)
        window->lists_keys = false;
    else if (plays && wf_box_holds(controls.button, press->x, press->y))
        wf_playhead_toggle(&window->playhead, now);
    else if (wf_box_holds(controls.hint, press->x, press->y))
        window->lists_keys = true;
    else if (plays && wf_box_holds(controls.bar, press->x, press->y))
        window->drag = WF_DRAG_SLIDER;
    else if (press->clicks == 2)
        wf_viewpoint_reset(&window->view);
    else
        window->drag = WF_DRAG_PANEL;
    move_pointer(window, press->x, press->y);
}

void wf_window_handle(wf_window *window, const SDL_Event *event, double now)
{
    switch (event->type) {
    case SDL_QUIT:
        window->closed = true;
        break;
    case SDL_TEXTINPUT:
        handle_character(window, event->text.text[0], now);
        window->stale = true;
        break;
    case SDL_KEYDOWN:
        handle_key(window, event->key.keysym);
        window->stale = true;
        break;
    case SDL_MOUSEMOTION:
        move_pointer(window, event->motion.x, event->motion.y);
        break;
    case SDL_MOUSEBUTTONDOWN:
        if (event->button.button == SDL_BUTTON_LEFT)
            press_button(window, &event->button, now);
        break;
    case SDL_MOUSEBUTTONUP:
        window->drag = WF_DRAG_NOTHING;
        break;
    case SDL_MOUSEWHEEL:
        if (wf_window_scrolls(window) && !(SDL_GetModState() & KMOD_CTRL))
            scroll(window, -SCROLL_STEP * event->wheel.y);
        else
            zoom(window, event->wheel.y);
        break;
    case SDL_WINDOWEVENT:
        window->view.pointing &= event->window.event != SDL_WINDOWEVENT_LEAVE;
        window->stale = true;
        break;
    default:
        break;
    }
}
