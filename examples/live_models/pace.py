"""A live model as a Python class: short steps forward mean reading, and long ones skimming.

gazerig present --model pace.py:Pace --tracker mouse --participant p01 --out data/p01
"""

import gazerig


class Pace:
    labels = ("skimming", "reading")  # what 0 and 1 stand for

    def page(self, page: gazerig.ShownPage) -> None:
        self.value, self.last_word = 0.5, None

    def fixation(self, fixation: gazerig.Fixation) -> float:
        if fixation.word_index is not None:
            if self.last_word is not None:
                is_short = abs(fixation.word_index - self.last_word) <= 1
                self.value += 0.1 * (is_short - self.value)
            self.last_word = fixation.word_index
        return self.value

    def next_document(self, candidates: list[gazerig.Candidate]) -> str:
        return min(candidates, key=lambda candidate: len(candidate.text.split())).id
