# Each script comes after those that it imports.
core_sources += custom_target(
  'page',
  input: files(
    'page.html',
    'page.css',
    'charts.css',
    'tables.css',
    'dom.js',
    'times.js',
    'rows.js',
    'sort.js',
    'lanes.js',
    'paint.js',
    'view.js',
    'pointer.js',
    'keyboard.js',
    'controls.js',
    'timeline.js',
    'main.js',
  ),
  output: 'page_files.c',
  command: [find_program('python3'), files('embed.py'), '@OUTPUT@', '@INPUT@'],
)
