"""The statuses that a shell gives to a process which a signal ended: 128 plus its number."""

INTERRUPTED = 130
BROKEN_PIPE = 141
TERMINATED = 143
