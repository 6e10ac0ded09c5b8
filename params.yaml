simulated:
  nsl-kdd: {rows: 6000}
datasets:
  nsl-kdd: {source: data/simulated/nsl-kdd}
merges: {}
splits: {}
resamples: {}
experiments: {}
repeats: {}
