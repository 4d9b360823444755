/* Decoding with a stored run, for the command and Lua alike. */
#ifndef WF_UI_COMMANDS_DECODING_H
#define WF_UI_COMMANDS_DECODING_H

#include "src/data/dataset.h"
#include "src/decode/hooks.h"
#include "src/models/text_model.h"
#include "ui/commands/session.h"

/* Start from {0}, set what is asked, and clear it whatever the outcome. */
typedef struct {
    /* What is asked. Strings are borrowed, and any may be NULL. */
    wf_decode_options options;
    wf_lines inputs; /* unless a file or a split gives them */
    const char *from;
    const char *split;
    const char *data;      /* where the split is now, if it has moved */
    const char *reference; /* a file of targets */
    const char *to;
    const char *mesh;
    const char *layout;
    bool json;                             /* is what `to` gets */
    WF_LIST(const wf_decode_hook *) hooks; /* to run */
    bool hooks_named;                      /* so the usual ones do not */

    int64_t id;
    wf_loaded_run run;
    wf_text_model model;
    wf_decode_plan plan;
    bool has_targets;
    wf_lines targets;
    wf_lines written; /* the paths that `to` stands for */

    wf_decoded decoded;
    double seconds;
    json_t *summaries; /* name → number */
} wf_decode_job;

void wf_decode_job_clear(wf_decode_job *job);
bool wf_decode_job_add_input(wf_decode_job *job, const char *text, wf_error *err);
/* Adds built-in hooks, from "bleu,exact". */
bool wf_decode_job_add_hooks(wf_decode_job *job, const char *names, wf_error *err);

/* Checks all that was asked, reads the inputs, and puts the run's weights on the devices. */
bool wf_session_open_decoding(wf_session *session, int64_t id, wf_decode_job *job, wf_error *err);
/* Two of its steps, once there is a plan. The first also takes the paths that options gave. */
bool wf_decode_job_read(wf_decode_job *job, wf_error *err);
bool wf_decode_job_name_files(const wf_session *session, wf_decode_job *job, wf_error *err);
/* Refuses the options that only a file or a split can use. */
bool wf_decode_check_single(const wf_decode_plan *plan, wf_error *err);
/* The decoding of the job's inputs, with no watcher and no `emit`. */
wf_decoding wf_decode_job_describe(const wf_decode_job *job);
/* Decodes the inputs with progress on the terminal, writes `to`, and runs the hooks. */
bool wf_session_decode(wf_session *session, wf_decode_job *job, wf_error *err);
/* Adds to the summaries. One of a whole file or split is also logged in the run, at the step of its
 * weights, as "decode/NAME" or "decode_test/NAME". */
bool wf_session_summarize_decoding(wf_session *session, wf_decode_job *job, const char *name,
                                   double value, wf_error *err);

/* An output as a user gets it: a language model's follows its prompt. */
void wf_decode_job_add_text(const wf_decode_job *job, int64_t input, int64_t rank, wf_text *out);
bool wf_decode_job_write(const wf_decode_job *job, wf_error *err);
/* A record for each input, with tabs between its outputs and scores. */
void wf_decode_job_add_lines(const wf_decode_job *job, wf_text *out);
/* "1,000 texts in 1.2s (9,876 tokens/s)  bleu 31.20" */
void wf_decode_job_add_summary(const wf_decode_job *job, wf_text *out);
/* A new reference, or NULL without memory. */
json_t *wf_decode_job_json(const wf_decode_job *job);

/* Prints the outputs of one text as they come. */
bool wf_decode_aloud(wf_decode_job *job, const char *text, wf_error *err);
/* Does that for each line of standard input. It is in ui/repl, with the editor. */
bool wf_decode_interactively(wf_decode_job *job, wf_error *err);

#endif
