#include "ui/commands/topics.h"

#include "src/decode/options.h"
#include "src/models/family.h"
#include "src/models/traced.h"
#include "ui/commands/output.h"
#include "ui/commands/plugins.h"
#include "ui/commands/rows.h"
#include "ui/commands/wrap.h"
#include "ui/lua/assets.h"

/* In assets/help. The first line is a paragraph, and the others are two cells, split by a tab. */
static const char *const pages[] = {"prompt", "keys", "sharding", "strategies"};

void wf_help_add_heading(wf_text *out, const char *heading)
{
    wf_text_add(out, "%s", out->length ? "\n" : "");
    wf_text_add_styled(out, WF_STYLE_HEADING, heading);
}

void wf_help_add_example(wf_text *out, const char *code)
{
    wf_text_add(out, "\nExample:");
    wf_text_add_indented(out, code);
    wf_text_add(out, "\n");
}

static void add_page(wf_text *out, const char *page)
{
    const char *line = strchrnul(page, '\n');
    wf_text_add_hanging(out, wf_format("%.*s", (int)(line - page), page).text, 0);
    wf_text_add(out, "\n\n");
    wf_grid grid = wf_grid_of_terms();
    while (*line && line[1]) {
        const int length = (int)strcspn(++line, "\t\n");
        wf_grid_cell(&grid, "%.*s", length, line);
        line += length;
    }
    wf_grid_finish(&grid, "  ", out);
}

/* Settings */

static void add_meaning(wf_text *out, const wf_setting *setting)
{
    wf_text_add(out, "%s", setting->help);
    for (int i = 0; setting->choices && setting->choices[i]; i++)
        wf_text_add(out, "%s%s%s", i ? ", " : " [", setting->choices[i],
                    setting->choices[i + 1] ? "" : "]");
}

void wf_help_describe_setting(wf_text *out, const wf_setting *setting)
{
    add_meaning(out, setting);
    if (setting->type == WF_SETTING_INTEGER || setting->type == WF_SETTING_REAL)
        wf_text_add(out, setting->high < 1e9 ? " From %.10g to %.10g." : " From %.10g.",
                    setting->low, setting->high);
    if (setting->needs)
        wf_text_add(out, " It has no effect unless %s.", setting->needs->text);
    for (int i = 0; setting->aliases && setting->aliases[i]; i++)
        wf_text_add(out, "%s%s%s", i ? ", " : " Also spelled ", setting->aliases[i],
                    setting->aliases[i + 1] ? "" : ".");
}

static void add_setting_example(wf_text *out, const wf_config *config, int index)
{
    const wf_setting *setting = wf_config_setting(config, index);
    const bool is_text = setting->type == WF_SETTING_CHOICE || setting->type == WF_SETTING_STRING;
    const char *quote = is_text ? "\"" : "";
    wf_phrase value = wf_config_text(config, index);
    if (setting->type == WF_SETTING_INTEGERS || setting->type == WF_SETTING_REALS)
        value = wf_format("{%.*s}", (int)strlen(value.text) - 2, value.text + 1);
    wf_text code = {0};
    wf_text_add(&code, "cfg = config(\"%s\")\ncfg.%s = %s%s%s", wf_config_name(config),
                setting->name, quote, value.text, quote);
    wf_help_add_example(out, wf_text_string(&code));
    wf_text_clear(&code);
}

void wf_help_add_setting(wf_text *out, const wf_config *config, int index)
{
    const wf_setting *setting = wf_config_setting(config, index);
    wf_help_add_heading(out, setting->name);
    wf_text_add(out, ": a setting, %s in %s", wf_config_text(config, index).text,
                wf_config_name(config));
    wf_text words = {0};
    wf_help_describe_setting(&words, setting);
    wf_text_add_wrapped(out, wf_text_string(&words));
    wf_text_clear(&words);
    add_setting_example(out, config, index);
}

/* A new config of the preset at that place in the registry; NULL if it cannot be made. */
static wf_config *preset_at(int index)
{
    wf_error ignored;
    return wf_preset_config(((const wf_preset *)wf_presets()->rows[index])->name, &ignored);
}

