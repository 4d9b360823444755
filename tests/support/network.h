/* Lua for the tests of networks. */
#ifndef WF_TESTS_SUPPORT_NETWORK_H
#define WF_TESTS_SUPPORT_NETWORK_H

#include "tests/support/lua.h"

/* noise(sizes, phase)           a tensor of irregular numbers, whose dimensions are in that order
 * same(a, b)                    raises unless they have the same dimensions and values
 * fit(function, data, options)  a run of two steps of SGD on all of the data, in float64 */
#define NETWORK_HELPERS                                                                       \
    "function noise(sizes, phase)\n"                                                          \
    "  local x = phase or 0\n"                                                                \
    "  for i = 1, #sizes, 2 do\n"                                                             \
    "    x = (x + 0.7) * 1.9 + 0.37 * positions{[sizes[i]] = sizes[i + 1]}:square()\n"        \
    "  end\n"                                                                                 \
    "  return (x * 5.3):sin()\n"                                                              \
    "end\n"                                                                                   \
    "function same(a, b)\n"                                                                   \
    "  if type(b) == 'number' then b = a * 0 + b end\n"                                       \
    "  assert(#(a - b):dims() == #a:dims() and #a:dims() == #b:dims(), 'other dimensions')\n" \
    "  local gap = (a - b):abs():max():item()\n"                                              \
    "  assert(gap < 1e-10, 'they differ by ' .. gap)\n"                                       \
    "end\n"                                                                                   \
    "function fit(f, data, options)\n"                                                        \
    "  local all = {steps = 2, optimizer = 'sgd', learning_rate = 0.05, mesh = 'a:1',\n"      \
    "    layout = '', precision = 'float64', eval = data,\n"                                  \
    "    batch_size = select(2, next(data)):size('batch')}\n"                                 \
    "  for key, value in pairs(options or {}) do all[key] = value end\n"                      \
    "  return train(nn.model(f), data, all)\n"                                                \
    "end\n"

#endif
