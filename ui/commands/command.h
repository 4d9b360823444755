/* The one table of commands. It serves the shell (`weft runs`), the prompt (`:runs`), help and
 * completion. A new command is a row beside its handler, and a line in table.c. */
#ifndef WF_UI_COMMANDS_COMMAND_H
#define WF_UI_COMMANDS_COMMAND_H

#include "src/base/registry.h"
#include "ui/commands/session.h"

enum { WF_MAX_PARAMETERS = 32 };

/* What a value must be, and so what completes it. */
typedef enum {
    WF_ARG_SWITCH, /* a flag with no value */
    WF_ARG_TEXT,
    WF_ARG_WHOLE,    /* a whole number from 0 */
    WF_ARG_POSITIVE, /* a whole number from 1 */
    WF_ARG_REAL,     /* a finite number from 0 */
    WF_ARG_PATH,
    WF_ARG_DATA,  /* a path, or the name of a generated data set or of an environment */
    WF_ARG_HOOKS, /* "name,name" */
    WF_ARG_RUN,   /* an id, a name or "last" */
    WF_ARG_PRESET,
    WF_ARG_RUN_OR_PRESET,
    WF_ARG_RUN_OR_PATH,
    WF_ARG_RUN_OR_GAME,
    WF_ARG_SETTINGS,    /* "name=value,name=value" */
    WF_ARG_ARRANGEMENT, /* text: one of wf_arrangement_options */
    WF_ARG_TOPIC,       /* of help */
    WF_ARG_LINE,        /* text, which at the prompt is the rest of the line and needs no quotes */
    WF_ARG_CODE,        /* the same for Lua, which may go on over several lines */
    WF_ARG_REST,        /* the last positional: every remaining word, unknown flags included */
} wf_argument_type;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order in which rows read. */
typedef struct {
    const char *name; /* "--steps" is a flag, and "RUN" is positional */
    wf_argument_type type;
    const char *value; /* what usage calls a flag's value: "N" */
    const char *help;
    bool required;
    bool refuses_flags; /* of a WF_ARG_REST: an unknown flag is a mistake after all */
} wf_parameter;

typedef struct wf_command wf_command;

/* A parsed call. It borrows the words. */
typedef struct {
    const wf_command *command;
    const char *values[WF_MAX_PARAMETERS]; /* as the parameters; NULL where not given */
    const char **rest;                     /* the words of a WF_ARG_REST */
    int rest_count;
} wf_arguments;

struct wf_command {
    const char *name;
    const char *help;    /* one line, without a full stop */
    const char *details; /* optional: paragraphs for `help COMMAND`, already wrapped */
    const char *example; /* optional: without the leading "weft " */
    bool shell_only;     /* not offered at the prompt */
    bool prompt_only;    /* not offered in the shell */
    bool result_is_run;  /* the closing line of its run goes to standard output */
    wf_parameter parameters[WF_MAX_PARAMETERS]; /* up to the first without a name */
    bool (*run)(wf_session *session, const wf_arguments *arguments, wf_error *err);
    /* Optional: a new config with what its --hparams can set, if that is not a preset's. */
    wf_config *(*settings)(wf_error *err);
};

/* The rows are wf_command, in the order of the help. `weft` alone runs the row "prompt". */
wf_registry *wf_commands(void);

/* Parses the words, one of which names the command, and runs it. Flags may come anywhere, as
 * `--flag value` or `--flag=value`; after `--` every word is positional. Mistakes in the words
 * are WF_BAD_USAGE. It prints no error: that is the caller's to do. */
bool wf_command_run(wf_session *session, int count, const char *const *words, wf_error *err);
/* The same for a line typed at the prompt, without its colon. Quotes and backslashes group words
 * as in a shell. */
bool wf_command_run_line(wf_session *session, const char *line, wf_error *err);

/* Adds the words after a space each, quoted where a shell would need it. */
void wf_text_add_words(wf_text *out, int count, const char *const *words);

/* For handlers. `name` is one of the command's parameters, whose type has been checked. */
bool wf_argument_given(const wf_arguments *arguments, const char *name);
/* NULL if it was not given. */
const char *wf_argument_text(const wf_arguments *arguments, const char *name);
int64_t wf_argument_integer(const wf_arguments *arguments, const char *name, int64_t otherwise);
double wf_argument_real(const wf_arguments *arguments, const char *name, double otherwise);
/* Finds the run that the positional "RUN" names. */
bool wf_argument_run(wf_session *session, const wf_arguments *arguments, int64_t *id,
                     wf_error *err);

#endif
