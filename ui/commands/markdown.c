#include "ui/commands/markdown.h"

#include <ctype.h>
#include <string.h>

#include "src/base/names.h"

static void add_escaped(wf_text *out, const char *words, size_t length, bool in_table)
{
    bool in_code = false;
    for (const char *c = words; c < words + length; c++) {
        if (*c == '`')
            in_code = !in_code;
        const bool within_word = *c == '_' && c > words && isalnum((unsigned char)c[-1]);
        if ((!in_code && !within_word && strchr("\\*_<$~", *c)) || (in_table && *c == '|'))
            wf_text_add(out, "\\");
        wf_text_add_bytes(out, in_table && *c == '\n' ? " " : c, 1);
    }
}

void wf_markdown_add_words(wf_text *out, const char *words)
{
    add_escaped(out, words, strlen(words), false);
}

void wf_markdown_add_cell(wf_text *out, const char *words)
{
    wf_text_add(out, " ");
    add_escaped(out, words, strlen(words), true);
    wf_text_add(out, " |");
}

void wf_markdown_add_code_cell(wf_text *out, const char *code)
{
    const char *tick = *code ? "`" : "";
    wf_text_add(out, " %s", tick);
    for (; *code; code++)
        wf_text_add(out, "%s%c", *code == '|' ? "\\" : "", *code == '\n' ? ' ' : *code);
    wf_text_add(out, "%s |", tick);
}

void wf_markdown_add_paragraphs(wf_text *out, const char *paragraphs)
{
    while (*paragraphs) {
        const char *gap = strstr(paragraphs, "\n\n");
        const size_t length =
            gap ? (size_t)(gap - paragraphs) : strlen(paragraphs) - wf_ends_with(paragraphs, "\n");
        if (memmem(paragraphs, length, "  ", 2)) {
            wf_text_add(out, "\n```text\n%.*s\n```\n", (int)length, paragraphs);
        } else {
            wf_text_add(out, "\n");
            add_escaped(out, paragraphs, length, false);
            wf_text_add(out, "\n");
        }
        paragraphs += length + strspn(paragraphs + length, "\n");
    }
}

void wf_markdown_add_block(wf_text *out, const char *language, const char *code)
{
    wf_text_add(out, "\n```%s\n%s%s```\n", language, code, wf_ends_with(code, "\n") ? "" : "\n");
}

wf_phrase wf_markdown_anchor(const char *heading)
{
    wf_phrase anchor = {0};
    for (char *end = anchor.text; *heading && end < anchor.text + sizeof anchor.text - 1;
         heading++) {
        if (*heading == ' ')
            *end++ = '-';
        else if (isalnum((unsigned char)*heading) || *heading == '-' || *heading == '_')
            *end++ = (char)tolower((unsigned char)*heading);
    }
    return anchor;
}
