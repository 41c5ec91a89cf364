"""Finding audio, and decoding it into blocks of samples."""
