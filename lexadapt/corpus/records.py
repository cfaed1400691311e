"""The records of a corpus: audio sources, utterances and the corpus itself."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

type Seconds = float


class Audio(NamedTuple):
    """A path, or a shell command that prints audio. `channel` is zero-based; None mixes all channels."""

    source: str
    channel: int | None = None
    is_command: bool = False


class Utterance(NamedTuple):
    """A transcribed segment of a recording.

    Attributes:
        id: The utterance ID.
        recording: The recording ID. In an audio directory, it is the relative path without the suffix.
        speaker: The speaker ID.
        text: The unmodified transcript.
        audio: The audio source, or None if the corpus has no audio.
        start: The start time in the recording, in seconds.
        end: The end time, or None for the end of the recording.
        region: The speaker's region, or an empty string if it is unknown.
        ctm_key: The file and channel fields of CTM lines, if the corpus specifies them.
        supervision: The lhotse supervision record that the utterance was read from, if any.
    """

    id: str
    recording: str
    speaker: str
    text: str
    audio: Audio | None
    start: Seconds = 0.0
    end: Seconds | None = None
    region: str = ""
    ctm_key: tuple[str, str] | None = None
    supervision: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Corpus:
    """A collection of utterances, as returned by `read_corpus`.

    Attributes:
        path: The directory or file that was read.
        utterances: The usable utterances.
        failures: The error message for each utterance ID that is listed but cannot be used.
        notes: Warnings about the input.
    """

    path: Path
    utterances: list[Utterance] = field(repr=False)
    failures: dict[str, str] = field(default_factory=dict, repr=False)
    notes: list[str] = field(default_factory=list)

    @property
    def regions(self) -> list[str]:
        """The distinct regions, sorted."""
        return sorted({utterance.region for utterance in self.utterances} - {""})

    @property
    def speakers(self) -> list[str]:
        """The distinct speaker IDs, sorted."""
        return sorted({utterance.speaker for utterance in self.utterances})

    def having(self, utterances: Iterable[Utterance]) -> Corpus:
        """Select a subset of the corpus.

        Args:
            utterances: The utterances to keep.

        Returns:
            A copy that contains only these utterances.
        """
        return replace(self, utterances=list(utterances))
