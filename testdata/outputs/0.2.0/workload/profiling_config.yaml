rocmerge_files:
- pmc_perf.csv
- results_rocmerge.csv.gz
- profiling_config.yaml
