seed: 0                                # Seed of the generator, the corpus and the detector.
sample_rate: 16000                     # Rate of the corpus and of both models, in Hz.
workers: null                          # Processes for generating and mixing. Null: all cores.
ray_address: null                      # A Ray cluster to generate and mix on, such as auto.

data:
  train: ["demo"]                      # Training sets: paths or public names, or {path, rename, reviewed_classes, licence, columns, ...}.
  test: null                           # The test set. Null: it is split from the training sets.
  backgrounds: null                    # Background audio. Null: unlabelled stretches, or noise.
  impulse_responses: null              # Rooms for mix.reverb. Null: synthetic ones.
  generated: null                      # Labelled clips generated elsewhere. No generator is then trained.
  unlabelled: null                     # Recordings without labels, learnt from through a mean teacher.
  captioned: null                      # Audio that only the generator learns from: captions, tags or class folders, of any classes.
  rename: {}                           # Renames or merges classes, in every set.
  classes: null                        # The classes to detect, after renaming. Null: all.
  skip_missing: false                  # Leave out labels whose audio is missing, as in sets from YouTube.
  columns: {}                          # The header for a role, as in {label: Species, onset: t0}. Null for a role: no column has it.
  time_unit: null                      # Of times whose header names no unit: s, ms, us, min or samples. Null: seconds.
  name_pattern: null                   # A regular expression that finds (?P<label>...), group, fold or split in a file's name.
  class_folders: null                  # Whether folders are the classes: true, false or innermost. Null: where no table has labels.
  unknown_labels: []                   # Labels that mean 'not sure'. Their spans are not reviewed.
  unlisted: null                       # no_events: audio without a row has none. Null: left out.
  confirmed: null                      # True: a person has checked and completed a model's detections.
  merge_labels: null                   # True: several sources of labels for one recording add up.
  ignore: []                           # Files and folders of a set that are not read, such as old/ or *.xml.

split:
  seed: 0                              # Seed of the split and of the scenes that are scored.
  validation_share: 0.12               # Share of each class's sources for validation.
  test_share: 0.2                      # Share for testing, where there is no test set or fold.
  fold: null                           # The set's own fold to test on. Null: the last, if one is needed.
  scenes: 100                          # Scenes mixed for a split that has only clips.
  scene_seconds: 10.0                  # Their length.
  events: null                         # Events in each. Null: 1 to 9 in ten seconds.
  duration: [0.5, 4]                   # Seconds cut from a clip for one event.
  snr_db: [6, 30]                      # Level of an event over the background, in LUFS.
  gap_seconds: 1.0                     # The longest pause that still belongs to one event.

generator:
  pretrained: null                     # A saved generator, TANGO, AudioLDM 2 or Stable Audio Open to use as it is: a hub name or folder.
  start_from: null                     # A saved generator or a TANGO checkpoint to fine-tune. Its sizes replace those here.
  preset: "compact"                    # compact, or paper for the 866 M U-Net. It fills each setting below that is null.
  text_encoder: null                   # A T5 model: a Hugging Face name, or a folder.
  clip_seconds: 2.0                    # Length of a generated clip.
  latent_channels: null                # Channels of the latent.
  vae_width: 96                        # Channels inside the VAE.
  width: 96                            # Channels inside the denoiser.
  layers: 3                            # Blocks of the denoiser; in the U-Net, at each level.
  learning_rate: null                  # Peak learning rate.
  vae_steps: null                      # Training steps of the VAE. Null: few without data.captioned, and 0 with start_from.
  adversarial_weight: 0.02             # Weight of the VAE's adversarial loss. 0 is off.
  steps: null                          # Training steps of the denoiser. Null: they follow data.captioned, and are few without it.
  batch_size: 16                       # Clips in a step.
  micro_batch: null                    # Clips held in memory at once; gradients add up to batch_size. Null: the preset's.
  gradient_checkpointing: true         # The U-Net recomputes activations, to save memory.
  pair_share: 0.1                      # Share of training clips that are pressure-mixed pairs.
  caption_dropout: 0.1                 # Share of clips shown without their caption.
  snr_gamma: 5.0                       # Cap on the signal-to-noise weight of eq. 3.4.
  templates: ["The sound of {}", "A recording of {}", "{} can be heard"] # Captions and prompts, with {} for a class's name.
  descriptions: {}                     # By class: further captions and prompts. A class in data.classes needs no other audio.

generate:
  clips_per_class: 16                  # Clips generated for each class. Null: 120 if the generator has heard other audio, else 30.
  steps: null                          # Denoising steps. Null: what suits the model.
  guidance: null                       # Guidance scale, the v of eq. 3.7. 1 is unguided. Null: what suits the model.
  vocoder_iterations: 16               # Iterations of Griffin-Lim.
  variation_share: null                # Share of clips that vary a real event. Null: 0 if the generator has heard other audio, else 0.5.
  noise_scale: 0.6                     # How far into the noise schedule a variation is taken.
  noising: "gaussian"                  # A variation's noise: gaussian, or a shuffle of its own latent frames.
  denoise: true                        # False is a control: real events take the same path, less the denoiser.
  filter: true                         # False keeps every clip that has any sound, whatever its verdict.
  min_accepted: 0.25                   # The stage fails if a smaller share passes the filter.

