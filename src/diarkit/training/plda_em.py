"""EM for Gaussian PLDA with a speaker subspace V and a full residual covariance."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.linalg

from diarkit.algorithms.plda import Plda, Whitening
from diarkit.arrays import Array


@dataclass
class SpeakerSums:
    """All that PLDA training needs of its vectors."""

    counts: Array  # [speakers]
    sums: Array  # [speakers, D]
    scatter: Array  # [D, D], about zero

    @classmethod
    def empty(cls, speakers: int, dimension: int) -> Self:
        return cls(np.zeros(speakers), np.zeros((speakers, dimension)), np.zeros((dimension, dimension)))

    def add(self, vectors: Array, speakers: Array) -> None:
        np.add.at(self.counts, speakers, 1)
        np.add.at(self.sums, speakers, vectors)
        self.scatter += vectors.T.astype(np.float64) @ vectors

    def mean_and_covariance(self) -> tuple[Array, Array]:
        mean = self.sums.sum(axis=0) / self.counts.sum()
        return mean, self.scatter / self.counts.sum() - np.outer(mean, mean)


def fit_whitening(data: SpeakerSums) -> Whitening:
    mean, covariance = data.mean_and_covariance()
    variances, axes = np.linalg.eigh(covariance)
    return Whitening(mean, axes / np.sqrt(variances + 1e-6 * variances.max()))


def improve_plda(data: SpeakerSums, factors: int) -> Iterator[tuple[Plda, float]]:
    """Yield ever better models, each with its log-likelihood per vector."""
    mean, covariance = data.mean_and_covariance()
    counts, total = data.counts[:, None], data.counts.sum()
    sums = data.sums - counts * mean
    variances, axes = np.linalg.eigh(sums.T @ (sums / np.maximum(counts, 1)) / total)
    loadings, residual = (axes * np.sqrt(variances.clip(1e-9)))[:, ::-1][:, :factors], covariance
    while True:
        # Rotating the factors makes every speaker's posterior precision diagonal.
        psi, rotation = np.linalg.eigh(loadings.T @ np.linalg.solve(residual, loadings))
        loadings = loadings @ rotation
        rho = sums @ np.linalg.solve(residual, loadings)
        uncertainty = 1 / (1 + counts * psi)
        means = uncertainty * rho
        noise = np.linalg.slogdet(2 * np.pi * residual)[1] + np.trace(np.linalg.solve(residual, covariance))
        likelihood = 0.5 * ((means * rho + np.log(uncertainty)).sum() / total - noise)
        yield _diagonalised(mean, loadings, residual), float(likelihood)

        correlation = sums.T @ means
        moments = np.diag((counts * uncertainty).sum(axis=0)) + means.T @ (counts * means)
        loadings = np.linalg.solve(moments, correlation.T).T
        residual = covariance - loadings @ correlation.T / total
        prior = (np.diag(uncertainty.sum(axis=0)) + means.T @ means) / len(means)
        loadings = loadings @ np.linalg.cholesky(prior)


def _diagonalised(mean: Array, loadings: Array, residual: Array) -> Plda:
    psi, axes = scipy.linalg.eigh(loadings @ loadings.T, residual)
    kept = slice(loadings.shape[1])
    return Plda(mean, axes.T[::-1][kept], psi[::-1][kept].clip(0))
