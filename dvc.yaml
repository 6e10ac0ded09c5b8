# Each stage runs once per entry of a section of params.yaml, which is the file to edit.
vars:
  # The project's own environment is the fallback, so that `.venv/bin/dvc repro` needs no activation.
  - run: env PATH="$PATH:.venv/bin" nids stage
  - src: pipeline/nidsline

stages:
  simulate:
    foreach: ${simulated}
    do:
      cmd: ${run} simulate ${key}
      params: ["simulated.${key}"]
      deps:
        - ${src}/stages/simulate.py
        - ${src}/formats
        - ${src}/data/catalog.py
        - ${src}/data/catalog.toml
        - ${src}/reading/labels.py
        - ${src}/data/simulate.py
      outs: ["data/simulated/${key}"]

  clean:
    foreach: ${datasets}
    do:
      cmd: ${run} clean ${key}
      params: ["datasets.${key}"]
      deps:
        - ${item.source}
        - ${src}/stages/clean.py
        - ${src}/formats
        - ${src}/reading
        - ${src}/data/catalog.py
        - ${src}/data/catalog.toml
        - ${src}/data/clean.py
        - ${src}/data/parts.py
      outs: ["data/clean/${key}"]

  validate:
    foreach: ${datasets}
    do: &validate
      cmd: ${run} validate ${key}
      deps:
        - data/clean/${key}
        - ${src}/stages/validate.py
        - ${src}/formats
        - ${src}/data/leaks.py
        - ${src}/data/parts.py
        - ${src}/data/profile.py
        - ${src}/data/validate.py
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
        - ${src}/stages/merge.py
        - ${src}/formats
        - ${src}/data/merge.py
        - ${src}/data/parts.py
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
        - ${src}/stages/split.py
        - ${src}/formats
        - ${src}/data/parts.py
        - ${src}/splitting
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
        - ${src}/stages/encode.py
        - ${src}/formats
        - ${src}/data/arrays.py
        - ${src}/data/encode.py
        - ${src}/data/examples.py
        - ${src}/data/parts.py
      outs: ["data/encoded/${key}"]

  resample:
    foreach: ${resamples}
    do:
      cmd: ${run} resample ${key}
      params: ["resamples.${key}"]
      deps:
        - data/encoded/${item.split}
        - ${src}/stages/resample.py
        - ${src}/formats
        - ${src}/data/arrays.py
        - ${src}/data/encode.py
        - ${src}/data/examples.py
        - ${src}/resampling
        - ${src}/networks/acgan.py
        - ${src}/training
      outs: ["data/encoded/${key}"]

  train:
    foreach: ${experiments}
    do:
      cmd: ${run} train ${key}
      params: ["experiments.${key}"]
      deps:
        - data/encoded/${item.split}
        - data/encoded/${item.train_on}
        - ${item.code}
        - ${src}/stages/train.py
        - ${src}/formats
        - ${src}/data/arrays.py
        - ${src}/data/encode.py
        - ${src}/data/examples.py
        - ${src}/detectors
        - ${src}/evaluation/drift.py
        - ${src}/model
        - ${src}/networks
        - ${src}/training
      outs: ["models/${key}"]

  evaluate:
    foreach: ${experiments}
    do:
      cmd: ${run} evaluate ${key}
      deps:
        - data/splits/${item.split}
        - models/${key}
        - ${item.code}
        - ${src}/stages/evaluate.py
        - ${src}/spreadsheets.py
        - ${src}/formats
        - ${src}/data/arrays.py
        - ${src}/data/encode.py
        - ${src}/data/examples.py
        - ${src}/data/leaks.py
        - ${src}/data/parts.py
        - ${src}/splitting/features.py
        - ${src}/detectors
        - ${src}/evaluation
        - ${src}/model
        - ${src}/networks
        - ${src}/training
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
        - ${src}/stages/repeat.py
        - ${src}/formats
        - ${src}/data/parts.py
        - ${src}/data/arrays.py
        - ${src}/data/encode.py
        - ${src}/data/examples.py
        - ${src}/detectors
        - ${src}/evaluation
        - ${src}/model
        - ${src}/networks
        - ${src}/resampling
        - ${src}/splitting
        - ${src}/training
      metrics:
        - reports/repeats/${key}.json: {cache: false}

  report:
    cmd: ${run} report
    params: [simulated, datasets, merges, splits, resamples, experiments, repeats]
    deps:
      - data/validated
      - reports/details
      - reports/metrics
      - reports/repeats
      - ${src}/stages/report.py
      - ${src}/papers
      - ${src}/project/papers.py
      - ${src}/report
      - ${src}/spreadsheets.py
    outs:
      - reports/index.html: {cache: false}
      - reports/pages: {cache: false}
