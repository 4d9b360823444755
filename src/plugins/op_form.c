/* Checking what a plugin says of an op, so that nothing later needs to. */
#include <math.h>

#include "src/plugins/adapter.h"
#include "src/plugins/op.h"

bool wf_is_in_plugin_domain(int64_t domain, double x)
{
    if (!isfinite(x) || (domain != WEFT_REAL && x < 0))
        return false;
    if (domain == WEFT_POSITIVE)
        return x > 0;
    if ((domain == WEFT_COUNT || domain == WEFT_BINARY) && x != floor(x))
        return false;
    return x <= 1 || (domain != WEFT_UNIT && domain != WEFT_BINARY);
}

static bool check_input(const weft_input *inputs, int index, wf_error *err)
{
    const weft_input *input = &inputs[index];
    for (int i = 0; i < index; i++)
        if (wf_same(inputs[i].name, input->name))
            return wf_fail(err, "an earlier one has that name");
    return wf_check_plugin_name(input->name, "name", err) &&
           wf_check_plugin_range("domain", input->domain, WEFT_REAL, WEFT_BINARY, err) &&
           (wf_is_in_plugin_domain(input->domain, input->example) ||
            wf_fail(err, "its example, %g, is outside its domain", input->example));
}

bool wf_check_plugin_inputs(const weft_input *inputs, const char *what, int most, int *count,
                            wf_error *err)
{
    for (*count = 0; inputs && inputs[*count].name; ++*count) {
        if (*count == most)
            return wf_fail(err, "it can have at most %d %ss, and their list must end with {0}",
                           most, what);
        if (!check_input(inputs, *count, err)) {
            wf_error_prefix(err, "%s %d", what, *count + 1);
            return false;
        }
    }
    return true;
}

static bool has(const char *letters, char letter)
{
    return wf_letter_index(letters, letter) >= 0;
}

static const char *or_none(const char *letters)
{
    return letters ? letters : "";
}

static bool take_letters(wf_plugin_op *op, const char *dims, wf_error *err)
{
    for (const char *at = dims; *at; at++) {
        if (*at < 'a' || *at > 'z' || has(at + 1, *at))
            return wf_fail(err, "the dimensions \"%.20s\" must be different lower-case letters",
                           dims);
        if (has(op->letters, *at))
            continue;
        if (strlen(op->letters) == WF_MAX_PLUGIN_DIMS)
            return wf_fail(err, "it can have at most %d dimensions of its own", WF_MAX_PLUGIN_DIMS);
        op->letters[strlen(op->letters)] = *at;
    }
    return true;
}

static bool check_rule(const weft_op *form, char letter, bool is_new, wf_error *err)
{
    const bool mapped = has(form->mapped, letter);
    const bool reduced = has(form->reduced, letter);
    if (mapped + reduced + has(form->whole, letter) != 1)
        return wf_fail(err, "the dimension '%c' must be in just one of mapped, reduced and whole",
                       letter);
    if (mapped && !has(form->result, letter))
        return wf_fail(err, "the result lacks '%c', so it is reduced or whole, not mapped", letter);
    if (reduced && has(form->result, letter))
        return wf_fail(err, "the result has '%c', so it is mapped or whole, not reduced", letter);
    if (is_new && (mapped || !form->shape))
        return wf_fail(
            err, "only the result has '%c', so it must be whole, and `shape` must size it", letter);
    return true;
}

static bool read_dims(wf_plugin_op *op, wf_error *err)
{
    const weft_op *form = &op->form;
    size_t of_inputs = 0;
    for (int i = 0; i <= op->row.inputs; i++) {
        of_inputs = strlen(op->letters);
        op->dims[i] = i < op->row.inputs ? or_none(form->inputs[i].dims) : form->result;
        if (!take_letters(op, op->dims[i], err))
            return false;
    }
    const char *const rules[] = {form->mapped, form->reduced, form->whole};
    for (int i = 0; i < WF_COUNT(rules); i++)
        if (strspn(rules[i], op->letters) != strlen(rules[i]))
            return wf_fail(err, "its sharding rule names \"%.20s\", but its dimensions are \"%s\"",
                           rules[i], op->letters);
    for (size_t i = 0; op->letters[i]; i++) {
        const char letter = op->letters[i];
        const char *name = wf_intern(wf_format("%c", letter).text, err);
        if (!name || !check_rule(form, letter, i >= of_inputs, err))
            return false;
        op->row.attrs[i] = (wf_attr_spec){name, WF_ATTR_NAME,
                                          has(form->whole, letter) ? WF_DIM_WHOLE : WF_DIM_FREE};
    }
    return true;
}

static bool check_functions(const wf_plugin_op *op, wf_error *err)
{
    const weft_op *form = &op->form;
    if (!op->draw && !form->kernel == !form->function)
        return wf_fail(err, "it needs either a kernel or a function, but has %s",
                       form->kernel ? "both" : "neither");
    if (form->function && (op->letters[0] || form->kernel32 || form->scratch || form->shape))
        return wf_fail(err, "it is a function of numbers, so it can have no dimensions, shape, "
                            "kernel32 or scratch; give it a kernel instead");
    if (form->slopes && (form->gradient || !form->function))
        return wf_fail(err, "slopes go only with a function, and in place of a gradient");
    return true;
}

bool wf_plugin_op_read(wf_plugin_op *op, wf_error *err)
{
    weft_op *form = &op->form;
    form->result = or_none(form->result);
    form->mapped = or_none(form->mapped);
    form->reduced = or_none(form->reduced);
    form->whole = or_none(form->whole);
    return wf_check_plugin_inputs(form->inputs, "input", WF_MAX_PLUGIN_INPUTS, &op->row.inputs,
                                  err) &&
           wf_check_plugin_range("number of inputs", op->row.inputs, 1, WF_MAX_PLUGIN_INPUTS,
                                 err) &&
           read_dims(op, err) && check_functions(op, err);
}
