#include "ui/plot/game_screen.h"

enum { NAME = 30, GAP = 16, ROW_GAP = 8, EDGE = 2, LEAST_HEADER = 36, MOST_HEADER = 72 };

#define HEADER_SHARE 0.16 /* of the picture's width */
#define DIMMING 0.6

static int parts_of(const wf_game_screen *screen)
{
    return screen->parts > 1 ? screen->parts : 1;
}

static double width_of(const wf_game_screen *screen)
{
    return (double)screen->picture.width / parts_of(screen);
}

/* Its size in the room: enlarged by an even factor, as tiles are, or else by 1 or less. */
static wf_box fitted(double width, double height, wf_box room)
{
    const double most = fmax(fmin(room.width / width, room.height / height), 0);
    const double zoom = most >= 2 ? wf_even_below(most) : fmin(most, 1);
    return (wf_box){0, 0, floor(width * zoom), floor(height * zoom)};
}

static double header_for(double width, double unit)
{
    return wf_even(fmin(fmax(HEADER_SHARE * width, LEAST_HEADER * unit), MOST_HEADER * unit));
}

static double pitch_across(const wf_screen_wall *wall)
{
    return wf_even(wall->cell.width + GAP * wall->unit);
}

/* All of a row that is no picture. */
static double trim(const wf_screen_wall *wall)
{
    return wf_even(NAME * wall->unit) + wall->header + wf_even(ROW_GAP * wall->unit);
}

static wf_screen_wall wall_of(const wf_game_screen *screens, int count, int columns, wf_box box,
                              double unit)
{
    const int rows = (count + columns - 1) / columns;
    const double gap = wf_even(GAP * unit);
    wf_box room = {.width = (box.width + gap) / columns - gap};
    wf_screen_wall wall = {columns, unit};
    wall.header = header_for(fmin(room.width, box.height / rows - trim(&wall)), unit);
    room.height = box.height / rows - trim(&wall);
    for (const wf_game_screen *s = screens; s < screens + count; s++) {
        const wf_box size = fitted(width_of(s), (double)s->picture.height, room);
        wall.cell.width = fmax(wall.cell.width, s->picture.pixels ? size.width : 0);
        wall.cell.height = fmax(wall.cell.height, s->picture.pixels ? size.height : 0);
    }
    wall.whole.width = columns * pitch_across(&wall) - gap;
    wall.whole.height = rows * (wf_even(wall.cell.height) + trim(&wall));
    wall.whole.x = wf_even_below(box.x + (box.width - wall.whole.width) / 2);
    wall.whole.y = wf_even_below(box.y + (box.height - wall.whole.height) / 2);
    wall.cell.x = wall.whole.x;
    wall.cell.y = wall.whole.y + wf_even(NAME * unit) + wall.header;
    return wall;
}

wf_screen_wall wf_screen_wall_fit(const wf_game_screen *screens, int count, int abreast, wf_box box,
                                  double unit)
{
    wf_screen_wall best = wall_of(screens, count, abreast, box, unit);
    for (int columns = 2 * abreast; columns <= count; columns += abreast) {
        const wf_screen_wall wall = wall_of(screens, count, columns, box, unit);
        best = wall.cell.width > best.cell.width ? wall : best;
    }
    return best;
}

static wf_box cell_at(const wf_screen_wall *wall, int place)
{
    const int row = place / wall->columns;
    wf_box cell = wall->cell;
    cell.x += place % wall->columns * pitch_across(wall);
    cell.y += row * (wf_even(cell.height) + trim(wall));
    return cell;
}

wf_box wf_screen_wall_picture(const wf_screen_wall *wall, const wf_game_screen *screen, int place)
{
    const wf_box cell = cell_at(wall, place);
    wf_box picture = fitted(width_of(screen), (double)screen->picture.height, cell);
    picture.x = cell.x + wf_even_below((cell.width - picture.width) / 2);
    picture.y = cell.y;
    return picture;
}

/* The text at the right has what room the other leaves. */
static void draw_pair(cairo_t *cr, wf_box line, wf_pen pen, const char *left, wf_color color,
                      const char *right)
{
    const double taken = wf_draw_text(cr, line, pen, left) + pen.size / 2;
    line.x += taken;
    line.width -= taken;
    wf_draw_text(cr, line, (wf_pen){pen.size, color, WF_ANCHOR_RIGHT}, right);
}

static void draw_header(const wf_game_screen *s, cairo_t *cr, wf_box header)
{
    const double size = fmin(0.32 * header.height, header.width / 13);
    wf_box line = {header.x + size / 2, header.y + 0.1 * header.height, header.width - size,
                   0.46 * header.height};
    wf_draw_box(cr, header, 0);
    if (s->stripe)
        wf_draw_box(cr, (wf_box){header.x, header.y, header.width, wf_even(header.height / 12)},
                    s->stripe);
    if (s->scored) {
        const wf_color color = s->reward > 0 ? WF_COLOR_GAIN : WF_COLOR_LOSS;
        const wf_phrase reward =
            s->reward == 0 ? wf_format("reward 0") : wf_format("reward %+.4g", s->reward);
        draw_pair(cr, line, (wf_pen){size, WF_COLOR_INK, .bold = true},
                  wf_format("score %.6g", s->score).text, s->reward == 0 ? WF_COLOR_FAINT : color,
                  reward.text);
    }
    line.y += 0.4 * header.height;
    draw_pair(cr, line, (wf_pen){0.85 * size, WF_COLOR_FAINT}, s->place.text, WF_COLOR_FAINT,
              s->remark.text);
}

static void draw_picture(const wf_game_screen *s, cairo_t *cr, wf_box box)
{
    cairo_save(cr);
    wf_confine(cr, box);
    wf_draw_frame(cr,
                  (wf_box){box.x - s->part * box.width, box.y, parts_of(s) * box.width, box.height},
                  &s->picture);
    if (s->dimmed) {
        wf_set_color(cr, WF_COLOR_PAGE, DIMMING);
        cairo_paint(cr);
    }
    cairo_restore(cr);
}

void wf_screen_wall_draw(const wf_screen_wall *wall, const wf_game_screen *screens, int count,
                         cairo_t *cr)
{
    for (int place = 0; place < count; place++) {
        const wf_game_screen *s = &screens[place];
        if (!s->picture.pixels)
            continue;
        const wf_box cell = cell_at(wall, place);
        const wf_box frame = {cell.x - EDGE, cell.y - wall->header - EDGE,
                              wf_even(cell.width) + 2 * EDGE,
                              wall->header + wf_even(cell.height) + 2 * EDGE};
        const double name = NAME * wall->unit;
        wf_draw_text(
            cr, (wf_box){cell.x, frame.y - name, cell.width, name},
            (wf_pen){16 * wall->unit, s->name_color ? s->name_color : WF_COLOR_INK, .bold = true},
            s->name.text);
        wf_draw_box(cr, frame, WF_COLOR_RULE);
        draw_header(s, cr, (wf_box){cell.x, frame.y + EDGE, cell.width, wall->header - EDGE});
        draw_picture(s, cr, wf_screen_wall_picture(wall, s, place));
    }
}
