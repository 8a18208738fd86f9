cli_sources = files(
  'console.c',
  'option_table.c',
  'options.c',
  'program.c',
)
completions_sources = files('completions.c', 'option_table.c')
