# Every setting and its default. A preset or your own file lists only what it changes: --config FILE.
# To change one for a run: --set vb.fa=0.2. Times are in seconds.

audio:
  channel: 0 # counted from 1; 0 mixes them all
  track: 0 # of a file with several audio tracks, counted from 1; 0 mixes all but other languages and commentary
  speaker_per_channel: false # true takes each channel as one speaker, as in a call recorded in two channels

speakers:
  min: 1 # A data directory's reco2num_spk overrides this and the maximum.
  max: 64
  usual_speech: 180 # Stage 6 clusters windows of at most this much speech, and stage 7 joins their clusters.

mfcc: # Stage 1. 25 ms frames every 10 ms. An i-vector model works only with those that it was trained on.
  sample_rate: 8000
  bands: 23
  cepstra: 20

speech: # Stage 2. Given speech regions override the method.
  method: network # network | energy | pretrained
  threshold: 0.45 # network: least probability of speech
  energy_threshold: 0.4 # energy: share of the way from the noise floor to the speech level
  depth: 35 # energy: dB below the speech level at which nothing is speech
  shortest_pause: 0.3 # Shorter pauses count as speech.
  shortest: 0.1 # Shorter sounds do not.
  overlap: true # Give overlapped speech both speakers. It needs the network.
  overlap_threshold: 0.8 # least probability of overlap

changes: # Stage 3
  method: uniform # uniform | bic
  length: 0.48 # uniform: of a segment
  penalty: 1.8 # bic: lambda; higher finds fewer changes
  margin: 0.5 # bic: speech needed on each side of a change

bic: # Stage 4. Merging stops at the first of three limits.
  method: "off" # hac | off
  penalty: 1000 # when dBIC with this lambda is positive
  clusters: 1 # when this many clusters remain
  mean_duration: 3600 # when clusters are this long on average

embeddings: # Stage 5
  method: xvector # xvector | ivector | off
  context: 0.24 # xvector: speech heard on each side of a segment

vb: # Stage 6
  start: ward # ward | cosine (to the BIC clusters) | random | off
  clusters: 16 # ward, and random with no BIC clusters: speakers to start from in each window
  centring: 1 # share of the recording's mean that is removed, as being its channel
  fa: 1 # weight of the evidence; below 1 for i-vectors, whose frames are not independent
  fb: 5 # cost of a speaker; lower leaves more for stage 7
  stay: 0.9 # the HMM's chance of keeping the speaker; 0 is no HMM
  iterations: 8 # at most

plda: # Stage 7. The two clusters that are likeliest to be one person are merged, while their log-odds are above 0.
  method: scorer # scorer (by stage 5's embeddings) | pretrained (by pretrained.embedding) | hac (the paper's PLDA) | off
  threshold: 1.5 # Higher finds more speakers. Each 1 above 2 (for hac, above 0) takes 1 from the log-odds.
  doubt: 5 # Lower keeps more people who say little. Each 1 above 5 (hac: 0) adds sqrt(1/t1 + 1/t2), for t seconds.
  scorer: model # The scorer's weights: those that come with the embedding model, or a line that `diarkit tune` wrote.

turns: # Stage 8
  pause: 0.6 # A speaker's pauses this short belong to the turn, unless the speech regions are given.
  bridge: 0 # Join a speaker's turns across gaps this short, in any case.
  shortest: 0 # Then drop shorter turns.

pretrained: # Each is an ONNX file, a folder with one, or a file on the Hugging Face hub. Only `pretrained` methods use them.
  segmentation: hf://onnx-community/pyannote-segmentation-3.0@733a93b6473d019a773298e08cefa686894b1854/onnx/model.onnx
  embedding: hf://csukuangfj/speaker-embedding-models@0743f301363dec56491a490f6d6cbc9d67f9a3bf/3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx
  sample: 8 # how much of each cluster is embedded

scoring: # Stage 9
  collar: 0.25 # left out on each side of a reference boundary
  skip_overlap: false

train_ivector:
  enabled: true
  gaussians: 512
  factors: 200 # total factors: the rank of T
  speaker_factors: 150 # of PLDA
  ubm_iterations: 8 # at full size; there are two at each smaller size
  iterations: 6 # for T

train_network: # It needs torch: the `train` extra.
  enabled: true
  steps: 16000 # of 160 s of speech
  detector_steps: 3000
