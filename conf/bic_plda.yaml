# The paper's baseline: BIC clustering until clusters are long enough for i-vectors, then PLDA clustering.
speech: {method: energy, shortest_pause: 0.5}
changes: {method: bic, penalty: 1.2}
bic: {method: hac, mean_duration: 18}
embeddings: {method: ivector}
vb: {start: "off"}
plda: {method: hac, threshold: 4, doubt: 6}
turns: {pause: 0}
train_network: {enabled: false}
