#include "ui/repl/choices.h"

#include <dirent.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "src/agents/game.h"
#include "src/decode/hooks.h"
#include "src/models/family.h"
#include "ui/commands/output.h"

/* A name from a file or a store is left out if it could steer the terminal. */
void wf_offer(wf_completion *c, const char *name, const char *suffix)
{
    if (strncmp(name, c->word, strlen(c->word)) != 0)
        return;
    wf_text safe = {0};
    wf_text_add_inline(&safe, name);
    if (name[0] && wf_same(wf_text_string(&safe), name))
        wf_text_add(&c->choices, "%s%s\n", name, suffix);
    wf_text_clear(&safe);
}

void wf_offer_lines(wf_completion *c, wf_text *names, const char *suffix)
{
    for (char *rest = names->bytes; rest && *rest;)
        wf_offer(c, strsep(&rest, "\n"), suffix);
    wf_text_clear(names);
}

void wf_offer_choices(wf_completion *c, const char *const *choices)
{
    for (; choices && *choices; choices++)
        wf_offer(c, *choices, "");
}

void wf_offer_paths(wf_completion *c)
{
    const char *slash = strrchr(c->word, '/');
    wf_text path = {0};
    wf_text_add(&path, "%.*s", slash ? (int)(slash + 1 - c->word) : 0, c->word);
    DIR *folder = opendir(slash ? wf_text_string(&path) : ".");
    c->word = slash ? slash + 1 : c->word;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        struct stat about;
        if ((entry->d_name[0] != '.' || c->word[0] == '.') &&
            strncmp(entry->d_name, c->word, strlen(c->word)) == 0 &&
            fstatat(dirfd(folder), entry->d_name, &about, 0) == 0)
            wf_offer(c, entry->d_name, S_ISDIR(about.st_mode) ? "/" : "");
    }
    if (folder)
        closedir(folder);
    wf_text_clear(&path);
}

static void offer_rows(wf_completion *c, const wf_registry *registry)
{
    for (int i = 0; i < registry->count; i++)
        wf_offer(c, *(const char *const *)registry->rows[i], "");
}

void wf_offer_games(wf_completion *c)
{
    offer_rows(c, wf_games());
}

void wf_offer_data(wf_completion *c)
{
    wf_offer_paths(c);
    for (int i = 0; i < wf_data_kinds()->count; i++) {
        const wf_data_kind *kind = wf_data_kinds()->rows[i];
        if (kind->generated)
            wf_offer(c, kind->name, "");
    }
    wf_offer_games(c);
}

void wf_offer_presets(wf_completion *c)
{
    offer_rows(c, wf_presets());
}

void wf_offer_hooks(wf_completion *c)
{
    offer_rows(c, wf_decode_hooks());
}

void wf_offer_runs(wf_completion *c, wf_session *session)
{
    wf_run_list runs = {0};
    wf_error ignored;
    if (wf_store_list_briefly(session->store, "", &runs, &ignored) && runs.count > 0)
        wf_offer(c, "last", "");
    for (int64_t i = 0; i < runs.count; i++) {
        wf_offer(c, wf_format("%" PRId64, runs.items[i].id).text, "");
        wf_offer(c, runs.items[i].name, "");
    }
    wf_run_list_clear(&runs);
}

void wf_offer_metrics(wf_completion *c, wf_session *session, int64_t id)
{
    wf_run_list runs = {0};
    wf_error ignored;
    const bool listed = wf_store_list_runs(session->store, id, &runs, &ignored);
    for (int64_t i = 0; listed && i < runs.count; i++) {
        for (int64_t f = 0; f < runs.items[i].figure_count; f++)
            wf_offer(c, runs.items[i].figures[f].name, "");
    }
    wf_run_list_clear(&runs);
}

static void offer_values(wf_completion *c, const wf_setting *setting, const char *suffix)
{
    const char *const *values =
        setting->type == WF_SETTING_BOOLEAN ? WF_WORDS("false", "true") : setting->choices;
    for (int i = 0; values && values[i]; i++)
        wf_offer(c, values[i], suffix);
}

static void offer_from(wf_completion *c, const wf_config *config, const char *setting,
                       const char *suffix)
{
    for (int i = 0; config && i < wf_config_count(config); i++) {
        const wf_setting *row = wf_config_setting(config, i);
        if (!setting)
            wf_offer(c, row->name, suffix);
        else if (wf_same(row->name, setting))
            offer_values(c, row, suffix);
    }
}

void wf_offer_settings(wf_completion *c, const wf_config *config, const char *setting,
                       const char *suffix)
{
    offer_from(c, config, setting, suffix);
    for (int i = 0; !config && i < wf_presets()->count; i++) {
        wf_error ignored;
        wf_config *preset =
            wf_preset_config(((const wf_preset *)wf_presets()->rows[i])->name, &ignored);
        offer_from(c, preset, setting, suffix);
        wf_config_free(preset);
    }
}

void wf_offer_overrides(wf_completion *c, const wf_config *config)
{
    const char *comma = strrchr(c->word, ',');
    const char *name = comma ? comma + 1 + strspn(comma + 1, " ") : c->word;
    const char *equals = strchr(name, '=');
    c->word = equals ? equals + 1 : name;
    if (equals)
        wf_offer_settings(c, config, wf_format("%.*s", (int)(equals - name), name).text, "");
    else
        wf_offer_settings(c, config, NULL, "=");
}
