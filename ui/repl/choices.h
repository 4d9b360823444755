/* The kinds of word that both commands and Lua complete. Each adds those that fit the word. */
#ifndef WF_UI_REPL_CHOICES_H
#define WF_UI_REPL_CHOICES_H

#include "src/run/config.h"
#include "ui/repl/complete.h"

/* `suffix` is what naturally follows the name, such as " = ". */
void wf_offer(wf_completion *c, const char *name, const char *suffix);
/* Names that each end in a newline. It clears them. */
void wf_offer_lines(wf_completion *c, wf_text *names, const char *suffix);
/* Names up to a NULL. Accepts NULL. */
void wf_offer_choices(wf_completion *c, const char *const *choices);

void wf_offer_paths(wf_completion *c);
void wf_offer_games(wf_completion *c);
/* Paths, generated data sets and environments. */
void wf_offer_data(wf_completion *c);
void wf_offer_presets(wf_completion *c);
void wf_offer_hooks(wf_completion *c);
void wf_offer_runs(wf_completion *c, wf_session *session);
/* Of the run `id`, or with 0 of any. */
void wf_offer_metrics(wf_completion *c, wf_session *session, int64_t id);
/* The names of the settings; or with a `setting`, its values. A NULL config stands for all. */
void wf_offer_settings(wf_completion *c, const wf_config *config, const char *setting,
                       const char *suffix);
/* The word is "a=1,b", and becomes its last part. */
void wf_offer_overrides(wf_completion *c, const wf_config *config);

/* For an entry of Lua, or with `is_topic` for what follows a question mark. */
void wf_complete_lua(wf_session *session, const char *code, bool is_topic, wf_completion *c);

#endif
