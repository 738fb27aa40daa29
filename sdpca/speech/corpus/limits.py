"""The largest corpus that is read. Sizes come from headers, before any samples are read."""

MAX_FILES = 1_000_000
MAX_CORPUS_HOURS = 50
MAX_UTTERANCE_HOURS = 3
MAX_LABEL_BYTES = 2**28
MIN_SAMPLE_RATE = 4_000
MAX_SAMPLE_RATE = 192_000
