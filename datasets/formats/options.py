"""What a user can state about a file, in place of the readers' guesses."""

from dataclasses import dataclass

from distrolearn.datasets.column_specs import Spec, column_of, is_small_number, split_specs


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """The flags of these names. Each reader takes those that apply to its kind of data."""

    encoding: str = "utf-8"
    format: str | None = None
    header: bool | None = None
    sentence: Spec | None = None
    word: Spec | None = None
    text: Spec | None = None
    label: Spec | None = None
    inputs: Spec | tuple[Spec, ...] | None = None
    columns: str | None = None
    offsets: str = "auto"
    skip_bad: bool = False

    @property
    def column_names(self) -> set[str]:
        """The names, in lower case, by which columns were asked for. A header must hold them."""
        inputs = map(column_of, split_specs(self.inputs))
        specs = [self.sentence, self.word, self.text, self.label, *inputs]
        texts = {str(spec).strip().lower() for spec in specs if spec is not None}
        return {text for text in texts if not is_small_number(text)}
