simulated:
  # Each dataset starts as a small simulation, so that everything runs offline.
  # `nids data fetch nsl-kdd` swaps in the real one, and `dvc repro` then retrains what used it.
  # `network` is a day of an office, for `nids incidents data/simulated/network`.
  nsl-kdd: {rows: 2400}
  cicids2017: {rows: 2000}
  cicids2018: {rows: 2000}
  awid3: {rows: 2000}
  network: {rows: 20000}

datasets:
  nsl-kdd: {source: data/simulated/nsl-kdd}
  cicids2017: {source: data/simulated/cicids2017}
  cicids2018: {source: data/simulated/cicids2018}
  awid3: {source: data/simulated/awid3}

merges:
  cicids-17-18: {first: cicids2017, second: cicids2018}

splits:
  # Which rows and classes, and how they are split. `strict` keeps equal rows on one side.
  nsl-kdd-strict: {dataset: nsl-kdd, protocol: strict, labels: family}
  cicids-17-18-strict: {dataset: cicids-17-18, protocol: strict, labels: attack}
  port-scans:
    dataset: cicids2017
    protocol: strict
    classes: [Benign, PortScan]
    caps: {Benign: 20000, PortScan: 16749}
  awid3-temporal:
    dataset: awid3
    protocol: temporal
    classes: [Benign, Website_spoofing, Evil_Twin, Botnet, Malware]

resamples:
  # Only training rows are ever resampled.
  nsl-kdd-smote-enn: {split: nsl-kdd-strict, sampler: smote-enn}
  cicids-17-18-spe-acgan: {split: cicids-17-18-strict, sampler: spe-acgan}

experiments:
  # Boosted trees, and each paper's headline. Settings that are left out are the fast recipe's.
  # `train_on` is the split or a resample of it, and `code` is where the model is defined.
  boosted:
    model: boosted
    split: nsl-kdd-strict
    train_on: nsl-kdd-strict
    code: pipeline/nidsline/detectors
  cbf-ids:
    model: cbf-ids
    epochs: 6
    loss: focal
    split: nsl-kdd-strict
    train_on: nsl-kdd-strict
    code: pipeline/nidsline/detectors
  adfcnn-bilstm:
    model: adfcnn-bilstm
    epochs: 8
    loss: eqlv2
    split: nsl-kdd-strict
    train_on: nsl-kdd-smote-enn
    code: pipeline/nidsline/detectors
  hrc:
    model: hrc
    epochs: 4
    split: awid3-temporal
    train_on: awid3-temporal
    code: pipeline/nidsline/detectors
  two-stage:
    model: two-stage
    epochs: 15
    split: port-scans
    train_on: port-scans
    code: pipeline/nidsline/detectors
  spe-acgan:
    model: cnn-wdlstm
    epochs: 6
    split: cicids-17-18-strict
    train_on: cicids-17-18-spe-acgan
    code: pipeline/nidsline/detectors

tunings: {}

repeats: {}
