unit_tests += ['graph/build', 'graph/convolution', 'graph/layers', 'graph/load', 'graph/symmetric',
               'graph/table']
