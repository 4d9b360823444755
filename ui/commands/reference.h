/* All of the help as pages of Markdown, from the same rows. */
#ifndef WF_UI_COMMANDS_REFERENCE_H
#define WF_UI_COMMANDS_REFERENCE_H

#include "ui/commands/session.h"

/* Writes commands.md, lua.md, presets.md and settings.md, and makes the folder if it is missing. */
bool wf_reference_write(wf_session *session, const char *folder, wf_error *err);

/* Adds the bodies of the last two pages, which link to each other. */
bool wf_reference_add_presets(wf_text *presets, wf_text *settings, wf_error *err);

#endif
