#include "ui/plot/game_scene.h"

#include "ui/plot/captions.h"

enum {
    SCREEN_WIDTH = 528,
    HEIGHT = 800,
    KEY_ROW = 38,
    KEY_CAP = 28,
    KEY_GAP = 22,
    KEYS_IN_A_ROW = 3,
    PAD = 8,
    BANNER = 84,
    COLOR_LIT = 0x8FB8F0,
};

static int keys_in_a_row(const wf_game_scene *scene)
{
    return scene->key_count > KEYS_IN_A_ROW * KEYS_IN_A_ROW || scene->key_count == 4
               ? 2 * KEYS_IN_A_ROW
               : KEYS_IN_A_ROW;
}

static int keys_height(const wf_game_scene *scene)
{
    return (int)wf_divide_up(scene->key_count, keys_in_a_row(scene)) * KEY_ROW + 2 * PAD;
}

static int suited_width(const wf_game_scene *scene)
{
    return scene->screen_count * SCREEN_WIDTH + 4 * WF_PAGE_MARGIN;
}

static double unit_in(const wf_game_scene *scene, wf_box box)
{
    return wf_page_unit(suited_width(scene), HEIGHT, box);
}

static wf_screen_wall wall_in(const wf_game_scene *scene, wf_box box)
{
    const double unit = unit_in(scene, box);
    const wf_box body = {box.x + WF_PAGE_MARGIN * unit, box.y + WF_PAGE_HEADING * unit,
                         box.width - 2 * WF_PAGE_MARGIN * unit,
                         box.height - (WF_PAGE_HEADING + keys_height(scene)) * unit};
    return wf_screen_wall_fit(scene->screens, scene->screen_count, scene->screen_count, body, unit);
}

wf_box wf_game_scene_picture(const wf_game_scene *scene, wf_box box)
{
    const wf_screen_wall wall = wall_in(scene, box);
    return wf_screen_wall_picture(&wall, scene->screens, 0);
}

static const char *face_of(const wf_key_cap *cap)
{
    static const char *const arrows[][2] = {
        {"left", "←"}, {"right", "→"}, {"up", "↑"}, {"down", "↓"}};
    for (int i = 0; i < WF_COUNT(arrows); i++)
        if (wf_same(cap->key, arrows[i][0]))
            return arrows[i][1];
    return cap->key;
}

static double cap_width(const wf_key_cap *cap, double unit)
{
    const double face = wf_text_width((wf_pen){WF_LABEL_SIZE * unit, .bold = true}, face_of(cap));
    return fmax(KEY_CAP * unit, face + 2 * PAD * unit);
}

static void draw_key(const wf_key_cap *cap, cairo_t *cr, wf_box place, double unit)
{
    const wf_box box = {round(place.x), round(place.y), round(cap_width(cap, unit)),
                        round(KEY_CAP * unit)};
    const wf_color ink = cap->barred ? WF_COLOR_RULE : WF_COLOR_INK;
    const double indent = box.width + PAD * unit;
    wf_draw_box(cr, box, cap->lit ? COLOR_LIT : cap->barred ? WF_COLOR_GRID : WF_COLOR_RULE);
    wf_draw_text(
        cr, box,
        (wf_pen){WF_LABEL_SIZE * unit, cap->lit ? WF_COLOR_PAGE : ink, WF_ANCHOR_CENTER, true},
        face_of(cap));
    wf_draw_text(cr, (wf_box){box.x + indent, box.y, place.width - indent, box.height},
                 (wf_pen){WF_LABEL_SIZE * unit, cap->barred ? ink : WF_COLOR_FAINT}, cap->action);
}

/* In equal columns, about the middle of `room`. */
static void draw_keys(const wf_game_scene *scene, cairo_t *cr, wf_box room, double unit)
{
    const int columns = (int)wf_min_i64(keys_in_a_row(scene), scene->key_count);
    double width = 0;
    for (const wf_key_cap *cap = scene->keys; cap < scene->keys + scene->key_count; cap++)
        width = fmax(width, cap_width(cap, unit) + (PAD + KEY_GAP) * unit +
                                wf_text_width((wf_pen){WF_LABEL_SIZE * unit}, cap->action));
    width = fmin(width, room.width / fmax(columns, 1));
    const double left = room.x + (room.width - columns * width + KEY_GAP * unit) / 2;
    for (int i = 0; i < scene->key_count; i++) {
        const int row = i / columns;
        draw_key(&scene->keys[i], cr,
                 (wf_box){left + i % columns * width, room.y + row * KEY_ROW * unit, width}, unit);
    }
}

static void draw_banner(const wf_game_scene *scene, const wf_screen_wall *wall, cairo_t *cr)
{
    const double unit = wall->unit;
    const wf_box band = {wall->whole.x,
                         round(wall->cell.y + (wall->cell.height - BANNER * unit) / 2),
                         wall->whole.width, round(BANNER * unit)};
    wf_set_color(cr, WF_COLOR_PAGE, 0.8);
    cairo_rectangle(cr, band.x, band.y, band.width, band.height);
    cairo_fill(cr);
    wf_draw_text(cr, (wf_box){band.x, band.y + 10 * unit, band.width, 36 * unit},
                 (wf_pen){26 * unit, WF_COLOR_INK, WF_ANCHOR_CENTER, true}, scene->banner.text);
    wf_draw_text(cr, (wf_box){band.x, band.y + 48 * unit, band.width, 24 * unit},
                 (wf_pen){WF_LABEL_SIZE * unit, WF_COLOR_INK, WF_ANCHOR_CENTER},
                 scene->advice.text);
}

static void draw_scene(const void *subject, cairo_t *cr, wf_box box, const wf_viewpoint *view)
{
    (void)view;
    const wf_game_scene *scene = subject;
    const wf_screen_wall wall = wall_in(scene, box);
    const double unit = wall.unit;
    wf_draw_title(scene->title.text, scene->remark.text, 0, cr, box, unit);
    wf_screen_wall_draw(&wall, scene->screens, scene->screen_count, cr);
    if (*scene->banner.text)
        draw_banner(scene, &wall, cr);
    draw_keys(scene, cr, (wf_box){box.x, wall.whole.y + wall.whole.height + PAD * unit, box.width},
              unit);
}

wf_figure wf_game_scene_figure(const wf_game_scene *scene)
{
    return (wf_figure){suited_width(scene), HEIGHT, 1, 1, .draw = draw_scene, .subject = scene};
}
