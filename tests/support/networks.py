"""The network sizes that the tests train. A full-size network takes minutes on a CPU without bfloat16."""

from lexadapt.acoustic import training as acoustic_training
from lexadapt.converters.neural import training as converter_training

DEFAULT_WIDTHS = acoustic_training._HIDDEN_DIM, converter_training._WIDTH
SMALL_WIDTHS = 64, 32


def set_network_widths(acoustic_width, converter_width):
    """Set the widths for this process only."""
    acoustic_training._HIDDEN_DIM, converter_training._WIDTH = acoustic_width, converter_width