/* Families may each have a setting of the name. Each is shown once, in the first preset. */
static void add_settings_named(wf_text *out, const char *name)
{
    const wf_setting *shown[8];
    int count = 0;
    for (int i = 0; i < wf_presets()->count && count < WF_COUNT(shown); i++) {
        wf_config *config = preset_at(i);
        wf_error ignored;
        const int index = config ? wf_config_find(config, name, &ignored) : -1;
        bool is_new = index >= 0;
        for (int j = 0; j < count && is_new; j++)
            is_new = !wf_same(shown[j]->help, wf_config_setting(config, index)->help);
        if (is_new) {
            shown[count++] = wf_config_setting(config, index);
            wf_help_add_setting(out, config, index);
        }
        wf_config_free(config);
    }
}

static void add_decoding_option(wf_text *out, const char *name)
{
    for (int i = 0; i < wf_decode_settings.count; i++) {
        const wf_setting *option = &wf_decode_settings.rows[i];
        if (!wf_same(option->name, name) && !(option->aliases && wf_same(option->aliases[0], name)))
            continue;
        wf_help_add_heading(out, option->name);
        wf_text_add(out, ": an option of run:decode, and of the command decode in --hparams");
        wf_text_add_wrapped(out, option->help);
        wf_text_add(out, "\n");
    }
}

void wf_help_add_settings(wf_text *out, const wf_config *config)
{
    for (int i = 0; i < wf_config_count(config);) {
        const char *group = wf_config_group(config, i);
        wf_text_add(out, "\n%s:\n", group);
        wf_grid grid = wf_grid_of_terms();
        for (; i < wf_config_count(config) && wf_same(wf_config_group(config, i), group); i++) {
            const wf_setting *setting = wf_config_setting(config, i);
            wf_grid_cell(&grid, "%s=%s", setting->name, wf_config_text(config, i).text);
            wf_text meaning = {0};
            add_meaning(&meaning, setting);
            wf_grid_text(&grid, &meaning);
        }
        wf_grid_finish(&grid, "  ", out);
    }
}

static void add_preset(wf_text *out, const wf_config *config)
{
    wf_help_add_heading(out, wf_config_name(config));
    wf_text_add(out, ": %s\n", wf_config_preset(config)->help);
    wf_help_add_settings(out, config);
    if (wf_traced_preset(wf_config_name(config)))
        wf_help_add_example(out, "run = train(net, examples, {steps = 500, batch_size = 32})");
    else
        wf_help_add_example(out, wf_format("cfg = config(\"%s\")", wf_config_name(config)).text);
}

void wf_help_add_topic(wf_text *out, const wf_session *session, const char *topic)
{
    for (int i = 0; i < WF_COUNT(pages); i++) {
        if (wf_same(pages[i], topic)) {
            add_page(out, wf_asset(topic));
            return;
        }
    }
    wf_error ignored;
    const wf_command *command = wf_command_find(topic + (topic[0] == ':'), &ignored);
    if (command) {
        wf_text_add(out, "%s", out->length ? "\n" : "");
        wf_help_add_command(out, session, command);
    }
    wf_config *config = wf_preset_config(topic, &ignored);
    if (config)
        add_preset(out, config);
    wf_config_free(config);
    add_settings_named(out, topic);
    add_decoding_option(out, topic);
    wf_help_add_plugin_topic(out, topic);
}

void wf_help_list_topics(wf_text *names)
{
    for (int i = 0; i < WF_COUNT(pages); i++)
        wf_text_add(names, "%s\n", pages[i]);
    for (int i = 0; i < wf_commands()->count; i++)
        wf_text_add(names, "%s\n", ((const wf_command *)wf_commands()->rows[i])->name);
    for (int i = 0; wf_traced_preset_at(i); i++)
        wf_text_add(names, "%s\n", wf_traced_preset_at(i)->name);
    for (int i = 0; i < wf_presets()->count; i++) {
        wf_text_add(names, "%s\n", ((const wf_preset *)wf_presets()->rows[i])->name);
        wf_config *config = preset_at(i);
        for (int j = 0; config && j < wf_config_count(config); j++)
            wf_text_add(names, "%s\n", wf_config_setting(config, j)->name);
        wf_config_free(config);
    }
    wf_help_list_plugin_topics(names);
}
