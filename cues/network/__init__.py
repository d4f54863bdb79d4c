"""The learned cue: maps of one person from an adapted DINOv2 backbone."""

from bodyprior.cues.network.finding import Sighting, find_people
from bodyprior.cues.network.looks import Look, look, next_square
from bodyprior.cues.network.pretrained import BackboneError
from bodyprior.cues.network.squares import Box, Square

__all__ = ["BackboneError", "Box", "Look", "Sighting", "Square", "find_people", "look", "next_square"]
