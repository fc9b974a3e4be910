"""Which code searches a batch, and how autograd gets its gradients from a kernel."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, TypeAlias, TypeVar, cast

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from distrolearn.torch import cpu, recurrences
from distrolearn.torch.chains import Chains, Scores, Tokens

_Search: TypeAlias = Callable[[Scores, Tokens, Tensor | None], tuple[Tensor, Scores]]
"""A value for each sentence, and the gradients of their sum under some weights, by default 1."""
_Recurrence: TypeAlias = Callable[[Chains], Tensor]
_Method = TypeVar("_Method", bound=Callable[..., Any])


def not_compiled(method: _Method) -> _Method:
    """Keep `torch.compile` out, which would try to trace the kernels' Python and numpy.

    A backward pass needs it too: a compiled training step may call it, and one that itself calls
    autograd then gets wrong gradients.
    """
    return cast(_Method, torch.compiler.disable(method))


def is_symbolic(tensor: Tensor) -> bool:
    """Whether PyTorch is following the operations on it, so that its values may not be read."""
    return bool(
        tensor.is_meta
        or torch.jit.is_tracing()
        or get_proxy_mode() is not None  # As in `torch.export`.
        or torch._C._are_functorch_transforms_active()  # noqa: SLF001  # It has no public name.
    )


def log_partition(chains: Chains) -> Tensor:
    """log Z (sentences,)."""
    if _needs_recurrences(chains):
        return recurrences.log_partition(chains)
    search = _back_end(chains.scores).log_partition
    return _Sums.apply(search, recurrences.log_partition, False, chains, *chains.scores)


def log_likelihood(chains: Chains, *, summed: bool) -> Tensor:
    """log P(tags) (sentences,), or its sum, which spares autograd a step."""
    if _needs_recurrences(chains) or _is_on_cuda(chains.scores):
        values = recurrences.path_scores(chains) - log_partition(chains)
        return values.sum() if summed else values
    search = cpu.log_likelihood
    return _Sums.apply(search, recurrences.log_likelihood, summed, chains, *chains.scores)


def marginals(chains: Chains) -> Tensor:
    """Each label's probability at each token, shaped like the emissions."""
    if _needs_recurrences(chains):
        return recurrences.marginals(chains)
    return _Marginals.apply(chains, *chains.scores)


def best_paths(scores: Scores, tokens: Tokens) -> list[list[int]]:
    """The labels of each sentence's tokens."""
    paths: list[list[int]] = _back_end(scores).best_paths(scores, tokens)
    return paths


def _needs_recurrences(chains: Chains) -> bool:
    if chains.tokens is None:
        return True
    return any(unpack_dual(table).tangent is not None for table in chains.scores)


def _is_on_cuda(scores: Scores) -> bool:
    return scores.emissions.is_cuda and not torch.version.hip  # AMD's GPUs go by the same name.


def _back_end(scores: Scores) -> Any:
    return import_module("distrolearn.torch.gpu") if _is_on_cuda(scores) else cpu


class _Sums(torch.autograd.Function):  # type: ignore[misc]
    """A value for each sentence, or their sum. One run of forward-backward gives the gradients too.

    The scores are passed apart from `chains` too, since autograd sees only bare tensors.
    """

    @staticmethod
    def forward(
        ctx: Any, search: _Search, recurrence: _Recurrence, summed: bool, chains: Chains, *_: Tensor
    ) -> Tensor:
        assert chains.tokens is not None
        values, gradients = search(chains.scores, chains.tokens, None)
        ctx.search = search
        ctx.recurrence = recurrence
        ctx.unweighted = gradients
        _save(ctx, chains)
        return values.sum() if summed else values

    @staticmethod
    @not_compiled
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        # These serve one pass, so that a loss which the caller keeps does not keep them too.
        unweighted = ctx.unweighted
        ctx.unweighted = None
        sentences = len(ctx.tokens.lengths)
        gradients: Sequence[Tensor | None]
        if torch.is_grad_enabled():  # The caller has asked for `create_graph`.
            gradients = _gradients_of(ctx.recurrence, _saved(ctx), upstream.expand(sentences))
        elif unweighted is not None and (weight := _shared_weight(upstream, sentences)) is not None:
            gradients = [gradient.mul_(weight) for gradient in unweighted]
        else:  # The transitions' gradient is a sum over sentences, so it cannot be reweighted.
            _, gradients = ctx.search(_saved(ctx).scores, ctx.tokens, upstream.expand(sentences))
        return None, None, None, None, *gradients


class _Marginals(torch.autograd.Function):  # type: ignore[misc]
    """log Z's gradient for the emissions. Its own is a second derivative, which no kernel gives."""

    @staticmethod
    def forward(ctx: Any, chains: Chains, *_: Tensor) -> Tensor:
        _, gradients = _back_end(chains.scores).log_partition(chains.scores, chains.tokens, None)
        _save(ctx, chains)
        return gradients.emissions

    @staticmethod
    @not_compiled
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        chains = _saved(ctx)
        return None, *_gradients_of(recurrences.marginals, chains, upstream)


def _shared_weight(upstream: Tensor, sentences: int) -> Tensor | None:
    """The upstream gradient as one number, if it is the same for every sentence."""
    if not sentences:  # Their mean sends back 1 / 0, which would turn gradients of 0 into NaN.
        return None
    if upstream.ndim == 0:
        return upstream
    return upstream[0] if len(set(upstream.tolist())) == 1 else None


def _save(ctx: Any, chains: Chains) -> None:
    """Autograd holds the tensors, so that it frees them, and notices if one was changed."""
    ctx.save_for_backward(chains.mask, chains.tags, *chains.scores)
    ctx.batch_first = chains.batch_first
    ctx.tokens = chains.tokens


def _saved(ctx: Any) -> Chains:
    mask, tags, *scores = ctx.saved_tensors
    return Chains(Scores(*scores), ctx.batch_first, mask, ctx.tokens, tags)


def _gradients_of(recurrence: _Recurrence, chains: Chains, upstream: Tensor) -> list[Tensor | None]:
    """A backward pass by autograd itself, for each table that needs a gradient."""
    create_graph = torch.is_grad_enabled()
    with torch.enable_grad():
        # Autograd follows every use of an input. Views keep it to ours, where one table was
        # computed from another.
        scores = Scores(*(table.view_as(table) for table in chains.scores))
        result = recurrence(chains._replace(scores=scores))
    wanted = [table for table in scores if table.requires_grad]
    found = iter(
        torch.autograd.grad(result, wanted, upstream, create_graph=create_graph, allow_unused=True)
    )
    return [next(found) if table.requires_grad else None for table in scores]
