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
