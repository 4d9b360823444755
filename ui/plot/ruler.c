#include "ui/plot/ruler.h"

#include <stdio.h>

double wf_ruler_value(const wf_ruler *s, double position)
{
    const double share = (position - s->start) / (s->end - s->start);
    const double value = s->from * (1 - share) + s->to * share;
    return s->log ? pow(10, value) : value;
}

double wf_round_step(double step)
{
    const double power = pow(10, floor(log10(step)));
    const double digits = step / power * (1 - 1e-9);
    if (digits <= 2)
        return digits <= 1 ? power : 2 * power;
    return digits <= 5 ? 5 * power : 10 * power;
}

static int exponent_of(double value)
{
    return (int)floor(log10(value) + 1e-9);
}

/* With the digits that tell it from a neighbour `step` away, in the style of the `largest`. */
static wf_phrase format_tick(double value, double step, double largest)
{
    static const char *const suffixes[] = {"", "k", "M", "G"};
    if (value == 0)
        return wf_format("0");
    const int size = exponent_of(largest);
    const int fine = exponent_of(step);
    if (size >= 12 || size < -4) {
        const int power = exponent_of(fabs(value));
        return wf_format("%.*ge%d", (int)fmax(power - fine + 1, 1), value / pow(10, power), power);
    }
    const int thousands = size >= 4 && fine >= size - 2 ? exponent_of(fabs(value)) / 3 : 0;
    if (thousands > 0)
        return wf_format("%g%s", value / pow(1000, thousands), suffixes[thousands]);
    return wf_format("%.*f", fine < 0 ? -fine : 0, value);
}

static void add_tick(wf_ticks *ticks, double value, double step, double largest)
{
    if (ticks->count == WF_MAX_TICKS || !isfinite(value))
        return;
    wf_tick *tick = &ticks->items[ticks->count++];
    tick->value = value;
    (void)snprintf(tick->label, sizeof tick->label, "%.40s",
                   format_tick(value, step, largest).text);
}

static wf_ticks even_ticks(double low, double high, double most, bool whole)
{
    wf_ticks ticks = {0};
    const double step = fmax(wf_round_step(high / most - low / most), whole ? 1 : 0);
    if (!isnormal(step))
        return ticks;
    const double first = ceil(low / step - 1e-9);
    for (int i = 0; i < WF_MAX_TICKS && first + i <= high / step + 1e-9; i++)
        add_tick(&ticks, (first + i) * step, step, fmax(fabs(low), fabs(high)));
    return ticks;
}

/* `low` and `high` are logarithms. */
static wf_ticks decade_ticks(double low, double high, double most)
{
    static const double digits[] = {1, 2, 5};
    wf_ticks ticks = {0};
    const int stride = (int)fmax(wf_round_step((high - low) / most), 1);
    const int in_decade = 3 * (high - low) <= most ? WF_COUNT(digits) : 1;
    for (int power = (int)floor(low / stride) * stride; power <= high; power += stride) {
        for (int i = 0; i < in_decade; i++) {
            const double value = digits[i] * pow(10, power);
            if (log10(value) >= low - 1e-9 && log10(value) <= high + 1e-9)
                add_tick(&ticks, value, value, value);
        }
    }
    return ticks;
}

wf_ticks wf_ruler_ticks(const wf_ruler *s, double most, bool whole)
{
    const double low = fmin(s->from, s->to);
    const double high = fmax(s->from, s->to);
    most = fmin(fmax(most, 2.5), WF_MAX_TICKS - 1);
    if (!s->log)
        return even_ticks(low, high, most, whole);
    if (high - low < 1)
        return even_ticks(pow(10, low), pow(10, high), most, whole);
    return decade_ticks(low, high, most);
}
