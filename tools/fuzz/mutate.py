"""Damage to an input."""

import re

TOKEN = re.compile(rb'"[^"\n]{0,40}"|-?\d+(?:\.\d+)?(?:e[-+]?\d+)?|\w+')
WORDS = [
    *b"0 -1 1 2 0.5 1e-320 1e308 1e999 -0.0 nan inf 1,5 1.234,5 65536 2147483648".split(),
    *b'18446744073709551616 true null [] {} [1,2] [[]] "" "x" "1/A" q pixel # ; , " < ('.split(),
    *(b"", b"\r", b"\n", b"\t", b"\0", b"\xff", "Å−１\u2028".encode(), rb'"\ud800"', b"9" * 5000),
]
INTEGERS = [0, 1, 2, 255, 2**15, 2**16 - 1, 2**31 - 1, 2**32 - 1, 2**62, 2**64 - 1]


def mutate(content, seeds, rng):
    """One to four changes to bytes, words or integers."""
    data = bytearray(content)
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        # Headers are where a change matters most.
        at = rng.randint(0, min(len(data), rng.choice([200, 3000, len(data)])))
        span = rng.choice([1, 2, 8, 64])
        match rng.randrange(10):
            case 0:
                data[at : at + 1] = rng.randbytes(1)
            case 1:
                del data[at : rng.choice([at + span, len(data)])]
            case 2:
                data[at:at] = data[at : at + span] * rng.choice([1, 3, 2000])
            case 3:
                data[at:at] = rng.choice(WORDS)
            case 4:
                size, order = rng.choice([1, 2, 4, 8]), rng.choice(["big", "little"])
                data[at : at + size] = (rng.choice(INTEGERS) % 256**size).to_bytes(size, order)
            case 5:
                other = rng.choice(seeds)
                start = rng.randrange(len(other))
                data[at : at + span] = other[start : start + span]
            case _:
                if token := TOKEN.search(bytes(data), at):
                    known = TOKEN.findall(rng.choice(seeds)[:3000])
                    data[slice(*token.span())] = rng.choice(rng.choice([WORDS, known or WORDS]))
    return bytes(data)
