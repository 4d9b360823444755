/* Shards as a table: a row for each device, with its coordinates, its stripes and its values. */
#include <inttypes.h>

#include "ui/commands/output.h"
#include "ui/commands/wrap.h"
#include "ui/lua/internal.h"
#include "ui/lua/shards.h"

enum { MOST_DEVICES = 16, MOST_COLUMNS = 2 + 2 * WF_MAX_MESH_AXES, LEAST_ROOM = 24 };

typedef struct {
    const wf_shards *s;
    wf_text *text;
    int devices;
    bool loose; /* the parts are no slices of one shape, so each shows its own */
    int widths[MOST_COLUMNS];
    int margin;       /* of the columns before the values */
    int number_width; /* the same on all devices, so that their values line up */
} table;

wf_phrase wf_mesh_title(const wf_sharding *sharding)
{
    wf_phrase title = {""};
    for (int axis = 0; axis < sharding->mesh.rank; axis++)
        title = wf_format("%s%s%s:%" PRId64, title.text, axis ? ";" : "",
                          sharding->mesh.dims[axis].name, sharding->mesh.dims[axis].size);
    return sharding->mesh.rank > 0 ? title : wf_format("one device");
}

/* Of many devices, the first and the last few are shown. */
static int next_shown(const table *t, int device)
{
    const bool skips = t->devices > MOST_DEVICES && device + 1 == MOST_DEVICES / 2;
    return skips ? t->devices - MOST_DEVICES / 2 : device + 1;
}

static wf_phrase stripe_text(const wf_shards *s, int axis, int device)
{
    const wf_stripe stripe = wf_stripe_of(&s->sharding, &s->placement, s->striped[axis], device);
    if (stripe.size == 0)
        return wf_format("none");
    if (stripe.size == 1)
        return wf_format("%" PRId64, stripe.first + 1);
    return wf_format("%" PRId64 "-%" PRId64, stripe.first + 1, stripe.first + stripe.size);
}

/* What comes before a device's values; for the device -1, the headings. Returns how many. */
static int list_cells(const table *t, int device, wf_phrase *cells)
{
    const wf_shards *s = t->s;
    const wf_shape *mesh = &s->sharding.mesh;
    int count = 0;
    cells[count++] = device < 0 ? wf_format("device") : wf_format("%d", device + 1);
    for (int axis = 0; axis < mesh->rank; axis++)
        cells[count++] = device < 0
                             ? wf_format("%s", mesh->dims[axis].name)
                             : wf_format("%d", wf_coordinate(&s->sharding, device, axis) + 1);
    for (int axis = 0; axis < mesh->rank; axis++)
        if (s->striped[axis].name)
            cells[count++] =
                device < 0 ? wf_format("%s", s->striped[axis].name) : stripe_text(s, axis, device);
    if (s->sent)
        cells[count++] = device < 0 ? wf_format("sent") : wf_format_bytes(s->sent[device]);
    return count;
}

static bool has_rows(const wf_tensor *part)
{
    return part && wf_tensor_shape(part)->rank > 0 && wf_tensor_count(part) > 0;
}

static int room_for_values(const table *t)
{
    return (int)wf_max_i64(wf_line_width() - t->margin, LEAST_ROOM);
}

static void measure(table *t)
{
    wf_phrase cells[MOST_COLUMNS];
    int count = 0;
    for (int device = -1; device < t->devices; device = next_shown(t, device)) {
        count = list_cells(t, device, cells);
        for (int i = 0; i < count; i++)
            t->widths[i] = (int)wf_max_i64(t->widths[i], 2 + wf_text_columns(cells[i].text));
    }
    for (int i = 0; i < count; i++)
        t->margin += t->widths[i];
    for (int device = 0; device < t->devices; device = next_shown(t, device))
        if (has_rows(t->s->parts[device]))
            t->number_width =
                wf_tensor_add_rows(NULL, t->s->parts[device], room_for_values(t), t->number_width);
}

static void add_cells(const table *t, int device)
{
    wf_phrase cells[MOST_COLUMNS];
    const int count = list_cells(t, device, cells);
    wf_text_add(t->text, "\n");
    for (int i = 0; i < count; i++)
        wf_text_add(t->text, "%*s%s", t->widths[i] - (int)wf_text_columns(cells[i].text), "",
                    cells[i].text);
}

