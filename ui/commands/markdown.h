/* Turning the plain words of the help into Markdown. */
#ifndef WF_UI_COMMANDS_MARKDOWN_H
#define WF_UI_COMMANDS_MARKDOWN_H

#include "src/base/text.h"

/* Escapes what Markdown would take for its own marks, except between backticks. */
void wf_markdown_add_words(wf_text *out, const char *words);
/* The same, and a bar to close a table's cell. */
void wf_markdown_add_cell(wf_text *out, const char *words);
/* A cell that holds code, which has no backtick; nothing for "". */
void wf_markdown_add_code_cell(wf_text *out, const char *code);
/* Paragraphs that are already wrapped. One whose lines are indented or aligned keeps its form. */
void wf_markdown_add_paragraphs(wf_text *out, const char *paragraphs);
/* A fenced block, after an empty line. */
void wf_markdown_add_block(wf_text *out, const char *language, const char *code);
/* What follows '#' in a link to a heading of ASCII, as GitHub spells it. */
wf_phrase wf_markdown_anchor(const char *heading);

#endif
