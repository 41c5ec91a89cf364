"""The Kaldi files in which the stages' programs keep each product."""

from diarkit.stages.method import Method

SPANS = ("speech", "overlap", "segments")
FILES = {
    "audio": ("wav.scp",),
    "oracle_speech": ("oracle_segments",),
    "num_speakers": ("reco2num_spk",),
    "frames": ("reco2num_frames",),
    "speech": ("segments",),
    "overlap": ("overlap",),
    "segments": ("segments",),
    "labels": ("labels",),
    "embeddings": ("xvectors.scp", "counts.scp", "rho.scp", "reco2embedder"),
}
PREFIXES = "reco2prefix"  # how segment ids start, for the few recordings whose usual ones Kaldi would call unsorted


def files_of(product: str) -> tuple[str, ...]:
    """Any other product is an archive of one matrix a recording."""
    return FILES.get(product, (f"{product}.scp",))


def files_read_by(method: Method) -> list[str]:
    products = [*["frames"] * ("frames" not in method.writes), *method.reads, *method.may_read]
    names = [name for product in products for name in files_of(product)]
    return list(dict.fromkeys(names + [PREFIXES] * any(product in SPANS for product in method.writes)))


def option_for(file: str) -> str:
    return "--" + file.removesuffix(".scp").replace("_", "-")


def program_name(stage: str) -> str:
    """`vb` for `06_vb`."""
    return stage.partition("_")[2]
