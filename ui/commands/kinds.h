/* What the commands do differently for each kind of run. A new kind is a row beside its functions,
 * and a line in kinds.c. */
#ifndef WF_UI_COMMANDS_KINDS_H
#define WF_UI_COMMANDS_KINDS_H

#include "src/run/run.h"
#include "ui/commands/session.h"
#include "ui/plot/plot.h"

/* Numbers that a run gives. Strings are for free(), and JSON is a new reference. */
typedef struct {
    const char *what;                                              /* as `export --what` names it */
    char *(*text)(wf_session *session, int64_t id, wf_error *err); /* optional */
    char *(*csv)(wf_session *session, int64_t id, wf_error *err);
    json_t *(*json)(wf_session *session, int64_t id, wf_error *err);
    /* Optional: writes more files beside the CSV file, named after `path`, and reports them. */
    bool (*files)(wf_session *session, int64_t id, const char *path, wf_error *err);
} wf_result;

/* Every run has this one. */
extern const wf_result wf_metrics_result;

enum { WF_MAX_RESULTS = 6 };

/* The arguments of the command `predict`. Either path may be NULL. */
typedef struct {
    const char *from;
    const char *to;
    uint64_t seed;
} wf_predict_request;

/* All but the kind are optional. */
typedef struct {
    const wf_run_kind *kind;
    /* Its own, up to the first NULL. The first is what `export` writes by default, and `show`
     * prints the first that has text. */
    const wf_result *results[WF_MAX_RESULTS];
    /* As wf_arrange_recipe. */
    bool (*arrange)(wf_recipe *recipe, const wf_arrangement *asked, const wf_watcher *watcher,
                    wf_error *err);
    /* Whether `decode` works on such a run. */
    bool (*writes_text)(const wf_recipe *recipe);
    /* Whether the run's result is its best checkpoint, rather than its latest. */
    bool (*seeks_best)(const wf_recipe *recipe);
    /* Adds the part of a checkpoint that is the model. */
    bool (*weights)(const wf_recipe *recipe, const wf_bundle *checkpoint, wf_bundle *weights,
                    wf_error *err);
    /* Adds the tensors with which the recipe would need no file. */
    bool (*pack_data)(const wf_recipe *recipe, wf_bundle *tensors, wf_error *err);
    /* Prints its predictions, or writes them to the file. */
    bool (*predict)(wf_session *session, int64_t id, const wf_predict_request *request,
                    wf_error *err);
    /* Fills an empty plot with the still picture named `what`, or with NULL its usual one. */
    bool (*portray)(wf_session *session, int64_t id, const char *what, wf_plot *plot,
                    wf_error *err);
    /* Fills an empty plot with runs of this kind side by side, for `compare`. */
    bool (*contrast)(wf_session *session, const int64_t *ids, int count, wf_plot *plot,
                     wf_error *err);
    /* Ranks runs of this kind for `compare`: adds lines to `text`, and returns a new reference. */
    json_t *(*rank)(wf_session *session, const int64_t *ids, int count, wf_text *text,
                    wf_error *err);
} wf_kind_traits;

extern const wf_kind_traits wf_training_traits;
extern const wf_kind_traits wf_inference_traits;
extern const wf_kind_traits wf_agent_traits;
extern const wf_kind_traits wf_log_traits;
extern const wf_kind_traits wf_evaluation_traits;

/* Fills wf_run_kinds. Calling it again does nothing. */
void wf_kinds_register(void);
/* Never NULL: an unknown kind has no traits, and its runs can still be listed and exported. */
const wf_kind_traits *wf_traits_of(const char *kind);
/* Those of a stored run; NULL if there is no such run. */
const wf_kind_traits *wf_session_traits(wf_session *session, int64_t id, wf_error *err);

#endif
