#include "ui/commands/wrap.h"

#include <string.h>
#include <unistd.h>

#include "src/base/memory.h"
#include "ui/plot/terminal.h"

enum { NARROWEST = 24, WIDEST = 120 };

int wf_line_width(void)
{
    return (int)wf_max_i64(NARROWEST, wf_min_i64(wf_terminal_of(STDOUT_FILENO).columns, WIDEST));
}

void wf_text_add_indented(wf_text *text, const char *lines)
{
    for (const char *line = lines; *line;) {
        const size_t length = strcspn(line, "\n");
        wf_text_add(text, "\n  %.*s", (int)length, line);
        line += length + (line[length] != '\0');
    }
}

void wf_text_add_hanging(wf_text *text, const char *words, int indent)
{
    const int width = wf_line_width();
    for (int column = indent; *words;) {
        const int length = (int)strcspn(words, " \n");
        if (column > indent && column + 1 + length > width) {
            wf_text_add(text, "\n%*s", indent, "");
            column = indent;
        }
        wf_text_add(text, "%s%.*s", column > indent ? " " : "", length, words);
        column += (column > indent) + length;
        words += length;
        words += strspn(words, " \n");
    }
}

void wf_text_add_wrapped(wf_text *text, const char *words)
{
    wf_text_add(text, "%s", *words ? "\n  " : "");
    wf_text_add_hanging(text, words, 2);
}
