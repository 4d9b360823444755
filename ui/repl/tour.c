/* The tour. In assets/tour.txt a lesson is "# Title", paragraphs, and code indented by 4 spaces. */
#include <unistd.h>

#include "ui/commands/output.h"
#include "ui/commands/rows.h"
#include "ui/commands/wrap.h"
#include "ui/lua/assets.h"
#include "ui/repl/prompt.h"

static const char code_mark[] = "\n    ";

/* Where its title starts; NULL if there is no such lesson. */
static const char *find_lesson(int64_t number)
{
    const char *lesson = wf_asset("tour");
    for (; lesson && number > 1; number--) {
        lesson = strstr(lesson, "\n# ");
        lesson += lesson != NULL;
    }
    return lesson ? lesson + strlen("# ") : NULL;
}

static int count_lessons(void)
{
    int count = 0;
    while (find_lesson(count + 1))
        count++;
    return count;
}

/* Adds the title and the prose to `out`, and the code to `code`. */
static void add_lesson(wf_text *out, int number, wf_text *code)
{
    const char *title = find_lesson(number);
    const char *prose = strchrnul(title, '\n');
    const char *line = strstr(prose, code_mark);
    wf_text_add(out, "\n");
    wf_text_add_styled(
        out, WF_STYLE_HEADING,
        wf_format("%d/%d  %.*s", number, count_lessons(), (int)(prose - title), title).text);
    wf_text_add(out, "\n");
    wf_text words = {0};
    wf_text_add_bytes(&words, prose + 1, line - prose - 1);
    wf_text_add_hanging(out, wf_text_string(&words), 0);
    wf_text_clear(&words);
    wf_text_add(out, "\n");
    while (strncmp(line, code_mark, strlen(code_mark)) == 0) {
        const char *start = line + strlen(code_mark);
        line = strchrnul(start, '\n');
        wf_text_add(code, "%s%.*s", code->length ? "\n" : "", (int)(line - start), start);
    }
}

static bool print_all(wf_error *err)
{
    wf_text out = {0};
    for (int number = 1; number <= count_lessons(); number++) {
        wf_text code = {0};
        add_lesson(&out, number, &code);
        wf_text_add_indented(&out, wf_text_string(&code));
        wf_text_add(&out, "\n");
        wf_text_clear(&code);
    }
    return wf_print(&out, err);
}

static bool teach(wf_prompt *prompt, int number, wf_error *err)
{
    wf_text out = {0};
    wf_text_clear(&prompt->offer);
    add_lesson(&out, number, &prompt->offer);
    prompt->lesson = number < count_lessons() ? number : 0;
    wf_text_add_styled(&out, WF_STYLE_FAINT,
                       prompt->lesson ? "Enter runs the code; Enter again goes on. :tour 0 stops."
                                      : "That was the tour.");
    wf_text_add(&out, "\n");
    return wf_print(&out, err);
}

static bool tour(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    wf_prompt *prompt = session->prompt;
    const int64_t number =
        wf_argument_integer(arguments, "LESSON", prompt ? prompt->lesson + 1 : 1);
    if (number > count_lessons())
        return wf_fail_as(err, WF_BAD_USAGE, "the tour has %d lessons", count_lessons());
    if (!session->lua && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
        return wf_prompt_converse(session, wf_format(":tour %d", (int)number).text, err);
    if (!prompt || !prompt->at_terminal)
        return print_all(err);
    prompt->lesson = 0;
    return number == 0 || teach(prompt, (int)number, err);
}

const wf_command wf_command_tour = {
    .name = "tour",
    .help = "learn joint models, networks and video at the prompt, in ten minutes",
    .details =
        "Each lesson puts its code at the prompt, to be changed and run. An empty line goes\n"
        "on to the next. Into a pipe, it prints all the lessons.",
    .example = "tour",
    .parameters = {{"LESSON", WF_ARG_WHOLE, NULL, "the lesson to go to; 0 stops"}},
    .run = tour,
};
