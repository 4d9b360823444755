#include "ui/lua/plot_series.h"

#include "src/graph/labels.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void release(void *memory)
{
    wf_lua_series *series = memory;
    free(series->layers.items);
    wf_arena_clear(&series->arena);
}

static void *allocate(lua_State *L, wf_lua_series *series, int64_t count, size_t size)
{
    wf_error err = {0};
    void *memory = wf_arena_alloc(&series->arena, count, size, &err);
    if (!memory)
        wf_lua_raise(L, &err);
    return memory;
}

static void add_layer(lua_State *L, wf_lua_series *series, const char *label, int64_t count,
                      const double *x, const double *y)
{
    wf_phrase *kept = allocate(L, series, 1, sizeof *kept);
    *kept = wf_format("%s", label);
    const wf_layer layer = {series->mark, kept->text, count, x, y};
    wf_error err = {0};
    if (!wf_list_add(&series->layers, layer, &err))
        wf_lua_raise(L, &err);
}

static const double *read_numbers(lua_State *L, int index, wf_lua_series *series)
{
    const int64_t count = (int64_t)lua_rawlen(L, index);
    double *values = allocate(L, series, count, sizeof *values);
    for (int64_t i = 0; i < count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, index, i + 1);
        values[i] = wf_lua_check_real(L, lua_gettop(L));
    }
    return values;
}

static void read_tensor(lua_State *L, int index, wf_lua_series *series, const char *label)
{
    const wf_tensor *t = wf_lua_check_tensor(L, index);
    const wf_shape *shape = wf_tensor_shape(t);
    const int64_t count = wf_tensor_count(t);
    if (!series->flat && (shape->rank < 1 || shape->rank > 2))
        wf_lua_fail(L,
                    "the tensor is %s; draw one of 1 or 2 dimensions, which :at or :mean can make",
                    wf_shape_text(shape).text);
    double *values = allocate(L, series, count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = wf_tensor_get(t, i);
    if (!series->flat)
        series->along = shape->dims[shape->rank - 1].name;
    if (series->flat || shape->rank == 1) {
        add_layer(L, series, label, count, NULL, values);
        return;
    }
    series->among = shape->dims[0].name;
    for (int64_t row = 0; row < shape->dims[0].size; row++) {
        const wf_labels *labels = wf_dim_labels(shape->dims);
        const wf_phrase name = labels ? wf_label_text(wf_labels_at(labels, row))
                                      : wf_format("%s %" PRId64, series->among, row + 1);
        add_layer(L, series, wf_format("%s%s%s", label, *label ? ", " : "", name.text).text,
                  shape->dims[1].size, NULL, values + row * shape->dims[1].size);
    }
}

/* Whether it was the result of run:metric. */
static bool read_metric(lua_State *L, int index, wf_lua_series *series, const char *label)
{
    const int top = lua_gettop(L);
    const bool metric = lua_getfield(L, index, "steps") == LUA_TTABLE &&
                        lua_getfield(L, index, "values") == LUA_TTABLE &&
                        lua_rawlen(L, -1) == lua_rawlen(L, -2);
    if (metric) {
        const double *steps = read_numbers(L, top + 1, series);
        const double *values = read_numbers(L, top + 2, series);
        add_layer(L, series, label, (int64_t)lua_rawlen(L, top + 1), steps, values);
        series->along = "step";
    }
    lua_settop(L, top);
    return metric;
}

static bool starts_with_number(lua_State *L, int index)
{
    lua_rawgeti(L, index, 1);
    const bool number =
        wf_lua_is_operand(L, -1) && wf_lua_check_operand(L, lua_gettop(L), NULL)->rank == 0;
    lua_pop(L, 1);
    return number;
}

/* Whether it was anything but a collection of series. */
static bool read_one(lua_State *L, int index, wf_lua_series *series, const char *label)
{
    if (wf_lua_test(L, index, &wf_lua_tensor_type))
        read_tensor(L, index, series, label);
    else if (!lua_istable(L, index))
        wf_lua_expected(L, index, "a list of numbers or a tensor");
    else if (starts_with_number(L, index))
        add_layer(L, series, label, (int64_t)lua_rawlen(L, index), NULL,
                  read_numbers(L, index, series));
    else
        return read_metric(L, index, series, label);
    return true;
}

static int compare_naturally(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

/* A table's keys, with layer2 before layer10. They are borrowed from a list that is pushed. */
static const char **push_keys(lua_State *L, int index, wf_lua_series *series, int *count)
{
    *count = wf_lua_push_keys(L, index);
    const char **keys = allocate(L, series, *count, sizeof *keys);
    for (int i = 0; i < *count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, -1, i + 1);
        keys[i] = lua_tostring(L, -1);
    }
    qsort(keys, (size_t)*count, sizeof *keys, compare_naturally);
    return keys;
}

static void read_collection(lua_State *L, int index, wf_lua_series *series)
{
    const int top = lua_gettop(L);
    const bool listed = wf_lua_is_list(L, index);
    int count = (int)lua_rawlen(L, index);
    const char **keys = listed ? NULL : push_keys(L, index, series, &count);
    for (int i = 1; i <= count; i++, lua_pop(L, 1)) {
        if (listed)
            lua_pushinteger(L, i);
        else
            lua_pushstring(L, keys[i - 1]);
        const wf_phrase label = listed ? wf_format("%d", i) : wf_format("%s", lua_tostring(L, -1));
        lua_rawget(L, index);
        if (!read_one(L, lua_gettop(L), series, label.text))
            wf_lua_fail(L, "series %s is no list of numbers, nor a tensor", label.text);
    }
    lua_settop(L, top);
}

static wf_lua_series *hold_series(lua_State *L, int index, wf_plot_mark mark, bool flat)
{
    wf_lua_series *series = wf_lua_hold(L, sizeof *series, release);
    *series = (wf_lua_series){.mark = mark, .flat = flat};
    if (!read_one(L, index, series, ""))
        read_collection(L, index, series);
    if (series->layers.count == 0 || series->layers.items[0].count == 0)
        wf_lua_fail(L, "there are no values to draw");
    return series;
}

wf_lua_series *wf_lua_check_series(lua_State *L, int index, wf_plot_mark mark)
{
    return hold_series(L, index, mark, false);
}

wf_lua_series *wf_lua_hold_samples(lua_State *L, int index)
{
    return hold_series(L, index, WF_MARK_BARS, true);
}

/* Borrowed from the list, which must have `count` of them. */
static const char **read_strings(lua_State *L, int index, wf_lua_series *series, int64_t count)
{
    if (!wf_lua_is_list(L, index) || (int64_t)lua_rawlen(L, index) != count)
        wf_lua_expected(L, index, wf_format("a list of %" PRId64 " names", count).text);
    const char **strings = allocate(L, series, count, sizeof *strings);
    for (int64_t i = 0; i < count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, index, i + 1);
        strings[i] = wf_lua_check_string(L, lua_gettop(L));
    }
    return strings;
}

