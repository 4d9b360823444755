#include "ui/plot/panel.h"

#include <inttypes.h>
#include <utf8proc.h>

#include "src/base/memory.h"

static bool failed(const wf_plot *plot)
{
    return plot->error.status != WF_OK;
}

static json_t *description_of(wf_plot *plot)
{
    if (!plot->description)
        plot->description = json_object();
    return plot->description;
}

void wf_plot_clear(wf_plot *plot)
{
    json_decref(plot->description);
    wf_bundle_clear(&plot->data);
    *plot = (wf_plot){0};
}

bool wf_plot_check(const wf_plot *plot, wf_error *err)
{
    if (failed(plot))
        return wf_fail_as(err, plot->error.status, "%s", plot->error.message);
    return wf_plot_panel_count(plot) > 0 || wf_fail(err, "there is nothing to plot");
}

void wf_plot_set(wf_plot *plot, json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) != 0 && !failed(plot))
        wf_error_set(&plot->error, WF_FAILED, "cannot keep the %s of a plot", key);
}

void wf_plot_append(wf_plot *plot, json_t *object, const char *key, json_t *value)
{
    if (!json_object_get(object, key))
        wf_plot_set(plot, object, key, json_array());
    if (json_array_append_new(json_object_get(object, key), value) != 0 && !failed(plot))
        wf_error_set(&plot->error, WF_FAILED, "cannot keep the %s of a plot", key);
}

json_t *wf_plot_keep(wf_plot *plot, wf_tensor *tensor)
{
    const wf_phrase name = wf_format("%" PRId64, plot->data.count);
    const bool kept = tensor && wf_bundle_put(&plot->data, name.text, tensor, &plot->error);
    wf_tensor_unref(tensor);
    return kept ? json_string(name.text) : NULL;
}

json_t *wf_plot_string(const char *text)
{
    wf_text clean = {0};
    for (const char *at = text; at && *at;) {
        utf8proc_int32_t code = 0;
        const int64_t length = utf8proc_iterate((const utf8proc_uint8_t *)at, -1, &code);
        const bool control = length > 0 && utf8proc_category(code) == UTF8PROC_CATEGORY_CC;
        if (length < 1 || (control && code != '\n') || (code & 0xFFFE) == 0xFFFE)
            wf_text_add(&clean, "%s", *at == '\t' ? " " : "�");
        else
            wf_text_add_bytes(&clean, at, length);
        at += wf_max_i64(length, 1);
    }
    json_t *string = json_string(wf_text_string(&clean));
    wf_text_clear(&clean);
    return string;
}

void wf_plot_set_strings(wf_plot *plot, json_t *object, const char *key, const char *const *texts,
                         int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        wf_plot_append(plot, object, key, wf_plot_string(texts[i]));
}

static json_t *panel_object(const wf_plot *plot, int index)
{
    return json_array_get(json_object_get(plot->description, "panels"), (size_t)index);
}

json_t *wf_plot_add_panel(wf_plot *plot, const wf_panel_kind *kind, const char *title)
{
    if (!failed(plot) && wf_plot_panel_count(plot) == WF_MAX_PANELS)
        wf_error_set(&plot->error, WF_FAILED, "a plot holds at most %d panels; choose fewer",
                     WF_MAX_PANELS);
    if (!failed(plot))
        wf_plot_append(plot, description_of(plot), "panels",
                       json_pack("{ss so}", "kind", kind->name, "title", wf_plot_string(title)));
    return wf_plot_last_panel(plot, kind);
}

json_t *wf_plot_last_panel(wf_plot *plot, const wf_panel_kind *kind)
{
    json_t *panel = panel_object(plot, wf_plot_panel_count(plot) - 1);
    if (!failed(plot) && !wf_same(wf_member_text(panel, "kind"), kind->name))
        wf_error_set(&plot->error, WF_FAILED, "the plot's last panel is no %s", kind->name);
    return failed(plot) ? NULL : panel;
}

void wf_plot_set_title(wf_plot *plot, const char *title)
{
    wf_plot_set(plot, description_of(plot), "title", wf_plot_string(title));
}

const char *wf_plot_title(const wf_plot *plot)
{
    return wf_member_text(plot->description, "title");
}

void wf_plot_set_columns(wf_plot *plot, int columns)
{
    wf_plot_set(plot, description_of(plot), "columns", json_integer(columns));
}

const char *wf_plot_name(const wf_plot *plot)
{
    const json_t *first = wf_plot_panel(plot, 0, NULL).json;
    const char *name = wf_plot_title(plot);
    name = *name ? name : wf_member_text(first, "title");
    return *name ? name : wf_member_text(first, "heading");
}

void wf_plot_widen(wf_plot *plot)
{
    wf_plot_set(plot, panel_object(plot, wf_plot_panel_count(plot) - 1), "wide", json_true());
}

void wf_plot_set_panel_height(wf_plot *plot, int height)
{
    wf_plot_set(plot, panel_object(plot, wf_plot_panel_count(plot) - 1), "suited_height",
                json_integer(height));
}

void wf_plot_set_size(wf_plot *plot, int width, int height)
{
    if (width > 0)
        wf_plot_set(plot, description_of(plot), "width", json_integer(width));
    if (height > 0)
        wf_plot_set(plot, description_of(plot), "height", json_integer(height));
}

int wf_plot_panel_count(const wf_plot *plot)
{
    const size_t count = json_array_size(json_object_get(plot->description, "panels"));
    return (int)wf_min_i64((int64_t)count, WF_MAX_PANELS);
}

wf_panel wf_plot_panel(const wf_plot *plot, int index, const wf_viewpoint *view)
{
    static const wf_viewpoint plain;
    view = view ? view : &plain;
    return (wf_panel){panel_object(plot, index), &plot->data, view, view->zooms[index]};
}

const wf_panel_kind *wf_panel_kind_of(const wf_panel *panel)
{
    static const wf_panel_kind *const kinds[] = {&wf_chart_panel,       &wf_exhibit_panel,
                                                 &wf_images_panel,      &wf_table_panel,
                                                 &wf_tinted_text_panel, &wf_token_maps_panel};
    for (int i = 0; i < WF_COUNT(kinds); i++)
        if (wf_same(wf_member_text(panel->json, "kind"), kinds[i]->name))
            return kinds[i];
    return &wf_text_panel;
}

const char *wf_member_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

const char *wf_member_text_at(const json_t *object, const char *key, int64_t index)
{
    const char *text =
        json_string_value(json_array_get(json_object_get(object, key), (size_t)index));
    return text ? text : "";
}

int64_t wf_member_count(const json_t *object, const char *key)
{
    return (int64_t)json_array_size(json_object_get(object, key));
}

double wf_member_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

bool wf_member_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

wf_tensor *wf_member_tensor(const wf_panel *panel, const json_t *object, const char *key)
{
    return wf_bundle_get(panel->data, wf_member_text(object, key));
}

bool wf_plot_export(const wf_plot *plot, const char *path, wf_error *err)
{
    const wf_figure figure = wf_plot_figure(plot);
    return wf_figure_export(&figure, NULL, path, err);
}
