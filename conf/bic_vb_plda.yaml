# The paper's system: BIC clustering, VB from a cosine start, then PLDA clustering.
speakers: {usual_speech: 300} # A five-minute call, as in the paper, is clustered in one window.
speech: {method: energy, shortest_pause: 0.5}
changes: {method: bic, penalty: 1.2}
bic: {method: hac, clusters: 10}
embeddings: {method: ivector}
vb: {start: cosine, centring: 0, fa: 0.1, fb: 2.7, stay: 0, iterations: 20}
plda: {method: hac, threshold: 9, doubt: 24}
turns: {pause: 0}
train_network: {enabled: false}
