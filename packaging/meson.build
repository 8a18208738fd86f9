# Each shell's folder under datadir, and the name that it looks for there.
shells = {
  'bash': ['bash-completion/completions', '@0@'],
  'fish': ['fish/vendor_completions.d', '@0@.fish'],
  'zsh': ['zsh/site-functions', '_@0@'],
}

generator = executable('completions', completions_sources, dependencies: core)
foreach shell, place : shells
  foreach command : ['rocmerge', 'rocmerge-nodes'] + (mpi.found() ? ['rocmerge-mpi'] : [])
    custom_target(
      shell + '-' + command,
      output: place[1].format(command),
      command: [generator, shell, command],
      capture: true,
      install: true,
      install_dir: get_option('datadir') / place[0],
      install_mode: 'rw-r--r--',
    )
  endforeach
endforeach
