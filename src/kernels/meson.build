# Only its header: openblas.c loads the library on first use.
openblas_header = dependency('openblas', include_type: 'system').partial_dependency(
  compile_args: true, includes: true)

core_sources += files('eigen.c', 'inverse.c', 'probability.c', 'special.c')
core_libraries += static_library('openblas_loader', 'openblas.c',
  include_directories: root, dependencies: openblas_header)

# Each set's sources are compiled once for each real type; see variant.h.
vector_sources = files(
  'vector/basics.c',
  'vector/cross_entropy.c',
  'vector/gemm.c',
  'vector/gemm_extras.c',
  'vector/gemm_few.c',
  'vector/gemm_indexed.c',
  'vector/gemm_narrow.c',
  'vector/gemm_thin.c',
  'vector/gemm_tile.c',
  'vector/layers.c',
  'vector/lookups.c',
  'vector/maps.c',
  'vector/picked.c',
  'vector/random.c',
  'vector/short_norms.c',
)
kernel_sets = {
  'plain': {
    'sources': files('plain/basics.c', 'plain/random.c', 'plain/layers.c', 'plain/maps.c',
                     'plain/picked.c'),
    'flags': [],
  },
  'portable': {
    'sources': vector_sources + files('vector/gemm_blas.c'),
    'flags': ['-DWF_VECTOR_BITS=128', '-DWF_WITH_BLAS', '-fno-math-errno'],
  },
}
if host_machine.cpu_family() == 'x86_64'
  kernel_sets += {
    'avx2': {
      'sources': vector_sources,
      'flags': ['-DWF_VECTOR_BITS=256', '-mavx2', '-mfma'],
    },
    'avx512': {
      'sources': vector_sources,
      'flags': ['-DWF_VECTOR_BITS=512', '-mavx512f', '-mavx512dq', '-mfma'],
      'bf16_flags': ['-mavx512bw', '-mavx512bf16'],
    },
  }
endif

# These sets are over half of a build, and a sanitizer learns nothing from one that never runs.
left_out = []
if get_option('kernels') != 'all' and 'avx2' in kernel_sets
  runnable = ['portable']
  foreach name, feature : {'avx2': 'avx2', 'avx512': 'avx512dq'}
    probe = 'int main(void) { return !__builtin_cpu_supports("@0@"); }'.format(feature)
    if cc.run(probe, name: feature).returncode() == 0
      runnable += name
    endif
  endforeach
  wanted = get_option('kernels') == 'fastest' ? [runnable[-1]] : runnable
  kept = {}
  foreach name, set : kernel_sets
    if name == 'plain' or name in wanted
      kept += {name: set}
    else
      left_out += '-DWF_WITHOUT_' + name.to_upper()
    endif
  endforeach
  kernel_sets = kept
endif
core_libraries += static_library('kernel_sets', 'sets.c', c_args: left_out,
  include_directories: root)

# These checks keep a tile's sums out of the registers, which makes products nine times slower.
# AddressSanitizer still checks each access to an array.
common_flags = get_option('b_sanitize').contains('undefined') ? [
  '-fno-sanitize=pointer-overflow,object-size,alignment,null',
  '-fno-sanitize-address-use-after-scope',
] : []
# So does the -O1 with which the rest is built for a sanitizer.
common_flags += get_option('b_sanitize') != 'none' ? ['-O2'] : []
# Tracking variables through unrolled loops takes a quarter of the compiler's time. Lines remain.
common_flags += get_option('debug') ? ['-g1'] : []

foreach name, set : kernel_sets
  foreach bits : ['32', '64']
    core_libraries += static_library(name + '_f' + bits, set['sources'],
      c_args: ['-DWF_SET=' + name, '-DWF_REAL_BITS=' + bits] + set['flags'] + common_flags,
      include_directories: root, dependencies: openblas_header)
  endforeach
endforeach

# Products in bfloat16, on top of a set's float32 kernels. Only avx512 has instructions for them.
foreach name, set : kernel_sets
  if name != 'plain'
    core_libraries += static_library(name + '_bf16',
      'vector/gemm_bfloat16.c', 'vector/gemm_few.c', 'vector/gemm_indexed_bfloat16.c',
      'vector/gemm_tile.c',
      c_args: ['-DWF_SET=' + name + '_bf16', '-DWF_BASE_SET=' + name, '-DWF_REAL_BITS=32',
               '-DWF_WITH_PAIRS'] + set['flags'] + set.get('bf16_flags', []) + common_flags,
      include_directories: root)
  endif
endforeach
