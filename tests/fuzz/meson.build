# Each name is a libFuzzer program, fuzz_NAME.c. Other builds only compile them, so that they keep up with the core.
fuzz_targets = ['archive', 'csv', 'database', 'json', 'lists', 'pages', 'perfetto', 'stream']

harness = static_library('harness', 'drive.c', 'folder.c', dependencies: core)
foreach name : fuzz_targets
  program = 'fuzz_' + name
  if get_option('fuzz')
    executable(program, program + '.c', dependencies: core, link_with: harness, link_args: '-fsanitize=fuzzer')
  else
    static_library(program, program + '.c', dependencies: core)
  endif
endforeach
