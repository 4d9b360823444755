#include "ui/commands/comma_list.h"

#include <stdlib.h>

/* Ends the first part, and returns what follows it, or NULL. */
static char *cut(char *text)
{
    for (int depth = 0; *text; text++) {
        depth += (*text == '[') - (*text == ']');
        if (*text == ',' && depth <= 0) {
            *text = '\0';
            return text + 1;
        }
    }
    return NULL;
}

bool wf_comma_list_read(const char *text, wf_comma_list *list, wf_error *err)
{
    list->text = wf_copy_string(text ? text : "", err);
    bool ok = list->text != NULL;
    for (char *rest = text ? list->text : NULL; ok && rest; rest = cut(rest))
        ok = wf_list_add(&list->parts, rest, err);
    return ok;
}

void wf_comma_list_clear(wf_comma_list *list)
{
    free(list->text);
    free(list->parts.items);
}
