# Each stage runs once per entry of a section of params.yaml, which is the file to edit.
vars:
  # The project's own environment is the fallback, so that `.venv/bin/dvc repro` needs no activation.
  - run: env PATH="$PATH:$DVC_ROOT/.venv/bin" nids stage
  - src: pipeline/nidsline
  - {simulated: {}, datasets: {}, merges: {}, splits: {}, resamples: {}, experiments: {}, tunings: {}, repeats: {}}
  - nidsline_revision: 3 # of this file. Any `nids` command brings an earlier one up to date

stages:
  # Hashes the code that each stage runs. The package is listed as an output, and never written, so that DVC
  # notices an edit or an upgrade, and so that a clone gets its link to the package before any stage needs it.
  # pipeline/plugins has a folder for each experiment, resample and tuning, with links to the files of yours that it runs.
  fingerprint:
    cmd: ${run} fingerprint
    params: [params.yaml: null]
    outs:
      - pipeline/fingerprints
      - pipeline/plugins/names.txt: {cache: false} # not the links, which dangle once a file is renamed
      - ${src}: {cache: false, persist: true}

  simulate:
    foreach: ${simulated}
    do:
      cmd: ${run} simulate ${key}
      params: ["simulated.${key}"]
      deps:
        - pipeline/fingerprints/simulate
      outs: ["data/simulated/${key}"]

  clean:
    foreach: ${datasets}
    do:
      cmd: ${run} clean ${key}
      params: ["datasets.${key}"]
      deps:
        - ${item.source}
        - pipeline/fingerprints/clean
      outs: ["data/clean/${key}"]

  validate:
    foreach: ${datasets}
    do: &validate
      cmd: ${run} validate ${key}
      deps:
        - data/clean/${key}
        - expectations
        - pipeline/fingerprints/validate
      outs: ["data/validated/${key}"]

  merge:
    foreach: ${merges}
    do:
      cmd: ${run} merge ${key}
      params: ["merges.${key}"]
      deps:
        - data/clean/${item.first}
        - data/clean/${item.second}
        - data/validated/${item.first}
        - data/validated/${item.second}
        - pipeline/fingerprints/merge
      outs: ["data/clean/${key}"]

  validate-merge:
    foreach: ${merges}
    do: *validate

  split:
    foreach: ${splits}
    do:
      cmd: ${run} split ${key}
      params: ["splits.${key}"]
      deps:
        - data/clean/${item.dataset}
        - data/validated/${item.dataset}
        - pipeline/fingerprints/split
      outs: ["data/splits/${key}"]

  encode:
    foreach: ${splits}
    do:
      cmd: ${run} encode ${key}
      params: ["splits.${key}"]
      deps: # not the test rows
        - data/splits/${key}/train
        - data/splits/${key}/validation
        - data/splits/${key}/lineage.json
        - pipeline/fingerprints/encode
      outs: ["data/encoded/${key}"]

  resample:
    foreach: ${resamples}
    do:
      cmd: ${run} resample ${key}
      params: ["resamples.${key}"]
      deps:
        - data/encoded/${item.split}
        - pipeline/plugins/resamples/${key}
        - pipeline/fingerprints/resample
      outs: ["data/encoded/${key}"]

  tune:
    foreach: ${tunings}
    do:
      cmd: ${run} tune ${key}
      params: ["tunings.${key}", "experiments.${key}"]
      deps: # not the test rows
        - data/encoded/${item.split}
        - data/encoded/${item.train_on}
        - pipeline/plugins/experiments/${key}
        - pipeline/plugins/tunings/${key}
        - pipeline/fingerprints/tune
      outs:
        - reports/tuning/${key}.json: {cache: false}

  train:
    foreach: ${experiments}
    do:
      cmd: ${run} train ${key}
      params: ["experiments.${key}"]
      deps:
        - data/encoded/${item.split}
        - data/encoded/${item.train_on}
        - ${item.code}
        - pipeline/plugins/experiments/${key}
        - pipeline/fingerprints/train
      outs: ["models/${key}"]

  evaluate:
    foreach: ${experiments}
    do:
      cmd: ${run} evaluate ${key}
      deps:
        - data/splits/${item.split}
        - models/${key}
        - ${item.code}
        - pipeline/fingerprints/evaluate
      outs:
        - reports/predictions/${key}.parquet
        - reports/details/${key}/details.json
      metrics:
        - reports/metrics/${key}.json: {cache: false}
      plots:
        - reports/details/${key}/confusion.csv: {template: pipeline/nidsline/project/confusion.vl.json}
        - reports/details/${key}/roc.csv: {x: false_positive_rate, y: detection_rate}
        - reports/details/${key}/loss.csv: {x: epoch, y: validation_loss}

  repeat:
    foreach: ${repeats}
    do:
      cmd: ${run} repeat ${key}
      params: ["repeats.${key}", "experiments.${item.experiment}"]
      deps:
        - data/splits/${item.split}
        - data/encoded/${item.train_on}
        - ${item.code}
        - pipeline/plugins/experiments/${item.experiment}
        - pipeline/fingerprints/repeat
      metrics:
        - reports/repeats/${key}.json: {cache: false}

  report:
    cmd: ${run} report
    params: [params.yaml: null]
    deps:
      - data/validated
      - reports/details
      - reports/metrics
      - reports/repeats
      - reports/tuning
      - pipeline/fingerprints/report
    outs:
      - reports/index.html: {cache: false}
      - reports/pages: {cache: false}
