# Each name is a cmocka program, unit/test_NAME.c.
unit_tests = [
  'columns',
  'csv_scan',
  'gzip',
  'json_scan',
  'number',
  'paged',
  'ring',
  'series',
  'sorter',
  'tally',
]

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  foreach name : unit_tests
    test(name, executable('test_' + name, 'unit/test_' + name + '.c', dependencies: [core, cmocka]), suite: 'unit')
  endforeach
  test('twins', executable('test_twins', 'unit/twins.c', dependencies: core), suite: 'unit')
endif

if cmocka.found()
  subdir('faults')
endif
if cmocka.found() or get_option('fuzz')
  subdir('fuzz')
endif

# The same program for MPICH, where the one that is installed is for Open MPI.
mpich = dependency('mpich', required: false)
if mpi.found() and mpich.found()
  executable('rocmerge-mpich', team_sources, dependencies: [tasks, mpich.as_system()])
endif
