/* Checking stored fits: leaving out, predicting and pictures. Clear each result whatever the
 * outcome. */
#ifndef WF_UI_COMMANDS_CHECKING_H
#define WF_UI_COMMANDS_CHECKING_H

#include "ui/commands/kinds.h"
#include "ui/plot/posterior.h"

bool wf_session_loo(wf_session *session, int64_t id, const wf_loo_options *options, wf_loo *loo,
                    wf_error *err);
/* Ranks the runs. Adds the table to `text`, and returns a new reference to wf_rivals_json. */
json_t *wf_session_rank(wf_session *session, const int64_t *ids, int count,
                        const wf_loo_options *options, wf_text *text, wf_error *err);
/* With a NULL joint, it replicates the run's own data. */
bool wf_session_predict(wf_session *session, int64_t id, const wf_joint *joint,
                        const wf_predict_options *options, wf_prediction *prediction,
                        wf_error *err);
/* Each element's figures as .csv or .json, or its picture. */
bool wf_prediction_export(const wf_prediction *prediction, const char *path, wf_error *err);

/* "run 3 (pooled)" */
bool wf_session_fit_label(wf_session *session, int64_t id, wf_phrase *label, wf_error *err);

typedef struct {
    const char *kind; /* "trace"; NULL is the usual one */
    const int64_t *runs;
    int run_count;
    wf_variables variables;
    const wf_tensor *x; /* of "predictive": a predictor, or NULL */
    const char *x_label;
} wf_fit_picture;

/* Whether the run is a fit, and `name` is nearer to that of a picture than to any of its metrics.
 */
bool wf_session_is_fit_picture(wf_session *session, int64_t id, const char *name);
/* Fills an empty plot. */
bool wf_plot_fits(wf_plot *plot, wf_session *session, const wf_fit_picture *picture, wf_error *err);

/* The members of wf_inference_traits. */
json_t *wf_fits_rank(wf_session *session, const int64_t *ids, int count, wf_text *text,
                     wf_error *err);
bool wf_fits_contrast(wf_session *session, const int64_t *ids, int count, wf_plot *plot,
                      wf_error *err);
bool wf_fit_predict(wf_session *session, int64_t id, const wf_predict_request *request,
                    wf_error *err);
bool wf_fit_portray(wf_session *session, int64_t id, const char *what, wf_plot *plot,
                    wf_error *err);

#endif
