"""Whether the kernels that hold the inner loops are vectorised."""

import re
from typing import TYPE_CHECKING, Any

import numba

from distrolearn.benchmarks.speed.scores import flat_scores, peaked_scores
from distrolearn.benchmarks.speed.timing import Row, Tables
from distrolearn.benchmarks.speed.workload import Workload
from distrolearn.core.gathering import gather_sums
from distrolearn.core.scattering import scatter
from distrolearn.inference import forward_backward, viterbi
from distrolearn.inference.chain.batched_viterbi import decode_groups
from distrolearn.inference.chain.grouped_forward_backward import scaled_passes
from distrolearn.inference.chain.pruned_viterbi import decode_pruned

if TYPE_CHECKING:
    from numba.core.dispatcher import Dispatcher

_KERNELS: dict[str, Any] = {  # `kernel` hides from the type checker that each is a Dispatcher.
    "gather": gather_sums,
    "scatter": scatter,
    "pruned Viterbi": decode_pruned,
    "batched Viterbi": decode_groups,
    "forward-backward": scaled_passes,
}

# Arithmetic on whole registers of floats: `vaddps %zmm1, %zmm2, %zmm3` and `fadd v0.4s, v1.4s`.
_X86_VECTOR = re.compile(r"v?(?:add|sub|mul|max|min|fn?madd\d+)p[sd]\s.*%(?P<register>[xyz]mm)")
_ARM_VECTOR = re.compile(r"f(?:add|sub|mul|max|min|mla)\w*(?:\s+v\d+)?\.(?:4s|2d)")
_X86_BITS = {"xmm": 128, "ymm": 256, "zmm": 512}
_ARM_BITS = 128


def assembly(work: Workload) -> Tables:
    """The vector arithmetic in each kernel's machine code."""
    _run_every_kernel(work)
    rows = [{"kernel": name, **vector_code(kernel)} for name, kernel in _KERNELS.items()]
    return {"vectorised": rows}


def vector_code(kernel: "Dispatcher[Any]") -> Row:
    """Count the instructions of a kernel that has run. The cache keeps none, so compile anew."""
    signature = kernel.signatures[0]
    uncached = numba.jit(**kernel.targetoptions)(kernel.py_func)
    uncached.compile(signature)
    widths = vector_widths(uncached.inspect_asm(signature))
    return {"vector_instructions": len(widths), "widest_bits": max(widths, default=0)}


def vector_widths(code: str) -> list[int]:
    """The bits of each instruction in some assembly code that does arithmetic on vectors."""
    widths = []
    for instruction in map(str.strip, code.splitlines()):
        if match := _X86_VECTOR.match(instruction):
            widths.append(_X86_BITS[match["register"]])
        elif _ARM_VECTOR.match(instruction):
            widths.append(_ARM_BITS)
    return widths


def _run_every_kernel(work: Workload) -> None:
    """A kernel knows the types of its arguments only once it has been called."""
    corpus = work.main_corpus
    corpus.tagger.predict(corpus.test.words)  # Training scatters, and tagging gathers.
    many_sentences = flat_scores(labels=17, tokens=400)
    one_sentence = peaked_scores(labels=17, tokens=20)
    viterbi(*many_sentences)  # Batched.
    viterbi(*one_sentence)  # Pruned.
    forward_backward(*many_sentences)
