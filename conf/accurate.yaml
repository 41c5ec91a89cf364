# The default's stages with two pretrained models, which need the extra `accurate` and are downloaded on first use.
speech: {method: pretrained, threshold: 0.5, overlap_threshold: 0.6, shortest_pause: 0.3}
vb: {centring: 0.7, fb: 3.5} # purer clusters, since this merging can be trusted with more of them
plda: {method: pretrained, threshold: 2}
turns: {pause: 0.6}