mix:
  count: 200                           # Items in the corpus. At 0 there is none.
  scene_seconds: 10.0                  # Length of every item.
  generated_share: null                # Share of generated events. Null: the fewer a class's recordings, the more. 0: no generator.
  pair_share: 0.1                      # Share of items that are pairs of events, not scenes.
  pair_mixing: "pressure"              # Weights of a pair: pressure (eq. 3.5), or random as a control.
  level: "pressure"                    # How levels are measured: pressure or lufs.
  events: null                         # Events in a scene. Null: fitted, or 1 to 9 in ten seconds.
  onset: null                          # Onset in seconds. Null: anywhere that the event fits.
  duration: null                       # Seconds cut from a source, before stretching. Null: fitted, or 0.5 to 4.
  snr_db: null                         # Level of an event over the background. Null: fitted, or 6 to 30.
  bouts: null                          # Whether events cut from recordings come in their original runs, which events then counts. Null: unless you set their number, times or overlap.
  recorded_levels: null                # Whether those events stand as far over the background, in their own bands, as they did when recorded. Null: unless you set snr_db or level.
  background_db: -50                   # Level of the background; LUFS for lufs.
  pitch_semitones: null                # Pitch shift. [0, 0] is off. Null: fitted, or [-3, 3].
  stretch: [0.8, 1.2]                  # Factor on the length. [1, 1] is off.
  eq_db: 0.0                           # Largest boost or cut of an event's random equaliser.
  fade_seconds: 0.002                  # Fade at each end of an event, at most half its length.
  reverb:
    share: 0.0                         # Share of scenes whose events sound in a room.
    rt60: [0.2, 0.8]                   # Decay time in seconds, where there are no data.impulse_responses.
    wet_db: [-12, 0]                   # Energy of a synthetic tail over the direct sound.
  recorder_share: 0.0                  # Share of scenes through a poor recorder: its filters, gain and dropouts.
  gap_seconds: null                    # The longest pause that still belongs to one event. Null: fitted, or 1.
  max_polyphony: null                  # Most events at one time. Null: no limit.
  same_class_overlap: true             # Whether events of one class may overlap.
  balance: "classes"                   # What is equally likely: all classes, or all sources.
  classes: {}                          # By class: weight, generated_share, onset, duration, snr_db, pitch_semitones, stretch.
  stems: "trimmed"                     # Each sound as a file too: none, trimmed to its span, or full length.
  jams: false                          # Also write each item's labels as JAMS.
  audio_format: "wav"                  # wav or flac, both 16-bit.
  storage: "files"                     # files, or WebDataset shards.

detector:
  preset: "default"                    # default, accurate, paper (Table 4.1) or dcase. It fills each setting below that is null.
  backbone: null                       # One of compact, paper, dcase, alexnet, vgg4, net4.
  width_factor: 0.7                    # Factor on the backbone's channels.
  pooling: null                        # Over frequency, after the backbone: flatten, max, average or tfga.
  tf_attention: null                   # Time and frequency attention on the input.
  fm_attention: null                   # gate, softmax or none.
  rnn: "gru"                           # gru or lstm, in both directions.
  rnn_sizes: null                      # Units of each recurrent layer.
  rnn_stride: null                     # Output frames in a step of the recurrent layers. Null in default: 160 ms.
  merge: null                          # The two directions: concat, multiply, or weighted by trainable scalars.
  activation: "relu"                   # relu, relu6, leaky_relu, elu or swish.
  dropout: null                        # Dropout.
  mel_bands: null                      # Bands of the log-mel input.
  low_hz: null                         # Their lowest frequency. Null: fitted to real recordings, or 30.
  high_hz: null                        # Their highest. Null: fitted, or half of the sample rate.
  frame_seconds: null                  # Time resolution. Null in default: it follows the training events' lengths.
  window_frames: null                  # Input frames in a window. Null in default: fitted.
  encoder: null                        # A pretrained model for a second opinion: a transformers audio or image model, or an ONNX file.
  encoder_rate: null                   # The sample rate of an ONNX file that does not state it.

train:
  steps: 400                           # Training steps, fine-tuning included.
  batch_size: 16                       # Windows in a step, in each process.
  optimiser: "soap"                    # soap or muon, each with Adam for small weights, or adam.
  learning_rate: 0.005                 # Peak learning rate.
  ramp_up: 0.04                        # Share of the steps over which the rate rises.
  ramp_down: 0.5                       # Share of the steps over which it falls.
  weight_decay: 0.1                    # Decoupled weight decay.
  remix_share: 0.9                     # Share of corpus windows summed afresh from stems.
  augment: true                        # Random changes to the features: all that follow degradation too.
  degradation: 1.0                     # Factor on how often windows get other rooms, recorders and backgrounds.
  finetune: true                       # Whether real recordings, where there are any, are learnt from.
  finetune_share: 1.0                  # Share of the steps, the last ones, that they join.
  corpus_share: 0.25                   # Share of the windows that still come from the corpus then.
  learn_validation: true               # Whether the validation data joins the last steps, once thresholds have been fitted.
  head: "linear_softmax"               # Pools frames to learn from tags: max, average, single, multi or feature attention, or linear_softmax.
  consistency: 2.0                     # Weight of the mean teacher, where there is data.unlabelled.
  trial_share: 0.06                    # Share of the steps that are tried with and without generated audio and the corpus.
  start_from: null                     # A saved detector to start from. Its classes may differ.

decode:
  method: "auto"                       # median filter, change-point boxes (cSEBBs), or the better on validation data.
  precision: null                      # Aim thresholds at this segment precision, not F1.
  false_alarms_an_hour: null           # Aim them at this rate for each class instead.

gate:
  calibration: null                    # This project's spread between seeds, which diffcrnn gate --calibrate measures and writes.
  tolerance: {}                        # The drop allowed for a metric, such as {segment.f1: 0.02}. Others follow the noise.
  class_tolerance: null                # The same for one class's segment F1.