static bool are_equal(const wf_tensor *a, const wf_tensor *b)
{
    return a && wf_tensor_dtype(a) == wf_tensor_dtype(b) &&
           wf_shape_equal(wf_tensor_shape(a), wf_tensor_shape(b)) &&
           memcmp(wf_tensor_data(a), wf_tensor_data(b), (size_t)wf_tensor_bytes(a)) == 0;
}

static void add_tensor(const table *t, int device, wf_text *lines)
{
    const wf_tensor *part = t->s->parts[device];
    int twin = 0;
    while (twin < device && !are_equal(t->s->parts[twin], part))
        twin = next_shown(t, twin);
    if (twin < device && wf_tensor_shape(part)->rank > 1) {
        wf_text_add(lines, "\n  as on device %d", twin + 1);
        return;
    }
    if (t->loose)
        wf_text_add(lines, "\n  %s %s", wf_shape_text(wf_tensor_shape(part)).text,
                    wf_dtype_name(wf_tensor_dtype(part)));
    wf_tensor_add_rows(lines, part, room_for_values(t), t->number_width);
}

static void add_values(lua_State *L, const table *t, int device)
{
    const int top = lua_gettop(L);
    const wf_tensor *part = t->s->parts[device];
    wf_text *lines = wf_lua_hold_text(L);
    if (has_rows(part)) {
        add_tensor(t, device, lines);
    } else if (t->loose || wf_tensor_count(part) > 0) {
        wf_text *value = wf_lua_hold_text(L);
        wf_lua_get_shard(L, 1, device);
        wf_lua_inspect(L, lua_gettop(L), value);
        wf_text_add_indented(lines, wf_text_string(value));
    }
    const char *start = wf_text_string(lines);
    for (const char *line = start; *line; line = strchrnul(line + 1, '\n')) {
        const int indent = line[1] == ' ' ? 0 : 2;
        if (line != start)
            wf_text_add(t->text, "\n%*s", t->margin, "");
        wf_text_add(t->text, "%*s%.*s", indent, "", (int)strcspn(line + 1, "\n"), line + 1);
    }
    lua_settop(L, top);
}

static void add_heading(const table *t, const wf_shape *whole)
{
    const wf_shards *s = t->s;
    const wf_shape *mesh = &s->sharding.mesh;
    wf_text_add(t->text, "shards");
    if (!t->loose)
        wf_text_add(t->text, " %s %s", wf_shape_text(whole).text,
                    wf_dtype_name(wf_tensor_dtype(s->parts[0])));
    wf_text_add(t->text, " on %s", wf_mesh_title(&s->sharding).text);
    const char *separator = ", split ";
    for (int axis = 0; axis < mesh->rank; axis++) {
        if (s->striped[axis].name) {
            wf_text_add(t->text, "%s%s:%s", separator, s->striped[axis].name,
                        mesh->dims[axis].name);
            separator = ";";
        }
    }
}

static void add_traffic(const table *t)
{
    const wf_shape *mesh = &t->s->sharding.mesh;
    int64_t total = 0;
    for (int device = 0; device < t->devices; device++)
        total += t->s->sent[device];
    wf_text_add(t->text, "\nThe %s", t->s->made_by);
    const char *separator = " along ";
    for (int axis = 0; axis < mesh->rank; axis++) {
        if (wf_axes_has(t->s->along, axis)) {
            wf_text_add(t->text, "%s%s", separator, mesh->dims[axis].name);
            separator = " and ";
        }
    }
    if (total > 0)
        wf_text_add(t->text, " sent %s in all.", wf_format_bytes(total).text);
    else
        wf_text_add(t->text, " sent nothing.");
}

void wf_lua_describe_shards(lua_State *L, void *object, wf_text *text)
{
    const wf_shards *s = object;
    wf_shape whole;
    wf_error ignored;
    table t = {s, text, wf_device_count(&s->sharding), !wf_shards_whole(s, &whole, &ignored)};
    measure(&t);
    add_heading(&t, &whole);
    add_cells(&t, -1);
    wf_text_add(text, "  values");
    for (int device = 0; device < t.devices; device = next_shown(&t, device)) {
        add_cells(&t, device);
        add_values(L, &t, device);
        if (next_shown(&t, device) > device + 1)
            wf_text_add(text, "\n%*s", t.widths[0], "...");
    }
    if (s->sent)
        add_traffic(&t);
}
