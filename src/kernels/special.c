#include "src/kernels/special.h"

#include <math.h>

double wf_log_gamma(double x)
{
    int sign = 0;
    return lgamma_r(x, &sign);
}

double wf_log_gamma_slope(double x)
{
    if (x <= 0) {
        double fraction = x - round(x);
        return fraction == 0 ? NAN : wf_log_gamma_slope(1 - x) - M_PI / tan(M_PI * fraction);
    }
    /* psi(x) = psi(x + 1) - 1 / x, until the asymptotic series is exact to rounding. */
    double below = 0;
    while (x < 10) {
        below += 1 / x;
        x += 1;
    }
    static const double bernoulli[] = {
        1.0 / 12, -691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12,
    };
    double series = 0;
    for (int i = 0; i < 7; i++)
        series = (series + bernoulli[i]) / (x * x);
    return log(x) - 0.5 / x - series - below;
}
