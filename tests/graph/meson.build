unit_tests += ['graph/build', 'graph/convolution', 'graph/layers', 'graph/load', 'graph/narrow',
               'graph/symmetric', 'graph/table']
