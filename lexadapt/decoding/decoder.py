"""Speech recognition of audio in memory."""

import weakref
from dataclasses import dataclass
from os import PathLike

from lexadapt.acoustic.features import SILENT_AUDIO_MESSAGE
from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.options import InputOptions, RuntimeOptions, flatten_options
from lexadapt.base.progress import ignore_progress
from lexadapt.corpus.audio import WaveformInput
from lexadapt.decoding.batch_decoder import BatchDecoder, DecoderResources
from lexadapt.decoding.options import DecodingOptions
from lexadapt.decoding.vocabulary import build_decoding_vocabulary
from lexadapt.emissions.factory import ModelInput, create_provider
from lexadapt.emissions.job_context import JobContext
from lexadapt.emissions.options import EmissionOptions
from lexadapt.emissions.providers import create_waveform_utterance
from lexadapt.graph.language_model import read_language_model
from lexadapt.lexicon.inputs import LexiconInput
from lexadapt.lexicon.lexicon import Phones
from lexadapt.pronunciation.lexicon_set import read_lexicon_set
from lexadapt.pronunciation.options import LookupOptions


@dataclass(frozen=True)
class Hypothesis:
    """The best path through the decoding graph for one utterance.

    Attributes:
        words: The words, in the language model's spelling.
        pronunciations: The phones of each word's decoded variant. It can be empty for a partial path.
        is_complete: Whether the path reaches a final state. If not, a larger `beam` may help.
    """

    words: list[str]
    pronunciations: list[Phones]
    is_complete: bool

    @property
    def text(self) -> str:
        """The words, joined by spaces."""
        return " ".join(self.words)


class Decoder:
    """Recognizes audio in memory, with a model, a lexicon and a language model that are loaded once."""

    @flatten_options(exclude={"tokens", "frame_shift", "topology", "nj", "scheduler"})
    def __init__(
        self,
        model: ModelInput,
        lexicon: LexiconInput,
        lm: StrPath,
        *,
        decoding_options: DecodingOptions = DecodingOptions(),
        lookup_options: LookupOptions = LookupOptions(),
        emission_options: EmissionOptions = EmissionOptions(),
        inputs: InputOptions = InputOptions(),
        runtime: RuntimeOptions = RuntimeOptions(),
    ) -> None:
        """Load the inputs. Each region's graph is built on first use, and kept for the life of the decoder.

        Args:
            model: A built-in acoustic model, its directory, or an `EmissionSource`.
            lexicon: A lexicon, or a directory with one per region.
            lm: A language model in ARPA format, optionally compressed.

        Raises:
            LexadaptError: If an input or an option is invalid.
        """
        if not isinstance(lm, str | PathLike):
            raise LexadaptError(f"`lm` has type {type(lm).__name__}", "Pass the path of an ARPA file.")
        context, beam = JobContext(inputs, runtime.device), decoding_options.create_beam()
        provider = create_provider(model, emission_options, context, region_models=decoding_options.region_models)
        self._lexicons = read_lexicon_set(lexicon, lookup_options, context, provider.path, all_regions=True)
        language_model = read_language_model(lm, inputs.encoding)
        vocabulary = build_decoding_vocabulary(self._lexicons, language_model, provider.topology)
        resources = DecoderResources(language_model, provider.hmm, beam, context.scratch, context.executor)
        weakref.finalize(self, context.cleanup.close)
        self._provider, self._weights = provider, decoding_options.resolve_weights(provider.weights)
        self._batch_decoder = BatchDecoder(vocabulary, resources, keep_graph_files=True)

    @property
    def notes(self) -> list[str]:
        """Warnings about the lexicon, and about the language model's words that have no pronunciation."""
        return self._batch_decoder.vocabulary.notes

    def decode(self, waveform: WaveformInput, sample_rate: int = 16000, *, region: str | None = None) -> Hypothesis:
        """Recognize one utterance.

        Args:
            waveform: A numpy array or torch tensor of float or PCM samples, or the path of an audio file. Channels
                are mixed.
            sample_rate: The rate of an array or tensor in Hz. A file has its own.
            region: The speaker's region, which selects its lexicon and its model. By default, and for a region that
                has none, the pooled lexicon and the main model are used.

        Returns:
            The best hypothesis. It has no words if the audio is silent.

        Raises:
            LexadaptError: If the audio or the model's emissions are invalid.
        """
        utterance = create_waveform_utterance("", region)
        try:
            loader = self._provider.create_waveform_loader(utterance, waveform, sample_rate, for_decoding=True)
        except LexadaptError as error:
            if error.problem != SILENT_AUDIO_MESSAGE:
                raise
            return Hypothesis([], [], True)
        regions, key = {utterance.speaker: self._lexicons.find_region(utterance.region)}, utterance.id
        hypotheses = self._batch_decoder.decode_utterances([loader], self._weights, ignore_progress, regions)
        if key not in hypotheses.words:
            raise LexadaptError(hypotheses.failures[key].removesuffix("."))
        return Hypothesis(hypotheses.words[key], hypotheses.pronunciations[key], not hypotheses.failures)
