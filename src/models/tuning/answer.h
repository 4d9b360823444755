/* What the files of the objective `answer` share. */
#ifndef WF_MODELS_TUNING_ANSWER_H
#define WF_MODELS_TUNING_ANSWER_H

#include "src/data/questions.h"
#include "src/models/pretrained/tasks.h"
#include "src/models/tuning/objective.h"

/* The export of the graph for evaluation that has the float32 scores of span_head.h. */
#define WF_SPAN_SCORES "span_scores"

/* As the settings have them, filled. */
wf_reply_options wf_answer_options(const wf_config *config, const wf_architecture *architecture);

/* Logs the scores of the answers to held-out questions, and a few of those answers. */
bool wf_answer_evaluate(const wf_snapshot *snapshot, wf_error *err);
bool wf_answer_predict(const wf_text_request *asked, wf_error *err);

/* These have a reply for each question. */

/* A new list of objects, or NULL without memory. */
json_t *wf_answers_json(const wf_question_list *questions, const wf_reply *replies);
bool wf_answers_check_target(const char *path, wf_error *err);
/* "out.json" maps each id to its answer, and "out.nbest.json" beside it to its list of the best,
 * which the report tells of. Anything else is TSV. */
bool wf_answers_write(const wf_question_list *questions, const wf_reply *replies, const char *path,
                      wf_text *report, wf_error *err);

#endif
