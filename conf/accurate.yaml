# The default's stages with two pretrained models, which need the extra `accurate` and are downloaded on first use.
speech: {method: pretrained, threshold: 0.5, overlap_threshold: 0.6, shortest_pause: 0.3}
plda: {method: pretrained}
turns: {pause: 0.6}
