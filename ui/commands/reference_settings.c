/* The reference's pages of presets and of settings. A table that several families share is given
 * once, and each of them links to it. */
#include <ctype.h>
#include <stdlib.h>

#include "src/decode/options.h"
#include "src/models/traced.h"
#include "ui/commands/markdown.h"
#include "ui/commands/reference.h"
#include "ui/commands/rows.h"
#include "ui/commands/topics.h"

typedef struct {
    wf_settings settings;
    const char *family; /* the first that has it */
    bool is_shared;
    bool continues; /* the table before it, whose title it has */
} table;

typedef WF_LIST(table) table_list;

/* Those of the registry, then those for networks that users write. NULL after the last. */
static const wf_preset *preset_at(int index)
{
    const wf_registry *presets = wf_presets();
    return index < presets->count ? presets->rows[index]
                                  : wf_traced_preset_at(index - presets->count);
}

/* The families of networks that users write have one name, and a preset each. */
static const char *family_name(const wf_preset *preset)
{
    return wf_traced_preset(preset->name) ? preset->name : preset->family->name;
}

static bool opens_family(int index)
{
    for (int i = 0; i < index; i++)
        if (preset_at(i)->family == preset_at(index)->family)
            return false;
    return true;
}

/* The table of a config that starts at the setting `first`. */
static wf_settings table_at(const wf_config *config, int first)
{
    wf_settings found = {wf_config_group(config, first), wf_config_setting(config, first)};
    while (first + found.count < wf_config_count(config) &&
           wf_config_group(config, first + found.count) == found.title &&
           wf_config_setting(config, first + found.count) == found.rows + found.count)
        found.count++;
    return found;
}

/* One family may have only the first rows of another's table. */
static table *find_table(const table_list *tables, const wf_settings *settings)
{
    for (int64_t i = 0; i < tables->count; i++)
        if (tables->items[i].settings.rows == settings->rows)
            return &tables->items[i];
    return NULL;
}

static bool gather_tables(table_list *tables, const wf_preset *preset, wf_error *err)
{
    wf_config *config = wf_preset_config(preset->name, err);
    bool ok = config != NULL;
    for (int i = 0; ok && i < wf_config_count(config);) {
        table found = {table_at(config, i), family_name(preset)};
        found.continues = i > 0 && wf_same(wf_config_group(config, i - 1), found.settings.title);
        table *known = find_table(tables, &found.settings);
        if (known)
            known->is_shared = true;
        if (known && known->settings.count < found.settings.count)
            known->settings = found.settings;
        ok = known || wf_list_add(tables, found, err);
        i += found.settings.count;
    }
    wf_config_free(config);
    return ok;
}

static wf_phrase heading_of(const table *t)
{
    return wf_format("%s%s: %s%s", t->settings.title, t->continues ? ", continued" : "", t->family,
                     t->is_shared ? " and others" : "");
}

/* Settings */

static void add_settings(wf_text *out, const char *heading, const wf_settings *settings)
{
    wf_text_add(out, "\n## %s\n\n| Setting | Default | Meaning |\n|---|---|---|\n", heading);
    for (int i = 0; i < settings->count; i++) {
        const wf_setting *setting = &settings->rows[i];
        wf_text words = {0};
        wf_help_describe_setting(&words, setting);
        wf_text_add(out, "|");
        wf_markdown_add_code_cell(out, setting->name);
        wf_markdown_add_code_cell(out, setting->initial);
        wf_markdown_add_cell(out, wf_text_string(&words));
        wf_text_add(out, "\n");
        out->failed |= words.failed;
        wf_text_clear(&words);
    }
}

static bool add_command_settings(wf_text *out, const wf_command *command, wf_error *err)
{
    wf_config *config = command->settings(err);
    if (!config)
        return false;
    wf_phrase heading = wf_format("The command %s", command->name);
    for (int i = 0; i < wf_config_count(config);) {
        const wf_settings settings = table_at(config, i);
        if (i > 0)
            heading = wf_format("The command %s: %s", command->name, settings.title);
        add_settings(out, heading.text, &settings);
        i += settings.count;
    }
    wf_config_free(config);
    return true;
}

static bool add_all_settings(wf_text *out, const table_list *tables, wf_error *err)
{
    wf_text_add(out, "\nA default here holds unless the [preset](presets.md) changes it. "
                     "`weft help PRESET` shows the values of one.\n");
    for (int64_t i = 0; i < tables->count; i++)
        add_settings(out, heading_of(&tables->items[i]).text, &tables->items[i].settings);
    add_settings(out, "The command decode", &wf_decode_settings);
    for (int i = 0; i < wf_commands()->count; i++) {
        const wf_command *command = wf_commands()->rows[i];
        if (command->settings && !add_command_settings(out, command, err))
            return false;
    }
    return true;
}

/* Presets */

static void add_links(wf_text *out, const wf_config *config, const table_list *tables)
{
    for (int i = 0; i < wf_config_count(config);) {
        const wf_settings own = table_at(config, i);
        const table *whole = find_table(tables, &own);
        wf_text_add(out, "%s\n[%s%s](settings.md#%s)", i ? "," : "", own.title,
                    whole->continues ? ", continued" : "",
                    wf_markdown_anchor(heading_of(whole).text).text);
        if (own.count < whole->settings.count)
            wf_text_add(out, " as far as `%s`", own.rows[own.count - 1].name);
        i += own.count;
    }
}

/* A cell, with a space after each comma between settings, where a line may break. */
static void add_overrides(wf_text *out, const char *overrides)
{
    wf_text spaced = {0};
    for (const char *c = overrides; *c; c++)
        wf_text_add(&spaced, "%c%s", *c, *c == ',' && isalpha((unsigned char)c[1]) ? " " : "");
    wf_markdown_add_code_cell(out, wf_text_string(&spaced));
    out->failed |= spaced.failed;
    wf_text_clear(&spaced);
}

static bool add_family(wf_text *out, int first, const table_list *tables, wf_error *err)
{
    const wf_family *family = preset_at(first)->family;
    wf_config *config = wf_preset_config(preset_at(first)->name, err);
    if (!config)
        return false;
    wf_text_add(out, "\n## %s\n\nData: %s. Settings:", family_name(preset_at(first)),
                family->content);
    add_links(out, config, tables);
    wf_config_free(config);
    wf_text_add(out, ".\n\n| Preset | Model | It sets |\n|---|---|---|\n");
    for (int i = first; preset_at(i); i++) {
        const wf_preset *preset = preset_at(i);
        if (preset->family != family)
            continue;
        wf_text_add(out, "|");
        wf_markdown_add_code_cell(out, preset->name);
        wf_markdown_add_cell(out, preset->help);
        add_overrides(out, preset->settings ? preset->settings : "");
        wf_text_add(out, "\n");
    }
    return true;
}

bool wf_reference_add_presets(wf_text *presets, wf_text *settings, wf_error *err)
{
    table_list tables = {0};
    bool ok = true;
    for (int i = 0; ok && preset_at(i); i++)
        ok = !opens_family(i) || gather_tables(&tables, preset_at(i), err);
    for (int i = 0; ok && preset_at(i); i++)
        ok = !opens_family(i) || add_family(presets, i, &tables, err);
    ok = ok && add_all_settings(settings, &tables, err);
    free(tables.items);
    return ok;
}
