#include "ui/commands/tuned.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/base/names.h"
#include "src/models/pretrained/hub.h"
#include "src/models/tuning/objective.h"
#include "ui/commands/fork.h"

#define LEAD "run "

static bool load(wf_session *session, int64_t id, const char *from, wf_loaded_run *run,
                 wf_error *err)
{
    if (!from)
        return wf_session_load(session, id, run, err);
    if (!wf_store_read_recipe(session->store, id, &run->recipe, err) ||
        !wf_session_find_checkpoint(session, id, from, "take the model", &run->stored, err))
        return false;
    run->step = run->stored.step;
    return wf_store_read_checkpoint(session->store, id, run->step, &run->checkpoint, err);
}

/* As wf_session_find_origin reads it. */
static wf_phrase name_of(int64_t id, const wf_loaded_run *run)
{
    return wf_format(LEAD "%" PRId64 "@%" PRId64, id, run->step);
}

wf_pretrained *wf_session_model(wf_session *session, int64_t id, const char *from, const char *mesh,
                                const char *layout, wf_error *err)
{
    wf_loaded_run run = {0};
    wf_pretrained *model = load(session, id, from, &run, err)
                               ? wf_tuning_model(name_of(id, &run).text, &run.recipe,
                                                 &run.checkpoint, mesh, layout, err)
                               : NULL;
    wf_loaded_run_clear(&run);
    return model;
}

bool wf_session_start_from(wf_session *session, wf_config *config, int64_t id, const char *from,
                           wf_error *err)
{
    wf_loaded_run run = {0};
    const bool ok =
        load(session, id, from, &run, err) &&
        wf_tuning_start_from_run(config, name_of(id, &run).text, &run.recipe, &run.checkpoint, err);
    wf_loaded_run_clear(&run);
    if (!ok)
        wf_error_prefix(err, "init_checkpoint");
    return ok;
}

static bool names_folder(const char *name)
{
    wf_error none;
    char *path = wf_hub_find(name, &none);
    const bool found = path != NULL;
    free(path);
    return found;
}

bool wf_session_find_origin(wf_session *session, wf_config *config, wf_error *err)
{
    if (!wf_objective_of(config) || wf_tuning_holds_weights(config))
        return true;
    const char *name = wf_config_string(config, "init_checkpoint");
    if (!*name || names_folder(name))
        return true;
    wf_phrase run = wf_format("%s", name + (wf_starts_with(name, LEAD) ? strlen(LEAD) : 0));
    char *from = strrchr(run.text, '@');
    if (from)
        *from++ = '\0';
    int64_t id;
    wf_error absent;
    if (wf_store_find_run(session->store, run.text, &id, &absent))
        return wf_session_start_from(session, config, id, from, err);
    if (!wf_same(run.text, "last") && !wf_parse_integer(run.text, &id))
        return true; /* It may be meant for a folder, which is missed when it is needed. */
    *err = absent;
    wf_error_prefix(err, "init_checkpoint");
    return false;
}
