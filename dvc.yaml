# Written by `diffcrnn init`. Settings are in params.yaml.
# DVC cannot see installed code or data outside the project. So `prepare` always runs, for a moment: it checks
# params.yaml and writes a stamp for each stage, which changes only when that stage has to run again.
stages:
  prepare:
    cmd: diffcrnn stage prepare
    always_changed: true
    outs:
    - data/stamps:
        cache: false
  snapshot:
    cmd: diffcrnn stage snapshot
    deps:
    - data/stamps/snapshot.json
    params:
    - data
    outs:
    - data/source/train
    - data/source/test
    - data/source/sounds
    - data/source/generated
    - data/source/captioned
    - data/source/sets
  ingest:
    cmd: diffcrnn stage ingest
    deps:
    - data/stamps/ingest.json
    - data/source/train
    - data/source/test
    - data/source/sounds
    - data/source/generated
    - data/source/captioned
    params:
    - split.seed
    - split.validation_share
    - split.test_share
    - split.fold
    outs:
    - data/splits/train
    - data/splits/validation
    - data/splits/test
    - data/splits/sounds
    - data/splits/generated
    - data/splits/captioned
    - data/splits/heard
    - splits.json:
        cache: false
        persist: true
  eval_sets:
    cmd: diffcrnn stage eval_sets
    deps:
    - data/stamps/eval_sets.json
    - data/splits/validation
    - data/splits/test
    - data/splits/sounds
    params:
    - sample_rate
    - split.seed
    - split.scenes
    - split.scene_seconds
    - split.events
    - split.duration
    - split.snr_db
    - split.gap_seconds
    outs:
    - data/eval/validation
    - data/eval/test
  bank:
    cmd: diffcrnn stage bank
    deps:
    - data/stamps/bank.json
    - data/splits/train
    - data/splits/sounds
    params:
    - sample_rate
    outs:
    - data/bank
  train_generator:
    cmd: diffcrnn stage train_generator
    deps:
    - data/stamps/train_generator.json
    - data/bank
    - data/splits/validation
    - data/splits/captioned
    - data/splits/train
    params:
    - seed
    - generator
    - data.classes
    outs:
    - data/models/generator
  generate:
    cmd: diffcrnn stage generate
    deps:
    - data/stamps/generate.json
    - data/bank
    - data/models/generator
    - data/splits/validation
    - data/splits/generated
    - data/splits/captioned
    params:
    - seed
    - generate
    - generator.templates
    - generator.descriptions
    - generator.pretrained
    - data.classes
    outs:
    - data/generated
    - metrics/generator.json:
        cache: false
  mix:
    cmd: diffcrnn stage mix
    deps:
    - data/stamps/mix.json
    - data/bank
    - data/generated
    - metrics/generator.json
    params:
    - seed
    - mix
    outs:
    - data/corpus
  mix_validation:
    cmd: diffcrnn stage mix_validation
    deps:
    - data/stamps/mix_validation.json
    - data/corpus
    - data/splits/validation
    outs:
    - data/validation_corpus
  train:
    cmd: diffcrnn stage train
    deps:
    - data/stamps/train.json
    - data/corpus
    - data/validation_corpus
    - data/splits/train
    - data/eval/validation
    - data/splits/heard
    - data/models/generator
    params:
    - seed
    - sample_rate
    - detector
    - train
    - decode
    outs:
    - data/models/detector
    - metrics/loss.csv:
        cache: false
    - metrics/training.json:
        cache: false
  evaluate:
    cmd: diffcrnn stage evaluate
    deps:
    - data/stamps/evaluate.json
    - data/models/detector
    - data/eval/test
    outs:
    - data/evaluation
    - metrics/test.json:
        cache: false
    - metrics/classes.csv:
        cache: false
    - metrics/precision_recall.csv:
        cache: false
  report:
    cmd: diffcrnn stage report
    deps:
    - data/stamps/report.json
    - metrics/test.json
    - metrics/generator.json
    - metrics/training.json
    - metrics/loss.csv
    - metrics/precision_recall.csv
    - data/evaluation
    - data/eval/test
    - data/corpus
    - data/generated
    - data/bank
    - data/splits/train
    - data/splits/validation
    - data/splits/test
    outs:
    - report.html
metrics:
- metrics/test.json
- metrics/generator.json
plots:
- metrics/loss.csv:
    x: step
    y: loss
    title: Training loss
- metrics/classes.csv:
    template: bar_horizontal
    x: segment_f1
    y: class
    title: Segment F1 by class
- metrics/precision_recall.csv:
    template: scatter
    x: recall
    y: precision
    title: Segment precision and recall
