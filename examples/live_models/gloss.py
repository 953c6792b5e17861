"""Shows a gloss when the reader stalls on a rare word. Point at a word with the mouse to try it:

python gloss.py mouse data/gloss
"""

import sys

from wordfreq import zipf_frequency

import gazerig

TEXT = """The harbour seal is a pinniped of cold and temperate coasts. It finds its prey in turbid water with its
vibrissae, which follow the wake of a fish, and rests on sandbanks at low tide."""
GLOSSES = {"pinniped": "a seal or walrus", "turbid": "cloudy", "vibrissae": "whiskers", "prey": "food"}
EXPERIMENT = gazerig.Experiment(steps=[gazerig.Block(stimuli=[gazerig.Stimulus(text=TEXT)])])


class Gloss(gazerig.GazeEvents):
    dwell_ms = 400

    def dwell(self, look: gazerig.Look) -> None:
        word = look.area.name.strip(".,").lower()
        if word in GLOSSES and zipf_frequency(word, "en") < 3:  # under once in a million words
            look.canvas.note(GLOSSES[word], look.area.box)

    def leave(self, look: gazerig.Look) -> None:
        look.canvas.erase()


if __name__ == "__main__":
    zipf_frequency("seal", "en")  # loads the word list now, and not in the middle of a text
    gazerig.present(EXPERIMENT, tracker=sys.argv[1], participant="p01", out=sys.argv[2], on_gaze=Gloss())
