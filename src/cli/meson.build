cli_sources = files(
  'console.c',
  'main.c',
  'option_table.c',
  'options.c',
)
completions_sources = files('completions.c', 'option_table.c')