static bool starts_with_string(lua_State *L, int index)
{
    if (!lua_istable(L, index))
        return false;
    const bool string = lua_rawgeti(L, index, 1) == LUA_TSTRING;
    lua_pop(L, 1);
    return string;
}

const char *wf_lua_place_series(lua_State *L, int index, wf_lua_series *series, wf_axis *axis)
{
    if (starts_with_string(L, index)) {
        axis->names = read_strings(L, index, series, series->layers.items[0].count);
        axis->name_count = (int)series->layers.items[0].count;
        return NULL;
    }
    const wf_lua_series *places = wf_lua_check_series(L, index, series->mark);
    if (places->layers.count != 1 && places->layers.count != series->layers.count)
        wf_lua_fail(L,
                    "x has %" PRId64 " series and y has %" PRId64 "; give one x, or one for each",
                    places->layers.count, series->layers.count);
    for (int64_t i = 0; i < series->layers.count; i++) {
        const wf_layer *x = &places->layers.items[i % places->layers.count];
        if (x->count != series->layers.items[i].count)
            wf_lua_fail(L, "x has %" PRId64 " values and y has %" PRId64 "; give as many of each",
                        x->count, series->layers.items[i].count);
        series->layers.items[i].x = x->y;
    }
    return NULL;
}

void wf_lua_label_series(lua_State *L, int index, wf_lua_series *series)
{
    const char **labels = read_strings(L, index, series, series->layers.count);
    for (int64_t i = 0; i < series->layers.count; i++)
        series->layers.items[i].label = labels[i];
}

wf_layer wf_lua_join_series(lua_State *L, wf_lua_series *series)
{
    const int64_t columns = series->layers.items[0].count;
    double *cells = allocate(L, series, series->layers.count * columns, sizeof *cells);
    for (int64_t i = 0; i < series->layers.count; i++) {
        const wf_layer *row = &series->layers.items[i];
        if (row->count != columns)
            wf_lua_fail(L, "row %" PRId64 " has %" PRId64 " values, but the first has %" PRId64,
                        i + 1, row->count, columns);
        memcpy(cells + i * columns, row->y, (size_t)columns * sizeof *cells);
    }
    return (wf_layer){series->mark, .count = series->layers.count * columns, .y = cells,
                      .columns = columns};
}
