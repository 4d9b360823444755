#include "ui/lua/tokens.h"

#include <ctype.h>
#include <string.h>

const char *const wf_lua_keywords[] = {
    "and",      "break",  "do",   "else", "elseif", "end",   "false", "for",
    "function", "goto",   "if",   "in",   "local",  "nil",   "not",   "or",
    "repeat",   "return", "then", "true", "until",  "while", NULL,
};

bool wf_token_is(wf_token token, const char *spelling)
{
    const size_t length = (size_t)(token.end - token.start);
    return strncmp(token.start, spelling, length) == 0 && spelling[length] == '\0';
}

wf_phrase wf_token_text(wf_token token)
{
    return wf_format("%.*s", (int)(token.end - token.start), token.start);
}

static bool opens_long_bracket(const char *text)
{
    return text[0] == '[' && text[1 + strspn(text + 1, "=")] == '[';
}

/* [==[ ... ]==] */
static wf_token long_bracket_at(const char *start)
{
    const size_t level = strspn(start + 1, "=");
    for (const char *c = strchr(start, ']'); c; c = strchr(c + 1, ']')) {
        if (strspn(c + 1, "=") == level && c[1 + level] == ']')
            return (wf_token){WF_TOKEN_STRING, start, c + level + 2};
    }
    return (wf_token){WF_TOKEN_STRING, start, start + strlen(start), .unclosed = true};
}

static wf_token quoted_at(const char *start)
{
    const char *c = start + 1;
    while (*c && *c != *start && *c != '\n') {
        if (c[0] == '\\' && c[1] == 'z')
            c += 2 + strspn(c + 2, " \t\r\n");
        else
            c += c[0] == '\\' && c[1] ? 2 : 1;
    }
    const bool closed = *c == *start;
    return (wf_token){WF_TOKEN_STRING, start, c + closed, .unclosed = !closed};
}

static wf_token word_at(const char *start)
{
    const bool is_number = isdigit((unsigned char)*start);
    wf_token token = {is_number ? WF_TOKEN_NUMBER : WF_TOKEN_NAME, start, start};
    while (isalnum((unsigned char)*token.end) || *token.end == '_' ||
           (is_number && *token.end == '.'))
        token.end++;
    for (int i = 0; wf_lua_keywords[i] && token.kind == WF_TOKEN_NAME; i++) {
        if (wf_token_is(token, wf_lua_keywords[i]))
            token.kind = WF_TOKEN_KEYWORD;
    }
    return token;
}

wf_token wf_token_at(const char *text)
{
    bool in_comment = false;
    for (text += strspn(text, " \t\r\n\f\v"); text[0] == '-' && text[1] == '-';) {
        const char *end =
            opens_long_bracket(text + 2) ? long_bracket_at(text + 2).end : strchrnul(text, '\n');
        in_comment = !*end;
        text = end + strspn(end, " \t\r\n\f\v");
    }
    if (!*text)
        return (wf_token){WF_TOKEN_END, text, text, .unclosed = in_comment};
    if (opens_long_bracket(text))
        return long_bracket_at(text);
    if (*text == '"' || *text == '\'')
        return quoted_at(text);
    if (isalnum((unsigned char)*text) || *text == '_')
        return word_at(text);
    const size_t length = *text == '.' ? strspn(text, ".") : *text == ':' ? strspn(text, ":") : 1;
    return (wf_token){WF_TOKEN_SYMBOL, text, text + length};
}

int wf_token_nesting(wf_token token)
{
    static const char *const opening[] = {"(", "{", "[", "function", "do", "if", "repeat"};
    static const char *const closing[] = {")", "}", "]", "end", "until"};
    for (int i = 0; i < WF_COUNT(opening); i++) {
        if (wf_token_is(token, opening[i]))
            return 1;
    }
    for (int i = 0; i < WF_COUNT(closing); i++) {
        if (wf_token_is(token, closing[i]))
            return -1;
    }
    return 0;
}

bool wf_code_mentions(const char *code, const char *name)
{
    for (wf_token t = wf_token_at(code); t.kind != WF_TOKEN_END; t = wf_token_at(t.end)) {
        if (wf_token_is(t, name))
            return true;
    }
    return false;
}
