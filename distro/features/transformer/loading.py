"""Loading a transformer from its data alone: no code of its repository is ever run."""

import json
import math
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import transformers
from tokenizers import Tokenizer

from distrolearn.features.hub import CONFIG, TOKENIZER, HubError, HubModel
from distrolearn.features.transformer.hardware import best_device, best_precision
from distrolearn.features.transformer.network import Network
from distrolearn.features.transformer.pieces import Splitter, tokenizer_files

# These settings, and any that starts with "_", can name code or a pickle to load.
_UNSAFE_SETTINGS = (
    "attn_implementation",
    "auto_map",
    "experts_implementation",
    "quantization_config",
    "transformers_weights",
)
_UNUSED_WEIGHTS = "pooler."  # It reads the states of a whole sentence, and many files lack it.
_LONGEST_CAUSE = 400  # In characters. Some of the libraries' messages list every architecture.


def load_network(source: HubModel) -> Network:
    """The network of the middle third of the layers, whose states say most about tags and trees.

    The layers above them are neither loaded nor run. Saved models depend on this choice.
    """
    with _explaining(source):
        config = _config(source.file(CONFIG))
        depth = config.num_hidden_layers
        config.num_hidden_layers = math.ceil(2 * depth / 3)
        tokenizer = _tokenizer(source)
        if tokenizer.get_vocab_size(with_added_tokens=False) > config.vocab_size:
            raise ValueError("its tokeniser has more pieces than its weights have")
        folder = source.weights()[0].parent  # A long download does show its progress.
        with _quietly():
            model = _model(folder, config)
            layers = config.num_hidden_layers - depth // 3
            network = Network(Splitter(tokenizer), model, layers)
            network.try_out()
        return network


def _config(path: Path) -> transformers.PretrainedConfig:
    settings = json.loads(path.read_bytes())
    kind = settings.pop("model_type", None)
    if kind not in transformers.CONFIG_MAPPING:
        raise ValueError(
            f"transformers {transformers.__version__} has no architecture {kind!r:.60}, and a "
            "repository's own code is never run: upgrade transformers, or choose another model"
        )
    safe = {
        name: value
        for name, value in settings.items()
        if name not in _UNSAFE_SETTINGS and not name.startswith("_")
    }
    config = transformers.AutoConfig.for_model(kind, **safe)
    if config.is_encoder_decoder or not hasattr(config, "vocab_size"):
        raise ValueError(f"a {kind} is no plain encoder of text, as BERT and RoBERTa are")
    return config


def _tokenizer(source: HubModel) -> Tokenizer:
    files = tokenizer_files(source)
    if not files:
        raise ValueError(f"it has no tokeniser: neither {TOKENIZER} nor a vocabulary")
    if files[0].name == TOKENIZER:
        return Tokenizer.from_file(str(files[0]))
    built = transformers.AutoTokenizer.from_pretrained(
        files[0].parent,
        config=_config(source.file(CONFIG)),
        trust_remote_code=False,
        local_files_only=True,
    )
    if not hasattr(built, "backend_tokenizer"):
        raise ValueError(f"the tokenizers library has no {type(built).__name__}")
    tokenizer: Tokenizer = built.backend_tokenizer
    return tokenizer


def _model(folder: Path, config: transformers.PretrainedConfig) -> transformers.PreTrainedModel:
    device = best_device()
    model, report = transformers.AutoModel.from_pretrained(
        folder,
        config=config,
        dtype=best_precision(device),
        use_safetensors=True,
        trust_remote_code=False,
        local_files_only=True,
        output_loading_info=True,
    )
    # transformers would fill them with random numbers.
    if missing := [key for key in report["missing_keys"] if not key.startswith(_UNUSED_WEIGHTS)]:
        raise ValueError(f"its weights lack {min(missing)}, so it is no plain {config.model_type}")
    return model.to(device).eval()


@contextmanager
def _explaining(source: HubModel) -> Iterator[None]:
    """The libraries raise errors of many kinds at a broken file, and none names the model."""
    try:
        yield
    except (HubError, MemoryError):
        raise
    except Exception as error:
        cause = textwrap.shorten(str(error), _LONGEST_CAUSE)
        raise HubError(f"cannot use the transformer {source}: {cause}") from error


@contextmanager
def _quietly() -> Iterator[None]:
    """Without a progress bar, or a report on the layers that are left out on purpose."""
    logging = transformers.logging
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    had_bars = logging.is_progress_bar_enabled()
    if had_bars:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        if had_bars:
            logging.enable_progress_bar()
        logging.set_verbosity(verbosity)
