"""The layer: it checks its arguments, and hands them to a search."""

import math
from collections.abc import Sequence

from distrolearn.base.errors import missing_extra

try:
    import torch
    from torch import Tensor, nn
except ModuleNotFoundError as error:
    raise missing_extra("distrolearn.torch", "torch") from error

from distrolearn.torch import checks, cpu, recurrences, searching
from distrolearn.torch.chains import Chains, Scores, Tokens
from distrolearn.torch.legal_moves import legal_moves_of
from distrolearn.torch.searching import not_compiled

_REDUCTIONS = ("none", "sum", "mean", "token_mean")
_INITIAL_RANGE = 0.1  # pytorch-crf's, so that a seed gives the same model.


class CRF(nn.Module):  # type: ignore[misc]
    """A linear-chain CRF over a network's scores, which can replace `torchcrf.CRF`.

    Every method takes `emissions` (positions, sentences, num_tags), and a `mask` (positions,
    sentences) that is 1 at tokens and by default everywhere. The chain skips a position where it
    is 0, whatever the emissions and tags hold there. Results are float64 if the emissions or the
    parameters are, and otherwise float32.

    Args:
        num_tags: The number of tags.
        batch_first: Whether the first two axes are (sentences, positions) instead.
        labels: The name of each tag, such as "B-LOC". If they are given, only paths that are legal
            in their span scheme have any probability.
        spans: That scheme: "io", "iob1", "iob2", "ioe" or "bioes". "auto" tells it from the names,
            and takes B and I for IOB2.

    Attributes:
        start_transitions, end_transitions: (num_tags,), the scores of a first and a last tag.
        transitions: (num_tags, num_tags), indexed [previous, next].
    """

    def __init__(
        self,
        num_tags: int,
        batch_first: bool = False,
        *,
        labels: Sequence[str] | None = None,
        spans: str = "auto",
    ) -> None:
        if num_tags <= 0:
            raise ValueError(f"num_tags must be at least 1, not {num_tags}")
        super().__init__()
        self.num_tags = num_tags
        self.batch_first = batch_first
        self._legal_moves = legal_moves_of(labels, spans, num_tags)
        self.start_transitions = nn.Parameter(torch.empty(num_tags))
        self.end_transitions = nn.Parameter(torch.empty(num_tags))
        self.transitions = nn.Parameter(torch.empty(num_tags, num_tags))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw every parameter anew, uniformly from -0.1 to 0.1."""
        for parameter in (self.start_transitions, self.end_transitions, self.transitions):
            nn.init.uniform_(parameter, -_INITIAL_RANGE, _INITIAL_RANGE)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(num_tags={self.num_tags})"

    @not_compiled
    def forward(
        self,
        emissions: Tensor,
        tags: Tensor,
        mask: Tensor | None = None,
        reduction: str = "sum",
        *,
        unknown: int | None = None,
    ) -> Tensor:
        """The log-likelihood of `tags`. Its negative is the loss.

        Args:
            tags: Integers, shaped like the mask. Or booleans shaped like the emissions, which give
                the tags that each token may have: the likelihood is then that of all such paths.
            reduction: "sum", "mean" over sentences, "token_mean", or "none" for (sentences,).
            unknown: A number, such as -1, that stands in `tags` for any tag.

        Raises:
            IndexError: for a token whose tag is out of range.
            ValueError: for wrong shapes, a sentence with no token, or tags that are not legal.
        """
        chains = self._chains(emissions, mask)
        if reduction not in _REDUCTIONS:
            raise ValueError(f"reduction must be one of {_REDUCTIONS}, not {reduction!r}")
        summed = reduction != "none"
        if checks.are_sets(tags, emissions):
            allowed = chains.by_sentence(tags)
            checks.check_sets(allowed, chains)
            result = self._likelihood_of_sets(chains, allowed, summed)
        elif unknown is not None:
            checks.check_unknown(unknown)
            chains = checks.with_tags(chains, tags, unknown)
            result = self._likelihood_of_sets(chains, self._as_sets(chains, unknown), summed)
        else:
            result = self._likelihood(checks.with_tags(chains, tags), summed)
        if reduction == "mean":
            return result / emissions.shape[0 if self.batch_first else 1]
        if reduction == "token_mean":
            return result / chains.is_token().sum()
        return result

    @not_compiled
    def decode(self, emissions: Tensor, mask: Tensor | None = None) -> list[list[int]]:
        """The best path of each sentence: a tag for each position at which the mask is on."""
        chains = self._chains(emissions, mask)
        return searching.best_paths(chains.scores, _tokens_to_decode(chains))

    @not_compiled
    def k_best(
        self, emissions: Tensor, mask: Tensor | None = None, *, k: int
    ) -> tuple[list[list[list[int]]], list[list[float]]]:
        """Each sentence's k best paths, or all if it has fewer, and their scores, best first."""
        chains = self._chains(emissions, mask)
        return cpu.k_best_paths(chains.scores, _tokens_to_decode(chains), k)

    @not_compiled
    def marginals(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """Each tag's probability at each token, shaped like `emissions`. It is 0 off the mask."""
        return searching.marginals(self._chains(emissions, mask))

    @not_compiled
    def score(self, emissions: Tensor, tags: Tensor, mask: Tensor | None = None) -> Tensor:
        """The score of each sentence's `tags` (sentences,), which is -inf if they are not legal."""
        return recurrences.path_scores(checks.with_tags(self._chains(emissions, mask), tags))

    @not_compiled
    def log_partition(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """log Z (sentences,). A path's probability is `exp(score - log_partition)`."""
        return searching.log_partition(self._chains(emissions, mask))

    def _chains(self, emissions: Tensor, mask: Tensor | None) -> Chains:
        """The checked batch, in the precision of the search."""
        given = Scores(emissions, self.transitions, self.start_transitions, self.end_transitions)
        checks.check_scores(given, self.num_tags, self.batch_first)
        if mask is None:
            mask = emissions.new_ones(emissions.shape[:2], dtype=torch.bool)
        checks.check_fits("mask", mask, emissions, self.batch_first)
        tokens = None
        if not searching.is_symbolic(emissions):
            tokens = checks.checked_tokens(mask, self.batch_first)

        is_wide = torch.float64 in (emissions.dtype, given.transitions.dtype)
        real = torch.float64 if is_wide else torch.float32
        scores = Scores(*[table if table.dtype == real else table.to(real) for table in given])
        if self._legal_moves:
            scores = self._legal_moves.enforced(scores)
        return Chains(scores, self.batch_first, mask, tokens)

    def _likelihood(self, chains: Chains, summed: bool) -> Tensor:
        values = searching.log_likelihood(chains, summed=summed)
        if self._legal_moves and _may_be_illegal(values, chains):
            self._legal_moves.check(self._as_sets(chains), chains.is_token())
        return values

    def _likelihood_of_sets(self, chains: Chains, allowed: Tensor, summed: bool) -> Tensor:
        """log Z of the paths within `allowed` (sentences, positions, L), less that of all paths."""
        emissions = torch.where(chains.swapped(allowed), chains.scores.emissions, -math.inf)
        restricted = chains._replace(scores=chains.scores._replace(emissions=emissions))
        values = searching.log_partition(restricted) - searching.log_partition(chains)
        if self._legal_moves and _may_be_illegal(values, chains):
            self._legal_moves.check(allowed, chains.is_token())
        return values.sum() if summed else values

    def _as_sets(self, chains: Chains, unknown: int | None = None) -> Tensor:
        """The batch's tags as sets of allowed tags (sentences, positions, L)."""
        tags = chains.by_sentence(chains.tags).long()[:, :, None]
        allowed = tags == torch.arange(self.num_tags, device=tags.device)
        return allowed if unknown is None else allowed | (tags == unknown)


def _may_be_illegal(log_likelihoods: Tensor, chains: Chains) -> bool:
    """Illegal tags have no probability, so other values spare the slow search for them."""
    return chains.tokens is not None and bool(log_likelihoods.isneginf().any())


def _tokens_to_decode(chains: Chains) -> Tokens:
    if chains.tokens is None:
        raise RuntimeError(
            "paths are Python lists, which a trace, an export, torch.func and the meta device "
            "cannot follow: have the model return its emissions, and decode those"
        )
    return chains.tokens
