"""The stages of diarization. Each module has one stage, with a function for each of its methods."""
