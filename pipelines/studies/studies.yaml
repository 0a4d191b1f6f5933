# The studies of `diffcrnn ablate`. Each arm is compared with the first. A project adds its own in studies.yaml.
diffusion:
  about: Did generated audio help? (DiffCRNN, Table 5.1)
  arms:
    real audio alone: {mix.generated_share: 0}
    generated audio: {}
fm_attention:
  about: FM-attention (Table 5.2)
  arms:
    none: {detector.fm_attention: none}
    gate: {detector.fm_attention: gate}
    softmax: {detector.fm_attention: softmax}
backbone:
  about: Backbone and pooling (Table 5.3)
  arms:
    compact: {detector.backbone: compact, detector.pooling: flatten}
    AlexNet max: {detector.backbone: alexnet, detector.pooling: max}
    AlexNet average: {detector.backbone: alexnet, detector.pooling: average}
    AlexNet TFGA: {detector.backbone: alexnet, detector.pooling: tfga}
    VGG-4 max: {detector.backbone: vgg4, detector.pooling: max}
    VGG-4 average: {detector.backbone: vgg4, detector.pooling: average}
    VGG-4 TFGA: {detector.backbone: vgg4, detector.pooling: tfga}
    Net-4 max: {detector.backbone: net4, detector.pooling: max}
    Net-4 average: {detector.backbone: net4, detector.pooling: average}
    Net-4 TFGA: {detector.backbone: net4, detector.pooling: tfga}
rnn:
  about: GRU or LSTM (Table 5.4)
  arms:
    GRU: {detector.rnn: gru}
    LSTM: {detector.rnn: lstm}
finetuning:
  about: Fine-tuning on real recordings (Table 5.5)
  arms:
    corpus alone: {train.finetune: false}
    fine-tuning: {train.finetune: true}
mixing:
  about: Mixed pairs (Table 5.6)
  arms:
    no pairs: {mix.pair_share: 0, generator.pair_share: 0}
    random pairs: {mix.pair_mixing: random}
    pressure pairs: {mix.pair_mixing: pressure}
denoiser:
  about: Does the gain come from diffusion, or from the VAE and the vocoder?
  arms:
    the denoiser bypassed: {generate.denoise: false}
    generated audio: {}
iterations:
  about: Denoising steps of a variation (Table 6.1)
  settings: {generate.variation_share: 1}
  arms:
    gaussian 10: {generate.noising: gaussian, generate.steps: 10}
    gaussian 20: {generate.noising: gaussian, generate.steps: 20}
    gaussian 30: {generate.noising: gaussian, generate.steps: 30}
    gaussian 40: {generate.noising: gaussian, generate.steps: 40}
    gaussian 50: {generate.noising: gaussian, generate.steps: 50}
    shuffle 10: {generate.noising: shuffle, generate.steps: 10}
    shuffle 20: {generate.noising: shuffle, generate.steps: 20}
    shuffle 30: {generate.noising: shuffle, generate.steps: 30}
    shuffle 40: {generate.noising: shuffle, generate.steps: 40}
    shuffle 50: {generate.noising: shuffle, generate.steps: 50}
noise_scale:
  about: Noise scale of a variation (Table 6.2)
  settings: {generate.variation_share: 1, generate.steps: 40}
  arms:
    gaussian 0.1: {generate.noising: gaussian, generate.noise_scale: 0.1}
    gaussian 0.2: {generate.noising: gaussian, generate.noise_scale: 0.2}
    gaussian 0.3: {generate.noising: gaussian, generate.noise_scale: 0.3}
    gaussian 0.4: {generate.noising: gaussian, generate.noise_scale: 0.4}
    gaussian 0.5: {generate.noising: gaussian, generate.noise_scale: 0.5}
    shuffle 0.1: {generate.noising: shuffle, generate.noise_scale: 0.1}
    shuffle 0.2: {generate.noising: shuffle, generate.noise_scale: 0.2}
    shuffle 0.3: {generate.noising: shuffle, generate.noise_scale: 0.3}
    shuffle 0.4: {generate.noising: shuffle, generate.noise_scale: 0.4}
    shuffle 0.5: {generate.noising: shuffle, generate.noise_scale: 0.5}
activations:
  about: Five heads by five activations of the tagger, on --data (the activation paper's Tables 1 to 3)
  task: tag
  settings: {preset: paper}
  arms:
    feature relu: {head: feature, activation: relu}
    feature relu6: {head: feature, activation: relu6}
    feature leaky_relu: {head: feature, activation: leaky_relu}
    feature elu: {head: feature, activation: elu}
    feature swish: {head: feature, activation: swish}
    multi relu: {head: multi, activation: relu}
    multi relu6: {head: multi, activation: relu6}
    multi leaky_relu: {head: multi, activation: leaky_relu}
    multi elu: {head: multi, activation: elu}
    multi swish: {head: multi, activation: swish}
    single relu: {head: single, activation: relu}
    single relu6: {head: single, activation: relu6}
    single leaky_relu: {head: single, activation: leaky_relu}
    single elu: {head: single, activation: elu}
    single swish: {head: single, activation: swish}
    average relu: {head: average, activation: relu}
    average relu6: {head: average, activation: relu6}
    average leaky_relu: {head: average, activation: leaky_relu}
    average elu: {head: average, activation: elu}
    average swish: {head: average, activation: swish}
    max relu: {head: max, activation: relu}
    max relu6: {head: max, activation: relu6}
    max leaky_relu: {head: max, activation: leaky_relu}
    max elu: {head: max, activation: elu}
    max swish: {head: max, activation: swish}
