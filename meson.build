project(
  'rocmerge',
  'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 0.56',
  default_options: ['c_std=c11', 'buildtype=release', 'warning_level=2'],
)

cc = meson.get_compiler('c')
isal = dependency('libisal', required: get_option('isal'))
libraries = [
  cc.find_library('bz2', has_headers: 'bzlib.h'),
  cc.find_library('csv', has_headers: 'csv.h'),
  cc.find_library('dl', required: false),
  cc.find_library('m'),
  dependency('jansson'),
  dependency('libarchive', version: '>= 3.3'),
  dependency('liblzma'),
  dependency('libzstd', version: '>= 1.4'),
  dependency('sqlite3', version: '>= 3.31'),
  dependency('threads'),
  dependency('yaml-0.1'),
  dependency('zlib'),
  isal,
]

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DROCMERGE_VERSION="@0@"'.format(meson.project_version()),
  '-DGZIP_LIBRARY="@0@"'.format(isal.found() ? 'ISA-L' : 'zlib'),
  get_option('load_late') ? ['-DLOAD_LATE'] : [],
  # On x86, GCC would clear and copy records with string instructions, which are slow to start.
  cc.get_supported_arguments(
    '-mmemcpy-strategy=vector_loop:512:noalign,libcall:-1:noalign',
    '-mmemset-strategy=vector_loop:512:noalign,libcall:-1:noalign',
  ),
  cc.get_supported_arguments(
    '-Wshadow',
    '-Wconversion',
    '-Wno-sign-conversion',
    '-Wformat=2',
    '-Wno-format-nonliteral',
    '-Wmissing-prototypes',
    '-Wvla',
  ),
  language: 'c',
)

includes = include_directories('include', 'src')
subdir('src')
core = declare_dependency(
  link_with: static_library('core', core_sources, include_directories: includes, dependencies: libraries, pic: false),
  include_directories: includes,
  dependencies: libraries,
)
rocmerge = executable('rocmerge', cli_sources, 'src/cli/main.c', dependencies: core, install: true)
if get_option('mpi_package') == ''
  mpi = dependency('mpi', language: 'c', required: get_option('mpi'))
else
  mpi = dependency(get_option('mpi_package'), required: get_option('mpi'))
endif
if mpi.found()
  tasks = declare_dependency(
    link_whole: static_library('tasks', cli_sources, tasks_sources, dependencies: core, pic: false),
    dependencies: core,
  )
  executable('rocmerge-mpi', team_sources, dependencies: [tasks, mpi.as_system()], install: true)
  install_man('man/rocmerge-mpi.1')
endif
configure_file(
  input: 'scripts/rocmerge-nodes',
  output: 'rocmerge-nodes',
  copy: true,
  install_dir: get_option('bindir'),
  install_mode: 'rwxr-xr-x',
)
install_man('man/rocmerge.1', 'man/rocmerge-nodes.1')
if meson.can_run_host_binaries()
  subdir('packaging')
endif

subdir('tests')
