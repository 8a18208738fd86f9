tasks_sources = files(
  'containers.c',
  'facts.c',
  'far_files.c',
  'files.c',
  'inputs.c',
  'main.c',
  'orders.c',
  'reading.c',
  'sites.c',
  'sources.c',
)
team_sources = files('../mpi/team.c')
