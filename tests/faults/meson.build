# The end-to-end tests preload the libraries into rocmerge, and run the program.
dl = cc.find_library('dl', required: false)
shared_module('fail_calls', 'fail_calls.c', dependencies: dl)
if get_option('b_sanitize') == 'none'
  shared_module('fail_allocation', 'fail_allocation.c')
endif
executable('merge_cuts', 'merge_cuts.c', dependencies: core)
