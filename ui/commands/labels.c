/* The commands name, tag and note. */
#include "storage/catalog.h"
#include "ui/commands/rows.h"

static bool name_run(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const char *name = wf_argument_text(arguments, "NAME");
    int64_t id = 0;
    return wf_argument_run(session, arguments, &id, err) &&
           wf_store_rename(session->store, id, name[0] ? name : NULL, err);
}

const wf_command wf_command_name = {
    .name = "name",
    .help = "give a run a name, or another one",
    .example = "name last baseline",
    .parameters = {WF_PARAMETER_RUN,
                   {"NAME", WF_ARG_TEXT, NULL, "the new name, or '' for none", .required = true}},
    .run = name_run,
};

static bool tag_run(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    int64_t id = 0;
    return wf_argument_run(session, arguments, &id, err) &&
           wf_store_tag(session->store, id, arguments->rest, arguments->rest_count,
                        wf_argument_given(arguments, "--remove"), err);
}

const wf_command wf_command_tag = {
    .name = "tag",
    .help = "add tags to a run, or remove them",
    .details = "runs --where tag=TAG lists the runs that have one.",
    .example = "tag last paper best",
    .parameters = {WF_PARAMETER_RUN,
                   {"TAG", WF_ARG_REST, NULL, "one word each", .required = true},
                   {"--remove", WF_ARG_SWITCH, NULL, "take them away instead"}},
    .run = tag_run,
};

static bool note_run(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    wf_text text = {0};
    for (int i = 0; i < arguments->rest_count; i++)
        wf_text_add(&text, "%s%s", i ? " " : "", arguments->rest[i]);
    int64_t id = 0;
    const bool ok = (!text.failed || wf_fail(err, "out of memory")) &&
                    wf_argument_run(session, arguments, &id, err) &&
                    wf_store_note(session->store, id, wf_text_string(&text),
                                  wf_argument_given(arguments, "--replace"), err);
    wf_text_clear(&text);
    return ok;
}

const wf_command wf_command_note = {
    .name = "note",
    .help = "add a line to a run's notes",
    .example = "note last 'diverges without warm-up'",
    .parameters = {WF_PARAMETER_RUN,
                   {"TEXT", WF_ARG_REST, NULL, "the note", .required = true},
                   {"--replace", WF_ARG_SWITCH, NULL, "drop the earlier notes"}},
    .run = note_run,
};
